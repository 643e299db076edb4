"""The variables that can move, measured in box widths, and the points among them that may be evaluated."""

from __future__ import annotations

import math

import numpy as np

from ..._problem.space import Floats, Space
from .subproblem import half_widths, least_distance

_OPEN_WIDTH = 0.5  # of the coordinates at which an open variable is about the size of its start
_OPEN_LOGARITHMIC_WIDTH = 2.0
_MOST_PROJECTIONS = 12
_MOST_DISCRETE_MOVES = 50
_FEASIBILITY_STARTS = 30


class Domain:
    """A *point* has a coordinate for each variable that is not held. A discrete one lies at the middle of its cell.

    The box is the unit cube at `corner`. Only an open variable has bounds that lie further out.
    """

    def __init__(self, space: Space, linear: tuple[Floats, Floats]) -> None:
        self.space = space
        self._free = free = space.high - space.low > space.discrete
        width = np.where(space.logarithmic, _OPEN_LOGARITHMIC_WIDTH, _OPEN_WIDTH)
        self._width = np.where(space.open, width, space.high - space.low)[free]
        self._bounds = space.low[free], space.high[free]
        self.dim = len(self._width)
        self.discrete = space.discrete[free]
        self.open = space.open[free]
        self.cell = self.discrete / self._width
        """The distance between a discrete variable's values, and 0 for a continuous one."""
        self.low = space.low[free] / self._width + self.cell / 2
        self.high = space.high[free] / self._width - self.cell / 2
        self.corner = space.near_start().low[free] / self._width
        self.counts = [round(count) for count in self._width[self.discrete]]
        """How many values each discrete variable has."""
        self.size = math.prod(self.counts) if self.discrete.all() else math.inf
        unordered = np.zeros(space.dim, bool)
        for entry in space.entries:
            unordered[entry.places] = bool(entry.options)
        self.unordered = unordered[free]
        """Which variables are a `Choice` of things other than numbers."""

        A, b = linear
        self._A, self._b = A[np.isfinite(b)], b[np.isfinite(b)]
        self.has_linear = len(self._b) > 0
        room = half_widths(self._A, self._b)
        self._is_equality = room <= 1e-5 * np.maximum(np.abs(self._b), 1)
        self._room = np.where(self._is_equality, 0.999 * room, 0)

    def variables(self, points: Floats) -> Floats:
        """The user's variables, as floats."""
        moving = np.where(points >= self.high + self.cell, self._bounds[1], points * self._width)
        coordinates = np.empty((*points.shape[:-1], self.space.dim))
        coordinates[...] = self.space.low
        coordinates[..., self._free] = np.where(points <= self.low - self.cell, self._bounds[0], moving)
        return self.space.decode(coordinates, "box").astype(np.float64, copy=False)

    def points(self, x: Floats) -> Floats:
        """The inverse of `variables`."""
        return self.snap(self.space.encode(x, "box")[..., self._free] / self._width)

    def snap(self, points: Floats) -> Floats:
        """The nearest points inside the bounds whose discrete variables have one of their values."""
        points = np.minimum(np.maximum(points, self.low), self.high)
        if self.counts:
            points = np.where(self.discrete, (np.floor(points * self._width) + 0.5) / self._width, points)
        return points

    def sample(self, rng: np.random.Generator, count: int, spread: float = 1.0) -> Floats:
        """Uniform points in the box. Open variables reach `spread` times as far."""
        low = np.maximum(self.corner - self.open * (spread - 1) / 2, self.low - self.cell / 2)
        high = np.minimum(self.corner + 1 + self.open * (spread - 1) / 2, self.high + self.cell / 2)
        return self.snap(low + (high - low) * rng.random((count, self.dim)))

    def features(self, points: Floats) -> Floats:
        """Coordinates in which all values of an unordered variable are equally far apart."""
        columns = [points[:, ~self.unordered]]
        for d in np.flatnonzero(self.unordered):
            columns.append(0.5 * np.eye(round(self._width[d]))[(points[:, d] * self._width[d]).astype(int)])
        return np.hstack(columns)

    def adjacent(self, point: Floats, rng: np.random.Generator) -> Floats:
        """The points that differ by one value of a discrete variable, or by any value of an unordered one. Then come a
        few in which two variables move, as a constraint or a valley may demand."""
        unit = np.diag(self.cell)
        moves = [unit[self.discrete], -unit[self.discrete]]
        for d in np.flatnonzero(self.unordered):
            moves.append(np.outer(np.arange(self._width[d]) - np.floor(point[d] * self._width[d]), unit[d]))
        singles = np.vstack(moves[:2])
        first, second = np.triu_indices(len(singles), 1)
        pairs = (singles[first] + singles[second])[rng.permutation(len(first))[: 2 * len(singles)]]
        return self.snap(point + np.vstack([rng.permutation(np.vstack(moves)), pairs]))

    def meets_linear(self, x: Floats) -> bool:
        """Whether a row of the user's variables meets the linear constraints."""
        return bool((self._A @ x <= self._b).all())

    def inequalities(self, point: Floats) -> tuple[Floats, Floats]:
        """`(A, b)`, such that the bounds and, to first order, the linear constraints are `A @ step <= b`."""
        A = np.vstack([np.eye(self.dim), -np.eye(self.dim)])
        b = np.concatenate([self.high - point, point - self.low])
        if not self.has_linear:
            return A, b
        x = self.variables(point)
        rounding = 1e-13 * (np.abs(self._A) @ np.abs(x) + np.abs(self._b))
        margin = np.where(self._is_equality, self._room, rounding)
        return np.vstack([A, self._jacobian(point)]), np.concatenate([b, self._b - margin - self._A @ x])

    def fixed_directions(self, point: Floats) -> Floats:
        """The normals of those linear equalities that are planes in these coordinates too."""
        curved = (self.space.kinds != 0) & self._free
        return self._jacobian(point)[self._is_equality & ~self._A[:, curved].any(axis=1)]

    def admit(self, point: Floats) -> Floats | None:
        """A point near this one that meets the bounds and the linear constraints; None if none is found."""
        if np.isnan(point).any():
            return None
        point = self.snap(point)
        if not self.has_linear or self._excess(point) == 0:
            return point
        point = self._project(point, np.ones(self.dim, bool))
        for _ in range(_MOST_DISCRETE_MOVES if self.counts else 0):  # to undo what rounding has broken
            point = self._project(point, ~self.discrete)
            moves = self.snap(point + np.vstack([np.diag(self.cell), -np.diag(self.cell)]))
            excesses = self._excess(moves)
            if not excesses.min(initial=np.inf) < self._excess(point):
                break
            point = moves[excesses.argmin()]
        return point if self._excess(point) == 0 else None

    def unless_feasible(self, rng: np.random.Generator) -> Floats | None:
        """None if some point meets the linear constraints, and otherwise the least violating of a few."""
        if not self.has_linear:
            return None
        samples = self.sample(rng, _FEASIBILITY_STARTS)
        with np.errstate(all="ignore"):
            is_feasible = any(self.admit(sample) is not None for sample in samples)
            return None if is_feasible else samples[self._excess(samples).argmin()]

    def _excess(self, points: Floats) -> Floats:
        """The total violation of the linear constraints."""
        return np.asarray(np.maximum(self.variables(points) @ self._A.T - self._b, 0).sum(axis=-1))

    def _jacobian(self, point: Floats) -> Floats:
        h = np.where(self.discrete, self.cell, np.where(self.space.kinds[self._free] == 0, 1.0, 1e-6))
        above, below = self.snap(point + h), self.snap(point - h)
        slopes = (self.variables(above) - self.variables(below))[self._free] / (above - below)
        return np.asarray(self._A[:, self._free] * slopes)

    def _project(self, point: Floats, moving: np.typing.NDArray[np.bool_]) -> Floats:
        """Newton's method, since a constraint on a logarithmic variable is not linear in its coordinate."""
        for _ in range(_MOST_PROJECTIONS):
            if not moving.any() or self._excess(point) == 0:
                break
            A, b = self.inequalities(point)
            step = least_distance(A[:, moving], b)
            if step is None:
                break
            moved = point.copy()
            moved[moving] += step
            point = self.snap(moved)
            if self.discrete[moving].any():
                break
        return point
