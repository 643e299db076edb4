"""Constraints whose values the objective returns with its own, so that one simulation gives them all."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from . import checks
from .constraints import EQUALITY_TOLERANCE, Constraint
from .space import Floats


@dataclass(frozen=True)
class Returned:
    """The objective returns `(value, c)`.

    `c` holds `inequalities` values that must be at most 0, and then `equalities` values that must be within `tol` of 0.
    A failed simulation may return NaN alone.
    """

    inequalities: int = 0
    equalities: int = 0
    tol: float = EQUALITY_TOLERANCE

    def __post_init__(self) -> None:
        counts = [checks.whole(f"Returned's {name}", getattr(self, name), 0) for name in ("inequalities", "equalities")]
        checks.number("Returned's tol", self.tol, 0)
        if not sum(counts):
            raise ValueError("Returned needs the number of inequalities or of equalities, as in Returned(2)")


class Simulation(NamedTuple):
    """An objective that returns `(value, c)`. The parts of `c` are the last of its problem's constraints."""

    fun: Any
    """None when the user evaluates, by ask and tell."""
    returned: Returned

    @property
    def size(self) -> int:
        return int(self.returned.inequalities + self.returned.equalities)

    @property
    def parts(self) -> tuple[tuple[int, int], ...]:
        """The start and stop in `c` of the inequalities and of the equalities, for those that there are."""
        middle = int(self.returned.inequalities)
        return tuple((start, stop) for start, stop in ((0, middle), (middle, self.size)) if start < stop)

    def objective(self) -> Callable[..., Any] | None:
        """A function that gives the value alone."""
        if self.fun is None:
            return None
        objective = partial(_value, self.fun)
        vars(objective)["__wrapped__"] = getattr(self.fun, "__wrapped__", self.fun)
        return objective

    def constraints(self) -> tuple[Constraint, ...]:
        """Each of these runs the simulation. A search does not call them: it gives `excesses` their values."""
        tol, found = float(self.returned.tol), []
        for start, stop in self.parts:
            sides = (None, 0.0) if start < self.returned.inequalities else (-tol, tol)
            found.append(Constraint(partial(_part, self.fun, self.size, start, stop), None, *sides))
        return tuple(found)


def as_pair(pair: Any) -> tuple[Any, Any]:
    """What a simulation returned. The compiler traces this function, and the next three."""
    if isinstance(pair, tuple | list) and len(pair) == 2:
        return pair[0], pair[1]
    if isinstance(pair, float) and not np.isfinite(pair):
        return pair, None
    raise TypeError(f"with Returned the objective must return (value, constraints), not {checks.quote(pair)}")


def simulate(fun: Callable[..., Any], size: int, x: Any, args: tuple[Any, ...]) -> tuple[Any, Any]:
    """The value and the vector `c` at one point."""
    value, c = as_pair(fun(x, *args))
    if c is None and not np.isfinite(value).all():
        return value, np.full(size, np.nan)
    c = np.ravel(np.asarray(c))
    if c.dtype.kind not in "fiu" or c.size != size:
        raise ValueError(
            f"the objective returned {checks.quote(c.tolist())} as its constraints, but Returned says {size} numbers"
        )
    return value, c


def _value(fun: Callable[..., Any], x: Any, *args: Any) -> Any:
    return as_pair(fun(x, *args))[0]


def _part(fun: Callable[..., Any], size: int, start: int, stop: int, x: Any, *args: Any) -> Any:
    return simulate(fun, size, x, args)[1][start:stop]


def as_rows(c: Any, points: int, size: int, source: str) -> Floats:
    """The vectors `c` of several points."""
    array = checks.as_array(c)
    if array.dtype.kind not in "fiu" and array.size:
        raise TypeError(f"{source} {checks.quote(c)} as constraints: they must be real numbers, with NaN for a failure")
    is_one_line = array.ndim < 2 and min(points, size) <= 1 and array.size == points * size
    if array.shape != (points, size) and not is_one_line:
        raise ValueError(
            f"{source} constraints of shape {array.shape}: they must have a row of {size} for each of {points} points"
        )
    return array.astype(np.float64).reshape(points, size)
