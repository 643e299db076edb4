"""A trust region: an ellipsoid whose shape follows the objective's curvature, and the models that are fitted in it."""

from __future__ import annotations

import numpy as np
from scipy.linalg import null_space

from ..._problem.space import Bools, Floats, Indices
from .evaluations import Evaluations
from .quadratic import Quadratics, fit

_NEIGHBOURS = 1.5  # in a fit, over the coefficients of a quadratic
_MOST_NEIGHBOURS = 160
_MEMORY = 0.4  # the share of the last Hessian that the next fit expects
_MOST_CUBIC = 0.05  # see `quadratic.fit`
_LEARNING = 0.7  # how far one step takes the shape towards the Hessian's, times the number of variables
_SLOPE_AS_CURVATURE = 0.3  # where the gradient dominates, the curvature should not shape the region
_MOST_ELONGATION = 1e6
_FAILURE_RANGE = 16.0  # radii within which failed points are heeded


class Region:
    """A *step* `s` leads to the point `centre + radius * axes @ s`, and those of length 1 reach the region's edge.

    The axes span only the directions in which the region moves, so there may be fewer than variables.
    """

    def __init__(self, known: Evaluations, centre: Floats, axes: Floats, since: int) -> None:
        """Its models leave out the results before the index `since`."""
        self._since = since
        self.known, self.domain = known, known.domain
        self.centre = centre
        self.frozen = np.zeros(self.domain.dim, bool)
        self.radius = 1.0
        self.axes, self._inverse = axes, np.linalg.inv(axes)
        self._H = np.zeros((1, *axes.shape))
        self._cubic = _MOST_CUBIC
        self._fits = 0
        self._restrict(self.domain.fixed_directions(centre))
        self.freeze(self.domain.unordered)

    @property
    def dim(self) -> int:
        return int(self.axes.shape[1])

    @property
    def extents(self) -> Floats:
        """How far each variable can move."""
        return np.asarray(self.radius * np.sqrt((self.axes**2).sum(axis=1)))

    def point(self, s: Floats) -> Floats:
        """Where a step leads. When discrete variables are rounded, the others follow as the region's shape suggests."""
        T = self.radius * self.axes
        point, moving = self.centre + T @ s, self.domain.discrete & ~self.frozen
        if moving.any():
            rounding = (self.domain.snap(point) - point)[moving]
            point = point + T @ np.linalg.lstsq(T[moving], rounding)[0]
        return point

    def steps(self, points: Floats) -> Floats:
        return np.asarray((points - self.centre) @ self._inverse.T / self.radius)

    def neighbours(self) -> tuple[Indices, Floats, Floats]:
        """The indices of the nearest points that work, other than the centre; the steps to them; and the steps to the
        points nearby that failed."""
        points, works = self.known.points, self.known.works()
        S = self.steps(points)
        r2 = (S * S).sum(axis=1)
        reached = (r2 > 1e-20) & (points[:, self.frozen] == self.centre[self.frozen]).all(axis=1)
        reached[: self._since] = False
        valid = np.flatnonzero(reached & works)
        count = min(int(_NEIGHBOURS * (self.dim + 1) * (self.dim + 2) / 2) + 2, max(_MOST_NEIGHBOURS, 4 * self.dim))
        nearest = valid[np.argsort(r2[valid])[:count]]
        return nearest, S[nearest], S[reached & ~works & (r2 < _FAILURE_RANGE**2)]

    def models(self, S: Floats, c: Floats, Y: Floats) -> Quadratics:
        """Of outputs that are `c` at the centre and `Y` at the steps `S`."""
        cubic = float(np.clip(self._cubic * self.radius**2, 1e-8, _MOST_CUBIC))
        self._fits += 1
        cubics = (cubic, cubic * 3.0 ** (-1) ** self._fits) if len(S) > 2 * self.dim + 2 else (cubic,)
        variables = self.axes / (np.linalg.norm(self.axes, axis=1, keepdims=True) + 1e-300)
        models, cubic = fit(S, c, Y, _MEMORY * self.radius**2 * self._H, variables, cubics)
        self._cubic, self._H = cubic / self.radius**2, models.H / self.radius**2
        return models

    def reshape(self, g: Floats, H: Floats) -> None:
        """Lengthen the axes along which a model curves little, at the same volume."""
        curvatures, V = np.linalg.eigh(H)
        logs = np.log(np.abs(curvatures) + _SLOPE_AS_CURVATURE * np.abs(V.T @ g).mean() + 1e-300)
        logs = np.clip(logs - logs.mean(), -3, 3)
        self._transform(V * np.exp(-_LEARNING / max(self.dim, 3) * (logs - logs.mean())))

    def freeze(self, variables: Bools) -> None:
        """Hold some variables from now on."""
        self._restrict(np.eye(self.domain.dim)[variables & ~self.frozen])
        self.frozen = self.frozen | variables
        self.axes[self.frozen] = 0

    def _restrict(self, normals: Floats) -> None:
        if len(normals) and self.dim:
            self._transform(null_space(normals @ self.axes, rcond=1e-10))

    def _transform(self, M: Floats) -> None:
        """Make `axes @ M` the axes, but none longer than the box."""
        U, lengths, Vt = np.linalg.svd(self.axes @ M, full_matrices=False)
        lengths = np.minimum(lengths, min(1 / self.radius, _MOST_ELONGATION * lengths.min(initial=np.inf)))
        axes = U * lengths @ Vt
        axes[self.frozen] = 0
        M = self._inverse @ axes
        self.axes, self._inverse, self._H = axes, Vt.T / lengths @ U.T, M.T @ self._H @ M
