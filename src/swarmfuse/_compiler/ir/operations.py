"""The table of operations. A row says all that the passes need to know of one: type, cost, folding, C and partials."""

# Rows compare by identity, so two that read alike are still two operations.
# ruff: noqa: PIE796

from __future__ import annotations

import enum
import math
import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np


class Type(enum.StrEnum):
    """What a node holds. A LONG is 64 bits without a sign. A TUPLE is the values of a loop or a call."""

    REAL = enum.auto()
    INT = enum.auto()
    LONG = enum.auto()
    BOOL = enum.auto()
    ARRAY = enum.auto()
    TUPLE = enum.auto()


REAL, INT, LONG, BOOL, ARRAY, TUPLE = Type


def _operator(name: str, swap: bool = False) -> Callable[[Term, Term | float], Term]:
    return lambda a, b: apply(Op[name], b, a) if swap else apply(Op[name], a, b)


@dataclass(eq=False)
class Term:
    """A node with operators, for the table's formulas. `build(op, *arguments)` makes a node of nodes and floats."""

    node: Any
    build: Callable[..., Any]

    def __neg__(self) -> Term:
        return apply(Op.NEG, self)

    __add__, __radd__ = _operator("ADD"), _operator("ADD", True)
    __sub__, __rsub__ = _operator("SUB"), _operator("SUB", True)
    __mul__, __rmul__ = _operator("MUL"), _operator("MUL", True)
    __truediv__, __rtruediv__ = _operator("DIV"), _operator("DIV", True)


def apply(op: Op, *operands: Term | float) -> Term:
    build = next(operand.build for operand in operands if isinstance(operand, Term))
    return Term(build(op, *(a.node if isinstance(a, Term) else float(a) for a in operands)), build)


@dataclass(frozen=True, eq=False)
class Row:
    """The properties of an operation."""

    type: Type | None
    """The type of its value; None if that follows the arguments."""
    fold: Any = None
    """The Python function that computes it, if its arguments alone decide its value."""
    partials: Callable[..., tuple[Term | float, ...]] | None = None
    """From its value y and its arguments, the derivative by each argument. A piecewise constant has none."""
    c: str | None = None
    """Its C, with a field for each argument. The printer spells out those that have none, and `function` ones."""
    lanes: str | None = None
    """Its C on lanes, if that differs."""
    cost: float = 1
    """In rough machine operations."""
    function: bool = False
    """Whether the kernel language has it as `sf_` and its name."""
    varying: bool = False
    """Whether it differs between particles even if its arguments do not."""
    flat: tuple[int, ...] = ()
    """The arguments that can be infinite while its value is finite. The partial is 0 there."""
    steep: bool = False
    """Whether a partial can be infinite or NaN while its value is finite."""


def _function(fold: Callable[..., Any], partials: Any = None, cost: float = 20, **more: Any) -> Row:
    return Row(REAL, fold, partials, cost=cost, function=True, **more)


def _long(fold: Callable[..., int], c: str, lanes: str | None = None, cost: float = 1) -> Row:
    return Row(LONG, lambda *args: fold(*args) % 2**64, c=c, lanes=lanes, cost=cost)


