"""What the special functions are built from: elementary functions, series and continued fractions."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

from ....ir import loops
from ....ir.nodes import GRAPH, counter
from ....values import tensors
from ....values.scalars import Scalar, fn, literal, where

NAN, INF = math.nan, math.inf
ROOT2, ROOT_PI = math.sqrt(2), math.sqrt(math.pi)
MAX_TERMS = 5000
exp, log, log1p, sqrt, sin, cos, lgamma = (
    functools.partial(fn, f) for f in ("exp", "log", "log1p", "sqrt", "sin", "cos", "lgamma")
)


def repeat(count: int, state: Sequence[Any], step: Callable[..., Sequence[Scalar]]) -> list[Scalar]:
    """`step(k, *state)` for k from 1 to `count`."""
    return tensors.iterate(count, [literal(v) for v in state], lambda i, *values: step(Scalar("f", i) + 1, *values))


def converge(wanted: Scalar, state: Sequence[Any], step: Callable[..., Sequence[Scalar]]) -> list[Scalar]:
    """Repeat `change, *state = step(k, *state)` until the relative change is rounding."""
    with counter(1, MAX_TERMS, 30) as k:
        carries, active = [loops.carry(literal(value).node) for value in state], loops.carry(wanted.node)
        change, *updated = step(Scalar("f", k), *(Scalar("f", carry) for carry in carries))
    goes_on = abs(change) > (4e-16 if GRAPH.double else 2e-7)
    steps = [(carry, value.node) for carry, value in zip(carries, updated, strict=True)]
    *finals, unfinished = loops.close(k, steps, active=(active, goes_on.node))
    return [where(unfinished, NAN, Scalar("f", final)) for final in finals]


def polynomial(x: Scalar, *coefficients: Any) -> Scalar:
    """The constant term comes first."""
    return functools.reduce(lambda total, c: total * x + c, coefficients[-2::-1], literal(coefficients[-1]))


def ndtr(x: Scalar) -> Scalar:
    return fn("erfc", -x / ROOT2) / 2
