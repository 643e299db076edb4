"""Constructors of LONG nodes: 64 bits, which are a number modulo 2**64."""

from collections.abc import Callable

from . import loops, ops, ranges
from .nodes import GRAPH, Node, const, counter, make
from .operations import INT, LONG, Op
from .ranges import Span

SIGN = 2**63
SIGNED, UNSIGNED = (-SIGN, SIGN - 1), (0, 2 * SIGN - 1)
_RIGHT_ZERO = (Op.LONG_ADD, Op.LONG_SUB, Op.LONG_OR, Op.LONG_XOR, Op.LONG_LEFT, Op.LONG_RIGHT)


def literal(value: int) -> Node:
    key = LONG, value % 2**64
    if key not in GRAPH.nodes:
        GRAPH.nodes[key] = Node(Op.CONST, LONG, (), key[1])
    return GRAPH.nodes[key]


def apply(op: Op, a: Node | int, b: Node | int) -> Node:
    """One of the table's operations on two LONG nodes."""
    a, b = (literal(each) if isinstance(each, int) else each for each in (a, b))
    if a.constant and b.constant:
        return (literal if op.row.type is LONG else const)(op.row.fold(a.attr, b.attr))
    return a if op in _RIGHT_ZERO and b.constant and not b.attr else make(op, (a, b))


def of_exact(node: Node, span: Span) -> Node:
    """The low 64 bits of an INT or a whole REAL."""
    if node.constant:
        return literal(Op.REAL_TO_LONG.row.fold(node.attr))
    node = node.args[0] if node.op is Op.TO_REAL else node
    if node.kind is INT:
        return make(Op.INT_TO_LONG, (node,))
    if node.op in (Op.FROM_SIGNED, Op.FROM_UNSIGNED):
        return node.args[0]
    if not span.within(*SIGNED):
        node = ops.sub(node, ops.mul(ops.call(Op.RINT, ops.mul(node, const(2.0**-64))), const(2.0**64)))
        node = ops.select(ops.compare(Op.LT, node, const(2.0**63)), node, const(-(2.0**63)))
    return make(Op.REAL_TO_LONG, (node,))


def to_real(bits: Node, span: Span) -> Node:
    """The nearest REAL to the number of a span that has these bits."""
    op = Op.FROM_SIGNED if span.high < SIGN else Op.FROM_UNSIGNED
    return const(op.row.fold(bits.attr)) if bits.constant else make(op, (bits,), span[:2])


def is_negative(bits: Node) -> Node:
    return apply(Op.LONG_LT, SIGN - 1, bits)


def negated_where(condition: Node, bits: Node) -> Node:
    return ops.select(condition, apply(Op.LONG_SUB, 0, bits), bits)


def shifted_right(bits: Node, count: Node, signed: bool) -> Node:
    """By less than 64. A signed number keeps its sign."""
    sign = apply(Op.LONG_SUB, 0, apply(Op.LONG_RIGHT, bits, 63)) if signed else literal(0)
    return apply(Op.LONG_XOR, apply(Op.LONG_RIGHT, apply(Op.LONG_XOR, bits, sign), count), sign)


def floor_quotient(a: Node, a_negative: Node, b: Node, b_negative: Node) -> Node:
    size, divisor = negated_where(a_negative, a), negated_where(b_negative, b)
    quotient = apply(Op.LONG_DIV, size, divisor)
    divides = apply(Op.LONG_EQ, apply(Op.LONG_MUL, quotient, divisor), size)
    below = ops.select(divides, apply(Op.LONG_SUB, 0, quotient), apply(Op.LONG_XOR, quotient, -1))
    return ops.select(ops.select(a_negative, ops.logical_not(b_negative), b_negative), below, quotient)


def power(base: Node, exponent: Node, digits: int) -> Node:
    """By repeated squaring, for an exponent of at most so many binary digits."""
    with counter(0, max(digits, 1) - 1) as k:
        total, square = loops.carry(literal(1)), loops.carry(base)
        even = apply(Op.LONG_EQ, apply(Op.LONG_AND, apply(Op.LONG_RIGHT, exponent, of_exact(k, ranges.ANY)), 1), 0)
        product = ops.select(even, total, apply(Op.LONG_MUL, total, square))
    return loops.close(k, [(total, product), (square, apply(Op.LONG_MUL, square, square))])[0]


def total(op: str, count: int, term: Callable[[Node], Node]) -> Node:
    """The "sum" or "product" of `term(i)` for each i below `count`."""
    step, start = (Op.LONG_ADD, 0) if op == "sum" else (Op.LONG_MUL, 1)
    with counter(0, count - 1) as index:
        running = loops.carry(literal(start))
        updated = apply(step, running, term(index))
    return loops.close(index, [(running, updated)])[0]


def limb_starts() -> range:
    """The lowest bit of each *limb*: a run of the 64 bits that is short enough for a real to hold."""
    return range(0, 64, 32 if GRAPH.double else 22)


def to_limbs(bits: Node) -> list[Node]:
    top = 2 ** limb_starts().step - 1
    return [to_real(apply(Op.LONG_AND, apply(Op.LONG_RIGHT, bits, k), top), Span(0, top)) for k in limb_starts()]


def of_limbs(limbs: list[Node]) -> Node:
    bits = literal(0)
    for k, limb in zip(limb_starts(), limbs, strict=True):
        bits = apply(Op.LONG_OR, apply(Op.LONG_LEFT, of_exact(limb, Span(*SIGNED)), k), bits)
    return bits
