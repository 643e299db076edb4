"""Exact arithmetic on integers of any size, as far as 64 bits and a real can follow it.

An integer is an INT or a REAL wherever its range shows that this is exact. Any other has two forms: a REAL near it, for
use as a float or an index, and its lowest 64 bits. The printer leaves out the form that nothing needs.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import longs, ops, ranges
from .longs import SIGN, SIGNED, UNSIGNED
from .nodes import GRAPH, INT_LIMIT, Node, Table, const
from .operations import INT, Op
from .ranges import Span

_FEW_BITS = 2**20
"""Bitwise operators assume that a stored number is below this, which leaves room for arithmetic on their results."""
_ON_LONGS = {Op.IAND: Op.LONG_AND, Op.IOR: Op.LONG_OR, Op.IXOR: Op.LONG_XOR}
_NEVER_NEGATIVE_ZERO = {Op.DATA, Op.ROW, Op.BIT, Op.POPCOUNT, Op.ABS, Op.TO_REAL, Op.FROM_SIGNED, Op.FROM_UNSIGNED}


class Whole(NamedTuple):
    """An integer. `node` is exact if there are no `bits`, and wherever it is below the `exact_limit`."""

    node: Node
    bits: Node | None
    span: Span

    @property
    def is_small(self) -> bool:
        return self.span.within(-ranges.exact_limit(), ranges.exact_limit() - 1)

    @property
    def is_open(self) -> bool:
        """Whether its range is left to the analysis of the whole graph."""
        return self.bits is None and self.span.stored and not GRAPH.wide

    @property
    def low_bits(self) -> Node:
        return self.bits or longs.of_exact(self.node, self.span)

    @property
    def value(self) -> int | None:
        """For a constant."""
        is_known = self.node.constant and math.isfinite(self.node.attr) and self.span.low == self.span.high
        return int(self.span.low) if is_known and math.isfinite(self.span.low) else None


def of(node: Node) -> Whole:
    """From a node that is exact. In float32 an INT may not stay so as a REAL."""
    whole = Whole(node, None, ranges.span(node))
    return whole._replace(bits=whole.low_bits) if node.kind is INT and not whole.is_small else whole


def literal(value: int) -> Whole:
    near = ranges.between([value])
    rounded = float(value) if abs(value) < 2**1023 else near.low
    if abs(value) <= INT_LIMIT or (value == rounded and (GRAPH.double or float(np.float32(rounded)) == value)):
        return of(const(value))
    return Whole(const(rounded), longs.literal(value), near)


def of_bits(bits: Node, span: Span) -> Whole:
    """The span must lie within the signed or the unsigned range."""
    if bits.constant:
        return literal((bits.attr ^ SIGN) - SIGN if span.high < SIGN else bits.attr)
    whole = Whole(longs.to_real(bits, span), None, Span(span.low, span.high))
    return whole if whole.is_small else whole._replace(bits=bits)


def _of_both(near: Node, bits: Node, span: Span) -> Whole:
    """From its bits, and a REAL that may be off by up to 2**61."""
    if span.within(*SIGNED) or span.within(*UNSIGNED):
        return of_bits(bits, span)
    fits = ops.compare(Op.LT, ops.call(Op.ABS, near), const(2.0**62))
    return Whole(ops.select(fits, longs.to_real(bits, Span(*SIGNED)), near), bits, Span(span.low, span.high))


def _may_be_negative_zero(node: Node, depth: int = 3) -> bool:
    node = ranges.unmarked(node)
    if node.kind is INT or node.op in _NEVER_NEGATIVE_ZERO or (node.op is Op.X and GRAPH.bits):
        return False
    if node.constant:
        return bool(node.attr == 0 and math.copysign(1, node.attr) < 0)
    if depth and node.op is Op.SELECT:
        return any(_may_be_negative_zero(arm, depth - 1) for arm in node.args[1:])
    if depth and node.op in (Op.ADD, Op.SUB):
        return all(_may_be_negative_zero(term, depth - 1) for term in node.args[: 2 if node.op is Op.ADD else 1])
    span = ranges.span(node)
    return span.low <= 0 <= span.high


def as_float(node: Node) -> Node:
    """An integer's node as a float. Negating, multiplying or rounding may have left it -0.0, which no integer is."""
    return ops.sub(const(0.0), ops.neg(node)) if _may_be_negative_zero(node) else node  # `ops.add` would drop the 0


