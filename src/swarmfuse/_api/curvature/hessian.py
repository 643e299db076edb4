"""The covariance of a maximum-likelihood estimate: the inverse of the Hessian, from second differences.

The steps follow the objective, not the variables' sizes. Each is scaled until the objective rises by a set amount, and
they are turned until the Hessian is nearly diagonal in them. Halving them then shows which curvatures are real.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..._problem.space import Bools, Floats, Indices
from . import bases
from .bases import diagonal, in_use

Objective = Callable[[Indices, Floats], Floats]
"""From some problems' numbers, and points `(problems, points, variables)`, to the values there."""

_RISES = (1e-2, 1.0, 1e-5, 1e-9, 1e-13, 1e-17)  # the first is that of a step of a tenth of a standard error
_ROUNDING = 4 * float(np.finfo(np.float64).eps)
_CLEAR = 1e3  # a difference counts if it is this many times the rounding error
_AGREEMENT = 0.02  # between the curvatures from a step and from half of it
_MOST_SCALINGS, _MOST_TURNS = 14, 6


class Errors(NamedTuple):
    cov: Floats
    """Infinite for a variable that the objective does not determine. All NaN where there is no smooth minimum."""
    distance: Floats
    """From the point to the minimum of the quadratic, in standard errors."""
    found: Indices
    """How many directions have a curvature that can be trusted."""


@dataclass(frozen=True)
class Probe:
    """The objective around the best points of some problems."""

    objective: Objective
    owners: Indices
    x: Floats
    value: Floats
    room: Floats
    """How far one step may move each variable, such that two steps stay within the bounds."""

    def part(self, rows: Bools) -> Probe:
        return replace(self, **{name: getattr(self, name)[rows] for name in ("owners", "x", "value", "room")})

    def differences(self, steps: Floats) -> tuple[Floats, Floats, Floats]:
        """The first and second central differences along each column of `steps`, and their rounding errors."""
        used = steps.any(axis=(0, 1))
        moves = steps[:, :, used].swapaxes(1, 2)
        value, (ahead, behind) = self.value[:, None], np.tile(self.value[:, None], (2, 1, steps.shape[2]))
        if used.any():
            points = self.x[:, None] + np.concatenate([moves, -moves], axis=1)
            ahead[:, used], behind[:, used] = np.split(self.objective(self.owners, points), 2, axis=1)
        second = np.where(in_use(steps), (ahead - value) + (behind - value), 0)
        return (ahead - behind) / 2, second, _ROUNDING * (np.abs(ahead) + np.abs(behind))

    def hessian(self, basis: Floats) -> tuple[Floats, Floats, Floats]:
        """The gradient and the Hessian in a basis, and the rounding errors of its diagonal."""
        dim = basis.shape[2]
        i, k = np.tril_indices(dim, -1)
        both = in_use(basis)[:, i] & in_use(basis)[:, k]
        sums = (basis[:, :, i] + basis[:, :, k]) * both[:, None]
        first, second, noise = self.differences(np.concatenate([basis, sums], axis=2))
        matrix = bases.along_axes(second[:, :dim])
        matrix[:, i, k] = matrix[:, k, i] = np.where(both, second[:, dim:] - second[:, i] - second[:, k], 0) / 2
        return first[:, :dim], matrix, noise[:, :dim]

    def scaled(self, basis: Floats, rise: float = _RISES[0]) -> Floats:
        """Each direction at the length at which the second difference is about `rise`, or at which the room ends."""
        wanted = np.maximum(rise, 30 * _CLEAR * _ROUNDING * np.abs(self.value))[:, None]
        basis = basis * np.minimum(bases.reach(basis, self.room), 1)[:, None]
        pending = in_use(basis)
        for _ in range(_MOST_SCALINGS):
            if not (rows := np.asarray(pending.any(axis=1))).any():
                break
            second = np.abs(self.part(rows).differences(basis[rows] * pending[rows, None])[1])
            factor = np.ones(pending.shape)
            factor[rows] = np.where(second < np.inf, np.clip(np.sqrt(wanted[rows] / second), 1e-3, 1e3), 0.03)
            factor = np.where(pending, np.minimum(factor, bases.reach(basis, self.room)), 1)
            basis = basis * factor[:, None]
            pending &= (factor < 0.5) | (factor > 2)
        return basis


def inverse_hessian(probe: Probe, basis: Floats, units: Floats) -> Errors:
    """Within the span of `basis`. Noise needs longer steps, and a narrow minimum shorter ones, so several are tried."""
    best = _attempt(probe, basis, units, _RISES[0])
    for rise in _RISES[1:]:
        if (rows := best.found < in_use(basis).sum(axis=1)).any():
            other = _attempt(probe.part(rows), basis[rows], units[rows], rise)
            better = other.found > best.found[rows]
            for kept, new in zip(best, other, strict=True):
                kept[np.flatnonzero(rows)[better]] = new[better]
    return best


def _attempt(probe: Probe, basis: Floats, units: Floats, rise: float) -> Errors:
    basis = probe.scaled(basis, rise)
    gradient, whole, noise = probe.hessian(basis)
    for _ in range(_MOST_TURNS):
        if not (rows := _is_coupled(whole, noise)).any():
            break
        turned, _ = bases.conjugated(basis[rows], whole[rows], in_use(basis[rows]), _CLEAR * noise[rows])
        basis[rows] = probe.part(rows).scaled(turned, rise)
        gradient[rows], whole[rows], noise[rows] = probe.part(rows).hessian(basis[rows])
    halved = 4 * probe.hessian(basis / 2)[1]
    long, short = diagonal(whole), diagonal(halved)
    sound = (long > _CLEAR * noise) & (np.abs(long - short) < _AGREEMENT * long)
    # A curvature that falls with the square of the step is 0 at the point itself.
    flat = (np.abs(long) <= _CLEAR * noise) | (np.abs(short) < 0.4 * long)
    failed = ~(sound | flat).all(axis=1) | ~np.isfinite(whole + halved).all(axis=(1, 2))
    failed |= _is_coupled(np.where(flat[:, :, None] != flat[:, None], 0, whole), noise)
    sound[failed] = False

    extrapolated = (4 * halved - whole) / 3  # Richardson
    matrix = np.where(sound[:, :, None] & sound[:, None], extrapolated, np.eye(basis.shape[2]))
    inverse, steps, gradient = np.linalg.inv(matrix), basis * sound[:, None], np.where(sound, gradient, 0)
    cov = steps @ inverse @ steps.swapaxes(1, 2)
    bases.fill(cov, bases.involved(basis, flat, units), np.inf)
    cov[failed] = np.nan
    return Errors(cov, np.sqrt(np.einsum("ni,nik,nk->n", gradient, inverse, gradient)), sound.sum(axis=1))


def _is_coupled(matrix: Floats, noise: Floats) -> Bools:
    """Whether some row's other entries outweigh half of its diagonal, if the diagonal is scaled to 1."""
    sizes = np.sqrt(np.abs(diagonal(matrix)) + _CLEAR * noise + np.finfo(np.float64).tiny)
    others = np.abs(matrix) / sizes[:, :, None] / sizes[:, None] * (1 - np.eye(matrix.shape[1]))
    coupled: Bools = (others.sum(axis=2) > 0.5).any(axis=1)
    return coupled
