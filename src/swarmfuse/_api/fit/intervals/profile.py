"""Profile intervals: how far a parameter can be moved, with the others refitted, before the loss rises too much.

The root of the rise, `tau`, is nearly proportional to the distance, so the secant method needs few rounds. Each round
is one batch, with a refit for every end that is still sought. Where a round costs more than its refits, the
first has a ladder of them for each end, which as a rule is enough to interpolate it.
"""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...._problem.space import Bools, Floats, Indices
from .fitted import BETTER, Fitted, Refits

_MOST_ROUNDS = 80
_TOLERANCE = 2e-3  # of the last step, whose own error is far smaller
_GROWTH = 4.0
_FURTHEST, _FURTHEST_LOGARITHM = 1e8, 50.0  # the first is a multiple of the parameter's size or error
_PATIENCE = 3
_FEW_ENDS = 100
_LADDER = np.array([0.7, 0.85, 1.0, 1.15, 1.35, 1.65])  # multiples of the distance at which a linear model has its end
_FLAT = 5.0  # the multiple beyond which the loss counts as level


def profile(fitted: Fitted, level: float) -> tuple[Floats, dict[str, Bools]]:
    """The ends, and the parameters to which each warning applies."""
    uncertain = fitted["stderr"] > 0
    found = _profile(fitted, level)
    if _descends_in_kernel(fitted) and len(rows := np.flatnonzero(found.flat & ~found.improved)):
        again = _profile(replace(fitted.part(rows), thorough=True), level)
        for column, values in zip(found, again, strict=True):
            column[rows] = values
    found.ends[found.improved] = np.nan
    example = "" if fitted.parsed.problem.shape else f" from x0={found.best_x[0].tolist()}"
    better = found.improved[:, None] & uncertain
    return found.ends, {
        f"the interval is NaN, because the profile found a better minimum: fit again{example}": better,
        "the interval may be too narrow, because a refit did not converge": found.doubtful & ~better,
    }


class _Found(NamedTuple):
    """Each array has a row for each curve."""

    ends: Floats
    doubtful: Bools
    flat: Bools
    """Whether the loss levels out towards some end. Valleys branch there, and a descent may take the wrong one."""
    improved: Bools
    best_x: Floats


def _descends_in_kernel(fitted: Fitted) -> bool:
    return bool(fitted.result.compiled) and not fitted.searches and not fitted.parsed.shared


