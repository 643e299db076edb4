"""NumPy's functions that call a function, or loop, over the elements of an array."""

from typing import Any

import numpy as np

from ...dispatch import calls, folding
from ...dispatch.guards import MISSING, read_attribute
from ...dispatch.registry import Partial, handles, traced, traced_partial
from ..python.itertools import product
from .creation import in_type_of

handles(np.ndindex, folds=False)(
    lambda *shape: product(*map(range, shape[0] if isinstance(shape[0], tuple) else shape))
)


@traced(np.apply_along_axis, folds=False)
def _apply_along_axis(func1d: Any, axis: int, arr: Any, *args: Any) -> Any:
    moved = np.moveaxis(arr, axis, -1)
    results = np.array([func1d(row, *args) for row in moved.reshape(-1, moved.shape[-1])])
    results = results.reshape(moved.shape[:-1] + results.shape[1:])
    return np.moveaxis(results, -1, axis) if results.ndim == moved.ndim else results


def vectorized(function: Any, dtype: Any, *args: Any) -> Any:
    """A call of `np.vectorize(function)`."""
    arrays = np.broadcast_arrays(*args)
    values = [function(*items) for items in zip(*[array.ravel().tolist() for array in arrays], strict=True)]
    results = np.array(values, dtype) if dtype is not None else in_type_of(values[0], values)  # the first one decides
    return results.reshape(arrays[0].shape)


@traced(np.fromfunction, folds=False)
def _fromfunction(function: Any, shape: Any, *, dtype: Any = float) -> Any:
    return function(*np.indices(shape, dtype))


@traced(np.ndenumerate, folds=False)
def _ndenumerate(arr: Any) -> Any:
    return zip(np.ndindex(np.shape(arr)), np.ravel(arr), strict=True)


@handles(np.vectorize, folds=False)
def _vectorize(pyfunc: Any, otypes: Any = None) -> Partial:
    return traced_partial(vectorized, pyfunc, otypes and folding.static(otypes)[0])


def _attribute(owner: Any, name: str) -> Any:
    if type(owner) is np.vectorize and name == "__call__" and not (owner.excluded or owner.signature):
        return _vectorize(read_attribute(owner, "pyfunc"), read_attribute(owner, "otypes"))
    return MISSING


calls.ATTRIBUTE_HOOKS.append(_attribute)
