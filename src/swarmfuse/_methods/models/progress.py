"""When a descent is ended before it has converged. No rule changes if the objective is shifted or scaled."""

from __future__ import annotations

import numpy as np

from ..._problem.space import Floats
from .evaluations import Evaluations
from .restart import Verdict

_LEAST_GAIN = 0.1  # of the distance to the incumbent's value, within the last few evaluations
_RECENT = 2.0  # those evaluations, for each variable
_ZOOM = 10.0  # if the region shrinks by this factor and the values spread nearly as before, the objective is rough
_ROUGH = 0.4
_WINDOW = 15.0  # evaluations for each variable, in which a descent must travel, converge or become less infeasible
_LEAST_TRAVEL = 0.003  # box widths


class Progress:
    """Watches one descent."""

    def __init__(self, known: Evaluations, minima: list[int], same_place: Floats) -> None:
        """`minima` has the ends of the restarts that have converged, and may grow."""
        self._known, self._minima, self._same_place = known, minima, same_place
        self._centres: list[int] = []
        self._changes: list[tuple[float, float]] = []
        self._blocks: list[tuple[float, float]] = []

    def record(self, distance: float, change: float) -> None:
        """How far a point lay from the centre, in the region's metric, and how much its value differed."""
        if change < np.inf:
            self._changes.append((distance, change))

    def forget(self) -> None:
        """For when the descent begins again with a new region."""
        self._blocks.clear()

    def judge(self, centre: int, dim: int) -> Verdict | None:
        """Called after each result."""
        known, recent = self._known, int(_RECENT * (dim + 2))
        self._centres.append(centre)
        for minimum in self._minima:
            is_near = (np.abs(known.points[minimum] - known.points[centre]) < self._same_place).all()
            if is_near and known.score(minimum) < known.score(centre) and known.violations[centre] == 0:
                return Verdict.DUPLICATE
        if len(self._changes) < recent or not dim:
            return None
        assert known.best is not None
        distance, change = np.median(self._changes, axis=0)
        self._changes.clear()
        gain = abs(known.values[self._centres[-recent]] - known.values[centre])
        gap = known.values[centre] - known.values[known.best] if known.violations[known.best] == 0 else 0
        if gain + change < _LEAST_GAIN * gap:
            return Verdict.ABANDONED
        if any(far > _ZOOM * distance and _ROUGH * large < change for far, large in self._blocks):
            return Verdict.ROUGH
        self._blocks.append((distance, change))
        return Verdict.STALLED if self._crawls(int(_WINDOW * (dim + 2))) else None

    def _crawls(self, window: int) -> bool:
        """Whether the centre hardly moves, although its gains are not dying out as they would near a minimum."""
        if len(self._centres) < 2 * window:
            return False
        known, (first, middle, last) = self._known, self._centres[-2 * window :: window] + self._centres[-1:]
        if known.violations[last] > 0 and known.violations[last] > 0.5 * known.violations[first] > 0:
            return True
        travel = np.abs(known.points[last] - known.points[middle]).max()
        gains = np.abs(np.diff(known.values[[first, middle, last]]))
        return bool(travel < _LEAST_TRAVEL and gains[1] >= 0.3 * gains[0])
