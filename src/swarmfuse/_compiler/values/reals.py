"""Ufuncs on floats and booleans."""

import functools
import math
from collections.abc import Callable

from ..ir import ops
from ..ir.nodes import GRAPH, Node
from ..ir.operations import FUNCTIONS, Op
from ..program import Unsupported
from .scalars import LARGEST_POWER, UFUNCS, Scalar, apply, cast, fn, literal, rounded, truth, where


def _arithmetic(op: Callable[..., Node], logical: Callable[..., Node] | None = None) -> Callable[..., Scalar]:
    def ufunc(*args: Scalar) -> Scalar:
        if args[0].kind == "b" and logical is None:
            raise Unsupported("NumPy does not subtract or negate booleans")
        return Scalar(args[0].kind, (logical if logical and args[0].kind == "b" else op)(*(a.node for a in args)))

    return ufunc


def _comparison(op: Op, swap: bool = False) -> Callable[..., Scalar]:
    return lambda a, b: Scalar("b", ops.compare(op, b.node, a.node) if swap else ops.compare(op, a.node, b.node))


def _divmod(a: Scalar, b: Scalar) -> tuple[Scalar, Scalar]:
    left = fn("fmod", a, b)
    wraps = ~left.equals(0) & ~(left < 0).equals(b < 0)
    zero = fn("copysign", 0.0, b)
    floored = fn("rint", (a - left) / b) - wraps
    return where(b.equals(0), a / b, floored), where(left.equals(0), zero, where(wraps, left + b, left))


def integer_power(a: Scalar, n: int) -> Scalar:
    """By repeated squaring."""
    if n < 0:
        return 1.0 / integer_power(a, -n)
    if n < 2:
        return a if n else cast(literal(1), a.kind)
    half = integer_power(a, n // 2)
    return half * half * a if n % 2 else half * half


def _power(a: Scalar, b: Scalar) -> Scalar:
    if b.node.constant and abs(b.node.attr) <= LARGEST_POWER and b.node.attr == int(b.node.attr):
        return integer_power(a, int(b.node.attr))
    if b.node.constant and b.node.attr in (0.5, -0.5):
        return fn("sqrt", a) if b.node.attr > 0 else 1.0 / fn("sqrt", a)
    if a.node.constant and a.node.attr in (2, math.e):
        return fn("exp2" if a.node.attr == 2 else "exp", b)
    return fn("pow", a, b)


def _bitwise(logical: Callable[..., Node] | None = None) -> Callable[..., Scalar]:
    def ufunc(*args: Scalar) -> Scalar:
        if args[0].kind != "b" or logical is None:
            raise Unsupported("a bitwise operator is applied to a float", "Put each comparison in parentheses")
        return Scalar("b", logical(*(arg.node for arg in args)))

    return ufunc


def _differ(a: Node, b: Node) -> Node:
    return ops.select(a, ops.logical_not(b), b)


def _absolute(a: Scalar) -> Scalar:
    return a if a.kind == "b" else Scalar(a.kind, ops.call(Op.ABS, a.node))


def _rounding(name: str) -> Callable[..., Scalar]:
    return lambda a: Scalar("f", rounded(FUNCTIONS[name], a.node)) if a.kind == "f" else a


def _logaddexp(a: Scalar, b: Scalar) -> Scalar:
    return where(
        a.equals(b), a * 0.5 + b * 0.5 + math.log(2), apply("maximum", a, b) + fn("log1p", fn("exp", -abs(a * 1.0 - b)))
    )


def _ldexp(a: Scalar, b: Scalar) -> Scalar:
    """In three factors, because the power of two alone may be out of range where the result is not."""
    most = 2200.0 if GRAPH.double else 300.0
    exponent = apply("minimum", apply("maximum", cast(b, "f"), -most), most)
    third = fn("trunc", exponent / 3)
    return a * fn("exp2", third) * fn("exp2", third) * fn("exp2", exponent - 2 * third)


def _isnan(a: Scalar) -> Scalar:
    return Scalar("b", ops.isnan(a.node))


UFUNCS |= {name: functools.partial(fn, name) for name in FUNCTIONS}
UFUNCS |= {f"arc{name[1:]}": UFUNCS[name] for name in ("asin", "acos", "atan", "atan2", "asinh", "acosh", "atanh")}
UFUNCS |= {name: _rounding(name) for name in ("floor", "ceil", "trunc")}
UFUNCS |= {
    "add": _arithmetic(ops.add, ops.logical_or),
    "subtract": _arithmetic(ops.sub),
    "multiply": _arithmetic(ops.mul, ops.logical_and),
    "negative": _arithmetic(ops.neg),
    "minimum": _arithmetic(functools.partial(ops.extreme, "min"), ops.logical_and),
    "maximum": _arithmetic(functools.partial(ops.extreme, "max"), ops.logical_or),
    "fmin": lambda a, b: where((b < a) | _isnan(a), b, a),
    "fmax": lambda a, b: where((b > a) | _isnan(a), b, a),
    "divide": lambda a, b: Scalar("f", ops.div(a.node, b.node)),
    "floor_divide": lambda a, b: _divmod(a, b)[0],
    "remainder": lambda a, b: _divmod(a, b)[1],
    "power": _power,
    "float_power": lambda a, b: _power(cast(a, "f"), cast(b, "f")),
    "square": lambda a: a * a,
    "reciprocal": lambda a: cast(1.0 / a, a.kind),
    "positive": lambda a: a,
    "conjugate": lambda a: a,
    "real": lambda a: a,
    "imag": lambda a: cast(literal(0), a.kind),
    "absolute": _absolute,
    "fabs": UFUNCS["abs"],
    "sign": lambda a: where(a > 0, 1, where(a < 0, -1, a)),
    "signbit": lambda a: fn("copysign", 1.0, a) < 0,
    "heaviside": lambda a, b: where(a > 0, 1.0, where(a < 0, 0.0, where(a.equals(0), b, a))),
    "less": _comparison(Op.LT),
    "less_equal": _comparison(Op.LE),
    "greater": _comparison(Op.LT, swap=True),
    "greater_equal": _comparison(Op.LE, swap=True),
    "equal": _comparison(Op.EQ),
    "not_equal": _comparison(Op.NE),
    "isnan": _isnan,
    "isinf": lambda a: fn("abs", a).equals(math.inf),
    "isfinite": lambda a: fn("abs", a) < math.inf,
    "logical_and": lambda a, b: Scalar("b", ops.logical_and(truth(a), truth(b))),
    "logical_or": lambda a, b: Scalar("b", ops.logical_or(truth(a), truth(b))),
    "logical_xor": lambda a, b: Scalar("b", _differ(truth(a), truth(b))),
    "logical_not": lambda a: Scalar("b", ops.logical_not(truth(a))),
    "bitwise_and": _bitwise(ops.logical_and),
    "bitwise_or": _bitwise(ops.logical_or),
    "bitwise_xor": _bitwise(_differ),
    "invert": _bitwise(ops.logical_not),
    "left_shift": _bitwise(),
    "right_shift": _bitwise(),
    "logaddexp": _logaddexp,
    "logaddexp2": lambda a, b: _logaddexp(a * math.log(2), b * math.log(2)) / math.log(2),
    "ldexp": _ldexp,
    "deg2rad": lambda a: a * (math.pi / 180),
    "radians": lambda a: a * (math.pi / 180),
    "rad2deg": lambda a: a * (180 / math.pi),
    "degrees": lambda a: a * (180 / math.pi),
}
