"""The result of a search with several objectives."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ..._engine import display
from ..._engine.result import Record, Result
from ..._engine.results.report import judge_front
from ..._problem.names import params_at
from ..._problem.problem import Problem
from ..._problem.space import Floats
from .selection import evenly_spread, non_dominated

if TYPE_CHECKING:
    import pandas

_Rows = tuple[Any, Floats, Floats]  # variables, objectives and violations
_COMMON = ("success", "status", "message", "nfev", "nit", "seed", "device", "compiled", "profile")


class Front(Result):
    """A Pareto front: points of which none is better than another in every objective.

    The rows are in the order of the first objective. If no point is feasible, there is one row: the point that violates
    the constraints least. The fields `success`, `status`, `message`, `nfev`, `nit`, `seed`, `device` and `compiled` are
    those of any `Result`.

    Attributes:
        x: A row of variables for each point.
        fun: A row of objectives for each point.
        violation: Each point's violation of the constraints.
        params (Any): With named variables, an array for each name, with an entry for each point.
        objectives (int): The number of objectives.
        converged: Whether the front stopped improving, and a separate search from each of its points then failed to
            improve that point by a thousandth of the front's extent. `status` is then "converged", and otherwise
            a front that stopped improving has "stall".
        runs: Each run's own `x`, `fun`, `nfev`, `nit` and `status`. The front is the best of all their points.
    """

    def to_pandas(self) -> pandas.DataFrame:
        """A row for each point, with a column for each variable, for each objective, and for the violation."""
        import pandas

        return pandas.DataFrame(dict(columns(self)))


Result._kinds["objectives"] = Front


def columns(front: Front) -> list[tuple[str, Any]]:
    """The titles and the values of a table of the front. A `Choice` of strings shows its strings."""
    params = front.get("params") or {"x": front.x}
    tables = (values.reshape(len(values), math.prod(values.shape[1:])) for values in params.values())
    variables = [column for values in tables for column in values.T]
    table = list(zip(display.entry_names(front), variables, strict=True))
    table += [(f"fun[{k}]", values) for k, values in enumerate(front.fun.T)]
    return [
        *table,
        ("violation" if "violation" not in dict(table) else "violation of the constraints", front.violation),
    ]


def front_of(result: Result, problem: Problem, points: int) -> Front:
    """The front in the engine's result, which holds each run's pool."""
    runs = [_run_front(result.runs, run, problem) for run in range(len(result.runs.nfev))]
    if "unranked" in result:
        runs = [_with_unranked(rows, run, result.unranked, problem) for run, rows in enumerate(runs)]
    x, f, violation = (np.concatenate(part) for part in zip(*runs, strict=True))
    kept = np.lexsort(f.T[::-1]) if len(runs) == 1 else _best(f, violation)
    kept = kept[evenly_spread(f[kept], points)]
    front = Front(objectives=problem.objectives, converged=False)
    set_points(front, problem, x[kept], f[kept], violation[kept])
    front.update({name: result[name] for name in _COMMON if name in result})
    statuses = np.where(result.runs.status == "converged", "stall", result.runs.status)
    front.runs = Record(x=_ragged(run[0] for run in runs), fun=_ragged(run[1] for run in runs))
    front.runs.update(nfev=result.runs.nfev, nit=result.runs.nit, status=statuses)
    judge_front(front, problem.space)
    return front


def set_points(front: Front, problem: Problem, x: Any, f: Floats, violation: Floats) -> None:
    front.update(x=x, fun=f, violation=violation)
    if problem.space.entries:
        front.params = params_at(problem.space.entries, x)


def _run_front(runs: Record, run: int, problem: Problem) -> _Rows:
    """A run's first front, or else its least violating point, or nothing if no point had usable values."""
    violation = runs.pool_violation[run]
    places = runs.pool_order[run][: max(runs.front_size[run], 1) if runs.nfev[run] else 0]
    places = places[violation[places] < np.finfo(violation.dtype).max]
    if not runs.front_size[run]:
        places = places[violation[places] > 0]  # a generation that has not been sorted yet is in no order
    x = problem.space.decode(runs.pool_x[run].reshape(-1, problem.space.dim)[places], "box")
    f = runs.pool_f[run].reshape(problem.objectives, -1)[:, places].T
    return x, np.array(f, np.float64, order="C"), violation[places].astype(np.float64)


def _with_unranked(rows: _Rows, run: int, unranked: tuple[Any, Floats, Floats], problem: Problem) -> _Rows:
    """A run's front, with the results of the generation that was under way."""
    searches, x, outputs = unranked
    f, violation = (outputs[:, problem.outputs.slices[name]] for name in ("objectives", "violation"))
    own = (searches == run) & ~np.isnan(np.hstack([f, violation])).any(axis=1)
    added = x[own].astype(rows[0].dtype), f[own], violation[own].sum(axis=1)
    x, f, violation = map(np.concatenate, zip(rows, added, strict=True))
    kept = _best(f, violation)
    return x[kept], f[kept], violation[kept]


def _best(f: Floats, violation: Floats) -> NDArray[np.intp]:
    """The feasible rows that no other dominates, or else the one that violates the constraints least."""
    feasible = np.flatnonzero(violation == 0)
    return feasible[non_dominated(f[feasible])] if len(feasible) else np.argsort(violation)[:1]


def _ragged(arrays: Any) -> Any:
    return np.fromiter(arrays, object)
