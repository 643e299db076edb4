"""A progress bar, on terminals and in notebooks only."""

from __future__ import annotations

import sys
import time
from typing import TYPE_CHECKING

import numpy as np

from ..results.report import user_values
from .runner import Runner

if TYPE_CHECKING:
    from rich.progress import Progress

_UNASKED_SECONDS = 2.0
_REFRESH_SECONDS = 0.15


class Bar:
    """Shows the best value, the rate and the time left. Unless it was asked for, it waits, and leaves no trace."""

    def __init__(self, asked: bool) -> None:
        self._asked, self._start = asked, time.monotonic()
        self._due = self._start + (0 if asked else _UNASKED_SECONDS)
        self._progress: Progress | None = None
        self._first: tuple[float, int] | None = None

    def show(self, runner: Runner) -> None:
        if (now := time.monotonic()) < self._due:
            return
        self._due = now + _REFRESH_SECONDS
        self._progress = self._progress or self._open()
        if self._progress:
            self._draw(self._progress, runner)
        else:
            self._due = np.inf

    def close(self, runner: Runner) -> None:
        if self._progress:
            self._draw(self._progress, runner)
            self._progress.stop()

    def _open(self) -> Progress | None:
        if not ("ipykernel" in sys.modules or (sys.stderr and sys.stderr.isatty())):
            return None
        from rich import progress
        from rich.console import Console
        from rich.errors import LiveError

        columns = (
            progress.BarColumn(24),
            progress.TaskProgressColumn(),
            "{task.description}",
            progress.TimeRemainingColumn(),
        )
        bar = progress.Progress(*columns, console=Console(stderr=True), transient=not self._asked, auto_refresh=False)
        bar.add_task("", total=1.0)
        try:
            bar.start()
        except LiveError:
            return None
        return bar

    def _draw(self, bar: Progress, runner: Runner) -> None:
        setup, columns, now = runner.setup, runner.so_far().columns, time.monotonic()
        settings, evals = setup.settings, int(columns["evals"].sum())
        share = columns["evals"] / setup.max_evals
        if settings.max_iters is not None:
            share = np.maximum(share, columns["iteration"] / (settings.max_iters + 1))
        done = max(np.where(columns["status"], 1.0, share).mean(), (now - self._start) / (settings.max_time or np.inf))
        if setup.problem.objectives:
            text = f"{columns['front_size'].max():,} points in the front"
        elif setup.problem.shape is None:
            best = np.lexsort((columns["incumbent_value"], columns["incumbent_violation"]))[:1]
            text = f"best {user_values(columns['incumbent_value'][best], setup.problem.sign)[0]:.8g}"
            text += " (infeasible)" if setup.problem.constraints and columns["incumbent_violation"][best[0]] else ""
        else:
            text = f"{np.count_nonzero(columns['status']) // settings.runs:,} of {setup.problem.count:,} problems"
        since, before = self._first = self._first or (now, evals)  # a resumed search did not do it all just now
        rate = f", {(evals - before) / (now - since):,.0f} evaluations/s" if now > since else ""
        bar.update(bar.task_ids[0], completed=min(float(done), 1.0), description=text + rate, refresh=True)
