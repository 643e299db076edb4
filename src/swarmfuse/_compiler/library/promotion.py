"""The library's formulas are written for int64 and float64. They get those, and their results get NumPy's types."""

import warnings
from typing import Any

import numpy as np

from ..dispatch import calls, folding
from ..dispatch.registry import Builtin
from ..ir.nodes import GRAPH
from ..values.kinds import dtype_of, family, is_narrow, wraps_early
from ..values.objects import Array, MaskedArray, is_number
from ..values.scalars import Scalar, kind_of, type_of
from .numpy.creation import as_type

_LIBRARY = __name__.rpartition(".")[0]


def _kind(value: Any) -> str:
    return value.tensor.kind if isinstance(value, Array | MaskedArray) else kind_of(value) if is_number(value) else "b"


def _widened(value: Any, floats: bool) -> Any:
    """Of uint64, NumPy's own formulas are as wide as they can be."""
    kind = _kind(value)
    if not is_narrow(kind) or (dtype_of(kind) == np.uint64 and not floats) or not (floats or wraps_early(kind)):
        return value
    GRAPH.single |= GRAPH.double and kind != "i"
    wide = as_type(value, float if dtype_of(kind) == np.uint64 else dtype_of(family(kind)))
    return Array.of(wide.tensor, labels=value.labels) if isinstance(value, Array) else wide


def _sample(value: Any) -> Any:
    try:
        return folding.Concretiser().of(value)
    except folding.NotStatic:
        if isinstance(value, Scalar):
            return type_of(value)(1)
        return np.ones(value.tensor.shape, dtype_of(value.tensor.kind))


def _typed(value: Any, like: Any) -> Any:
    if isinstance(value, tuple) and isinstance(like, tuple) and len(value) == len(like):
        return tuple.__new__(type(value), map(_typed, value, like))
    is_numeric = is_number(value) or isinstance(value, Array | MaskedArray)
    if not is_numeric or not isinstance(like, np.ndarray | np.generic) or not is_narrow(kind_of(like)):
        return value
    same = kind_of(like) is _kind(value) or (kind_of(like) != "c" and _kind(value) == "c")
    return value if same else as_type(value, like.dtype)


def _call(function: Any, builtin: Builtin, args: tuple[Any, ...], options: dict[str, Any]) -> Any:
    """The result, if an argument had to be widened; else `NotImplemented`."""
    own = getattr(builtin.function, "func", builtin.function)
    package = str(getattr(own, "__module__", "")).removeprefix(_LIBRARY).lstrip(".").partition(".")[0]
    if package in ("python", "pandas", "numba", "swarmfuse") or (
        package == "numpy" and not (builtin.traced and builtin.folds)
    ):
        return NotImplemented
    floats = package != "numpy"  # NumPy computes in float32 too, and SciPy mostly rounds only its result
    wide, named = [_widened(v, floats) for v in args], {name: _widened(v, floats) for name, v in options.items()}
    if options.get("out") is not None or all(
        a is b for a, b in zip((*wide, *named.values()), (*args, *options.values()), strict=True)
    ):
        return NotImplemented
    value = calls.call(function, *wide, **named)
    try:
        with warnings.catch_warnings(action="ignore"):
            like = function(*map(_sample, args), **{name: _sample(v) for name, v in options.items()})
    except Exception:  # it takes a function, or it does not like the samples
        return value
    return _typed(value, like)


calls.WIDENING.append(_call)
