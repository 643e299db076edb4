"""Sorting and searching, with no branch on the data, so that all lanes move together."""

import functools
import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ...arrays import ufuncs
from ...control import flow
from ...dispatch import calls, selections
from ...dispatch.registry import Builtin, handles
from ...ir import loops, ops
from ...ir.nodes import Node, const, counter
from ...program import Refused, Unsupported
from ...values import tensors
from ...values.objects import Array, Ragged, as_array, as_tensor, present
from ...values.scalars import Scalar, apply, cast, fn, literal, where
from ...values.tensors import Index, Items, Known, Lazy, Stored, Tensor
from . import numeric

UNROLLED_SORT = 10
LONGEST_SORT = 4096
Record = list[Scalar]
"""A key, and what moves with it."""


def _network(n: int) -> Iterator[tuple[int, int]]:
    """The comparators of Batcher's merge exchange (Knuth, volume 3, algorithm 5.2.2M)."""
    top = 1 << max((n - 1).bit_length() - 1, 0)
    p = top
    while p:
        q, r, d = top, 0, p
        while d:
            yield from ((i, i + d) for i in range(n - d) if i & p == r)
            d, q, r = q - p, q // 2, p
        p //= 2


def _before(a: Scalar, b: Scalar) -> Scalar:
    """NumPy's order, in which NaN is last."""
    return (a < b) | (apply("isnan", b) & ~apply("isnan", a))


def _exchange(a: Record, b: Record) -> tuple[Record, Record]:
    swap = _before(b[0], a[0])
    if len(a) > 1:  # ties keep their order
        swap = swap | (~_before(a[0], b[0]) & (b[1] < a[1]))
    pairs = list(zip(a, b, strict=True))
    return [where(swap, q, p) for p, q in pairs], [where(swap, p, q) for p, q in pairs]


def _sorted_columns(columns: list[Tensor]) -> list[Tensor]:
    n = columns[0].size
    if n <= UNROLLED_SORT:
        records = [[column.at((const(i),)) for column in columns] for i in range(n)]
        for i, j in _network(n):
            records[i], records[j] = _exchange(records[i], records[j])
        return [Items((n,), [record[k] for record in records], column.kind) for k, column in enumerate(columns)]
    if n > LONGEST_SORT:
        raise Refused(f"it sorts {n:,} values, more than the limit of {LONGEST_SORT:,}", "Sort fewer")
    ends = [Known(side, True) for side in np.array(list(_network(n))).T]
    firsts = [column.stored().arrays[0] for column in columns]
    with counter(0, ends[0].size - 1) as step:
        carries = [loops.carry(first) for first in firsts]
        arrays = [Stored((n,), column.kind, (carry,)) for column, carry in zip(columns, carries, strict=True)]
        left, right = (ops.clamp(side.flat(step).node, 0, n - 1) for side in ends)
        low, high = _exchange([array.flat(left) for array in arrays], [array.flat(right) for array in arrays])
        following = [array.put(left, p).put(right, q).arrays[0] for array, p, q in zip(arrays, low, high, strict=True)]
    finals = loops.close(step, list(zip(carries, following, strict=True)))
    return [Stored((n,), column.kind, (final,)) for column, final in zip(columns, finals, strict=True)]


def _last_axis(a: Any, axis: int | None) -> Tensor:
    tensor: Tensor = as_array(a).rearranged(np.ravel if axis is None else lambda v: np.moveaxis(v, axis, -1)).tensor
    if tensor.kind == "c":
        raise Unsupported("complex numbers have no order")
    return tensor


def _sort(indirect: bool, a: Any, axis: int | None = -1, kind: Any = None, *, stable: Any = None) -> Any:
    if isinstance(a := ufuncs.as_ragged(a), Ragged) and len(a.tensor.shape) == 1 and (a.length or not indirect):
        padding = Scalar(a.tensor.kind if a.tensor.kind != "b" else "i", const(math.nan))
        padded = tensors.elementwise(lambda keep, value: where(keep, value, padding), a.mask, a.tensor)
        return Ragged.prefix(_sort(indirect, Array.of(padded)).tensor, ops.clamp(a.count().node, 0, a.mask.size))
    source = _last_axis(a, axis)
    n = source.shape[-1]

    def row(leading: Index) -> Tensor:
        keys = Lazy((n,), source.kind, lambda i: source.at((*leading, *i)))
        return _sorted_columns([keys, Known(np.arange(n), True)] if indirect else [keys])[-1]

    if len(source.shape) == 1:
        return Array.of(row(()))
    result = tensors.by_rows(source.shape, "i" if indirect else source.kind, row, n)
    return Array.of(result).rearranged(lambda values: np.moveaxis(values, -1, axis or 0))


handles(np.sort)(functools.partial(_sort, False))
handles(np.argsort)(functools.partial(_sort, True))


