"""The normal equations of a batch with shared parameters, solved a curve at a time.

Curve i has the Gauss-Newton matrix [[A, B], [B^T, C]] and the half gradient [u, v], with its own parameters first.
Eliminating them leaves the Schur complement S = sum(C - B^T A^-1 B) and the reduced gradient r = sum(v - B^T A^-1 u).
The blocks are chosen by masks, so every array here keeps an entry for each parameter.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...._problem.space import Bools, Floats
from ...curvature.bases import diagonal

_RIDGE = 16  # in rounding errors: what is added to a unit diagonal, so that a singular matrix has an inverse


class Fits(NamedTuple):
    """Some candidates, each of which is a point for each of some curves. Those are the first two axes."""

    x: Floats
    loss: Floats
    """Infinite where the model fails."""
    gradient: Floats
    matrix: Floats
    points: Floats

    @property
    def total(self) -> Floats:
        total: Floats = self.loss.sum(axis=1)
        return total

    def take(self, candidates: Any) -> Fits:
        return Fits(*(array[candidates] for array in self))

    def put(self, candidates: Any, others: Fits) -> None:
        for array, values in zip(self, others, strict=True):
            array[candidates] = values

    def rounding(self, epsilon: float) -> Floats:
        """How much each total changes when the parameters are rounded. Smaller differences mean nothing."""
        square = (diagonal(self.matrix) * (epsilon * self.x) ** 2).sum(axis=(1, 2))
        noise: Floats = square + np.sqrt(square * np.abs(self.total) / self.loss.shape[1])
        return noise


def _inverse(matrix: Floats, free: Bools, added: Floats) -> Floats:
    """The inverse of `matrix + diag(added)` in the free parameters, and 0 for the rest."""
    sizes = diagonal(matrix) + added
    scale = np.where(free & (sizes > 0), sizes**-0.5, 0.0)
    unit = matrix * scale[..., :, None] * scale[..., None, :]
    unit[..., np.eye(matrix.shape[-1], dtype=bool)] = 1
    inverse: Floats = np.linalg.inv(unit) * scale[..., :, None] * scale[..., None, :]
    return inverse


def _eliminate(matrix: Floats, own: Bools, ridge: float) -> tuple[Floats, Floats, Floats]:
    """A^-1; V = [-A^-1 B, I], which moves a curve's parameters with the shared ones; and S = sum(V^T matrix V)."""
    a_inverse = _inverse(matrix, own, ridge * diagonal(matrix))
    v = np.eye(matrix.shape[-1]) - a_inverse @ matrix
    return a_inverse, v, (matrix @ v).sum(axis=-3)


def step(fits: Fits, shared: Bools, low: Floats, high: Floats, mu: Floats, epsilon: float) -> tuple[Floats, Floats]:
    """Each candidate's next point by Levenberg-Marquardt with the damping `mu`, and the decrease that it predicts.

    A parameter that presses against a bound is held there.
    """
    x, g, ridge = fits.x, fits.gradient, _RIDGE * epsilon
    own = ~shared & (low < x) & (x < high)
    _, v, s = _eliminate(fits.matrix, own, ridge)
    r = np.einsum("knij,kni->kj", v, g)
    pressed = np.where(r > 0, (x <= low).any(axis=1), (x >= high).any(axis=1))
    added = mu[:, None] * np.abs(diagonal(s)) + ridge * diagonal(fits.matrix).sum(axis=1)
    delta = -np.einsum("kij,kj->ki", _inverse(s, shared & ~pressed, added), r)
    predicted = -np.einsum("ki,ki->k", delta, 2 * r + np.einsum("kij,kj->ki", s, delta))
    ends = np.clip(x[:, 0] + delta, low.max(axis=1), high.min(axis=1))
    delta = np.where(shared, ends - x[:, 0], 0.0)
    moved = np.clip(x + np.einsum("knij,kj->kni", v, delta), low, high)
    return np.where(shared, ends[:, None], moved), predicted


def covariance(matrix: Floats, shared: Bools, free: Bools, epsilon: float) -> Floats:
    """For each curve, its part of the inverse of the whole Gauss-Newton matrix: A^-1 + V S^-1 V^T.

    A variance that the ridge decides is one that the data do not. It is infinite, and so are its covariances.
    """

    def with_ridge(ridge: float) -> NDArray[Any]:
        a_inverse, v, s = _eliminate(matrix, free & ~shared, ridge)
        s_inverse = _inverse(s, free.all(axis=0) & shared, ridge * diagonal(matrix).sum(axis=0))
        cov: Floats = a_inverse + v @ s_inverse @ v.swapaxes(-1, -2)
        return (cov + cov.swapaxes(-1, -2)) / 2

    cov, stiffer = with_ridge(_RIDGE * epsilon), diagonal(with_ridge(10 * _RIDGE * epsilon))
    lost = free & ~((diagonal(cov) > 0) & (diagonal(cov) < 1.5 * stiffer))
    return np.where(lost[:, :, None] | lost[:, None, :], np.inf, cov)
