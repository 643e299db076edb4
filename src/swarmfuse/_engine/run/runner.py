"""Run a job's searches, chunk after chunk and slice after slice, and answer to the user between slices."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Callable, Generator, Iterator
from functools import partial
from time import perf_counter
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from ..device.snapshot import State, restore, snapshot
from ..device.swarms import Swarms
from ..plan.cost_model import step_seconds
from ..plan.layout import Layout
from ..plan.prepare import Setup
from ..results.outcome import Outcome
from ..results.report import allocate_points, make_result
from ..status import Status
from .interrupts import cut_if_late, uninterrupted
from .pace import Pace
from .profile import Profile

_SLICE_SECONDS = 0.05
_SHORT_SLICE_SECONDS = 0.01
_FIRST_SLICE_SHARE = 0.2  # caution, while only the model says how long a step takes
_CHUNK_BYTES = 1 << 30
_CPU_BATCH_BYTES = 32 << 20
_KEPT_BYTES = 64 << 20
_LONGEST_STEP_SECONDS = 0.1  # by the model, which assumes more cores than a small machine has
_GRACE_SECONDS = 0.5
_MOST_SAMPLERS = 256
_step_times: WeakKeyDictionary[Layout, dict[tuple[str, int], float]] = WeakKeyDictionary()
"""Seconds per step in earlier calls, by device and number of swarms."""


def chunk_size(setup: Setup) -> int:
    """How many searches are on the device at a time."""
    if setup.settings.chunk_size:
        return setup.settings.chunk_size * (setup.settings.runs if setup.problem.shape else 1)
    if setup.scheme.sampler:
        return _MOST_SAMPLERS
    streamed = setup.problem.shape and setup.program and not setup.device.is_gpu
    memory = min(_CPU_BATCH_BYTES if streamed else _CHUNK_BYTES, setup.device.properties.memory // 4)
    size, at_once = max(1, memory // setup.search_bytes), max(setup.device.properties.units, setup.task.side_by_side)
    if setup.program and setup.searches > at_once:  # Ctrl-C and the clock wait for a step of the whole chunk
        seconds = step_seconds(setup.layout, setup.work, setup.device.properties) / setup.work.searches
        size = min(size, max(1, int(_LONGEST_STEP_SECONDS / seconds) // at_once) * at_once)
    return size


class Runner:
    """One call's work."""

    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self.outcome = Outcome(setup)
        self.swarms: Swarms | None = None
        """The chunk on the device."""
        self.swapped_out: dict[range, State] = {}
        """Chunks that have begun, and are not on the device."""
        self._ended = False
        """Whether `outcome` has the last word on the chunk on the device, whose swarms may not have ended."""
        self._uncollected: Swarms | None = None
        """A finished chunk, whose results are taken while the device runs the next."""
        self.points_buffer: NDArray[Any] | None = None
        """For the result's points. It is made while a GPU works."""
        self._wants_buffer = False  # a worker that runs one chunk makes no result
        self.watchers: list[Callable[[Runner], None]] = []
        """Called between slices, when the swarms' state is whole."""
        self.last_moment = np.inf
        """When the whole call's time is up, so that a step under way is cut short."""
        settings = setup.settings
        self.profile = Profile() if settings.profile else None
        self._every = settings.callback and (settings.callback_every or (None if setup.program else 1))
        self._whole = uninterrupted if settings.checkpoint else contextlib.nullcontext

    @property
    def keeps_all(self) -> bool:
        """Whether ended chunks are swapped out too, so that a later call can take them further."""
        setup = self.setup
        return bool(setup.settings.checkpoint) and setup.searches * setup.search_bytes <= _KEPT_BYTES

    def run(self) -> None:
        """Take every unfinished search to its end."""
        settings, cap = self.setup.settings, None
        deadline = time.monotonic() + (settings.max_time or np.inf)
        chunks = list(self.pending(chunk_size(self.setup)))
        remaining = sum(map(len, chunks))
        self._wants_buffer = self.setup.device.properties.threaded
        for chunk in chunks:
            swarms = self.load(chunk)
            now = time.monotonic()  # each chunk gets its share of the time
            cap = cap or now + (settings.timeout or np.inf)  # from when the kernels are built
            self.last_moment = min(deadline + (_GRACE_SECONDS if remaining > len(chunk) else 0), cap)
            reason = self.run_chunk(swarms, min(now + (deadline - now) * len(chunk) / remaining, cap))
            remaining -= len(chunk)
            if reason == Status.CALLBACK or time.monotonic() > min(deadline + _GRACE_SECONDS, cap):
                self.end(reason or Status.MAX_TIME)
                return
            if remaining and not reason and self.setup.program and self.setup.device.properties.threaded:
                self._collect_finished()
                self._uncollected, self._ended = swarms, True
            else:
                self.end(reason, slice(chunk.start, chunk.stop))

    def load(self, chunk: range) -> Swarms:
        """Put a chunk on the device, in place of the last one."""
        if self.swarms and self.keeps_all:
            self.swapped_out[range(self.swarms.first, self.swarms.stop)] = snapshot(self.swarms)
        self.swarms = None  # frees its memory first, unless it is still to be collected
        swarms = Swarms(self.setup, chunk.start, chunk.stop)
        if chunk in self.swapped_out:
            restore(swarms, self.swapped_out[chunk])
        swarms.skip()
        self.swarms, self._ended = swarms, False
        self.swapped_out.pop(chunk, None)
        return swarms

    def states(self) -> dict[range, State]:
        """The state of every chunk that has one."""
        swarms = self.swarms
        return self.swapped_out | ({range(swarms.first, swarms.stop): snapshot(swarms)} if swarms else {})

    def pending(self, size: int) -> Iterator[range]:
        """Chunks of the searches still to do, starting with those that have begun."""
        status, stretches = self.outcome.columns["status"], [[0, self.setup.searches]]
        if self.swapped_out or status.any():
            todo = status == Status.RUNNING
            yield from [chunk for chunk in self.swapped_out if todo[chunk.start : chunk.stop].any()]
            edges = np.flatnonzero(np.diff(todo & ~self.swapped_out_rows(), prepend=False, append=False))
            stretches = edges.reshape(-1, 2).tolist()
        for start, end in stretches:
            yield from (range(first, min(first + size, end)) for first in range(start, end, size))

    def swapped_out_rows(self) -> NDArray[np.bool_]:
        """Which searches are swapped out."""
        marks = np.zeros(self.setup.searches, bool)
        for chunk in self.swapped_out:
            marks[chunk.start : chunk.stop] = True
        return marks

    def so_far(self) -> Outcome:
        """The outcome, with the latest state of the chunk under way. Heads that no kernel has filled hold no score."""
        self._collect_finished()
        if self.swarms and not self._ended and (self.swarms.heads["evals"].any() or not self.swarms.unfinished):
            self.outcome.collect(self.swarms)
        return self.outcome

    def _collect_finished(self) -> None:
        if self._uncollected:
            self.outcome.collect(self._uncollected)
            self._uncollected = None

    def end(self, reason: Status | None, rows: slice = slice(None)) -> None:
        """Close the chunk on the device, and give the host's reason to those of `rows` that are still running."""
        if reason == Status.INTERRUPTED and self.swarms and self.setup.program:
            self.swarms.fetch_heads()  # the launch that Ctrl-C waited for
        self.so_far()
        self._ended = True
        if reason:
            self.outcome.end(reason, rows)

    def after_slice(self) -> None:
        """What must follow every slice."""
        if self.swarms and self.swarms.history_capacity:
            self.outcome.collect_history(self.swarms)
        for watcher in tuple(self.watchers):  # one may remove itself
            watcher(self)

    def run_chunk(self, swarms: Swarms, deadline: float, pause: float = np.inf) -> Status | None:
        """Run the chunk on the device, at most until the time `pause`. Returns the reason if the host ended it."""
        pace, deadline = Pace(self.setup.settings, deadline), min(deadline, pause)
        if self.profile:
            self.profile.instrument(swarms)
        if self._every:
            self._pause_after(swarms, int(swarms.heads["iteration"].max()) - 1)
        slices = self._slices(swarms, deadline)
        with contextlib.closing(slices):
            for whole_step in slices:
                self.after_slice()
                if whole_step and pace.applies:
                    swarms.job["evals_in_time"] = pace.forecast(swarms.heads["evals"])
                if whole_step and self._call_back(swarms):
                    return Status.CALLBACK
                if time.monotonic() > deadline:
                    return Status.MAX_TIME
        return None

    def _pause_after(self, swarms: Swarms, iteration: int) -> None:
        """Have the swarms wait after the next iteration at which the callback is due."""
        assert self._every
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

    def _slices(self, swarms: Swarms, deadline: float) -> Generator[bool, None, None]:
        """Launch slices of some 50 ms. Their length has no effect on the result."""
        scheme, fused = self.setup.scheme, self.setup.layout.plan.fused
        step_times = _step_times.setdefault(self.setup.layout, {})
        shape, expected_seconds = (self.setup.device.name, swarms.count), swarms.step_seconds / _FIRST_SLICE_SHARE
        # A solver's cost depends on the point, so the next steps may take far longer than the last.
        longest, growth = (_SHORT_SLICE_SECONDS, 2) if self.setup.has_solver else (_SLICE_SECONDS, 8)
        seconds = _SHORT_SLICE_SECONDS if swarms.is_narrow else longest  # more cores can join only between slices
        steps = max(1, int(min(seconds, deadline - time.monotonic()) / step_times.get(shape, expected_seconds)))
        taken, expected, unfinished = 0, self.setup.expected_steps, swarms.unfinished
        while unfinished:
            start, count = perf_counter(), steps  # on Windows, `monotonic` may tick only every 16 ms
            if scheme.synchronises or not fused:  # launches queued beyond the end still cost their microseconds
                least = scheme.sync_interval if fused else 1
                due = self._every * scheme.steps_per_iteration if self._every else steps
                count = min(steps, due, expected - taken + 2 * least if taken < expected else max(taken // 4, least))
            if self.setup.layout.key.interruptible:
                count = cut_if_late(partial(self._advance, swarms, count), self.last_moment, swarms.signal)
            else:
                with self._whole():
                    count = self._advance(swarms, count)
            elapsed, unfinished = max(perf_counter() - start, 1e-6), swarms.unfinished
            if unfinished and not (taken or self._every):  # swarms that pause for a callback take fewer steps
                step_times[shape] = elapsed / count
            taken += count
            seconds = _SHORT_SLICE_SECONDS if swarms.is_narrow else longest
            if 2 * count > steps or elapsed > seconds:
                wanted = min(seconds, max(deadline - time.monotonic(), 0.002)) / elapsed
                steps = min(max(1, int(count * min(wanted, growth))), 1 << 24)
            yield True

    def _advance(self, swarms: Swarms, steps: int) -> int:
        """Take about that many steps, and return how many. The host does its chores while a GPU works."""
        steps = swarms.advance(steps)
        self._collect_finished()
        if self._wants_buffer:
            self.points_buffer, self._wants_buffer = allocate_points(self.setup), False
        swarms.fetch_heads()
        return steps
