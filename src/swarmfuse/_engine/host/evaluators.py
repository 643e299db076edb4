"""Evaluate a step's points outside the kernel."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._backends import adopt
from ..._problem.checks import as_array, quote
from ..._problem.gradients import as_gradient
from ..._problem.names import params_at
from ..._problem.problem import Problem
from ..._problem.returned import as_pair, as_rows
from ..._problem.space import Floats
from .. import failed_solves, several_objectives
from ..objective import constraint_outputs, outputs_at, quiet_arithmetic, score
from .finite_differences import least_squares_outputs

Evaluator = Callable[[Problem, Any, NDArray[np.intp]], Iterator[Floats]]
"""From points, and the problem that each belongs to, to blocks of outputs."""

REPORT_SECONDS = 0.01
"""How often slow evaluations are handed over before their step is complete, so that they can be saved and shown."""


def report_seconds(points: int) -> float:
    """The same for a step of so many points. It takes longer to hand over a part of a large one."""
    return REPORT_SECONDS * min(max(points / 10_000, 1), 10)


def one_by_one(problem: Problem, points: NDArray[Any], owners: NDArray[np.intp]) -> Iterator[Floats]:
    """A call per point. Gives rows of outputs in order, in one block or several; those done come before any error."""
    pending = zip(points, owners.tolist(), strict=True)
    remaining = len(points)
    has_extras = problem.row_size > problem.outputs.score_size
    measure = _least_squares_row if problem.least_squares else outputs_at if has_extras else score
    while remaining:
        block, due = [], time.monotonic() + report_seconds(len(points))
        try:
            with quiet_arithmetic():
                for x, owner in pending:
                    block.append(measure(problem, x, owner))
                    if time.monotonic() > due:
                        break
        except (Exception, KeyboardInterrupt):
            if block:
                yield np.array(block)
            raise
        remaining -= len(block)
        yield np.array(block)


def _least_squares_row(problem: Problem, x: NDArray[Any], owner: int) -> Floats:
    def row() -> Floats:
        outputs = least_squares_outputs(problem, x, owner)
        return _violations_filled(problem, outputs[None], x[None], np.array([owner])).ravel()

    try:
        return row()
    except Exception as error:
        if not failed_solves.caused(error, row):
            raise
        return np.full(problem.outputs.size, np.nan)


def _violations_filled(problem: Problem, outputs: Floats, points: NDArray[Any], owners: NDArray[np.intp]) -> Floats:
    if problem.constraints and len(points):
        first = problem.outputs.slices["violation"].start
        with quiet_arithmetic():
            outputs[:, first : first + 1 + problem.constraint_rows] = [
                constraint_outputs(problem, x, (*problem.rows_at(owner), *problem.args), c)
                for x, owner, c in zip(points, owners, outputs[:, problem.outputs.size :], strict=True)
            ]
    return outputs


def vectorized(problem: Problem, points: NDArray[Any], owners: NDArray[np.intp]) -> Iterator[Floats]:
    """One call for all points; in a batch each data array comes with a row per point. Constraints take one point."""
    assert problem.fun is not None
    if problem.least_squares:
        with quiet_arithmetic():
            outputs = least_squares_outputs(problem, points, owners)
        yield _violations_filled(problem, outputs, points, owners)
        return
    if problem.derivatives and problem.with_gradient:
        with quiet_arithmetic():
            values, gradients = problem.with_gradient(points.copy(), *problem.rows_at(owners), *problem.args)
        yield np.c_[
            as_values(problem, values, len(points), "the objective returned"), as_gradient(gradients, points.shape)
        ]
        return
    fun = problem.simulation.fun if problem.simulation else problem.fun
    with quiet_arithmetic():
        returned = fun(points.copy(), *problem.rows_at(owners), *problem.args)
    values, c = as_pair(returned) if problem.simulation else (returned, None)
    yield as_outputs(problem, values, c, points, owners, "the objective returned")


def on_device(problem: Problem, points: Any, owners: NDArray[np.intp]) -> Iterator[Floats]:
    """One call for all points, as a DLPack array on the search's device. The values may come back on either side."""
    fun: Any = problem.simulation.fun if problem.simulation else problem.fun
    on_host = np.array(points) if problem.constraints else points
    args = (*problem.rows_at(owners), *problem.args)
    with quiet_arithmetic():
        if problem.space.entries and not isinstance(points, np.ndarray):
            returned = vars(fun)["__wrapped__"](*args, **_params_on_gpu(problem, points))
        else:
            returned = fun(points, *args)
    values, c = map(adopt, as_pair(returned)) if problem.simulation else (adopt(returned), None)
    yield as_outputs(problem, values, c, on_host, owners, "the objective returned")


def _params_on_gpu(problem: Problem, points: Any) -> dict[str, Any]:
    """An array for each name. Values that are not numbers stay on the host."""
    from ..._backends.cuda.dlpack import upload

    params = params_at(problem.space.entries, np.array(points))
    return {name: upload(points.device, v) if v.dtype.kind in "fi" else v for name, v in params.items()}


def as_values(problem: Problem, values: Any, count: int, source: str) -> Floats:
    """A value, or a row of objectives, for each of `count` points."""
    if problem.objectives:
        return several_objectives.as_rows(values, count, problem.objectives, source)
    array = as_array(values)
    if array.dtype.kind not in "fiub":
        raise TypeError(f"{source} {quote(values)}: it must be real numbers, with NaN for a failure")
    if array.shape not in ((count,), (count, 1)) and (count, array.shape) != (1, ()):
        raise ValueError(f"{source} an array of shape {array.shape} for {count} points: it must have shape ({count},)")
    return array.astype(np.float64).reshape(count)


def as_outputs(
    problem: Problem, values: Any, c: Any, points: NDArray[Any], owners: NDArray[np.intp], source: str
) -> Floats:
    """Rows of outputs from the objective's values, and from the rows `c` of a simulation. `source` is for errors."""
    values, outputs = as_values(problem, values, len(points), source), np.empty((len(points), problem.row_size))
    if problem.simulation:
        outputs[:, problem.outputs.size :] = as_rows(c, len(points), problem.simulation.size, source)
    if problem.objectives:
        outputs[:, problem.outputs.slices["objectives"]] = values
        values = several_objectives.combined(values)
    outputs[:, problem.outputs.slices["value"]] = values[:, None]
    return _violations_filled(problem, outputs, points, owners)
