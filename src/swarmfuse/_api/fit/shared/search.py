"""The global search over the shared parameters.

Each round draws candidates for them, and takes each to its minimum on a small sample of the curves. A minimum that is
new, and nearly as good as the sample's best, is then followed on the whole batch. Once there is an incumbent, half of a
sample is the curves that it suits worst, so that a few curves with all the signal are not overlooked.
"""

from __future__ import annotations

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ...._engine.result import Result
from ...._engine.results.report import message_of, set_params
from ...._engine.status import Status
from ...._problem.settings import Settings
from ...._problem.space import Bools, Floats, Indices
from ...curvature import bases
from ..parsed import ParsedFit
from . import blocks
from .blocks import Fits
from .descent import Descent, OutOfTime


class _Effort(NamedTuple):
    """The size of a round."""

    sample: int
    candidates: int
    descents: int


_COMPILED, _IN_PYTHON = _Effort(16, 64, 8), _Effort(4, 12, 3)
_MOST_ROUNDS, _MOST_FRUITLESS_ROUNDS, _MOST_FOLLOWED = 30, 4, 3
_STEPS_ON_A_SAMPLE, _STEPS_ON_ALL = 30, 200
_NEARLY_AS_GOOD = 50  # in units of the residuals' variance
_REFUSED = (
    *("constraints", "max_iters", "max_evals", "target", "stall"),
    *("callback", "history", "checkpoint", "profile"),
)
_JOINT = ("cov", "stderr", "dof", "varied", "nit", "nfev", "agreed", "status", "message", "converged")
_MESSAGES = {
    **{status.name.lower(): message_of(status) for status in Status},
    "max_iters": "The search ended at its limit of iterations, before independent searches agreed on the best value.",
}


def search_shared(parsed: ParsedFit, earlier: Result | None = None) -> Result:
    """Fit a batch whose curves have the parameters `parsed.shared` in common. It may go on from an `earlier` result."""
    _check(parsed)
    if earlier:
        starts = np.reshape(earlier.x, (parsed.problem.count, 1, -1)).astype(np.float64)
        parsed = replace(parsed, problem=replace(parsed.problem, starts=starts))
        parsed = replace(parsed, settings=replace(parsed.settings, seed=earlier.seed))
    search = _Search(parsed)
    search.descent.nfev += np.ravel(earlier.nfev) if earlier else 0
    try:
        return search.result(search.run())
    except OutOfTime:
        return search.result("max_time")
    except KeyboardInterrupt as interrupt:
        vars(interrupt)["result"] = search.result("interrupted") if search.descent.nfev.any() else None
        raise


def _check(parsed: ParsedFit) -> None:
    settings, space = parsed.settings, parsed.problem.space
    refused = [name for name in _REFUSED if getattr(settings, name) is not getattr(Settings(), name)]
    if not settings.has_default_method:
        refused.append("method")
    if refused:
        raise ValueError(f"a fit with shared parameters has a search of its own, and cannot take {', '.join(refused)}")
    if space.permutations or space.family != "box":
        raise ValueError("a fit with shared parameters cannot have a Permutation, or Bits alone")
    for side in space.bounds():
        rows = np.atleast_2d(side)[:, parsed.shared]
        if (differs := (rows != rows[0]).any(axis=0)).any():
            raise ValueError(f"{space.describe(parsed.shared[differs.argmax()])} is shared, so its bounds must be too")


