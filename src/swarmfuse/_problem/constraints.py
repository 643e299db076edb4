"""Constraints in every accepted form, as a vector to keep at most 0, and as the sum of the amounts above 0."""

from __future__ import annotations

import numbers
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from . import checks

EQUALITY_TOLERANCE = 1e-6
_FORMS = "a callable g with g(x) <= 0, Equal(h, tol), Returned(n), or SciPy's LinearConstraint or NonlinearConstraint"


@dataclass(frozen=True)
class Equal:
    """The constraint `abs(h(x, *args)) <= tol`, for a scalar or a vector `h`."""

    h: Callable[..., Any]
    tol: float = EQUALITY_TOLERANCE

    def __post_init__(self) -> None:
        if not callable(self.h):
            raise TypeError(f"Equal takes a function that should be 0, not {checks.quote(self.h)}")
        checks.number("Equal's tol", self.tol, 0)


class Constraint(NamedTuple):
    """`low <= fun(x, *args) <= high`. A side that is None is open; args that are None are the objective's."""

    fun: Callable[..., Any]
    args: tuple[Any, ...] | None
    low: Any
    high: Any


def excesses(
    constraints: tuple[Constraint, ...], x: Any, args: tuple[Any, ...], known: Sequence[Any] = ()
) -> list[Any]:
    """An array for each side of each constraint, which is at most 0 where that side holds.

    `known` has the values of the last constraints, if any. The compiler traces this function and the next three.
    """
    sides, called = [], len(constraints) - len(known)
    for place, (fun, own_args, low, high) in enumerate(constraints):
        passed = args if own_args is None else own_args
        value = np.asarray(fun(x.copy(), *passed) if place < called else known[place - called])
        if value.dtype.kind not in "fiu":
            _check_numbers(value, low, own_args)
        if high is not None:
            sides.append(_excess(value, high))
        if low is not None:
            sides.append(_excess(-1.0 * value, -low))
    return sides


def total_violation(sides: list[Any]) -> Any:
    """The sum of the positive `excesses`."""
    total = 0.0
    for side in sides:
        total = total + np.sum(np.maximum(side, 0.0))
    return total


