"""The checks against Python for an objective whose solver is accurate only to its tolerance, and may fail."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._problem.problem import Problem
from ..._problem.space import Floats
from .. import failed_solves
from ..objective import quiet_arithmetic, score
from ..plan.prepare import Setup
from ..result import Result
from ..results.report import withdraw
from ..warnings import warn

ADVICE = " A solver may have found another solution, or need tighter tolerances (the absolute one too)."
_CHECKED_PROBLEMS = 3
_GROWTH = 30  # how far a solution's error may exceed the tolerance, which bounds only the error of each step
_LOOSEST = 0.1
# An ODE's error can be far above its rtol: where a state is small beside atol, and where the right-hand side jumps.
# So a sample is always allowed what SciPy's default rtol would allow it, and the best point a fixed, smaller share.
_ODE_AT_SAMPLE, _ODE_AT_BEST = 1e-3, 1e-6


def reference(problem: Problem, x: NDArray[Any], index: int = 0, forgiving: bool = True) -> Floats | None:
    """Python's outputs, or None where SciPy raises, warns or returns too few points.

    SciPy's steps may also lead a function out of its domain where the kernel's do not. That is forgiven, if asked.
    """
    try:
        with quiet_arithmetic(), failed_solves.solver_warnings() as told:
            outputs = np.array(score(problem, x, index))
    except (ArithmeticError, ValueError):
        if not forgiving:
            raise
        return None
    return None if told or np.isnan(outputs).any() else outputs


def agrees(setup: Setup, x: NDArray[Any], python: Floats, kernel: Floats, index: int = 0, of_ode: float = 0.0) -> bool:
    """Whether the solvers' tolerance can explain the difference between the two sets of outputs at `x`.

    A solver's error acts like a relative change of the variables by its tolerance. So the difference is compared with
    the outputs' own size, and with their first and second derivatives by the variables' logarithms. `of_ode` is the
    least tolerance to assume if there is a differential equation.
    """
    assert setup.program
    problem = setup.problem
    rounding = 1e-7 if setup.task.double else 1e-2 if setup.settings.fast_math else 1e-3
    rounding = max(rounding, 1e3 * setup.program.epsilon)
    tolerance = max(setup.program.solver_tolerance or 0.0, of_ode * setup.program.has_ode)
    share = min(max(_GROWTH * tolerance, rounding), _LOOSEST)
    error = np.abs(np.subtract(python, kernel, out=np.zeros_like(python), where=python != kernel))
    if (error <= share * np.abs(python)).all() or not (setup.task.double or np.isfinite(kernel).all()):
        return True
    low, high = (side.reshape(-1) for side in problem.space.part(slice(index, index + 1)).bounds())
    step = min(np.sqrt(share), 0.01)
    shift = np.where(problem.space.discrete, 0, step * np.maximum(np.abs(x), np.minimum(high - low, 1) * (low <= 0)))
    size = np.abs(python)
    for direction in (shift, shift * (-1) ** np.arange(len(x))) if x.dtype.kind == "f" else ():
        up, down = (reference(problem, np.clip(x + sign * direction, low, high), index) for sign in (1, -1))
        if up is None or down is None:
            return True  # at the edge of a failure, nothing is accurate
        size = np.fmax(size, np.abs(up - down) / (2 * step) + np.abs(up + down - 2 * python) / step**2)
    return bool((error <= share * size).all()) or _flagged(problem, x, index)


def _flagged(problem: Problem, x: NDArray[Any], index: int) -> bool:
    with quiet_arithmetic():
        return failed_solves.flags_failure(lambda: score(problem, x, index))


def first_disagreement(setup: Setup, points: NDArray[Any], found: Floats) -> tuple[int, Floats] | None:
    """The number of a sample at which the kernel's outputs, `found`, are wrong, and Python's outputs there.

    Python could take minutes over a solve that the kernel gave up. So it tries those only if the kernel solved none.
    """
    solved = ~np.isnan(found).any(axis=1)
    for k in np.flatnonzero(solved) if solved.any() else range(len(points)):
        python = reference(setup.problem, points[k], forgiving=bool(np.isfinite(found[k]).all()))
        if python is not None and not agrees(setup, points[k], python, found[k], of_ode=_ODE_AT_SAMPLE):
            return int(k), python
    return None


def check_result(setup: Setup, result: Result) -> None:
    """Compare the best point with Python, or those of a few problems of a batch. One problem gets Python's value."""
    problem = setup.problem
    points = np.reshape(result.x, (problem.count, -1))
    values, violations = np.reshape(result.fun, -1), np.reshape(result.violation, -1)
    usable = np.flatnonzero(np.isfinite(values) & (np.reshape(result.nfev, -1) > 0))
    for index in usable[:: len(usable) // _CHECKED_PROBLEMS + 1].tolist():
        python = reference(problem, points[index], index)
        where = "the best point" + (f" of problem {index}" if problem.shape else "")
        if python is None:
            warn(f"SciPy's solver fails or warns at {where}, where the compiled objective gives {values[index]}.")
            return
        kernel = np.array([values[index], violations[index]][: len(python)])
        agreed = agrees(setup, points[index], python, kernel, index, _ODE_AT_BEST)
        if problem.shape is None:
            result.fun = float(python[0])
        if not agreed:
            withdraw(result, index)
            warn(f"At {where} the compiled objective gives {kernel[0]}, but Python gives {python[0]}.{ADVICE}")
            return
