"""Send points and their objective to a worker, and bring back the outputs or the error."""

from __future__ import annotations

import contextlib
import hashlib
import pickle
import time
import traceback
from dataclasses import replace
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from ..._problem.problem import Problem
from ..._problem.space import Floats
from ..host.evaluators import Evaluator
from .workers import Call, Workers

_SMALL_BYTES = 1 << 16
_unpacked: dict[str, Problem] = {}  # in a worker: the objective that it last ran


class Tasks:
    """Each task gives its outputs with the seconds per point, a `Failure`, or None if it lacks the objective."""

    def __init__(self, workers: Workers, evaluator: Evaluator, problem: Problem) -> None:
        self._evaluator, self._key = evaluator, ""
        self._payload: Problem | bytes = replace(problem, rows=(), starts=None, space=problem.space.part(slice(1)))
        if not workers.share_memory:
            self._payload = _pack(self._payload)
            self._key = hashlib.sha256(self._payload).hexdigest()
        self._is_large = isinstance(self._payload, bytes) and len(self._payload) > _SMALL_BYTES

    def task(self, problem: Problem, points: NDArray[Any], owners: NDArray[np.intp], with_objective: bool) -> Call:
        """A small objective always goes along."""
        own: dict[str, Any] = {"rows": tuple(row[owners] for row in problem.rows), "derivatives": problem.derivatives}
        own |= {"space": problem.space.part(owners)} if problem.least_squares else {}
        payload = self._payload if with_objective or not self._is_large else None
        return _evaluate, self._key, payload, self._evaluator, points, own


class WorkerTracebackError(Exception):
    """Shows where in a worker an exception arose."""


class Failure:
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
) -> tuple[Floats, float] | Failure | None:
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
        return Failure(error)
    return outputs, max(time.perf_counter() - start, 1e-9) / len(points)
