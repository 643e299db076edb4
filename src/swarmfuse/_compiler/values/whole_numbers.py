"""Ufuncs on integers. They are exact, and `apply` wraps their results around as the operands' type does."""

import functools
from collections.abc import Callable

from ..ir import integers, ops
from ..ir.integers import Whole
from ..ir.nodes import const
from ..ir.operations import INT, Op
from .scalars import INTEGER, LARGEST_POWER, Scalar, integer


def _ufunc(function: Callable[..., Whole]) -> Callable[..., Scalar]:
    return lambda *args: integer(function(*(arg.whole for arg in args)))


def _comparison(op: Op, swap: bool = False) -> Callable[..., Scalar]:
    return lambda a, b: Scalar("b", integers.compare(op, *(each.whole for each in ((b, a) if swap else (a, b)))))


def _extreme(op: str, a: Whole, b: Whole) -> Whole:
    if a.node.kind is b.node.kind is INT or not (a.bits or b.bits):
        chosen = integers.of(ops.extreme(op, a.node, b.node))
    else:
        chosen = integers.select(integers.compare(Op.LT, *((b, a) if op == "min" else (a, b))), b, a)
    pick = min if op == "min" else max
    bounds = chosen.span.cut(pick(a.span.low, b.span.low), pick(a.span.high, b.span.high))
    return chosen._replace(span=bounds)


def power(a: Whole, b: Whole) -> Whole:
    """For an exponent that is not negative."""
    if b.value is None or b.value > LARGEST_POWER:
        return integers.power(a, b)
    if b.value < 2:
        return a if b.value == 1 else integers.literal(1)
    half = power(a, integers.literal(b.value // 2))
    square = integers.multiply(half, half)
    return integers.multiply(square, a) if b.value % 2 else square


def shift_left(a: Whole, count: Whole) -> Whole:
    """For a count that is not negative."""
    is_known = count.value is not None and 0 <= count.value < 1024
    return integers.multiply(
        a, integers.literal(1 << (count.value or 0)) if is_known else power(integers.literal(2), count)
    )


def _count(count: Whole) -> Whole:
    """NumPy shifts all bits out by a count that is negative or too large."""
    count = integers.settled(count)
    chosen = integers.select(integers.fits(count, 0, 64), count, integers.literal(64))
    return count if count.span.within(0, 64) else integers.of(ops.clamp(chosen.node, 0, 64))


def _fmod(a: Whole, b: Whole) -> Whole:
    rest = integers.divide(integers.absolute(a), integers.absolute(b))[1]
    return integers.select(integers.is_negative(a), integers.negative(rest), rest)


def _sign(a: Whole) -> Whole:
    positive = ops.select(ops.compare(Op.LT, const(0), a.node), const(1), const(0))
    return integers.of(ops.select(integers.is_negative(a), const(-1), positive))


_FUNCTIONS: dict[str, Callable[..., Whole]] = {
    "add": integers.add,
    "subtract": integers.subtract,
    "multiply": integers.multiply,
    "negative": integers.negative,
    "absolute": integers.absolute,
    "square": lambda a: integers.multiply(a, a),
    "sign": _sign,
    "floor_divide": lambda a, b: integers.divide(a, b)[0],
    "remainder": lambda a, b: integers.divide(a, b)[1],
    "fmod": _fmod,
    "power": power,
    "bitwise_and": functools.partial(integers.bitwise, Op.IAND),
    "bitwise_or": functools.partial(integers.bitwise, Op.IOR),
    "bitwise_xor": functools.partial(integers.bitwise, Op.IXOR),
    "invert": lambda a: integers.subtract(integers.literal(-1), a),
    "left_shift": lambda a, count: shift_left(a, _count(count)),
    "right_shift": lambda a, count: integers.shift_right(a, _count(count)),
    **dict.fromkeys(("minimum", "fmin"), functools.partial(_extreme, "min")),
    **dict.fromkeys(("maximum", "fmax"), functools.partial(_extreme, "max")),
}
INTEGER.update(
    {name: _ufunc(function) for name, function in _FUNCTIONS.items()},
    less=_comparison(Op.LT),
    less_equal=_comparison(Op.LE),
    greater=_comparison(Op.LT, swap=True),
    greater_equal=_comparison(Op.LE, swap=True),
    equal=_comparison(Op.EQ),
    not_equal=_comparison(Op.NE),
    isnan=lambda a: Scalar("b", const(False)),
)
