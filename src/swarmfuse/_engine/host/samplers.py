"""Methods that run on the host, as a source of points."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._kernel.sampler import Sampler, Search
from ..._problem.constraints import linear_inequalities
from ..._problem.settings import UNLIMITED, seed_words
from ..._problem.space import Bools, Floats, Indices
from ..device.arguments import describe_job
from ..device.swarms import Swarms
from ..plan.prepare import Setup
from ..results.outcome import Outcome
from ..status import Status
from .source import Points, Source, space_of


class HostSwarms(Swarms):
    """The heads alone, for a method that has no kernel and so nothing on a device."""

    def __init__(self, setup: Setup, first: int, stop: int) -> None:
        self.setup, self.first, self.stop, self.count = setup, first, stop, stop - first
        self.history_capacity, self.kernels = 0, {}
        job = describe_job(setup, first)
        self.job = np.array([tuple(job.get(name, 0) for name, _ in setup.layout.job_fields)], setup.layout.job)
        self._heads = np.zeros((self.count, 1), setup.layout.head)
        self._heads["incumbent_value"] = self._heads["incumbent_violation"] = np.inf


class Samplers(Source):
    """A `Sampler` for each search. An iteration is as many results as were out at one time."""

    patience = 100

    def __init__(self, swarms: Swarms, outcome: Outcome) -> None:
        super().__init__(swarms, outcome)
        self._samplers = [self._start(search) for search in range(swarms.first, swarms.stop)]
        self._out, self._most_out, self._told = np.zeros((3, swarms.count), np.intp)
        # A search that is told all its stored results at once has made these iterations, and that counts as its last.
        swarms.heads["iteration"][:, 0] = np.maximum(outcome.columns["iteration"][swarms.first : swarms.stop] - 1, 0)
        self._columns: dict[int, Bools] = {}
        """For each search, the entries of the constraint vector that are no padding."""

    def _start(self, search: int) -> Sampler:
        setup, problem = self.setup, self.setup.problem
        assert setup.scheme.sampler
        assert setup.settings.seed is not None
        starts = np.zeros((0, problem.space.dim))
        if problem.starts is not None:
            starts = problem.starts[search // setup.settings.runs % len(problem.starts)]
        make: Callable[[Search], Sampler] = setup.scheme.sampler
        return make(
            Search(
                space=space_of(setup, search),
                starts=starts.copy(),
                constrained=bool(problem.constraints),
                linear=linear_inequalities(problem.constraints, problem.space.dim),
                max_evals=setup.max_evals if setup.max_evals < UNLIMITED else None,
                budgeted=setup.settings.budgeted,
                rng=np.random.default_rng([*seed_words(setup.settings.seed), *divmod(search, setup.settings.runs)]),
            )
        )

    def ask(self, count: int | None, room: Indices) -> Points:
        room, space = room * self.swarms.running[:, 0], self.setup.problem.space
        shares = room if count is None else shared_out(count, room, self._out)
        found = [Points.unasked(space)]
        for place in np.flatnonzero(shares):
            x = self._samplers[place].ask(None if count is None else int(shares[place]))[: shares[place]]
            found.append(Points.unasked(space, self.swarms.first + place, x))
            self._out[place] += len(x)
        self._most_out = np.maximum(self._most_out, self._out)
        searches, x = (np.concatenate([getattr(some, name) for some in found]) for name in ("searches", "x"))
        return Points(np.zeros_like(searches), searches, x)

    def tell(self, points: Points, outputs: Floats, charged: Bools | None) -> None:
        charged = np.ones(len(points), bool) if charged is None else charged
        for search in np.unique(points.searches).tolist():
            own, place = points.searches == search, search - self.swarms.first
            self.record(search, 0, points.x[own], outputs[own], charged[own])
            self._samplers[place].tell(points.x[own], *self._as_told(place, outputs[own]))
            self._out[place] -= np.count_nonzero(points.ids[own] >= 0)
            self._told[place] += np.count_nonzero((points.ids[own] >= 0) | charged[own])
            self._conclude(place)

    def _as_told(self, place: int, outputs: Floats) -> tuple[Floats, Floats]:
        problem = self.setup.problem
        values, vectors = problem.sign * outputs[:, 0], outputs[:, problem.outputs.slices["constraints"]]
        values[np.isnan(vectors).any(axis=1)] = np.nan
        if place not in self._columns and np.isfinite(values).any():
            self._columns[place] = vectors[np.isfinite(values).argmax()] > -np.inf
        return values, vectors[:, self._columns.get(place, slice(0))]

    def _conclude(self, place: int) -> None:
        """The driver's stop rules, but for the target and the evaluations, which hold for any source."""
        head, sampler, job = self.swarms.heads[place, 0], self._samplers[place], self.swarms.job[0]
        for name, value in sampler.report().items():
            head[name] = value
        if self._told[place] >= max(self._most_out[place], 1):
            head["iteration"] += 1
            self._told[place], self._most_out[place] = 0, self._out[place]
        if head["status"] != Status.RUNNING:
            return
        if sampler.converged:
            head["status"] = Status.CONVERGED
        elif head["iteration"] - head["improved_at"] > job["stall"]:
            head["status"] = Status.STALL
        elif head["iteration"] > job["max_iters"]:
            head["status"] = Status.MAX_ITERS


def shared_out(count: int, room: NDArray[Any], out: NDArray[Any]) -> Indices:
    """Divide points among searches, so that those with the fewest `out` get more first."""
    shares = np.zeros(len(room), np.intp)
    while (left := count - int(shares.sum())) and len(open_ := np.flatnonzero(shares < room)):
        chosen = open_[np.argsort((out + shares)[open_], kind="stable")[:left]]
        shares[chosen] += np.minimum(left // len(chosen), (room - shares)[chosen])
    return shares
