"""A worker's copy of a lone search, and the two tasks that it runs: a share of one launch, and the end of a slice.

The search's *memory* is all that its kernels write, as one array of 32-bit words. The client has the true one. A task
brings the words that its replica lacks, and answers with what it has added to them, so it can always be run again.
"""

from __future__ import annotations

import itertools
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._backends import open_device
from ..device.snapshot import State, snapshot
from ..plan.layout import Layout
from ..results.outcome import Outcome
from ..run.interrupts import cut_if_late
from ..run.runner import Runner
from ..status import Signal, Status
from .shards import Shard, load_shard

Words = NDArray[np.uint32]

_KEPT_SEARCHES = 4  # a client that is killed cannot say that its search is over
_replicas: dict[str, dict[str, _Replica]] = {}  # by search and by worker, since one process may serve as several
_lock = threading.Lock()


@dataclass(frozen=True)
class Changes:
    """Some words of the memory."""

    places: NDArray[np.unsignedinteger[Any]]
    words: Words


@dataclass(frozen=True)
class Update:
    """What a replica must know to go on."""

    search: str
    worker: str
    device: str
    shard: Shard | None
    """From which to make the replica."""
    since: int
    """The version of the memory that the replica is thought to have. At 0 all words are 0."""
    version: int
    changes: Changes
    """The present value of each word that has changed between the two."""
    position: int
    """The next kernel's place in the round."""
    history_read: NDArray[np.int64]
    evals_in_time: int
    seconds_left: float


@dataclass(frozen=True)
class Share:
    """What a worker did in one launch."""

    before: Changes | None
    """What the light kernels before it added to the memory. Every worker runs them, and the first reports."""
    added: Changes
    position: int
    seconds: float
    is_late: bool
    """Whether the time was up, so that a signal may have cut it short."""


@dataclass(frozen=True)
class Slice:
    """A search between two rounds."""

    outcome: Outcome
    state: State | None
    added: Changes
    memory_size: int
    history_capacity: int
    model: str
    """Of the worker's device."""
    seconds: float


def heavy_kernels(layout: Layout) -> list[str]:
    """The kernels of a round that spend their time in the objective, and that can run some of their groups alone."""
    key, plan = layout.key, layout.plan
    if not key.interruptible:  # its steps are short, and it has no `first_group`
        return []
    if plan.fused:
        return ["run_steps"] if key.swarms > 1 and key.synchronises else []
    return [f"reduce_parts_{k}" for k in range(key.reductions.count)] if plan.parts > 1 else ["propose_points"]


def busy_groups(layout: Layout, heads: NDArray[Any]) -> NDArray[np.intp]:
    """The groups of a heavy kernel that have work. This serves only to balance the shares, which leave out no group."""
    plan, running = layout.plan, heads["status"] == Status.RUNNING.value
    if plan.fused:
        return np.flatnonzero(running)
    threads = np.arange(0, layout.padded * plan.team, plan.tile)
    tiles = running[:, None] & (threads < plan.team * heads["wanted"][:, None])
    if plan.threaded and plan.parts == 1:  # see TILE_AT_HAND
        tiles = np.where(heads["steps"][:, None] % 2, tiles[:, ::-1], tiles)
    return np.flatnonzero(np.tile(tiles, plan.parts))


def divide(groups: int, busy: NDArray[np.intp], count: int) -> list[range]:
    """All the groups in `count` ranges, with about equally many of the `busy` ones in each."""
    starts = [int(share[0]) if len(share) else groups for share in np.array_split(busy, count)]
    return [range(*ends) for ends in itertools.pairwise([0, *starts[1:], groups])]


def places_of(chosen: NDArray[np.bool_]) -> NDArray[np.unsignedinteger[Any]]:
    """The numbers of some words, in as few bytes as will do."""
    return np.flatnonzero(chosen).astype(np.min_scalar_type(len(chosen)))


def _added(before: Words, after: Words) -> Changes:
    places = places_of(before != after)
    return Changes(places, after[places] - before[places])


