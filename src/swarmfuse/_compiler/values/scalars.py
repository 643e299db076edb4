"""Traced numbers, and NumPy's ufuncs on them."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ..ir import ops
from ..ir.nodes import GRAPH, INT_LIMIT, Node, Table, const
from ..ir.operations import FUNCTIONS, INT, Op
from ..program import NotNumeric, Unsupported
from .state import STATE, is_literal, mark_literal

KINDS = "bifc"
DTYPES: dict[str, Any] = {"b": np.bool_, "i": np.int64, "f": np.float64, "c": np.complex128}
PYTHON_TYPES: dict[str, Any] = {"b": bool, "i": int, "f": float, "c": complex}
NUMBERS = (int, float, complex, np.number, np.bool_)
LARGEST_POWER = 64
"""Literal whole powers up to this become multiplications."""


def _operator(name: str, swap: bool = False) -> Callable[[Scalar, Any], Scalar]:
    return lambda a, b: apply(name, b, a) if swap else apply(name, a, b)


class Scalar:
    """A traced number of kind "b", "i", "f" or "c". Python's numbers raise where NumPy's give inf or NaN.

    A `mixed` one is Python's on some paths and NumPy's on others, like a sum that may have no terms.

    The operators serve the compiler's own formulas, whose floats are literals.
    """

    __slots__ = ("imag", "kind", "mixed", "node", "python")

    def __init__(self, kind: str, node: Node, imag: Node | None = None, python: bool = False) -> None:
        self.kind, self.python, self.mixed = kind, python, False
        self.node = ops.real(node) if kind in "fc" else node
        self.imag = ops.real(imag) if imag else const(0.0)

    @property
    def parts(self) -> tuple[Node, ...]:
        return (self.node, self.imag) if self.kind == "c" else (self.node,)

    def as_python(self, python: bool = True) -> Scalar:
        return Scalar(self.kind, self.node, self.imag, python)

    def __bool__(self) -> bool:
        raise Unsupported("a computed value is used where a fixed one is needed")

    def __neg__(self) -> Scalar:
        return apply("negative", self)

    def __abs__(self) -> Scalar:
        return apply("absolute", self)

    def __invert__(self) -> Scalar:
        return apply("invert", self)

    __add__, __radd__ = _operator("add"), _operator("add", True)
    __sub__, __rsub__ = _operator("subtract"), _operator("subtract", True)
    __mul__, __rmul__ = _operator("multiply"), _operator("multiply", True)
    __truediv__, __rtruediv__ = _operator("divide"), _operator("divide", True)
    __pow__, __mod__ = _operator("power"), _operator("remainder")
    __and__, __or__ = _operator("bitwise_and"), _operator("bitwise_or")
    __lt__, __gt__ = _operator("less"), _operator("greater")
    __le__, __ge__ = _operator("less_equal"), _operator("greater_equal")
    equals = _operator("equal")


def kind_of(value: Any) -> str:
    if isinstance(value, Scalar):
        return value.kind
    if isinstance(value, np.generic | np.ndarray):
        return str(value.dtype.kind).replace("u", "i")
    return next(kind for kind, cls in PYTHON_TYPES.items() if isinstance(value, cls))


def may_be_python(value: Any) -> bool:
    return value.python or value.mixed if isinstance(value, Scalar) else not isinstance(value, np.generic)


def as_mixed(value: Any, mixed: bool) -> Any:
    """A number, marked as Python's on some paths if `mixed`."""
    if mixed and isinstance(value, Scalar) and not value.python:
        value = value.as_python(False)
        value.mixed = True
    return value


def widest(*kinds: str) -> str:
    return max(kinds, key=KINDS.index)


def literal(value: Any) -> Scalar:
    """A number printed into the kernel."""
    if isinstance(value, Scalar):
        return value
    kind, python = kind_of(value), not isinstance(value, np.generic)
    if kind == "c":
        return Scalar(kind, const(float(value.real)), const(float(value.imag)), python)
    return Scalar(kind, const(PYTHON_TYPES[kind](value)), None, python)


def lift(value: Any) -> Scalar:
    """Any number of the traced program. One that came from captured data is passed at run time."""
    if isinstance(value, Scalar):
        return value
    if not isinstance(value, NUMBERS):
        raise NotNumeric(value, f"a {type(value).__name__} is used as a number")
    kind = kind_of(value)
    if kind == "b" or is_literal(value):
        return literal(value)
    if id(value) not in STATE.tables:
        number: Any = value
        parts = [number.real, number.imag] if kind == "c" else [number]
        STATE.tables[id(value)] = value, Table(np.array(parts, float), whole=kind == "i")
    table = STATE.tables[id(value)][1]
    imag = ops.data(table, const(1)) if kind == "c" else None
    return Scalar(kind, ops.data(table, const(0)), imag, not isinstance(value, np.generic))


