"""The functions that most users call."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Unpack

from .._backends import adopt
from .._compiler import CompileError
from .._engine.codegen.lower import lower
from .._engine.objective import translate_problem
from .._engine.result import Result
from .._engine.solve import solve, with_names_checked
from .._problem.batch import parse_rows
from .._problem.problem import check_calls, check_objective, parse_problem
from .._problem.settings import parse_settings
from .options import Options


def minimize(fun: Callable[..., Any], bounds: Any, args: Any = (), **options: Unpack[Options]) -> Result:
    """Find the global minimum of `fun(x, *args)` within `bounds`.

    `bounds` has an entry per variable: `(low, high)`, `Integer`, `Choice`, `Log` or `Step`. It may also be SciPy's
    `Bounds`, `Bits(n)` or `Permutation(n)`. `Options` describes the keyword arguments.
    """
    check_objective(fun)
    settings = parse_settings(options)
    return solve(check_calls(parse_problem(fun, bounds, args, settings)), settings)


def maximize(fun: Callable[..., Any], bounds: Any, args: Any = (), **options: Unpack[Options]) -> Result:
    """Find the global maximum. All else is as in `minimize`, but `target` is a value to reach or exceed."""
    check_objective(fun)
    settings = parse_settings(options)
    return solve(replace(check_calls(parse_problem(fun, bounds, args, settings)), sign=-1.0), settings)


def minimize_batch(
    fun: Callable[..., Any], bounds: Any, data: Any, args: Any = (), **options: Unpack[Options]
) -> Result:
    """Minimise `fun(x, *rows, *args)` for each row of `data`: an array, or a tuple of arrays with one leading axis.

    The result's fields gain that axis. `bounds` and `x0` are shared unless wrapped in `PerProblem`.
    """
    check_objective(fun)
    settings = parse_settings(options)
    rows = parse_rows(tuple(map(adopt, data)) if isinstance(data, tuple) else adopt(data))
    return solve(check_calls(parse_problem(fun, bounds, args, settings, rows, (len(rows[0]),))), settings)


@dataclass(frozen=True)
class Explanation:
    """Whether an objective compiles."""

    compiled: bool
    reason: str | None
    """If it does not: the file, the line and the remedy."""
    source: str | None
    """If it does: its translation into C."""

    def __str__(self) -> str:
        return f"The objective compiles:\n{self.source}" if self.compiled else f"It runs in Python. {self.reason}"


def explain(fun: Callable[..., Any], bounds: Any, args: Any = (), **options: Unpack[Options]) -> Explanation:
    """Say whether `minimize` would compile this call, without running the objective or a search."""
    check_objective(fun)
    settings = with_names_checked(parse_settings(options))
    try:
        program = translate_problem(parse_problem(fun, bounds, args, settings), settings.dtype.itemsize == 8)
    except CompileError as error:
        return Explanation(False, str(error), None)
    return Explanation(True, None, program.source)


def kernel_source(fun: Callable[..., Any], bounds: Any, args: Any = (), **options: Unpack[Options]) -> str:
    """The whole C text that `minimize` would build for this call: prelude, objective, method and driver.

    Nothing is built or run. Raises `CompileError` if the objective does not compile, unless `evaluate` keeps it in
    Python.
    """
    check_objective(fun)
    settings = with_names_checked(parse_settings(options))
    return lower(parse_problem(fun, bounds, args, settings), settings)
