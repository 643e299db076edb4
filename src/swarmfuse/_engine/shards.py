"""Spread the runs and problems of a compiled job over workers, each on its own device.

A shard carries the translated objective and the plan of the whole job, so it needs neither the user's code nor its
source, and gives the bits that an unsharded job gives on the same kind of device.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cache
from typing import Any, NoReturn

import numpy as np

from .._backends import Device, DeviceError, Limits, open_device
from .._compiler import Program
from .._problem.problem import Problem
from .._problem.settings import Settings
from .drive import Search, chunk_size
from .outcome import Outcome
from .prepare import Choices, Opener, Setup, assemble
from .report import make_result
from .swarms import Status
from .workers import Workers

_SHARDS_PER_WORKER = 4
_SHARD_BYTES = 256 << 20


@dataclass(frozen=True)
class Shard:
    problem: Problem
    settings: Settings
    program: Program
    choices: Choices
    span: range
    """Its searches, counted from the first of its first problem."""
    first_problem: int
    stop_on_raise: bool


def _run_shard(shard: Shard) -> Outcome:
    setup = assemble(open_device(shard.settings.device), shard.problem, shard.settings, shard.program, shard.choices)
    search = Search(replace(setup, first_problem=shard.first_problem, stop_on_raise=shard.stop_on_raise))
    search.run(shard.span)
    return search.outcome


class ShardedSearch(Search):
    """A search whose chunks run elsewhere. Watchers and the callback are called as each one comes back."""

    def __init__(self, setup: Setup, workers: Workers) -> None:
        if setup.settings.callback_every:
            raise ValueError("callback_every cannot be kept by compiled runs on workers: leave out one of the two")
        super().__init__(setup)
        self._workers = workers

    def run(self, span: range | None = None) -> None:
        setup, settings = self.setup, self.setup.settings
        self.swarms = None
        wanted = self._workers.count * (1 if settings.max_time or setup.device.is_gpu else _SHARDS_PER_WORKER)
        size = min(-(-setup.searches // wanted), chunk_size(setup) if settings.chunk_size else setup.searches)
        if row_bytes := sum(8 * row.size // len(row) for row in setup.problem.rows):
            size = min(size, max(1, _SHARD_BYTES // row_bytes) * settings.runs)
        spans = list(self.pending(range(setup.searches), size))
        rounds = -(-len(spans) // self._workers.count)
        seconds = settings.max_time and settings.max_time / max(rounds, 1)
        for number, outcome in self._workers.run((_run_shard, self._shard(span, seconds)) for span in spans):
            self.outcome.adopt(outcome, spans[number], spans[number].start // settings.runs * settings.runs)
            self.attend()
            if settings.callback and settings.callback(make_result(setup, self.outcome)):
                self.outcome.end(Status.CALLBACK)
                return

    def _shard(self, span: range, seconds: float | None) -> Shard:
        setup, runs = self.setup, self.setup.settings.runs
        assert setup.program
        first = span.start // runs
        part = setup.problem.part(first, -(-span.stop // runs))
        limits = tuple(limit._replace(fun=abs, args=None) for limit in part.limits)  # the program has them compiled in
        problem = replace(part, fun=None, terms=None, args=(), limits=limits, rows=tuple(map(np.asarray, part.rows)))
        local: dict[str, Any] = dict.fromkeys(("workers", "callback", "checkpoint", "constraints", "x0"))
        settings = replace(setup.settings, device=setup.device.name, max_time=seconds, **local)
        span = range(span.start - first * runs, span.stop - first * runs)
        return Shard(problem, settings, setup.program, setup.choices, span, first, setup.stop_on_raise)


class RemoteDevice(Device):
    """A worker's device, as far as planning needs it. This machine need not have one like it."""

    def __init__(self, name: str, model: str, limits: Limits, is_gpu: bool) -> None:
        self.name, self.model, self.limits, self.is_gpu = name, model, limits, is_gpu

    def _elsewhere(self, *arguments: Any, **options: Any) -> NoReturn:
        raise DeviceError(f"{self.name} belongs to a worker")

    build = allocate = wait = _elsewhere


def _describe(name: str) -> RemoteDevice:
    device = open_device(name)
    return RemoteDevice(device.name, device.model, device.limits, device.is_gpu)


def remote_opener(workers: Workers) -> Opener:
    """Looks devices up on a worker."""
    return cache(lambda name: workers.call(_describe, name))
