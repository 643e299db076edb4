"""Search further for those curves of a batch that may have ended on the wrong plateau of a model with jumps.

A large batch gives each curve few restarts, and a wide plateau can draw them all. What it leaves is a loss far above
the curve's noise. A model that merely fits badly leaves that too, so it is only a reason to look again.
"""

from __future__ import annotations

import time
import warnings
from dataclasses import replace

import numpy as np

from ..._engine.result import Result
from ..._engine.solve import solve
from ..._problem.problem import Problem
from ..._problem.settings import Settings
from ..._problem.space import Bools, Floats
from .convergence import SAME_LOSS
from .losses import observations

_MISFIT = 2.0  # times the variance of the noise
_MOST_ROUNDS = 4
_BLOCK = 1 << 20  # values
_MEDIAN_SQUARE = 0.455  # of a standard normal number


def solve_and_search_misfits(plain: Problem, settings: Settings) -> Result:
    """Minimise the loss of each curve. Search those that fit badly again, for as long as that improves them."""
    deadline = time.monotonic() + settings.time_limit
    found = solve(plain, settings)
    if not plain.shape or settings.budgeted or np.isin(found.status, ("callback", "max_time")).any():
        return found
    again = replace(settings, checkpoint=None, callback=None, callback_every=None, history=False, profile=False, runs=1)
    again = replace(again, evaluate=settings.evaluate_after(found.compiled))
    try:
        with np.errstate(all="ignore"):
            curves = np.flatnonzero(_fits_badly(plain, np.ravel(found.fun)) & np.ravel(found.status == "converged"))
        for number in range(1, _MOST_ROUNDS + 1):
            if not len(curves) or (left := deadline - time.monotonic()) <= 0:
                break
            again = replace(again, seed=found.seed ^ number, timeout=left if left < np.inf else None)
            other, places = solve(plain.selected(curves), again), np.unravel_index(curves, plain.shape)
            found.nfev[places] += other.nfev
            found.runs.nfev[(*places, 0)] += other.nfev
            better = other.fun < found.fun[places] * (1 - SAME_LOSS)
            curves, places = curves[better], tuple(axis[better] for axis in places)
            for name in ("x", "fun", "agreed", "status", "converged", "message"):
                found[name][places] = other[name][better]
                if name in found.runs:
                    found.runs[name][(*places, 0)] = other[name][better]
    except KeyboardInterrupt as interrupt:
        vars(interrupt)["result"] = found
        raise
    return found


def _fits_badly(plain: Problem, loss: Floats) -> Bools:
    """Whether each curve's loss is far above what is usual in the batch, or what its own scatter would give."""
    curve = plain.args[0]
    size, counts, noise = max(_BLOCK // plain.rows[0].shape[1], 1), [], []
    for first in range(0, plain.count, size):
        y, sigma = observations(curve, [row[first : first + size] for row in plain.rows])
        sigma = np.sqrt(np.maximum(y, 1)) if curve.loss == "poisson" else sigma
        # Next neighbours but one, since the two parts of a complex point alternate.
        noise.append(_median((y[:, 2:] - y[:, :-2]) ** 2 / (sigma[:, 2:] ** 2 + sigma[:, :-2] ** 2)) / _MEDIAN_SQUARE)
        counts.append(np.isfinite(y).sum(axis=1))
    variance = loss / np.maximum(np.concatenate(counts), 1)
    return np.asarray(variance > _MISFIT * np.fmin(np.concatenate(noise), _median(variance)))


def _median(values: Floats) -> Floats:
    """Along the last axis, and NaN where there is no value."""
    with warnings.catch_warnings(action="ignore"):
        return np.asarray(np.nanmedian(values, axis=-1))