def fold(a: Scalar) -> Any:
    """A plain number, if the value turned out to be constant."""
    if not (a.node.constant and a.imag.constant) or (a.kind == "i" and not abs(a.node.attr) < 2**53):
        return a
    number = complex(a.node.attr, a.imag.attr) if a.kind == "c" else a.node.attr
    return mark_literal((PYTHON_TYPES if a.python else DTYPES)[a.kind](number))


def from_parts(kind: str, parts: list[Node], python: bool = False) -> Scalar:
    """A number whose parts were kept as reals."""
    return Scalar(kind, ops.truth(parts[0]) if kind == "b" else parts[0], parts[1] if kind == "c" else None, python)


def truth(a: Scalar) -> Node:
    return ops.logical_or(*map(ops.truth, a.parts))


def cast(a: Scalar, kind: str) -> Scalar:
    if a.kind == kind:
        return a
    if kind == "b":
        return Scalar("b", truth(a))
    if a.kind == "c":
        raise Unsupported("a complex number is converted to a real one", "Take .real or abs() first")
    if kind == "i":
        return Scalar("i", ops.clamp(a.node, 0, 1) if a.kind == "b" else _rounded(Op.TRUNC, a.node))
    return Scalar(kind, a.node)


def _rounded(op: Op, node: Node) -> Node:
    return node if node.op in (Op.FLOOR, Op.CEIL, Op.TRUNC, Op.RINT, Op.TO_REAL) else ops.call(op, node)


def where(condition: Scalar | Node, a: Any, b: Any) -> Scalar:
    test = truth(condition) if isinstance(condition, Scalar) else condition
    a, b = literal(a), literal(b)
    kind = widest(a.kind, b.kind)
    p, q = cast(a, kind), cast(b, kind)
    imag = ops.select(test, p.imag, q.imag) if kind == "c" else None
    return Scalar(kind, ops.select(test, p.node, q.node), imag, a.python and b.python)


def fn(name: str, *args: Any) -> Scalar:
    """A function of the kernel language."""
    return Scalar("f", ops.call(FUNCTIONS[name], *(literal(arg).node for arg in args)))


UFUNCS: dict[str, Callable[..., Scalar]] = {}
"""By NumPy's name. The arguments have been cast to one kind."""
COMPLEX: dict[str, Callable[..., Scalar]] = {}
"""The same for complex arguments."""


def apply(name: str, *operands: Any) -> Scalar:
    """A ufunc on numbers."""
    args = [literal(operand) for operand in operands]
    kind = args[0].kind if len(args) == 1 else widest(*(arg.kind for arg in args))
    if kind == "c":
        if name not in COMPLEX:
            raise Unsupported(f"{name} of a complex number does not compile")
        return COMPLEX[name](*args)
    return UFUNCS[name](*(cast(arg, kind) for arg in args))


def _number(a: Scalar) -> Scalar:
    return cast(a, "i") if a.kind == "b" else a


def _arithmetic(op: Callable[..., Node], logical: Callable[..., Node] | None = None) -> Callable[..., Scalar]:
    def ufunc(*args: Scalar) -> Scalar:
        if args[0].kind == "b" and logical is None:
            raise Unsupported("NumPy does not subtract or negate booleans")
        return Scalar(args[0].kind, (logical if logical and args[0].kind == "b" else op)(*(a.node for a in args)))

    return ufunc


def _comparison(op: Op, swap: bool = False) -> Callable[..., Scalar]:
    return lambda a, b: Scalar("b", ops.compare(op, b.node, a.node) if swap else ops.compare(op, a.node, b.node))


def _divmod(a: Scalar, b: Scalar) -> tuple[Scalar, Scalar]:
    a, b = _number(a), _number(b)
    if a.node.kind == b.node.kind == INT and b.node.constant and b.node.attr > 0:
        quotient, rest = ops.split(a.node, b.node.attr)
        return Scalar("i", quotient), Scalar("i", rest)
    if a.kind == "i":
        ratio = Scalar("i", ops.call(Op.FLOOR, ops.div(a.node, b.node)))
        # Past this size a real no longer holds every whole number, and a remainder would be noise.
        exact = abs(a) <= (2.0**53 if GRAPH.double else 2.0**24)
        whole_rest = Scalar("i", where(exact, a - ratio * b, math.nan).node)
        return where(b.equals(0), 0, ratio), where(b.equals(0), 0, whole_rest)
    left = fn("fmod", a, b)
    wraps = ~left.equals(0) & ~(left < 0).equals(b < 0)
    floored = fn("rint", (a - left) / b) - wraps
    return where(b.equals(0), a / b, floored), where(wraps, left + b, left)


