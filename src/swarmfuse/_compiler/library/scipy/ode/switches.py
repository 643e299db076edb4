"""Find the times at which a right-hand side switches, as in `if t < lag` or `abs(t - 5) < 0.1`."""

from ....ir import ops
from ....ir.nodes import Node, const, inputs, reachable
from ....ir.operations import REAL, Op
from ....values.scalars import Scalar

MOST_SWITCHES = 32
Line = tuple[Node, Node]
"""A slope and an intercept."""


def switching_times(roots: list[Node], t: Node, inside: int) -> list[Scalar]:
    """The zeros of the comparisons that are piecewise linear in `t` and depend on nothing else that changes.

    A node changes during the solve if its `free` is at least `inside`.
    """
    lines: dict[Node, list[Line]] = {t: [(const(1.0), const(0.0))]}

    def of(node: Node) -> list[Line]:
        return [(const(0.0), node)] if node.free < inside and node.kind is REAL else lines.get(node, [])

    def combined(op: Op, a: Node, b: Node) -> list[Line]:
        join = ops.add if op is Op.ADD else ops.sub
        return [(join(p[0], q[0]), join(p[1], q[1])) for p in of(a) for q in of(b)][:MOST_SWITCHES]

    times: dict[Node, None] = {}
    for node in reachable(roots, lambda node: inputs(node) if node.free >= t.free and node is not t else ()):
        op, args = node.op, node.args
        if node.free < t.free:
            continue
        if op in (Op.ADD, Op.SUB):
            lines[node] = combined(op, *args)
        elif op in (Op.NEG, Op.ABS):
            lines[node] = [(ops.neg(a), ops.neg(b)) for a, b in of(args[0])] + (of(args[0]) if op is Op.ABS else [])
        elif op in (Op.MUL, Op.DIV) and (args[1].free < inside or (op is Op.MUL and args[0].free < inside)):
            line, factor = args if args[1].free < inside else args[::-1]
            scaled = ops.mul if op is Op.MUL else ops.div
            lines[node] = [(scaled(a, factor), b if b is const(0.0) else scaled(b, factor)) for a, b in of(line)]
        elif op in (Op.LT, Op.LE):
            times |= dict.fromkeys(_zero(*line) for line in combined(Op.SUB, *args))
    return [Scalar("f", time) for time in list(times)[:MOST_SWITCHES]]


def _zero(slope: Node, intercept: Node) -> Node:
    if slope is const(1.0) and intercept.op is Op.SUB and intercept.args[0] is const(0.0):
        return intercept.args[1]
    return ops.div(intercept, ops.neg(slope))
