"""The step of a trust region: the least of a quadratic model in the unit ball, under modelled constraints."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from scipy import optimize

from ..._problem.space import Floats
from .quadratic import Quadratics

_CAUTION = 0.5  # the share of the margin beside failed points that a step keeps clear of
_NORMAL_RADIUS = 0.8  # the part of the ball that may be spent on becoming feasible


def ball_step(g: Floats, H: Floats) -> Floats:
    """The global minimum in the unit ball, by Newton's method on the secular equation (Moré and Sorensen, 1983)."""
    size = max(np.abs(g).max(), np.abs(H).max())
    if not size > 0:
        return np.zeros_like(g)
    curvatures, V = np.linalg.eigh(H / size)
    gamma = V.T @ g / size
    shifted = curvatures - min(curvatures[0], 0) + 1e-14
    shift = max((np.abs(gamma) - shifted).max(), 0.0)
    for _ in range(30):
        s = -gamma / (shifted + shift)
        length = np.sqrt(s @ s)
        if length < 1.001:
            break
        shift += (length - 1) * length**2 / (s @ (s / (shifted + shift)))
    if curvatures[0] < -1e-12 and length < 1:  # the hard case
        s[0] = np.copysign(np.sqrt(1 - s[1:] @ s[1:]), s[0])
    return np.asarray(V @ s / max(length, 1))


def least_distance(A: Floats, b: Floats) -> Floats | None:
    """The shortest `s` with `A @ s <= b`, by Lawson and Hanson's reduction to non-negative least squares."""
    norms = np.linalg.norm(A, axis=1)
    if not (np.isfinite(norms).all() and (b[norms == 0] >= 0).all()):
        return None
    A, b = A[norms > 0] / norms[norms > 0, None], b[norms > 0] / norms[norms > 0]
    size = -b.min(initial=0)
    if not 0 < size < np.inf:  # SciPy must not be given a matrix without columns
        return np.zeros(A.shape[1]) if size == 0 else None
    near = b / size < 1e6
    E = -np.vstack([A[near].T, b[near] / size])
    unit = np.eye(len(E))[-1]
    try:
        residual = E @ optimize.nnls(E, unit)[0] - unit
    except RuntimeError:  # it did not converge
        return None
    return -size * residual[:-1] / residual[-1] if residual[-1] < -1e-12 else None


def half_widths(A: Floats, b: Floats) -> Floats:
    """For each row of `A @ s <= b`, half the room that an opposite row leaves it; infinite if there is none."""
    norms = np.maximum(np.linalg.norm(A, axis=1), 1e-300)
    normals, distances = A / norms[:, None], np.where(norms > 1e-300, b, 0) / norms
    widths = np.where(normals @ normals.T < 1e-9 - 1, distances[:, None] + distances, np.inf)
    return np.asarray(np.maximum(widths.min(axis=1, initial=np.inf), 0) * norms / 2)


def border(working: Floats, failed: Floats) -> tuple[Floats, Floats]:
    """`(A, b)` for a plane between the points that work, which include 0, and those that failed. It has the widest
    margin, and is found from nearer points if no plane separates them all. There is no row if that fails too."""
    k = working.shape[1]
    S = np.vstack([np.zeros(k), working, failed])
    signs = np.repeat([1.0, -1.0], [1 + len(working), len(failed)])
    lengths = np.linalg.norm(S, axis=1)
    for reach in (16, 4, 1.5):
        near = lengths < reach
        if not (signs[near] < 0).any():
            break
        rows = signs[near, None] * np.column_stack([S[near], np.full(near.sum(), 10.0)])
        if (w := least_distance(rows, np.full(len(rows), -1.0))) is not None:
            return w[None, :k], np.array([-10 * w[k] - _CAUTION])
    return np.zeros((0, k)), np.zeros(0)


def step(models: Quadratics, A: Floats, b: Floats) -> Floats:
    """The least of the first model in the unit ball, where the others are at most 0 and `A @ s <= b`.

    The constraints' models have gradients of about unit length. If they cannot be met, the step reduces their violation
    as far as a smaller ball allows, and then the objective (Byrd and Omojokun).
    """
    objective, constraints = models.rows(slice(1)), models.rows(slice(1, None))
    s = ball_step(objective.g[0], objective.H[0])
    if (A @ s <= b).all() and (constraints(s) <= 0).all():
        return s
    s = np.zeros_like(s)
    norms = np.linalg.norm(A, axis=1)
    near = (b < norms) & (norms > 1e-9 * norms.max())
    A, b = A[near] / norms[near, None], np.maximum(b[near], 0) / norms[near]
    constraints = constraints.rows(constraints.c + constraints.reach() > 0)
    if (constraints.c > 0).any():
        weight = 1 / min(constraints.c.max(), 1.0) / max(constraints.c.max(), 1.0) ** 0.5

        def squared_violation(s: Floats) -> tuple[float, Floats]:
            excess = np.maximum(constraints(s), 0)
            return weight * (excess @ excess) / 2, weight * excess @ constraints.gradients(s)

        restored = _restored(constraints, A, b)
        s = (
            _minimum(squared_violation, s, constraints.rows(slice(0)), A, b, _NORMAL_RADIUS)
            if restored is None
            else restored
        )
        constraints = constraints._replace(c=constraints.c - np.maximum(constraints(s), 0))
    size = objective.reach()[0]
    if size == 0:
        return s
    g, H = objective.g[0] / size, objective.H[0] / size
    best = _minimum(lambda s: (g @ s + s @ H @ s / 2, g + H @ s), s, constraints, A, b, 1.0)
    return best if (constraints(best) <= 1e-3 * np.linalg.norm(best)).all() else s


def _restored(constraints: Quadratics, A: Floats, b: Floats) -> Floats | None:
    """A short step that meets the constraints, if Newton's method finds one."""
    s = np.zeros(A.shape[1])
    for _ in range(4):
        correction = least_distance(np.vstack([constraints.gradients(s), A]), np.append(-constraints(s), b - A @ s))
        if correction is None or np.linalg.norm(s := s + correction) > _NORMAL_RADIUS:
            return None
        if constraints(s).max() <= 1e-9 * constraints.c.max():
            break
    return s


def _minimum(
    fun: Callable[[Floats], tuple[float, Floats]],
    start: Floats,
    constraints: Quadratics,
    A: Floats,
    b: Floats,
    radius: float,
) -> Floats:
    limits = {
        "type": "ineq",
        "fun": lambda s: np.concatenate([-constraints(s), b - A @ s, [(radius**2 - s @ s) / 2]]),
        "jac": lambda s: -np.vstack([constraints.gradients(s), A, s]),
    }
    options = {"maxiter": 25, "ftol": 1e-11}
    s = optimize.minimize(fun, start, jac=True, method="SLSQP", constraints=limits, options=options).x
    return s / max(np.linalg.norm(s) / radius, 1) if np.isfinite(s).all() else start
