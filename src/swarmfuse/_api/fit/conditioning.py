"""Finish the fits for which the normal equations in the user's own parameters will not do.

Those lose twice the digits that nearly dependent parameters must cost, and know nothing of equality constraints. So the
model is rewritten in the coordinates `z` of `x = origin + basis @ z`, where the basis spans the directions that the
equalities leave free. Each evaluation of the Gauss-Newton matrix in `z` improves the basis, until that matrix is nearly
diagonal. This is the repeated Cholesky QR factorisation of the Jacobian, and as accurate as any other QR.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._engine.result import Result
from ..._engine.solve import solve
from ..._methods.local.levenberg import Levenberg
from ..._problem.constraints import Constraint, violation
from ..._problem.outputs import OutputSpec
from ..._problem.problem import Problem
from ..._problem.settings import Settings
from ..._problem.space import Bools, Floats, Indices, Space
from ..curvature import bases, constraints
from ..curvature.bases import diagonal
from . import losses
from .statistics import symmetric

_EPSILON = float(np.finfo(np.float64).eps)
_CENTRE = 1e6  # `z` is stored around this value, so that a relative step of its inverse is one direction's length
_STEP = 0.05  # the length of a direction, in standard errors
_CLEAR = 30  # a change of the model counts if it is this many times the rounding error
_NEAR = 1e-3  # of a direction's length: a descent starts on a bound this near, since rounding hides the way there
_MOST_PASSES, _MOST_DESCENTS, _DESCENT_EVALS = 5, 8, 200


class Refined(NamedTuple):
    """Each array has a row for each curve."""

    x: Floats
    fun: Floats
    rss: Floats
    nfev: NDArray[np.int64]
    converged: Bools
    factor: Floats
    """Times its transpose, this is the inverse of the Gauss-Newton matrix in the directions that the data determine."""
    undetermined: Bools
    equalities: NDArray[np.int64]
    """How many independent equalities there are."""
    resolution: Floats
    """The least change of the loss that matters."""
    rounding: Floats
    """The norm of the change in the residuals when the parameters are rounded."""


class _Examined(NamedTuple):
    basis: Floats
    """The directions in which to descend."""
    factor: Floats
    undetermined: Bools
    equalities: NDArray[np.int64]
    fun: Floats
    rss: Floats
    resolution: Floats
    rounding: Floats


def refine(problem: Problem, x: Floats, settings: Settings, descend: bool = True) -> Refined:
    """Improve a point for each curve of a batch with one axis, and find its errors. `settings` say how to evaluate."""
    count, dim = x.shape
    low, high = (np.broadcast_to(side, x.shape) for side in problem.space.bounds())
    (fun, rss, *accuracy), (nfev, equalities) = np.zeros((4, count)), np.zeros((2, count), np.int64)
    factor, undetermined = np.zeros((count, dim, dim)), np.zeros((count, dim), bool)
    found = Refined(x.copy(), fun, rss, nfev, np.ones(count, bool), factor, undetermined, equalities, *accuracy)
    rows, margin = np.arange(count), np.zeros(x.shape)
    with np.errstate(all="ignore"):
        for _ in range(_MOST_DESCENTS):
            frame = _Frame(problem, settings, rows, found.x[rows], low[rows], high[rows], margin[rows], found.nfev)
            examined = _examine(frame)
            for name in ("factor", "undetermined", "equalities", "fun", "rss", "resolution", "rounding"):
                getattr(found, name)[rows] = getattr(examined, name)
            if not descend:
                return found
            ended = frame.search(examined.basis, _DESCENT_EVALS)
            point = _point(ended.x, frame.x, examined.basis, frame.low, frame.high)
            blur = 4 * _EPSILON * (_CENTRE * np.abs(diagonal(examined.basis)) + np.abs(point))
            found.x[rows] = np.select(
                [point < frame.low + blur, point > frame.high - blur], [frame.low, frame.high], point
            )
            found.fun[rows], found.rss[rows] = ended.fun, ended.rss
            margin[rows] = 4 * np.abs(examined.basis).max(axis=2)
            if not len(rows := rows[examined.fun - ended.fun > examined.resolution]):
                break
    found.converged[rows] = False
    return found


@dataclass(frozen=True)
class _Frame:
    """Some curves of a problem, seen from a point each."""

    problem: Problem
    settings: Settings
    rows: Indices
    x: Floats
    low: Floats
    high: Floats
    margin: Floats
    """A parameter this near to a bound moves along one direction only, whose coordinate can then have that bound."""
    nfev: NDArray[np.int64]
    """The count of evaluations for all the problem's curves, to which `search` adds."""

    @property
    def bounded(self) -> Bools:
        return np.minimum(self.x - self.low, self.high - self.x) <= np.maximum(self.margin, 1e-9 * np.abs(self.x))

    def search(self, basis: Floats, evals: int = 1) -> Result:
        """A descent in a basis. With one evaluation it only measures the Gauss-Newton matrix."""
        problem, slopes = self.problem, diagonal(basis)
        limited = self.bounded & (slopes != 0)
        ends = [np.where(limited, (side - self.x) / slopes, np.inf * k) for side, k in ((self.low, -1), (self.high, 1))]
        low, high = _CENTRE + np.clip(np.sort(ends, axis=0), -_CENTRE, _CENTRE) * basis.any(axis=1)
        near = _NEAR * (evals > 1)
        start = np.select([_CENTRE - low < near, high - _CENTRE < near], [low, high], _CENTRE)
        assert problem.least_squares
        rewritten = Problem(
            _loss,
            (problem.args[0]._replace(bend=1.0), problem.constraints),
            Space(low, high),
            (Constraint(_violation, None, None, 0.0),) if problem.constraints else (),
            start[:, None],
            rows=(self.x, basis, self.low, self.high, *problem.rows_at(self.rows)),
            shape=(len(self.rows),),
            least_squares=replace(problem.least_squares, terms=_terms, statistics=_outputs, diff_step=1 / _CENTRE),
        )
        how = replace(self.settings, method=Levenberg(local_evals=evals), dtype=np.dtype(np.float64))
        how = how if how.dtype == self.settings.dtype else replace(how, device="cpu")
        # The fit's own result was compared with Python. That check cannot see the model's rounding through `z`.
        result = solve(rewritten, how, check_result=False)
        self.nfev[self.rows] += result.nfev
        return result

    def matrix(self, basis: Floats) -> Floats:
        """The Gauss-Newton matrix. A derivative that is not finite counts as 0."""
        matrix: Floats = np.nan_to_num(self.search(basis).matrix, posinf=0, neginf=0)
        return matrix


