"""Turn the outcome of a job into the `Result` that the user reads."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._problem.names import params_at
from ..._problem.open_bounds import has_diverged
from ..._problem.space import Floats, Space, unpacked
from ..plan.prepare import Setup
from ..result import Record, Result
from ..status import Status
from .flags import inexact_searches
from .outcome import Outcome

_STATUSES = np.array(
    [*(status.name.lower() for status in Status), "infeasible", "failed", "failed", "diverged", "inexact"]
)
"""Those of `Status`, then one for each further message. These take the place of "converged"."""
_MESSAGES = np.array(
    [
        "The search is still running.",
        "The target was reached.",
        "The search converged.",
        "The best value did not improve for `stall` iterations.",
        "The budget of iterations was spent.",
        "The budget of evaluations was spent.",
        "The time limit was reached.",
        "The callback stopped the search.",
        "The search was interrupted.",
        "No feasible point was found; x is the one that violates the constraints least.",
        "No point had a usable value: everywhere the objective was NaN or infinite, or a constraint was NaN.",
        "No point has been evaluated.",
        "A variable with an infinite bound ran to the end of its reach: there is no optimum, or it has no effect.",
        "The compiled objective lacked Python's value at some points, so a better one may lie among them.",
    ],
    dtype=object,
)
_INFEASIBLE, _UNUSABLE, _UNSTARTED, _DIVERGED, _INEXACT = np.arange(len(Status), len(_MESSAGES), dtype=np.int8)
_ALLOCATED_VALUES = range(1 << 14, 1 << 23)
_BLOCK = 1 << 13  # values; larger temporaries come from the kernel as new pages, which costs more than the work


def message_of(status: Status) -> str:
    return str(_MESSAGES[status])


def user_values(scores: NDArray[Any], sign: float = 1.0, copy: bool = True) -> Floats:
    """Undo the kernel's way of holding NaN and infinity."""
    values = scores.astype(np.float64, copy=copy)
    if (odd := scores >= np.finfo(scores.dtype).max).any():
        values[odd] = np.where(scores[odd] == np.inf, np.nan, np.inf)
    return values if sign > 0 else np.subtract(0.0, values, out=values)


def _decoded_type(setup: Setup) -> type | None:
    """The type of the array that the user's variables need; None if they fit over the stored points."""
    if setup.problem.space.integer:
        return np.int64
    return None if setup.task.double else np.float64


def allocate_points(setup: Setup) -> NDArray[Any] | None:
    """An array for the runs' points, if they need one. It is filled, because new pages cost more than decoding."""
    kind, dim = _decoded_type(setup), setup.problem.space.dim
    return np.ones((setup.searches, dim), kind) if kind and setup.searches * dim in _ALLOCATED_VALUES else None


