"""The staged driver as a source whose results come in any order, and may belong to no step.

Each result is counted when it comes, and may become the incumbent then. If a method can take other points than its own
(`Scheme.adopt`), a step need not wait for its slowest: it ends with the results that there are, and the late ones take
their particles' places in a later step.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._problem.space import Bools, Floats, Indices
from ..status import Status
from .source import UNASKED, Points, Source, coordinates, scores_of
from .staged import Staged

_LEAST_SHARE = 0.5  # of a step's points that have results, for it to end early


class _Late(NamedTuple):
    score: tuple[float, float]
    slot: int
    """Its swarm in the chunk times the population, plus its particle; or `UNASKED`."""
    x: NDArray[Any]
    outputs: Floats


class Pipeline(Source):
    """It goes on from a `Staged` source, all of whose points are out. An id is a step's first plus a slot."""

    def __init__(self, staged: Staged) -> None:
        super().__init__(staged.swarms, staged.outcome)
        self._staged, self._population = staged, self.setup.scheme.population
        self._slot_count, self._first_id = self.swarms.count * self._population, 0
        self._late: dict[int, list[_Late]] = {}  # by search
        staged.flush()
        self._begin(staged.remaining())
        self._given[:] = True

    def _begin(self, step: Points) -> None:
        self._step, self._outputs = step, np.full((len(step), self.setup.problem.outputs.size), np.nan)
        self._given, self._known = np.zeros((2, len(step)), bool)
        self._replaced: dict[int, NDArray[Any]] = {}  # the late points, by their place in the step

    def push_heads(self) -> None:
        self._staged.push_heads()

    def ask(self, count: int | None, room: Indices) -> Points:
        while True:
            local, running = self._step.searches - self.swarms.first, self.running
            places = np.flatnonzero(~self._given & ~self._known & running[local])
            rank = np.arange(len(places)) - np.searchsorted(local[places], local[places])
            affordable = rank < room[local[places]]
            places = places[affordable][np.argsort(rank[affordable], kind="stable")][:count]  # the searches in turn
            if len(places):
                self._given[places] = True
                points = self._step[places]
                return Points(self._first_id + points.ids, points.searches, points.x)
            if not (room * running).any() or (len(self._step) and not self._may_end(early=count is not None)):
                return self._step[:0]
            before = self.swarms.heads.copy()
            self._end_step()
            self._next_step()
            if not len(self._step) and (before == self.swarms.heads).all():  # the swarms wait for the callback
                return self._step

    def _next_step(self) -> None:
        self._first_id += self._slot_count
        self._begin(self._staged.ask(None, np.zeros(0, np.intp)))
        self._staged.flush()
        self._place_late()

    def _may_end(self, early: bool) -> bool:
        missing = ~self._known & self.running[self._step.searches - self.swarms.first]
        if not missing.any():
            return True
        results = np.count_nonzero(self._known) + sum(map(len, self._late.values()))
        return bool(early and self._adopts(missing).all() and results >= _LEAST_SHARE * len(self._step))

    def _adopts(self, some: Any) -> Bools:
        """Whether the method can take another point in these places of the step."""
        heads = self.swarms.heads.reshape(-1)[self._step.ids[some] // self._population]
        able: Bools = (heads["polishing"] == 0) & (self.setup.scheme.adopt is not None)
        return able

    def _end_step(self) -> None:
        if not len(self._step):
            return
        self._place_late()
        heads, proposed = self.swarms.heads.reshape(-1), []
        steps = heads["steps"].copy()
        for search in {int(self._step.searches[place]) for place in self._replaced}:
            places = [place for place in self._replaced if self._step.searches[place] == search]
            stored = coordinates(self.setup, search, np.array([self._replaced[place] for place in places]))
            proposed.append((self._step.ids[places], self._staged.replace_points(self._step.ids[places], stored)))
        self._staged.tell(self._step, self._outputs, np.zeros(len(self._step), bool))
        for slots, x in proposed:  # a particle that has a velocity flies on from where it was
            if (has_moved := ((steps > 0) & (heads["steps"] > steps))[slots // self._population]).any():
                self._staged.replace_points(slots[has_moved], x[has_moved], adopts=False)
        self._begin(self._step[:0])

    def _place_late(self) -> None:
        """Give the places that lack results to late ones: each its own if it can, and the best first."""
        if not self._late:
            return
        heads = self.swarms.heads.reshape(-1)[self._step.ids // self._population]
        starting = (heads["steps"] == 0) & (heads["polishing"] == 0)  # any method can take other points to start from
        number = self._step.ids % (self._population * self.setup.scheme.swarms)
        is_x0 = starting & (number < self.setup.task.starts)
        vacant = ~self._known & ~is_x0 & (self._adopts(slice(None)) | starting)
        for search, waiting in tuple(self._late.items()):
            places = np.flatnonzero(vacant & (self._step.searches == search))
            free = dict(zip(self._step.ids[places].tolist(), places.tolist(), strict=True))
            waiting.sort(key=lambda late: late.score)
            for own_only in (True, False):
                left = []
                for late in waiting:
                    if (late.slot in free) if own_only else free:
                        place = free.pop(late.slot) if own_only else free.popitem()[1]
                        self._replaced[place], self._outputs[place], self._known[place] = late.x, late.outputs, True
                    else:
                        left.append(late)
                waiting[:] = left if self.setup.problem.objectives or own_only else left[: self._population // 2]
            if not waiting or not self.setup.scheme.adopt:
                del self._late[search]

    def tell(self, points: Points, outputs: Floats, charged: Bools | None) -> None:
        charged = np.ones(len(points), bool) if charged is None else charged
        outputs, swarms = outputs[:, : self._outputs.shape[1]], self.setup.scheme.swarms
        slots = np.where(points.ids >= 0, points.ids % self._slot_count, UNASKED)
        heads, local = self.swarms.heads, points.searches - self.swarms.first
        richest = local * swarms + (heads["budget"] - heads["evals"]).argmax(axis=1)[local]
        owners = np.where(slots >= 0, slots // self._population, richest)
        for owner in np.unique(owners).tolist():
            own, search = owners == owner, self.swarms.first + owner // swarms
            self.record(search, owner % swarms, points.x[own], outputs[own], charged[own])
        self.push_heads()
        in_time = (points.ids >= self._first_id) & bool(len(self._step))
        places = np.searchsorted(self._step.ids, slots[in_time])
        self._outputs[places], self._known[places] = outputs[in_time], True
        violations, values = scores_of(self.setup, outputs)
        for k in np.flatnonzero(~in_time & (values < np.inf)):
            late = _Late((violations[k], values[k]), int(slots[k]), points.x[k], outputs[k])
            self._late.setdefault(int(points.searches[k]), []).append(late)
        if self._may_end(early=False):
            self._end_step()

    def unranked(self) -> list[tuple[Points, Floats]]:
        x = np.array(self._step.x, np.float64)
        for place, point in self._replaced.items():
            x[place] = point
        known = Points(self._step.ids, self._step.searches, x)[self._known], self._outputs[self._known]
        late = [
            (Points.unasked(self.setup.problem.space, search, one.x[None]), one.outputs[None])
            for search, waiting in self._late.items()
            for one in waiting
        ]
        return [*self._staged.unranked(), known, *late]

    def stop(self, searches: Bools, status: Status) -> None:
        self.close()
        super().stop(searches, status)

    def close(self) -> None:
        """A front is in the method's state, so that must see every result. A single best point is in the heads."""
        if not (self.setup.problem.objectives and (self._late or self._known.any())):
            return
        heads, job = self.swarms.heads, self.swarms.job
        kept, pause = heads[["status", "budget"]].copy(), job["pause"].copy()
        job["pause"] = np.iinfo(np.int64).max // 4
        while self._late or self._known.any():
            heads["status"], heads["budget"] = Status.RUNNING, heads["evals"] + self._population + 1
            self.push_heads()
            self._end_step() if len(self._step) else self._next_step()
        heads["status"], heads["budget"], job["pause"] = kept["status"], kept["budget"], pause
        self.push_heads()
