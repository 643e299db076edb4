"""`fit`: it checks the call, runs the search, and completes the result."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, Unpack

import numpy as np
from numpy.typing import NDArray

from ..._engine.effects import with_effects
from ..._engine.result import Result
from ..._methods import resolve
from ..._problem.settings import parse_settings
from ..options import Options
from .errors import complete_errors
from .inputs import parse_fit
from .labels import Data
from .parsed import ParsedFit
from .result import FitResult
from .search import search, search_again
from .shared import search_shared

_TOO_FEW = "There are fewer points than parameters."
_SKIPPED = "The curve is masked, or has no points."
_UNUSABLE = (
    "No point had a usable value: look for NaN from the model or a constraint, infinite ydata, a sigma of 0,"
    " or negative counts."
)


@with_effects
def fit(
    model: Callable[..., Any],
    xdata: Any,
    ydata: Any,
    bounds: Any = None,
    sigma: Any = None,
    absolute_sigma: bool = False,
    *,
    loss: str = "linear",
    f_scale: float = 1.0,
    shared: str | Sequence[str] | None = None,
    mask: Any = None,
    dim: str | int | Sequence[str | int] | None = None,
    diff_step: float | None = None,
    **options: Unpack[Options],
) -> FitResult:
    """Find the parameters within `bounds` for which `model(xdata, *params)` fits `ydata` best, with no start needed.

    The result's `params` holds the parameters by name, `x` holds them in the model's order, and `fun` is the loss. It
    has the further fields `rss`, `stderr`, `cov`, `at_bound` and `dof`, which the manual's page on fitting explains.

    Args:
        model: A function of `xdata` and the parameters, as for SciPy's `curve_fit`. It returns one curve: an array of
            any shape, real or complex.
        xdata: Whatever the model takes, such as an array `(n,)` or `(k, n)`. Numbers reach the model as a float array,
            and so do dates and durations. NaN or NaT marks a missing point. A DataFrame or any other object reaches the
            model as it is.
        ydata: One curve, or a batch of curves along leading axes. It may be a DataArray, a Series or a DataFrame. NaN
            or a masked entry is a missing point.
        bounds: A dictionary by the names in the model's signature, in any order; a list with an entry for each
            parameter; or lmfit's `Parameters`. The entries are as for `minimize`. A parameter that is left out has no
            bounds if `x0` gives it a start, and otherwise keeps its default. (`curve_fit` takes `(lows, highs)`.)
        sigma: The errors of `ydata`: one number, an array that broadcasts to a curve, or for a single real curve of `n`
            points a covariance `(n, n)`.
        absolute_sigma: If false, `cov` is scaled by `fun / dof`. If true, `sigma` is taken at face value.
        loss: "linear", "poisson", or one of the robust losses "soft_l1", "huber", "cauchy" and "arctan".
        f_scale: The size of residual beyond which a robust loss discounts a point.
        shared: The name or names of the parameters that have one value for all curves of the batch.
        mask: A boolean array with the shape of the batch. Only the curves where it is true are fitted.
        dim: The axis or axes of `ydata` along which a curve runs, by name or number. By default they are the last,
            or for labelled data those of `xdata`.
        diff_step: For a model that runs in Python, the step of finite differences, relative to each parameter. By
            default the steps adapt to the model's noise and curvature.
        **options: Any of the keywords that `Options` describes. Each start in `x0` is followed to its end, beside
            the random starts. A constraint is a function of all the parameters by name, or of one array of them.
    """
    settings = parse_settings(options)
    resolve(settings.method)
    data = Data(xdata, ydata, sigma, mask, dim)
    parsed = parse_fit(
        model,
        data,
        bounds,
        settings,
        absolute_sigma=absolute_sigma,
        loss=loss,
        f_scale=f_scale,
        shared=shared,
        diff_step=diff_step,
    )
    result, deadline = None, time.monotonic() + settings.time_limit
    try:
        result = search_shared(parsed) if parsed.shared else search(parsed.problem, settings, parsed.curve_shape)
        while missed := result.pop("missed", None):  # intervals need the differences too
            parsed = replace(parsed, problem=replace(parsed.problem, **missed))
            result = _again(result, parsed, deadline)
        return _completed(result, parsed)
    except KeyboardInterrupt as interrupt:
        if (so_far := result or getattr(interrupt, "result", None)) and "dof" in so_far:
            vars(interrupt)["result"] = _completed(so_far, parsed, interrupted=True)
        raise


def _again(result: Result, parsed: ParsedFit, deadline: float) -> Result:
    """A second search, in the time that is left."""
    left = max(deadline - time.monotonic(), 1e-6) if deadline < np.inf else None
    settings = replace(parsed.settings, timeout=left)
    if parsed.shared:
        return search_shared(replace(parsed, settings=settings), result)
    return search_again(result, parsed.problem, settings)


def _completed(result: Result, parsed: ParsedFit, interrupted: bool = False) -> FitResult:
    factors = complete_errors(result, parsed, interrupted)
    if parsed.problem.shape:
        _explain_failed_rows(result, parsed)
    if parsed.labels:
        result["labels"] = parsed.labels
    return FitResult._of(result, parsed, factors)


def _explain_failed_rows(result: Result, parsed: ParsedFit) -> None:
    """Nothing checks a batch's rows beforehand, and the kernel fits whatever points a row has, however few."""
    if not result.success.all():
        unusable = ~(result.fun < np.inf) & ~(result.violation > 0) & (result.nfev > 0)
        result.message[unusable] = _UNUSABLE
        if (hopeless := unusable & ~np.isin(result.status, ("max_time", "callback", "interrupted"))).any():
            _leave_out(result, hopeless, "failed", _UNUSABLE)
    if (short := (result.dof < 0) & (result.fun < np.inf)).any():
        result.success[short] = result.converged[short] = False
        result.fun[short] = result.rss[short] = np.nan
        _leave_out(result, short, "failed", _TOO_FEW)
    if parsed.problem.skipped is not None:
        skipped = parsed.problem.skipped.reshape(short.shape)
        result.dof[skipped] = result.violation[skipped] = 0
        _leave_out(result, skipped, "skipped", _SKIPPED)


def _leave_out(result: Result, curves: NDArray[np.bool_], status: str, message: str) -> None:
    """These curves have no parameters: NaN, or None where the values are not numbers."""

    def blanked(values: NDArray[Any]) -> NDArray[Any]:
        numeric = values.dtype.kind in "fi"
        values = values.astype(np.float64 if numeric else object, copy=False)
        values[curves] = np.nan if numeric else None
        return values

    result.message[curves], result.at_bound[curves] = message, False
    for record in (result, result.runs):
        record.status[curves] = status
        record["x"] = blanked(record.x)
        record["params"] = {name: blanked(values) for name, values in record.params.items()}
