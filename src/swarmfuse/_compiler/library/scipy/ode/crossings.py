"""The derivatives of a solution whose right-hand side jumps at a state, as in `if y[0] > threshold`.

The chain rule does not see that the time of the crossing moves. So the step that crosses g(t, y) = 0 adds the saltation
term to the tangents: (f_after - f_before) dg / g', where g' is the rate at which g approaches zero.
"""

import functools
import operator
from collections import defaultdict
from collections.abc import Sequence

from ....ir import loops, ops
from ....ir.nodes import GRAPH, Node, inputs, reachable
from ....ir.operations import REAL, Op
from ....ir.rewrite import dependents, substitute
from ....values.scalars import Scalar, apply, where
from ....values.tensors import Tensor, Unrolled
from . import vectors
from .callbacks import Callback
from .derivatives import directional, held
from .records import single
from .steps import Step

_MOST_STATES, _MOST_WORK = 48, 3000
"""A larger right-hand side is left to the check of derivatives."""


def end_of(step: Step, f: Callback, t: Scalar, end: Scalar) -> Tensor:
    """`step.y1`, with derivatives that follow a crossing within the step."""
    n = step.y1.size
    if not f.compares or n > _MOST_STATES or f.work > _MOST_WORK:
        return step.y1
    given, since = [end, *step.y1.elements()], GRAPH.serial
    seeds = [loops.mark(Op.SEED, each.node) for each in given]
    time, *states = (Scalar("f", seed) for seed in seeds)
    rates = [each.node for each in f.lazily(time, Unrolled((n,), states, "f")).elements()]

    def follow(node: Node) -> tuple[Node, ...]:
        return inputs(node) if node.serial >= since and node not in seeds else ()

    nodes = reachable(rates, follow)
    kept = {node for node in nodes if node.serial < since}
    tests = _jumps(nodes, dependents(nodes, seeds[1:], follow))
    if not tests:
        return step.y1

    def at(roots: Sequence[Node], time: Scalar, y: Tensor, outcomes: Sequence[Node] = ()) -> list[Node]:
        point = [each.node for each in (time, *y.elements())]
        return substitute(roots, dict(zip([*seeds, *tests], [*point, *outcomes], strict=False)), kept)

    before, after = at(tests, t, step.y0), at(tests, end, step.y1)
    crossed = [Scalar("b", ops.select(a, ops.logical_not(b), b)) for a, b in zip(before, after, strict=True)]
    is_crossed = functools.reduce(operator.or_, crossed)

    def g(time: Scalar, y: Tensor) -> Scalar:
        """The difference of the two sides of a comparison that the step has crossed."""
        gap = vectors.real(0)
        for each, side in zip(crossed, at([ops.sub(*test.args) for test in tests], time, y), strict=True):
            gap = where(each, Scalar("f", side), gap)
        return gap

    theta = held(g(t, step.y0) / (g(t, step.y0) - g(end, step.y1)))
    when, y = t + theta * (end - t), step.at(theta)
    f_before, f_after = ([held(Scalar("f", rate)) for rate in at(rates, when, y, each)] for each in (before, after))

    def ahead(s: Scalar) -> Tensor:
        moved = [state + s * rate for state, rate in zip(y.elements(), f_before, strict=True)]
        return single(g(when + s, Unrolled((n,), moved, "f")))

    delay = g(when, y) * held(1.0 / directional(ahead, 0.0 * held(when), vectors.real(1)).elements()[0])
    ends = []
    for y1, old_rate, new_rate in zip(step.y1.elements(), f_before, f_after, strict=True):
        term = (new_rate - old_rate) * delay
        surrogate = y1 + where(is_crossed, where(apply("isfinite", term), term, 0.0), 0.0)
        ends.append(Scalar("f", loops.mark(Op.WITH_DERIVATIVE, y1.node, surrogate.node)))
    return vectors.computed(Unrolled((n,), ends, "f"))


def _jumps(nodes: list[Node], moving: set[Node]) -> list[Node]:
    """The comparisons that move with a state, but for those in inner loops and those of `min` and `max`."""
    users = defaultdict(list)
    for node in nodes:
        for arg in node.args:
            users[arg].append(node)

    def only_picks(test: Node, node: Node) -> bool:
        if node.op is Op.SELECT:
            return set(node.args[1:]) == set(test.args)
        return node.op in (Op.OR, Op.NOT) and all(only_picks(test, user) for user in users[node])

    depth = len(GRAPH.trips)
    tests = [node for node in nodes if node in moving and node.op in (Op.LT, Op.LE) and node.args[0].kind is REAL]
    return [test for test in tests if not test.free >> depth and not all(only_picks(test, u) for u in users[test])]
