"""Find the times at which a right-hand side switches, as in `if t < lag`, `abs(t - 5) < 0.1` or `t % 24 < 1`."""

from typing import NamedTuple

from ....ir import ops
from ....ir.nodes import Node, const, inputs, reachable
from ....ir.operations import REAL, Op
from ....ir.rewrite import substitute
from ....values.scalars import Scalar
from ....values.tensors import Tensor

MOST_SWITCHES = 64
_MOST_KNOTS, _MOST_TABLES = 1000, 8


class Switch(NamedTuple):
    time: Node
    period: Node
    """After which it happens again, or the constant 0."""


class Line(NamedTuple):
    """One piece of a function of the time. A piece with a period recurs, shifted in time by that much."""

    slope: Node
    intercept: Node
    period: Node

    def zero(self) -> Switch:
        return Switch(ops.div(self.intercept, ops.neg(self.slope)), self.period)


class Knots(NamedTuple):
    """A sorted table in which a line in the time is looked up."""

    table: Tensor
    line: Line


def switches(
    roots: list[Node], t: Node, y: Node, searches: list[tuple[Tensor, Scalar]]
) -> tuple[list[Switch], list[Knots]]:
    """Where the roots compare, round or look up something that is piecewise linear in `t`, and depends on no state.

    `t` is a carry, and `y` the index of the loop around its own, which carries the states. `searches` has the tables
    that were searched, each with the value.
    """
    zero = const(0.0)
    lines = {t: [Line(const(1.0), zero, zero)]}
    found: list[Switch] = []

    def is_fixed(node: Node) -> bool:
        return not node.free & (t.free | y.free)

    def of(node: Node) -> list[Line]:
        return [Line(zero, node, zero)] if is_fixed(node) and node.kind is REAL else lines.get(node, [])

    def combined(op: Op, a: Node, b: Node) -> list[Line]:
        join = ops.add if op is Op.ADD else ops.sub
        pairs = [(p, q) for p in of(a) for q in of(b) if zero in (p.slope, q.slope) or p.period is q.period is zero]
        return [
            Line(join(p.slope, q.slope), join(p.intercept, q.intercept), ops.add(p.period, q.period))
            for p, q in pairs[:MOST_SWITCHES]
        ]

    def scaled(op: Op, a: Node, factor: Node) -> list[Line]:
        def scale(value: Node) -> Node:
            return value if value is zero else (ops.mul if op is Op.MUL else ops.div)(value, factor)

        return [Line(scale(line.slope), scale(line.intercept), line.period) for line in of(a)]

    def wrapped(a: Node, modulus: Node) -> list[Line]:
        plain = [line for line in of(a) if line.period is zero and line.slope is not zero]
        return [line._replace(period=ops.call(Op.ABS, ops.div(modulus, line.slope))) for line in plain]

    for node in reachable(roots, lambda node: inputs(node) if node.free >= t.free and node is not t else ()):
        op, args, jumps = node.op, node.args, []
        if not node.free & t.free:
            continue
        if op in (Op.ADD, Op.SUB):
            lines[node] = combined(op, *args)
        elif op in (Op.NEG, Op.ABS):
            lines[node] = scaled(Op.MUL, args[0], const(-1.0)) + (of(args[0]) if op is Op.ABS else [])
        elif op in (Op.MUL, Op.DIV) and is_fixed(args[1]):
            lines[node] = scaled(op, *args)
        elif op is Op.MUL and is_fixed(args[0]):
            lines[node] = scaled(op, *args[::-1])
        elif op is Op.SELECT:
            lines[node] = (of(args[1]) + of(args[2]))[:MOST_SWITCHES]
        elif op is Op.FMOD and is_fixed(args[1]):
            lines[node] = jumps = wrapped(*args)
        elif op in (Op.FLOOR, Op.CEIL, Op.TRUNC):
            jumps = wrapped(args[0], const(1.0))
        elif op in (Op.LT, Op.LE):
            jumps = combined(Op.SUB, *args)
        found += [line.zero() for line in jumps if line.slope is not zero]
    knots = {
        (table.flat(const(0)).node, table.size, line): Knots(table, line)
        for table, value in searches
        for line in lines.get(value.node, [])
        if line.slope is not zero and table.size <= _MOST_KNOTS and all(node.free < y.free for node in line)
        if all(table.flat(const(k)).node.free < y.free for k in range(table.size))
    }
    single = dict.fromkeys(each for switch in found for each in _spelt_out(switch, t))
    return list(single)[:MOST_SWITCHES], list(knots.values())[:_MOST_TABLES]


def _spelt_out(switch: Switch, t: Node) -> list[Switch]:
    """A switch inside a loop of the right-hand side, as over an array of dose times, is one for each iteration."""
    inner = reachable(switch, lambda node: node.args if node.free > t.free else ())
    leaves = [node for node in inner if node.free > t.free and (not node.args or node.op is Op.LOOP)]
    if not leaves:
        return [switch]
    index, kept = leaves[0], {node for node in inner if node.free < t.free}
    if len(leaves) > 1 or index.op is not Op.INDEX:
        return []
    values = range(index.low, index.high + 1)[:MOST_SWITCHES]
    return [Switch(*substitute(switch, {index: const(k)}, kept)) for k in values]
