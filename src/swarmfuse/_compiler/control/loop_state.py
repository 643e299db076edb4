"""Loop-carried state: what a rolled loop passes from one iteration to the next.

The body is traced until the *abstract type* of every cell that it changes reaches a fixed point: which parts stay the
same, and the kinds and shapes of the rest. An abstract type flattens a value into nodes, and rebuilds it from them.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from ..ir import ops
from ..ir.nodes import Node, const
from ..ir.operations import Op
from ..program import Flag, Unsupported
from ..values import long_lists, mixed, tensors
from ..values.kinds import definite, dtype_of, family, is_below, shared, widest
from ..values.kinds import mixed as mixed_kind
from ..values.objects import Either, List, PackedList, is_number
from ..values.scalars import Paths, cast, from_parts, lift, lower_kind, paths_of, types_of, width, with_types
from ..values.state import UNSET, Box, Cell, Changes, Poison, as_of
from ..values.tensors import Shape, Stored, Tensor, Unrolled
from .flow import FLOW, flag
from .merging import Reader, box_of, flatten, optional, same, unflatten

IN_REGISTERS = 16
"""Arrays up to this size are carried as separate numbers."""
LONGEST_LIST = 4096
"""The room in a list that grows in a `while` loop."""
UNSTABLE = Poison("a variable changes its type or shape from one iteration of a loop to the next")

Source = Callable[["AbstractType"], Node]
"""Gives the next node of a value that is being rebuilt."""


@dataclass(eq=False)
class AbstractType:
    """`tag` is "same" (as `value`), "number", "tensor", "packed", "optional" or "parts" (of the structure `value`)."""

    tag: str
    value: Any = None
    kind: str = "b"
    python: bool = True
    types: frozenset[type] = frozenset()
    has_paths: bool = True
    """For a number with several types: whether it is known where it has which."""
    varying: bool = False
    shape: Shape = ()
    stored: bool = False
    parts: list[AbstractType] = field(default_factory=list)
    aliases: set[Box | AbstractType] = field(default_factory=set)
    """For a mutable object: older boxes, and other carried objects, that it may be."""
    watchers: set[Box] = field(default_factory=set)
    growth: int = 0
    """For a packed list: the most that an iteration adds. It adds exactly that unless `varying`."""

    def key(self) -> tuple[Any, ...]:
        structure = id(self.value) if self.tag == "same" else self.value
        numbers = dtype_of(self.kind), self.python, self.types, self.varying, self.shape, self.stored, self.growth
        others = self.has_paths, len(self.aliases), len(self.watchers)
        return self.tag, structure, numbers, others, [part.key() for part in self.parts]


CONDITION = AbstractType("number", varying=True)
"""That of a carry which says where a value has which of its types."""


def past_limit(condition: Node, why: str) -> None:
    """Where the condition holds, Python goes on with a loop that the kernel gives up."""
    flag(Flag(why, place=FLOW.place(), inexact=True), condition)


def _length(contents: Any) -> Node:
    return contents.length if isinstance(contents, PackedList) else const(len(contents))


def _may_be_none(abstract: AbstractType, value: Any) -> bool:
    return optional(value)[1] is not value or (
        abstract.tag == "same" and optional(abstract.value)[1] is not abstract.value
    )


class LoopState:
    """The abstract types of the cells that one loop changes. `created` separates older cells from the body's own."""

    def __init__(self, created: int, iterations: int | None) -> None:
        self.created, self.iterations = created, iterations
        self.passes = 0
        self.types: dict[Cell, AbstractType] = {}
        self.lengths: dict[AbstractType, Node] = {}  # of each packed list at the start of the traced iteration
        self.init_lengths: dict[AbstractType, Node] = {}
        self._boxes: list[tuple[AbstractType, Box]] = []

    def widen(self, end: Changes) -> bool:
        """Make room for the state after an iteration; the cells hold the state before the loop. True if it grew."""
        before = [abstract.key() for abstract in self.types.values()]
        self.passes += 1
        for cell in end:
            if cell.created < self.created and cell not in self.types:
                self.types[cell] = AbstractType("same", cell.value)
        for cell, abstract in self.types.items():
            self._widen(abstract, end.get(cell, cell.value), Reader(end), isinstance(cell, List))
        for changes in ({}, end):
            self._boxes = []
            for cell, abstract in self.types.items():
                self._find_boxes(abstract, changes.get(cell, cell.value), Reader(changes))
            self._note_aliases()
        return before != [abstract.key() for abstract in self.types.values()]

    def _widen(self, abstract: AbstractType, value: Any, read: Reader, listed: bool = False) -> None:
        if value is UNSET or (
            abstract.tag == "same" and (isinstance(abstract.value, Poison) or same(abstract.value, value))
        ):
            return
        if (
            abstract.tag != "optional"
            and not (abstract.tag == "same" and abstract.value is UNSET)
            and _may_be_none(abstract, value)
        ):
            inner = replace(abstract)
            inner.value = optional(abstract.value)[1] if abstract.tag == "same" else abstract.value
            abstract.tag, abstract.value, abstract.parts, abstract.aliases = "optional", None, [inner], set()
            abstract.varying = True
        if abstract.tag == "optional":
            return self._widen(abstract.parts[0], optional(value)[1], read)
        try:
            if abstract.tag == "same":
                if abstract.value is UNSET and isinstance(value, Either) and value.yes is None:
                    abstract.value = None
                    return self._widen(abstract, value, read)
                if abstract.value is UNSET and (value is None or isinstance(value, int | str)):
                    abstract.value = value
                    return
                init = abstract.value
                self._open(
                    abstract, value if init is UNSET else init, read if init is UNSET else Reader({}), init is UNSET
                )
                if listed:
                    self.lengths[abstract] = self.init_lengths[abstract] = _length(value if init is UNSET else init)
                    if init is UNSET and not self.lengths[abstract].constant:
                        raise Unsupported(UNSTABLE.why)
            self._include(abstract, value, read, listed)
        except Unsupported:
            abstract.tag, abstract.value, abstract.parts = "same", value if isinstance(value, Poison) else UNSTABLE, []

    def _open(self, abstract: AbstractType, value: Any, read: Reader, fresh: bool) -> None:
        """Turn "same" into the narrowest type that lets the value change."""
        if is_number(value):
            abstract.tag, abstract.value = "number", None
            self._include(abstract, value, read, False)
        elif isinstance(value, Tensor):
            abstract.tag, abstract.value, abstract.shape, abstract.kind = (
                "tensor",
                None,
                value.shape,
                definite(value.kind),
            )
            abstract.types = mixed.array_types(value.kind)
        elif isinstance(value, PackedList):
            self._make_packed(abstract, value)
        elif flat := flatten(value, read):
            abstract.tag, abstract.value = "parts", flat[0]
            abstract.parts = [AbstractType("same", UNSET if fresh else part) for part in flat[1]]
        else:
            raise Unsupported(UNSTABLE.why)

    @staticmethod
    def _make_packed(abstract: AbstractType, like: PackedList) -> None:
        abstract.tag, abstract.value, abstract.parts = "packed", like.wrap, []
        abstract.shape, abstract.kind, abstract.python = like.tensor.shape, definite(like.tensor.kind), like.python
        abstract.types = long_lists.types_in(like)

    def _include(self, abstract: AbstractType, value: Any, read: Reader, listed: bool) -> None:
        resized = isinstance(value, PackedList) or (isinstance(value, tuple) and len(value) != len(abstract.parts))
        if listed and resized and abstract.tag == "parts":
            self._make_packed(abstract, self._packed(value, None, read))
        if abstract.tag == "number" and is_number(value):
            number = lift(value)
            abstract.types |= types_of(number)
            abstract.kind = (
                widest(family(abstract.kind), family(number.kind)) if len(abstract.types) > 1 else number.kind
            )
            abstract.python &= number.python
            abstract.has_paths &= bool(number.paths or not number.types)
            abstract.varying |= abstract.kind != "i" or any(part.varying for part in number.parts)
        elif abstract.tag == "tensor" and isinstance(value, Tensor) and value.shape == abstract.shape:
            abstract.kind = shared(abstract.kind, value.kind)
            abstract.types |= mixed.array_types(value.kind)
            abstract.stored |= value.size > IN_REGISTERS or (isinstance(value, Stored) and value.size > tensors.TINY)
        elif abstract.tag == "packed" and isinstance(value, tuple | PackedList):
            self._include_list(abstract, self._packed(value, abstract, read))
        elif abstract.tag == "parts" and (flat := flatten(value, read)) and flat[0] == abstract.value:
            before = abstract.key()
            for inner, part in zip(abstract.parts, flat[1], strict=True):
                self._widen(inner, part, read, isinstance(value, List))
            if listed and self.passes > 2 and abstract.key() != before and all(map(is_number, value)):
                # A queue hands its changes on by one place a pass, so its numbers are widened together.
                for inner in abstract.parts:
                    for part in value:
                        self._widen(inner, part, read)
        else:
            raise Unsupported(UNSTABLE.why)

    @staticmethod
    def _packed(value: Any, abstract: AbstractType | None, read: Reader) -> PackedList:
        if isinstance(value, PackedList):
            return value
        if value is UNSET or not value:
            if abstract is None:
                raise Unsupported(UNSTABLE.why)
            return PackedList(
                tensors.zeros((0, *abstract.shape[1:]), abstract.kind), const(0), abstract.value, abstract.python
            )
        with as_of(read.changes):
            return long_lists.pack(value)

    def _include_list(self, abstract: AbstractType, end: PackedList) -> None:
        if end.wrap is not abstract.value or end.tensor.shape[1:] != abstract.shape[1:]:
            raise Unsupported(UNSTABLE.why)
        start, init = self.lengths[abstract], self.init_lengths[abstract]
        added = ops.sub(end.length, start)
        if end.length.constant and not start.constant:
            raise Unsupported(UNSTABLE.why)  # rebuilt, not grown
        growth = added.attr if added.constant else end.length.high - start.high
        if (
            growth < 0
            or end.length.low < init.low
            or (abstract.stored and growth > abstract.growth and abstract.varying)
        ):
            raise Unsupported(UNSTABLE.why)
        abstract.varying |= (
            not added.constant or (abstract.stored and growth != abstract.growth) or self.iterations is None
        )
        abstract.growth, abstract.stored = max(abstract.growth, growth), True
        room = init.high + abstract.growth * (LONGEST_LIST if self.iterations is None else self.iterations)
        abstract.shape = (max(room, abstract.shape[0]), *abstract.shape[1:])
        abstract.kind, abstract.python = shared(abstract.kind, end.tensor.kind), abstract.python and end.python
        abstract.types |= long_lists.types_in(end)

    def _find_boxes(self, abstract: AbstractType, value: Any, read: Reader) -> None:
        if abstract.tag == "optional":
            self._find_boxes(abstract.parts[0], optional(value)[1], read)
        if abstract.tag == "parts" and (flat := flatten(value, read)):
            if box := box_of(value):
                self._boxes.append((abstract, box))
            for inner, part in zip(abstract.parts, flat[1], strict=False):
                self._find_boxes(inner, part, read)

    def _note_aliases(self) -> None:
        for abstract, box in self._boxes:
            related = {box, *box.may_alias}
            abstract.aliases |= {other for other in related if other.created < self.created}
            abstract.aliases |= {other for other, its in self._boxes if other is not abstract and its in related}
            abstract.watchers |= {
                watcher for each in related for watcher in each.watchers if watcher.created < self.created
            }

    def nodes(self, changes: Changes) -> list[Node]:
        """The carried parts of a state. What has no value yet is zero."""
        read = Reader(changes)
        return [node for cell, abstract in self.types.items() for node in self._nodes(abstract, read(cell), read)]

    def _nodes(self, abstract: AbstractType, value: Any, read: Reader) -> list[Node]:
        if abstract.tag == "number":
            number = lift(False if value is UNSET else value)
            paths = paths_of(number, abstract.kind) if len(abstract.types) > 1 and abstract.has_paths else None
            return [*cast(with_types(number, abstract.types), abstract.kind).parts, *(paths or ())]
        if abstract.tag == "tensor":
            tensor = (
                tensors.zeros(abstract.shape, abstract.kind)
                if value is UNSET
                else tensors.converted(value, abstract.kind)
            )
            parts = tensor.stored().arrays if abstract.stored else [n for item in tensor.elements() for n in item.parts]
            if lower_kind(abstract.types, abstract.kind):
                return [is_below(abstract.kind if value is UNSET else value.kind, abstract.kind), *parts]
            return list(parts)
        if abstract.tag == "packed":
            packed = self._packed(value, abstract, read)
            if packed.wrap is not abstract.value or shared(abstract.kind, packed.tensor.kind) is not abstract.kind:
                raise Unsupported("a long list holds items of different types", "Make them all of one type")
            rows = long_lists.resized(packed.tensor, abstract.shape, abstract.kind).stored().arrays
            highest = [long_lists.has_highest(packed, abstract.kind)] if len(abstract.types) > 1 else []
            return [packed.length, *rows, *highest]
        if abstract.tag == "optional":
            return [optional(value)[0], *self._nodes(abstract.parts[0], optional(value)[1], read)]
        if abstract.tag == "same":
            return []
        flat = flatten(value, read)
        values = flat[1] if flat else [UNSET] * len(abstract.parts)
        return [
            node for inner, part in zip(abstract.parts, values, strict=True) for node in self._nodes(inner, part, read)
        ]

    def install(self, source: Source, iteration: Node | None, ended: bool) -> None:
        """Set the cells from nodes in the order of `nodes`. `iteration` counts those before now, if it is uniform."""
        made: dict[AbstractType, Box] = {}
        for cell, abstract in self.types.items():
            cell.set(self._rebuild(abstract, source, iteration, ended, made))
        for abstract, box in made.items():
            box.add_aliases(filter(None, (made.get(a) if isinstance(a, AbstractType) else a for a in abstract.aliases)))
            box.watchers |= abstract.watchers

    def _rebuild(
        self, abstract: AbstractType, source: Source, iteration: Node | None, ended: bool, made: dict[AbstractType, Box]
    ) -> Any:
        def parts() -> list[Node]:
            return [source(abstract) for _ in range(width(abstract.kind))]

        if abstract.tag == "number":
            number = from_parts(abstract.kind, parts(), abstract.python)
            told_apart = len(abstract.types) > 1 and abstract.has_paths
            return with_types(
                number, abstract.types, Paths(source(CONDITION), source(CONDITION)) if told_apart else None
            )
        kind = abstract.kind
        if abstract.tag == "tensor" and (lower := lower_kind(abstract.types, kind)):
            kind = mixed_kind(kind, lower, source(CONDITION))
        if abstract.tag == "tensor" and abstract.stored:
            return Stored(abstract.shape, kind, tuple(parts()))
        if abstract.tag == "tensor":
            items = [from_parts(abstract.kind, parts()) for _ in tensors.indices(abstract.shape)]
            return Unrolled(abstract.shape, items, kind)
        if abstract.tag == "packed":
            length = self.lengths[abstract] = self._length_now(abstract, source(abstract), iteration, ended)
            rows = Stored(abstract.shape, abstract.kind, tuple(parts()))
            types = long_lists.several(abstract.types)
            return PackedList(
                rows, length, abstract.value, abstract.python, types, source(CONDITION) if types else None
            )
        if abstract.tag == "optional":
            return Either(source(abstract), None, self._rebuild(abstract.parts[0], source, iteration, ended, made))
        if abstract.tag == "same":
            return abstract.value
        value = unflatten(
            abstract.value, [self._rebuild(part, source, iteration, ended, made) for part in abstract.parts]
        )
        if box := box_of(value):
            made[abstract] = box
        return value

    def _length_now(self, abstract: AbstractType, carried: Node, iteration: Node | None, ended: bool) -> Node:
        init = self.init_lengths[abstract]
        most = abstract.shape[0] - (0 if ended else abstract.growth)
        if carried.constant:
            return ops.clamp(carried, 0, most)
        if abstract.varying or iteration is None:
            if self.iterations is None and not ended:
                why = f"A loop that appends to a list needed more than the limit of {LONGEST_LIST:,} iterations"
                past_limit(ops.compare(Op.LT, const(most), carried), why)
            return ops.clamp(carried, init.low, most)
        return ops.clamp(ops.add(init, ops.mul(iteration, const(abstract.growth))), 0, most)