class _Replica:
    def __init__(self, shard: Shard, device: str) -> None:
        self.swarms = swarms = load_shard(shard, device)[1]
        swarms.exchange.clear()
        self._buffers = (swarms.head_memory, swarms.body_memory, swarms.run_memory, swarms.exchange)
        self._ends = np.cumsum([buffer.size // 4 for buffer in self._buffers])
        self.memory, self.version = np.zeros(self._ends[-1], np.uint32), 0
        """The client's, without what this worker has done since."""
        self._read = np.empty((2, len(self.memory)), np.uint32)

    def take(self, update: Update) -> None:
        self.memory[update.changes.places] = update.changes.words
        self.version = update.version
        if self.version:  # until then the device has the shard's state
            for buffer, words in zip(self._buffers, np.split(self.memory, self._ends[:-1]), strict=True):
                buffer.write(words)
            self.swarms.history_read = update.history_read
        self.swarms.job["evals_in_time"] = update.evals_in_time

    def read(self, into: int) -> Words:
        """The memory on the device, in one of two arrays that are used again."""
        memory: Words = self._read[into]
        for buffer, words in zip(self._buffers, np.split(memory, self._ends[:-1]), strict=True):
            buffer.read(words)
        return memory

    def run(self, launches: Sequence[Callable[[], None]], deadline: float) -> None:
        def work() -> None:
            for launch in launches:
                launch()
            self.swarms.fetch_heads()

        if deadline < np.inf:
            cut_if_late(work, deadline, self.swarms.signal)
        else:
            work()


def _updated(update: Update) -> _Replica | None:
    kept = _replicas.get(update.search, {}).get(update.worker)
    replica = _Replica(update.shard, update.device) if update.shard else kept
    if not replica or replica.version < update.since:
        return None
    with _lock:
        _replicas[update.search] = _replicas.pop(update.search, {}) | {update.worker: replica}
        for search in list(_replicas)[:-_KEPT_SEARCHES]:
            del _replicas[search]
    replica.take(update)
    return replica


def join(update: Update, model: str) -> int | None:
    """In a worker: build the kernels and load the data. Returns the version of the memory.

    None says that its device is of another model, which may round differently.
    """
    return update.version if open_device(update.device).model == model and _updated(update) else None


def forget(search: str) -> None:
    """In a worker: free the replicas of a search that is over, and cut short what Ctrl-C has left running."""
    with _lock:
        replicas = _replicas.pop(search, {})
    for replica in replicas.values():
        replica.swarms.signal(Signal.ABANDON)


def run_share(update: Update, number: int, count: int, steps: int) -> Share | None:
    """In a worker: the light kernels up to the next heavy one, and then share `number` of `count` of that.

    The fused driver takes at most so many `steps`. None says that the replica is gone.
    """
    deadline = time.monotonic() + update.seconds_left
    if not (replica := _updated(update)):
        return None
    swarms, layout = replica.swarms, replica.swarms.setup.layout
    names = (swarms.round * 2)[update.position :]
    heavy = next(name for name in names if name in heavy_kernels(layout))
    replica.run([swarms.kernels[name] for name in names[: names.index(heavy)]], deadline)
    swarms.job["steps"] = min(steps, swarms.history_capacity // 4 or steps)  # so that the client sees the ring fill
    before, start = replica.read(0), time.monotonic()
    if mine := divide(swarms.shapes[heavy][0], busy_groups(layout, swarms.heads[0]), count)[number]:
        replica.run([lambda: swarms.launch_groups(heavy, mine)], deadline)
    end, light = time.monotonic(), None if number else _added(replica.memory, before)
    return Share(light, _added(before, replica.read(1)), swarms.round.index(heavy) + 1, end - start, end >= deadline)


def end_slice(update: Update, seconds: float, keep_state: bool) -> Slice | None:
    """In a worker: the rest of the round, and then whole rounds for so many seconds. None if the replica is gone."""
    if not (replica := _updated(update)):
        return None
    swarms, runner, start = replica.swarms, Runner(replica.swarms.setup), time.monotonic()
    runner.swarms, runner.last_moment = swarms, start + update.seconds_left
    rest = swarms.round[update.position :] if update.position else []
    replica.run([swarms.kernels[name] for name in rest], runner.last_moment)
    runner.after_slice()
    if seconds and (update.seconds_left > 0 or not update.version):
        runner.run_chunk(swarms, runner.last_moment, start + seconds)
    seconds, state = time.monotonic() - start, snapshot(swarms) if keep_state else None
    added = _added(replica.memory, replica.read(0) if swarms.unfinished else replica.memory)
    model = swarms.setup.device.model
    return Slice(runner.so_far(), state, added, len(replica.memory), swarms.history_capacity, model, seconds)
