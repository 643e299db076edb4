"""Lists too long, or too variable in length, to be kept item by item."""

import functools
from typing import Any

import numpy as np

from ..ir import ops
from ..ir.nodes import Node, const
from ..program import Unsupported
from . import mixed, tensors
from .conversions import as_tensor, element, stacked
from .kinds import PYTHON_TYPES, definite, dtype_of, family, is_below, is_narrow, shared
from .objects import Array, List, MaskedList, PackedList, described, is_number, scattered
from .scalars import Scalar, fold, kind_of, lift, types_of, with_types
from .state import COPIED
from .tensors import Constant, Shape, Tensor


def _leaves(item: Any) -> list[Any]:
    if isinstance(item, List) and isinstance(item.value, tuple):
        item = item.value
    return [leaf for part in item for leaf in _leaves(part)] if isinstance(item, tuple) else [item]


def wrap_of(item: Any) -> tuple[type, bool]:
    """The type of an item, and whether its numbers are Python's."""
    leaves = _leaves(item)
    if isinstance(item, Array):
        return Array, False
    if isinstance(item, List) and isinstance(item.value, PackedList) and item.value.wrap is Scalar:
        return List, item.value.python
    parts = item.read() if isinstance(item, List) else item
    if not (is_number(item) or (isinstance(parts, tuple) and all(map(is_number, parts)))):
        raise Unsupported(f"a list of varying length holds {described(item)}", "Store numbers or arrays in it")
    return Scalar if is_number(item) else type(item), all(lift(leaf).python for leaf in leaves)


def _types(item: Any) -> frozenset[type]:
    """The types of an item's numbers, as far as they differ in their family or in being Python's."""
    if isinstance(item, List) and isinstance(item.value, PackedList):
        return types_in(item.value)
    found: set[type] = set()
    for leaf in _leaves(item):
        found |= mixed.array_types(leaf.kind) if isinstance(leaf, Array) else _number_types(leaf)
    return frozenset(map(_widened, found))


def _number_types(number: Any) -> frozenset[type]:
    return types_of(number) if isinstance(number, Scalar) else frozenset([type(number)])


@functools.cache
def _widened(cls: type) -> type:
    if issubclass(cls, np.generic):
        return dtype_of(family(kind_of(cls(0)))).type
    return next(own for own in PYTHON_TYPES.values() if issubclass(cls, own))  # type: ignore[no-any-return]


def types_in(packed: PackedList) -> frozenset[type]:
    """The types of its numbers."""
    if packed.types or not packed.length.high:
        return packed.types
    own = frozenset(map(_widened, mixed.array_types(packed.tensor.kind)))
    return frozenset(type(cls(0).item()) for cls in own) if packed.python else own


def several(types: frozenset[type]) -> frozenset[type]:
    """What `PackedList.types` holds."""
    return types if len(types) > 1 else frozenset()


def has_highest(packed: PackedList, kind: str) -> Node:
    """Where one of its numbers is known to be of the family of this kind."""
    if packed.types:
        return packed.has_highest if packed.has_highest and packed.tensor.kind == kind else const(False)
    return ops.logical_and(ops.truth(packed.length), ops.logical_not(is_below(packed.tensor.kind, kind)))


def _row(item: Any) -> Tensor:
    """Unlike an array, a list holds Python's integers whatever their size."""
    if isinstance(item, Scalar) and item.python:
        return tensors.single(item, mixed.array_kind(item))
    return Constant(np.array(item, object), True) if isinstance(item, int) and abs(item) >= 2**63 else as_tensor(item)


def _rows(items: tuple[Any, ...]) -> Tensor:
    leaves = [leaf for item in items for leaf in _leaves(item)]
    kinds = [leaf.kind for leaf in leaves if isinstance(leaf, Array)] + list(map(kind_of, filter(is_number, leaves)))
    functools.reduce(shared, kinds or "b")  # refuses integers that wrap around in different ways
    if all(isinstance(item, int) for item in items) and max(map(abs, items)) >= 2**63:
        return Constant(np.array(items, object), True)
    is_long = any(isinstance(item, Scalar) and item.wide for item in items) and all(map(is_number, items))
    return stacked(list(map(_row, items))) if is_long else as_tensor(items)


