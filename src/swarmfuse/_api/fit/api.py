"""`fit`: which searches run, and how their results are put together."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Unpack

import numpy as np
from numpy.typing import NDArray

from ..._engine.result import Result
from ..._engine.results.report import set_params
from ..._engine.solve import solve
from ..._methods import resolve
from ..._methods.local.levenberg import Levenberg
from ..._problem import checks
from ..._problem.problem import Problem, check_objective
from ..._problem.settings import Settings, parse_settings
from ..options import Options
from . import losses
from .inputs import parse_fit
from .result import FitResult, fit_result

_LAST_DESCENT_EVALS = 500
_STATISTICS = ("rss", "stderr", "cov", "at_bound", "dof")
_TOO_FEW = "There are fewer points than parameters."
_UNUSABLE = (
    "No point had a usable value: look for NaN from the model or a constraint, infinite ydata, NaN in xdata,"
    " a sigma of 0, or negative counts."
)


def fit(
    model: Callable[..., Any],
    xdata: Any,
    ydata: Any,
    bounds: Any,
    sigma: Any = None,
    absolute_sigma: bool = False,
    *,
    loss: str = "linear",
    f_scale: float = 1.0,
    **options: Unpack[Options],
) -> FitResult:
    """Find the parameters within `bounds` for which `model(xdata, *params)` fits `ydata` best, with no start needed.

    The result's `x` holds the parameters and `fun` the loss. It has the further fields `rss`, `stderr`, `cov`,
    `at_bound` and `dof`, which the manual's page on fitting explains.

    Args:
        model: A function of `xdata` and the parameters, as for SciPy's `curve_fit`. It returns an array `(n,)`.
        xdata: Whatever the model takes, such as an array `(n,)` or `(k, n)`. Numbers reach the model as a float array.
            A DataFrame or any other object reaches it as it is.
        ydata: One curve `(n,)`, or a batch of curves `(..., n)`. NaN or a masked entry is a missing point.
        bounds: An entry for each parameter, as for `minimize`. (`curve_fit` takes `(lows, highs)` instead.)
        sigma: The errors of `ydata`: one number, an array `(n,)`, or for a single curve a covariance `(n, n)`.
        absolute_sigma: If false, `cov` is scaled by `fun / dof`. If true, `sigma` is taken at face value.
        loss: "linear", "poisson", or one of the robust losses "soft_l1", "huber", "cauchy" and "arctan".
        f_scale: The size of residual beyond which a robust loss discounts a point.
        **options: Any of the keywords that `Options` describes. Each start in `x0` is followed to its end, beside
            the random starts. A constraint is a function of one array, which holds the parameters.
    """
    check_objective(model, "the model")
    settings = parse_settings(options)
    if settings.evaluate == "device":
        raise ValueError("fit cannot use evaluate='device': use 'auto', 'compiled', 'python' or 'vectorized'")
    checks.choice("loss", loss, losses.LOSSES)
    curve = losses.Curve(model, (), ydata, xdata, sigma, None, True, loss, checks.positive("f_scale", f_scale))
    absolute_sigma = checks.flag("absolute_sigma", absolute_sigma) or loss == "poisson"
    resolve(settings.method)
    squares = parse_fit(curve, bounds, settings, absolute_sigma)
    plain = replace(squares, least_squares=None)

    try:
        result = _search(plain, squares, loss in losses.ROBUST, settings)
    except KeyboardInterrupt as interrupt:
        if (so_far := getattr(interrupt, "result", None)) and "dof" in so_far:
            _explain_failed_rows(so_far)
        raise
    _explain_failed_rows(result)
    return fit_result(result, squares, absolute_sigma)


def _search(plain: Problem, squares: Problem, robust: bool, settings: Settings) -> Result:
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
    last = Settings(
        method=Levenberg(coded=squares.space.codes is not None, local_evals=1 + steps),
        evaluate=settings.evaluate if found.compiled or settings.evaluate != "auto" else "python",
        **{name: getattr(settings, name) for name in ("dtype", "fast_math", "workers", "chunk_size")},
        **{name: found[name] for name in ("seed", "device")},
    )
    descents = replace(squares, args=(squares.args[0]._replace(bend=1.0),), starts=starts)
    begun = np.flatnonzero(found.nfev)
    if partial := squares.shape and len(begun) < squares.count:
        descents = descents.part(0, int(begun.max(initial=0)) + 1)
    try:
        refined = solve(descents, last)
    except KeyboardInterrupt as interrupt:
        vars(interrupt)["result"] = found  # the descents have not reached every curve, as the search had
        raise
    result = _combined(found, _padded(refined, found, begun) if partial else refined)
    set_params(squares.space, result)
    return result


def _padded(refined: Result, found: Result, begun: NDArray[np.intp]) -> Result:
    """The descents of a batch's first curves, as a whole batch. The curves that a stop left out stay as they were."""
    shape, whole = found.nfev.shape, Result()
    for name in ("x", "fun", "violation", "nfev", *_STATISTICS):
        tail = refined[name].shape[1:]
        kind = refined[name].dtype
        rows = np.full((found.nfev.size, *tail), np.nan if kind.kind == "f" else 0, kind)
        if name in found:
            rows[...] = 1 if name == "nfev" else np.reshape(found[name], rows.shape)
        rows[begun] = refined[name][begun]
        whole[name] = rows.reshape(*shape, *tail)
    return whole


def _combined(found: Result, refined: Result) -> Result:
    """The first stage's account of the search, with the second's point. Its start was already counted."""
    runs, added = found.runs, refined.nfev - 1
    winner = np.expand_dims(np.lexsort((runs.fun, runs.violation))[..., 0], -1)
    is_winner = np.arange(runs.fun.shape[-1]) == winner
    runs["nfev"] = runs.nfev + is_winner * np.expand_dims(added, -1)
    for name in ("x", "fun", "violation", *_STATISTICS):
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


def _explain_failed_rows(result: Result) -> None:
    """Nothing checks a batch's rows beforehand, and the kernel fits whatever points a row has, however few."""
    if not np.ndim(result.dof):
        return
    if not result.success.all():
        result.message[~result.success & ~(result.violation > 0) & (result.nfev > 0)] = _UNUSABLE
    if (short := (result.dof < 0) & result.success).any():
        result.success[short] = result.converged[short] = False
        result.fun[short] = result.rss[short] = np.nan
        result.message[short] = _TOO_FEW