def _arg_extreme(
    better: Callable[[Scalar, Scalar], Scalar], a: Any, axis: int | None = None, *, keepdims: bool = False
) -> Any:
    if keepdims:
        axes = tuple(range(as_array(a).ndim)) if axis is None else axis
        return calls.call(np.expand_dims, _arg_extreme(better, a, axis), axes)
    if isinstance(a := ufuncs.as_ragged(a), Ragged) and len(a.tensor.shape) == 1:
        packed = selections.compacted(a)
        flow.throw_if(ops.compare("eq", packed.length, const(0)), ValueError, "the array is empty")
        rows = packed.tensor
        a = Array.of(
            Lazy(
                rows.shape,
                rows.kind,
                lambda i: where(ops.compare("lt", i[0], packed.length), rows.at(i), rows.flat(const(0))),
            )
        )
    source = _last_axis(a, axis)
    n = source.shape[-1]

    def entry(leading: Index) -> Scalar:
        def step(i: Node, best: Scalar, place: Scalar) -> Record:
            position = ops.add(i, const(1))
            value = source.at((*leading, position))
            wins = better(value, best) | (apply("isnan", value) & ~apply("isnan", best))
            return [where(wins, value, best), where(wins, Scalar("i", position), place)]

        place = tensors.iterate(n - 1, [source.at((*leading, const(0))), literal(0)], step, isinstance(source, Items))[
            1
        ]
        return Scalar("i", ops.clamp(place.node, 0, n - 1))

    return present(tensors.computed(source.shape[:-1], "i", entry, [source], n))


handles(np.argmin)(functools.partial(_arg_extreme, Scalar.__lt__))
handles(np.argmax)(functools.partial(_arg_extreme, Scalar.__gt__))


def _count_below(table: Tensor, value: Scalar, right: bool) -> Node:
    """How many entries of a sorted table come before a value."""
    n = table.size

    def passes(position: Node) -> Scalar:
        return ~_before(value, table.flat(position)) if right else _before(table.flat(position), value)

    if n <= 8:
        return sum((cast(passes(const(k)), "i") for k in range(n)), literal(0)).node
    count = const(0)
    for bit in reversed(range(n.bit_length())):
        further = ops.add(count, const(1 << bit))
        fits = ops.both(
            ops.compare("le", further, const(n)), passes(ops.clamp(ops.sub(further, const(1)), 0, n - 1)).node
        )
        count = ops.select(fits, further, count)
    return ops.clamp(count, 0, n)


def _table(values: Any) -> Tensor:
    """Values that will be read at computed positions."""
    tensor = as_tensor(values)
    return tensor.stored() if tensor.cost > 2 else tensor


@handles(np.searchsorted)
def _searchsorted(a: Any, v: Any, side: str = "left") -> Any:
    table = _table(a)
    return ufuncs.pointwise(lambda value: Scalar("i", _count_below(table, value, side == "right")), v, work=30)


def _interval(knots: Tensor, value: Scalar) -> Node:
    """The interval of increasing knots that holds a value, or the nearest."""
    n = knots.size
    if isinstance(knots, Known) and n > 8:
        even = np.linspace(knots.values[0], knots.values[-1], n)
        step = even[1] - even[0]
        if step > 0 and np.abs(knots.values - even).max() <= 1e-12 * step * n:
            first, scale = (Known(np.array([even[0], 1 / step]), False).flat(const(k)) for k in (0, 1))
            return ops.clamp(fn("floor", (value - first) * scale).node, 0, n - 2)
    return ops.clamp(ops.sub(_count_below(knots, value, True), const(1)), 0, n - 2)


@handles(np.interp)
def _interp(x: Any, xp: Any, fp: Any, left: Any = None, right: Any = None, period: Any = None) -> Any:
    if period is not None:
        return calls.call(Builtin(numeric.periodic_interp, traced=True), x, xp, fp, period)
    knots, heights = _table(calls.call(np.asarray, xp, float)), _table(fp)
    if len(knots.shape) != 1 or knots.shape != heights.shape:
        flow.throw(ValueError, "xp and fp differ in length")
    if isinstance(knots, Known) and (np.diff(knots.values) < 0).any():
        raise Unsupported("np.interp is given xp that does not increase", "Sort xp and fp")
    last = const(knots.size - 1)

    def interpolate(value: Scalar, below: Scalar, above: Scalar) -> Scalar:
        inside = heights.flat(last) * 1.0
        if knots.size > 1:
            i = _interval(knots, value)
            j = ops.add(i, const(1))
            slope = (heights.flat(j) - heights.flat(i)) / (knots.flat(j) - knots.flat(i))
            line = heights.flat(i) + slope * (value - knots.flat(i))
            if isinstance(heights, Known) and not np.isfinite(heights.values).all():  # NumPy tries the other end too
                other = heights.flat(j) + slope * (value - knots.flat(j))
                other = where(heights.flat(i).equals(heights.flat(j)), heights.flat(i), other)
                line = where(value.equals(knots.flat(i)), heights.flat(i), where(apply("isnan", line), other, line))
            inside = where(value.equals(knots.flat(last)), inside, line)
        return where(value < knots.flat(const(0)), below, where(value > knots.flat(last), above, inside))

    ends = heights.flat(const(0)) if left is None else left, heights.flat(last) if right is None else right
    return ufuncs.pointwise(interpolate, x, *ends, work=30)
