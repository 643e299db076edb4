"""The one way in: from a checked problem and its options to a result."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from .._compiler import CompileError
from .._problem.problem import Problem
from .._problem.settings import Settings, fresh_seed
from . import evaluators
from .drive import Search
from .notices import warn
from .objective import quiet_arithmetic, score
from .prepare import Choices, Setup, prepare
from .report import make_result
from .result import Result
from .swarms import Status
from .verify import agrees, typical_size, verify


def solve(problem: Problem, settings: Settings) -> Result:
    """Run a whole job."""
    if settings.seed is None:
        settings = replace(settings, seed=fresh_seed())
    setup = set_up(problem, settings)
    result = _run(setup)
    if setup.program and setup.program.raises and _raised_only_in_kernel(setup, result):
        result = _run(replace(setup, stop_on_raise=False))
    if setup.program and problem.shape is None:
        _report_python_value(setup, result)
    return result


def set_up(problem: Problem, settings: Settings, choices: Choices | None = None) -> Setup:
    """Compile the objective if the options allow, and otherwise prepare to evaluate it on the host."""
    must_compile = settings.evaluate == "compiled" or settings.driver == "fused"
    if settings.evaluate not in ("auto", "compiled"):
        if must_compile:
            raise ValueError(f"driver='fused' needs a compiled objective, not evaluate={settings.evaluate!r}")
        return prepare(problem, settings, False, choices)
    try:
        setup = prepare(problem, settings, True, choices)
        verify(setup)
    except CompileError as error:
        if must_compile:
            raise
        warn(f"The objective runs in Python, which is much slower. {error} (evaluate='python' silences this.)")
        return prepare(problem, settings, False, choices)
    return setup


def _run(setup: Setup) -> Result:
    search = Search(setup, evaluators.vectorized if setup.settings.evaluate == "vectorized" else evaluators.one_by_one)
    try:
        search.run()
    except KeyboardInterrupt as interrupt:
        search.so_far().end(Status.INTERRUPTED)
        interrupt.result = make_result(setup, search.outcome)  # type: ignore[attr-defined]
        raise
    return make_result(setup, search.outcome)


def _raised_only_in_kernel(setup: Setup, result: Result) -> bool:
    """Where the kernel met a `raise`, let Python raise it. It may not, if rounding made the difference."""
    values = np.reshape(result.fun, -1) * setup.problem.sign
    points = np.reshape(result.x, (len(values), -1))
    with quiet_arithmetic():
        repeated = [score(setup.problem, points[index], int(index))[0] for index in np.flatnonzero(values == -np.inf)]
    return any(value * setup.problem.sign != -np.inf for value in repeated)


def _report_python_value(setup: Setup, result: Result) -> None:
    """Replace the kernel's value by that of the user's own function."""
    try:
        with quiet_arithmetic():
            python = np.array(score(setup.problem, result.x))
    except (ArithmeticError, ValueError) as error:
        if not result.success:
            raise
        warn(f"Python raises {error!r} at the best point, where the compiled objective gives {result.fun}.")
        return
    kernel = np.array([result.fun, result.violation][: len(python)])
    if not agrees(setup, setup.problem, result.x, python, kernel, typical_size(setup)):
        warn(f"At the best point the compiled objective gives {result.fun}, but Python gives {python[0]}.")
    if not np.isnan(python[0]):
        result.fun = float(python[0])
