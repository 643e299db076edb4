"""The kinds of variable that `bounds` may hold."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from . import checks

_EXACT = 2**52  # float64 holds every integer up to here, and the one after it
_LONGEST = 2**26  # beyond this the tables of bounds alone take many GiB


def _check_ends(variable: Integer | Log | Step, check: Callable[..., float], *limits: int) -> None:
    """Store the ends as Python's numbers, with which arithmetic is not narrowed to a NumPy scalar's type."""
    kind = type(variable).__name__
    for end in ("low", "high"):
        object.__setattr__(variable, end, check(f"{kind}'s {end}", getattr(variable, end), *limits))
    if variable.low > variable.high:
        raise ValueError(f"{kind} has low {variable.low} above high {variable.high}: swap them")


@dataclass(frozen=True)
class Integer:
    """A whole number from `low` to `high`, both included."""

    low: int
    high: int

    def __post_init__(self) -> None:
        _check_ends(self, checks.whole, -_EXACT // 2, _EXACT // 2)


@dataclass(frozen=True)
class Choice:
    """One of the numbers in `values`. The search treats neighbours in size as similar."""

    values: Sequence[float]

    def __post_init__(self) -> None:
        try:
            values = tuple(self.values)
        except TypeError:
            raise TypeError(f"Choice takes a list of numbers, not {checks.quote(self.values)}") from None
        if not values:
            raise ValueError("Choice needs at least one value")
        for value in values:
            checks.number("each value of a Choice (use Integer to index other things)", value)
        object.__setattr__(self, "values", values)


@dataclass(frozen=True)
class Log:
    """A positive number from `low` to `high`, searched evenly in its logarithm."""

    low: float
    high: float

    def __post_init__(self) -> None:
        _check_ends(self, checks.positive)


@dataclass(frozen=True)
class Step:
    """One of `low`, `low + step`, `low + 2 * step`... that does not exceed `high`."""

    low: float
    high: float
    step: float

    def __post_init__(self) -> None:
        _check_ends(self, checks.number)
        object.__setattr__(self, "step", checks.positive("Step's step", self.step))
        if (self.high - self.low) / self.step > _EXACT:
            raise ValueError(f"a step of {self.step} is too fine for its range: use a plain (low, high)")

    @property
    def count(self) -> int:
        """The number of values. A last one that misses `high` only by rounding counts."""
        slack = 4 * math.ulp(max(abs(self.low), abs(self.high)))
        return math.floor((self.high - self.low + slack) / self.step) + 1


@dataclass(frozen=True)
class Bits:
    """`n` variables that are each 0 or 1. It stands for the whole of `bounds`."""

    n: int

    def __post_init__(self) -> None:
        object.__setattr__(self, "n", checks.whole("the number of Bits", self.n, 1, _LONGEST))


@dataclass(frozen=True)
class Permutation:
    """An ordering of the numbers 0 to `n - 1`. It stands for the whole of `bounds`."""

    n: int

    def __post_init__(self) -> None:
        object.__setattr__(self, "n", checks.whole("the length of a Permutation", self.n, 1, _LONGEST))


@dataclass(frozen=True, eq=False)
class PerProblem:
    """Marks an argument of a batch as having one entry per problem, along its leading axes.

    It can wrap `bounds`, which then has the shape `(..., dim, 2)`, or `x0`, and in a fit `xdata` or `sigma`.
    """

    array: Any
