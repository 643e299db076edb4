"""Find the times at which a right-hand side switches, as in `if t < lag`, `abs(t - 5) < 0.1` or `t % 24 < 1`."""

from typing import NamedTuple

from ....ir import ops
from ....ir.nodes import Node, const, inputs, reachable
from ....ir.operations import REAL, Op
from ....ir.rewrite import substitute

MOST_SWITCHES = 64


class Switch(NamedTuple):
    time: Node
    period: Node
    """After which it happens again, or the constant 0."""


class _Line(NamedTuple):
    """One piece of a function of the time. A piece with a period recurs, shifted in time by that much."""

    slope: Node
    intercept: Node
    period: Node

    def zero(self) -> Switch:
        return Switch(ops.div(self.intercept, ops.neg(self.slope)), self.period)


def switches(roots: list[Node], t: Node, y: Node) -> list[Switch]:
    """Where the roots compare or round something that is piecewise linear in `t`, and depends on no state.

    `t` is a carry, and `y` the index of the loop around its own, which carries the states.
    """
    zero = const(0.0)
    lines = {t: [_Line(const(1.0), zero, zero)]}
    found: list[Switch] = []

    def is_fixed(node: Node) -> bool:
        return not node.free & (t.free | y.free)

    def of(node: Node) -> list[_Line]:
        return [_Line(zero, node, zero)] if is_fixed(node) and node.kind is REAL else lines.get(node, [])

    def combined(op: Op, a: Node, b: Node) -> list[_Line]:
        join = ops.add if op is Op.ADD else ops.sub
        pairs = [(p, q) for p in of(a) for q in of(b) if zero in (p.slope, q.slope) or p.period is q.period is zero]
        return [
            _Line(join(p.slope, q.slope), join(p.intercept, q.intercept), ops.add(p.period, q.period))
            for p, q in pairs[:MOST_SWITCHES]
        ]

    def scaled(op: Op, a: Node, factor: Node) -> list[_Line]:
        def scale(value: Node) -> Node:
            return value if value is zero else (ops.mul if op is Op.MUL else ops.div)(value, factor)

        return [_Line(scale(line.slope), scale(line.intercept), line.period) for line in of(a)]

    def wrapped(a: Node, modulus: Node) -> list[_Line]:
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
    return list(dict.fromkeys(each for switch in found for each in _spelt_out(switch, t)))[:MOST_SWITCHES]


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