def pack(items: tuple[Any, ...] | PackedList, like: PackedList | None = None) -> PackedList:
    """A list's contents as rows of a tensor. An empty list takes its type from `like`."""
    if isinstance(items, PackedList):
        return items
    if not items:
        assert like is not None
        return PackedList(
            tensors.zeros((0, *like.tensor.shape[1:]), like.tensor.kind), const(0), like.wrap, like.python
        )
    wraps = [wrap_of(item) for item in items]
    kinds = {wrap for wrap, _ in wraps}
    if len(kinds) > 1:
        raise Unsupported("a long list holds items of different types", "Make them all arrays, or all lists")
    rows, types = _rows(items), several(frozenset().union(*map(_types, items)))
    highest = ops.logical_not(is_below(rows.kind, rows.kind))
    plain = tensors.with_kind(rows, definite(rows.kind))
    return PackedList(plain, const(len(items)), kinds.pop(), all(python for _, python in wraps), types, highest)


def resized(tensor: Tensor, shape: Shape, kind: str) -> Tensor:
    """The same rows, with room for more."""
    if tensor.shape[1:] != shape[1:]:
        raise Unsupported("a long list holds items of different shapes")
    if tensor.shape == shape:
        return tensors.converted(tensor, kind)
    strides = tensors.strides_of(shape)
    return scattered(
        tensors.zeros(shape, kind), lambda i: ops.linear(zip(i, strides, strict=True)), tensors.converted(tensor, kind)
    )


def item_of(packed: PackedList, position: Node) -> Any:
    """The item at a position that is in range."""
    if packed.wrap is Scalar:
        value = element(packed.tensor, position)
        return _as_item(lift(value), packed)
    rows = Array.of(packed.tensor, COPIED)
    row = Array(rows.box, rows.shape[1:], rows.strides[1:], ops.mul(position, const(rows.strides[0])))
    if packed.wrap is Array:
        typed = mixed.of_items(row.tensor, packed.types) if packed.types else None
        return Array.of(typed, COPIED) if typed else row
    if packed.wrap is List and row.size > tensors.SMALL:
        return List(PackedList(row.tensor, const(row.size), Scalar, packed.python, packed.types), COPIED)
    parts = tuple(_as_item(part, packed) for part in row.tensor.elements())
    return List(parts, COPIED) if packed.wrap is List else tuple.__new__(packed.wrap, parts)


def _as_item(number: Scalar, packed: PackedList) -> Any:
    item = fold(number.as_python(packed.python))
    if not isinstance(item, Scalar) or is_narrow(packed.tensor.kind):
        return item
    return with_types(item, types_in(packed), None if packed.python or packed.types else number.paths)


def with_item(packed: PackedList, position: Node, item: Any, length: Node) -> PackedList:
    """The list with one row replaced or added."""
    wrap, python = wrap_of(item)
    row = _row(item)
    if wrap is not packed.wrap:
        raise Unsupported("a long list holds items of different types", "Make them all arrays, or all lists")
    shape = (max(packed.tensor.shape[0], length.high), *row.shape)
    base = resized(packed.tensor, shape, shared(packed.tensor.kind, row.kind))
    strides = tensors.strides_of(shape)
    rows = scattered(
        base, lambda i: ops.linear(zip((position, *i), strides, strict=True)), tensors.converted(row, base.kind)
    )
    highest = ops.logical_not(is_below(row.kind, base.kind))
    if position is packed.length:  # no item is lost
        highest = ops.logical_or(highest, has_highest(packed, base.kind))
    return PackedList(rows, length, wrap, python and packed.python, several(types_in(packed) | _types(item)), highest)


def items_of(contents: tuple[Any, ...] | PackedList) -> tuple[Any, ...]:
    """The items one by one."""
    if isinstance(contents, tuple):
        return contents
    if not contents.length.constant:
        raise Unsupported("this needs a list of fixed length, and this one's depends on the point")
    return tuple(item_of(contents, const(k)) for k in range(contents.length.attr))


def append(owner: List, item: Any) -> None:
    if isinstance(owner.value, MaskedList):
        return owner.write(MaskedList((*owner.value.entries, (const(True), item))))
    contents = owner.read()
    owner.watch(item)
    if isinstance(contents, tuple):
        owner.write((*contents, item))
    else:
        owner.write(with_item(contents, contents.length, item, ops.add(contents.length, const(1))))