def integer_power(a: Scalar, n: int) -> Scalar:
    """By repeated squaring."""
    if n < 0:
        return 1.0 / integer_power(a, -n)
    if n < 2:
        return a if n else cast(literal(1), a.kind)
    half = integer_power(a, n // 2)
    return half * half * a if n % 2 else half * half


def _power(a: Scalar, b: Scalar) -> Scalar:
    a, b = _number(a), _number(b)
    if b.node.constant and abs(b.node.attr) <= LARGEST_POWER and b.node.attr == int(b.node.attr):
        return integer_power(a, int(b.node.attr))
    if b.node.constant and b.node.attr in (0.5, -0.5):
        return fn("sqrt", a) if b.node.attr > 0 else 1.0 / fn("sqrt", a)
    if a.node.constant and a.node.attr in (2, math.e):
        value = fn("exp2" if a.node.attr == 2 else "exp", b)
    else:
        value = fn("pow", a, b)
    if a.kind != "i":
        return value
    return Scalar("i", where(b < 0, math.nan, fn("rint", value)).node)  # NumPy raises


def _is_low_mask(mask: float) -> bool:
    return 0 < mask < 2**53 and (int(mask) + 1).bit_count() == 1


def _bitwise(op: Op, logical: Callable[[Node, Node], Node]) -> Callable[..., Scalar]:
    def ufunc(a: Scalar, b: Scalar) -> Scalar:
        if a.kind == "b":
            return Scalar("b", logical(a.node, b.node))
        if a.kind != "i":
            raise Unsupported("a bitwise operator is applied to a float", "Put each comparison in parentheses")
        for value, mask in ((a, b), (b, a)):
            if op is Op.IAND and value.node.kind != INT and mask.node.constant and _is_low_mask(mask.node.attr):
                return value % (int(mask.node.attr) + 1)
        bits = ops.bitwise(op, *(ops.clamp(v.node, -INT_LIMIT // 2, INT_LIMIT // 2) for v in (a, b)))
        fits = (abs(a) <= INT_LIMIT // 2) & (abs(b) <= INT_LIMIT // 2)
        return Scalar("i", bits if fits.node is const(True) else ops.select(fits.node, bits, const(math.nan)))

    return ufunc


def _differ(a: Node, b: Node) -> Node:
    return ops.select(a, ops.logical_not(b), b)


def _absolute(a: Scalar) -> Scalar:
    if a.node.kind == INT:
        return Scalar("i", ops.extreme("max", a.node, ops.neg(a.node)))
    return a if a.kind == "b" else Scalar(a.kind, ops.call(Op.ABS, a.node))


def _rounding(name: str) -> Callable[..., Scalar]:
    return lambda a: Scalar("f", _rounded(FUNCTIONS[name], a.node)) if a.kind == "f" else a


def _logaddexp(a: Scalar, b: Scalar) -> Scalar:
    return where(
        a.equals(b), a * 0.5 + b * 0.5 + math.log(2), apply("maximum", a, b) + fn("log1p", fn("exp", -abs(a * 1.0 - b)))
    )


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
    "fmod": lambda a, b: Scalar(_number(a).kind, ops.call(Op.FMOD, a.node, b.node)),
    "power": _power,
    "float_power": lambda a, b: _power(cast(a, "f"), cast(b, "f")),
    "square": lambda a: a * a,
    "reciprocal": lambda a: cast(1.0 / a, _number(a).kind),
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
    "bitwise_and": _bitwise(Op.IAND, ops.logical_and),
    "bitwise_or": _bitwise(Op.IOR, ops.logical_or),
    "bitwise_xor": _bitwise(Op.IXOR, _differ),
    "invert": lambda a: Scalar("b", ops.logical_not(a.node)) if a.kind == "b" else -1 - a,
    "left_shift": lambda a, b: a * _power(literal(2), b),
    "right_shift": lambda a, b: _divmod(a, _power(literal(2), b))[0],
    "logaddexp": _logaddexp,
    "logaddexp2": lambda a, b: _logaddexp(a * math.log(2), b * math.log(2)) / math.log(2),
    "ldexp": lambda a, b: a * fn("exp2", b),
    "deg2rad": lambda a: a * (math.pi / 180),
    "radians": lambda a: a * (math.pi / 180),
    "rad2deg": lambda a: a * (180 / math.pi),
    "degrees": lambda a: a * (180 / math.pi),
}
