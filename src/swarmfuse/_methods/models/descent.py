"""A trust-region method on quadratic models of the objective and of each constraint."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..._problem.space import Floats
from . import subproblem
from .evaluations import Evaluations
from .geometry import points_along, weak_directions
from .merit import Merit
from .progress import Progress
from .quadratic import Quadratics
from .region import Region
from .restart import Restart, Verdict

_GOOD = 0.5  # the share of its predicted gain that makes a step good
_POOR = 0.1
_GROW = 2.3  # after a good step the radius is this many times its length
_SHORT = 0.5  # but at least this share of what it was
_SHRINK = 0.7  # the factor after a poor step of a model that had points in all directions
_SHRINK_UNPOISED = 0.98  # the same if it had not
_SHRINK_FAILED = 0.9  # the same after a point that failed, which `subproblem.border` will avoid from now on
_POISED = 1.0  # what `weak_directions` asks of each direction after a poor step
_SPANNED = 0.02  # the same before the first step, and before the last
_GEOMETRY = 0.7  # the length of a step that is taken to improve the model
_CHECKED_RADIUS = 1e-4  # of the first: a model that predicts no gain is believed only from here down
_POLL_RADIUS = 0.05  # of the first: here other values of the discrete variables are tried
_TOLERANCE = 1e-9  # box widths that a step must move some variable; less for one that is near 0
_LEAST_EXTENT = 1e-12  # box widths
_PLATEAU = 1e-5  # box widths within which rounding may make values equal
_LADDER = (1.0, 2.0, 0.5, 4.0, 0.25)  # the radii of the steps that may be out at once


class _Fit(NamedTuple):
    """What is known around the centre."""

    state: tuple[int, float, int]
    """It holds for this number of results, radius and dimension."""
    S: Floats
    models: Quadratics | None
    border: tuple[Floats, Floats]


class _Trial(NamedTuple):
    """A step that the models chose."""

    origin: int
    predicted: Floats
    distance: float
    """Its length times the region's radius."""
    was_poised: bool


