"""The types of traced numbers.

A *kind* is "b", "i", "f" or "c", and stands for bool, int64, float64 or complex128. Any other dtype has a `Narrow`
kind, which equals the letter of its family. Code that must tell the members of a family apart compares with `is`.
"""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from ..program import Unsupported

KINDS = "bifc"
PYTHON_TYPES: dict[str, Any] = {"b": bool, "i": int, "f": float, "c": complex}
_DEFAULTS = {kind: np.dtype(name) for kind, name in zip(KINDS, ("?", "i8", "f8", "c16"), strict=True)}


class Narrow(str):
    """The kind of a narrow or unsigned dtype."""

    dtype: np.dtype[Any]


def _narrow(name: str) -> Narrow:
    kind = Narrow(name[0].replace("u", "i"))
    kind.dtype = np.dtype(name)
    return kind


_NARROW = {name: _narrow(name) for name in ("i1", "i2", "i4", "u1", "u2", "u4", "u8", "f2", "f4", "c8")}
_FAMILIES = {"b": "b", "i": "i", "u": "i", "O": "i", "f": "f", "c": "c"}  # objects are Python's long integers


def kind_of_dtype(dtype: np.dtype[Any]) -> str:
    return _NARROW.get(dtype.str[1:]) or _FAMILIES.get(dtype.kind, dtype.kind)


def dtype_of(kind: str) -> np.dtype[Any]:
    return kind.dtype if isinstance(kind, Narrow) else _DEFAULTS[kind]


def family(kind: str) -> str:
    """The plain letter."""
    return _FAMILIES[kind]


def is_narrow(kind: str) -> bool:
    return isinstance(kind, Narrow)


def wraps_early(kind: str) -> bool:
    """Whether it is an integer type other than int64."""
    return isinstance(kind, Narrow) and kind == "i"


def limits(kind: str) -> tuple[int, int]:
    """The least and the greatest value of an integer kind."""
    return _limits(dtype_of(kind))


@functools.cache
def _limits(dtype: np.dtype[Any]) -> tuple[int, int]:
    return int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)


def widest(*kinds: str) -> str:
    """NumPy's promotion, for arrays of these kinds."""
    if Narrow in map(type, kinds):
        return kind_of_dtype(np.result_type(*map(dtype_of, kinds)))
    return max(kinds, key=KINDS.index)


def casts_in_place(result: str, target: str) -> bool:
    """Whether `a += b` may put such a result into such an array."""
    return bool(np.can_cast(dtype_of(result), dtype_of(target), "same_kind"))


def summed(kind: str) -> str:
    """The kind of a sum or a product."""
    return kind if kind in "fc" else _NARROW["u8"] if dtype_of(kind).kind == "u" else "i"


@functools.cache
def loop_of(ufunc: np.ufunc, *types: Any) -> tuple[str, ...]:
    """The kinds that a ufunc converts its operands to, and that of its result. Python's types give way to NumPy's."""
    dtypes = (each if each in (int, float, complex) else np.dtype(each) for each in types)
    return tuple(map(kind_of_dtype, ufunc.resolve_dtypes((*dtypes, None))))


def shared(a: str, b: str) -> str:
    """The kind of an array that has one kind on some paths and another on the rest."""
    if a is not b and (wraps_early(a) or wraps_early(b)):
        raise Unsupported(
            f"an array or list holds {dtype_of(a)} or {dtype_of(b)}, depending on the point", "Give it one type"
        )
    return widest(a, b)
