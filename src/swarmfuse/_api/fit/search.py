"""Which searches a fit runs, and how their results are put together."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from ..._engine.noise import has_unexpected_noise, with_noise
from ..._engine.result import Result
from ..._engine.results.report import set_params
from ..._engine.solve import Jumps, set_up, solve
from ..._engine.verify.probes import jumps_near, missed_at_start
from ..._methods.local.levenberg import Levenberg
from ..._problem.problem import Problem
from ..._problem.settings import Settings
from . import convergence, losses, screening

_LAST_DESCENT_EVALS = 500
_DESCENT_AFTER_SCREENING = 20
STATISTICS = ("rss", "stderr", "cov", "at_bound", "dof", "ill_conditioned")


def search(squares: Problem, settings: Settings, curve_shape: tuple[int, ...] = ()) -> Result:
    """Fit each curve of a least-squares problem by itself. With `curve_shape`, a long one may be screened."""
    plain = replace(squares, least_squares=None)
    automatic = isinstance(settings.method, str) and settings.method.lower() == "auto"
    if automatic and not plain.constraints and not plain.space.discrete.all():
        try:
            return _by_screening(squares, settings, curve_shape) or _by_descents(squares, settings)
        except Jumps:
            pass
        return _without_derivatives(squares, settings)
    # Descents cannot follow a constraint's edge, so only constraints leave work for a swarm's own polish.
    return _in_two_stages(plain, settings if plain.constraints else replace(settings, polish=False), squares, settings)


def _by_screening(squares: Problem, settings: Settings, shape: tuple[int, ...]) -> Result | None:
    """Many starts on a subsample and one descent on all the data, if that proves to be enough."""
    if not (shape and screening.applies(squares, settings, shape)):
        return None
    if not (found := screening.screen(squares, settings, shape)):
        return None
    method = Levenberg(coded=squares.space.codes is not None, local_evals=_DESCENT_AFTER_SCREENING)
    start = replace(squares, starts=found.x[None, None].astype(np.float64))
    watching = {name: getattr(settings, name) for name in ("callback", "callback_every", "progress")}
    final = solve(start, replace(follow_up(settings, found), method=method, **watching))
    if final.status == "callback":
        return _after(found, final)
    if not screening.bears_out(squares, found, final):
        return None
    result = combined(found, final)
    set_params(squares.space, result)
    return result


def _by_descents(squares: Problem, settings: Settings) -> Result:
    """Levenberg-Marquardt from many starts. Raises `Jumps` if the model needs a search without derivatives."""
    begun = convergence.stored_method(settings)
    if begun not in (None, Levenberg.__name__):
        raise Jumps  # as the call that wrote the checkpoint found
    first = replace(settings, method=Levenberg(coded=squares.space.codes is not None), polish=False)

    def descend(problem: Problem, first: Settings) -> Result:
        run = partial(solve, refuse_jumps=not begun)
        robust = problem.args[0].loss in losses.ROBUST
        return _in_two_stages(problem, first, problem, settings, run) if robust else run(problem, first)

    # One curve with no budget or checkpoint can be searched again, so it need not pay for precautions beforehand.
    may_repeat = not (squares.shape or settings.budgeted or settings.checkpoint)
    result = descend(convergence.hoping_for_no_noise(squares) if may_repeat else squares, first)
    if may_repeat and convergence.is_in_doubt(result):
        onward = replace(settings, seed=result.seed, evaluate=follow_up(settings, result).evaluate)
        best = replace(squares, starts=result.x[None, None].astype(np.float64))
        again = replace(onward, method=first.method, polish=False)
        if jumps_near(with_noise(best)):
            result = _after(result, _without_derivatives(best, onward))
        elif not result.compiled and has_unexpected_noise(best):
            result = _after(result, descend(best, again))
        elif result.compiled and not settings.workers and (missed := missed_at_start(set_up(best, again))):
            result = _after(result, descend(replace(best, **missed), again))
    convergence.withdraw_unless_earned(result)
    return result


def _without_derivatives(squares: Problem, settings: Settings) -> Result:
    """The default method of `minimize`, for a model with jumps."""
    result = _in_two_stages(replace(squares, least_squares=None), replace(settings, polish=False), squares, settings)
    if not squares.shape:
        result["message"] += " The model has jumps, so the standard errors may be far too small."
    return result


def _after(earlier: Result, result: Result) -> Result:
    """The result of a search that went on from an earlier one."""
    result["nfev"] += earlier.nfev
    result.runs["nfev"] = result.runs.nfev + earlier.runs.nfev
    return result


def _in_two_stages(
    searched: Problem, first: Settings, squares: Problem, settings: Settings, run: Callable[..., Result] = solve
) -> Result:
    """A global search, then one descent from its best point, which also gives the statistics."""
    steps = 0 if settings.polish is False or squares.space.discrete.all() else _LAST_DESCENT_EVALS
    if settings.max_evals:
        steps = min(steps, settings.max_evals // 10)
        first = replace(first, max_evals=settings.max_evals - steps)
    found = run(searched, first)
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
