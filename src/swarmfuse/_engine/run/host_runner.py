"""The loop of a search whose points are evaluated on the host."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Generator
from dataclasses import replace

from ..._problem.space import Floats
from ..device.snapshot import State
from ..device.swarms import Swarms
from ..host.ask_tell import AskTell
from ..host.pools import Answer, Pool
from ..host.samplers import HostSwarms
from ..host.source import Points
from ..plan.prepare import Setup
from ..results.outcome import Outcome
from .runner import Runner


class HostRunner(Runner):
    """Without a `pool` the caller asks and tells."""

    def __init__(self, setup: Setup, pool: Pool | None = None) -> None:
        super().__init__(setup)
        self._pool = pool
        self.ask_tell: AskTell | None = None
        self.journal: Callable[[Floats], None] | None = None
        """Stores rows of the archive at once, from any thread."""
        self.journal_taken = 0
        """How many of those rows have been told."""
        self.waiting = Points.unasked(setup.problem.space)
        """The points that the caller has been given, and has not answered."""

    def load(self, chunk: range) -> Swarms:
        if self.ask_tell and (archive := self.outcome.archive):
            archive.release_held()
        self.ask_tell = None
        if self.setup.scheme.sampler:
            self.swarms, self._ended = HostSwarms(self.setup, chunk.start, chunk.stop), False
        swarms = self.swarms if self.setup.scheme.sampler else super().load(chunk)
        assert swarms
        self.ask_tell = AskTell(swarms, self.outcome)
        return swarms

    def states(self) -> dict[range, State]:
        if self.ask_tell:
            self.ask_tell.flush()
        return {} if self.setup.scheme.sampler else super().states()

    def so_far(self) -> Outcome:
        self._collect_finished()
        if self.ask_tell and self.swarms and not self._ended:
            self.outcome.collect(self.swarms)
            self.ask_tell.amend_outcome()
        return self.outcome

    def _slices(self, swarms: Swarms, deadline: float) -> Generator[bool, None, None]:
        """Pause after each block of results. Says whether the pool has no more to give at once."""
        ask_tell, pool, full = self.ask_tell, self._pool, self.setup.problem
        assert ask_tell
        assert pool
        plain = replace(full, derivatives=False)
        pool.keep = self._keep if self.journal and self.setup.settings.evaluate != "device" else None
        try:
            if pool.idle is not None:
                ask_tell.take_any_order()
            while not ask_tell.done:
                with self._whole():
                    points = ask_tell.ask(pool.idle)
                problem = full if full.derivatives and swarms.heads["wants_derivatives"].any() else plain
                remaining = len(points)
                with contextlib.closing(pool.evaluate(problem, points, self.setup.settings.runs)) as answers:
                    for answer in answers:
                        with self._whole():
                            self._take(ask_tell, answer)
                        if pool.idle is None and (remaining := remaining - len(answer.points)):
                            yield False
                yield True
        finally:
            pool.close()
            with self._whole():
                ask_tell.close()

    def _take(self, ask_tell: AskTell, answer: Answer) -> None:
        points, archive = answer.points, self.outcome.archive
        assert archive
        if answer.lost:
            archive.tallies["lost"][points.searches] += answer.lost
        if answer.lost < 0:
            ask_tell.tell_unasked(points, answer.outputs, counted=False)
        else:
            ask_tell.tell(points.ids, answer.outputs)
        self.journal_taken += answer.kept

    def _keep(self, points: Points, outputs: Floats) -> None:
        assert self.journal
        assert self.outcome.archive
        self.journal(self.outcome.archive.as_rows(points.searches, points.x, outputs))
