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
from .._engine.solve import with_names_checked
from .._problem.batch import parse_rows
from .._problem.problem import check_calls, check_objective, parse_problem
from .._problem.settings import parse_settings
from .curvature.likelihood import solve_with_errors
from .options import Options


def minimize(
    fun: Callable[..., Any], bounds: Any, args: Any = (), *, errors: bool = False, **options: Unpack[Options]
) -> Result:
    """Find the global minimum of `fun` within `bounds`.

    Args:
        fun: The objective, which returns one number. If `bounds` is a dictionary it is called as
            `fun(*args, **params)`, and otherwise as `fun(x, *args)` with a 1-D array of the variables.
        bounds: A dictionary or a list of variables, each `(low, high)`, `Integer`, `Choice`, `Log` or `Step`. An entry
            of a dictionary may also be `Bits`, a `Permutation`, a list of variables, which arrives as an array, or a
            number to hold. The whole of `bounds` may be SciPy's `Bounds`, `Bits(n)` or `Permutation(n)`. An end of
            a range may be infinite or None if the variable has a start in `x0`.
        args: Further arguments for the objective and the constraints.
        errors: If true, `fun` is a negative log-likelihood, and the result gains `cov` (the inverse of its Hessian),
            `stderr` and `at_bound`. The manual's page on uncertainties explains them.
        **options: Any of the keywords that `Options` describes.

    Raises:
        ValueError: An argument has a bad value, or the checkpoint is damaged or belongs to another search. Arguments
            are checked before anything is built.
        TypeError: An argument has the wrong type.
        MemoryError: One run does not fit the device.
        DeviceError: A device that you named is missing, or it fails.
        CompileError: The objective does not compile, and `evaluate="compiled"` or `driver="fused"` requires it to.
    """
    check_objective(fun)
    settings = parse_settings(options)
    return solve_with_errors(check_calls(parse_problem(fun, bounds, args, settings)), settings, errors)


def maximize(
    fun: Callable[..., Any], bounds: Any, args: Any = (), *, errors: bool = False, **options: Unpack[Options]
) -> Result:
    """Find the global maximum. All else is as in `minimize`, but `target` is a value to reach or exceed.

    With `errors`, `fun` is a log-likelihood.
    """
    check_objective(fun)
    settings = parse_settings(options)
    return solve_with_errors(
        replace(check_calls(parse_problem(fun, bounds, args, settings)), sign=-1.0), settings, errors
    )


def minimize_batch(
    fun: Callable[..., Any], bounds: Any, data: Any, args: Any = (), *, errors: bool = False, **options: Unpack[Options]
) -> Result:
    """Minimise `fun(x, *rows, *args)` for each row of `data`: an array, or a tuple of arrays with one leading axis.

    Each row is a problem of its own, and the result's fields gain that leading axis. All problems share `bounds` and
    `x0`, unless these are wrapped in `PerProblem`. Rows of narrow integers reach the objective as int64.
    If `bounds` is a dictionary the call is `fun(*rows, *args, **params)`.
    """
    check_objective(fun)
    settings = parse_settings(options)
    rows = parse_rows(tuple(map(adopt, data)) if isinstance(data, tuple) else adopt(data))
    return solve_with_errors(
        check_calls(parse_problem(fun, bounds, args, settings, rows, (len(rows[0]),))), settings, errors
    )


@dataclass(frozen=True)
class Explanation:
    """The answer of `explain`. Printing it gives the verdict in words."""

    compiled: bool
    """True if the objective and its constraints can be translated into C."""
    reason: str | None
    """If they cannot be, the file and line that prevent it, and the remedy."""
    source: str | None
    """If they can be, their translation into C."""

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
