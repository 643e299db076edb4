"""The kinds of variable that `bounds` may hold."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence, Set
from dataclasses import dataclass
from typing import Any

from . import checks

_EXACT = 2**52  # float64 holds every integer up to here, and the one after it
_LONGEST = 2**26  # beyond this the tables of bounds alone take many GiB


def _check_ends(variable: Integer | Step, check: Callable[..., float], *limits: int) -> None:
    """Store the ends as Python's numbers, with which arithmetic is not narrowed to a NumPy scalar's type."""
    kind = type(variable).__name__
    for end in ("low", "high"):
        object.__setattr__(variable, end, check(f"{kind}'s {end}", getattr(variable, end), *limits))
    _check_order(variable)


def _check_order(variable: Integer | Log | Step) -> None:
    if variable.low > variable.high:
        raise ValueError(f"{type(variable).__name__} has low {variable.low} above high {variable.high}: swap them")


@dataclass(frozen=True)
class Integer:
    """A whole number from `low` to `high`, both included."""

    low: int
    high: int

    def __post_init__(self) -> None:
        _check_ends(self, checks.whole, -_EXACT // 2, _EXACT // 2)


@dataclass(frozen=True)
class Choice:
    """One of `values`. The search treats numbers that are neighbours in size as similar.

    In a dictionary of bounds the values may also be strings, True, False, None, or tuples of such values and numbers.
    `result.x` then holds the index of the value.
    """

    values: Sequence[Any]

    def __post_init__(self) -> None:
        if isinstance(self.values, str | bytes) or not isinstance(self.values, Iterable):
            raise TypeError(f"Choice takes a list of numbers or strings, not {checks.quote(self.values)}")
        # The order of a set of strings differs between processes.
        values = tuple(sorted(self.values, key=repr) if isinstance(self.values, Set) else self.values)
        if not values:
            raise ValueError("Choice needs at least one value")
        object.__setattr__(self, "values", tuple(map(_plain, values)))

    @property
    def is_numeric(self) -> bool:
        """Whether all the values are numbers."""
        return all(map(checks.is_number, self.values))


def _plain(value: Any) -> Any:
    """A value of a `Choice`, in a form that a file can hold."""
    value = value.item() if getattr(value, "shape", None) == () else value
    if isinstance(value, tuple):
        return tuple(map(_plain, value))
    if checks.is_number(value):
        checks.number("each value of a Choice", value)
    elif not isinstance(value, str | bool | None):
        raise TypeError(
            f"each value of a Choice must be a number, a string, True, False, None or a tuple of these, not"
            f" {checks.quote(value)}: use Integer to index other things, or choose among their names"
        )
    return value


@dataclass(frozen=True)
class Log:
    """A positive number from `low` to `high`, searched evenly in its logarithm.

    If the variable has a start in `x0`, either end may be None for no limit. `high` may also be infinite, and then
    `low` may be 0.
    """

    low: float
    high: float

    def __init__(self, low: float | None, high: float | None) -> None:
        object.__setattr__(self, "low", checks.bound("Log's low", low, 0.0))
        object.__setattr__(self, "high", checks.bound("Log's high", high, math.inf))
        if self.low < 0 or (low == 0 and self.high < math.inf):
            raise ValueError(f"Log's low must be above 0, or None for no limit, not {checks.quote(low)}")
        if self.high <= 0:
            raise ValueError(f"Log's high must be above 0, not {checks.quote(high)}")
        _check_order(self)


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
    """`n` variables that are each 0 or 1. It is the whole of `bounds`, or an entry of a dictionary."""

    n: int

    def __post_init__(self) -> None:
        object.__setattr__(self, "n", checks.whole("the number of Bits", self.n, 1, _LONGEST))


@dataclass(frozen=True)
class Permutation:
    """An ordering of the numbers 0 to `n - 1`. It is the whole of `bounds`, or an entry of a dictionary."""

    n: int

    def __post_init__(self) -> None:
        object.__setattr__(self, "n", checks.whole("the length of a Permutation", self.n, 1, _LONGEST))


@dataclass(frozen=True, eq=False)
class PerProblem:
    """Marks an argument of a batch as having one entry per problem, along its leading axes.

    It can wrap `bounds`, which then has the shape `(..., dim, 2)`, or `x0`, and in a fit `xdata` or `sigma`. In a
    dictionary of bounds or of starts it can wrap single entries.
    """

    array: Any
