"""Turn a budget of time into one of evaluations, for a method whose schedule must end when the budget does."""

from __future__ import annotations

import time

from ..._problem.settings import UNLIMITED
from ..device.swarms import Swarms

_MARGIN = 0.97  # of the time that is left


class Pace:
    """Keeps the argument `evals_in_time` up to date. Beside another budget it does nothing, so that results repeat."""

    def __init__(self, swarms: Swarms, deadline: float) -> None:
        settings = swarms.setup.settings
        self._applies = bool(settings.max_time) and settings.max_evals is None and settings.max_iters is None
        self._swarms, self._deadline = swarms, deadline
        self._first: tuple[float, float] | None = None  # the time and the evaluations after a slice that may have built

    def forecast(self) -> None:
        """Call after each slice."""
        if not self._applies:
            return
        now, evals = time.monotonic(), float(self._swarms.heads["evals"].mean())
        self._first = self._first or (now, evals)
        seconds, done = now - self._first[0], evals - self._first[1]
        if seconds > 0 and done > 0:
            to_come = _MARGIN * max(self._deadline - now, 0) * done / seconds
            self._swarms.job["evals_in_time"] = int(min(evals + to_come, UNLIMITED))
