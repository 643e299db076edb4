"""SciPy's forms of constraints, callbacks, results and warnings."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy import optimize

from .._engine.result import Result
from .._engine.warnings import warn
from .._problem import checks
from .._problem.constraints import Equal, as_list


def cannot_honour(what: str, instead: str) -> None:
    warn(f"swarmfuse cannot honour {what}: {instead}.", optimize.OptimizeWarning)


def scipy_result(result: Result, **changes: Any) -> optimize.OptimizeResult:
    shown = {name: result[name] for name in ("x", "fun", "success", "message", "nfev", "nit", "device", "compiled")}
    return optimize.OptimizeResult(shown | changes, maxcv=result.violation, constr_violation=result.violation)


def our_constraints(constraints: Any) -> list[Any]:
    """SciPy's dictionaries ask for `fun(x) >= 0`, the opposite of a plain callable of ours."""
    ours = []
    for given in as_list(constraints):
        if callable(given):
            raise TypeError("SciPy takes no plain function as a constraint: use NonlinearConstraint(fun, lb, ub)")
        if isinstance(given, dict):
            equality = checks.choice("constraint type", str(given.get("type")).lower(), ("eq", "ineq")) == "eq"
            if not callable(given.get("fun")):
                raise ValueError(f"a constraint's dictionary needs a function under 'fun': {checks.quote(given)}")
            shortfall = partial(_negated, given["fun"], tuple(given.get("args", ())))
            given = Equal(shortfall) if equality else shortfall
        ours.append(given)
    return ours


def _negated(fun: Callable[..., Any], own_args: tuple[Any, ...], x: Any, *objective_args: Any) -> Any:
    value = np.asarray(fun(x, *own_args))
    if value.dtype.kind not in "fiu":
        raise TypeError(f"a constraint returned {checks.quote(value.tolist())}, not numbers: for a >= b return a - b")
    return -1.0 * value


def call_back(callback: Callable[..., Any], evolution: bool, result: Result) -> bool:
    """Call a callback in whichever of SciPy's styles it has."""
    extra = {"convergence": result["convergence"]} if evolution else {}
    try:
        styled = set(inspect.signature(callback).parameters) == {"intermediate_result"}
    except ValueError:
        styled = False
    try:
        if styled:
            return (
                bool(callback(intermediate_result=scipy_result(result, message="in progress", **extra))) and evolution
            )
        return bool(callback(result.x, *extra.values())) and evolution
    except StopIteration:
        return True
