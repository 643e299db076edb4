"""Bootstrap intervals: the percentiles of refits to data that are simulated from the fit."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from ...._problem.space import Bools, Floats
from .. import losses
from .fitted import BETTER, Fitted, critical_value

_MOST_FAILURES = 0.1  # as a share of the samples that lie outside the interval


def bootstrap(fitted: Fitted, level: float, samples: int) -> tuple[Floats, dict[str, Bools]]:
    """The ends, and the parameters to which each warning applies."""
    loss, descended = fitted.checked_loss()
    x, curve, count = fitted["x"].astype(np.float64), fitted.parsed.curve, len(fitted.curves)
    parts = [fitted.part([row]) for row in range(count)]
    # Curves that share parameters have one noise level, and a short one has hardly any residuals of its own.
    pool = np.concatenate([np.compress(*_residuals(part)[1:]) for part in parts]) if fitted.parsed.shared else None
    ydata = np.concatenate([_simulated(part, level, samples, pool) for part in parts])
    problem = fitted.parsed.problem.selected(np.repeat(fitted.curves, samples))
    own = {**dict(zip(curve.own, problem.rows, strict=True)), "ydata": ydata}
    names = ("ydata", *(name for name in curve.own if name != "ydata"))
    problem = replace(problem, args=(curve._replace(own=names, ydata=None),), rows=tuple(own[name] for name in names))
    refits = fitted.refit(problem, np.repeat(x, samples, axis=0))

    values = np.where(refits.fun[:, None] < np.inf, refits.x, np.nan).reshape(count, samples, -1)
    values[np.isnan(values).all(axis=(1, 2)), 0] = np.inf  # which gives NaN ends, without NumPy's warning
    ends = np.moveaxis(np.nanquantile(values, [(1 - level) / 2, (1 + level) / 2], axis=1, method="weibull"), 0, -1)
    # A refit leaves such a parameter where it started, as if the data had put it there.
    ends[fitted["stderr"] == np.inf] = (-np.inf, np.inf)
    failures = 1 - refits.converged.reshape(count, samples).mean(axis=1, keepdims=True)
    unsure = (failures > _MOST_FAILURES * (1 - level)) & (fitted["stderr"] > 0)
    # A descent ignores constraints, so with those it may well go lower.
    unfinished = (descended.fun < loss - BETTER * fitted.variance) & (not fitted.parsed.problem.constraints)
    unfinished = unfinished[:, None] & (fitted["stderr"] > 0)
    return ends, {
        "the interval may be wrong, because many refits did not converge": unsure,
        "the interval may be wrong, because the fit stopped short of the minimum": unfinished,
    }


def _residuals(fitted: Fitted) -> tuple[dict[str, Any], Bools, Floats]:
    """One curve's data, which of its points are present, and their residuals."""
    curve, (number,) = fitted.parsed.curve, fitted.curves
    rows = fitted.parsed.problem.rows_at(number)
    data = {"ydata": curve.ydata, "sigma": curve.sigma, **dict(zip(curve.own, rows, strict=True))}
    present = ~np.isnan(data["ydata"])
    residuals = losses.terms(fitted["x"][0].astype(np.float64), *rows, curve)[0]
    return data, present, np.broadcast_to(residuals, present.shape)


def _simulated(fitted: Fitted, level: float, samples: int, pool: Floats | None) -> Floats:
    """Rows of new data for one curve, with the same points missing. The noise is drawn from `pool`, if there is one."""
    curve, rng = fitted.parsed.curve, np.random.default_rng([fitted.result.seed, *fitted.curves])
    data, present, residuals = _residuals(fitted)
    pool = residuals[present] if pool is None else pool
    shape = (samples, len(present))
    if curve.loss == "poisson":  # its first term is the expected count
        return np.where(present, rng.poisson(residuals, shape), np.nan)
    if curve.loss == "linear" and fitted.parsed.absolute_sigma:
        noise = rng.standard_normal(shape)
    else:
        # Residuals are smaller than the noise, and their size is itself uncertain. Both signs keep their mean at 0.
        dof = fitted["dof"][0]
        widening = np.sqrt(len(pool) / dof) * critical_value(level, dof) / critical_value(level, np.inf)
        noise = rng.choice(np.concatenate([pool, -pool]) * widening, shape)
    change = np.where(present, residuals + noise, 0)
    if curve.whitening is not None:
        change[:, present] = np.linalg.solve(curve.whitening[np.ix_(present, present)], change[:, present].T).T
    simulated: Floats = data["ydata"] + (change if data["sigma"] is None else change * data["sigma"])
    return simulated