def _profile(fitted: Fitted, level: float) -> _Found:
    search, variance = _Ends(fitted, level), fitted.variance

    def tau_of(rows: Indices, refits: Refits) -> Floats:
        np.minimum.at(best.fun, rows, refits.fun)
        best.x[rows[refits.fun == best.fun[rows]]] = refits.x[refits.fun == best.fun[rows]]
        return np.sqrt(np.maximum(refits.fun - lowest[rows], 0) / variance[rows])

    if _descends_in_kernel(fitted) and len(search.row) <= _FEW_ENDS:
        ends, positions = search.ladder()
        lowest, best, refits = fitted.checked_and_holding(*search.trials(ends, positions))
        search.interpolate(positions, np.where(refits.converged, tau_of(search.row[ends], refits), np.nan))
    else:
        lowest, best = fitted.checked_loss()
    doubtful = np.zeros(best.x.shape, bool)
    for _ in range(_MOST_ROUNDS):
        improved = best.fun < lowest - BETTER * variance
        if not len(ends := np.flatnonzero(search.pending & ~improved[search.row])):
            break
        refits = fitted.holding(*search.trials(ends, search.trial[ends]))
        search.learn(ends, tau_of(search.row[ends], refits), refits.x)
        # A refit that stops short makes the loss look too high, and so the interval too narrow.
        unsure = ends[~search.pending[ends] & ~refits.converged & (refits.fun < np.inf) & np.isfinite(search.end[ends])]
        doubtful[search.row[unsure], search.parameter[unsure]] = True

    found, flat = np.full((*best.x.shape, 2), np.nan), np.zeros(len(lowest), bool)
    found[search.row, search.parameter, search.side] = search.end
    flat[search.row[search.is_flat]] = True
    return _Found(found, doubtful, flat, improved, best.x)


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
        self.trial = np.minimum(self._origin + np.where(self._logarithmic, np.minimum(guess / size, 1), guess), limit)
        self._first = self.trial - self._origin
        self._least = 1e-3 * np.minimum(self._first, np.where(self._logarithmic, 1, size))

        self._inner, self._outer, self._inner_x = self._origin.copy(), np.full(len(row), np.inf), x[row]
        self._last, (self._last_tau, self._inside_in_a_row) = self._origin.copy(), np.zeros((2, len(row)))
        self._slope = np.nan_to_num(fitted["cov"][row, parameter] / error[:, None] ** 2, posinf=0, neginf=0)
        """How each parameter follows the held one."""
        self._space = space.part(fitted.curves[row])
        self._rounds = 0
        self.pending = best != bound
        self.end = self._sign * np.inf
        """Until an end is found, this is the nearest value that is known to lie beyond it."""

    def _value(self, ends: Indices, position: Floats) -> Floats:
        signed = self._sign[ends] * position
        return np.where(self._logarithmic[ends], np.exp(signed), signed)

    @property
    def is_flat(self) -> Bools:
        return np.asarray(self._inner - self._origin > _FLAT * self._first)

    def _has_escaped(self, ends: Indices, x: Floats) -> Bools:
        """The search of an open parameter has a last value too, beyond which it cannot follow a valley."""
        box = self._space.part(ends)
        low, high = (box.decode(side, "box") for side in (box.low, box.high))
        beyond = np.isinf(self._bounds[ends]) & np.stack([x < low / 2, x > high / 2], axis=-1)
        return np.asarray(beyond.any(axis=(1, 2)))

    def trials(self, ends: Indices, positions: Floats) -> tuple[Indices, Bools, Floats]:
        """The rows, held parameters and starts of refits. Each carries on from the last one inside the interval."""
        value, inner_x = self._value(ends, positions)[:, None], self._inner_x[ends]
        low, high = self._bounds[ends].transpose(2, 0, 1)
        held = self.parameter[ends, None] == np.arange(inner_x.shape[1])
        moved = inner_x + self._slope[ends] * (value - inner_x[held][:, None])
        # One that would cross a bound stops short of it, since on the bound it might switch off others.
        moved = np.where((moved < low) | (moved > high), 0.1 * inner_x + 0.9 * np.clip(moved, low, high), moved)
        return self.row[ends], held, np.clip(np.where(held, value, moved), low, high)

    def ladder(self) -> tuple[Indices, Floats]:
        """Several positions for each end."""
        positions = np.minimum(self._origin[:, None] + self._first[:, None] * _LADDER, self._limit[:, None])
        return np.arange(len(positions)).repeat(len(_LADDER)), positions.ravel()

    def interpolate(self, positions: Floats, tau: Floats) -> None:
        """Settle the ends that lie on a smooth stretch of their ladder, by Newton's cubic through the nearest rungs."""
        each, excess = np.arange(len(self.row)), tau.reshape(-1, len(_LADDER)) - self._target[:, None]
        nearest = each[:, None], np.argsort(np.abs(excess), axis=1)[:, :4]
        nodes, differences = excess[nearest], positions.reshape(excess.shape)[nearest]
        position, term = differences[:, 0], np.zeros(len(each))
        for order in (1, 2, 3):
            differences = (differences[:, 1:] - differences[:, :-1]) / (nodes[:, order:] - nodes[:, :-order])
            term = differences[:, 0] * (-nodes[:, :order]).prod(axis=1)
            position = position + term
        rising = (excess[:, 1:] > excess[:, :-1]).all(axis=1) & (excess[:, 0] < 0) & (excess[:, -1] > 0)
        settled = each[rising & (np.abs(term) < _TOLERANCE / 2 * self._first)]
        self.end[settled], self.pending[settled] = self._value(settled, position[settled]), False

    def learn(self, ends: Indices, tau: Floats, x: Floats) -> None:
        """Take the refits at the trial positions, and choose the next ones."""
        trial, target, origin, limit = (a[ends] for a in (self.trial, self._target, self._origin, self._limit))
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
        self.trial[ends] = np.minimum(following, limit)

        met = (np.abs(tau - target) <= _TOLERANCE * target) & (np.abs(secant - trial) <= _TOLERANCE * (trial - origin))
        scale = np.minimum(np.maximum(inner - origin, self._least[ends]), np.maximum(np.abs(inner), np.abs(outer)))
        jumps = ~inside & (outer - inner <= 1e-4 * scale)
        unlimited = np.where(inside, trial >= limit, self._has_escaped(ends, x))
        self.end[ends] = self._value(ends, np.select([unlimited, met, jumps], [np.inf, secant, inner], outer))
        self.pending[ends] = ~(unlimited | met | jumps)
