"""Functions that Numba has compiled, which are traced from their Python originals."""

from typing import Any

import numpy as np

from ..dispatch import calls
from ..dispatch.guards import CAPTURES, MISSING, read_attribute
from ..dispatch.registry import fall_back, handles, traced_partial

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


def _attribute(owner: Any, name: str) -> Any:
    if name != "__call__" or not type(owner).__module__.startswith("numba."):
        return MISSING
    CAPTURES.pin(owner)
    if type(owner).__name__ == "DUFunc":
        original = read_attribute(read_attribute(owner, "_dispatcher"), "py_func")
        return traced_partial(_elementwise, original, CAPTURES.read(owner, _declared_loops, None))
    return read_attribute(owner, "py_func") if hasattr(owner, "py_func") else MISSING


calls.ATTRIBUTE_HOOKS.append(_attribute)