def settled(a: Whole, limit: int | None = None) -> Whole:
    """A stored number, assumed to be small."""
    limit = limit or ranges.exact_limit()
    return of(ranges.assumed(a.node, limit)) if a.is_open and not a.span.within(-limit, limit - 1) else a


def reader(values: NDArray[Any], table: Callable[[NDArray[Any], bool], Table]) -> Callable[[Node], Whole]:
    """A function from a position to that entry of some captured integers."""
    near, span = table(values.astype(float), True), ranges.between(map(int, (values.min(), values.max())))
    if Whole(const(0), None, span).is_small:
        return lambda position: of(ops.data(near, position))
    low = (values % 2**64 if values.dtype == object else values).astype(np.uint64)
    starts = longs.limb_starts()
    limbs = [table((low >> k & 2**starts.step - 1).astype(float), True) for k in starts]
    return lambda at: Whole(ops.data(near, at), longs.of_limbs([ops.data(limb, at) for limb in limbs]), span)


def select(test: Node, a: Whole, b: Whole) -> Whole:
    node = ops.select(test, a.node, b.node)
    if node.kind is INT or not (a.bits or b.bits):
        return of(node)
    a, b = settled(a), settled(b)
    return Whole(node, ops.select(test, a.low_bits, b.low_bits), ranges.hull(a.span, b.span))


def _ring(op: Op, a: Whole, b: Whole) -> Whole:
    """ADD, SUB or MUL, whose low bits follow from those of the operands."""
    if a.value is not None and b.value is not None:
        return literal(op.row.fold(a.value, b.value))
    if a.node.kind is b.node.kind is INT and (index := ops.build(op, a.node, b.node)).kind is INT:
        return of(index)
    node = ops.build(op, ops.real(a.node), ops.real(b.node))
    if exact := not (a.bits or b.bits):
        whole = Whole(node, None, _span(op, a, b))
        if whole.is_small or whole.is_open:
            return whole if whole.is_small else of(ranges.assumed(node))
    a, b = settled(a), settled(b)
    bits, span = longs.apply(Op[f"LONG_{op.name}"], a.low_bits, b.low_bits), _span(op, a, b)._replace(stored=False)
    cancels = op is not Op.MUL and not exact and (op is Op.SUB or min(a.span.low, b.span.low) < 0)
    return _of_both(node, bits, span) if cancels else Whole(node, bits, span)


def _span(op: Op, a: Whole, b: Whole) -> Span:
    if op is Op.MUL:
        return ranges.times(*[ranges.absolute(a.span)] * 2) if a == b else ranges.times(a.span, b.span)
    return ranges.plus(a.span, b.span if op is Op.ADD else ranges.negated(b.span))


def add(a: Whole, b: Whole) -> Whole:
    return _ring(Op.ADD, a, b)


def subtract(a: Whole, b: Whole) -> Whole:
    return _ring(Op.SUB, a, b)


def multiply(a: Whole, b: Whole) -> Whole:
    return _ring(Op.MUL, a, b)


def negative(a: Whole) -> Whole:
    return Whole(ops.neg(a.node), a.bits and longs.apply(Op.LONG_SUB, 0, a.bits), ranges.negated(a.span))


def is_negative(a: Whole) -> Node:
    return const(a.span.high < 0) if a.span.low >= 0 or a.span.high < 0 else ops.compare(Op.LT, a.node, const(0))


def absolute(a: Whole) -> Whole:
    node = ops.extreme("max", a.node, ops.neg(a.node)) if a.node.kind is INT else ops.call(Op.ABS, a.node)
    return Whole(node, a.bits and longs.negated_where(is_negative(a), a.bits), ranges.absolute(a.span))


def compare(op: Op, a: Whole, b: Whole) -> Node:
    """LT, LE, EQ or NE."""
    if a.node.kind is b.node.kind is INT or a.is_small or b.is_small or not (a.bits or b.bits):
        return ops.compare(op, a.node, b.node)
    return ops.compare(op, subtract(a, b).node, const(0))


