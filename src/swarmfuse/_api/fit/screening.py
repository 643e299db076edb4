"""Find the basin of a long curve's fit on a subsample, where that can be shown to lose nothing.

A subsample can miss a narrow feature, or rank two minima wrongly. So its result stands only if no other minimum comes
near it, if it tells as much about each parameter as its size promises, and if all the data leave no narrow residual.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..._engine.objective import quiet_arithmetic
from ..._engine.result import Result
from ..._engine.solve import solve
from ..._methods.local.levenberg import Screening
from ..._problem.problem import Problem
from ..._problem.settings import Settings
from ..._problem.space import Floats
from . import losses

_POINTS = 16_384
_LEAST_STRIDE = 8
_LEAD = 1.25  # of the next best minimum's loss over the best
_FURTHEST = 5.0  # from the subsample's parameters to the final ones, in its standard errors
_ERROR_RATIO = 1.15  # by which its errors may differ from those that its size promises
_OUTLIER = 14.0  # beyond 2 ln(count), for a squared normal number: one chance in some thousands


def applies(squares: Problem, settings: Settings, shape: tuple[int, ...]) -> bool:
    """Whether this is one plain search of a long curve of this `shape`, whose `xdata` has a value for every point."""
    curve = squares.args[0]
    is_watched = settings.history or settings.checkpoint or settings.profile or settings.workers
    is_limited = settings.budgeted or settings.timeout or settings.stall or settings.target is not None
    if squares.shape or is_watched or is_limited or settings.runs > 1 or settings.polish is False:
        return False
    if settings.device not in ("auto", "cpu") or settings.evaluate not in ("auto", "compiled"):  # a GPU has no need
        return False
    is_plain = curve.numeric and curve.loss == "linear" and curve.whitening is None
    is_long = np.size(curve.ydata) == np.prod(shape) >= _LEAST_STRIDE * _POINTS
    if not (is_plain and is_long and curve.xdata.shape[-len(shape) :] == shape):
        return False
    return not (squares.space.discrete.any() or np.isnan(curve.ydata).any())


def screen(squares: Problem, settings: Settings, shape: tuple[int, ...]) -> Result | None:
    """The fit to one random point from each stretch of the curve, if its starts agree and it has no rival."""
    curve = squares.args[0]
    stride = len(curve.ydata) // _POINTS
    chosen = np.arange(_POINTS) * len(curve.ydata) // _POINTS + np.random.default_rng(0).integers(stride, size=_POINTS)
    leading = curve.xdata.shape[: -len(shape)]
    xdata = curve.xdata.reshape(*leading, -1)[..., chosen].reshape(*leading, -1, *[1] * (len(shape) - 1))
    sigma = None if curve.sigma is None else np.broadcast_to(curve.sigma, curve.ydata.shape)[chosen]
    subsample = replace(squares, args=(curve._replace(xdata=xdata, ydata=curve.ydata[chosen], sigma=sigma),))
    quick = replace(settings, method=Screening(), polish=False, evaluate="compiled", callback=None, callback_every=None)
    try:
        found = solve(subsample, quick, refuse_jumps=True)
    except Exception:  # the model may need all its points; whatever else is wrong, the whole search will report
        return None
    found.runs.pop("runner_up_loss")
    is_clear = found.pop("runner_up_loss") > _LEAD * found.fun and found.converged and found.agreed >= 2
    return found if is_clear else None


def bears_out(squares: Problem, screened: Result, final: Result) -> bool:
    """Whether the descent on all the data shows that the subsample stood for them."""
    curve = squares.args[0]
    free = final.stderr != 0
    stride = len(curve.ydata) / _POINTS
    with quiet_arithmetic():
        is_near = np.abs(final.x - screened.x)[free] <= _FURTHEST * screened.stderr[free]
        ratios = np.append(screened.stderr[free] / final.stderr[free] / stride**0.5, screened.fun * stride / final.fun)
        if not (final.converged and is_near.all() and (np.abs(np.log(ratios)) < np.log(_ERROR_RATIO)).all()):
            return False
        return not _has_narrow_feature(losses.terms(final.x.astype(np.float64), curve)[0], 16 * stride)


def _has_narrow_feature(residuals: Floats, widest: float) -> bool:
    """Whether any short run of residuals stands out from the others of its length."""
    sums, width = residuals, 1
    while width <= widest:
        largest = max(sums.max(), -sums.min()) ** 2
        if not largest <= (2 * np.log(len(sums)) + _OUTLIER) * (sums @ sums) / len(sums):
            return True
        sums, width = sums[:-1:2] + sums[1::2], 2 * width
    return False
