"""Spread the points of a step over workers."""

from __future__ import annotations

import time
from collections.abc import Generator, Iterator
from functools import partial
from typing import Any

import numpy as np

from ..._problem.problem import Problem
from ..._problem.space import Floats
from ..host.evaluators import Evaluator, one_by_one, report_seconds
from ..host.pools import COSTLY_SECONDS, Answer, Pool
from ..host.source import Points
from .tasks import Failure, Tasks
from .workers import Workers

_TASK_SECONDS = 0.01  # enough work to hide what a task costs
_FADING = 0.9  # of the longest time for a point, with each task: a quick failure says little of the next points


class ParallelPool(Pool):
    """Gives blocks of points to workers. How they are divided has no effect on the result."""

    def __init__(self, workers: Workers, evaluator: Evaluator, problem: Problem) -> None:
        super().__init__(evaluator)
        self._workers, self._tasks = workers, Tasks(workers, evaluator, problem)
        self._seconds_per_point = 0.0

    def evaluate(self, problem: Problem, points: Points, runs: int) -> Generator[Answer, None, None]:
        is_first, size = not self._seconds_per_point, max(-(-len(points) // self._workers.count), 1)
        if self.evaluator is one_by_one:
            size = 1 if is_first else min(size, max(1, int(_TASK_SECONDS / self._seconds_per_point)))
        blocks = [np.arange(first, min(first + size, len(points))) for first in range(0, len(points), size)]
        done: dict[int, Floats] = {}
        due = time.monotonic() + report_seconds(len(points))

        kept: set[int] = set()

        def keep(sent: list[int], place: int, reply: Any) -> None:
            if self.keep and isinstance(reply, tuple) and reply[1] >= COSTLY_SECONDS:
                self.keep(points[blocks[sent[place]]], reply[0])
                kept.add(sent[place])

        def finished() -> Iterator[Answer]:
            if numbers := sorted(done):
                places = np.concatenate([blocks[number] for number in numbers])
                stored = sum(len(blocks[number]) for number in numbers if number in kept)
                yield Answer(points[places], np.concatenate([done.pop(number) for number in numbers]), stored)

        numbers = list(range(len(blocks)))
        try:
            for with_objective in (is_first, True):  # a large objective goes again only where it is missing
                sent, numbers = numbers, []
                parts = (points[blocks[number]] for number in sent)
                tasks = (self._tasks.task(problem, part.x, part.searches // runs, with_objective) for part in parts)
                for place, reply in self._workers.run_all(tasks, partial(keep, sent)):
                    if reply is None:
                        numbers.append(sent[place])
                        continue
                    if isinstance(reply, Failure):
                        reply.repeat()
                    done[sent[place]], seconds = reply
                    self._seconds_per_point = max(seconds, _FADING * self._seconds_per_point)
                    if time.monotonic() > due or seconds > report_seconds(len(points)):
                        yield from finished()
                        due = time.monotonic() + report_seconds(len(points))
        except (Exception, KeyboardInterrupt):
            yield from finished()
            raise
        yield from finished()