def fits(a: Whole, low: int, high: int) -> Node:
    """Whether it lies in a range."""
    above = const(True) if a.span.low >= low else compare(Op.LE, literal(low), a)
    return ops.logical_and(above, const(True) if a.span.high <= high else compare(Op.LE, a, literal(high)))


def wrapped(a: Whole, low: int, high: int) -> Whole:
    """The number in a range, whose length is a power of two, that has the same low bits."""
    if a.is_open and low == -(2**31):  # few sums of int32 are meant to wrap
        return settled(a, min(-low, ranges.exact_limit()))
    a = a if (low, high) == SIGNED else settled(a)
    if a.span.within(low, high) or (a.is_open and (low, high) == SIGNED):
        return a
    if a.is_small and high - low < ranges.exact_limit():
        return add(divide(subtract(a, literal(low)), literal(high - low + 1))[1], literal(low))
    bits = a.low_bits
    if high - low < UNSIGNED[1]:
        bits = longs.apply(
            Op.LONG_SUB, longs.apply(Op.LONG_XOR, longs.apply(Op.LONG_AND, bits, high - low), -low), -low
        )
    return of_bits(bits, Span(low, high))


def _narrowed(a: Whole, b: Whole) -> tuple[Whole, Whole]:
    """Both as signed numbers of 64 bits, unless both are unsigned ones. `is_lost` tells where that is wrong."""
    a, b = settled(a), settled(b)
    if a.span.within(*UNSIGNED) and b.span.within(*UNSIGNED):
        return a, b
    return a._replace(span=a.span.cut(*SIGNED)), b._replace(span=b.span.cut(*SIGNED))


def _is_power_of_two(a: Whole) -> bool:
    return a.value is not None and 0 < a.value <= 2**64 and a.value.bit_count() == 1


