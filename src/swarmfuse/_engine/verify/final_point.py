"""A search can converge to the last bit of a constraint or a jump, which Python may round to the other side."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ..._problem.space import Floats
from ..objective import quiet_arithmetic, score
from ..plan.prepare import Setup
from ..result import Result
from .samples import typical_size

_TRIES = 120
_FURTHEST = 256  # units in the last place


def confirm(setup: Setup, result: Result) -> tuple[float, ...] | None:
    """Python's outputs at `result.x`, if they bear out the kernel's. It may move `x` by a few bits to where they do."""
    if not result.success or result.x.dtype.kind != "f":
        return None
    for x in _neighbourhood(setup, result.x):
        if outputs := _outputs_if_as_good(setup, x, result.fun):
            if x is not result.x:
                result.runs.x[(result.runs.x == result.x).all(axis=-1)] = x
                result.x = x
            return outputs
    return None


def _neighbourhood(setup: Setup, x: Floats) -> Iterator[Floats]:
    """The point itself, then points ever further from it."""
    yield x
    space, rng = setup.problem.space, np.random.default_rng(0)
    low, high = space.bounds()
    unit = np.finfo(setup.settings.dtype).eps * x * (~space.discrete & (x > low) & (x < high))
    for reach in np.geomspace(1, _FURTHEST, _TRIES if unit.any() else 0):
        yield np.clip(x + reach * unit * rng.standard_normal(len(x)), low, high)


def _outputs_if_as_good(setup: Setup, x: Floats, fun: float) -> tuple[float, ...] | None:
    try:
        with quiet_arithmetic():
            outputs = score(setup.problem, x)
    except (ArithmeticError, ValueError):
        return None
    rounding = (1e-6 if setup.task.double else 1e-2) * (abs(fun) + 1e-3 * typical_size(setup))
    return outputs if setup.problem.sign * (outputs[0] - fun) <= rounding and not any(outputs[1:]) else None
