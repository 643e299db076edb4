"""Measure the noise of a model that runs in Python, so that its finite differences can rise above it."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from .._problem.problem import Problem
from .._problem.space import Floats
from . import failed_solves
from .objective import quiet_arithmetic
from .verify.samples import start_and_samples

_NOISE_SAMPLES = 2
_NOISE_SPACING = 1e-5  # relative
_NOISE_POINTS = 6
_MOST_NOISE = 1e-4
_HARMLESS_NOISE = 1e-11
_SOLVERS = frozenset(
    {"solve_ivp", "odeint", "ode", "solve_bvp", "quad", "quad_vec", "dblquad", "tplquad", "nquad"}
    | {"fsolve", "root", "root_scalar", "newton", "minimize", "minimize_scalar", "fminbound", "least_squares"}
)


def with_noise(problem: Problem) -> Problem:
    """A problem whose finite differences the host can adapt to its noise."""
    if not problem.least_squares or problem.least_squares.diff_step:
        return problem
    if not (problem.least_squares.may_be_noisy or _names_a_solver(problem)):
        return problem
    first = problem.first()
    return replace(
        problem, noise=max(problem.noise, _model_noise(first, start_and_samples(first, _NOISE_SAMPLES, np.float64)))
    )


def _names_a_solver(problem: Problem) -> bool:
    from .checkpoint.captured import names_used

    return not _SOLVERS.isdisjoint(names_used(problem.args))


def has_unexpected_noise(problem: Problem) -> bool:
    """Whether a model that names no solver is too noisy, at its start, for the steps that suit a smooth one."""
    return not _names_a_solver(problem) and with_noise(problem).noise > max(problem.noise, _HARMLESS_NOISE)


def _model_noise(problem: Problem, points: Floats) -> float:
    """`Problem.noise` for a model that runs in Python, as it comes from a solver's tolerance or from float32.

    Along a short line through each point, the smooth part of the model all but vanishes from its fourth differences,
    while noise grows by the root of 70 (Moré and Wild, "Estimating Computational Noise", 2011).
    """
    assert problem.least_squares
    terms, args = problem.least_squares.terms, (*problem.rows_at(0), *problem.args)
    assert terms
    low, high = (side.reshape(-1, problem.space.dim)[0] for side in problem.space.bounds())
    uneven = np.where(problem.space.discrete, 0.0, 1 - np.arange(len(low)) * 0.618 % 0.5)

    def along_line(x: Floats) -> Floats:
        step = np.where(high - x >= x - low, uneven, -uneven) * _NOISE_SPACING * np.minimum(np.abs(x), high - low)
        return np.array([np.ravel(terms(x + k * step, *args)[0]) for k in range(_NOISE_POINTS)])

    noise = 0.0
    for x in points:
        with quiet_arithmetic():
            if (values := failed_solves.first_solved(along_line, [x], lambda _: True)) is not None:
                signal = np.linalg.norm(values[-1] - values[0]) / (_NOISE_POINTS - 1) / _NOISE_SPACING
                noise = float(
                    np.fmax(noise, np.linalg.norm(np.diff(values, 4, axis=0), axis=1).max() / 70**0.5 / signal)
                )
    return min(noise, _MOST_NOISE)
