"""The item of a list or a tuple at a traced position."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ..control import flow
from ..control.merging import Merger, alias_one_of, box_of, same
from ..ir import ops
from ..ir.nodes import Node, const
from ..ir.operations import Op
from ..program import Unsupported
from ..values import long_lists
from ..values.kinds import wraps_early
from ..values.objects import Array, Dict, List, PackedList, is_number
from ..values.scalars import kind_of
from ..values.state import COPIED, STATE
from . import classes
from .guards import MISSING

FEW = 16
"""Up to this many unlike items can be chosen among by a traced index."""
MOST_STRINGS = 1024


@dataclass(eq=False)
class Chosen:
    """One of several objects, by a traced index. Only its attributes can be read and assigned."""

    items: tuple[Any, ...]
    position: Node


def node_of(k: int | Node) -> Node:
    return k if isinstance(k, Node) else const(k)


def choose(items: tuple[Any, ...], k: int | Node) -> Any:
    """`items[k]`, for a position that is in range."""
    position = node_of(k)
    if position.constant:
        return items[position.attr]
    first = items[0]
    if all(same(first, item) for item in items):
        return first
    if all(map(is_number, items)) and (len(items) > FEW or not any(wraps_early(kind_of(item)) for item in items)):
        if (key := (id(items), "packed")) not in STATE.memo:
            STATE.memo[key] = items, long_lists.pack(items)
        return long_lists.item_of(STATE.memo[key][1], position)
    if all(type(item) is type(first) for item in items) and (like := _choose_alike(items, position)) is not MISSING:
        return _linked(like, items, position)
    if FEW < len(items) <= MOST_STRINGS and all(isinstance(item, str | None) for item in items):
        return _bisected(items, position, 0)
    if len(items) > FEW:
        raise Unsupported("a computed index chooses among items of different types or shapes")
    value = items[-1]
    for i in reversed(range(len(items) - 1)):
        value = Merger(ops.compare(Op.EQ, position, const(i)), {}, {}, flow.branch).value(items[i], value)
    return value


def _bisected(items: tuple[Any, ...], position: Node, first: int) -> Any:
    """A balanced tree of choices. Each use of it is traced once for every item, so a chain would be too deep."""
    if len(items) == 1:
        return items[0]
    half = len(items) // 2
    lower, upper = _bisected(items[:half], position, first), _bisected(items[half:], position, first + half)
    return Merger(ops.compare(Op.LT, position, const(first + half)), {}, {}, flow.branch).value(lower, upper)


def _linked(copy: Any, items: tuple[Any, ...], position: Node) -> Any:
    """Tie the copy of a chosen container to the items, so that it hears of changes and hands them on."""
    if isinstance(copy, Chosen) or all(box is None or box.frozen for box in map(box_of, items)):
        return copy
    # At a position that is the same for all points, unrolling the loop does better than a test for each item.
    followed = position.varying and len(items) <= FEW
    if isinstance(copy, Array) and not followed:
        return copy
    copy = Array.of(copy.tensor) if isinstance(copy, Array) else type(copy)(copy.read(), variety=items[0].variety)
    alias_one_of(copy, items, _positions(position, len(items)) if followed else None, flow.branch)
    return copy


def _positions(position: Node, count: int) -> tuple[Node, ...]:
    return tuple(ops.compare(Op.EQ, position, const(k)) for k in range(count))


def on_chosen(items: tuple[Any, ...], position: Node, action: Callable[[Any], Any]) -> None:
    """`action(items[position])`, for its effects."""
    for condition, item in zip(_positions(position, len(items)), items, strict=True):
        flow.branch(condition, functools.partial(action, item))


def _choose_alike(items: tuple[Any, ...], position: Node) -> Any:
    first = items[0]
    if isinstance(first, Array):
        if any(item.shape != first.shape or item.labels is not None for item in items):
            return MISSING
        row = long_lists.item_of(long_lists.pack(items), position)
        for item in items:
            item.box.watchers.add(row.box)
        return row
    if isinstance(first, Dict):
        if any(list(item.read()) != list(first.read()) for item in items):
            return MISSING
        return Dict({key: choose(tuple(item.read()[key] for item in items), position) for key in first.read()}, COPIED)
    if isinstance(first, tuple | List):
        rows = [item.read() if isinstance(item, List) else item for item in items]
        if any(isinstance(row, PackedList) or len(row) != len(rows[0]) for row in rows):
            return MISSING
        if len(rows[0]) > FEW and all(all(map(is_number, row)) for row in rows):
            return long_lists.item_of(long_lists.pack(items), position)
        columns = tuple(choose(column, position) for column in zip(*rows, strict=True))
        return List(columns, COPIED) if isinstance(first, List) else tuple.__new__(type(first), columns)
    return Chosen(items, position) if classes.is_user_object(first) and not callable(first) else MISSING
