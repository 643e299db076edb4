"""Profile intervals: how far a parameter can be moved, with the others refitted, before the loss rises too much.

The root of the rise, `tau`, is nearly proportional to the distance, so the secant method needs few rounds. Each round
is one batch, with a refit for every end that is still sought.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from ...._problem.space import Floats
from ...curvature.bases import Flags
from .fitted import Fitted

Indices = NDArray[np.intp]

_MOST_ROUNDS = 80
_TOLERANCE = 2e-3  # of the last step, whose own error is far smaller
_GROWTH = 4.0
_FURTHEST, _FURTHEST_LOGARITHM = 1e8, 50.0  # the first is a multiple of the parameter's size or error
_BETTER = 0.01  # a fall of the loss that counts, in units of its rise at one standard error
_PATIENCE = 3


def profile(fitted: Fitted, level: float) -> tuple[Floats, dict[str, Flags]]:
    """The ends, and the parameters to which each warning applies."""
    x, stderr = fitted["x"].astype(np.float64), fitted["stderr"]
    lowest, freed = fitted.checked_loss()
    search = _Ends(fitted, level)
    variance, best, best_x = fitted.variance, freed.fun, freed.x
    doubtful = np.zeros(x.shape, bool)
    for _ in range(_MOST_ROUNDS):
        search.pending &= ~(best < lowest - _BETTER * variance)[search.row]
        if not len(ends := np.flatnonzero(search.pending)):
            break
        rows, held = search.row[ends], search.parameter[ends, None] == np.arange(x.shape[1])
        refits = fitted.holding(rows, held, search.starts(ends, held))
        np.minimum.at(best, rows, refits.fun)
        best_x[rows[refits.fun == best[rows]]] = refits.x[refits.fun == best[rows]]
        search.learn(ends, np.sqrt(np.maximum(refits.fun - lowest[rows], 0) / variance[rows]), refits.x)
        # A refit that stops short makes the loss look too high, and so the interval too narrow.
        unsure = ends[~search.pending[ends] & ~refits.converged & (refits.fun < np.inf) & np.isfinite(search.end[ends])]
        doubtful[search.row[unsure], search.parameter[unsure]] = True

    found = np.full((*x.shape, 2), np.nan)
    found[search.row, search.parameter, search.side] = search.end
    improved = best < lowest - _BETTER * variance
    found[improved] = np.nan
    example = "" if fitted.parsed.problem.shape else f" from x0={best_x[0].tolist()}"
    better = improved[:, None] & (stderr > 0)
    return found, {
        f"the interval is NaN, because the profile found a better minimum: fit again{example}": better,
        "the interval may be too narrow, because a refit did not converge": doubtful & ~better,
    }


class _Ends:
    """The search for each end. A position is a value, or its logarithm for a `Log`, signed so that it rises outward."""

    def __init__(self, fitted: Fitted, level: float) -> None:
        row, parameter, side = np.nonzero(np.repeat(fitted["stderr"][..., None] > 0, 2, axis=2))
        self.row, self.parameter, self.side = row, parameter, side
        space, x, error = fitted.parsed.problem.space, fitted["x"].astype(np.float64), fitted["stderr"][row, parameter]
        self._sign, self._target, self._bounds = 2.0 * side - 1, fitted.critical(level)[row], fitted.bounds[row]
        self._logarithmic, self._continuous = space.logarithmic[parameter], ~space.discrete
        best, bound = values = np.array([x[row, parameter], fitted.bounds[row, parameter, side]])
        self._origin, limit = self._sign * np.where(self._logarithmic, np.log(values), values)
        size = np.where(best == 0, 1.0, np.abs(best))
        guess = np.where(error < np.inf, self._target * error, 0.1 * size)
        furthest = np.where(self._logarithmic, _FURTHEST_LOGARITHM, _FURTHEST * np.maximum(size, guess))
        self._limit = np.minimum(limit, self._origin + furthest)
        self._trial = np.minimum(self._origin + np.where(self._logarithmic, np.minimum(guess / size, 1), guess), limit)
        self._least = 1e-3 * np.minimum(self._trial - self._origin, np.where(self._logarithmic, 1, size))

        self._inner, self._outer, self._inner_x = self._origin.copy(), np.full(len(row), np.inf), x[row]
        self._last, (self._last_tau, self._inside_in_a_row) = self._origin.copy(), np.zeros((2, len(row)))
        self._slope = np.nan_to_num(fitted["cov"][row, parameter] / error[:, None] ** 2, posinf=0, neginf=0)
        """How each parameter follows the held one."""
        box = space.part(fitted.curves[row])
        edges = np.stack([box.decode(side, "box") for side in (box.low, box.high)], axis=-1)
        self._edges = np.where(np.isinf(self._bounds), edges / 2, [-np.inf, np.inf])
        """The search of an open parameter ends a little beyond these, and so cannot follow a valley any further."""
        self._rounds = 0
        self.pending = best != bound
        self.end = self._sign * np.inf
        """Until an end is found, this is the nearest value that is known to lie beyond it."""

    def _value(self, ends: Indices, position: Floats) -> Floats:
        signed = self._sign[ends] * position
        return np.where(self._logarithmic[ends], np.exp(signed), signed)

    def starts(self, ends: Indices, held: Flags) -> Floats:
        """Each refit starts from the last one inside the interval, carried on along the valley."""
        value, inner_x = self._value(ends, self._trial[ends])[:, None], self._inner_x[ends]
        low, high = np.moveaxis(self._bounds[ends], -1, 0)
        moved = inner_x + self._slope[ends] * (value - inner_x[held][:, None])
        # One that would cross a bound stops short of it, since on the bound it might switch off others.
        moved = np.where((moved < low) | (moved > high), 0.1 * inner_x + 0.9 * np.clip(moved, low, high), moved)
        return np.clip(np.where(held, value, moved), low, high)

    def learn(self, ends: Indices, tau: Floats, x: Floats) -> None:
        """Take the refits at the trial positions, and choose the next ones."""
        trial, target, origin, limit = (a[ends] for a in (self._trial, self._target, self._origin, self._limit))
        inside = tau < target
        moves = (x - self._inner_x[ends])[inside]
        slope = moves / moves[np.arange(len(moves)), self.parameter[ends[inside]], None]
        self._slope[ends[inside]] = np.nan_to_num(slope, posinf=0, neginf=0) * self._continuous
        self._inner_x[ends[inside]] = x[inside]
        inner = self._inner[ends] = np.where(inside, trial, self._inner[ends])
        outer = np.where(inside, self._outer[ends], trial)
        outer = self._outer[ends] = np.where(inside & (outer <= inner), np.inf, outer)
        streak = self._inside_in_a_row[ends] = np.where(inside, self._inside_in_a_row[ends] + 1, 0)

        secant = trial + (target - tau) * (trial - self._last[ends]) / (tau - self._last_tau[ends])
        self._last[ends], self._last_tau[ends], self._rounds = trial, tau, self._rounds + 1
        bracketed, grown = outer < np.inf, origin + _GROWTH * (trial - origin)
        usable = (secant > inner) & (secant < np.where(bracketed, outer, grown))
        usable &= ~bracketed | (self._rounds < 6) | (self._rounds % 2 == 0)
        share = np.where(inside & (np.abs(outer) < 0.01 * np.abs(inner)), 0.01, 0.5)  # the end may be decades away
        following = np.where(usable, secant, np.where(bracketed, outer + share * (inner - outer), grown))
        # The refit outside may have started too far from the valley, so it is repeated from close by.
        following = np.where(inside & bracketed & (streak % _PATIENCE == 0), outer, following)
        self._trial[ends] = np.minimum(following, limit)

        met = (np.abs(tau - target) <= _TOLERANCE * target) & (np.abs(secant - trial) <= _TOLERANCE * (trial - origin))
        scale = np.minimum(np.maximum(inner - origin, self._least[ends]), np.maximum(np.abs(inner), np.abs(outer)))
        jumps = ~inside & (outer - inner <= 1e-4 * scale)
        escaped = ((x < self._edges[ends, :, 0]) | (x > self._edges[ends, :, 1])).any(axis=1)
        unlimited = np.where(inside, trial >= limit, escaped)
        self.end[ends] = self._value(ends, np.select([unlimited, met, jumps], [np.inf, secant, inner], outer))
        self.pending[ends] = ~(unlimited | met | jumps)