def divide(a: Whole, b: Whole) -> tuple[Whole, Whole]:
    """Python's `divmod`. Both are 0 where the divisor is, as in NumPy."""
    if a.node.kind is b.node.kind is INT and (b.value or 0) > 0 and a.span.size + b.span.size < INT_LIMIT // 2:
        whole, rest = ops.split(a.node, b.node.attr)
        return of(whole), of(rest)
    masks = _is_power_of_two(b)
    low_bits, mask = settled(a).low_bits if masks else a.node, int(b.span.high if masks else 1) - 1
    a, b = _narrowed(a, b)
    zero = const(False) if b.span.low > 0 else ops.compare(Op.EQ, b.node, const(0))
    rests = Span(min(b.span.low + 1, 0), max(b.span.high - 1, 0))
    wholes = Span(-a.span.size if min(a.span.low, b.span.low) < 0 else 0, a.span.size)
    if b.span.low > 0:
        wholes = Span(min(a.span.low // b.span.low, 0), max(a.span.high // b.span.low, 0))
    if a.is_small and b.is_small:
        ratio = ops.call(Op.FLOOR, ops.div(a.node, b.node))
        whole, rest = (ops.select(zero, const(0.0), each) for each in (ratio, ops.sub(a.node, ops.mul(ratio, b.node))))
        whole = ranges.assumed(whole) if a.span.stored and not GRAPH.wide else ranges.known(whole, *wholes[:2])
        rest = ranges.assumed(rest) if b.span.stored and not GRAPH.wide else ranges.known(rest, *rests[:2])
        return of(whole), of(rest)
    if masks and mask < SIGN:
        whole = longs.shifted_right(a.low_bits, longs.literal(mask.bit_length()), a.span.low < 0)
    else:
        whole = longs.floor_quotient(a.low_bits, is_negative(a), b.low_bits, is_negative(b))
    rest = longs.apply(Op.LONG_SUB, a.low_bits, longs.apply(Op.LONG_MUL, whole, b.low_bits))
    whole, rest = (ops.select(zero, longs.literal(0), each) for each in (whole, rest))
    if masks:
        rest, rests = longs.apply(Op.LONG_AND, low_bits, mask), Span(0, mask)
    return of_bits(whole, wholes.cut(*SIGNED) if wholes.low < 0 else wholes), of_bits(rest, rests)


def _mask(a: Whole) -> float:
    """The largest result of `a & b` for any b, if no result is negative."""
    return a.span.high if a.span.within(*UNSIGNED) else math.inf


def bitwise(op: Op, a: Whole, b: Whole) -> Whole:
    """IAND, IOR or IXOR."""
    for value, mask in ((a, b), (b, a)):
        if op is Op.IAND and value.node.kind is not INT and _is_power_of_two(size := literal((mask.value or -1) + 1)):
            return divide(value, size)[1]
    a, b = settled(a, _FEW_BITS), settled(b, _FEW_BITS)
    if max(a.span.size, b.span.size) <= min(INT_LIMIT // 2, ranges.exact_limit()):
        return of(ops.bitwise(op, *(ops.clamp(each.node, int(each.span.low), int(each.span.high)) for each in (a, b))))
    bits = longs.apply(_ON_LONGS[op], a.low_bits, b.low_bits)
    if op is Op.IAND and (most := min(_mask(a), _mask(b))) < math.inf:
        return of_bits(bits, Span(0, most))
    low, high, _ = ranges.hull(*(each.span for each in _narrowed(a, b)))
    top = 1 << int(max(high, -low - 1, 0)).bit_length()
    return of_bits(bits, Span(0 if low >= 0 else -top, top - 1))


def power(a: Whole, b: Whole) -> Whole:
    """For an exponent that is not negative."""
    a, b = settled(a), settled(b)
    span = ranges.power(a.span, max(b.span.high, 0))._replace(stored=False)
    near = ops.call(Op.RINT, ops.call(Op.EXP2, b.node) if a.value == 2 else ops.call(Op.POW, a.node, b.node))
    if span.size < ranges.exact_limit() // (1 if a.value == 2 else 2**8):
        return of(ranges.known(near, *span[:2]))
    if a.value == 2:
        bit = longs.apply(Op.LONG_LEFT, 1, b.low_bits)
        return Whole(near, ops.select(ops.compare(Op.LT, b.node, const(64)), bit, longs.literal(0)), span)
    digits = int(min(max(b.span.high, 0), UNSIGNED[1])).bit_length()
    return _of_both(near, longs.power(a.low_bits, b.low_bits, digits), span)


def shift_right(a: Whole, count: Whole) -> Whole:
    """For a count that is not negative."""
    a, count = settled(a), settled(count)
    if a.is_small and count.span.high < math.log2(ranges.exact_limit()):
        return divide(a, power(literal(2), count) if count.value is None else literal(1 << max(count.value, 0)))[0]
    a = _narrowed(a, a)[0]
    near = const(True) if count.span.high < 64 else ops.compare(Op.LT, count.node, const(64))
    moved = longs.shifted_right(a.low_bits, count.low_bits, a.span.low < 0)
    least = int(min(max(count.span.low, 0), 64))
    span = Span(min(int(a.span.low) >> least, 0), max(int(a.span.high) >> least, 0))
    return of_bits(ops.select(near, moved, ops.select(is_negative(a), longs.literal(-1), longs.literal(0))), span)


def is_lost(name: str, a: Whole, b: Whole) -> Node:
    """Where the result of one of Python's operators needs more of its operands than their two forms hold."""
    a, b = settled(a), settled(b)
    if name in ("mul", "lshift") or (name == "mod" and _is_power_of_two(b)):
        return const(False)
    if name == "and" and min(_mask(a), _mask(b)) < math.inf:
        return const(False)
    if name in ("floordiv", "mod", "and", "or", "xor"):
        if a.span.within(*UNSIGNED) and b.span.within(*UNSIGNED):
            return const(False)
        least = SIGNED[0] + (name == "floordiv" and b.span.low < 0)
        return ops.logical_not(ops.logical_and(fits(a, least, SIGNED[1]), fits(b, *SIGNED)))
    if name in ("rshift", "pow"):
        whole = a if name == "rshift" else b
        return const(False) if whole.span.within(*UNSIGNED) else ops.logical_not(fits(whole, *SIGNED))
    if min(a.span.size, b.span.size) < 2**66 or not (a.bits or b.bits):
        return const(False)
    size, left = (ops.call(Op.ABS, n) for n in (a.node, (ops.add if name == "add" else ops.sub)(a.node, b.node)))
    cancels = ops.logical_not(ops.compare(Op.LT, size, ops.mul(left, const(16.0))))
    return ops.logical_and(ops.compare(Op.LT, const(2.0**66), size), cancels)
