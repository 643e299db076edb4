"""How a solver or another function in traced NumPy says that it has failed, and how accurate it is.

These functions exist only in a trace, where the compiler's handlers take their place.
"""

from typing import Any

import numpy as np

from .. import context
from ..arrays import numbers
from ..control import flow
from ..dispatch import calls, folding
from ..dispatch.registry import handles
from ..ir import ops
from ..ir.nodes import GRAPH
from ..values.conversions import as_scalar
from ..values.scalars import Scalar
from ..values.state import mark_literal
from ..values.tensors import Tensor

_UNKNOWN_TOLERANCE = 1e-3  # for one that depends on the point


class Solvers(context.TraceLocal):
    """What this thread's trace knows of its solvers."""

    def __init__(self) -> None:
        self.tolerance: float | None = None  # the loosest, or None if there is no solver
        self.searches: list[tuple[Tensor, Scalar]] | None = None  # while an ODE's rates are examined: tables and values


SOLVERS = context.register(Solvers())


def _own_handler(function: Any) -> Any:
    return handles(function, folds=False)(function)


@_own_handler
def solver_failed(condition: Any, error: type[Exception] | None = None) -> None:
    """Make the point NaN where the condition holds on this path.

    `error` is what SciPy raises there, if anything. The user's `except` clause catches it as it would in Python.
    """
    SOLVERS.tolerance = SOLVERS.tolerance or 0.0
    failed = ops.truth(as_scalar(condition).node)
    if error and flow.is_caught(error):
        flow.throw_if(failed, error)
    else:
        flow.fail(failed)


@_own_handler
def give_up(condition: Any, why: str) -> None:
    """Where the condition holds on this path, the library's version lacks Python's value. The user is told why."""
    numbers.give_up(ops.truth(as_scalar(condition).node), why)


@_own_handler
def solver_tolerance(rtol: Any) -> None:
    """Tell the checks against Python the relative error that a solve may have. It may be an array."""
    try:
        loosest = float(folding.Concretiser().of(calls.call(np.max, rtol)))
    except folding.NotStatic:
        loosest = _UNKNOWN_TOLERANCE
    SOLVERS.tolerance = max(SOLVERS.tolerance or 0.0, loosest)


@_own_handler
def machine_epsilon() -> float:
    """The spacing of the kernel's numbers at 1, below which no tolerance can be met."""
    epsilon: float = mark_literal(float(np.finfo(np.float64 if GRAPH.double else np.float32).eps))
    return epsilon


@_own_handler
def is_static(value: Any) -> bool:
    """Whether a number is known at compile time, so that it may choose between forms of a solver."""
    return not isinstance(value, Scalar)
