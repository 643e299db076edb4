"""Making arrays, and moving their elements about."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from ...arrays import indexing, ufuncs
from ...dispatch import attributes, calls, classes, folding, operators, selections, sequences
from ...dispatch.registry import handles, method
from ...program import Unsupported
from ...values import objects, tensors
from ...values.objects import Array, List, Ragged, as_array, as_scalar, as_tensor, is_number, present, unlabelled
from ...values.scalars import DTYPES, Scalar, cast, lift, settle
from ...values.tensors import Known, Tensor

_MOVES = ["reshape", "ravel", "transpose", "swapaxes", "moveaxis", "rollaxis", "squeeze", "expand_dims", "flip"]
_MOVES += ("fliplr", "flipud", "rot90", "tile", "repeat", "delete", "diagonal", "split", "array_split", "hsplit")
_MOVES += ("vsplit", "broadcast_to", "resize", "matrix_transpose")


def _kind(dtype: Any) -> str:
    """The kind that computed values of a dtype are given. Narrow integers would wrap around."""
    dtype = np.dtype(dtype)
    if dtype.kind not in "bifc" or (dtype.kind != "b" and dtype.itemsize < 4):
        raise Unsupported(f"computed values of type {dtype} do not compile", "Use float, int, bool or complex")
    return str(dtype.kind)


def as_type(value: Any, dtype: Any) -> Any:
    """`value.astype(dtype)`."""
    value = ufuncs.as_ragged(value)
    if not isinstance(value, Ragged) and isinstance(known := as_tensor(value), Known):
        converted = Known(known.values.astype(dtype), known.literal)
        return present(converted) if is_number(value) else Array.of(converted)
    if np.dtype(dtype).kind in "iu" and not isinstance(value, Ragged) and as_tensor(value).kind == "b":
        dtype = dtype if np.dtype(dtype).kind == "u" else int
    kind = _kind(dtype)
    result = ufuncs.pointwise(lambda a: cast(a, kind), value, work=0)
    return unlabelled(result) if isinstance(result, Array) else result


def _contents(value: Any) -> Any:
    if folding.is_table(value):
        return attributes.get(value, "values")
    special = classes.special(value, "__array__")
    return ufuncs.as_ragged(calls.call(special) if special else value)


@handles(np.array, folds=False)
def _array(value: Any, dtype: Any = None, *, copy: Any = True, order: Any = None, ndmin: int = 0) -> Any:
    value = _contents(value)
    if order not in (None, "C", "K"):
        raise Unsupported("arrays in Fortran order do not compile", "Leave `order` out")
    if isinstance(value, Ragged):
        if dtype is not None and np.dtype(dtype) != attributes.get(value, "dtype"):
            return as_type(value, dtype)
        return Ragged(value.tensor, value.mask, value.length) if copy else value
    unchanged = isinstance(value, Array) and (dtype is None or np.dtype(dtype) == attributes.get(value, "dtype"))
    if unchanged and not copy:
        array = value if value.labels is None else unlabelled(value)
    else:
        array = Array.of(as_tensor(value if dtype is None or unchanged else as_type(value, dtype)))
    return array if array.ndim >= ndmin else array.rearranged(lambda a: a[(None,) * (ndmin - a.ndim)])


@handles(np.asarray, np.asanyarray, folds=False)
def _asarray(a: Any, dtype: Any = None, order: Any = None, *, copy: Any = None) -> Any:
    return _array(a, dtype, copy=copy, order=order)


@handles(np.ascontiguousarray, folds=False)
def _contiguous(a: Any, dtype: Any = None) -> Any:
    return _asarray(a, dtype).rearranged(np.ascontiguousarray)


def _scalar_type(dtype: type, value: Any) -> Any:
    return as_type(value, dtype)


for _type in (np.float64, np.float32, np.int64, np.int32, np.bool_, np.complex128, np.complex64):
    handles(_type)(functools.partial(_scalar_type, _type))
handles(np.copy, folds=False)(lambda a: _array(a))
handles(np.fromiter, folds=False)(
    lambda values, dtype, count=-1: _array(_limited(sequences.to_list(values), count), dtype)
)
handles(np.shape, folds=False)(lambda a: attributes.get(_asarray(a), "shape"))
handles(np.ndim, folds=False)(lambda a: attributes.get(_asarray(a), "ndim"))
handles(np.size, folds=False)(
    lambda a, axis=None: (
        attributes.get(_asarray(a), "size") if axis is None else attributes.get(_asarray(a), "shape")[axis]
    )
)
handles(np.iscomplexobj, folds=False)(lambda a: attributes.get(_asarray(a), "dtype").kind == "c")
handles(np.isrealobj, folds=False)(lambda a: attributes.get(_asarray(a), "dtype").kind != "c")
handles(np.empty, folds=False)(lambda *args, **options: calls.call(np.zeros, *args, **options))


handles(np.triu_indices_from)(lambda arr, k=0: calls.call(np.triu_indices, arr.shape[0], k, arr.shape[1]))
handles(np.tril_indices_from)(lambda arr, k=0: calls.call(np.tril_indices, arr.shape[0], k, arr.shape[1]))
handles(np.diag_indices_from)(lambda arr: calls.call(np.diag_indices, arr.shape[0], arr.ndim))


@handles(np.copyto, folds=False)
def _copyto(dst: Array, src: Any, *, where: Any = True) -> None:
    dst.assign(as_tensor(src if where is True else calls.call(np.where, where, src, dst)))


def _limited(values: List, count: int) -> Any:
    return values if count < 0 else sequences.get(values, slice(count))


@handles(np.full)
def _full(shape: Any, fill_value: Any, dtype: Any = None) -> Array:
    value = as_tensor(fill_value if dtype is None else as_type(fill_value, dtype))
    return Array.of(tensors.broadcast(value, np.broadcast_shapes(folding.fixed(shape, "an array's shape"))))


@handles(np.full_like, folds=False)
def _full_like(a: Any, fill_value: Any, dtype: Any = None, *, shape: Any = None) -> Any:
    a = _asarray(a)
    dtype = attributes.get(a, "dtype") if dtype is None else dtype
    if isinstance(a, Ragged):
        return Ragged(_full(a.tensor.shape, fill_value, dtype).tensor, a.mask, a.length)
    return _full(a.shape if shape is None else shape, fill_value, dtype)


handles(np.zeros_like, np.empty_like, folds=False)(lambda a, dtype=None, **options: _full_like(a, 0, dtype, **options))
handles(np.ones_like, folds=False)(lambda a, dtype=None, **options: _full_like(a, 1, dtype, **options))


@handles(np.zeros, np.ones, np.eye, np.identity)
def _shaped(*args: Any, **options: Any) -> None:
    raise Unsupported("an array's shape depends on the point", "Make it as large as it can get, and use a mask")


@handles(np.arange)
def _arange(*args: Any) -> Any:
    if any(as_tensor(arg).kind == "f" for arg in args):
        _shaped()
    found = calls.call(range, *args).sequence
    if found.length.high > 4096:
        _shaped()
    values = tensors.Lazy((found.length.high,), "i", lambda index: lift(found.item(index[0])))
    return Array.of(values) if found.length.constant else Ragged.prefix(values, found.length)


def _move(function: Callable[..., Any], a: Any, *args: Any, **options: Any) -> Any:
    a = _asarray(a)
    if isinstance(a, Ragged) and function is np.ravel and len(a.tensor.shape) == 1:
        return a
    plain, named = (
        folding.fixed(args),
        {name: folding.fixed(value) for name, value in options.items()},
    )
    if any(isinstance(v, str) and v in ("A", "K") for v in (*plain, *named.values())) and as_array(a).ndim > 1:
        raise Unsupported("the order of an array in memory is not followed", 'Use order "C" or "F"')
    return as_array(a).rearranged(lambda positions: function(positions, *plain, **named))


for _function in (*(getattr(np, name) for name in _MOVES), np.lib.stride_tricks.sliding_window_view):
    handles(_function, folds=False)(functools.partial(_move, _function))
for _function in (np.fft.fftshift, np.fft.ifftshift):
    handles(_function, folds=False)(functools.partial(_move, _function))


@handles(np.take, folds=False)
def _take(a: Any, indices: Any, axis: int | None = None, *, mode: str = "raise") -> Any:
    array = _move(np.ravel, a) if axis is None else as_array(a)
    if mode != "raise":
        n = array.shape[axis or 0]
        indices = calls.call(np.mod, indices, n) if mode == "wrap" else calls.call(np.clip, indices, 0, n - 1)
    taken = indexing.get(array, (*[slice(None)] * ((axis or 0) % array.ndim), indices))
    return present(taken.tensor) if isinstance(taken, Array) else taken


@handles(np.roll, folds=False)
def _roll(a: Any, shift: Any, axis: Any = None) -> Any:
    if not isinstance(shift, Scalar):
        return _move(np.roll, a, shift, axis)
    array = as_array(a)
    n = array.size if axis is None else array.shape[axis]
    places = operators.binary("mod", operators.binary("sub", calls.call(np.arange, n), shift), n)
    return _move(np.reshape, _take(array, places, axis), array.shape)


def _at_least(function: Callable[..., Any], *arrays: Any) -> Any:
    moved = [a if isinstance(a, Ragged) and function is np.atleast_1d else _move(function, a) for a in arrays]
    return moved[0] if len(moved) == 1 else tuple(moved)


for _function in (np.atleast_1d, np.atleast_2d, np.atleast_3d):
    handles(_function, folds=False)(functools.partial(_at_least, _function))


@handles(np.broadcast_arrays, folds=False)
def _broadcast_arrays(*arrays: Any) -> tuple[Array, ...]:
    shape = np.broadcast_shapes(*(as_array(a).shape for a in arrays))
    return tuple(_move(np.broadcast_to, a, shape) for a in arrays)


@handles(np.meshgrid)
def _meshgrid(*axes: Any, indexing: str = "xy", sparse: bool = False) -> tuple[Array, ...]:
    arrays = [as_array(axis) for axis in axes]
    shapes = [grid.shape for grid in np.meshgrid(*(np.empty(a.size) for a in arrays), indexing=indexing, sparse=True)]  # type: ignore[call-overload]
    grids = [_move(np.reshape, array, shape) for array, shape in zip(arrays, shapes, strict=True)]
    return tuple(map(_array, grids if sparse else _broadcast_arrays(*grids)))


handles(np.ix_)(lambda *axes: _meshgrid(*map(_whole_numbers, axes), indexing="ij", sparse=True))


def _whole_numbers(values: Any) -> Any:
    if as_tensor(values).kind != "i":
        raise Unsupported("np.ix_ of computed booleans does not compile")
    return values


def _join(arrays: Any, axis: int, prepare: Callable[[Any], Any]) -> Array:
    parts = [as_array(part) for part in sequences.items(arrays)]
    return Array.of(objects.joined([part.rearranged(prepare).tensor for part in parts], axis))


@handles(np.concatenate)
def _concatenate(arrays: Any, axis: int | None = 0) -> Any:
    parts = [ufuncs.as_ragged(part) for part in sequences.items(arrays)]
    if axis == 0 and any(isinstance(part, Ragged) for part in parts):
        rows = [part.tensor if isinstance(part, Ragged) else as_tensor(part) for part in parts]
        masks = [
            getattr(part, "mask", Known(np.ones(row.shape[0], bool), True))
            for part, row in zip(parts, rows, strict=True)
        ]
        return Ragged(objects.joined(rows, 0), objects.joined(masks, 0))
    return _join(tuple(parts), axis or 0, np.ravel if axis is None else np.asarray)


@handles(np.stack)
def _stack(arrays: Any, axis: int = 0) -> Array:
    return _array(_move(np.moveaxis, _array(arrays), 0, axis))  # type: ignore[no-any-return]


@handles(np.hstack)
def _hstack(arrays: Any) -> Any:
    parts = tuple(_at_least(np.atleast_1d, ufuncs.as_ragged(part)) for part in sequences.items(arrays))
    return _concatenate(parts, 0 if attributes.get(parts[0], "ndim") == 1 else 1)


handles(np.vstack)(lambda arrays: _join(arrays, 0, np.atleast_2d))
handles(np.dstack)(lambda arrays: _join(arrays, 2, np.atleast_3d))
handles(np.column_stack)(lambda arrays: _join(arrays, 1, lambda a: a if a.ndim > 1 else a.reshape(-1, 1)))


@handles(np.append)
def _append(arr: Any, values: Any, axis: int | None = None) -> Any:
    return _concatenate(
        (arr, values) if axis is not None else (_move(np.ravel, arr), _move(np.ravel, values)), axis or 0
    )


@handles(type(np.r_), type(np.c_), folds=False)
def _index_trick(owner: Any, key: Any) -> Any:
    parts = [
        folding.run(np.r_.__getitem__, part) if isinstance(part, slice) else part
        for part in (key if isinstance(key, tuple) else (key,))
    ]
    if owner is np.c_:
        return calls.call(np.column_stack, tuple(parts))
    return _concatenate(tuple(_at_least(np.atleast_1d, part) for part in parts))


handles(type(np.mgrid), type(np.ogrid), folds=False)(lambda owner, key: folding.run(owner.__getitem__, key))
handles(type(np.s_), folds=False)(lambda owner, key: key)


def _assembled(build: Callable[..., Any], *values: Any) -> Array:
    """Run a function that places the elements of arrays among zeros, on their positions in one pool."""
    pool: list[Tensor] = [tensors.zeros((1,), "b")]

    def numbered(value: Any) -> Any:
        part, start = as_tensor(value), sum(tensor.size for tensor in pool)
        pool.append(tensors.reshaped(part, (part.size,)))
        return np.arange(start, start + part.size).reshape(part.shape)

    places = build(numbered, *values)
    return Array.of(objects.joined(pool, 0)).rearranged(lambda positions: positions[places])  # type: ignore[no-any-return]


def _with_zeros(function: Callable[..., Any], a: Any, k: int = 0) -> Array:
    return _assembled(lambda numbered: function(numbered(a), k))


for _function in (np.triu, np.tril, np.diagflat):
    handles(_function)(functools.partial(_with_zeros, _function))
handles(np.diag, folds=False)(
    lambda v, k=0: _with_zeros(np.diag, v, k) if as_array(v).ndim == 1 else _move(np.diag, v, k)
)


@handles(np.insert)
def _insert(arr: Any, obj: Any, values: Any, axis: int | None = None) -> Array:
    values = as_type(values, DTYPES[as_tensor(arr).kind])
    return _assembled(lambda numbered: np.insert(numbered(arr), folding.fixed(obj), numbered(values), axis))


@handles(np.block)
def _block(arrays: Any) -> Array:
    def nested(numbered: Callable[[Any], Any], value: Any) -> Any:
        return (
            [nested(numbered, part) for part in sequences.items(value)] if isinstance(value, List) else numbered(value)
        )

    return _assembled(lambda numbered: np.block(nested(numbered, arrays)))


@handles(np.pad)
def _pad(array: Any, pad_width: Any, mode: Any = "constant", constant_values: Any = 0) -> Any:
    widths = folding.fixed(pad_width)
    if mode in ("edge", "reflect", "symmetric", "wrap"):
        return _move(np.pad, array, widths, mode)
    if mode != "constant":
        raise Unsupported(f"np.pad in mode {mode!r} does not compile")
    fill = as_type(constant_values, DTYPES[as_tensor(array).kind])
    return _assembled(lambda numbered: np.pad(numbered(array), widths, constant_values=numbered(fill)))


@handles(np.fill_diagonal, folds=False)
def _fill_diagonal(a: Array, val: Any) -> None:
    if a.ndim != 2:
        raise Unsupported("np.fill_diagonal compiles only for matrices")
    if is_number(val) and a.size > tensors.SMALL:  # stays lazy
        a.assign(as_tensor(calls.call(np.where, calls.call(np.eye, *a.shape, dtype=bool), val, a)))
    else:
        a.rearranged(np.diagonal).assign(as_tensor(val))


method(Array, "astype")(lambda a, dtype, copy=True: as_type(a, dtype) if is_number(a) else _array(a, dtype, copy=copy))
method(Array, "copy")(lambda a, order="C": a if is_number(a) else _array(a))
method(Array, "fill")(lambda a, value: a.assign(as_tensor(value)))
method(Array, "flatten")(lambda a, order="C": _array(_move(np.ravel, a, order)))
method(Array, "reshape")(
    lambda a, *shape, **options: _move(np.reshape, a, shape if len(shape) > 1 else shape[0], **options)
)
method(Array, "transpose")(lambda a, *axes: _move(np.transpose, a, *(axes if len(axes) < 2 else (axes,))))
method(Array, "sort")(lambda a, *args, **options: a.assign(as_tensor(calls.call(np.sort, a, *args, **options))))


@method(Array, "item")
def _item(a: Any, *where: Any) -> Any:
    if where:
        return _item(indexing.get(a, where) if len(where) > 1 else _take(a, *where))
    a = ufuncs.lone(a)
    if isinstance(known := as_tensor(a), Known):
        return folding.run(lambda values: values.item(), Array.of(known))
    return settle(as_scalar(a).as_python())


@method(Array, "tolist")
def _tolist(a: Any) -> Any:
    if isinstance(a, Ragged):
        return List(selections.compacted(a.checked()))
    array = as_array(a)
    if not array.ndim:
        return _item(a)
    if array.ndim == 1 and array.size > tensors.SMALL and not isinstance(array.tensor, Known):
        return List(objects.Packed(array.tensor, indexing.whole_number(array.size), Scalar, True))
    return List(tuple(map(_tolist, sequences.items(array))))
