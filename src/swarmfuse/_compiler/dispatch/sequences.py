"""Iteration over, and subscripts of, Python's containers."""

from __future__ import annotations

import enum
import functools
import types
from collections.abc import Callable
from typing import Any

import numpy as np

from ..arrays import indexing
from ..control import flow, looping
from ..control.loop_state import past_limit
from ..control.merging import box_of
from ..ir import ops
from ..ir.nodes import Node, const
from ..ir.operations import INT, Op
from ..program import Fatal, Unsupported
from ..values import long_lists, objects, tensors
from ..values.conversions import element
from ..values.objects import (
    Array,
    Dict,
    Either,
    Iterator,
    List,
    MaskedArray,
    MaskedList,
    PackedList,
    Range,
    Sequence,
    View,
    described,
    is_number,
)
from ..values.scalars import Scalar, fold, lift
from ..values.state import COPIED, STALE, STATE, Box, Poison, changes_since, reading
from . import calls, classes, folding
from .choices import FEW, choose, node_of
from .guards import CAPTURES

USED = Poison("an iterator is used a second time", "Make a list of it")


def integer(node: Node) -> Any:
    """A node as a Python int of the traced program."""
    return fold(Scalar("i", node, python=True))


def of_items(items: tuple[Any, ...]) -> Sequence:
    return Sequence(const(len(items)), lambda k: choose(items, k))


def counting(start: Node, stop: Node, step: int) -> Sequence:
    """`range(start, stop, step)`."""
    reach = looping.WHILE_LIMIT
    for end in (start, stop):
        if end.kind != INT:
            flow.fail(ops.isnan(end))
            far = ops.compare(Op.LT, const(reach), ops.call(Op.ABS, end))
            past_limit(far, f"An end of a range lay beyond the limit of {reach:,}")
    start, stop = (end if end.kind == INT else ops.clamp(end, -reach, reach) for end in (start, stop))
    gap = ops.sub(stop, start) if step > 0 else ops.sub(start, stop)
    if gap.kind != INT:
        raise Fatal("a loop is longer than the limit of 2**30 iterations", "Shorten it")
    length = ops.clamp(ops.split(ops.add(gap, const(abs(step) - 1)), abs(step))[0], 0, max(gap.high, 0))
    sequence = Sequence(length, lambda k: integer(ops.add(start, ops.mul(node_of(k), const(step)))))
    if step == 1 and not length.constant:
        sequence.start, sequence.stop = start, stop
    return sequence


def _of_list(owner: List) -> Sequence:
    if isinstance(owner.value, MaskedList):
        conditions, things = zip(*owner.value.entries, strict=True)
        present = tuple(Scalar("b", condition) for condition in conditions)
        return Sequence(const(len(things)), lambda k: choose(things, k), lambda k: choose(present, k).node)
    if owner.is_set:  # Python's order is that of the hashes
        members = owner.read()
        if isinstance(members, tuple) and all(isinstance(member, enum.Enum | types.FunctionType) for member in members):
            return of_items(tuple(set(members)))
        return of_items(tuple(folding.static(owner, "a set that is looped over")))
    first = owner.read()
    length = first.length if isinstance(first, PackedList) else const(len(first))

    def item(k: int | Node) -> Any:
        now = owner.read()  # Python sees items that the loop's body assigns
        if (now.length if isinstance(now, PackedList) else const(len(now))) is not length:
            raise Unsupported("a list changes its length while a loop runs over it", "Loop over a copy")
        if isinstance(now, PackedList):
            return long_lists.item_of(now, ops.clamp(node_of(k), 0, length.high - 1))
        return choose(now, ops.clamp(node_of(k), 0, length.high - 1))

    return Sequence(length, item)


def _of_view(view: View) -> Sequence:
    keys = tuple(view.owner.read())

    @functools.cache
    def entries(_: int) -> tuple[Any, tuple[Any, ...]]:
        contents = view.owner.read()  # kept, so that its id stays its own
        if tuple(contents) != keys:
            raise Unsupported("a dictionary changes its keys while a loop runs over it", "Loop over a copy")
        return contents, tuple(getattr(contents, view.part)())

    return Sequence(const(len(keys)), lambda k: choose(entries(id(view.owner.read()))[1], k))


def _rows(array: Array) -> Callable[[int | Node], Any]:
    def item(k: int | Node) -> Any:
        offset = ops.add(array.offset, ops.mul(ops.clamp(node_of(k), 0, array.shape[0] - 1), const(array.strides[0])))
        if array.ndim > 1:
            return Array(array.box, array.shape[1:], array.strides[1:], offset)
        return element(array.box.read(), offset)

    return item