def make_result(setup: Setup, outcome: Outcome, consume: bool = False, points: NDArray[Any] | None = None) -> Result:
    """The best run of each problem, with every run under `runs`. `fun` is the search's own value.

    With `consume` the outcome's arrays become the result's, so that a large batch is not held twice. `points` is from
    `allocate_points`.
    """
    problem, runs, columns = setup.problem, setup.settings.runs, outcome.columns
    count = problem.count
    histories = {"history": _histories(setup, outcome)} if setup.settings.history else {}
    if not consume:
        columns = {name: column.copy() for name, column in columns.items()}
    if outcome.statistics and not columns["evals"].all():
        for name in (name for name, empty in outcome.statistics.items() if empty.dtype.kind == "f"):
            columns[name][columns["evals"] == 0] = np.nan
    broken = columns["incumbent_violation"]
    if not problem.constraints:
        broken.fill(0)
    best: Any = slice(None)
    if runs > 1:
        keys = [key.reshape(count, runs) for key in (columns["evals"] == 0, columns["incumbent_value"], broken)]
        first = np.lexsort(keys)[:, 0] if problem.constraints or keys[0].any() else keys[1].argmin(axis=1)
        best = np.arange(count) * runs + first
    columns["iteration"] -= columns["iteration"] > 0
    each: dict[str, NDArray[Any]] = {
        "x": _decoded(setup, columns["incumbent_x"], points),
        "fun": user_values(columns["incumbent_value"], problem.sign, copy=False),
        "violation": user_values(broken, copy=False),
        "nfev": columns["evals"],
        "nit": columns["iteration"],
        "status": columns["status"],
        **{name: columns[name] for name in ("improved_at", *setup.scheme.reports, *outcome.statistics)},
        **histories,
    }
    archive = outcome.archive
    if archive and not problem.space.integer and (setup.scheme.sampler or archive.tallies["out_of_step"].any()):
        archive.exact_points(each["x"], each["fun"], setup.settings.dtype)
    failure = _failures(setup, each)
    if (inexact := inexact_searches(setup, outcome)) is not None:  # one run's gap is in the objective of all
        inexact = np.repeat(inexact.reshape(count, runs).any(axis=1), runs)
        failure[inexact & (failure == 0) & np.isin(columns["status"], (Status.CONVERGED, Status.STALL))] = _INEXACT
    each["status"] = _status_names(columns["status"], failure)
    found = {name: values[best] for name, values in each.items()}
    found["nfev"] = each["nfev"].reshape(count, runs).sum(axis=1)
    found["nit"] = each["nit"].reshape(count, runs).max(axis=1)

    status = columns["status"][best]
    if runs > 1:  # a job that was cut short says so, even if its best run had ended
        every = columns["status"].reshape(count, runs)
        status = np.where(every.max(axis=1) >= Status.MAX_TIME, every.max(axis=1), status)
        status[(every == Status.RUNNING).any(axis=1)] = Status.RUNNING
        found["status"] = _status_names(status, failure[best])
    found["success"] = failure[best] == 0
    found["converged"] = found["success"] & (status >= Status.TARGET.value) & (status <= Status.STALL.value)
    message = np.where(found["success"], status, failure[best])
    found["message"] = _MESSAGES[np.where((found["nfev"] == 0) & (message == _UNUSABLE), _UNSTARTED, message)]
    if "agreed" in found and problem.shape is None and found["success"][0] and found["agreed"][0] > 1:
        found["message"][0] += f" {found['agreed'][0]} independent searches agree on the best value."
    if archive and problem.shape is None:
        found["message"][0] += archive.remarks(setup, int(np.arange(runs)[best][0]))

    shape = problem.shape or ()
    if problem.shape is None:
        result = Result(
            {name: values[0].copy() if values.ndim > 1 else values.item(0) for name, values in found.items()}
        )
    else:
        result = Result({name: values.reshape(*shape, *values.shape[1:]) for name, values in found.items()})
    result["runs"] = Record({name: v.reshape(*shape, runs, *v.shape[1:]) for name, v in each.items()})
    result.update(seed=setup.settings.seed, device=setup.device.name, compiled=setup.program is not None)
    result.setdefault("history", None)
    if archive and archive.has_table:
        result["evaluations"] = archive.table(setup, consume)
    if archive and len(archive.unranked):
        result["unranked"] = archive.parts(archive.unranked)[:3]
    set_params(problem.space, result)
    return result


def withdraw(result: Result, index: int) -> None:
    """Python does not bear out the answer to a problem, so no rule that ended its search has been met."""
    changes = {"status": "inexact", "converged": False, "success": False, "message": _MESSAGES[_INEXACT]}
    if np.ndim(result.converged):
        if result.converged.flat[index]:
            for name, value in changes.items():
                result[name].flat[index] = value
    elif result.converged:
        result.update(changes)