class Op(enum.Enum):
    """An operation. The comments give the arguments, and the attribute after a semicolon."""

    def __init__(self, row: Row) -> None:
        self.row = row

    __hash__ = object.__hash__  # every node is looked up by its operation, and Enum's own hash runs in Python

    # Inputs
    CONST = Row(None)  # ; the value
    X = Row(REAL, varying=True)  # index
    DATA = Row(REAL)  # index; a Table
    INTS = Row(INT)  # index; a Table and its range
    ROW = Row(REAL)  # index; its range, if it is a whole number
    BIT = Row(REAL, varying=True)  # word, bit
    POPCOUNT = Row(REAL, varying=True)  # word, and maybe a mask

    # Arithmetic
    ADD = Row(REAL, operator.add, lambda y, a, b: (1, 1), "{0} + {1}")
    SUB = Row(REAL, operator.sub, lambda y, a, b: (1, -1), "{0} - {1}")
    NEG = Row(REAL, operator.neg, lambda y, a: (-1,), "-{0}")
    # The zero keeps a uniform product from fusing with a later sum, so `k * dt - 1 >= 0` switches with Python's.
    MUL = Row(REAL, operator.mul, lambda y, a, b: (b, a), "{0} * {1} + K(0.0)", "{0} * {1}")
    DIV = Row(REAL, np.divide, lambda y, a, b: (1 / b, -(y * (1 / b))), "{0} / {1}", cost=4, flat=(1,))
    # The chain rule's product: 0 where the first factor is 0, even if the second is infinite or NaN.
    SCALE = Row(
        REAL,
        lambda a, b: a * b if a else 0.0,
        lambda y, a, b: (b, a),
        "{0} == K(0.0) ? K(0.0) : {0} * {1}",
        "pick({0} == K(0.0), splat(K(0.0)), {0} * {1})",
        cost=2,
        flat=(0, 1),
        steep=True,
    )
    # The same, for a zero of either factor.
    STRONG_MUL = Row(
        REAL,
        lambda a, b: a * b if a and b else 0.0,
        lambda y, a, b: (b, a),
        "{0} == K(0.0) || {1} == K(0.0) ? K(0.0) : {0} * {1}",
        "pick(({0} == K(0.0)) | ({1} == K(0.0)), splat(K(0.0)), {0} * {1})",
        cost=3,
        flat=(0, 1),
        steep=True,
    )
    TO_SINGLE = Row(REAL, lambda a: float(np.float32(a)), lambda y, a: (1,), "(scalar)(float){0}", "to_single({0})", 2)

    # The functions of the kernel language
    ABS = _function(np.abs, lambda y, a: (_sign(a),), cost=1)
    COPYSIGN = _function(np.copysign, lambda y, a, b: (_sign(a) * _sign(b), 0), cost=1)
    FLOOR = _function(np.floor, cost=1)
    CEIL = _function(np.ceil, cost=1)
    TRUNC = _function(np.trunc, cost=1)
    RINT = _function(np.rint, cost=1)
    FMOD = _function(np.fmod, lambda y, a, b: (1, (y - a) / b), flat=(1,))
    SQRT = _function(np.sqrt, lambda y, a: (0.5 / y,), cost=4, steep=True)
    CBRT = _function(np.cbrt, lambda y, a: (1 / 3 / (y * y),), steep=True)
    HYPOT = _function(np.hypot, lambda y, a, b: (apply(Op.SCALE, a, 1 / y), apply(Op.SCALE, b, 1 / y)), steep=True)
    POW = _function(np.pow, lambda y, a, b: _power_partials(y, a, b), flat=(0, 1), steep=True)
    EXP = _function(np.exp, lambda y, a: (y,), flat=(0,))
    EXP2 = _function(np.exp2, lambda y, a: (y * math.log(2),), flat=(0,))
    EXPM1 = _function(np.expm1, lambda y, a: (y + 1,), flat=(0,))
    LOG = _function(np.log, lambda y, a: (1 / a,))
    LOG2 = _function(np.log2, lambda y, a: (1 / math.log(2) / a,))
    LOG10 = _function(np.log10, lambda y, a: (1 / math.log(10) / a,))
    LOG1P = _function(np.log1p, lambda y, a: (1 / (a + 1),))
    SIN = _function(np.sin, lambda y, a: (apply(Op.COS, a),))
    COS = _function(np.cos, lambda y, a: (-apply(Op.SIN, a),))
    TAN = _function(np.tan, lambda y, a: (1 + y * y,))
    ASIN = _function(np.asin, lambda y, a: (1 / apply(Op.SQRT, 1 - a * a),), steep=True)
    ACOS = _function(np.acos, lambda y, a: (-1 / apply(Op.SQRT, 1 - a * a),), steep=True)
    ATAN = _function(np.atan, lambda y, a: (1 / (1 + a * a),), flat=(0,))
    ATAN2 = _function(np.atan2, lambda y, a, b: _angle_partials(a, b), flat=(0, 1), steep=True)
    SINH = _function(np.sinh, lambda y, a: (apply(Op.COSH, a),))
    COSH = _function(np.cosh, lambda y, a: (apply(Op.SINH, a),))
    TANH = _function(np.tanh, lambda y, a: (1 - y * y,), flat=(0,))
    ASINH = _function(np.asinh, lambda y, a: (1 / apply(Op.HYPOT, a, 1),))
    ACOSH = _function(np.acosh, lambda y, a: (1 / apply(Op.SQRT, a * a - 1),), steep=True)
    ATANH = _function(np.atanh, lambda y, a: (1 / (1 - a * a),))
    ERF = _function(math.erf, lambda y, a: (_bell(a),), flat=(0,))
    ERFC = _function(math.erfc, lambda y, a: (-_bell(a),), flat=(0,))
    LGAMMA = _function(math.lgamma, lambda y, a: (digamma(a),))
    TGAMMA = _function(math.gamma, lambda y, a: (y * digamma(a),))

    # Indices
    LINEAR = Row(INT)  # terms; their weights, and an offset
    IMUL = Row(INT, operator.mul, c="{0} * {1}")
    IDIV = Row(INT, operator.floordiv, c="{0} / {1}", cost=4)
    IMOD = Row(INT, operator.mod, c="{0} % {1}", cost=4)
    IAND = Row(INT, operator.and_, c="{0} & {1}")
    IOR = Row(INT, operator.or_, c="{0} | {1}")
    IXOR = Row(INT, operator.xor, c="{0} ^ {1}")
    CLAMP = Row(INT)  # an INT; a range
    TO_INT = Row(INT)  # a REAL; a range
    TO_REAL = Row(REAL, float, c="(scalar){0}", lanes="slot_to_real({0})")

    # Integers of 64 bits, which wrap around. A shift is by less than 64, and a divisor of 0 counts as 1.
    LONG_ADD = _long(operator.add, "{0} + {1}")
    LONG_SUB = _long(operator.sub, "{0} - {1}")
    LONG_MUL = _long(operator.mul, "{0} * {1}", cost=3)
    LONG_DIV = _long(lambda a, b: a // (b or 1), "{0} / ({1} ? {1} : 1)", "long_quotient({0}, {1})", cost=30)
    LONG_AND = _long(operator.and_, "{0} & {1}")
    LONG_OR = _long(operator.or_, "{0} | {1}")
    LONG_XOR = _long(operator.xor, "{0} ^ {1}")
    LONG_LEFT = _long(lambda a, b: a << b % 64, "{0} << ({1} & 63)")
    LONG_RIGHT = _long(lambda a, b: a >> b % 64, "{0} >> ({1} & 63)")
    LONG_LT = Row(BOOL, operator.lt, c="{0} < {1}", lanes="long_less({0}, {1})")
    LONG_EQ = Row(BOOL, operator.eq, c="{0} == {1}", lanes="long_equal({0}, {1})")
    INT_TO_LONG = _long(int, "(u64)(i64){0}", "slot_to_long({0})")
    REAL_TO_LONG = _long(lambda a: int(a) if math.isfinite(a) else 0, "(u64)(i64){0}", "real_to_long({0})", cost=2)
    # These two have the range of their value as their attribute.
    FROM_SIGNED = Row(REAL, lambda a: float((a ^ 2**63) - 2**63), None, "(scalar)(i64){0}", "signed_to_real({0})", 2)
    FROM_UNSIGNED = Row(REAL, float, c="(scalar){0}", lanes="unsigned_to_real({0})", cost=2)

    # Logic
    LT = Row(BOOL, operator.lt, c="{0} < {1}")
    LE = Row(BOOL, operator.le, c="{0} <= {1}")
    EQ = Row(BOOL, operator.eq, c="{0} == {1}")
    NE = Row(BOOL, operator.ne, c="{0} != {1}")
    AND = Row(BOOL, operator.and_, c="{0} & {1}")
    OR = Row(BOOL, operator.or_, c="{0} | {1}")
    NOT = Row(BOOL, operator.not_, c="!{0}", lanes="NOT({0})")
    SELECT = Row(None, lambda test, a, b: a if test else b, c="{0} ? {1} : {2}", lanes="pick{suffix}({0}, {1}, {2})")

    # Arrays
    FILL = Row(ARRAY, varying=True)  # a value, or none for anything; the size
    STORE = Row(ARRAY, varying=True)  # array, index, value; the size
    LOAD = Row(REAL)  # array, index
    UNIFORM = Row(REAL, c="LANE_OF({0}, 0)")  # a value that is known to be the same in all lanes

    # Loops
    INDEX = Row(INT)  # ; the loop's depth, and a range
    REDUCE = Row(REAL, varying=True)  # index, term; "sum", "product", "min" or "max"
    CARRY = Row(None)  # ; a Carry
    LOOP = Row(TUPLE)  # start, stop; a Loop
    RESULT = Row(None)  # loop; one of its carries

    # Functions
    PARAMETER = Row(None)  # ; the size of an array
    CALL = Row(TUPLE, varying=True)  # the arguments; a Function
    OUTPUT = Row(None)  # call; the number of a result

    # Marks for differentiation. Each has the value of its first argument, and none is printed.
    SEED = Row(None, varying=True)  # what an inner derivative is taken by; a number of its own
    STOP_GRADIENT = Row(None)
    WITH_DERIVATIVE = Row(None)  # a value, and the node whose derivative it has
    TANGENT_SQUARE = Row(None)  # a value; its "tangent" is the square of that value's, to build the two below from
    TANGENT_ERROR = Row(None)  # an error, and the tangents' errors and what is allowed them: see `error_control.py`

    # Marks of a whole number's range, which is their attribute: see `ranges.py`.
    KNOWN = Row(REAL, lambda a: a, cost=0)
    ASSUMED = Row(REAL, lambda a: a, cost=0)


FUNCTIONS = {op.name.lower(): op for op in Op if op.row.function}
"""By their names in the kernel language, less `sf_`."""
MARKS = (Op.SEED, Op.STOP_GRADIENT, Op.WITH_DERIVATIVE, Op.TANGENT_SQUARE, Op.TANGENT_ERROR, Op.KNOWN, Op.ASSUMED)


def _where(test: Term, a: Term | float, b: Term | float) -> Term:
    return apply(Op.SELECT, test, a, b)


def _sign(a: Term) -> Term:
    return apply(Op.COPYSIGN, 1, a)


def _bell(a: Term) -> Term:
    return 2 / math.sqrt(math.pi) * apply(Op.EXP, -(a * a))


def _power_partials(y: Term, a: Term, b: Term) -> tuple[Term, Term]:
    at_zero = _where(apply(Op.LT, 1, b), 0, _where(apply(Op.EQ, b, 1), 1, apply(Op.SCALE, b, math.inf)))
    by_base = _where(apply(Op.EQ, a, 0), at_zero, apply(Op.SCALE, y, b / a))
    return by_base, apply(Op.SCALE, y, apply(Op.LOG, a))


def _angle_partials(a: Term, b: Term) -> tuple[Term, Term]:
    inverse = 1 / (a * a + b * b)
    return apply(Op.SCALE, inverse, b), -apply(Op.SCALE, inverse, a)


def digamma(a: Term) -> Term:
    """By reflection, ten steps of the recurrence, and the asymptotic series."""
    reflect = apply(Op.LE, a, 0)
    z = _where(reflect, 1 - a, a)
    total = -(1 / z)
    for _ in range(9):
        z = z + 1
        total = total - 1 / z
    z = z + 1
    square = 1 / (z * z)
    series = square * (1 / 12)
    for weight in (-691 / 32760, 1 / 132, -1 / 240, 1 / 252, -1 / 120, 1 / 12):
        series = (series + weight) * square
    total = total + (apply(Op.LOG, z) - 0.5 / z - series)
    return _where(reflect, total - math.pi / apply(Op.TAN, math.pi * (a - apply(Op.RINT, a))), total)
