"""A least-squares problem's outputs on the host, with finite differences in place of the compiler's derivatives."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._problem.problem import Problem
from ..._problem.space import Floats

_LEAST_SIZE = 1e-3  # in box widths: what counts as the size of a variable that is near 0


def with_slopes(problem: Problem, x: NDArray[Any], owners: Any) -> Floats:
    """The loss, gradient, Gauss-Newton triangle and tallies: for one point and its problem, or for a row of each."""
    assert problem.terms is not None
    args = (*problem.rows_at(owners), *problem.args)
    model, loss, slope, curvature, *tallies = np.broadcast_arrays(*problem.terms(x.copy(), *args))
    space = problem.space.part(owners)
    nudged = _nudged(x, problem.nudge, *space.limits())
    movable = (nudged != x) & ~space.discrete & np.isfinite(loss).all(axis=-1, keepdims=True)
    jacobian = np.zeros((*x.shape, model.shape[-1]))
    for d in np.flatnonzero(np.atleast_2d(movable).any(axis=0)):
        moved = x.copy()
        moved[..., d] = nudged[..., d]
        step = np.where(movable[..., d], nudged[..., d] - x[..., d], np.inf)
        jacobian[..., d, :] = (problem.terms(moved, *args)[0] - model) / step[..., None]
    matrix = (jacobian * curvature[..., None, :]) @ jacobian.swapaxes(-1, -2)
    parts = [
        loss.sum(axis=-1, keepdims=True),
        (jacobian @ slope[..., None])[..., 0],
        matrix[..., np.tri(space.dim, dtype=bool)],
        *(tally.sum(axis=-1, keepdims=True) for tally in tallies),
    ]
    return np.concatenate(parts, axis=-1)


def _nudged(x: NDArray[Any], share: float, low: Floats, high: Floats) -> Floats:
    """Each variable a small step towards its farther bound, so that no point leaves the box."""
    size = np.maximum(np.abs(x), np.where(low > 0, 0.0, _LEAST_SIZE * (high - low)))
    nudged: Floats = np.clip(x + np.copysign(share * size, (high - x) - (x - low)), low, high)
    return nudged
