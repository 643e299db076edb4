"""Subscripts of arrays whose length depends on the point."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..arrays import indexing, ufuncs
from ..ir import ops
from ..ir.nodes import Node
from ..program import Unsupported
from ..values import tensors
from ..values.conversions import as_tensor
from ..values.objects import Array, List, MaskedArray, PackedList, is_number
from ..values.scalars import Scalar, lift
from ..values.state import COPIED
from . import calls, sequences


def get(owner: MaskedArray, key: Any) -> Any:
    """A subscript of an array whose length depends on the point."""
    part = _part(owner, key)
    basic = not any(
        isinstance(entry, Array | MaskedArray | List) for entry in (key if isinstance(key, tuple) else (key,))
    )
    if basic and isinstance(part, Array) and part.box.frozen:
        owner.box.watchers.add(part.box)
    elif basic and isinstance(part, Array | MaskedArray):  # NumPy gives a view
        part.box.add_aliases([owner.box, *owner.box.may_alias, *(owner.source[:1] if owner.source else ())])
    return part


def put(owner: MaskedArray, key: Any, value: Any) -> None:
    """`owner[key] = value`."""
    masked = isinstance(key, MaskedArray) and key.tensor.kind == "b" and ufuncs.same_rows(owner, key)
    if masked and isinstance(value, MaskedArray) and len(value.tensor.shape) == len(owner.tensor.shape) == 1:
        masked = ufuncs.same_rows(_part(owner, key), value.checked())
        value = MaskedArray(value.tensor, owner.mask, owner.length)
    elif not is_number(value):
        masked = False
    if not masked or key.tensor.shape != owner.tensor.shape:
        raise Unsupported("it assigns to part of an array whose length depends on the point", "Use np.where")
    owner.assign(calls.call(np.where, key, value, owner))


def _part(owner: MaskedArray, key: Any) -> Any:
    first, *rest = key if isinstance(key, tuple) else (key,)
    rows = indexing.get(Array.of(owner.checked().tensor, COPIED), (slice(None), *rest))
    if isinstance(first, slice) and first.start is first.stop is first.step is None:
        return MaskedArray(rows.tensor, owner.mask, owner.length)
    if isinstance(first, MaskedArray) and first.tensor.kind == "b" and ufuncs.same_rows(owner, first):
        return MaskedArray(rows.tensor, tensors.elementwise(lambda a, b: a & b, owner.mask, first.tensor))
    packed = compacted(MaskedArray(rows.tensor, owner.mask, owner.length))
    part = sequences.get(List(packed), first)
    if isinstance(part, List):
        inner = part.read()
        return (
            Array.of(as_tensor(part), COPIED)
            if inner.length.constant
            else MaskedArray.prefix(inner.tensor, inner.length)
        )
    return part


def compacted(owner: MaskedArray) -> PackedList:
    """The chosen rows, moved to the front."""
    wrap = Array if len(owner.tensor.shape) > 1 else Scalar
    if owner.length:
        return PackedList(owner.tensor, owner.length, wrap, False)
    n, source = owner.mask.size, owner.tensor
    counts = tensors.scan(n, lambda i: lift(0) + owner.mask.at((i,)), lambda a, b: a + b, "i")
    strides = tensors.strides_of(source.shape)

    def entry(index: tensors.Index) -> tuple[Node, Scalar]:
        row = ops.clamp((counts.flat(index[0]) - 1).node, 0, n - 1)
        return ops.linear(zip((row, *index[1:]), strides, strict=True)), source.at(index)

    moved = (
        tensors.zeros(source.shape, source.kind)
        .stored()
        .scatter(source.shape, entry, mask=lambda i: owner.mask.at(i[:1]).node)
    )
    return PackedList(moved, ops.clamp(owner.count().node, 0, n), wrap, False)
