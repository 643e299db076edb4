"""Operators as Numba compiles them: every number has a machine type, and integers are combined in 64 bits."""

from typing import Any

import numpy as np

from ..control import flow
from ..ir import ops
from ..values import scalars
from ..values.kinds import dtype_of, kind_of_dtype
from ..values.scalars import Scalar, apply, cast, fold, kind_of, lift, where
from ..values.state import is_literal, mark_literal
from . import numbers

_LOGICAL = ("and", "or", "xor")


def typed(number: Any) -> Any:
    """A number that does not give way to the type of an array that it meets."""
    if isinstance(number, Scalar):
        return number.as_python(False)
    strong = np.array(number)[()]
    return mark_literal(strong) if is_literal(number) else strong


def are_plain(name: str, a: Any, b: Any) -> bool:
    """Whether Python's own arithmetic serves, as it does for the sizes of arrays."""
    if isinstance(a, int | float) and isinstance(b, int | float) and (isinstance(a, float) or isinstance(b, float)):
        return bool(b != 0 and (name != "pow" or a > 0))
    small = all(type(each) is int and abs(each) < 2**31 for each in (a, b))
    return small and (name not in ("pow", "lshift") or (b >= 0 and abs(a).bit_length() * b + b < 63))


def operate(name: str, left: Any, right: Any) -> Any:
    """An operator on two numbers."""
    a, b = lift(left).as_python(False), lift(right).as_python(False)
    if a.kind in "bi" and b.kind in "bi" and not (a.kind == b.kind == "b" and name in _LOGICAL):
        shifted = name in ("lshift", "rshift", "pow")
        unsigned = all(dtype_of(each.kind).kind == "u" for each in ((a,) if shifted and name != "pow" else (a, b)))
        kind = kind_of_dtype(np.dtype(np.uint64)) if unsigned else "i"
        if name not in ("lt", "le", "gt", "ge", "eq", "ne", "truediv"):
            a, b = cast(a, kind), cast(b, kind)
    elif name == "pow" and kind_of(b) == "i":
        b = b.as_python()  # a float32 stays one
    if name in ("truediv", "floordiv", "mod") and flow.FLOW.numba == "python":
        flow.throw_if(ops.logical_not(scalars.truth(b)), ZeroDivisionError, "division by zero")
    if name == "pow" and a.kind == b.kind == "i":
        flow.throw_if((a.equals(0) & (b < 0)).node, ZeroDivisionError, "zero to a negative power")
        return fold(where((b < 0) & (abs(a) > 1), 0, a ** abs(b)).as_python(False))
    return fold(apply(numbers.UFUNCS[name], a, b).as_python(False))