def constraint_vector(sides: list[Any], most: int) -> Any:
    """The `excesses` end to end. If there are over `most`, each run of neighbours is replaced by its largest."""
    vector = np.concatenate([np.ravel(side) for side in sides])
    if vector.size <= most:
        return vector
    run = -(-vector.size // most)
    return np.max(np.concatenate([vector, np.full(-vector.size % run, -np.inf)]).reshape(-1, run), axis=1)


def violation(constraints: tuple[Constraint, ...], x: Any, args: tuple[Any, ...]) -> Any:
    """The total violation at `x`."""
    return total_violation(excesses(constraints, x, args))


def _excess(value: Any, high: Any) -> Any:
    if isinstance(high, float):
        return value - high
    if value.size != 1 and high.size != 1 and value.shape[-1] != high.shape[-1]:
        raise ValueError(f"a constraint gives {value.shape[-1]} values, but its lb and ub have {high.shape[-1]}")
    return np.where(value == high, 0.0, value - high)  # an infinite value may meet an infinite bound


def _check_numbers(value: Any, low: Any, own_args: tuple[Any, ...] | None) -> None:
    if value.dtype.kind == "b":
        # True would count as 1, a broken constraint, which is the opposite of what its author means.
        if low is None:
            raise TypeError(
                "a constraint returned True or False, not a number that is at most 0: for a <= b return a - b"
            )
        if own_args is None:
            raise TypeError("an equality returned True or False, not a number that is 0: for a == b return a - b")
        return
    if not all(isinstance(item, numbers.Real) for item in value.flat):
        raise TypeError(f"a constraint returned {checks.quote(value.tolist())}: it must return real numbers")


def parse_constraints(constraints: Any, dim: int) -> tuple[Constraint, ...]:
    """Check one constraint or a sequence of them."""
    return tuple(_parse_one(constraint, dim) for constraint in as_list(constraints))


def as_list(constraints: Any) -> list[Any]:
    """None, one constraint or any collection of them, as a list."""
    if isinstance(constraints, Iterable) and not (callable(constraints) or isinstance(constraints, str | dict)):
        return list(constraints)
    return [] if constraints is None else [constraints]


def _parse_one(constraint: Any, dim: int) -> Constraint:
    if isinstance(constraint, Equal):
        return Constraint(constraint.h, None, -float(constraint.tol), float(constraint.tol))
    if isinstance(constraint, type) and constraint.__module__.startswith(__package__ or ""):
        raise TypeError(f"a constraint must be an object, not a class: write {constraint.__name__}(...)")
    if callable(constraint):
        return Constraint(constraint, None, None, 0.0)
    if not (hasattr(constraint, "lb") and hasattr(constraint, "ub")):
        hint = " (SciPy's 'ineq' means fun(x) >= 0: pass its negative)" if isinstance(constraint, dict) else ""
        raise TypeError(f"a constraint must be {_FORMS}, not {checks.quote(constraint)}{hint}")
    low, high = _sides(constraint)
    if hasattr(constraint, "fun"):
        return Constraint(constraint.fun, (), low, high)
    if not hasattr(constraint, "A"):  # SciPy's Bounds
        return Constraint(_linear, (np.eye(dim),), low, high)
    dense = constraint.A.toarray() if hasattr(constraint.A, "toarray") else constraint.A
    matrix = np.atleast_2d(checks.floats("a LinearConstraint's matrix", dense))
    if matrix.shape[1] != dim:
        raise ValueError(f"a LinearConstraint has {matrix.shape[1]} columns, but bounds has {dim} variables")
    return Constraint(_linear, (matrix,), low, high)


def _sides(constraint: Any) -> tuple[Any, Any]:
    """SciPy's `lb` and `ub`, with room for an equality."""
    low, high = (checks.floats("a constraint's limit", side) for side in (constraint.lb, constraint.ub))
    if low.size != high.size and 1 not in (low.size, high.size):
        raise ValueError(f"a constraint has {low.size} values in lb, but {high.size} in ub")
    low, high = np.broadcast_arrays(low, high)
    if not np.all(low <= high):
        raise ValueError(f"a constraint needs lb <= ub, not lb={checks.quote(low)} and ub={checks.quote(high)}")
    room = np.where(low == high, EQUALITY_TOLERANCE, 0.0)
    return None if np.all(low == -np.inf) else low - room, None if np.all(high == np.inf) else high + room


def is_linear(constraint: Constraint) -> bool:
    return constraint.fun is _linear


def is_equality(constraint: Constraint) -> Any:
    """Whether each value has only a tolerance between its limits. Only those of `Equal` are Python's own floats."""
    low, high = constraint.low, constraint.high
    if low is None or high is None:
        return False
    return type(low) is float or (high - low <= 2 * (EQUALITY_TOLERANCE + np.spacing(np.abs(high))))


def screened_inequalities(constraints: tuple[Constraint, ...], discrete: Any) -> tuple[Any, Any]:
    """Those of the `linear_inequalities` that a point must meet before the host evaluates it.

    An equality in continuous variables is not among them: a search needs values beside it, to reach and follow it.
    """
    screened = []
    for constraint in filter(is_linear, constraints):
        assert constraint.args
        (matrix,) = constraint.args
        kept = ~(is_equality(constraint) & matrix[:, ~discrete].any(axis=1))
        sides = (None if side is None else np.broadcast_to(side, len(kept))[kept] for side in constraint[2:])
        screened.append(Constraint(_linear, (matrix[kept],), *sides))
    return linear_inequalities(tuple(screened), len(discrete))


def linear_inequalities(constraints: tuple[Constraint, ...], dim: int) -> tuple[Any, Any]:
    """The linear constraints as `(A, b)`, for `A @ x <= b`."""
    rows = [np.zeros((0, dim + 1))]
    for _, args, low, high in filter(is_linear, constraints):
        assert args
        for sign, side in ((1.0, high), (-1.0, low)):
            if side is not None:
                rows.append(sign * np.c_[args[0], np.broadcast_to(side, len(args[0]))])
    table = np.concatenate(rows)
    table = table[table[:, -1] < np.inf]
    return table[:, :-1], table[:, -1]


def _linear(x: Any, matrix: Any) -> Any:
    return matrix @ x
