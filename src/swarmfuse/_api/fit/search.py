"""Which searches a fit runs, and how their results are put together."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..._engine.result import Result
from ..._engine.results.report import set_params
from ..._engine.solve import solve
from ..._methods.local.levenberg import Levenberg
from ..._problem.problem import Problem
from ..._problem.settings import Settings
from . import losses

_LAST_DESCENT_EVALS = 500
STATISTICS = ("rss", "stderr", "cov", "at_bound", "dof", "ill_conditioned")


def search(squares: Problem, settings: Settings) -> Result:
    """Fit each curve of a least-squares problem by itself."""
    plain, robust = replace(squares, least_squares=None), squares.args[0].loss in losses.ROBUST
    automatic = isinstance(settings.method, str) and settings.method.lower() == "auto"
    if automatic and not plain.constraints and not plain.space.discrete.all():
        first = replace(settings, method=Levenberg(coded=plain.space.codes is not None), polish=False)
        return _in_two_stages(squares, first, squares, settings) if robust else solve(squares, first)
    # Descents cannot follow a constraint's edge, so only constraints leave work for a swarm's own polish.
    return _in_two_stages(plain, settings if plain.constraints else replace(settings, polish=False), squares, settings)


def _in_two_stages(searched: Problem, first: Settings, squares: Problem, settings: Settings) -> Result:
    """A global search, then one descent from its best point, which also gives the statistics."""
    steps = 0 if settings.polish is False or squares.space.discrete.all() else _LAST_DESCENT_EVALS
    if settings.max_evals:
        steps = min(steps, settings.max_evals // 10)
        first = replace(first, max_evals=settings.max_evals - steps)
    found = solve(searched, first)
    # A compiled descent is over in a moment, so it may follow even a time limit.
    stopped = np.isin(found.status, ("callback",) if found.compiled else ("callback", "max_time"))
    if stopped.any() or np.all(found.status == "target"):
        steps = 0
    starts = np.reshape(found.x, (squares.count, 1, -1)).astype(np.float64)
    last = replace(
        follow_up(settings, found), method=Levenberg(coded=squares.space.codes is not None, local_evals=1 + steps)
    )
    left_out = np.ravel(found.nfev) == 0 if squares.shape and not found.nfev.all() else None
    descents = replace(squares, args=(squares.args[0]._replace(bend=1.0),), starts=starts, skipped=left_out)
    try:
        refined = solve(descents, last)
    except KeyboardInterrupt as interrupt:
        vars(interrupt)["result"] = found  # the descents have not reached every curve, as the search had
        raise
    result = combined(found, refined)
    set_params(squares.space, result)
    return result


def follow_up(settings: Settings, found: Result) -> Settings:
    """The options of a further search, which evaluates the model as the first did."""
    return Settings(
        evaluate=settings.evaluate if found.compiled or settings.evaluate != "auto" else "python",
        **{name: getattr(settings, name) for name in ("dtype", "fast_math", "workers", "chunk_size")},
        **{name: found[name] for name in ("seed", "device")},
    )


def combined(found: Result, refined: Result) -> Result:
    """The first stage's account of the search, with the second's point. Its start was already counted."""
    runs, added = found.runs, refined.nfev - (refined.nfev > 0)
    winner = np.expand_dims(np.lexsort((runs.fun, runs.violation))[..., 0], -1)
    is_winner = np.arange(runs.fun.shape[-1]) == winner
    runs["nfev"] = runs.nfev + is_winner * np.expand_dims(added, -1)
    for name in (name for name in ("x", "fun", "violation", *STATISTICS) if name in refined):
        if name in runs:
            runs[name][is_winner] = np.reshape(refined[name], (-1, *runs[name].shape[is_winner.ndim :]))
        found[name] = refined[name]
    found["nfev"] = found.nfev + added
    if found.history is not None:
        for place in map(tuple, np.argwhere(is_winner)):
            runs.history[place] = np.vstack([runs.history[place], [runs.nfev[place], runs.fun[place]]])
        best = runs.history[is_winner].reshape(winner.shape[:-1])
        found["history"] = best[()]
    return found