def judge_front(result: Result, space: Space) -> None:
    """Settle `success` by a front's own rows, since the incumbent of a search need not be among them."""
    usable = (result.violation == 0) & (result.fun < np.inf).all(axis=1)
    diverged = space.is_open and has_diverged(space, result.x[usable]).any()
    settled = result.status in ("converged", "stall", "diverged")
    result["success"] = bool(usable.any() and not diverged and result.status != "inexact")
    if diverged:
        result.update(status="diverged" if settled else result.status, message=_MESSAGES[_DIVERGED])
    elif result.success and settled:
        result.update(status="stall", message="The front stopped improving.")
    elif result.success and result.message == _MESSAGES[_DIVERGED]:
        result["message"] = message_of(Status[result.status.upper()])
    elif (result.violation == 0).any() and not usable.any():
        result.update(status="failed" if settled else result.status, message=_MESSAGES[_UNUSABLE])


def set_params(space: Space, result: Result) -> None:
    """Give the values of `x` by name, if the variables have names. Whatever changes `x` calls this again."""
    if space.entries:
        for record in (result, result.runs):
            record["params"] = params_at(space.entries, record.x)


def _failures(setup: Setup, each: dict[str, NDArray[Any]]) -> NDArray[np.int8]:
    """For each search, the number of the message that says why its point is no answer, or 0."""
    problem, failure = setup.problem, np.zeros(setup.searches, np.int8)
    if problem.space.is_open:
        space = problem.space.part(np.arange(setup.searches) // setup.settings.runs)
        failure[has_diverged(space, each["x"]) & (each["status"] != Status.TARGET)] = _DIVERGED
    failure[~(each["fun"] < np.inf if problem.sign > 0 else each["fun"] > -np.inf)] = _UNUSABLE
    if problem.constraints:
        failure[np.isnan(each["violation"])] = _UNUSABLE
        failure[each["violation"] > 0] = _INFEASIBLE
    return failure


def _status_names(status: NDArray[Any], failure: NDArray[np.int8]) -> NDArray[Any]:
    """Searches may agree on a point that is no answer, and are then not called converged."""
    if failure.any():
        status = np.where((failure > 0) & (status == Status.CONVERGED), failure, status)
    return _STATUSES.take(status)


def _decoded(setup: Setup, points: NDArray[Any], x: NDArray[Any] | None) -> NDArray[Any]:
    """The user's variables, written into `x`, or over the stored points where they fit."""
    space, step = setup.problem.space, max(_BLOCK // setup.problem.space.dim, 1)
    if x is None:
        kind = _decoded_type(setup)
        x = np.empty((len(points), space.dim), kind) if kind else points
    if space.is_cube and space.family == "box" and space.codes is None:
        x[...], low, high = points, float(space.low[0]), float(space.high[0])
        return x if low <= float(points.min()) and float(points.max()) <= high else x.clip(low, high, out=x)
    if setup.scheme.encoding == "bits":
        x[...] = unpacked(points, space.dim)
        return x
    for first in range(0, len(points), step):
        block = points[first : first + step]
        part = space if space.low.ndim == 1 else space.part(np.arange(first, first + len(block)) // setup.settings.runs)
        x[first : first + step] = part.decode(block, setup.scheme.encoding)
    return x


def _histories(setup: Setup, outcome: Outcome) -> NDArray[Any]:
    """For each search, rows of (evaluations, best value): one for each improvement, and one for the end."""
    columns = outcome.columns
    ends = [np.arange(setup.searches), columns["evals"], columns["incumbent_value"], columns["incumbent_violation"]]
    entries = np.concatenate([*outcome.history, np.column_stack(ends)])
    entries[:, 1] = np.minimum(entries[:, 1], columns["evals"][entries[:, 0].astype(np.intp)])
    entries = entries[np.lexsort((entries[:, 2], entries[:, 3], entries[:, 1], entries[:, 0]))]
    histories = np.empty(setup.searches, object)
    for search, rows in enumerate(np.split(entries, np.flatnonzero(np.diff(entries[:, 0])) + 1)):
        rank = np.lexsort((rows[:, 2], rows[:, 3])).argsort()  # swarms of one run each note their own improvements
        kept = rank == np.minimum.accumulate(rank)
        kept[np.argmax(rows[:, 1])] = True
        values = user_values(rows[kept, 2].astype(setup.settings.dtype), setup.problem.sign)
        histories[search] = np.column_stack([rows[kept, 1], values])
    return histories
