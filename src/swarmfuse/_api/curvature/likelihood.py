"""`errors=True`: the standard errors of the minimum of a negative log-likelihood, given its bounds and constraints."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np

from ..._engine.effects import with_effects
from ..._engine.objective import score
from ..._engine.result import Result
from ..._engine.solve import solve
from ..._engine.warnings import warn
from ..._methods.pso.pso import PSO
from ..._problem import checks
from ..._problem.problem import Problem
from ..._problem.settings import Settings
from ..._problem.space import Bools, Floats, Indices
from . import bases, constraints
from .hessian import Errors, Objective, Probe, inverse_hessian

_MOST_VARIABLES = 200
_BLOCK = 1 << 22  # values in the points and rows of one call
_WORTH_A_KERNEL = 3000  # evaluations for one Hessian of each problem, of which the whole takes about five
_FURTHEST = 0.1  # standard errors, from a point to the minimum that it stands for


@with_effects
def solve_with_errors(problem: Problem, settings: Settings, errors: object) -> Result:
    """Run a job. If `errors` is true, add `cov`, `stderr` and `at_bound` to its result."""
    if errors is None or not checks.flag("errors", errors):
        return solve(problem, settings)
    if problem.space.discrete.all():
        raise ValueError("errors=True needs a continuous variable, but all of these are discrete")
    if (dim := problem.space.dim) > _MOST_VARIABLES:
        raise ValueError(f"errors=True takes at most {_MOST_VARIABLES} variables, not {dim:,}")
    if settings.evaluate == "device":
        raise ValueError("errors=True cannot use evaluate='device': use 'auto', 'compiled', 'python' or 'vectorized'")
    result = solve(problem, settings)
    try:
        _add_errors(problem, settings, result)
    except KeyboardInterrupt as interrupt:
        vars(interrupt)["result"] = result
        raise
    return result


def _add_errors(problem: Problem, settings: Settings, result: Result) -> None:
    count, dim, shape = problem.count, problem.space.dim, problem.shape or ()
    x, solved = np.reshape(result.x, (count, dim)), np.flatnonzero(result.success)
    cov, at_bound, distance = np.full((count, dim, dim), np.nan), np.zeros((count, dim), bool), np.zeros(count)
    in_kernel = result.compiled and count * dim * (dim + 1) > _WORTH_A_KERNEL
    objective = partial(_objective, problem, _how_to_evaluate(settings, result, in_kernel))
    size, irregular = max(1, _BLOCK // (dim * dim * (dim + 1))), 0
    with np.errstate(all="ignore"):
        for owners in (solved[first : first + size] for first in range(0, len(solved), size)):
            found, at_bound[owners] = _errors(problem, objective, owners, x[owners])
            cov[owners], distance[owners] = found.cov, found.distance
            irregular += int(np.isnan(found.cov).all(axis=(1, 2)).sum())
    bases.fill(cov, at_bound | problem.space.discrete, np.nan)
    bases.fill(cov, np.equal(*problem.space.bounds()) & np.reshape(result.success, (count, 1)), 0.0)
    result.cov, result.at_bound = cov.reshape(*shape, dim, dim), at_bound.reshape(*shape, dim)
    result.stderr = np.sqrt(bases.diagonal(cov)).reshape(*shape, dim)
    for number, remark in (
        (irregular, "the errors are NaN: the objective is not smooth at x, or its Hessian is not positive definite"),
        ((distance > _FURTHEST).sum(), "x is short of the minimum, so its errors may be wrong: allow a larger budget"),
    ):
        if number:
            warn(f"In {number:,} of {count:,} problems {remark}." if shape else f"Here {remark}.", RuntimeWarning)


def _errors(problem: Problem, objective: Objective, owners: Indices, x: Floats) -> tuple[Errors, Bools]:
    """The errors of some problems, and which variables are at a bound. Those are held where they are."""
    low, high = problem.space.part(owners).bounds()
    free = (low < high) & ~problem.space.discrete
    near, far = np.minimum(x - low, high - x), np.maximum(x - low, high - x)
    room = np.where(free, np.minimum(near / 2, 1e9 * np.maximum(np.abs(x), 1)), 0)
    probe = Probe(objective, owners, x, objective(owners, x[:, None])[:, 0], room)
    axes = probe.scaled(bases.along_axes(1e-4 * np.where(x == 0, np.minimum(room, 1), np.abs(x))))
    steps, (slope, curvature, noise) = bases.diagonal(axes), probe.differences(axes)
    cramped = (steps > 0.99 * room) & (near < 1e-3 * far)
    at_bound = free & ((room == 0) | (cramped & (np.abs(curvature) <= 1e5 * noise)))
    if not problem.constraints:
        at_bound |= free & cramped & (np.abs(slope) > 2 * np.abs(curvature))
        return inverse_hessian(probe, axes * ~at_bound[:, None], steps), at_bound

    normals, slack, equal = constraints.planes(problem, owners, x, 1e-2 * steps)
    changes = normals * steps[:, None]
    active = ~equal & (slack < 1e-2 * np.abs(changes).sum(axis=2))
    at_bound |= ((changes != 0) & active[:, :, None]).any(axis=1)
    basis = axes * ~at_bound[:, None]
    if equal.any():  # along a curved constraint, the curvature that counts is the Lagrangian's
        changes = np.nan_to_num(changes * equal[:, None] * ~at_bound[:, None])
        multipliers = np.zeros((problem.count, len(equal)))
        multipliers[owners] = (slope[:, None] @ np.linalg.pinv(changes, 1e-9))[:, 0]
        lagrangian = partial(_lagrangian, problem, objective, multipliers)
        probe = replace(probe, objective=lagrangian, value=lagrangian(owners, x[:, None])[:, 0])
        basis = bases.tangent(basis, normals[:, equal], ~at_bound)
        at_bound |= free & ~basis.any(axis=2) & at_bound.any(axis=1, keepdims=True)  # tied to one that is
    return inverse_hessian(probe, basis, steps), at_bound


def _lagrangian(problem: Problem, objective: Objective, multipliers: Floats, owners: Indices, points: Floats) -> Floats:
    values = [[constraints.values(problem, x, int(k)) for x in some] for k, some in zip(owners, points, strict=True)]
    weights = multipliers[owners, None]
    lagrangian: Floats = objective(owners, points) - np.where(weights == 0, 0, weights * values).sum(axis=2)
    return lagrangian


def _how_to_evaluate(settings: Settings, result: Result, in_kernel: bool) -> Settings | None:
    """Searches that end with their start, in float64. None stands for plain calls of the function."""
    if not in_kernel and settings.evaluate != "vectorized" and (result.compiled or not settings.workers):
        return None
    return Settings(
        method=PSO(population=1),
        max_evals=1,
        seed=0,
        progress=False,
        device=result.device if settings.dtype.itemsize == 8 else "cpu",
        evaluate="auto" if in_kernel else "vectorized" if settings.evaluate == "vectorized" else "python",
        workers=None if in_kernel else settings.workers,
    )


def _objective(problem: Problem, how: Settings | None, owners: Indices, points: Floats) -> Floats:
    each, flat = np.repeat(owners, points.shape[1]), points.reshape(-1, points.shape[2])
    flat = np.clip(flat, *problem.space.part(each).bounds())  # against rounding
    plain, values = replace(problem, constraints=(), simulation=None), np.full(len(flat), np.nan)
    if how is None:
        for place, (x, owner) in enumerate(zip(flat, each.tolist(), strict=True)):
            try:
                values[place] = score(plain, x, owner)[0]
            except (ArithmeticError, ValueError):  # a step too far, which will be shortened
                continue
    else:
        size = max(1, _BLOCK // (flat.shape[1] + sum(row.size // len(row) for row in problem.rows)))
        for some in (slice(first, first + size) for first in range(0, len(flat), size)):
            space, rows = problem.space.part(each[some]), problem.rows_at(each[some])
            batch = replace(plain, space=space, rows=rows, starts=flat[some, None], shape=(len(each[some]),))
            values[some] = solve(batch, how).fun
    values *= problem.sign
    return values.reshape(points.shape[:2])