def sequence(value: Any) -> Sequence:
    """Random access to the items of an iterable. This uses an iterator up."""
    if isinstance(value, Iterator) and isinstance(left := value.read(), Sequence):
        value.write(USED)
        return left
    if isinstance(value, Iterator):
        return _of_list(to_list(value))
    if isinstance(value, tuple):
        return of_items(value)
    if isinstance(value, List):
        return _of_list(value)
    if isinstance(value, Array) and value.shape:
        return Sequence(const(value.shape[0]), _rows(value))
    if isinstance(value, range):
        return counting(const(value.start), const(value.stop), value.step)
    if isinstance(value, Range):
        return value.sequence
    if isinstance(value, MaskedArray):
        rows = _rows(Array.of(value.checked().tensor, COPIED))
        if value.length:
            return Sequence(value.length, rows)
        return Sequence(const(value.mask.size), rows, lambda k: value.mask.at((node_of(k),)).node)
    value = classes.as_builtin(value, "__iter__")
    if isinstance(value, Dict | View):
        return _of_view(value if isinstance(value, View) else View(value, "keys"))
    if isinstance(value, str | set | frozenset | enum.EnumType) or type(value) is np.ndarray:
        return of_items(tuple(map(CAPTURES.proxy, value)))
    if folding.is_table(value):
        return _of_list(folding.run(list, value))
    if (special := classes.special(value, "__iter__")) is not None:
        return sequence(calls.call(special))
    raise Unsupported(f"a loop over {described(value)} does not compile", "Loop over a list or an array")


def _ahead(iterator: Iterator) -> Sequence:
    """The items of a generator, all made now. Python makes each when it is needed, so that must not matter."""
    mark, created, out, lent = len(STATE.journal), STATE.cells, List(()), Box(True)

    def keep(item: Any) -> None:
        for box in filter(None, map(box_of, item if isinstance(item, tuple) else (item,))):
            box.watchers.add(lent)
        long_lists.append(out, item)

    with reading() as cells:
        each(iterator, keep)
    found = dense(out)
    changed = [cell for cell in changes_since(mark) if cell.created < created and not isinstance(cell, Iterator)]
    invalidated, seen = changed or lent.value is STALE, {cell: cell.value for cell in cells if cell.created < created}

    def item(k: int | Node) -> Any:
        if invalidated or any(cell.value is not value for cell, value in seen.items()):
            raise Unsupported(
                "a generator shares changing values with the loop that counts or zips it", "Loop over it directly"
            )
        return found.item(k)

    return Sequence(found.length, item)


def dense(value: Any) -> Sequence:
    """A sequence with no gaps, so that its items can be counted."""
    if (special := classes.special(value, "__iter__")) is not None:
        return dense(calls.call(special))
    if isinstance(value, Iterator) and not isinstance(value.read(), Sequence):
        return _ahead(value)
    found = sequence(value)
    if found.mask is None:
        return found
    out = List(())
    looping.for_each(found, lambda item: long_lists.append(out, item))
    return _of_list(List(out.read()))


def each(value: Any, body: Callable[[Any], None]) -> None:
    """`for item in value: body(item)`."""
    if isinstance(value, Either):
        flow.branch(value.condition, lambda: each(value.yes, body), lambda: each(value.no, body))
    elif isinstance(value, Iterator) and not isinstance(feed := value.read(), Sequence):
        value.write(USED)
        feed(body)
    elif (special := classes.special(value, "__iter__")) is not None:
        each(calls.call(special), body)
    else:
        found = sequence(value)
        looping.for_each(found, body)
        if isinstance(value, List) and found.mask is None and sequence(value).length is not found.length:
            raise Unsupported("a list changes its length while a loop runs over it", "Loop over a copy")


def to_list(value: Any) -> List:
    """`list(value)`."""
    if isinstance(value, List) and not value.is_set:
        return List(value.value if isinstance(value.value, MaskedList) else value.read())
    if isinstance(value, Array) and value.ndim == 1 and value.size > 4 * tensors.SMALL:
        return List(PackedList(value.tensor, const(value.size), Scalar, False))
    if (special := classes.special(value, "__iter__")) is not None:
        return to_list(calls.call(special))
    if not isinstance(value, Iterator) or isinstance(value.read(), Sequence):
        found = sequence(value)
        if found.length.constant and found.mask is None and found.length.attr <= looping.UNROLL_LIMIT:
            return List(tuple(found.item(k) for k in range(found.length.attr)))
        value = Iterator(found)
    out = List(())
    each(value, lambda item: long_lists.append(out, item))
    return out


