"""Whether the points around a trust region's centre fix the slope in every direction, and where one is missing."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ..._problem.space import Floats
from .region import Region


def weak_directions(S: Floats, needed: float) -> Floats:
    """Unit rows along which the steps `S` tell less than `needed` of the slope, the weakest first.

    A step to the region's edge tells 1. A longer one tells less, because the curvature blurs it. Among directions of
    which nothing is known, the region's own axes are chosen.
    """
    r2 = (S * S).sum(axis=1)
    information = S.T / (r2 * (r2 + 0.01) + 1e-60) @ S
    amounts, V = np.linalg.eigh(information + np.diag(1e-9 * np.arange(len(information))))
    return np.asarray(V.T[amounts < needed])


def points_along(region: Region, s: Floats) -> Iterator[Floats]:
    """Where the step `s` or its opposite leads, for those that the bounds and linear constraints leave enough of."""
    for least in (0.6, 0.1):
        for side in (s, -s):
            point = region.domain.admit(region.point(side))
            if point is not None and region.steps(point) @ side >= least * (s @ s):
                yield point
