"""Quadratic models of several outputs around one point, from any number of neighbours.

The models are the second-order part of a Gaussian process whose kernel is a Taylor series. Its higher terms make far
points count for less, and with few points it gives the least change of the Hessian, as Powell's NEWUOA does.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from ..._problem.space import Floats

_REMAINDER = 0.2  # the variance of what no polynomial explains, beside that of the cubic terms
_DIAGONAL = 3.0  # the further variance of the curvature along each variable, since their scales often differ
_ISOTROPY = 0.1  # the variance of a curvature that all directions share, beside that of one entry of the Hessian


class Quadratics(NamedTuple):
    """`c + g @ s + s @ H @ s / 2` for each output, along the first axis."""

    c: Floats
    g: Floats
    H: Floats

    def __call__(self, s: Floats) -> Floats:
        return self.c + (self.g + self.H @ s / 2) @ s

    def gradients(self, s: Floats) -> Floats:
        return self.g + self.H @ s

    def rows(self, chosen: Any) -> Quadratics:
        return Quadratics(self.c[chosen], self.g[chosen], self.H[chosen])

    def reach(self) -> Floats:
        """A bound on how much each changes within the unit ball."""
        return np.asarray(np.sqrt((self.g**2).sum(axis=1)) + np.sqrt((self.H**2).sum(axis=(1, 2))) / 2)


def fit(
    S: Floats, c: Floats, Y: Floats, prior: Floats, variables: Floats, cubics: tuple[float, ...]
) -> tuple[Quadratics, float]:
    """Models that take the values `c` at 0, and about the rows of `Y` at the steps `S`.

    `prior` has the Hessians that are expected, and `variables` a unit vector that measures each variable. Each of
    `cubics` is a variance of the cubic terms, beside 1 for the quadratic ones. The one under which the outputs are
    likeliest is used and returned.
    """
    n, k = S.shape
    P = S @ S.T
    P2, r2 = P * P, P.diagonal()
    squares = (S @ variables.T) ** 2
    shared = _ISOTROPY * np.outer(r2, r2) + _DIAGONAL * squares @ squares.T
    R = Y - c - ((S @ prior) * S).sum(axis=-1).T / 2
    fits = []
    for cubic in cubics:
        K = P2 * (1 + P * (cubic + cubic**2 * P)) + shared
        K.flat[:: n + 1] = K.diagonal() * (1 + 1e-12) + _REMAINDER * cubic * r2**3 + 1e-60
        factor = cho_factor(K, check_finite=False)
        solved = cho_solve(factor, np.hstack([S, R]), check_finite=False)
        A = S.T @ solved[:, :k]
        A.flat[:: k + 1] += 1e-12 + 1e-14 * A.trace()
        g = np.linalg.solve(A, S.T @ solved[:, k:])
        alpha = solved[:, k:] - solved[:, :k] @ g
        misfits = np.abs((R * alpha).sum(axis=0)) + 1e-300
        curved = misfits > 1e-14 * (g * g).sum(axis=0) + 1e-300  # a linear output says nothing about `cubic`
        deviance = (n - k) * np.log(misfits[curved]).sum() / max(curved.sum(), 1)
        deviance += 2 * np.log(factor[0].diagonal()).sum() + np.linalg.slogdet(A)[1]
        fits.append((deviance, cubic, g, alpha))
    _, cubic, g, alpha = min(fits, key=lambda entry: entry[0])
    H = prior + 2 * (S.T * alpha.T[:, None, :]) @ S + 2 * _ISOTROPY * (r2 @ alpha)[:, None, None] * np.eye(k)
    H += 2 * _DIAGONAL * (variables.T * (alpha.T @ squares)[:, None, :]) @ variables
    return Quadratics(c, g.T, H), cubic
