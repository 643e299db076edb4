"""Keep every worker busy with one point, and let none of them hold up the others."""

from __future__ import annotations

import contextlib
import queue
import sys
import threading
import time
from collections.abc import Generator
from concurrent.futures import BrokenExecutor, Future
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from ..._problem.problem import Problem
from ..host.evaluators import one_by_one
from ..host.pools import Answer, Pool
from ..host.source import Points
from .tasks import Failure, Tasks
from .workers import POLL_SECONDS, Workers, death_error, submit

_LEAST_PATIENCE = 3.0  # seconds
_PATIENCE = 10  # times the longest evaluation that has given a value
_AHEAD = 4  # times the points that finish, on average, while the method chooses
_RECENT = 0.1  # the weight of the latest time in a running mean
_TRIES = 2  # of a point whose worker dies
_DEATHS_PER_WORKER = 4  # in a row, before the search ends


@dataclass(eq=False)
class _Evaluation:
    point: Points
    deaths: int = 0
    started: float = 0.0
    future: Future[Any] | None = None
    process: Any = None
    """The executor of one process that runs it, unless the user's does."""
    may_wait: bool = True
    """Whether its worker may still be starting, or have a queue."""
    is_lost: bool = False
    is_kept: bool = False


class AsynchronousPool(Pool):
    """A pool of processes is broken by one death, so each of our own processes has an executor to itself."""

    def __init__(self, workers: Workers, problem: Problem) -> None:
        super().__init__(one_by_one)
        self._workers, self._tasks = workers, Tasks(workers, one_by_one, problem)
        self._problem, self._runs = problem, 1
        self._running: list[_Evaluation] = []
        self._processes: list[Any] = []  # that are idle
        self._returned: queue.SimpleQueue[_Evaluation] = queue.SimpleQueue()
        self._lock = threading.Lock()  # results are kept in the order in which they are queued
        self._longest = self._longest_delay = 0.0
        self._usual = self._thinking = 0.0  # running means of the seconds in an evaluation, and between two calls
        self._left_at: float | None = None
        self._deaths = self._sent = 0

    @property
    def idle(self) -> int:
        """An executor with one queue also gets as many points as will be needed while the method chooses the next."""
        count, ahead = self._workers.count, 0
        if self._workers.has_one_queue and self._usual:
            ahead = min(int(_AHEAD * count * self._thinking / self._usual), count // 4)
        return max(count + ahead - len(self._running), 0)

    def evaluate(self, problem: Problem, points: Points, runs: int) -> Generator[Answer, None, None]:
        """Start the points, and give the results that there are, after a short wait for the first."""
        self._problem, self._runs = problem, runs
        if self._left_at:
            self._thinking += _RECENT * (time.monotonic() - self._left_at - self._thinking)
        for place in range(len(points)):
            self._running.append(evaluation := _Evaluation(points[place : place + 1]))
            self._start(evaluation, self._sent < self._workers.count)
        returned, errors = [], []
        with contextlib.suppress(queue.Empty):
            returned.append(self._returned.get(timeout=POLL_SECONDS if self._running else 0))
            while True:
                returned.append(self._returned.get_nowait())
        self._left_at = time.monotonic()
        for evaluation in returned:
            try:
                answer = self._conclude(evaluation)
            except Exception as error:
                errors.append(error)
                continue
            if answer:
                yield answer
        if errors:
            raise errors[0]
        yield from self._overdue()

    def _start(self, evaluation: _Evaluation, with_objective: bool) -> None:
        if self._workers.are_ours and not evaluation.process:
            evaluation.may_wait = not self._processes
            evaluation.process = self._processes.pop() if self._processes else self._workers.start_one()
        point = evaluation.point
        task = self._tasks.task(self._problem, point.x, point.searches // self._runs, with_objective)
        evaluation.started, self._sent = time.monotonic(), self._sent + 1
        evaluation.future = submit(evaluation.process or self._workers.executor, task)
        evaluation.future.add_done_callback(partial(self._receive, evaluation, self._returned))

    def _receive(self, evaluation: _Evaluation, returned: queue.SimpleQueue[_Evaluation], future: Future[Any]) -> None:
        """In the executor's thread, so that a result is stored however long the method thinks."""
        with self._lock:
            reply = None if future.cancelled() or future.exception() else future.result()
            if self.keep and isinstance(reply, tuple) and not evaluation.is_lost and returned is self._returned:
                self.keep(evaluation.point, reply[0])
                evaluation.is_kept = True
            returned.put(evaluation)

    def _conclude(self, evaluation: _Evaluation) -> Answer | None:
        future = evaluation.future
        assert future
        if evaluation not in self._running:  # its process was stopped
            return None
        if _is_death(error := future.exception()):
            return self._after_death(evaluation, error)
        if not error and future.result() is None:  # the worker lacks the objective
            self._start(evaluation, True)
            return None
        self._running.remove(evaluation)
        self._processes += [evaluation.process] if evaluation.process else []
        if evaluation.is_lost and (error or isinstance(future.result(), Failure)):
            return None
        if isinstance(reply := future.result(), Failure):
            reply.repeat()
        (outputs, seconds), self._deaths = reply, 0
        self._usual += _RECENT * (seconds - self._usual) if self._usual else seconds
        if np.isfinite(outputs[0, 0]):
            self._longest = max(self._longest, seconds)
        self._longest_delay = max(self._longest_delay, time.monotonic() - evaluation.started - seconds)
        return Answer(evaluation.point, outputs, evaluation.is_kept, -evaluation.is_lost)

    def _after_death(self, evaluation: _Evaluation, error: BaseException | None) -> Answer | None:
        if evaluation.process:
            evaluation.process.shutdown(wait=False)
            evaluation.process, evaluation.deaths = None, evaluation.deaths + 1
        elif isinstance(error, BrokenExecutor):  # by any of its points
            self._workers.replace_executor()
        else:  # Dask has tried it on several workers
            evaluation.deaths = _TRIES
        self._deaths += 1
        if self._deaths >= _DEATHS_PER_WORKER * self._workers.count:
            raise death_error(self._deaths) from error
        if evaluation.deaths < _TRIES and not evaluation.is_lost:
            self._start(evaluation, True)
            return None
        self._running.remove(evaluation)
        return None if evaluation.is_lost else self._give_up(evaluation)

    def _overdue(self) -> Generator[Answer, None, None]:
        """Give up evaluations that take far longer than any before. If most do, that is the objective's way."""
        patience = max(_LEAST_PATIENCE, _PATIENCE * self._longest)
        now, delay = time.monotonic(), 2 * self._longest_delay
        for evaluation in self._running if self._workers.has_one_queue else ():
            if evaluation.future and not evaluation.future.running():
                evaluation.started = evaluation.started if evaluation.future.done() else now
        late = [each for each in self._running if now - each.started > patience + delay * each.may_wait]
        if not self._longest or 2 * len(late) > self._workers.count:
            return
        for evaluation in late:
            with self._lock:
                if evaluation.is_lost or (evaluation.future and evaluation.future.done()):
                    continue
                evaluation.is_lost = True
            if evaluation.process:
                self._running.remove(evaluation)
                evaluation.process.shutdown(wait=False, kill_workers=True)
            yield self._give_up(evaluation)

    def _give_up(self, evaluation: _Evaluation) -> Answer:
        return Answer(evaluation.point, np.full((1, self._problem.row_size), np.nan), lost=1)

    def close(self) -> None:
        with self._lock:
            self._returned = queue.SimpleQueue()
        running, processes, self._running, self._processes = self._running, self._processes, [], []
        for evaluation in running:
            if evaluation.process:
                evaluation.process.shutdown(wait=False, kill_workers=True)
            elif evaluation.future:
                evaluation.future.cancel()
        for process in processes:
            process.shutdown(wait=False)


def _is_death(error: BaseException | None) -> bool:
    return isinstance(error, BrokenExecutor | getattr(sys.modules.get("distributed"), "KilledWorker", BrokenExecutor))
