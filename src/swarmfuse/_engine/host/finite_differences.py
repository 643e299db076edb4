"""A least-squares problem's outputs on the host, with finite differences in place of the compiler's derivatives."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._problem.problem import Problem
from ..._problem.space import Floats, Space

_LEAST_SIZE = 1e-3  # in box widths: what counts as the size of a variable that is near 0


def least_squares_outputs(problem: Problem, x: NDArray[Any], owners: Any) -> Floats:
    """The outputs for one point and its problem, or for a row of each. The violation is left for the caller to fill."""
    assert problem.least_squares
    terms, args = problem.least_squares.terms, (*problem.rows_at(owners), *problem.args)
    assert terms
    model, loss, first_derivative, second_derivative, *summed = np.broadcast_arrays(*terms(x.copy(), *args))
    space = problem.space.part(owners)
    shifted = _shifted(x, problem.least_squares.diff_step, space)
    movable = (shifted != x) & ~space.discrete & np.isfinite(loss).all(axis=-1, keepdims=True)
    jacobian = np.zeros((*x.shape, model.shape[-1]))
    for d in np.flatnonzero(np.atleast_2d(movable).any(axis=0)):
        moved = x.copy()
        moved[..., d] = shifted[..., d]
        step = np.where(movable[..., d], shifted[..., d] - x[..., d], np.inf)
        jacobian[..., d, :] = (terms(moved, *args)[0] - model) / step[..., None]
    matrix = (jacobian * second_derivative[..., None, :]) @ jacobian.swapaxes(-1, -2)

    outputs, place = np.zeros((*x.shape[:-1], problem.outputs.size)), problem.outputs.slices
    outputs[..., place["value"]] = loss.sum(axis=-1, keepdims=True)
    outputs[..., place["gradient"]] = (jacobian @ first_derivative[..., None])[..., 0]
    outputs[..., place["gauss_newton"]] = matrix[..., np.tri(space.dim, dtype=bool)]
    outputs[..., place["sums"]] = np.stack([array.sum(axis=-1) for array in summed], axis=-1)
    return outputs


def _shifted(x: NDArray[Any], share: float, space: Space) -> Floats:
    """Each variable a small step towards its farther bound, so that no point leaves the box."""
    low, high = space.bounds()
    near_low, near_high = space.near_start().bounds()
    size = np.maximum(np.abs(x), np.where(near_low > 0, 0.0, _LEAST_SIZE * (near_high - near_low)))
    shifted: Floats = np.clip(x + np.where(high - x >= x - low, share, -share) * size, low, high)
    return shifted
