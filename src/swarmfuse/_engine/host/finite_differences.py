"""A least-squares problem's outputs on the host, with finite differences in place of the compiler's derivatives.

A step must be long enough to rise above the model's noise, and short enough to miss its curvature. Neither a
variable's size nor its box says where that is. So a forward difference is kept only if the model changed by a plausible
amount. Otherwise steps are tried until the differences on two sides agree.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._problem.problem import Problem
from ..._problem.space import Floats

_EPSILON = float(np.finfo(np.float64).eps)
_LEAST_STEP = 1e-7  # relative
_MOST_CHANGE = 1e-3  # of the residuals, for a difference to be trusted untested
_AGREEMENT = 0.05  # between two differences, relatively
_ATTEMPTS = 6


def least_squares_outputs(problem: Problem, x: NDArray[Any], owners: Any) -> Floats:
    """The outputs for one point and its problem, or for a row of each. The violation is left for the caller to fill."""
    assert problem.least_squares
    terms, args = problem.least_squares.terms, (*problem.rows_at(owners), *problem.args)
    assert terms
    model, loss, first_derivative, second_derivative, *summed = np.broadcast_arrays(*terms(x.copy(), *args))
    usable = np.isfinite(loss).all(axis=-1, keepdims=True)

    def change(d: int, value: Floats) -> Floats:
        moved = x.copy()
        moved[..., d] = value
        difference: Floats = terms(moved, *args)[0] - model
        return difference

    jacobian = _jacobian(problem, owners, x, model, usable, change)
    matrix = (jacobian * second_derivative[..., None, :]) @ jacobian.swapaxes(-1, -2)

    outputs, place = np.zeros((*x.shape[:-1], problem.outputs.size)), problem.outputs.slices
    outputs[..., place["value"]] = loss.sum(axis=-1, keepdims=True)
    outputs[..., place["gradient"]] = (jacobian @ first_derivative[..., None])[..., 0]
    outputs[..., place["gauss_newton"]] = matrix[..., np.tri(x.shape[-1], dtype=bool)]
    outputs[..., place["sums"]] = np.stack([array.sum(axis=-1) for array in summed], axis=-1)
    return outputs


def _norm(array: Floats) -> Floats:
    norms: Floats = np.sqrt((array * array).sum(axis=-1))
    return norms


def _jacobian(
    problem: Problem, owners: Any, x: Floats, model: Floats, usable: Any, change: Callable[[int, Floats], Floats]
) -> Floats:
    """A row for each variable. `change(d, value)` is how the model changes when variable d takes that value."""
    assert problem.least_squares
    given, noise = problem.least_squares.diff_step, max(problem.noise, _EPSILON)
    space = problem.space.part(owners)
    low, high = space.bounds()
    width = np.ptp(space.near_start().bounds(), axis=0) if space.is_open else high - low
    share, unit = given or max(noise**0.5, _LEAST_STEP), np.minimum(width, 1.0)
    # Towards the farther bound, so that no point leaves the box.
    signed = np.where(high - x >= x - low, share, -share) * np.where(x == 0, unit, np.abs(x))
    shifted = np.minimum(np.maximum(x + signed, low), high)
    movable = (shifted != x) & ~space.discrete & usable
    steps = np.where(movable, shifted - x, np.inf)
    changes = np.zeros((*x.shape, model.shape[-1]))
    for d in np.flatnonzero(movable.reshape(-1, space.dim).any(axis=0)).tolist():
        changes[..., d, :] = change(d, shifted[..., d])
    jacobian = changes / steps[..., None]
    if given:
        return jacobian

    # The residuals hide the size of the model, but the change by a variable that scales it does not.
    sizes, residual = _norm(changes), _norm(model)[..., None]
    least = noise ** (2 / 3) * np.fmax(residual, np.fmax.reduce(sizes, axis=-1, keepdims=True) / share)
    doubtful = movable & ~((sizes > least) & (sizes <= _MOST_CHANGE * residual))
    for d in np.flatnonzero(doubtful.reshape(-1, space.dim).any(axis=0)).tolist():
        limits = (low[..., d], high[..., d], share * unit[..., d], width[..., d] / 20)
        first = np.where(movable[..., d], steps[..., d], 0.0), changes[..., d, :]
        tested = _tested(partial(change, d), x[..., d], limits, first, least[..., 0], doubtful[..., d])
        jacobian[..., d, :] = np.where(doubtful[..., d, None], tested, jacobian[..., d, :])
    return jacobian


def _tested(
    change: Callable[[Floats], Floats],
    x: Floats,
    limits: tuple[Floats, ...],
    first: tuple[Floats, Floats],
    least: Floats,
    wanted: NDArray[np.bool_],
) -> Floats:
    """One variable's derivative from three points, at the step where the two differences agree best.

    `first` is a step and the change that it made. Shorter steps are tried while the change exceeds `least`, and longer
    ones after that.
    """
    low, high, usual, longest = limits
    h1, change1 = first
    direction, reach = np.where(high - x >= x - low, 1.0, -1.0), np.abs(h1)
    best, lowest = np.zeros_like(change1), np.full(np.shape(x), np.inf)
    rising = np.zeros(np.shape(x), bool)
    for attempt in range(_ATTEMPTS):
        if attempt:
            change1 = change(np.clip(x + h1, low, high))
        other = np.where((low <= x - h1) & (x - h1 <= high), x - h1, x + h1 / 2)
        h2 = other - x
        a, b = change1 / h1[..., None], change(other) / h2[..., None]
        slope = (a * h2[..., None] - b * h1[..., None]) / (h2 - h1)[..., None]
        size, disagreement = _norm(slope) * np.abs(h1), _norm(a - b) / _norm(slope)
        better = wanted & (disagreement < lowest)
        best, lowest = np.where(better[..., None], slope, best), np.where(better, disagreement, lowest)
        rising = rising | (size <= least) | (np.abs(h1) < 1e3 * _EPSILON * np.abs(x))
        wanted = wanted & (lowest > _AGREEMENT) & ~(rising & (reach >= longest))
        if not wanted.any():
            break
        longer = np.where(size > 0, 30 * reach, np.maximum(1e3 * reach, usual))
        reach = np.where(rising, np.minimum(longer, longest), reach)
        h1 = np.where(wanted, x + direction * np.where(rising, reach, np.abs(h1) / 50) - x, h1)
    return best
