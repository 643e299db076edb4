"""The user's right-hand side and event functions, as functions of a time and a real vector."""

import math
from collections.abc import Callable
from typing import Any

from ....control import flow
from ....control.flow import FLOW
from ....ir import loops, ops
from ....ir.nodes import GRAPH, const, counter, reachable
from ....ir.operations import Op
from ....program import Fatal
from ....values import tensors
from ....values.conversions import as_tensor
from ....values.objects import Array
from ....values.scalars import Scalar, from_parts, where
from ....values.state import STATE, Changes, as_of, changes_since, reading
from ....values.tensors import Tensor
from ...solver_status import SOLVERS
from . import vectors
from .switches import switches


def as_real(y: Tensor) -> Tensor:
    """The real and imaginary part of each element, side by side."""
    y = tensors.converted(y, "c")

    def part(index: tensors.Index) -> Scalar:
        position, which = ops.split(index[0], 2)
        return Scalar("f", ops.select(ops.truth(which), *reversed(y.flat(position).parts)))

    return tensors.Lazy((2 * y.size,), "f", part)


def as_complex(y: Tensor) -> Tensor:
    """The inverse of `as_real`, along the last axis."""

    def pair(index: tensors.Index) -> Scalar:
        return from_parts("c", [y.at((*index[:-1], ops.linear([(index[-1], 2)], k))).node for k in (0, 1)])

    return tensors.derived((*y.shape[:-1], y.shape[-1] // 2), "c", pair, [y])


class Callback:
    """`function(t, y)` with `n` real states. It is NaN where Python would raise, so the solver tries a shorter step.

    It sees the variables as they are now, even if it is called later for dense output.
    """

    def __init__(self, function: Callable[[Scalar, Array], Any], n: int, is_complex: bool, is_rate: bool) -> None:
        self.function, self.is_complex, self.is_rate = function, is_complex, is_rate
        self.captured: Changes = {}
        zeros = vectors.computed(tensors.zeros((n,), "f"))
        created, requests = STATE.cells, GRAPH.requests
        # A trial call. The time is the only value of a loop of its own, which shows what depends on it.
        with reading() as cells, counter(0, 1) as outer:
            y = vectors.rebuilt(zeros, map(loops.carry, vectors.nodes_of(zeros)))
            with counter(0, 1) as index:
                t = loops.carry(const(0.0))
                value, searches = self._with_searches(Scalar("f", t), y)
        self.captured = {cell: cell.value for cell in cells if cell.created < created}
        self.size = value.size
        self.work = GRAPH.requests - requests
        self.reads_time = any(node.free & index.free for node in vectors.nodes_of(value))
        inside = reachable(vectors.nodes_of(value), lambda node: node.args if node.free >= outer.free else ())
        self.compares = any(node.op in (Op.LT, Op.LE) and node.free & outer.free for node in inside)
        self.switches, self.knots = switches(vectors.nodes_of(value), t, outer, searches)

    def _with_searches(self, t: Scalar, y: Tensor) -> tuple[Tensor, list[tuple[Tensor, Scalar]]]:
        outer, SOLVERS.searches = SOLVERS.searches, []
        try:
            return self(t, y), SOLVERS.searches
        finally:
            SOLVERS.searches = outer

    def __call__(self, t: Scalar, y: Tensor) -> Tensor:
        return vectors.computed(self.lazily(t, y))

    def lazily(self, t: Scalar, y: Tensor) -> Tensor:
        savepoint, created, join_points = flow.Savepoint(), STATE.cells, FLOW.join_points
        FLOW.join_points = []
        flow.forget_errors()
        with as_of(self.captured):
            try:
                given = as_complex(y) if self.is_complex else y
                states = Array.of(given)
                value, raised = as_tensor(self.function(t, states)), FLOW.errors[0]
                if not all(flag.inexact for flag in FLOW.flags):  # an inexact one makes the solve fail
                    raise Fatal(
                        "a function given to an ODE solver may warn, which depends on SciPy's own steps",
                        "Check the solution after the solve instead",
                    )
                if states.box.value is not given:
                    raise Fatal(
                        "a function given to an ODE solver changes its y in place, "
                        "so the result depends on SciPy's own steps",
                        "Work on a copy, as in y = np.maximum(y, 0)",
                    )
                if any(cell.created < created for cell in changes_since(savepoint.mark)):
                    raise Fatal(
                        "a function given to an ODE solver changes a variable or array from outside it, "
                        "so the result may depend on SciPy's own steps",
                        "Make it return a new list or array, and keep no state between its calls",
                    )
            finally:
                FLOW.join_points = join_points
                savepoint.restore()
        value = as_real(value) if self.is_complex and self.is_rate else value
        if raised is not const(False):
            value = tensors.elementwise(lambda a: where(raised, math.nan, a), value)
        return tensors.converted(value, "f")
