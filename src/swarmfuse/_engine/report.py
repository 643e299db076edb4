"""Turn the outcome of a job into the `Result` that the user reads."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._problem.space import Floats
from .outcome import Outcome
from .prepare import Setup
from .result import Record, Result
from .swarms import Status

_STATUSES = np.array([status.name.lower() for status in Status])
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
    ],
    dtype=object,
)
_INFEASIBLE, _UNUSABLE, _UNSTARTED = range(len(Status), len(_MESSAGES))


def user_values(scores: NDArray[Any], sign: float = 1.0) -> Floats:
    """Undo the kernel's way of holding NaN and infinity."""
    values = scores.astype(np.float64)
    if (odd := scores >= np.finfo(scores.dtype).max).any():
        values[odd] = np.where(scores[odd] == np.inf, np.nan, np.inf)
    return values if sign > 0 else 0.0 - values


def make_result(setup: Setup, outcome: Outcome) -> Result:
    """The best run of each problem, with every run under `runs`. `fun` is the search's own value."""
    problem, runs, columns = setup.problem, setup.settings.runs, outcome.columns
    count, dim = problem.count, problem.space.dim
    space = problem.space if problem.space.low.ndim == 1 else problem.space.part(np.arange(count * runs) // runs)
    broken = columns["record_violation"] if problem.limits else np.zeros_like(columns["record_value"])
    each: dict[str, NDArray[Any]] = {
        "x": space.decode(columns["record_x"], setup.scheme.encoding),
        "fun": user_values(columns["record_value"], problem.sign),
        "violation": user_values(broken),
        "nfev": columns["evals"].copy(),
        "nit": np.maximum(columns["iteration"] - 1, 0),
        "status": _STATUSES[columns["status"]],
        "improved_at": columns["improved_at"].copy(),
        **{name: columns[name].copy() for name in setup.scheme.reports},
        # Only a callback sees a result while the columns still change, and these can be large.
        **{name: columns[name].copy() if setup.settings.callback else columns[name] for name in outcome.digested},
    }
    if setup.settings.history:
        each["history"] = _histories(setup, outcome)
    best: Any = slice(None)
    if runs > 1:
        keys = (columns["evals"] == 0, columns["record_value"], broken)
        best = np.arange(count) * runs + np.lexsort([key.reshape(count, runs) for key in keys])[:, 0]
    found = {name: values[best] for name, values in each.items()}
    found["nfev"] = each["nfev"].reshape(count, runs).sum(axis=1)
    found["nit"] = each["nit"].reshape(count, runs).max(axis=1)

    status = columns["status"][best].astype(np.intp)
    if runs > 1:  # a job that was cut short says so, even if its best run had ended
        every = columns["status"].reshape(count, runs)
        status = np.where(every.max(axis=1) >= Status.MAX_TIME, every.max(axis=1), status)
        status[(every == Status.RUNNING).any(axis=1)] = Status.RUNNING
        found["status"] = _STATUSES[status]
    usable = problem.sign * found["fun"] < np.inf
    found["success"] = usable & (found["violation"] == 0)
    found["converged"] = found["success"] & (status >= Status.TARGET.value) & (status <= Status.STALL.value)
    message = np.where(found["success"], status, np.where(found["violation"] > 0, _INFEASIBLE, _UNUSABLE))
    found["message"] = _MESSAGES[np.where(found["nfev"] == 0, _UNSTARTED, message)]
    if "agreed" in found and problem.shape is None and found["success"][0] and found["agreed"][0] > 1:
        found["message"][0] += f" {found['agreed'][0]} independent searches agree on the best value."

    shape = problem.shape or ()
    if problem.shape is None:
        result = Result(
            {name: values[0].copy() if values.ndim > 1 else values.item(0) for name, values in found.items()}
        )
    else:
        result = Result({name: values.reshape(*shape, *values.shape[1:]) for name, values in found.items()})
    result["runs"] = Record({name: v.reshape(*shape, runs, *(dim,) * (v.ndim - 1)) for name, v in each.items()})
    result.update(seed=setup.settings.seed, device=setup.device.name, compiled=setup.program is not None)
    result.setdefault("history", None)
    return result


def _histories(setup: Setup, outcome: Outcome) -> NDArray[Any]:
    """For each search, rows of (evaluations, best value): one for each improvement, and one for the end."""
    columns = outcome.columns
    ends = [np.arange(setup.searches), columns["evals"], columns["record_value"], columns["record_violation"]]
    notes = np.concatenate([*outcome.notes, np.column_stack(ends)])
    notes[:, 1] = np.minimum(notes[:, 1], columns["evals"][notes[:, 0].astype(np.intp)])
    notes = notes[np.lexsort((notes[:, 2], notes[:, 3], notes[:, 1], notes[:, 0]))]
    histories = np.empty(setup.searches, object)
    for search, rows in enumerate(np.split(notes, np.flatnonzero(np.diff(notes[:, 0])) + 1)):
        rank = np.lexsort((rows[:, 2], rows[:, 3])).argsort()  # swarms of one run each note their own improvements
        kept = rank == np.minimum.accumulate(rank)
        kept[np.argmax(rows[:, 1])] = True
        values = user_values(rows[kept, 2].astype(setup.settings.dtype), setup.problem.sign)
        histories[search] = np.column_stack([rows[kept, 1], values])
    return histories
