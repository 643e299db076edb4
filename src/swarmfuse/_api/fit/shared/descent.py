"""From values of the shared parameters to the nearest minimum of the whole loss.

The kernel fits each curve's own parameters while the shared ones are held. The host then steps the shared ones, by the
gradients and Gauss-Newton matrices that the kernel gives. This is variable projection, for own parameters of any kind.
"""

from __future__ import annotations

import time
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...._engine.result import Result
from ...._engine.solve import solve
from ...._methods.local.levenberg import Levenberg
from ...._problem.outputs import OutputSpec
from ...._problem.problem import Problem
from ...._problem.settings import Settings, fresh_seed
from ...._problem.space import Bools, Floats, Indices, Space
from ..parsed import ParsedFit, holding
from ..statistics import symmetric
from . import blocks
from .blocks import Fits

OWN_DESCENT_EVALS = 100
_MOST_SEARCHES = 6
_FIRST_MU, _LEAST_MU = 1e-4, 1e-14


class OutOfTime(Exception):
    """The time limit ended a search."""


class Descent:
    """Runs the kernel on candidates, and counts what that costs.

    `curves` are numbered as in `Problem.selected`. Except in `settle`, each candidate may have a row of its own.
    """

    def __init__(self, parsed: ParsedFit) -> None:
        self.parsed, settings, space = parsed, parsed.settings, parsed.problem.space
        self.seed = fresh_seed() if settings.seed is None else settings.seed
        self.rng = np.random.default_rng(self.seed)
        self.settings = replace(settings, polish=False, max_time=None, timeout=None, progress=False)
        self.deadline = time.monotonic() + settings.time_limit
        self.shared = np.isin(np.arange(space.dim), parsed.shared)
        shape = (parsed.problem.count, space.dim)
        self.low, self.high = (np.broadcast_to(space.decode(side, "box"), shape) for side in (space.low, space.high))
        """Finite bounds: for an open variable, the ends of its reach."""
        self.epsilon = float(np.finfo(settings.dtype).eps)
        self.tolerance = 1e-12 if settings.dtype == np.float64 else 1e-7
        """A descent has converged when it can gain only this share of the loss."""
        self.nfev, self.nit = np.zeros(shape[0], np.int64), 0

    def solve(self, problem: Problem, evals: int | None, check_derivatives: bool = False) -> Result:
        """A descent of at most so many evaluations, or for None a global search. One evaluation is never cut short."""
        settings: Settings = replace(
            self.settings,
            method=Levenberg(local_evals=evals),
            seed=int(self.rng.integers(2**62)),
            runs=1 if evals else self.settings.runs,
            timeout=None if evals == 1 or self.deadline == np.inf else max(self.deadline - time.monotonic(), 1e-6),
        )
        result = solve(problem, settings, check_derivatives=check_derivatives)
        evaluate = self.settings.evaluate_after(result.compiled)
        self.settings = replace(self.settings, device=result.device, evaluate=evaluate)
        return result

    def _run(self, curves: Indices, x: Floats | None, evals: int | None, bend: float = 0.0) -> Result:
        """From each candidate of `x`. A search holds the shared parameters, so only one evaluation has their slopes."""
        numbers = curves if x is None else np.broadcast_to(curves, x.shape[:2]).ravel()
        problem = self.parsed.problem.selected(numbers)
        assert problem.least_squares
        least_squares = replace(problem.least_squares, statistics=_derivatives)
        problem = replace(problem, least_squares=least_squares, args=(self.parsed.curve._replace(bend=bend),))
        if x is not None:
            starts = x.reshape(len(numbers), -1)
            held = np.broadcast_to(self.shared, starts.shape)
            space = problem.space if evals == 1 else holding(problem.space, held, starts)
            problem = replace(problem, space=space, starts=starts[:, None])
        result = self.solve(problem, evals)
        np.add.at(self.nfev, numbers, result.nfev)
        if x is not None and evals != 1 and time.monotonic() > self.deadline:
            raise OutOfTime
        return result

    def separately(self, curves: Indices) -> Result:
        """The fits in which nothing is shared."""
        return self._run(curves, None, None)

    def measure(self, curves: Indices, x: Floats, bend: float = 0.0) -> Fits:
        """The loss and its derivatives at each candidate."""
        found = self._run(curves, x, 1, bend)
        loss = np.where(found.fun < np.inf, found.fun, np.inf)
        arrays = (loss, found.gradient, found.matrix, found.points)
        return Fits(x.copy(), *(array.reshape(*x.shape[:2], *array.shape[1:]) for array in arrays))

    def fit_own(self, curves: Indices, x: Floats, evals: int | None = None) -> Fits:
        """The best own parameters for each candidate's shared ones: in the whole box, or with `evals` near to `x`."""
        return self.measure(curves, np.where(self.shared, x, self._run(curves, x, evals).x.reshape(x.shape)))

    def descend(self, curves: Indices, fits: Fits, steps: int) -> Bools:
        """Improve the candidates in place. Returns which of them have converged."""
        mu, active = np.full(len(fits.x), _FIRST_MU), np.flatnonzero(fits.total < np.inf)
        converged, curves = np.zeros(len(fits.x), bool), np.broadcast_to(curves, fits.loss.shape)
        for _ in range(steps if len(active) else 0):
            now, low, high = fits.take(active), self.low[curves[active]], self.high[curves[active]]
            with np.errstate(all="ignore"):
                x, predicted = blocks.step(now, self.shared, low, high, mu[active], self.epsilon)
                going = ~(np.abs(predicted) <= self.tolerance * np.abs(now.total) + now.rounding(self.epsilon))
            converged[active[~going]] = True
            going &= np.isfinite(x).all(axis=(1, 2))
            if not len(active := active[going]):
                break
            self.nit += 1
            trial = self.fit_own(curves[active], x[going], OWN_DESCENT_EVALS)
            rho = (now.total[going] - trial.total) / np.abs(predicted[going])
            fits.put(active[rho > 0], trial.take(rho > 0))
            gentler = np.maximum(mu[active] / np.where(rho > 0.25, 10, 0.5), _LEAST_MU)
            mu[active] = np.where(rho > 0, gentler, np.maximum(10 * mu[active], 0.01))
        return converged

    def settle(self, curves: Indices, fits: Fits, steps: int) -> Bools:
        """Descend, and again while a global search of the own parameters finds a better valley for some curve."""
        converged, active = self.descend(curves, fits, steps), np.flatnonzero(fits.total < np.inf)
        for _ in range(_MOST_SEARCHES if len(active) else 0):
            before = fits.take(active)
            found = self.fit_own(curves, before.x)
            better = found.total < before.total - self.resolution(before)
            if not len(active := active[better]):
                break
            found = found.take(better)
            converged[active] = self.descend(curves, found, steps)
            fits.put(active, found)
        return converged

    def resolution(self, fits: Fits) -> Floats:
        """Totals this close are taken for the same minimum."""
        with np.errstate(all="ignore"):
            share = 1e-6 if self.epsilon < 1e-10 else 1e-4
            least = share * np.abs(fits.total) / fits.loss.shape[1] + 100 * self.tolerance * np.abs(fits.total)
            resolution: Floats = np.nan_to_num(least + 100 * fits.rounding(self.epsilon), posinf=0.0)
        return resolution


def _derivatives(space: Space, spec: OutputSpec, points: Any, losses: Any, outputs: Any) -> dict[str, NDArray[Any]]:
    """A `LeastSquares.statistics`. A parameter that is discrete, or has no finite derivative, has no effect."""
    outputs = outputs.astype(np.float64)
    matrix = symmetric(outputs[:, spec.among_extras("gauss_newton")].T, space.dim).transpose(2, 0, 1).copy()
    gradient = outputs[:, spec.among_extras("gradient")]
    sound = np.isfinite(gradient) & np.isfinite(matrix.diagonal(axis1=1, axis2=2)) & ~space.discrete
    return {
        "gradient": np.where(sound, gradient, 0.0),
        "matrix": np.where(sound[:, :, None] & sound[:, None, :], matrix, 0.0),
        "points": outputs[:, spec.among_extras("sums")][:, 0],
    }
