"""Turn a budget of time into one of evaluations, for a method whose schedule must end when the budget does."""

from __future__ import annotations

import time
from typing import Any

from numpy.typing import NDArray

from ..._problem.settings import UNLIMITED, Settings

_MARGIN = 0.97  # of the time that is left


class Pace:
    """Gives the argument `evals_in_time`. Beside another budget it sets no limit, so that results repeat."""

    def __init__(self, settings: Settings, deadline: float) -> None:
        self.applies = bool(settings.max_time) and settings.max_evals is None and settings.max_iters is None
        self._deadline, self._forecast = deadline, UNLIMITED
        self._first: tuple[float, float] | None = None  # the time and the evaluations after a slice that may have built

    def forecast(self, swarm_evals: NDArray[Any]) -> int:
        """Call after each slice."""
        if self.applies:
            now, evals = time.monotonic(), float(swarm_evals.mean())
            self._first = self._first or (now, evals)
            seconds, done = now - self._first[0], evals - self._first[1]
            if seconds > 0 and done > 0:
                to_come = _MARGIN * max(self._deadline - now, 0) * done / seconds
                self._forecast = int(min(evals + to_come, UNLIMITED))
        return self._forecast
