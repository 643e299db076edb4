"""Ask and tell: what stands between any method and any way of evaluating its points on the host.

It spends no evaluation on a point whose result is known or that breaks a linear constraint, keeps the archive, and
hands results to the method in the order of asking, so that timing has no effect, unless the caller waives that.
"""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._problem.settings import seed_words
from ..._problem.space import Bools, Floats, Indices
from ..device.swarms import Swarms
from ..results.archive import keys_of
from ..results.outcome import Outcome
from ..status import Status
from .held import add_held_results, show_true_violations
from .pending import Pending, Standing
from .pipeline import Pipeline
from .samplers import Samplers, shared_out
from .screen import Screen
from .source import Points, Source, space_of
from .spare import parents_of, spare_points
from .staged import Staged

_SMALL_BUDGET = 5000  # or space, up to which it goes to new points alone. That takes the host some time for each.
_ANSWERS_PER_EVALUATION = 2  # beyond its patience, for a method not to count as stuck
_MOST_ROUNDS = 8  # of asking a method for points that are new, while workers wait


class AskTell:
    """The searches of one chunk."""

    def __init__(self, swarms: Swarms, outcome: Outcome) -> None:
        setup, problem = swarms.setup, swarms.setup.problem
        assert outcome.archive
        self.swarms, self._setup, self._outcome, self._archive = swarms, setup, outcome, outcome.archive
        self._source: Source = Samplers(swarms, outcome) if setup.scheme.sampler else Staged(swarms, outcome)
        self._searches = np.arange(swarms.first, swarms.stop)
        self._tallies = {name: counts[swarms.first : swarms.stop] for name, counts in self._archive.tallies.items()}
        self._screen = Screen(problem) if setup.is_pointwise and problem.constraints else None
        self._rejected: dict[int, set[bytes]] = {}  # by the screen, of each search in a finite space
        self._none = Points.unasked(problem.space)
        self._pending = Pending(self._none, self._archive.width)
        self._step: Points | None = None  # one that needs no sifting, while it is out whole
        self._step_ids = self._none.ids
        self._in_order = True
        self._unasked = np.zeros(len(self._searches), np.intp)
        is_small = setup.settings.max_evals and min(setup.settings.max_evals, problem.space.size) <= _SMALL_BUDGET
        self._refunds = bool(is_small or setup.scheme.sampler)
        self._no_spare_at = np.full(len(self._searches), -1)  # `nfev` when none was found
        self._charges_answers = np.full(len(self._searches), not self._refunds)
        self._before_resuming = self._archive.rows[:0]  # a stored state lacks the results that `Pipeline` was holding
        if self._tallies["out_of_step"].any():
            self._before_resuming = self._archive.rows
            self._leave_step()
            self._tell_rows(self._archive.take_replay(self._searches))

    @property
    def done(self) -> bool:
        return not (self.swarms.unfinished or (len(self._pending) and self.awaited(self._pending.points).any()))

    @property
    def follows_its_steps(self) -> bool:
        """Whether the same results would make the method ask for the same points again."""
        return not self._tallies["out_of_step"].any()

    def awaited(self, points: Points) -> Bools:
        """Whether results still matter to their searches. One that has run out of iterations waits for them."""
        status = self.swarms.heads["status"]
        waits = (status.min(axis=1) >= Status.MAX_ITERS) & (self._evals() < self._setup.max_evals)
        found: Bools = (self._source.running | waits)[points.searches - self.swarms.first]
        return found

    def _evals(self) -> Indices:
        evals: Indices = self.swarms.heads["evals"].sum(axis=1)
        return evals

    def _count(self, searches: Indices) -> Indices:
        return np.bincount(searches - self.swarms.first, minlength=len(self._searches))

    def _out(self) -> Indices:
        return self._count(self._pending.points.searches[self._pending.charged])

    def _room(self) -> Indices:
        """A result that was not asked for may stand for one that is out, as when the user rounds the points."""
        room: Indices = np.maximum(
            self._setup.max_evals - self._evals() - np.maximum(self._out() - self._unasked, 0), 0
        )
        return room

    def _list_step(self) -> None:
        if self._step is not None:
            self._pending.append(self._step)
            self._step = None

    def _leave_step(self) -> None:
        if isinstance(self._source, Staged):
            self._list_step()
            self._source, self._archive.recalls = Pipeline(self._source), True
        self._tallies["out_of_step"][:] = 1

    def take_any_order(self) -> None:
        """From now on the method gets each result as it comes, and may be asked for more while some are out."""
        self._leave_step()
        if self._in_order:
            self._in_order = False
            self._tell_rows(self._archive.take_replay(self._searches))
            self._absorb()

    def ask(self, count: int | None = None) -> Points:
        """Points to evaluate: up to `count`, or else one step's, of which there may be none. `tell` takes their ids."""
        archive = self._archive
        if count is not None:
            return self._ask_for(count)
        if self._source.in_step and not (archive.recalls or archive.replay or self._screen):
            self._step = step = self._source.ask(None, self._unasked)
            if not len(step):
                self._step = None
                self._source.flush()
            self._step_ids = self._pending.next_ids(len(step.ids))
            return Points(self._step_ids, step.searches, step.x)
        self._apply_stop_rules()
        if self.done:
            return self._none
        spare = self._for_the_stuck()
        if len(spare):
            self._leave_step()
        step = self._source.ask(None, self._room() - self._count(spare.searches)) + spare
        if not len(step) and self._setup.scheme.sampler and not len(self._pending):
            step = self._spare(np.minimum(self._room(), 1))
            self._source.stop(self.swarms.running[:, 0] & (self._count(step.searches) == 0), Status.MAX_EVALS)
        found = self._sift(step)
        if not len(found):
            self._source.flush()
        return found

    def _ask_for(self, count: int) -> Points:
        self.take_any_order()
        self._apply_stop_rules()
        found, rounds = self._none, 0
        while len(found) < count and rounds < _MOST_ROUNDS:
            if not len(step := self._source.ask(count - len(found), self._room())):
                break
            new = self._sift(step)
            found, rounds = found + new, rounds + (not len(new))
        room = self._room() * self._source.running
        found += self._sift(self._spare(shared_out(count - len(found), room, self._out())))
        self._charges_answers[:] = not (self._refunds and (len(found) or len(self._pending)))  # or it might never end
        return found

    def _for_the_stuck(self) -> Points:
        """Spare points for searches that propose little that is new. If there are none, answers use up the budget."""
        excess = (self._tallies["answered"] - self._source.patience) // _ANSWERS_PER_EVALUATION - self._evals()
        if not (self._refunds and (excess > 0).any()):
            return self._none
        hopeful = self._source.running & (self._evals() - self._tallies["uncounted"] > self._no_spare_at)
        spare = self._spare(np.clip(excess, 0, self._room()) * hopeful)
        self._charges_answers = (excess > 0) & (self._count(spare.searches) == 0)
        self._no_spare_at = np.where(self._charges_answers, self._evals() - self._tallies["uncounted"], -1)
        return spare

    def _spare(self, counts: Indices) -> Points:
        setup, archive, found = self._setup, self._archive, self._none
        assert setup.settings.seed is not None
        for place in np.flatnonzero(counts):
            search = int(self._searches[place])
            progress = self._evals()[place], self._out()[place], self._tallies["answered"][place]
            rng = np.random.default_rng([*seed_words(setup.settings.seed), search, *progress])
            parents = parents_of(setup, archive, search)
            x = spare_points(space_of(setup, search), parents, int(counts[place]), partial(self._is_new, search), rng)
            found += Points.unasked(setup.problem.space, search, x)
        return found

    def _is_new(self, search: int, x: NDArray[Any]) -> Bools:
        keys = keys_of(np.full(len(x), search), x)
        new: Bools = (self._archive.find(keys) < 0) & ~np.array([self._pending.has(key) for key in keys], bool)
        return new & ~self._breaks(Points.unasked(self._setup.problem.space, search, x), keys)[0]

    def _breaks(self, points: Points, keys: list[bytes]) -> tuple[Bools, Floats]:
        """Which points break a linear constraint, and by how much. They count towards exhausting a finite space."""
        violation = self._screen.violation(points.x) if self._screen else np.zeros(len(points))
        if self._screen and self._setup.problem.space.size < np.inf:
            for place in np.flatnonzero((violation > 0) & (self._archive.find(keys) < 0)):
                self._rejected.setdefault(int(points.searches[place]), set()).add(keys[place])
        return violation > 0, violation

    def _sift(self, step: Points) -> Points:
        """List a step's points, answer those that need no evaluation, and return the others."""
        archive, pending = self._archive, self._pending
        places = pending.append(step)
        keys = keys_of(step.searches, step.x) if archive.recalls or archive.replay else []
        if archive.recalls:
            rows = archive.find(keys)
            pending.note_repeats(places[rows < 0], [keys[k] for k in np.flatnonzero(rows < 0)])
            pending.fill(places[rows >= 0], archive.outputs_of(rows[rows >= 0]), Standing.ANSWERED)
        if self._screen:
            breaks, violation = self._breaks(step, keys)
            breaks &= pending.standing[places] == Standing.OUT
            pending.fill(places[breaks], self._screen.outputs(violation[breaks]), Standing.ANSWERED)
        if (answered := pending.standing[places] != Standing.OUT).any():
            pending.charged[places[answered]] = self._charges_answers[step.searches[answered] - self.swarms.first]
            self._tallies["answered"] += self._count(step.searches[answered])
        for k in np.flatnonzero(~answered) if archive.replay else ():
            if (outputs := archive.replayed(keys[k])) is not None:
                pending.fill(places[k : k + 1], outputs[None], Standing.EVALUATED)
        out = pending.standing[places] == Standing.OUT
        found = Points(pending.ids[places[out]], step.searches[out], step.x[out])
        if not out.all():
            self._absorb()
        if len(found) and archive.replay and not (archive.replay_is_exact and self._source.in_step):
            return self._after_parting(found)
        return found

    def _after_parting(self, found: Points) -> Points:
        """These searches have left their stored course. Tell them the rest of it, and keep the points that fit."""
        self._tell_rows(self._archive.take_replay(found.searches))
        excess = self._evals() + self._out() - self._setup.max_evals
        later = np.searchsorted(found.searches, found.searches, "right") - np.arange(len(found))
        fits = later > excess[found.searches - self.swarms.first]
        self._pending.withdraw(found.ids[~fits])
        return found[fits]

    def tell(self, ids: Indices, outputs: Floats) -> None:
        """Take the results of any points that are out."""
        if (step := self._step) is not None and (ids is self._step_ids or np.array_equal(ids, self._step_ids)):
            self._step = None
            if self._archive.has_table:
                self._archive.add(self._archive.as_rows(step.searches, step.x, outputs))
            self._source.tell(step, outputs, None)
            return
        self._list_step()
        self._pending.fill(np.searchsorted(self._pending.ids, ids), outputs, Standing.EVALUATED)
        self._absorb()

    def _absorb(self) -> None:
        """Hand the method the results that it can take."""
        pending, archive = self._pending, self._archive
        known = pending.standing >= Standing.EVALUATED
        if self._in_order:
            known = np.logical_and.accumulate(known) if self._source.in_step else known & known.all()
        if not len(places := np.flatnonzero(known)):
            return
        points, outputs, charged = pending.points[places], pending.outputs[places], pending.charged[places]
        evaluated = pending.standing[places] == Standing.EVALUATED
        pending.remove(places)
        if archive.recalls or archive.has_table:
            archive.add(archive.as_rows(points.searches, points.x, outputs)[evaluated])
        self._tallies["uncounted"] += self._count(points.searches[charged & ~evaluated])
        self._source.tell(points, outputs, charged)
        self._apply_stop_rules()

    def tell_unasked(self, points: Points, outputs: Floats, counted: bool) -> None:
        """Take results that no step has asked for. One that the archive has already is left out."""
        self._leave_step()
        rows = self._archive.find(keys_of(points.searches, points.x))
        stored = self._archive.outputs_of(np.maximum(rows, 0))[:, 0] if rows.max(initial=-1) >= 0 else np.nan
        new = (rows < 0) | ~np.isclose(stored, outputs[:, 0], 0, 0, equal_nan=True)
        self._unasked += self._count(points.searches[new]) * counted
        self._tell_rows(self._archive.as_rows(points.searches, points.x, outputs, counted)[new])

    def _tell_rows(self, rows: Floats) -> None:
        if len(rows):
            self._leave_step()
            searches, x, outputs, counted = self._archive.parts(rows)
            self._archive.add(rows)
            self._source.tell(Points.unasked(self._setup.problem.space, searches, x), outputs, counted)
            self._apply_stop_rules()

    def readmit(self, points: Points) -> Points:
        """List points as out that were so before the search was resumed."""
        self.take_any_order()
        return self._sift(points)

    def _apply_stop_rules(self) -> None:
        """Those that a method's driver cannot apply, since it does not see every point."""
        source, heads, size = self._source, self.swarms.heads, self._setup.problem.space.size
        rules = {}
        if not source.in_step:
            reached = (heads["incumbent_value"] <= self.swarms.job["target"]) & (
                (heads["incumbent_violation"] == 0) | (not self._setup.problem.constraints)
            )
            if (reached := reached.any(axis=1) & (heads["status"] != Status.TARGET).all(axis=1)).any():
                source.stop(reached, Status.TARGET)
        if self._archive.recalls and size < np.inf:
            seen = [self._archive.distinct(k) + len(self._rejected.get(k, ())) for k in self._searches.tolist()]
            rules[Status.CONVERGED] = (np.array(seen) >= size) & (self._count(self._pending.points.searches) == 0)
        if not source.in_step:
            rules[Status.MAX_EVALS] = self._evals() >= self._setup.max_evals
        for status, applies in rules.items():
            if (applies := applies & self._source.running).any():
                source.stop(applies, status)

    def flush(self) -> None:
        """Make the swarms' state whole, so that it can be saved."""
        self._source.flush()

    def close(self) -> None:
        """No more results will come. Stored ones that the method did not ask for again must still count."""
        if self._archive.replay and self._setup.is_pointwise:
            self._tell_rows(self._archive.take_replay(self._searches[~self._source.running]))
        self._source.close()
        self._source.flush()

    def amend_outcome(self) -> None:
        """After `Outcome.collect`: add what the heads do not show."""
        columns, points = self._outcome.columns, self._pending.points
        columns["evals"][self._searches] -= self._tallies["uncounted"]
        add_held_results(self._outcome, self.swarms, self._pending)
        if len(points):
            columns["status"][points.searches[self.awaited(points)]] = Status.RUNNING
        if self._screen:
            show_true_violations(self._outcome, self.swarms, self._screen)
        if self._setup.problem.objectives:
            archive = self._archive
            told = (archive.as_rows(some.searches, some.x, results) for some, results in self._source.unranked())
            archive.unranked = np.vstack([self._before_resuming, archive.held, *told])
