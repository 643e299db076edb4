"""Subscripts of arrays, with NumPy's rules, where any part of the key may be traced."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from ..control import flow
from ..ir import ops
from ..ir.nodes import INT_LIMIT, Node, const
from ..ir.operations import INT, Op
from ..program import Unsupported
from ..values import objects, tensors
from ..values.conversions import as_result, as_scalar, as_tensor, element
from ..values.kinds import dtype_of, lowest
from ..values.objects import Array, List, MaskedArray
from ..values.scalars import Scalar, cast, lift, where
from ..values.state import STATE
from ..values.tensors import Constant, Index, Patched, Shape, Tensor, Unrolled
from . import numbers, ufuncs


def as_index(value: Any) -> Node:
    """What `operator.index` accepts."""
    if isinstance(value, int | np.integer):
        return const(int(value))
    number = as_scalar(value)
    if number.kind not in "bi":
        raise Unsupported("a float is used as an index or a count", "Convert it with int()")
    return ops.clamp(number.node, 0, 1) if number.kind == "b" else number.node


def _wrapped(i: Node, length: Node) -> tuple[Node, Node]:
    """An index made non-negative and safe, and whether it was in range."""
    if length.constant and ops.within(i, 0, length.attr - 1):
        return ops.clamp(i, 0, length.attr - 1), const(True)
    moved = ops.select(ops.compare(Op.LT, i, const(0)), ops.add(i, length), i)
    valid = ops.logical_and(ops.compare(Op.LE, ops.neg(length), i), ops.compare(Op.LT, i, length))
    return ops.clamp(moved, 0, max(length.high - 1, 0)), valid


def checked_index(value: Any, length: Node) -> Node:
    """A position in a sequence; Python raises IndexError where there is none."""
    position, valid = _wrapped(as_index(value), length)
    flow.throw_if(ops.logical_not(valid), IndexError, "index out of range")
    return position


def is_traced(key: slice) -> bool:
    return any(isinstance(end, Scalar) for end in (key.start, key.stop, key.step))


def window(key: slice, length: Node) -> tuple[Node, Node]:
    """The start and the count of a slice with step 1."""
    if key.step not in (None, 1):
        raise Unsupported("a slice with computed ends has a step")

    def end(value: Any, default: Node) -> Node:
        if value is None:
            return default
        i = as_index(value)
        i = i if i.kind == INT else ops.clamp(i, -INT_LIMIT // 4, INT_LIMIT // 4)
        i = ops.select(ops.compare(Op.LT, i, const(0)), ops.add(i, length), i)
        return ops.extreme("min", ops.clamp(i, 0, length.high), length)

    start = end(key.start, const(0))
    first, last = 0 if key.start is None else key.start, key.stop
    if isinstance(first, int) and first >= 0 and (last is None or (isinstance(last, int) and last < 0)):
        # One form for both ends, so that `a[1:]` and `a[:-1]` are seen to be equally long.
        return start, ops.clamp(ops.sub(length, const(first - (last or 0))), 0, length.high)
    return start, ops.clamp(ops.sub(end(key.stop, length), start), 0, length.high)


class _Key:
    """A key, split into a strided view and the index arrays that then apply to it."""

    def __init__(self, array: Array, key: Any) -> None:
        entries = [self._normal(entry) for entry in (key if isinstance(key, tuple) else (key,))]
        entries = [part for entry in entries for part in (entry if isinstance(entry, list) else [entry])]
        used = sum(entry is not None and entry is not ... for entry in entries)
        if used > array.ndim:
            flow.throw(IndexError, "too many indices")
        self.single = used == array.ndim and not any(
            e is None or e is ... or isinstance(e, slice | Tensor) for e in entries
        )
        gap = next((k for k, entry in enumerate(entries) if entry is ...), len(entries))
        entries[gap : gap + 1] = [slice(None)] * (array.ndim - used)
        fancy = any(isinstance(entry, Tensor) for entry in entries)
        self.picks: dict[int, Tensor] = {}  # by axis of the view
        self.count: Node | None = None  # the length of the view's first axis, if it is traced
        shape, strides, offset = list[int](), list[int](), array.offset
        axes = iter(zip(array.shape, array.strides, strict=True))
        for entry in entries:
            n, stride = (1, 0) if entry is None else next(axes)
            if isinstance(entry, slice):
                start, n, step = self._slice(entry, n, first=not shape)
                offset, stride = ops.add(offset, ops.mul(start, const(stride))), stride * step
            elif isinstance(entry, Tensor):
                self.picks[len(shape)] = entry
            elif entry is not None:
                offset = ops.add(offset, ops.mul(checked_index(entry, const(n)), const(stride)))
                if not fancy:
                    continue
                self.picks[len(shape)], n = tensors.zeros((), "i"), 1
            shape.append(n)
            strides.append(stride)
        self.view = Array(array.box, tuple(shape), tuple(strides), offset)

    @staticmethod
    def _normal(entry: Any) -> Any:
        if isinstance(entry, bool | np.bool_) or (isinstance(entry, Scalar) and entry.kind == "b"):
            raise Unsupported("a single boolean is used as an array's index", "Convert it with int()")
        if not isinstance(entry, Array | List | MaskedArray | tuple | range):
            return entry
        tensor = as_tensor(entry)
        if lowest(tensor.kind) == "b" != tensor.kind:
            raise Unsupported("an index is a mask on some paths, and holds numbers on others", "Give it one type")
        if tensor.kind == "b":
            if not isinstance(tensor, Constant):
                raise Unsupported("a computed mask indexes an axis other than the first", "Use np.where")
            return [Constant(found, tensor.literal) for found in np.nonzero(tensor.values)]
        if tensor.kind != "i" and tensor.size:
            raise Unsupported("an array of floats is used as an index", "Convert it with .astype(int)")
        return tensor if tensor.shape else as_result(tensor)

    def _slice(self, key: slice, n: int, first: bool) -> tuple[Node, int, int]:
        if not is_traced(key):
            chosen = range(n)[slice(*(v if v is None else operator.index(v) for v in (key.start, key.stop, key.step)))]
            return const(chosen.start if chosen else 0), len(chosen), chosen.step
        start, count = window(key, const(n))
        if not count.constant:
            if not first:
                raise Unsupported("a slice of computed length is not on the first axis")
            self.count = count
        return start, count.high, 1

    def positions(self, size: int, static: bool) -> tuple[Shape, Callable[[Index], Node]]:
        """The shape of the selection, and for each index its flat position."""
        view = self.view
        picks = {axis: self._pick(pick, view.shape[axis], static) for axis, pick in self.picks.items()}
        common = np.broadcast_shapes(*(pick.shape for pick in picks.values()))
        plain = [axis for axis in range(view.ndim) if axis not in picks]
        before = min(picks) if picks and max(picks) - min(picks) + 1 == len(picks) else 0
        sizes = [view.shape[axis] for axis in plain]

        def position(index: Index) -> Node:
            inner = index[before : before + len(common)]
            full = dict(zip(plain, index[:before] + index[before + len(common) :], strict=True))
            for axis, pick in picks.items():
                full[axis] = _wrapped(pick.broadcast_at(inner).node, const(view.shape[axis]))[0]
            return ops.clamp(view.position(tuple(full[axis] for axis in range(view.ndim))), 0, size - 1)

        return (*sizes[:before], *common, *sizes[before:]), position

    def check(self, present_rows: Tensor | None = None) -> None:
        """Raise IndexError where a traced index array is out of range."""

        def outside(pick: Tensor, n: int, index: Index) -> Node:
            there = present_rows.at(index[:1]).node if present_rows else const(True)
            return ops.real(ops.logical_and(there, ops.logical_not(_wrapped(pick.at(index).node, const(n))[1])))

        for axis, pick in self.picks.items():
            if not isinstance(pick, Constant):
                term = functools.partial(outside, pick, self.view.shape[axis])
                count = tensors.reduce_over("sum", pick.shape, term, isinstance(pick, Unrolled))
                flow.throw_if(ops.truth(count), IndexError, "index out of range")

    @staticmethod
    def _pick(pick: Tensor, n: int, static: bool) -> Tensor:
        if not isinstance(pick, Constant) or not pick.size:
            return pick
        if not -n <= pick.values.min() <= pick.values.max() < n:
            flow.throw(IndexError, "index out of range")
        if pick.values.min() >= 0 and not static:
            return pick
        return Constant(pick.values.astype(np.int64) % n, pick.literal or static)


def _traced_mask(key: Any) -> tuple[Tensor, tuple[Any, ...]] | None:
    first, *rest = key if isinstance(key, tuple) and key else (key,)
    if isinstance(first, Array) and first.kind == "b" and not isinstance(first.tensor, Constant):
        return first.tensor, tuple(rest)
    return None


def _check_mask(array: Array, mask: Tensor, rest: tuple[Any, ...]) -> None:
    if mask.shape != array.shape[: len(mask.shape)]:
        flow.throw(IndexError, "the mask's shape differs from the array's")
    if rest and (len(mask.shape) > 1 or not all(isinstance(entry, int | slice) for entry in rest)):
        raise Unsupported("a computed mask is combined with other index arrays", "Use np.where")


def get(array: Array, key: Any, present_rows: Tensor | None = None) -> Any:
    """`array[key]`. With `present_rows`, only those rows of the index arrays need be in range."""
    key = ufuncs.as_masked(key)
    if isinstance(key, tuple) and len(key) == 2 and _traced_mask(key[1]) and objects.is_number(key[0]):
        return get(get(array, key[0]), key[1])
    key = (key,) if isinstance(key, MaskedArray) else key
    if masked := _traced_mask(key):
        mask, rest = masked
        _check_mask(array, mask, rest)
        rows = get(array, (slice(None), *rest)).tensor
        return MaskedArray(
            tensors.reshaped(rows, (mask.size, *rows.shape[len(mask.shape) :])), tensors.reshaped(mask, (mask.size,))
        )
    if isinstance(key, tuple) and key and isinstance(first := ufuncs.as_masked(key[0]), MaskedArray):
        return _get_rows(array, first, key[1:])
    parsed, base = _Key(array, key), array.box.read()
    if parsed.single:
        return element(base, parsed.view.offset)
    if not parsed.picks and not parsed.count:
        return parsed.view
    STATE.reordered |= max(parsed.picks, default=0) > 0 and len(parsed.picks) < parsed.view.ndim  # as for a[:, [0, 2]]
    picks = [pick for pick in parsed.picks.values() if isinstance(pick, Constant)]
    known = len(picks) == len(parsed.picks) and not parsed.count
    if known and isinstance(base, Constant) and parsed.view.offset.constant:
        values = np.array(as_constant(parsed.view).values[_native_key(parsed)])
        return Array.of(Constant(values, base.literal and all(pick.literal for pick in picks)))
    shape, position = parsed.positions(base.size, static=isinstance(base, Unrolled | Patched))

    parsed.check(present_rows)
    sources = [base, *parsed.picks.values()]
    result = tensors.derived(shape, base.kind, lambda index: base.flat(position(index)), sources, 1)
    if isinstance(base, Patched) and known and result.size <= tensors.SMALL:
        result = Unrolled(shape, result.elements(), base.kind)
    if parsed.count is None:
        return Array.of(result)
    if parsed.picks and min(parsed.picks) == 0:
        raise Unsupported("a slice of computed length is combined with index arrays")
    selected = MaskedArray.prefix(result, parsed.count)
    selected.source = array.box, base
    return selected


def _get_rows(array: Array, first: MaskedArray, rest: tuple[Any, ...]) -> MaskedArray:
    """A key that starts with indices of traced number, as `np.nonzero` gives them."""
    if first.tensor.kind != "i" or not all(
        ufuncs.same_rows(first, part) if isinstance(part, MaskedArray) else isinstance(part, int | slice)
        for part in rest
    ):
        raise Unsupported("indices of computed number are combined with others", "Use a boolean mask")
    key = tuple(Array.of(part.tensor) if isinstance(part, MaskedArray) else part for part in (first, *rest))
    rows = as_tensor(get(array, key, first.mask))
    return MaskedArray(rows, first.mask, first.length)


def as_constant(array: Array) -> Constant:
    tensor = array.tensor
    assert isinstance(tensor, Constant)
    return tensor


def _native_key(parsed: _Key) -> tuple[Any, ...]:
    picks = {axis: parsed._pick(pick, parsed.view.shape[axis], False) for axis, pick in parsed.picks.items()}
    return tuple(
        np.asarray(getattr(picks[axis], "values"), np.int64) if axis in picks else slice(None)  # noqa: B009
        for axis in range(parsed.view.ndim)
    )


def put(array: Array, key: Any, value: Any) -> None:
    """`array[key] = value`."""
    if objects.is_number(value) and array.kind != "b" and not (isinstance(value, Scalar) and value.kind == "c"):
        value = _assigned(value, array.kind, key)
    if (
        isinstance(key, tuple)
        and len(key) == array.ndim == 2
        and _traced_mask(key[1])
        and isinstance(key[0], int | slice | Scalar)
    ):
        rows = get(array, key[0])
        if isinstance(value, MaskedArray) or not as_tensor(value).shape:
            return put(rows.rearranged(np.transpose), key[1], value)
    if masked := _traced_mask(key):
        _check_mask(array, *masked)
        return _put_masked(get(array, (slice(None), *masked[1])), masked[0], value)
    key = key[0] if isinstance(key, tuple) and len(key) == 1 and isinstance(key[0], MaskedArray) else key
    if isinstance(key, MaskedArray):
        whole = Array.of(key.tensor)
        if not isinstance(key.tensor, Constant) or len(np.unique(key.tensor.values)) < key.tensor.size:
            raise Unsupported("it assigns through indices of computed number", "Use a boolean mask")
        rows = get(array, whole)
        _put_masked(rows, key.mask, value)
        return put(array, whole, rows)
    parsed, base = _Key(array, key), array.box.read()
    if parsed.count is not None:
        return _put_window(parsed, base, value)
    if not parsed.picks:
        return parsed.view.assign(as_tensor(value))
    shape, position = parsed.positions(base.size, static=True)
    new = objects.fitted(as_tensor(value), shape, base.kind)
    known = all(isinstance(pick, Constant) for pick in parsed.picks.values())
    if known and isinstance(base, Constant) and isinstance(new, Constant) and parsed.view.offset.constant:
        places = parsed.view.strided(np.arange(base.size), parsed.view.offset.attr)[_native_key(parsed)]
        return array.box.write(objects.with_constants(base, places, new))
    parsed.check()
    array.box.write(objects.scattered(base, position, new))


def _assigned(value: Any, kind: str, key: Any) -> Any:
    """A number in an array's type. NumPy checks the range of Python's, and of its own in a plain, signed element."""
    number = lift(value)
    fancy = any(isinstance(each, Array | List | MaskedArray) for each in (key if isinstance(key, tuple) else (key,)))
    if number.python or (not fancy and dtype_of(kind).kind == "i"):
        numbers.check_range(number, kind)
    return cast(number, kind).as_python(False) if isinstance(value, Scalar) else value


def _put_masked(target: Array, mask: Tensor, value: Any) -> None:
    old, rank = target.tensor, len(mask.shape)
    if isinstance(value, MaskedArray):
        flat = MaskedArray(old, tensors.reshaped(mask, (mask.size,)))
        if not ufuncs.same_rows(flat, value.checked()):
            raise Unsupported("it assigns between arrays selected by different masks", "Use np.where")
        new = tensors.reshaped(value.tensor, old.shape)
    else:
        new = objects.fitted(as_tensor(value), old.shape[rank:], old.kind)
    new = tensors.converted(new, old.kind)
    target.assign(
        tensors.derived(
            old.shape, old.kind, lambda i: where(mask.at(i[:rank]), new.broadcast_at(i), old.at(i)), [mask, new, old]
        )
    )


def _put_window(parsed: _Key, base: Tensor, value: Any) -> None:
    count, view = parsed.count, parsed.view
    if parsed.picks or count is None or (isinstance(value, MaskedArray) and value.length is not count):
        raise Unsupported("it assigns between slices of different computed lengths")
    if isinstance(value, MaskedArray):
        new = tensors.converted(ufuncs.head(value.checked().tensor, view.shape[0]), base.kind)
    else:
        new = objects.fitted(as_tensor(value), view.shape[1:], base.kind)
    shape = (min(view.shape[0], new.shape[0]) if isinstance(value, MaskedArray) else view.shape[0], *view.shape[1:])
    stored = base.stored().scatter(
        shape,
        lambda i: (ops.clamp(view.position(i), 0, base.size - 1), new.broadcast_at(i)),
        mask=lambda i: ops.compare(Op.LT, i[0], count),
    )
    view.box.write(stored)
