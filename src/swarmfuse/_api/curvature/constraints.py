"""The constraints of some problems, as planes through their best points."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..._problem.constraints import is_equality
from ..._problem.problem import Problem
from ..._problem.space import Bools, Floats, Indices


class Planes(NamedTuple):
    """Each array has an entry for each problem and each value of the constraints."""

    normals: Floats
    """The gradients, along a further axis."""
    slack: Floats
    """The distance from the nearer limit."""
    equal: Bools
    """Which values are equalities. This is the same for all problems, and lacks their axis."""


def _parts(problem: Problem, x: Floats, index: int) -> list[Floats]:
    args = (*problem.rows_at(index), *problem.args)
    return [np.asarray(c.fun(x.copy(), *(args if c.args is None else c.args)), float) for c in problem.constraints]


def values(problem: Problem, x: Floats, index: int) -> Floats:
    """The values of all constraints at one point of one problem, end to end."""
    return np.concatenate([part.ravel() for part in _parts(problem, x, index)])


def planes(problem: Problem, owners: Indices, x: Floats, steps: Floats) -> Planes:
    """From central differences, which stay within the bounds. A variable whose step is 0 gets slopes of 0."""
    columns = []
    for constraint, part in zip(problem.constraints, _parts(problem, x[0], int(owners[0])), strict=True):
        low, high = constraint.low, constraint.high
        limits = (-np.inf if low is None else low, np.inf if high is None else high, is_equality(constraint))
        columns.append([np.broadcast_to(limit, np.shape(part) or (1,)).ravel() for limit in limits])
    lows, highs, equal = map(np.concatenate, zip(*columns, strict=True))
    below, above = (np.clip(x + step, *problem.space.part(owners).bounds()) for step in (-steps, steps))
    normals = np.zeros((len(x), len(equal), x.shape[1]))
    for row, d in np.argwhere(above > below):
        moved = np.arange(x.shape[1]) == d
        ends = [values(problem, np.where(moved, side[row], x[row]), int(owners[row])) for side in (below, above)]
        normals[row, :, d] = (ends[1] - ends[0]) / (above[row, d] - below[row, d])
    here = np.array([values(problem, point, int(owner)) for point, owner in zip(x, owners, strict=True)])
    return Planes(normals, np.minimum(here - lows, highs - here), equal)
