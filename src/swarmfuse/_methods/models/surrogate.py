"""A Gaussian process over the evaluated points, which ranks candidates before any of them is evaluated."""

from __future__ import annotations

import numpy as np
from scipy.linalg import cho_solve, cholesky, solve_triangular
from scipy.spatial.distance import cdist

from ..._problem.space import Floats, Indices
from .evaluations import Evaluations

_NUGGETS = (1e-8, 1e-4, 1e-2, 0.3, 10.0)  # the variances of noise, of which the likeliest is taken
_TREND = 3.0  # the variance of the quadratic trend, beside 1 for the Matérn process
_COMPRESSION = 3.0  # outputs grow logarithmically beyond this many times their usual size


def thinned(known: Evaluations, Z: Floats, spacing: float, since: int = 0) -> Indices:
    """The best point in each cell of a grid over `Z`, best first. A descent leaves many points in one place."""
    order = since + np.lexsort((known.values[since:], known.violations[since:]))
    cells = np.floor(Z[order] / spacing + 0.5) @ np.sqrt(np.arange(Z.shape[1]) + np.pi)
    return np.asarray(order[np.sort(np.unique(cells, return_index=True)[1])])


class Surrogate:
    """A Matérn 5/2 process of unit length scale on a quadratic trend, for each output. Only the order of its
    predictions, and the signs of the constraints, mean anything."""

    def __init__(self, Z: Floats, outputs: Floats) -> None:
        Y = _compressed(outputs)
        self._Z, self._mean = Z, Y.mean(axis=0)
        Y = Y - self._mean
        K, least = self._kernel(Z), np.inf
        rounding = 1e-12 * K.diagonal()
        for nugget in _NUGGETS:
            L = cholesky(K + np.diag(nugget + rounding), lower=True, check_finite=False)
            weights = cho_solve((L, True), Y, check_finite=False)
            variance = max(Y[:, 0] @ weights[:, 0] / len(Z), 1e-300)
            deviance = len(Z) * np.log(variance) + 2 * np.log(L.diagonal()).sum()
            if deviance < least:
                least, self._L, self._weights, self._variance = deviance, L, weights, variance
        self._values = Y[:, 0]

    def _kernel(self, Z: Floats) -> Floats:
        r = np.sqrt(5) * cdist(Z, self._Z)
        return np.asarray((1 + r + r * r / 3) * np.exp(-r) + _TREND * (1 + Z @ self._Z.T) ** 2)

    def error(self) -> float:
        """The leave-one-out error at the first few points, over the spread of their values."""
        first = min(len(self._Z), 2 * self._Z.shape[1] + 6)
        inverse = solve_triangular(self._L, np.eye(len(self._Z), first), lower=True, check_finite=False)
        errors = self._weights[:first, 0] / (inverse**2).sum(axis=0)
        return float(np.sqrt(np.mean(errors**2)) / (self._values[:first].std() + 1e-100))

    def ranking(self, Z: Floats, optimism: float = 0.0) -> Indices:
        """The rows of `Z` from the best to the worst. A value counts as `optimism` standard deviations lower."""
        K = self._kernel(Z)
        predicted = self._mean + K @ self._weights
        if optimism:
            explained = solve_triangular(self._L, K.T, lower=True, check_finite=False)
            variances = 1 + _TREND * (1 + (Z * Z).sum(axis=1)) ** 2 - (explained**2).sum(axis=0)
            predicted[:, 0] -= optimism * np.sqrt(self._variance * np.maximum(variances, 0))
        return np.lexsort((predicted[:, 0], np.maximum(predicted[:, 1:], 0).sum(axis=1)))


def _compressed(outputs: Floats) -> Floats:
    """Outputs of about unit size. A point that failed gets the worst of each, so that its surroundings are avoided."""
    works = np.isfinite(outputs[:, 0])
    if not works.any():
        return np.zeros_like(outputs)
    Y = outputs[works]
    Y[:, 0] -= Y[:, 0].min()
    size = np.median(np.abs(Y), axis=0)
    size = np.where(size > 0, size, np.abs(Y).max(axis=0) + 1e-300)
    Y = np.arcsinh(Y / np.maximum(_COMPRESSION * size, 1e-140))
    filled = np.tile(Y.max(axis=0), (len(outputs), 1))
    filled[:, 0] += 0.1
    filled[works] = Y
    return filled
