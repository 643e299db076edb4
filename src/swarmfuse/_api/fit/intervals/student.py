"""Student's t distribution, since SciPy is optional."""

from __future__ import annotations

import math
from functools import lru_cache
from statistics import NormalDist

import numpy as np

_NEARLY_NORMAL = 1e7  # degrees of freedom


@lru_cache(maxsize=1024)
def critical_value(level: float, dof: float) -> float:
    """The `t` for which a share `level` of the distribution lies between `-t` and `t`.

    With `t = sqrt(dof) * tan(angle)` the density is a multiple of `cos(angle) ** (dof - 1)`. Its integral is concave,
    so Newton's method rises from 0 to the answer.
    """
    if dof <= 0:
        return math.inf
    if dof > _NEARLY_NORMAL:
        return -NormalDist().inv_cdf((1 - level) / 2)
    nodes, weights = np.polynomial.legendre.leggauss(48)
    area = level * math.sqrt(math.pi) / 2 * math.exp(math.lgamma(dof / 2) - math.lgamma((dof + 1) / 2))
    angle, step = 0.0, math.inf
    while step > 1e-12 * angle:
        integral = angle / 2 * weights @ np.cos(angle / 2 * (nodes + 1)) ** (dof - 1)
        step = (area - integral) / math.cos(angle) ** (dof - 1)
        angle = min(angle + step, math.pi / 2)
    return math.sqrt(dof) * math.tan(angle)
