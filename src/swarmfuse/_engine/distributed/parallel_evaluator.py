"""Spread the evaluations of a Python objective over workers."""

from __future__ import annotations

import contextlib
import hashlib
import pickle
import time
import traceback
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from ..._problem.problem import Problem
from ..._problem.space import Floats
from ..host.evaluators import REPORT_SECONDS, Evaluator, one_by_one
from .workers import Call, Workers

_TASK_SECONDS = 0.01  # enough work to hide what a task costs
_SMALL_BYTES = 1 << 16
_unpacked: dict[str, Problem] = {}  # in a worker: the objective that it last ran


class ParallelEvaluator:
    """An evaluator that gives blocks of points to workers. How they are divided has no effect on the result."""

    def __init__(self, workers: Workers, evaluator: Evaluator, problem: Problem) -> None:
        self._workers, self._evaluator = workers, evaluator
        self._payload: Problem | bytes = replace(problem, rows=(), starts=None, space=problem.space.part(slice(1)))
        self._key = ""
        if not workers.share_memory:
            self._payload = _pack(self._payload)
            self._key = hashlib.sha256(self._payload).hexdigest()
        self._seconds_per_point = np.inf

    def __call__(self, problem: Problem, points: NDArray[Any], owners: NDArray[np.intp]) -> Iterator[Floats]:
        first_step, size = self._seconds_per_point == np.inf, -(-len(points) // self._workers.count)
        if self._evaluator is one_by_one:
            size = min(size, max(1, int(_TASK_SECONDS / self._seconds_per_point)))
        large = isinstance(self._payload, bytes) and len(self._payload) > _SMALL_BYTES

        def task(number: int, with_payload: bool) -> Call:
            some = slice(number * size, (number + 1) * size)
            rows = tuple(row[owners[some]] for row in problem.rows)
            own: dict[str, Any] = {"rows": rows, "derivatives": problem.derivatives}
            own |= {"space": problem.space.part(owners[some])} if problem.least_squares else {}
            return _evaluate, self._key, self._payload if with_payload else None, self._evaluator, points[some], own

        done: dict[int, Floats] = {}
        given, due = 0, time.monotonic() + REPORT_SECONDS

        def next_in_order() -> Iterator[Floats]:
            nonlocal given
            blocks = []
            while given in done:
                blocks.append(done.pop(given))
                given += 1
            if blocks:
                yield np.concatenate(blocks)

        numbers = list(range(-(-len(points) // size)))
        try:
            for with_payload in (
                first_step or not large,
                True,
            ):  # a large objective goes again only where it is missing
                sent, numbers = numbers, []
                for place, reply in self._workers.run_all(task(number, with_payload) for number in sent):
                    if reply is None:
                        numbers.append(sent[place])
                        continue
                    if isinstance(reply, _Failure):
                        reply.repeat()
                    done[sent[place]], self._seconds_per_point = reply
                    if time.monotonic() > due:
                        yield from next_in_order()
                        due = time.monotonic() + REPORT_SECONDS
        except (Exception, KeyboardInterrupt):
            yield from next_in_order()
            raise
        yield from next_in_order()


class WorkerTracebackError(Exception):
    """Shows where in a worker an exception arose."""


class _Failure:
    """An exception on its way back. Executors would call its class with its `args`, which many classes do not take."""

    def __init__(self, error: Exception) -> None:
        import cloudpickle

        self._trace = "".join(traceback.format_exception(error))
        for form in (error, (type(error), error.args, vars(error)), (type(error), (str(error),), {})):
            with contextlib.suppress(Exception):
                self._packed = cloudpickle.dumps(form)
                if str(self._unpacked()) == str(error):
                    return
        self._packed = pickle.dumps(RuntimeError(f"the objective raised {error!r}"))

    def _unpacked(self) -> Any:
        form = pickle.loads(self._packed)
        if not isinstance(form, tuple):
            return form
        kind, args, attributes = form
        error = kind.__new__(kind)
        error.args = args
        vars(error).update(attributes)
        return error

    def repeat(self) -> NoReturn:
        raise self._unpacked() from WorkerTracebackError(f"\n{self._trace}")


def _pack(problem: Problem) -> bytes:
    import cloudpickle

    try:
        return bytes(cloudpickle.dumps(problem))
    except (TypeError, AttributeError, pickle.PicklingError) as error:
        raise TypeError(
            f"the objective cannot be sent to other processes ({error}): open files and connections inside it,"
            " or pass a ThreadPoolExecutor as workers"
        ) from error


def _evaluate(
    key: str, payload: Problem | bytes | None, evaluator: Evaluator, points: NDArray[Any], own: dict[str, Any]
) -> tuple[Floats, float] | _Failure | None:
    """In a worker: the outputs, and the time per point; or None if it needs the objective."""
    problem = payload if isinstance(payload, Problem) else _unpacked.get(key)
    if problem is None:
        if not isinstance(payload, bytes):
            return None
        _unpacked.clear()
        _unpacked[key] = problem = pickle.loads(payload)
    start = time.perf_counter()
    try:
        outputs = np.concatenate(list(evaluator(replace(problem, **own), points, np.arange(len(points)))))
    except Exception as error:
        if problem is payload:  # a thread of the caller's process
            raise
        return _Failure(error)
    return outputs, max(time.perf_counter() - start, 1e-9) / len(points)