def _examine(frame: _Frame) -> _Examined:
    x, low, high, bounded = frame.x, frame.low, frame.high, frame.bounded
    free = (low < high) & ~frame.problem.space.discrete
    room = np.where(bounded, np.maximum(x - low, high - x), np.minimum(x - low, high - x)) * free
    units = np.minimum(np.maximum(1e-7 * np.abs(x), 1e-10 * np.minimum(high - low, 1)), room)
    for _ in range(_MOST_PASSES):  # differences are right only once their steps are
        here = frame.search(bases.along_axes(units))
        norms = np.nan_to_num(np.sqrt(diagonal(here.matrix)) / units, posinf=0)  # of the Jacobian's columns
        rounding = _EPSILON * np.linalg.norm(norms * x, axis=1, keepdims=True)
        scatter = np.sqrt(np.abs(here.fun) / here.points)[:, None]
        wanted = np.maximum(_STEP * scatter, 100 * _CLEAR * rounding) + 1e-150
        units, before = np.minimum(np.where(norms > 0, wanted / norms, 1e4 * units), room), units
        if here.compiled or (units <= 10 * before).all() & (before <= 10 * units).all():
            break
    basis, room = bases.along_axes(units), np.minimum(room, np.maximum(1e3 * np.abs(x), 1e12 * units))
    if frame.problem.constraints:
        steps = np.maximum(1e-2 * units, 1e-8 * np.abs(x)) * free
        normals, _, equal = constraints.planes(frame.problem, frame.rows, x, steps)
        basis = bases.tangent(basis, normals[:, equal], ~bounded)
    used = basis.any(axis=1)

    for remaining in range(_MOST_PASSES, -1, -1):
        matrix = frame.matrix(basis)
        squares = diagonal(matrix)
        noise = _CLEAR * (_EPSILON * np.einsum("ni,nik->nk", norms, np.abs(basis)) + (not here.compiled) * rounding)
        felt = squares > noise**2
        turned, left = bases.conjugated(basis, matrix, felt & ~bounded, 1e-13 * squares)
        stretch = np.minimum(wanted / np.sqrt(np.maximum(diagonal(left), 1e-16 * squares)), bases.reach(turned, room))
        stretch = np.where(used, stretch, 1)
        unsettled = (felt & (diagonal(left) < 1e-2 * squares)) | ((not here.compiled) & (np.abs(np.log10(stretch)) > 1))
        if not (remaining and unsettled.any()):
            break
        basis = turned * stretch[:, None]

    least = (1e-13 if here.compiled else 1e-6) * squares
    if not here.compiled:  # along a curved valley, a difference shows a slope that shrinks with its step
        short = 16 * frame.matrix(basis / 4)
        ratio = np.divide(*(diagonal(bases.conjugated(basis, m, felt, least)[1]) for m in (short, matrix)))
        if (curved := felt & ~((ratio > 0.7) & (ratio < 1.4))).any():
            basis, felt = basis * np.where(curved, 1e-3, 1)[:, None], felt & ~curved
            matrix = frame.matrix(basis)
    turned, left = bases.conjugated(basis, matrix, felt, least)
    sound = felt & (diagonal(left) > least)
    return _Examined(
        basis=basis * (sound | (felt & bounded))[:, None],
        factor=turned * np.where(sound, diagonal(left) ** -0.5, 0)[:, None],
        undetermined=bases.involved(turned, used & ~sound, units),
        equalities=free.sum(axis=1) - used.sum(axis=1),
        fun=here.fun,
        rss=here.rss,
        resolution=(1e-6 * scatter**2 + _CLEAR * rounding * (scatter + rounding))[:, 0],
        rounding=rounding[:, 0],
    )


def _point(z: Any, origin: Any, basis: Any, low: Any, high: Any) -> Any:
    x = origin + np.sum(basis * (z - _CENTRE)[..., None, :], axis=-1)
    return np.where(x < low, low, np.where(x > high, high, x))  # on a bound, this has the derivative from within


def _terms(z: Any, origin: Any, basis: Any, low: Any, high: Any, *data: Any) -> tuple[Any, ...]:
    return losses.terms(_point(z, origin, basis, low, high), *data[:-1])


def _loss(z: Any, *data: Any) -> Any:
    return np.sum(_terms(z, *data)[1], axis=-1)


def _violation(z: Any, origin: Any, basis: Any, low: Any, high: Any, *data: Any) -> Any:
    return violation(data[-1], _point(z, origin, basis, low, high), ())


def _outputs(space: Space, spec: OutputSpec, points: Any, values: Any, extra_outputs: Any) -> dict[str, NDArray[Any]]:
    matrix = symmetric(extra_outputs[:, spec.among_extras("gauss_newton")].T, space.dim)
    count, rss = extra_outputs[:, spec.among_extras("sums")].T
    return {"matrix": matrix.transpose(2, 0, 1), "points": count, "rss": rss}
