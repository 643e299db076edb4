"""Some curves of a finished fit, and how to fit them again."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ...._engine.result import Result
from ...._engine.solve import solve
from ...._methods.local.levenberg import Levenberg
from ...._problem.problem import Problem
from ...._problem.space import Bools, Floats, Indices
from .. import losses
from ..conditioning import refine
from ..errors import Factors
from ..parsed import ParsedFit, holding
from ..report import of_whole_fit
from ..search import follow_up, search
from ..statistics import for_refits

BETTER = 0.01  # a fall of the loss that counts, in units of its rise at one standard error
_DESCENT_EVALS = 1000


def critical_value(level: float, dof: Any) -> Floats:
    """The `t` for which a share `level` of Student's distribution lies between `-t` and `t`."""
    from scipy.special import stdtrit  # which is slow to import

    return np.where(dof > 0, -stdtrit(dof, (1 - level) / 2), np.inf)


class Refits(NamedTuple):
    x: Floats
    fun: Floats
    """Infinite where no usable, feasible point was found."""
    rss: Floats
    converged: Bools


@dataclass(frozen=True, eq=False)
class Fitted:
    """Its arrays have one leading axis, with an entry for each of `curves`."""

    parsed: ParsedFit
    result: Result
    factors: Factors
    curves: Indices
    thorough: bool = False
    """Whether every refit is to be a whole search."""

    def part(self, some: Any) -> Fitted:
        return replace(self, curves=self.curves[some])

    def __getitem__(self, field: str) -> Any:
        values = np.asarray(self.result[field])
        values = values.reshape(-1, *values.shape[np.ndim(self.result.success) :])[self.curves]
        if field in ("stderr", "cov") and self._is_robust:
            return (values.T * self.widening ** (values.ndim - 1)).T
        return values

    @cached_property
    def bounds(self) -> Floats:
        """With the shape `(curves, parameters, 2)`."""
        space = self.parsed.problem.space
        return np.broadcast_to(np.stack(space.part(self.curves).bounds(), axis=-1), (len(self.curves), space.dim, 2))

    @property
    def variance(self) -> Floats:
        """The rise of the loss at one standard error."""
        if self.parsed.absolute_sigma:
            return np.ones(len(self.curves))
        return self._robust_variances[0] if self._is_robust else self._mean_loss

    @property
    def widening(self) -> Floats:
        """The standard errors that intervals need, relative to those of the result."""
        ratio = self._robust_variances[1] / self._mean_loss if self._is_robust else np.ones(len(self.curves))
        return np.sqrt(np.where(np.isfinite(ratio), ratio, 1))

    @property
    def _mean_loss(self) -> Floats:
        return np.asarray(np.ravel(of_whole_fit(self.result, "fun"))[self.curves] / self["dof"])

    @property
    def _is_robust(self) -> bool:
        return self.parsed.curve.loss in losses.ROBUST and not self.parsed.absolute_sigma

    @cached_property
    def _robust_variances(self) -> Floats:
        """What replaces `fun / dof` in a profile and in the covariance, since outliers swell that.

        With the loss's half derivative psi, it is sum(psi**2) / dof / mean(psi') (Huber, 1973). The Gauss-Newton matrix
        leaves out the points where psi' is negative, for which the second value makes up.
        """
        problem, curve = self.parsed.problem, self.parsed.curve
        curves = np.flatnonzero(self.result.success) if self.parsed.shared else self.curves
        x, sums = np.reshape(self.result.x, (problem.count, -1)).astype(np.float64), np.zeros((4, len(curves)))
        for place, number in enumerate(curves):
            *_, present, square = np.broadcast_arrays(*losses.terms(x[number], *problem.rows_at(number), curve))
            _, weight, bending = losses.robust(curve.loss, square / curve.f_scale**2)
            slope = present * (weight + bending)
            sums[:, place] = np.sum([present, weight**2 * square, slope, np.maximum(slope, 0)], axis=1)
        count, squares, slopes, kept = sums.sum(axis=1, keepdims=True) if self.parsed.shared else sums
        variance = squares / self["dof"] * count / slopes
        return np.where((variance > 0) & (variance < np.inf), [variance, variance * kept / slopes], self._mean_loss)

    def critical(self, level: float) -> Floats:
        """How many standard errors an interval reaches to either side."""
        return critical_value(level, np.full(len(self.curves), np.inf) if self.parsed.absolute_sigma else self["dof"])

    @property
    def searches(self) -> bool:
        """Whether a refit is a whole search, since a descent can neither follow a constraint nor change an integer."""
        problem = self.parsed.problem
        discrete = problem.space.discrete & np.less(*problem.space.bounds())
        return self.thorough or bool(problem.constraints) or bool(discrete.any())

    def refit(self, problem: Problem, starts: Floats, locally: bool = False) -> Refits:
        """A fit from each start. With `locally` it is always a descent."""
        how, space = follow_up(self.parsed.settings, self.result), problem.space
        problem = replace(problem, space=replace(space, entries=()), starts=starts[:, None])
        if not locally and self.searches:
            found = search(problem, how)
            converged = found.success
        else:
            assert problem.least_squares
            squares = replace(problem.least_squares, statistics=for_refits)
            problem = replace(problem, args=(problem.args[0]._replace(bend=1.0),), least_squares=squares)
            found = solve(problem, replace(how, method=Levenberg(local_evals=_DESCENT_EVALS)))
            converged = found.converged
        refits = Refits(found.x.astype(np.float64), np.where(found.success, found.fun, np.inf), found.rss, converged)
        if len(rows := np.flatnonzero(found.ill_conditioned & found.success)):
            refined = refine(problem.selected(rows), refits.x[rows], how)
            for name, column in refits._asdict().items():
                column[rows] = getattr(refined, name)
        return refits

    def holding(self, rows: Indices, held: Bools, starts: Floats, locally: bool = False) -> Refits:
        """Refit the curves of `rows`, with the `held` parameters of each at their starts."""
        problem = self.parsed.problem.selected(self.curves[rows])
        return self.refit(replace(problem, space=holding(problem.space, held, starts)), starts, locally)

    def checked_loss(self) -> tuple[Floats, Refits]:
        """The loss as refits compute it, and the end of a descent from there. Refuses data that have changed."""
        nothing = np.zeros((0, self.parsed.problem.space.dim))
        return self.checked_and_holding(np.zeros(0, np.intp), nothing > 0, nothing)[:2]

    def checked_and_holding(self, rows: Indices, held: Bools, starts: Floats) -> tuple[Floats, Refits, Refits]:
        """`checked_loss`, and the descents of `holding`, from one batch."""
        x, count = self["x"].astype(np.float64), len(self.curves)
        each, everything = np.arange(count), np.ones(x.shape, bool)
        all_rows, all_starts = np.concatenate([each, each, rows]), np.concatenate([x, x, starts])
        all_held = np.concatenate([everything, ~everything, held])
        refits = self.holding(all_rows, all_held, all_starts, locally=True)
        same, freed, others = (
            Refits._make(column[first:stop] for column in refits)
            for first, stop in ((0, count), (count, 2 * count), (2 * count, None))
        )
        self.check_unchanged(same)
        return np.where(same.fun < np.inf, same.fun, self["fun"]), freed, others

    def check_unchanged(self, same: Refits, rounding: Any = 0.0) -> None:
        """`same` are refits in which everything was held. Their `rss` may differ by `rounding`."""
        if not np.allclose(same.rss, self["rss"], rtol=0.01, atol=rounding):
            raise ValueError("the data, the model or the result's x have changed since the fit: fit again")
