"""NumPy's ufuncs with their methods, and `where`."""

import functools
from typing import Any

import numpy as np

from ...arrays import indexing, ufuncs
from ...dispatch import attributes, calls, sequences
from ...dispatch.guards import MISSING
from ...dispatch.registry import METHODS, Builtin, Partial, handles
from ...program import Unsupported
from ...values import scalars, tensors
from ...values.conversions import as_array, as_tensor
from ...values.objects import Array, MaskedArray
from ...values.scalars import Scalar, apply, fold
from ...values.tensors import Constant
from ..python.numbers import all_finite, python_number
from .creation import as_type

_REDUCTIONS = {"add": np.sum, "multiply": np.prod, "minimum": np.min, "maximum": np.max}
_REDUCTIONS |= {"logical_and": np.all, "logical_or": np.any, "fmin": np.nanmin, "fmax": np.nanmax}


def _ufunc(name: str, *args: Any, out: Any = None, where: Any = True, dtype: Any = None) -> Any:
    count = getattr(np, name).nin
    out = args[count] if len(args) > count else out[0] if isinstance(out, tuple) else out
    inputs = args[:count] if dtype is None else tuple(as_type(arg, dtype) for arg in args[:count])
    result = ufuncs.matmul(*inputs) if name == "matmul" else ufuncs.ufunc(name, *inputs)
    if where is not True:
        if out is None:
            raise Unsupported("`where=` without `out=` leaves elements undefined", "Pass `out`, or use np.where")
        result = select(where, result, out)
    if out is None:
        return result
    out.assign(result if isinstance(out, MaskedArray) else as_tensor(result))
    return out


for _name in (*scalars.UFUNCS, "matmul"):
    if isinstance(_original := getattr(np, _name, None), np.ufunc) and _original.__name__ == _name:
        handles(_original, folds=False)(functools.partial(_ufunc, _name))
handles(np.real)(
    lambda value: attributes.get(value if isinstance(value, Scalar | MaskedArray) else as_array(value), "real")
)
handles(np.imag)(lambda value: ufuncs.ufunc("imag", value))


@handles(np.where)
def select(condition: Any, x: Any = MISSING, y: Any = MISSING) -> Any:
    return _nonzero(condition) if x is MISSING else ufuncs.pointwise(scalars.where, condition, x, y, like=np.where)


@handles(np.nonzero)
def _nonzero(a: Any) -> tuple[MaskedArray, ...]:
    values = as_tensor(a)
    mask = tensors.reshaped(tensors.converted(values, "b"), (values.size,))
    return tuple(MaskedArray(Constant(axis.ravel(), True), mask) for axis in np.indices(values.shape))


@handles(np.argwhere)
def _argwhere(a: Any) -> MaskedArray:
    axes = _nonzero(a)
    return MaskedArray(calls.call(np.column_stack, tuple(Array.of(axis.tensor) for axis in axes)).tensor, axes[0].mask)


handles(np.flatnonzero)(lambda a: _nonzero(calls.call(np.ravel, a))[0])


def _outer(function: np.ufunc, a: Any, b: Any) -> Any:
    spread = as_array(a).rearranged(lambda values: values[(..., *[None] * as_array(b).ndim)])
    return calls.call(function, spread, b)


def _at(function: np.ufunc, a: Array, where: Any, b: Any) -> None:
    keys = calls.call(np.broadcast_arrays, *(where if isinstance(where, tuple) else (where,)))
    if keys[0].ndim != 1 or any(key.kind != "i" for key in keys):
        raise Unsupported("ufunc.at compiles only with one-dimensional integer indices")
    values = Array.of(tensors.broadcast(as_tensor(b), keys[0].shape + a.shape[len(keys) :]))

    def update(entry: tuple[Any, ...]) -> None:
        indexing.put(a, entry[:-1], calls.call(function, indexing.get(a, entry[:-1]), entry[-1]))

    sequences.each(calls.call(zip, *keys, values), update)


def _ufunc_method(owner: Any, name: str) -> Any:
    if not isinstance(owner, np.ufunc):
        return MISSING
    if name == "reduce" and owner.__name__ in _REDUCTIONS:
        return Builtin(lambda a, axis=0, **options: calls.call(_REDUCTIONS[owner.__name__], a, axis, **options))
    if name == "reduce" and owner.__name__ in scalars.UFUNCS:
        return Builtin(lambda a, axis=0: calls.call(np.take, ufuncs.accumulate(owner.__name__, a, axis), -1, axis))
    if name == "accumulate" and owner.__name__ in scalars.UFUNCS:
        return Builtin(lambda a, axis=0: ufuncs.accumulate(owner.__name__, a, axis))
    return Partial(Builtin(_outer if name == "outer" else _at), (owner,)) if name in ("outer", "at") else MISSING


calls.ATTRIBUTE_HOOKS.append(_ufunc_method)


def _conjugate(value: Any) -> Any:
    result = ufuncs.ufunc("conjugate", value)
    return fold(result.as_python(value.python)) if isinstance(value, Scalar) and isinstance(result, Scalar) else result


METHODS[Array, "conj"] = METHODS[Array, "conjugate"] = Builtin(_conjugate)
METHODS[Array, "is_integer"] = Builtin(lambda a: python_number(all_finite(a) & a.equals(apply("floor", a))))
