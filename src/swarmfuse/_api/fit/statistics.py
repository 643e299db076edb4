"""Covariances and standard errors, from the Gauss-Newton matrix that the kernel kept at each search's best point."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._problem.outputs import OutputSpec
from ..._problem.space import Floats, Space

_MOST_INFLATION = 1e10  # of a variance by correlation, up to which the normal equations keep five digits


@dataclass(frozen=True)
class Statistics:
    """A `LeastSquares.statistics`. It works with the problems along the last axis, where NumPy's loops are long."""

    absolute: bool
    """Whether the errors of the data are known, so that the covariance is not scaled by the residuals."""

    def __call__(
        self, space: Space, spec: OutputSpec, points: NDArray[Any], losses: NDArray[Any], extra_outputs: NDArray[Any]
    ) -> dict[str, NDArray[Any]]:
        outputs = np.array(extra_outputs.T, np.float64, order="C")
        low, high = (np.atleast_2d(side).T for side in space.bounds())
        held = low == high
        losses = losses.copy()
        failed = ~(losses < np.finfo(losses.dtype).max)
        counts, rss = outputs[spec.among_extras("sums")]
        dof = np.fmax(counts, 0) - (~held).sum(axis=0)
        with np.errstate(all="ignore"):
            variance = 1.0 if self.absolute else np.where(dof > 0, np.maximum(losses, 0) / dof, np.inf)
            left_out, epsilon = held | space.discrete[:, None], float(np.finfo(extra_outputs.dtype).eps)
            cov, inflation = _covariance(outputs[spec.among_extras("gauss_newton")], variance, left_out, epsilon)
        for chosen, value in ((space.discrete[:, None], np.nan), (held, 0.0)):
            if chosen.any():
                np.copyto(cov, value, where=chosen[:, None] | chosen[None, :])
        cov[..., failed | (dof < 0)] = rss[failed] = np.nan
        return {
            "rss": rss,
            "stderr": np.sqrt(cov.diagonal()),
            "cov": cov.transpose(2, 0, 1),
            "at_bound": (_at_bound(space, points) & ~held).T,
            "dof": dof.astype(np.int64),
            "ill_conditioned": _is_ill_conditioned(inflation, extra_outputs.dtype),
        }


def for_refits(
    space: Space, spec: OutputSpec, points: NDArray[Any], losses: NDArray[Any], extra_outputs: NDArray[Any]
) -> dict[str, NDArray[Any]]:
    """A `LeastSquares.statistics` with only what a refit needs, since a small batch spends most of its time here."""
    outputs, inflation = np.array(extra_outputs.T, np.float64), np.zeros((1, len(points)))
    if len(points):
        left_out = np.atleast_2d((space.low == space.high) | space.discrete).T
        with np.errstate(all="ignore"):
            _, inflation = _covariance(outputs[spec.among_extras("gauss_newton")], 1.0, left_out, np.spacing(1.0))
    rss = outputs[spec.among_extras("sums")][1]
    return {"rss": rss, "ill_conditioned": _is_ill_conditioned(inflation, extra_outputs.dtype)}


def _is_ill_conditioned(inflation: Floats, dtype: np.dtype[Any]) -> NDArray[np.bool_]:
    return np.asarray((inflation > _MOST_INFLATION).any(axis=0) & (dtype == np.float64))


def symmetric(triangle: Floats, dim: int) -> Floats:
    """Whole matrices from their lower triangles, with the problems along the last axis."""
    places = np.zeros((dim, dim), np.intp)
    places[np.tri(dim, dtype=bool)] = range(len(triangle))
    return triangle.take(np.maximum(places, places.T), axis=0)


def _covariance(triangle: Floats, variance: Any, left_out: NDArray[np.bool_], epsilon: float) -> tuple[Floats, Floats]:
    """`variance` times the inverse of each matrix, and the factor by which correlation inflates each variance.

    An undetermined parameter gets infinity, and spoils no other.
    """
    dim = len(left_out)
    matrix = symmetric(triangle, dim)
    diagonal = matrix[range(dim), range(dim)]
    usable = (diagonal > 0) & (diagonal < np.inf) & ~left_out
    if not usable.all():
        diagonal = np.where(usable, diagonal, 1.0)
        np.copyto(matrix, 0.0, where=~(usable[:, None] & usable))
    least_pivots, product = epsilon * diagonal, np.empty_like(matrix)
    for k in range(dim):  # the sweep operator, which leaves minus the inverse
        reciprocal = 1 / np.maximum(matrix[k, k], least_pivots[k])
        column = matrix[k] * reciprocal
        for rows in (slice(k), slice(k + 1, dim)):
            matrix[rows] -= np.multiply(column[rows, None], matrix[k], out=product[rows])
        matrix[k] = matrix[:, k] = column
        matrix[k, k] = -reciprocal
    inflation = -matrix.diagonal().T * diagonal  # near 1 / epsilon it is only rounding
    determined = usable & (inflation < epsilon**-0.85) & (variance < np.inf)
    matrix *= -variance
    if not determined.all():
        np.copyto(matrix, np.inf, where=~(determined[:, None] & determined))
    return matrix, np.where(usable, inflation, 0)


def _at_bound(space: Space, points: NDArray[Any]) -> NDArray[np.bool_]:
    low, high = space.box(points.dtype)
    if space.discrete.any():  # the first and the last value have a unit interval each
        low, high = np.where(space.discrete, np.nextafter(low + 1, 0), low), high - space.discrete
    columns = np.ascontiguousarray(points.T)
    found: NDArray[np.bool_] = (columns <= np.atleast_2d(low).T) | (columns >= np.atleast_2d(high).T)
    return found