def items(value: Any) -> tuple[Any, ...]:
    """`tuple(value)`."""
    return tuple(value) if isinstance(value, tuple) else long_lists.items_of(to_list(value).read())


def columns(rows: Any) -> tuple[List, ...]:
    """`zip(*rows)` for a long list of short rows, without taking it apart. Empty for anything else."""
    packed = rows.value if isinstance(rows, List) else None
    if not isinstance(packed, PackedList) or len(packed.tensor.shape) != 2 or packed.tensor.shape[1] > FEW:
        return ()
    flow.throw_if(ops.compare(Op.EQ, packed.length, const(0)), ValueError, "nothing to unpack")
    parts = items(Array.of(packed.tensor).rearranged(np.transpose))
    return tuple(
        List(PackedList(part.tensor, packed.length, Scalar, packed.python, packed.types), COPIED) for part in parts
    )


def length(value: Any) -> Any:
    """`len(value)`."""
    if isinstance(value, MaskedArray):
        return fold(value.checked().count())
    if isinstance(value, objects.MaskedSeries):
        raise Unsupported("len() of a computed selection from a Series does not compile", "Sum the mask")
    if isinstance(value, List) and isinstance(value.value, MaskedList):
        return integer(sum((Scalar("b", when) for when, _ in value.value.entries), lift(0)).node)
    if isinstance(value, List):
        return integer(_of_list(List(value.read())).length)
    if isinstance(value, Iterator) or is_number(value) or (isinstance(value, Array) and not value.shape):
        flow.throw(TypeError, "this object has no len()")
    if (special := classes.special(value, "__len__")) is not None:
        return calls.call(special)
    if classes.is_frame(value):
        return CAPTURES.read(value, getattr, "shape")[0]
    return integer(sequence(value).length)


def _slice(contents: tuple[Any, ...] | PackedList, key: slice) -> tuple[Any, ...] | PackedList:
    if not indexing.is_traced(key):
        if isinstance(contents, tuple):
            return contents[key]
        if contents.length.constant:
            rows = Array.of(contents.tensor).rearranged(lambda a: a[: contents.length.attr][key])
            return PackedList(rows.tensor, const(rows.shape[0]), contents.wrap, contents.python, contents.types)
    start, count = indexing.window(key, contents.length if isinstance(contents, PackedList) else const(len(contents)))
    if isinstance(contents, tuple) and count.constant and count.attr <= FEW:
        return tuple(choose(contents, ops.add(start, const(k))) for k in range(count.attr))
    packed = long_lists.pack(contents)
    whole = packed.tensor
    shifted = tensors.Lazy(
        (count.high, *whole.shape[1:]),
        whole.kind,
        lambda i: whole.at((ops.clamp(ops.add(start, i[0]), 0, whole.shape[0] - 1), *i[1:])),
        whole.cost,
    )
    return PackedList(shifted, count, packed.wrap, packed.python, packed.types)


def get(owner: tuple[Any, ...] | List, key: Any) -> Any:
    """A subscript of a tuple or a list."""
    contents = owner.read() if isinstance(owner, List) else tuple(owner) if type(owner) is not tuple else owner
    if isinstance(key, slice):
        part = _slice(contents, key)
        return List(part) if isinstance(owner, List) or isinstance(part, PackedList) else part
    if isinstance(contents, PackedList):
        return long_lists.item_of(contents, indexing.checked_index(key, contents.length))
    return choose(contents, indexing.checked_index(key, const(len(contents))))


def put(owner: List, key: Any, value: Any) -> None:
    """`owner[key] = value`."""
    contents = owner.read()
    if isinstance(key, slice):
        changed = list(long_lists.items_of(contents))
        changed[folding.static(key, "the slice")] = items(value)
        return owner.write(tuple(changed))
    position = indexing.checked_index(
        key, contents.length if isinstance(contents, PackedList) else const(len(contents))
    )
    if isinstance(contents, tuple) and position.constant:
        return owner.write((*contents[: position.attr], value, *contents[position.attr + 1 :]))
    packed = long_lists.pack(contents)
    owner.watch(value)
    owner.write(long_lists.with_item(packed, position, value, packed.length))
