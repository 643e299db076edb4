"""Run a job's searches, chunk after chunk and slice after slice, and attend to the user between slices."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._problem.problem import Problem
from .._problem.space import Floats
from .exchange import Exchange
from .outcome import Outcome
from .prepare import Setup
from .report import make_result
from .swarms import Status, Swarms

Evaluator = Callable[[Problem, NDArray[Any], NDArray[np.intp]], Iterator[Floats]]

_SLICE_SECONDS = 0.05
_FIRST_SLICE_SECONDS = 0.01  # by the model, which knows nothing of how long a `while` loop runs
_CHUNK_BYTES = 1 << 30
_CPU_BATCH_BYTES = 32 << 20


def chunk_size(setup: Setup) -> int:
    """How many searches are on the device at a time."""
    if setup.settings.chunk_size:
        return setup.settings.chunk_size * (setup.settings.runs if setup.problem.shape else 1)
    streamed = setup.problem.shape and setup.program and not setup.device.is_gpu
    room = min(_CPU_BATCH_BYTES if streamed else _CHUNK_BYTES, setup.device.limits.memory // 4)
    return max(1, room // setup.search_bytes)


class Search:
    """One call's work. Subclasses and watchers add checkpoints and progress."""

    def __init__(self, setup: Setup, evaluator: Evaluator | None = None) -> None:
        self.setup, self.evaluator = setup, evaluator
        self.outcome = Outcome(setup)
        self.swarms: Swarms | None = None
        """The chunk on the device; one put here before `run` is resumed."""
        self.watchers: list[Callable[[Search], None]] = []
        """Called between slices, when the swarms' state is whole."""
        settings = setup.settings
        self._every = settings.callback and (settings.callback_every or (None if setup.program else 1))

    def run(self) -> None:
        """Take every unfinished search to its end."""
        limit = self.setup.settings.max_time
        deadline = time.monotonic() + (limit or np.inf)
        for first, stop in self._chunks():
            if not (self.swarms and self.swarms.first == first):
                self.swarms = None  # frees its memory first
                self.swarms = Swarms(self.setup, first, stop)
            now = time.monotonic()  # each chunk gets its share of the time
            ended = self._run_chunk(
                self.swarms, now + (deadline - now) * (stop - first) / (self.setup.searches - first)
            )
            self.outcome.collect(self.swarms)
            if ended:
                self.outcome.end(ended, slice(first, stop if ended == Status.MAX_TIME else None))
            if ended == Status.CALLBACK:
                return

    def so_far(self) -> Outcome:
        """The outcome, with the latest state of the chunk under way."""
        if self.swarms:
            self.outcome.collect(self.swarms)
        return self.outcome

    def _chunks(self) -> Iterator[tuple[int, int]]:
        """The ranges of searches still to do, starting with one that is being resumed."""
        status, size = self.outcome.columns["status"], chunk_size(self.setup)
        taken = range(self.swarms.first, self.swarms.stop) if self.swarms else range(0)
        if taken:
            yield taken.start, taken.stop
        for start, end in ((0, taken.start), (taken.stop, len(status))):
            for first in range(start, end, size):
                if not status[first : min(first + size, end)].all():
                    yield first, min(first + size, end)

    def _run_chunk(self, swarms: Swarms, deadline: float) -> Status | None:
        """Returns the reason if the host ended it."""
        self._pause_after(swarms, int(swarms.heads["iteration"].max()) - 1)
        seen = swarms.heads["notes"].copy()
        for whole_step in self._compiled(swarms, deadline) if self.setup.program else self._evaluated(swarms):
            if swarms.notes_kept:
                self.outcome.collect_notes(swarms, seen)
                seen = swarms.heads["notes"].copy()
            for watcher in self.watchers:
                watcher(self)
            if whole_step and self._call_back(swarms):
                return Status.CALLBACK
            if time.monotonic() > deadline:
                return Status.MAX_TIME
        return None

    def _pause_after(self, swarms: Swarms, iteration: int) -> None:
        """Have the swarms wait after the next iteration at which the callback is due."""
        if self._every:
            swarms.job["pause"] = (max(iteration, 0) // self._every + 1) * self._every + 1

    def _call_back(self, swarms: Swarms) -> bool:
        callback = self.setup.settings.callback
        if not callback:
            return False
        if self._every:
            arrived = swarms.heads["iteration"] >= swarms.job["pause"]
            if not arrived.any() or (swarms.running & ~arrived & (swarms.heads["polishing"] == 0)).any():
                return False
            self._pause_after(swarms, int(swarms.job["pause"][0]) - 1)
        return bool(callback(make_result(self.setup, self.so_far())))

    def _compiled(self, swarms: Swarms, deadline: float) -> Iterator[bool]:
        """Launch slices of some 50 ms. Their length has no effect on the result."""
        steps = max(1, int(_FIRST_SLICE_SECONDS / swarms.step_seconds))
        taken, expected = 0, self.setup.expected_steps
        fused = self.setup.layout.plan.fused and not self.setup.scheme.meets
        while swarms.running.any():
            start = time.monotonic()
            count = steps
            if not fused:  # launches that are queued beyond the end still cost their few microseconds
                rounds = self.setup.scheme.meeting_steps if self.setup.layout.plan.fused else 1
                due = self._every * self.setup.scheme.steps_per_iteration if self._every else steps
                count = min(steps, due, expected - taken + 2 * rounds if taken < expected else max(taken // 4, rounds))
            swarms.advance(count)
            swarms.sync()
            taken += count
            now = time.monotonic()
            if count == steps or now - start > _SLICE_SECONDS:
                wanted = min(_SLICE_SECONDS, max(deadline - now, 0.002)) / max(now - start, 1e-6)
                steps = min(max(1, int(count * min(wanted, 8))), 1 << 24)
            yield True

    def _evaluated(self, swarms: Swarms) -> Iterator[bool]:
        """Evaluate on the host, and pause after each block of values. Says whether the step is complete."""
        assert self.evaluator
        exchange = Exchange(swarms)
        while swarms.running.any():
            remaining = exchange.propose()
            if not remaining:
                exchange.tell(np.zeros((0, self.setup.layout.blueprint.outputs)))
                yield True
                continue
            for outputs in self.evaluator(self.setup.problem, exchange.points(), exchange.owners()):
                exchange.tell(outputs)
                remaining -= len(outputs)
                yield not remaining