class Descent(Restart):
    """One step is out at a time, unless workers are waiting. They get steps for other radii, and then points around the
    predicted minimum, which improve the next model. A discrete variable is held once the region is narrower than its
    spacing, and its neighbouring values are then polled."""

    def __init__(
        self,
        known: Evaluations,
        rng: np.random.Generator,
        start: int | Floats,
        axes: Floats,
        progress: Progress,
        since: int,
    ) -> None:
        """`start` is the index of an evaluated point, or a new point. The columns of `axes` span the first region,
        and the models leave out the results before the index `since`."""
        super().__init__(known, rng)
        self.best = self._centre = start if isinstance(start, int) else None
        self._first_axes = axes * np.maximum(self.domain.cell / np.linalg.norm(axes, axis=1), 1)[:, None]
        self._progress, self._since = progress, since
        self._free_move: int | None = None
        self._begin(known.points[start] if isinstance(start, int) else start)

    def _begin(self, centre: Floats) -> None:
        self.region = Region(self.known, centre, self._first_axes.copy(), self._since)
        self._merit = Merit()
        self._trials: dict[bytes, _Trial] = {}
        self._needed = _SPANNED  # of each direction, before the next step
        self._has_stepped = False
        self._is_confined = False  # whether no point can be had in some direction that lacks one
        self._polls: list[Floats] | None = None
        self._fitted: _Fit | None = None

    @property
    def capacity(self) -> int:
        return 3 * self.domain.dim + 2

    def adopt(self, index: int) -> bool:
        """Move to a better point from elsewhere, if it is near."""
        region = self.region
        is_near = bool((np.abs(self.known.points[index] - region.centre) <= 2 * region.extents).all())
        if is_near:
            self.best = index
            self._move(index)
        return is_near

    def _propose(self) -> Floats | None:
        if self._centre is None and (point := self._claim(self.region.centre)) is not None:
            return point
        while (point := self._next_point()) is None and self._free_move is not None:
            self._move(self._free_move)
        return point

    def _next_point(self) -> Floats | None:
        """The region shrinks until there is a point worth evaluating."""
        region = self.region
        while self._free_move is None:
            if (narrow := ~region.frozen & (region.extents < 0.55 * self.domain.cell)).any():
                region.freeze(narrow)
            if region.radius < _POLL_RADIUS and (point := self._poll()) is not None:
                return point
            if region.extents.max() < _LEAST_EXTENT:
                return self._finish(Verdict.STALLED if region.dim else Verdict.CONVERGED)
            fit = self._fit()
            if self._needed and (point := self._geometry_point(fit)) is not None:
                self._needed = _SPANNED if self._needed == _SPANNED else 0.0
                return point
            if self.out and (fit.models is None or len(fit.S) < region.dim):
                return self._point_around(np.zeros(region.dim), 1.0)
            if self._centre is None:
                break
            self._needed, self._has_stepped = 0.0, True
            if (point := self._model_point(fit)) is not None or self.out or self._free_move is not None:
                return point
            if self.domain.discrete[~region.frozen].any() or not self._is_poised(fit, _SPANNED):
                region.radius *= _SHRINK
            elif self._is_on_plateau():
                return self._finish(Verdict.ABANDONED)
            elif region.radius > _CHECKED_RADIUS:
                region.radius *= 0.01
            else:
                return self._finish(Verdict.CONVERGED)
            self._needed = _SPANNED
        return None

    def _fit(self) -> _Fit:
        state = self.known.count, self.region.radius, self.region.dim
        if self._fitted is None or self._fitted.state != state:
            (indices, S, failed), outputs, models = self.region.neighbours(), self.known.outputs, None
            if len(S) and self._centre is not None:
                models = self.region.models(S, outputs[self._centre], outputs[indices])
            self._fitted = _Fit(state, S, models, subproblem.border(S, failed))
        return self._fitted

    def _is_poised(self, fit: _Fit, needed: float) -> bool:
        return self._is_confined or not len(weak_directions(fit.S, needed))

    def _is_on_plateau(self) -> bool:
        """Whether the nearest points have the centre's value, and so say nothing about where a minimum is."""
        distances = np.abs(self.known.points - self.region.centre).max(axis=1)
        nearest = np.argsort(np.where(distances > _PLATEAU, distances, np.inf))[: self.region.dim]
        return bool((self.known.values[nearest] == self.known.values[self._centre]).all())

    def _geometry_point(self, fit: _Fit) -> Floats | None:
        """A point in the direction of which least is known, if too little is."""
        region, (A, b) = self.region, fit.border
        self._is_confined = False
        for v in weak_directions(np.vstack([fit.S, *map(region.steps, self.out.values())]), self._needed):
            if self._has_stepped and fit.models is not None:
                s = np.copysign(_GEOMETRY, -fit.models.g[0] @ v) * v
            else:
                s = self.rng.choice([-1.0, 1.0]) * v
            for point in points_along(region, s if (A @ s <= b).all() else -s):
                if (claimed := self.known.claim(point)) is not None:
                    return claimed
            self._is_confined = True
        return None

    def _model_point(self, fit: _Fit) -> Floats | None:
        """The models' minimum, if they predict a gain there and no step that is out leads to the same place."""
        if fit.models is None or self._centre is None:
            return None
        region, models = self.region, fit.models
        stepped = [region.steps(self.out[key]) for key in self._trials]
        if len(stepped) >= len(_LADDER):
            return self._point_around(stepped[-1], 0.5)
        A, b = self.domain.inequalities(region.centre)
        A, b = np.vstack([A @ region.axes * region.radius, fit.border[0]]), np.append(b, fit.border[1])
        scaled = self._merit.scaled(models, float(region.extents.max()))
        for factor in _LADDER if self.out else _LADDER[:1]:
            resized = Quadratics(scaled.c, factor * scaled.g, factor**2 * scaled.H)
            point = self.domain.admit(region.point(factor * subproblem.step(resized, factor * A, b)))
            if point is None:
                continue
            s = region.steps(point)
            length = float(np.linalg.norm(s))
            is_new = all(np.linalg.norm(s - other) > 0.3 * length for other in stepped)
            if is_new and self._is_worthwhile(point, models.c, models(s)) and (point := self._claim(point)) is not None:
                trial = _Trial(self._centre, models(s), length * region.radius, self._is_poised(fit, _POISED))
                self._trials[point.tobytes()] = trial
                return point
        return self._point_around(stepped[0], 0.5) if stepped else None

    def _is_worthwhile(self, point: Floats, now: Floats, predicted: Floats) -> bool:
        self._merit.favour(now, predicted)
        gain = self._merit.gain(now, predicted)
        if (now[1:] > 0).any():
            return gain > 0
        least_move = _TOLERANCE * np.minimum(np.abs(point) + 1e-3, 1)
        return gain > 1e-15 * abs(now[0]) and bool((np.abs(point - self.region.centre) > least_move).any())

    def _point_around(self, s: Floats, distance: float) -> Floats | None:
        direction = self.rng.standard_normal(len(s))
        return self.known.claim(self.region.point(s + distance * direction / np.linalg.norm(direction)))

    def _poll(self) -> Floats | None:
        """The next of the centre's neighbours in the discrete variables."""
        if self._polls is None and self._centre is not None:
            self._polls = list(self.domain.adjacent(self.region.centre, self.rng))
        while self._polls and self._free_move is None:
            if (point := self._claim(self._polls.pop(0))) is not None:
                return point
        return None

    def _finish(self, verdict: Verdict) -> Floats | None:
        """End, unless another value of a discrete variable is still to be tried."""
        self._polls = None
        point = self._poll()
        if point is None and not self.out and self._free_move is None:
            self.verdict = verdict
        return point

    def _claim(self, point: Floats) -> Floats | None:
        """If another restart has evaluated the point and it is better, the descent moves there at no cost."""
        claimed, known = self.known.claim(point), self.known
        index = known.find(point) if claimed is None else None
        if index is not None and known.score(index) < known.score(self.best):
            self._free_move = self.best = index
        return claimed

    def _observe(self, index: int) -> None:
        known, region, point = self.known, self.region, self.known.points[index]
        trial = self._trials.pop(point.tobytes(), None)
        outputs = known.modelled(np.array([index]))[0]
        if self._centre is None:
            if outputs[0] < np.inf:
                self._move(index)
            elif self.evaluations > self.domain.dim:
                self.verdict = Verdict.ABANDONED
            return
        before = known.outputs[self._centre]
        is_better = self._merit.gain(before, outputs) > 0
        if (point == region.centre)[self.domain.discrete].all():
            distance = region.radius * float(np.linalg.norm(region.steps(point)))
            self._progress.record(distance, abs(outputs[0] - before[0]))
        if trial and (is_better or trial.origin == self._centre):  # or else another step has led further
            self._resize(trial, outputs)
        if is_better and (trial or known.violations[index] <= known.violations[self._centre]):
            self._merit.note_move(before, outputs)
            self._move(index)
        self.verdict = self._progress.judge(self._centre, self.region.dim)

    def _move(self, index: int) -> None:
        point, region = self.known.points[index], self.region
        self._centre, self._fitted, self._free_move = index, None, None
        region.centre, before = point, region.centre
        if (point != before)[region.frozen].any():
            self._begin(point)
            self._progress.forget()

    def _resize(self, trial: _Trial, outputs: Floats) -> None:
        region, before = self.region, self.known.outputs[trial.origin]
        ratio = self._merit.gain(before, outputs) / max(self._merit.gain(before, trial.predicted), 1e-300)
        length = trial.distance / region.radius
        if ratio > _GOOD:
            region.radius *= max(_SHORT if abs(ratio - 1) > 1e-3 else 0.1, _GROW * length)
        elif ratio > _POOR:
            region.radius *= max(_SHRINK, length)
        elif outputs[0] == np.inf:
            region.radius *= _SHRINK_FAILED
        elif length < 1.5:
            is_too_large = trial.was_poised or length < 0.05
            region.radius *= max(_SHORT, _SHRINK * min(1, 2 * length)) if is_too_large else _SHRINK_UNPOISED
            self._needed = _POISED
        if self._fitted and self._fitted.models is not None and self._fitted.state[2] == region.dim:
            region.reshape(self._fitted.models.g[0], self._fitted.models.H[0])
        self._fitted = None
