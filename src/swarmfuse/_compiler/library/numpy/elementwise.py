"""NumPy's ufuncs with their methods, and the reductions and products that are built in."""

import functools
import math
import string
from typing import Any

import numpy as np

from ...arrays import indexing, ufuncs
from ...dispatch import attributes, calls, folding, selections, sequences
from ...dispatch.guards import MISSING
from ...dispatch.registry import Builtin, Partial, handles
from ...program import Unsupported
from ...values import scalars, tensors
from ...values.objects import Array, Ragged, as_array, as_tensor, present
from ...values.scalars import Scalar, widest
from ...values.tensors import Index, Items, Known
from .shapes import as_type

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
        result = _where(where, result, out)
    if out is None:
        return result
    out.assign(result if isinstance(out, Ragged) else as_tensor(result))
    return out


for _name in (*scalars.UFUNCS, "matmul"):
    if isinstance(_original := getattr(np, _name, None), np.ufunc) and _original.__name__ == _name:
        handles(_original, folds=False)(functools.partial(_ufunc, _name))
handles(np.real)(lambda value: attributes.get(value if isinstance(value, Scalar | Ragged) else as_array(value), "real"))
handles(np.imag)(lambda value: ufuncs.ufunc("imag", value))


@handles(np.where)
def _where(condition: Any, x: Any = MISSING, y: Any = MISSING) -> Any:
    return _nonzero(condition) if x is MISSING else ufuncs.pointwise(scalars.where, condition, x, y)


@handles(np.nonzero)
def _nonzero(a: Any) -> tuple[Ragged, ...]:
    values = as_tensor(a)
    mask = tensors.reshaped(tensors.converted(values, "b"), (values.size,))
    return tuple(Ragged(Known(axis.ravel(), True), mask) for axis in np.indices(values.shape))


@handles(np.argwhere)
def _argwhere(a: Any) -> Ragged:
    axes = _nonzero(a)
    return Ragged(calls.call(np.column_stack, tuple(Array.of(axis.tensor) for axis in axes)).tensor, axes[0].mask)


handles(np.flatnonzero)(lambda a: _nonzero(calls.call(np.ravel, a))[0])


def _reduction(op: str, a: Any, axis: Any = None, dtype: Any = None, *, keepdims: bool = False, **more: Any) -> Any:
    if not more.keys() <= {"initial", "where"} or (dtype is not None and op in ("min", "max")):
        raise Unsupported(f"these options of np.{op} do not compile")
    a = a if dtype is None else as_type(a, dtype)
    if "initial" in more and isinstance(a := ufuncs.as_ragged(a), Ragged) and len(a.tensor.shape) == 1:
        a, more["where"] = Array.of(a.tensor), Array.of(a.mask)
    if "where" in more:
        a = _where(more["where"], a, {"sum": 0, "product": 1}.get(op, more.get("initial")))
    result = ufuncs.reduce(op, a, folding.fixed(axis, "the axis"), keepdims)
    step = {"sum": "add", "product": "multiply", "min": "minimum", "max": "maximum"}[op]
    return ufuncs.ufunc(step, result, more["initial"]) if "initial" in more else result


handles(np.sum)(functools.partial(_reduction, "sum"))
handles(np.prod)(functools.partial(_reduction, "product"))
handles(np.min, np.amin)(functools.partial(_reduction, "min"))
handles(np.max, np.amax)(functools.partial(_reduction, "max"))


def _running(name: str, a: Any, axis: int | None = None, dtype: Any = None) -> Any:
    a = ufuncs.as_ragged(a if dtype is None else as_type(a, dtype))
    if isinstance(a, Ragged) and len(a.tensor.shape) == 1:
        packed = selections.compacted(a)
        return Ragged.prefix(_running(name, Array.of(packed.tensor)).tensor, packed.length)
    return ufuncs.accumulate(name, calls.call(np.ravel, a) if axis is None else a, axis or 0)


handles(np.cumsum)(functools.partial(_running, "add"))
handles(np.cumprod)(functools.partial(_running, "multiply"))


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


def _subscripts(text: str, ranks: list[int]) -> tuple[list[str], str]:
    """The labels of each operand and of the result, with the ellipsis spelt out."""
    left, arrow, right = text.replace(" ", "").partition("->")
    terms = left.split(",")
    widths = [rank - len(term.replace("...", "")) for term, rank in zip(terms, ranks, strict=True)]
    spare = "".join(letter for letter in string.ascii_letters if letter not in text)[: max(widths)]
    once = "".join(sorted(letter for letter in set(left) if letter.isalpha() and left.count(letter) == 1))
    terms = [term.replace("...", spare[len(spare) - width :]) for term, width in zip(terms, widths, strict=True)]
    return terms, right.replace("...", spare) if arrow else spare + once


@handles(np.einsum)
def _einsum(subscripts: str, *operands: Any, optimize: Any = False) -> Any:
    parts = [as_tensor(operand) for operand in operands]
    terms, output = _subscripts(subscripts, [len(part.shape) for part in parts])
    sizes: dict[str, int] = {}
    for term, part in zip(terms, parts, strict=True):
        for label, n in zip(term, part.shape, strict=True):
            sizes[label] = np.broadcast_shapes((n,), (sizes.get(label, 1),))[0]
    summed = [label for label in sizes if label not in output]
    inner, kind = tuple(sizes[label] for label in summed), widest(*(part.kind for part in parts))
    unroll = any(isinstance(part, Items) for part in parts) and math.prod(sizes.values()) <= ufuncs.UNROLLED_PRODUCT

    def entry(outer: Index) -> Scalar:
        def term_at(index: Index) -> Scalar:
            at = dict(zip([*output, *summed], outer + index, strict=True))
            factors = (part.spread(tuple(at[label] for label in term)) for term, part in zip(terms, parts, strict=True))
            return functools.reduce(Scalar.__mul__, factors)

        return ufuncs.total("sum", kind, inner, term_at, unroll)

    result = tensors.computed(tuple(sizes[label] for label in output), kind, entry, parts, math.prod(inner))
    if len(parts) == 1 and not summed and isinstance(operands[0], Array):
        return Array.of(result, "a view made by einsum")
    return present(result)
