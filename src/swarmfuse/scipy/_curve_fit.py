"""`curve_fit` with a global search. SciPy checks the arguments and makes what is returned, so its contract holds."""

from __future__ import annotations

import contextlib
import math
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import optimize

from .._api.fit import fit, losses
from .._api.fit.parameters import signature_of
from .._engine.result import Result
from .._engine.warnings import warn
from .._problem.space import Floats

_CURABLE = ("Optimal parameters not found", "Residuals are not finite in the initial point")
_CLEARLY = 1e-6  # the share of the loss that another minimum must save, to take the place of the one near `p0`
_PYTHON_EVALS = 500  # for each parameter: where the search of a model that does not compile is cut short
_EXACT = 1e-12  # a loss below this share of the data's own scatter is an exact fit


class _Local(NamedTuple):
    """One call of SciPy's function."""

    outcome: tuple[Any, ...] | Exception
    loss: float
    warnings: list[warnings.WarningMessage]
    nfev: int = 0


def curve_fit(
    f: Callable[..., Any],
    xdata: Any,
    ydata: Any,
    p0: Any = None,
    sigma: Any = None,
    absolute_sigma: bool = False,
    check_finite: bool | None = None,
    bounds: Any = (-math.inf, math.inf),
    method: str | None = None,
    jac: Any = None,
    *,
    full_output: bool = False,
    nan_policy: str | None = None,
    **kwargs: Any,
) -> tuple[Any, ...]:
    """SciPy's `curve_fit`, with the same arguments and return values, which also searches beyond `p0`.

    It returns SciPy's own fit from `p0`, unless `swarmfuse.fit` finds a clearly lower loss within `bounds`. Then it
    returns SciPy's fit from that point. With `full_output`, `nfev` counts the evaluations of all these searches.
    """
    loss = {"loss": kwargs.get("loss", "linear"), "f_scale": kwargs.get("f_scale", 1.0)}
    shared = {"check_finite": check_finite, "bounds": bounds, "method": method, "jac": jac, "nan_policy": nan_policy}

    def from_start(start: Any) -> _Local:
        with warnings.catch_warnings(record=True, action="always") as told:
            try:
                found = optimize.curve_fit(
                    f, xdata, ydata, start, sigma, absolute_sigma, full_output=True, **shared, **kwargs
                )
            except (RuntimeError, ValueError) as error:
                if not str(error).startswith(_CURABLE):
                    raise
                return _Local(error, math.inf, told)
        return _Local(found, _loss(found[2]["fvec"], **loss), told, found[2]["nfev"])

    best = from_start(p0)
    nfev = best.nfev
    if callable(loss["loss"]):
        warn("With a function as loss, curve_fit cannot search beyond p0.", optimize.OptimizeWarning)
    else:
        x, y, errors = _points(xdata, ydata, sigma, nan_policy == "omit")
        found = _search(f, x, y, errors, *_box_and_start(f, bounds, p0), loss)
        enough = best.loss * (1 - _CLEARLY) - _EXACT * _scatter(y, errors)
        nfev += found.nfev if found else 0
        if found and found.success and found.fun < enough:
            other = from_start(found.x)
            best, nfev = other if other.loss < enough else best, nfev + other.nfev
    for told in best.warnings:
        warnings.warn(told.message, stacklevel=2)
    if isinstance(best.outcome, Exception):
        raise best.outcome
    best.outcome[2]["nfev"] = nfev
    return best.outcome if full_output else best.outcome[:2]


def _loss(residuals: Floats, loss: Any, f_scale: float) -> float:
    with np.errstate(all="ignore"):
        squares = np.square(residuals)
        if loss in losses.ROBUST:
            squares = f_scale**2 * losses.robust(loss, squares / f_scale**2)[0]
        return float(total) if (total := np.sum(squares)) < math.inf else math.inf


def _scatter(y: Floats, sigma: Floats | None) -> float:
    variances = 1.0 if sigma is None else np.diag(sigma) if sigma.ndim == 2 else sigma**2
    with np.errstate(all="ignore"):
        return float(np.sum((y - y.mean()) ** 2 / variances))


def _points(xdata: Any, ydata: Any, sigma: Any, omit: bool) -> tuple[Any, Floats, Floats | None]:
    """The data that SciPy has fitted."""
    x = np.asarray(xdata, float) if isinstance(xdata, list | tuple | np.ndarray) else xdata
    y, errors = np.asarray(ydata, float), None if sigma is None else np.asarray(sigma, float)
    if errors is not None:
        errors = np.abs(errors).reshape(()) if errors.size == 1 else np.abs(errors) if errors.ndim == 1 else errors
    if omit and isinstance(x, np.ndarray) and x.shape[-1:] == y.shape:
        kept = ~(np.isnan(x).reshape(-1, y.size).any(axis=0) | np.isnan(y))
        return x[..., kept], y[kept], None if errors is None else errors[np.ix_(*[kept] * errors.ndim)]
    return x, y, errors


def _box_and_start(f: Callable[..., Any], bounds: Any, p0: Any) -> tuple[Floats, Floats]:
    """Without `p0` a parameter starts at 1, or in the middle of its bounds, or 1 inside its only bound."""
    count = len(signature_of(f).positional) if p0 is None else np.size(p0)
    sides = (bounds.lb, bounds.ub) if isinstance(bounds, optimize.Bounds) else bounds
    low, high = (np.broadcast_to(np.asarray(side, float), count) for side in sides)
    if p0 is None:
        below, above = np.isfinite(low), np.isfinite(high)
        with np.errstate(invalid="ignore"):
            p0 = np.select([below & above, below, above], [(low + high) / 2, low + 1, high - 1], 1.0)
    return np.column_stack([low, high]), np.ravel(p0).astype(float)


def _search(
    f: Callable[..., Any], x: Any, y: Floats, sigma: Any, box: Floats, start: Floats, loss: dict[str, Any]
) -> Result | None:
    """The same for the same data. There is none for fewer points than parameters, where many fits are exact."""
    if y.size == 1:
        y = np.broadcast_to(y.ravel(), np.size(_or_nan(f, x, (), None, *start)))
    if y.size < len(start):
        return None
    search: Callable[..., Result] = partial(
        fit, ydata=y, bounds=box, sigma=sigma, x0=start, seed=0, progress=False, **loss
    )
    with warnings.catch_warnings(action="ignore"):  # of the model, at points that the user never asked about
        with contextlib.suppress(Exception):  # it does not compile, or it raises somewhere
            return search(f, x, evaluate="compiled")
        try:
            model, most = partial(_or_nan, f, x, y.shape), _PYTHON_EVALS * len(start)
            return search(model, None, evaluate="python", callback=lambda so_far: so_far.nfev > most, callback_every=10)
        except (ValueError, TypeError) as error:
            failure = error
    warn(f"curve_fit cannot search beyond p0: {failure}", optimize.OptimizeWarning)
    return None


def _or_nan(f: Callable[..., Any], x: Any, shape: tuple[int, ...], _: None, /, *params: Any) -> Any:
    """A model that works near `p0` may raise elsewhere, which must not end a program that ran with SciPy."""
    try:
        return np.asarray(f(x, *params), float) + np.zeros(shape)
    except Exception:
        return np.full(shape, np.nan)
