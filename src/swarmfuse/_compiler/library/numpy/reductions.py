"""Sums, products, extremes and truth tests along axes."""

import functools
from typing import Any

import numpy as np

from ...arrays import ufuncs
from ...dispatch import calls, folding, masked_arrays
from ...dispatch.registry import handles, traced
from ...program import Unsupported
from ...values.objects import Array, MaskedArray
from .creation import as_type
from .elementwise import select


def _reduction(op: str, a: Any, axis: Any = None, dtype: Any = None, *, keepdims: bool = False, **more: Any) -> Any:
    if not more.keys() <= {"initial", "where"} or (dtype is not None and op in ("min", "max")):
        raise Unsupported(f"these options of np.{op} do not compile")
    a = a if dtype is None else as_type(a, dtype)
    if "initial" in more and isinstance(a := ufuncs.as_masked(a), MaskedArray) and len(a.tensor.shape) == 1:
        a, more["where"] = Array.of(a.tensor), Array.of(a.mask)
    if "where" in more:
        a = select(more["where"], a, {"sum": 0, "product": 1}.get(op, more.get("initial")))
    result = ufuncs.reduce(op, a, folding.static(axis, "the axis"), keepdims)
    result = result if dtype is None else as_type(result, dtype)
    step = {"sum": "add", "product": "multiply", "min": "minimum", "max": "maximum"}[op]
    return ufuncs.ufunc(step, result, more["initial"]) if "initial" in more else result


handles(np.sum)(functools.partial(_reduction, "sum"))
handles(np.prod)(functools.partial(_reduction, "product"))
handles(np.min, np.amin)(functools.partial(_reduction, "min"))
handles(np.max, np.amax)(functools.partial(_reduction, "max"))


def _running(name: str, a: Any, axis: int | None = None, dtype: Any = None) -> Any:
    a = ufuncs.as_masked(a if dtype is None else as_type(a, dtype))
    if isinstance(a, MaskedArray) and len(a.tensor.shape) == 1:
        packed = masked_arrays.compacted(a)
        return MaskedArray.prefix(_running(name, Array.of(packed.tensor), None, dtype).tensor, packed.length)
    result = ufuncs.accumulate(name, calls.call(np.ravel, a) if axis is None else a, axis or 0)
    return result if dtype is None else as_type(result, dtype)


handles(np.cumsum)(functools.partial(_running, "add"))
handles(np.cumprod)(functools.partial(_running, "multiply"))


@traced(np.any)
def _any(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    return np.count_nonzero(a, axis, keepdims=keepdims) > 0


@traced(np.all)
def _all(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    return np.sum(np.logical_not(a), axis, keepdims=keepdims) == 0


@traced(np.count_nonzero)
def _count_nonzero(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    return np.sum(np.asarray(a, bool), axis, keepdims=keepdims)
