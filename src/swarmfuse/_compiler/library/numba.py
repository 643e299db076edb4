"""Functions that Numba has compiled, which are traced from their Python originals."""

import functools
from typing import Any

import numpy as np

from ..arrays.numba_numbers import typed
from ..dispatch import calls
from ..dispatch.guards import CAPTURES, MISSING, read_attribute
from ..dispatch.registry import Builtin, fall_back, handles, traced_partial
from ..values.kinds import dtype_of
from ..values.objects import Array, is_number
from ..values.scalars import kind_of
from ..values.state import STATE
from .numpy.creation import as_type

handles("numba.prange", folds=False)(lambda *args: calls.call(range, *args))
handles("numba.literal_unroll", "numba.literally", folds=False)(lambda value: value)


def _elementwise(function: Any, loops: tuple[str, ...], *args: Any) -> Any:
    """A call of a `vectorize`d function. `loops` are its declared signatures, in the form of `ufunc.types`."""
    arrays, result = list(np.broadcast_arrays(*args)), None
    if loops:
        given = [np.asarray(arg).dtype for arg in args]
        fitting = [loop for loop in loops if all(np.can_cast(given[k], loop[k]) for k in range(len(args)))]
        loop = fitting[0] if fitting else fall_back("a call that fits none of the declared signatures as it is")
        arrays, result = [arrays[k].astype(loop[k]) for k in range(len(args))], loop[-1]
    values = [function(*items) for items in zip(*[array.ravel() for array in arrays], strict=True)]
    return np.array(values, result).reshape(arrays[0].shape)[()]


def _declared_loops(function: Any, _: None) -> tuple[str, ...]:
    return tuple(function.types) if function._frozen else ()


def _mark(original: Any, error_model: str) -> None:
    """Its operators are Numba's: see `arrays/numba_numbers.py`."""
    STATE.memo["numba", id(original)] = error_model


def _error_model(function: Any, _: None) -> str:
    return str(function.targetoptions.get("error_model", "python"))


def _declared_types(function: Any, _: None) -> tuple[tuple[str, ...], ...]:
    """For each signature that the user gave, the names of the result's type and of the arguments'."""
    signatures = () if function._can_compile else function.nopython_signatures
    return tuple(tuple(map(str, (each.return_type, *each.args))) for each in signatures)


def _call_declared(original: Any, declared: tuple[tuple[str, ...], ...], *args: Any) -> Any:
    """Numbers are converted to the declared types, even if that cuts them. Arrays must have theirs already."""

    def is_exact(value: Any, name: str) -> bool:
        if not (is_number(value) or isinstance(value, Array)):
            return True
        own = dtype_of(kind_of(value) if is_number(value) else value.kind).name
        return name == own or name.startswith(f"array({own},")

    def converted(value: Any, name: str) -> Any:
        return as_type(typed(value), name) if is_number(value) and name in np.sctypeDict else value

    fitting = [types for types in declared if len(declared) == 1 or all(map(is_exact, args, types[1:]))]
    result, *wanted = fitting[0] if fitting else fall_back("a call that fits none of the declared signatures as it is")
    return converted(calls.call(original, *map(converted, args, wanted)), result)


def _attribute(owner: Any, name: str) -> Any:
    if name != "__call__" or not type(owner).__module__.startswith("numba."):
        return MISSING
    CAPTURES.pin(owner)
    if type(owner).__name__ == "DUFunc":
        original = read_attribute(read_attribute(owner, "_dispatcher"), "py_func")
        _mark(original, "numpy")
        return traced_partial(_elementwise, original, CAPTURES.read(owner, _declared_loops, None))
    if not hasattr(owner, "py_func"):
        return MISSING
    original = read_attribute(owner, "py_func")
    _mark(original, CAPTURES.read(owner, _error_model, None))
    declared = CAPTURES.read(owner, _declared_types, None)
    return Builtin(functools.partial(_call_declared, original, declared)) if declared else original


calls.ATTRIBUTE_HOOKS.append(_attribute)
