"""A progress bar, on terminals and in notebooks only."""

from __future__ import annotations

import contextlib
import importlib.util
import sys
import threading
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from ..results.report import user_values
from .runner import Runner

if TYPE_CHECKING:
    from rich.progress import Progress

_UNASKED_SECONDS = 2.0
_REFRESH_SECONDS = 0.15


def _is_watched() -> bool:
    return "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())


def _open(text: str, total: float | None, transient: bool) -> Progress | None:
    """Without a `total` the bar pulses by itself, beside the time that has passed."""
    if not _is_watched():
        return None
    from rich import progress
    from rich.console import Console
    from rich.errors import LiveError

    console, pulses = Console(stderr=True), total is None
    if console.is_jupyter and transient and not importlib.util.find_spec("ipywidgets"):
        return None  # rich would only warn that it needs them
    clock = progress.TimeElapsedColumn() if pulses else progress.TimeRemainingColumn()
    columns = (progress.BarColumn(24), progress.TaskProgressColumn(), "{task.description}", clock)
    bar = progress.Progress(
        *columns, console=console, transient=transient, auto_refresh=pulses, redirect_stdout=not pulses
    )
    bar.add_task(text, total=total)
    try:
        bar.start()
    except LiveError:
        return None
    return bar


@contextlib.contextmanager
def showing_long_build(wanted: bool | None) -> Iterator[None]:
    """Show a bar if the block takes long. `wanted` is the option `progress`."""
    if wanted is False or not _is_watched():
        yield
        return
    is_done = threading.Event()

    def show() -> None:
        if not is_done.wait(_REFRESH_SECONDS if wanted else _UNASKED_SECONDS) and (
            bar := _open("building the kernel", total=None, transient=True)
        ):
            is_done.wait()
            bar.stop()

    watcher = threading.Thread(target=show, name="swarmfuse-progress", daemon=True)
    watcher.start()
    try:
        yield
    finally:
        is_done.set()
        watcher.join()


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
        self._progress = self._progress or _open("", total=1.0, transient=not self._asked)
        if self._progress:
            self._draw(self._progress, runner)
        else:
            self._due = np.inf

    def close(self, runner: Runner) -> None:
        if self._progress:
            self._draw(self._progress, runner)
            self._progress.stop()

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
