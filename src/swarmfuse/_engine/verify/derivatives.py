"""Check derivatives against differences.

The chain rule sees no change that goes through a comparison or a rounding, as in a bisection or the edge of a pulse.
So an output's change along a segment of one variable is compared with the trapezoid rule on its derivatives. Where
they differ, the half that differs more is followed. The error of a true derivative then vanishes faster than the
segment. That of a wrong one shrinks with the segment, and that of a jump stays.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._problem.problem import Differences, Problem
from ..._problem.space import Floats

Probe = Callable[[Floats], tuple[Floats, Floats]]
"""From points to their values (points, outputs) and derivatives (points, outputs, variables)."""

_SEGMENT = 1 / 16  # of the box
_MATCH = 3e-3  # of the change along a segment
_ROUNDING = 200  # units in the last place
_GROWTH = 100  # of a solver's tolerance
_LEAST_HALVINGS, _STEADY_HALVINGS, _MOST_HALVINGS = 4, 12, 50
_COARSE = 1e-3  # of the change along a whole segment: differences cannot span many jumps larger than this
_LONGEST_STEP = 0.05


class _End(NamedTuple):
    """One end of each segment, with the derivatives by the segment's own variable."""

    x: Floats
    values: Floats
    slopes: Floats


def check(problem: Problem, points: Floats, probe: Probe, epsilon: float, tolerance: float) -> dict[str, Any]:
    """Try a segment of each variable from each point. `tolerance` is that of the solvers, or the model's noise.

    Gives the fields of the problem that say what the derivatives miss, or none if they are right.
    """
    space = problem.space.near_start()
    low, high = (side.reshape(-1, space.dim)[0] for side in space.bounds())
    free = np.flatnonzero((low < high) & ~space.discrete)
    if not len(free):
        return {}
    origins, variables = np.repeat(np.arange(len(points)), len(free)), np.tile(free, len(points))
    x, low, high = points[origins, variables], low[variables], high[variables]
    size = np.where(space.logarithmic[variables], 4 * x, np.maximum(4 * np.abs(x), np.minimum(high - low, 100.0)))
    size = np.minimum(size, high - low)
    length = np.where(high - x >= x - low, _SEGMENT, -_SEGMENT) * size

    def ends(chosen: NDArray[np.intp], moved: Floats) -> _End:
        at = points[origins[chosen]]
        at[np.arange(len(at)), variables[chosen]] = moved
        values, derivatives = probe(at)
        return _End(moved, values, derivatives[np.arange(len(at)), :, variables[chosen]])

    values, derivatives = probe(points)
    with np.errstate(all="ignore"):
        rounding = _ROUNDING * epsilon * (np.abs(values) + np.nansum(np.abs(derivatives * points[:, None]), axis=-1))
        a = _End(x, values[origins], derivatives[origins, :, variables])
        b = ends(np.arange(len(x)), _rounded(x + length, epsilon))
        known, jumps = _follow(a, b, ends, rounding[origins], _GROWTH * tolerance, epsilon)

    # Any objective may have a stray jump, and a solver may be lost in a far corner of the box.
    found, noise, coarse = [], 0.0, False
    for d in free.tolist():
        mine = variables == d
        missed = mine & (jumps >= 0)
        tried = int(np.count_nonzero(mine & known))
        if int(np.count_nonzero(missed)) < (max(tried, min(len(points), 2)) if tolerance else max(tried / 2, 1)):
            continue
        share = float(np.median(jumps[missed]))
        step = min(max(share * _SEGMENT, tolerance, epsilon) ** (1 / 3), _LONGEST_STEP)
        found.append(differences(problem, d, step))
        noise, coarse = max(noise, share * _SEGMENT), coarse or share > _COARSE
    return {"differences": tuple(found), "noise": 0.0 if coarse else noise, "jumps": coarse} if found else {}


def _rounded(x: Floats, epsilon: float) -> Floats:
    return x.astype(np.float32).astype(np.float64) if epsilon > 1e-10 else x


def differences(problem: Problem, d: int, step: float) -> Differences:
    """Differences for a variable, within the bounds of all the problems."""
    low, high = (side[..., d] for side in problem.space.bounds())
    width = float(np.max(np.ptp(problem.space.near_start().bounds(), axis=0)[..., d]))
    least = 0.0 if problem.space.logarithmic[d] else 0.05 * min(width, 1.0)
    return Differences(d, step, least, float(np.max(high - low)), float(np.min(low)), float(np.max(high)))


def _errors(a: _End, b: _End) -> tuple[Floats, Floats, Floats]:
    """The trapezoid rule's error, the size of the change, and the most that a kink between the ends could explain."""
    h, change = (b.x - a.x)[:, None], b.values - a.values
    size = np.abs(change) + np.abs(h) * (np.abs(a.slopes) + np.abs(b.slopes)) / 2
    return np.abs(change - h * (a.slopes + b.slopes) / 2), size, np.abs(h * (a.slopes - b.slopes)) / 2


def _follow(
    a: _End, b: _End, ends: Callable[..., _End], rounding: Floats, noise: float, epsilon: float
) -> tuple[NDArray[np.bool_], Floats]:
    """For each segment, whether it showed anything, and what its derivative missed.

    That is -1 for nothing, 0 for a smooth change, and else a jump's share of the change along the whole segment.
    """
    count = len(a.x)
    known, jumps, history = np.zeros(count, bool), np.full(count, -1.0), np.zeros((_MOST_HALVINGS, count))
    chosen = np.arange(count)
    for depth in range(_MOST_HALVINGS):
        error, size, kink = _errors(a, b)
        blind = (a.slopes == 0) & (b.slopes == 0)  # a solver's noise cannot excuse that
        floor = rounding[chosen] + np.where(blind, 0.0, noise * np.abs(a.values))
        explained = (error <= _MATCH * size) | ((error <= 1.1 * kink) & (depth >= _LEAST_HALVINGS))
        suspect = ~explained & (error > floor)
        row, output = np.arange(len(chosen)), np.argmax(np.where(suspect, error / size, -1.0), axis=1)
        history[depth, chosen] = error[row, output]
        known[chosen] |= (explained & (size > floor)).any(axis=1)

        drowned = ~suspect.any(axis=1) & (~explained & (error > floor / 8) & (error > 1.1 * kink)).any(axis=1)
        jumps[chosen[drowned & (depth >= _LEAST_HALVINGS)]] = 0.0
        going = suspect.any(axis=1)
        if depth >= _STEADY_HALVINGS:
            recent = history[depth - _STEADY_HALVINGS : depth + 1, chosen]
            steady = going & (recent.max(axis=0) < 4 * recent.min(axis=0))
            jumps[chosen[steady]] = (history[depth] / history.max(axis=0))[chosen[steady]]
            going &= ~steady
        going &= np.abs(b.x - a.x) > 16 * epsilon * np.abs(a.x)
        if not going.any():
            break
        chosen, output = chosen[going], output[going]
        a, b = (_End(*(part[going] for part in end)) for end in (a, b))
        middle = ends(chosen, _rounded((a.x + b.x) / 2, epsilon))
        left, right = (_errors(*half)[0][np.arange(len(chosen)), output] for half in ((a, middle), (middle, b)))
        a, b = _either(left >= right, a, middle), _either(left >= right, middle, b)
    return known | (jumps >= 0), jumps


def _either(first: NDArray[np.bool_], a: _End, b: _End) -> _End:
    return _End(*(np.where(first, p.T, q.T).T for p, q in zip(a, b, strict=True)))
