"""Intervals for a batch with shared parameters, where each refit is one of all the curves."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...._problem.problem import Problem
from ...._problem.space import Bools, Floats, Indices
from ..parsed import holding
from ..search import follow_up
from ..shared.descent import OWN_DESCENT_EVALS, Descent
from .bootstrap import bootstrap
from .fitted import Fitted, Refits
from .profile import profile

_MOST_PROFILED = 100  # curves; profiles of their own parameters cost the square of their number
_MOST_SIMULATED = 1 << 26  # values in the data of a bootstrap
_BLOCK = 1 << 15  # curves in one batch of refits
_STEPS = 200


@dataclass(frozen=True, eq=False)
class JointFit(Fitted):
    """`curves` are all that took part. Each row of a `Refits` has one curve's point, and the whole batch's loss."""

    sought: Bools | None = None
    """Which parameters to profile. The others are shown to `profile` as having no error."""

    def __getitem__(self, field: str) -> Any:
        values = super().__getitem__(field)
        return np.where(self.sought, values, 0.0) if field == "stderr" and self.sought is not None else values

    def interval(self, linear: Floats, level: float, method: str, samples: int) -> tuple[Floats, dict[str, Bools]]:
        """The ends, with `linear` where there are no others, and the parameters to which each warning applies."""
        uncertain, shared = self["stderr"] > 0, self.result.shared
        if method == "bootstrap":
            size = samples * len(self.curves) * self.parsed.problem.rows[0].shape[1]
            if size > _MOST_SIMULATED:
                raise ValueError(
                    f"a bootstrap with shared parameters simulates all curves at once: here {size:,} values, where the"
                    f" limit is {_MOST_SIMULATED:,}. Use fewer samples, or another method"
                )
            found, doubts = bootstrap(self, level, samples)
            return np.where(uncertain[..., None], found, linear), doubts
        many = len(linear) > _MOST_PROFILED
        sought = uncertain & ~shared & (not many)
        sought[0] |= uncertain[0] & shared
        found, doubts = profile(replace(self, sought=sought), level)
        ends = np.where(sought[..., None], found, linear)
        ends[:, shared] = ends[0, shared]
        doubts = {remark: flags | (flags[0] & shared) for remark, flags in doubts.items()}
        remark = f"the interval is linear, because with over {_MOST_PROFILED} curves only shared ones are profiled"
        return ends, doubts | {remark: uncertain & ~shared & many}

    def _descend(self, problem: Problem, curves: Indices, x: Floats) -> tuple[Floats, Floats, Bools]:
        """From each candidate of `x`, on its row of `curves`: the points, their total losses, and which converged."""
        descent = Descent(replace(self.parsed, problem=problem, settings=follow_up(self.parsed.settings, self.result)))
        fits = descent.fit_own(curves, x, None if problem.space.discrete.any() else OWN_DESCENT_EVALS)
        converged = descent.descend(curves, fits, _STEPS)
        return fits.x, fits.total, converged

    def _blocks(self, candidates: int) -> list[Indices]:
        count = math.ceil(candidates * len(self.curves) / _BLOCK)
        return np.array_split(np.arange(candidates), min(count, candidates))

    def refit(self, problem: Problem, starts: Floats, locally: bool = False) -> Refits:
        """`problem` has some versions of the first curve, then as many of the second, and so on."""
        versions = np.arange(problem.count).reshape(len(self.curves), -1).T
        refits = _blank(starts)
        for curves in (versions[some] for some in self._blocks(len(versions))):
            refits.x[curves], total, converged = self._descend(problem, curves, starts[curves])
            refits.fun[curves], refits.converged[curves] = total[:, None], converged[:, None]
        return refits

    def holding(self, rows: Indices, held: Bools, starts: Floats, locally: bool = False) -> Refits:
        shared = self.result.shared
        refits = _blank(starts)
        for some in self._blocks(len(rows)):
            chosen = np.arange(len(some)), rows[some]
            x = np.where(shared, starts[some, None], self["x"])
            fixed = np.broadcast_to(held[some, None] & shared, x.shape).copy()
            x[chosen], fixed[chosen] = starts[some], held[some]
            problem = self.parsed.problem.selected(np.tile(self.curves, len(some)))
            space = holding(problem.space, *(array.reshape(problem.count, -1) for array in (fixed, x)))
            curves = np.arange(problem.count).reshape(len(some), -1)
            x, refits.fun[some], refits.converged[some] = self._descend(replace(problem, space=space), curves, x)
            refits.x[some] = x[chosen]
        return refits

    def checked_loss(self) -> tuple[Floats, Refits]:
        count, x = len(self.curves), self["x"].astype(np.float64)
        apart = Fitted(self.parsed, self.result, self.factors, self.curves)
        same = apart.holding(np.arange(count), np.ones(x.shape, bool), x, locally=True)
        self.check_unchanged(same, 1e-6 * self["rss"].mean())  # a short curve may be met exactly
        freed, total, converged = self._descend(self.parsed.problem, self.curves[None], x[None])
        return np.full(count, same.fun.sum()), Refits(freed[0], total.repeat(count), same.rss, converged.repeat(count))


def _blank(starts: Floats) -> Refits:
    count = len(starts)
    return Refits(np.zeros(starts.shape), np.zeros(count), np.full(count, np.nan), np.zeros(count, bool))
