"""Between the values that the traced program sees, and the tensors and scalars behind them."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ..ir import integers, ops
from ..ir.nodes import Node, const
from ..ir.operations import Op
from ..program import NotNumeric, Unsupported
from . import mixed, tensors
from .kinds import limits, widest, wraps_early
from .objects import Array, Either, Instance, List, MaskedArray, PackedList, described, is_number
from .scalars import NUMBERS, Scalar, cast, fold, kind_of, lift, may_be_python, where
from .state import HOOKS, is_literal, mark_literal
from .tensors import SMALL, Constant, Index, Tensor, Unrolled


def element(tensor: Tensor, position: Node) -> Any:
    """An element as the traced program sees it."""
    if isinstance(tensor, Constant) and position.constant:
        value = tensor.values.flat[position.attr]
        return mark_literal(value) if tensor.literal else value
    return fold(mixed.as_element(tensor.flat(position), tensor.kind))


def as_result(tensor: Tensor, labels: Any = None) -> Any:
    """The result of a NumPy operation: a number if it has no axes, else a new array."""
    return Array.of(tensor, labels=labels) if tensor.shape else element(tensor, const(0))


def for_array(number: Scalar) -> Scalar:
    """A number that is to give an array its type."""
    if any(wraps_early(kind_of(cls(0))) for cls in number.types):
        raise Unsupported("an array is made of an integer whose type depends on the path", "Convert it with int()")
    if number.wide and number.wide.bits and may_be_python(number):
        HOOKS["overflow"](ops.logical_not(integers.fits(number.whole, *limits("i"))))
    return number


def as_tensor(value: Any) -> Tensor:
    """The values of anything that `np.asarray` takes."""
    if isinstance(value, Array):
        return value.tensor
    if isinstance(value, Scalar):
        return tensors.single(for_array(value), mixed.array_kind(value))
    if isinstance(value, NUMBERS):
        number = float(value) if isinstance(value, int) and not -(2**63) <= value < 2**64 else value
        return Constant(np.asarray(number), is_literal(value))
    if isinstance(value, range):
        return Constant(np.array(value, dtype=np.int64), True)
    if isinstance(value, List) and not value.is_set:
        value = value.read()
    if isinstance(value, PackedList) and value.length.constant:
        rows = Array.of(value.tensor).rearranged(lambda a: a[: value.length.attr]).tensor
        return mixed.of_items(rows, value.types, value.has_highest)
    if isinstance(value, tuple):
        if all(isinstance(item, NUMBERS) for item in value) and (values := np.array(value)).dtype != object:
            return Constant(values, all(map(is_literal, value)))
        return stacked([as_tensor(item) for item in value])
    if isinstance(value, MaskedArray | PackedList):
        raise Unsupported(
            "this operation needs an array of fixed length, and this one's depends on the point",
            "Keep the whole array and use np.where",
        )
    if isinstance(value, Either) and value.yes is None and as_tensor(value.no).kind in "fc":
        some = as_tensor(value.no)  # as floats, NumPy reads None as NaN
        return tensors.elementwise(lambda a: where(value.condition, math.nan, a), some)
    if isinstance(value, Either):
        raise Unsupported("a value has different types or shapes on different paths", "Give it one type and shape")
    if isinstance(value, Instance) and (reason := vars(value.cls).get("_NOT_AN_ARRAY")):
        raise Unsupported(*reason)
    raise NotNumeric(
        value,
        f"{described(value)} is used as an array of numbers",
        "Make it a plain, dense NumPy array outside the function",
    )


def stacked(rows: list[Tensor]) -> Tensor:
    """Tensors of one shape, along a new first axis."""
    if len({row.shape for row in rows}) > 1:
        raise Unsupported("a list's items differ in shape")
    constants = [row for row in rows if isinstance(row, Constant)]
    if len(constants) == len(rows):
        return Constant(np.array([row.values for row in constants]), all(row.literal for row in constants))
    shape = (len(rows), *rows[0].shape)
    if not rows[0].shape:
        return Unrolled(shape, [row.at(()) for row in rows], widest(*(row.kind for row in rows)))
    return joined([tensors.reshaped(row, (1, *row.shape)) for row in rows], 0)


def joined(parts: list[Tensor], axis: int) -> Tensor:
    """`np.concatenate`."""
    constants = [part for part in parts if isinstance(part, Constant)]
    if len(constants) == len(parts):
        return Constant(
            np.concatenate([part.values for part in constants], axis), all(part.literal for part in constants)
        )
    shape = np.concatenate([np.empty(part.shape, bool) for part in parts], axis).shape
    axis %= len(shape)
    kind = widest(*(part.kind for part in parts))
    parts = [part for part in parts if part.size]
    starts = [sum(part.shape[axis] for part in parts[:k]) for k in range(len(parts))]

    def entry(index: Index) -> Scalar:
        value, i = None, index[axis]
        for part, start in reversed(list(zip(parts, starts, strict=True))):
            stop = start + part.shape[axis]
            if i.low < stop and i.high >= start:
                own = part.at(
                    (*index[:axis], ops.clamp(ops.sub(i, const(start)), 0, stop - start - 1), *index[axis + 1 :])
                )
                own = cast(own, kind)
                value = own if value is None else where(ops.compare(Op.LT, i, const(stop)), own, value)
        assert value is not None
        return value

    if all(isinstance(part, Unrolled) for part in parts) and math.prod(shape) <= 16 * SMALL:
        return Unrolled(shape, [entry(index) for index in tensors.indices(shape)], kind)
    return tensors.derived(shape, kind, entry, parts, len(parts))


def as_array(value: Any) -> Array:
    return value if isinstance(value, Array) else Array.of(as_tensor(value))


def as_scalar(value: Any) -> Scalar:
    """A number, or the only element of an array."""
    if isinstance(value, Array) and value.size == 1:
        return mixed.as_element(value.tensor.flat(const(0)), value.kind)
    if is_number(value):
        return lift(value)
    raise NotNumeric(value, f"{described(value)} is used where one number is needed")