class _Search:
    def __init__(self, parsed: ParsedFit) -> None:
        self.parsed, self.descent = parsed, Descent(parsed)
        self.curves = np.arange(parsed.problem.count)
        """The curves that take part."""
        if parsed.problem.skipped is not None:
            self.curves = self.curves[~parsed.problem.skipped]
        self.alone = self.descent.low.astype(np.float64)
        """Each curve's parameters when it is fitted by itself."""
        self.alone_loss = np.zeros(len(self.alone))
        self.short = np.zeros(len(self.alone), bool)
        """The curves that have fewer points than parameters of their own."""
        self.effort = _COMPILED
        self.best: Fits | None = None
        self.minima: list[Floats] = []
        """A point of each minimum that was followed on the whole batch, with the incumbent's first."""
        self.at_minimum, self.agreed = False, 0

    def run(self) -> str:
        """Returns the status."""
        if not self._fit_separately():
            return "failed"
        fruitless = 0
        for _ in range(_MOST_ROUNDS):
            fruitless = 0 if self._round() else fruitless + 1
            if fruitless and self.agreed > 1 and self.at_minimum:
                return "converged"
            if fruitless == _MOST_FRUITLESS_ROUNDS:
                break
        return "max_iters"

    def _fit_separately(self) -> bool:
        """That gives candidates, and shows which curves can be fitted at all. Returns whether any can."""
        descent, curves = self.descent, self.curves
        if not len(curves):
            return False
        try:
            found = descent.separately(curves)
        except KeyboardInterrupt as interrupt:
            if so_far := getattr(interrupt, "result", None):
                descent.nfev[curves] += so_far.nfev
                self._take_separate_fits(so_far)
            raise
        self._take_separate_fits(found)
        return bool(len(self.curves))

    def _take_separate_fits(self, found: Result) -> None:
        """A curve that the search did not reach keeps its place, and starts where one that it reached has ended."""
        descent, curves, reached = self.descent, self.curves, found.nfev > 0
        self.effort = _COMPILED if found.compiled else _IN_PYTHON
        x = np.where(reached[:, None], found.x, found.x[np.argmax(found.fun < np.inf)])
        self.alone[curves], self.alone_loss[curves] = np.clip(x, descent.low[curves], descent.high[curves]), found.fun
        own = ((descent.low < descent.high) & ~descent.shared)[curves].sum(axis=1)
        self.short[curves] = (found.points < np.maximum(own, 1)) & (found.fun < np.inf)
        self.curves = curves[((found.fun < np.inf) | ~reached) & ~self.short[curves]]

    def _with_shared(self, curves: Indices, points: Floats) -> Floats:
        """Candidates that take their shared parameters from `points`."""
        return np.where(self.descent.shared, points[:, None], self.alone[curves])

    def _round(self) -> bool:
        """Returns whether the incumbent improved."""
        descent, sample, known = self.descent, self._sample(), len(self.minima)
        points, independent = self._candidates(sample)
        fits = descent.fit_own(sample, self._with_shared(sample, points))
        chosen = np.r_[:known, known + np.argsort(fits.total[known:], kind="stable")[: self.effort.descents]]
        fits, independent = fits.take(chosen), independent[chosen]
        descent.settle(sample, fits, _STEPS_ON_A_SAMPLE)

        total, resolution = fits.total, descent.resolution(fits)
        with np.errstate(invalid="ignore"):
            same = np.abs(total[:, None] - total) <= np.maximum(resolution[:, None], resolution)
        votes = (same & independent).sum(axis=1)
        self.agreed += int(votes[0]) if known else 0
        least = total.min()
        variance = least / max(fits.points[total.argmin()].sum(), 1)
        seen, improved = list(range(known)), False
        for k in np.argsort(total, kind="stable"):
            if len(seen) == known + _MOST_FOLLOWED or not total[k] <= least + _NEARLY_AS_GOOD * variance < np.inf:
                break
            if not same[k, seen].any():
                seen.append(k)
                improved |= self._follow(fits.x[k, 0], int(votes[k]))
        return improved

    def _follow(self, point: Floats, votes: int) -> bool:
        """Take a minimum of a sample to that of the whole batch. Returns whether that is the best so far."""
        descent, best = self.descent, self.best
        fits = descent.fit_own(self.curves, self._with_shared(self.curves, point[None]))
        self.best = best or fits  # so that a stop finds it, as far as it has come
        at_minimum = bool(descent.settle(self.curves, fits, _STEPS_ON_ALL)[0])
        gain = np.inf if best is None else float(np.nan_to_num(best.total[0]) - np.nan_to_num(fits.total[0]))
        resolution = descent.resolution(fits)[0]
        if gain > resolution:
            self.best, self.at_minimum, self.agreed = fits, at_minimum, votes
        elif gain >= -resolution:
            self.agreed += votes
        self.minima.insert(0 if gain > resolution else len(self.minima), fits.x[0, 0].copy())
        return bool(gain > resolution)

    def _sample(self) -> Indices:
        size, order = self.effort.sample, self.descent.rng.permutation(len(self.curves))
        if self.best:
            worst = np.argsort(self.alone_loss[self.curves] - self.best.loss[0], kind="stable")[: size // 2]
            order = np.r_[worst, order[~np.isin(order, worst)]]
        return self.curves[np.sort(order[:size])]

    def _candidates(self, sample: Indices) -> tuple[Floats, Bools]:
        """Points, with the known minima first, and whether each was found without the incumbent's help."""
        rng, problem, count = self.descent.rng, self.parsed.problem, self.effort.candidates
        space = problem.space.part(self.curves[:1])
        others = rng.permutation(np.setdiff1d(self.curves, sample))
        points = [*self.alone[np.r_[sample, others][: count // 2]]]
        if not self.minima:
            points.append(np.sort(self.alone[self.curves], axis=0)[len(self.curves) // 2])
            points += (
                [] if problem.starts is None else list(problem.starts[min(self.curves[0], len(problem.starts) - 1)])
            )
        near, moved = space.near_start(), count // 4 * bool(self.minima)
        drawn = max(count - len(points) - moved, 1)
        strata = rng.permuted(np.tile(np.arange(drawn), (space.dim, 1)), axis=1).T
        shares = (strata + rng.random(strata.shape)) / drawn
        points += list(near.decode(near.low + shares * (near.high - near.low), "box"))
        independent = np.repeat([False, True, False], [len(self.minima), len(points), moved])
        if moved:  # copies of the incumbent, in which some parameters move by any distance
            centre = space.encode(self.minima[0][None, None], "box")[0]
            steps = (near.high - near.low) * rng.uniform(-1, 1, (moved, space.dim)) ** 5
            points += list(space.decode(centre + steps * (rng.random(steps.shape) < 0.6), "box"))
        low, high = self.descent.low[self.curves].max(axis=0), self.descent.high[self.curves].min(axis=0)
        found = np.array([*self.minima, *points], np.float64)
        return np.where(self.descent.shared, np.clip(found, low, high), found), independent

    def result(self, status: str) -> Result:
        """Each curve's own fields come from one more evaluation, and the rest from the whole batch."""
        descent, problem, curves = self.descent, self.parsed.problem, self.curves
        unreached = curves[(descent.nfev[curves] == 0) & (not self.best and self.effort is _IN_PYTHON)]
        if len(unreached):  # in Python, even one evaluation of each would delay an early end
            curves = self.curves = np.setdiff1d(curves, unreached)
            problem = replace(problem, skipped=descent.nfev == 0)
        point = self.best.x[0, 0] if self.best else self.alone[curves[0] if len(curves) else 0]
        x = self._with_shared(np.arange(problem.count), point[None])[0]
        if self.best:
            x[curves] = self.best.x[0]
        result = descent.solve(replace(problem, starts=x[:, None]), 1, status not in ("max_time", "interrupted"))
        result["seed"], result["shared"] = descent.seed, descent.shared.copy()
        result["varied"] = np.zeros_like(result.dof)
        flat = {name: _flat(result, name) for name in (*_JOINT, "x", "fun", "success")}
        flat["x"][...], flat["dof"][self.short] = x, -1
        if len(curves):
            fits = descent.measure(curves, x[None, curves], bend=1.0).take(0)
            cov, dof = self._covariance(fits)
            flat["cov"][curves], flat["stderr"][curves] = cov, np.sqrt(cov.diagonal(axis1=1, axis2=2))
            flat["dof"][curves], flat["varied"][curves] = dof, fits.points.sum() - dof
            flat["nit"][curves], flat["agreed"][curves] = descent.nit, self.agreed
            if not flat["success"][curves].all():  # the curves stand or fall together
                failed = curves[~flat["success"][curves]][0]
                flat["message"][curves] = flat["message"][failed]
                flat["status"][curves], flat["success"][curves] = "failed", False
            else:
                flat["status"][curves], flat["message"][curves] = status, _MESSAGES[status]
        if len(unreached):
            flat["status"][unreached], flat["message"][unreached] = status, _MESSAGES[status]
        flat["nfev"] += descent.nfev
        flat["converged"][...] = flat["success"] & (flat["status"] == "converged")
        for name in result.runs.keys() & flat.keys():
            result.runs[name] = np.expand_dims(result[name], result.fun.ndim).copy()
        set_params(problem.space, result)
        return result

    def _covariance(self, fits: Fits) -> tuple[Floats, int]:
        """Each curve's part of the covariance, and the degrees of freedom of the whole batch."""
        descent, discrete = self.descent, self.parsed.problem.space.discrete
        free = (descent.low < descent.high)[self.curves]
        dof = int(fits.points.sum() - free[:, ~descent.shared].sum() - free[0, descent.shared].sum())
        with np.errstate(all="ignore"):
            cov = blocks.covariance(fits.matrix, descent.shared, free & ~discrete, descent.epsilon)
            if not self.parsed.absolute_sigma:
                cov = np.where(np.isinf(cov) | (dof <= 0), np.inf, cov * max(fits.loss.sum(), 0) / max(dof, 1))
        bases.fill(cov, discrete, np.nan)
        bases.fill(cov, ~free, 0.0)
        return np.where(dof < 0 or fits.loss.sum() == np.inf, np.nan, cov), dof


def _flat(result: Result, name: str) -> Any:
    """A view of a field, with one axis for the batch."""
    result[name] = np.ascontiguousarray(result[name])
    return result[name].reshape(-1, *result[name].shape[result.success.ndim :])
