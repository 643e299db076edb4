"""What a rolled loop carries from turn to turn.

The body is traced until the *form* of every cell that it changes is stable: which parts stay the same, and the kinds
and shapes of the rest. A form turns a value into a list of nodes, and such a list back into a value.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from ..ir import ops
from ..ir.nodes import Node, const
from ..program import Unsupported
from ..values import long_lists, tensors
from ..values.objects import Either, List, Packed, is_number
from ..values.scalars import as_mixed, cast, from_parts, lift, may_be_python, widest
from ..values.state import UNSET, Box, Cell, Changes, Poison, as_of
from ..values.tensors import Items, Shape, Stored, Tensor
from .flow import fail
from .merging import Reader, box_of, optional, put_together, same, take_apart

IN_REGISTERS = 16
"""Arrays up to this size are carried as separate numbers."""
LONGEST_LIST = 4096
"""The room in a list that grows in a `while` loop."""
UNSTEADY = Poison("a variable changes its type or shape from one turn of a loop to the next")

Source = Callable[["Form"], Node]
"""Gives the next node of a value that is being rebuilt."""


@dataclass(eq=False)
class Form:
    """`tag` is "same" (as `value`), "number", "tensor", "packed", "optional" or "parts" (of the outline `value`)."""

    tag: str
    value: Any = None
    kind: str = "b"
    python: bool = True
    mixed: bool = False
    varying: bool = False
    shape: Shape = ()
    stored: bool = False
    parts: list[Form] = field(default_factory=list)
    aliases: set[Box | Form] = field(default_factory=set)
    """For a mutable object: older boxes, and other carried objects, that it may be."""
    watchers: set[Box] = field(default_factory=set)
    growth: int = 0
    """For a packed list: the most that a turn adds. It adds exactly that unless `varying`."""

    def key(self) -> tuple[Any, ...]:
        outline = id(self.value) if self.tag == "same" else self.value
        numbers = self.kind, self.python, self.mixed, self.varying, self.shape, self.stored, self.growth
        return self.tag, outline, numbers, len(self.aliases), len(self.watchers), [part.key() for part in self.parts]


def _length(contents: Any) -> Node:
    return contents.length if isinstance(contents, Packed) else const(len(contents))


def _may_be_none(form: Form, value: Any) -> bool:
    return optional(value)[1] is not value or (form.tag == "same" and optional(form.value)[1] is not form.value)


class Carried:
    """The forms of the cells that one loop changes. `born` separates older cells from the body's own."""

    def __init__(self, born: int, turns: int | None) -> None:
        self.born, self.turns = born, turns
        self.passes = 0
        self.forms: dict[Cell, Form] = {}
        self.lengths: dict[Form, Node] = {}  # of each packed list at the start of the traced turn
        self.first_lengths: dict[Form, Node] = {}
        self._boxes: list[tuple[Form, Box]] = []

    def widen(self, end: Changes) -> bool:
        """Make room for the state at the end of a turn; the cells hold the state before the loop. True if it grew."""
        before = [form.key() for form in self.forms.values()]
        self.passes += 1
        for cell in end:
            if cell.born < self.born and cell not in self.forms:
                self.forms[cell] = Form("same", cell.value)
        for cell, form in self.forms.items():
            self._widen(form, end.get(cell, cell.value), Reader(end), isinstance(cell, List))
        for changes in ({}, end):
            self._boxes = []
            for cell, form in self.forms.items():
                self._find_boxes(form, changes.get(cell, cell.value), Reader(changes))
            self._note_aliases()
        return before != [form.key() for form in self.forms.values()]

    def _widen(self, form: Form, value: Any, read: Reader, listed: bool = False) -> None:
        if value is UNSET or (form.tag == "same" and (isinstance(form.value, Poison) or same(form.value, value))):
            return
        if form.tag != "optional" and not (form.tag == "same" and form.value is UNSET) and _may_be_none(form, value):
            inner = replace(form)
            inner.value = optional(form.value)[1] if form.tag == "same" else form.value
            form.tag, form.value, form.parts, form.aliases = "optional", None, [inner], set()
            form.varying = True
        if form.tag == "optional":
            return self._widen(form.parts[0], optional(value)[1], read)
        try:
            if form.tag == "same":
                if form.value is UNSET and isinstance(value, Either) and value.yes is None:
                    form.value = None
                    return self._widen(form, value, read)
                if form.value is UNSET and (value is None or isinstance(value, int | str)):
                    form.value = value
                    return
                first = form.value
                self._open(
                    form, value if first is UNSET else first, read if first is UNSET else Reader({}), first is UNSET
                )
                if listed:
                    self.lengths[form] = self.first_lengths[form] = _length(value if first is UNSET else first)
                    if first is UNSET and not self.lengths[form].constant:
                        raise Unsupported(UNSTEADY.why)
            self._include(form, value, read, listed)
        except Unsupported:
            form.tag, form.value, form.parts = "same", value if isinstance(value, Poison) else UNSTEADY, []

    def _open(self, form: Form, value: Any, read: Reader, fresh: bool) -> None:
        """Turn "same" into the narrowest form that lets the value change."""
        if is_number(value):
            form.tag, form.value = "number", None
            self._include(form, value, read, False)
        elif isinstance(value, Tensor):
            form.tag, form.value, form.shape, form.kind = "tensor", None, value.shape, value.kind
        elif isinstance(value, Packed):
            self._make_packed(form, value)
        elif apart := take_apart(value, read):
            form.tag, form.value = "parts", apart[0]
            form.parts = [Form("same", UNSET if fresh else part) for part in apart[1]]
        else:
            raise Unsupported(UNSTEADY.why)

    @staticmethod
    def _make_packed(form: Form, like: Packed) -> None:
        form.tag, form.value, form.parts = "packed", like.wrap, []
        form.shape, form.kind, form.python = like.tensor.shape, like.tensor.kind, like.python

    def _include(self, form: Form, value: Any, read: Reader, listed: bool) -> None:
        resized = isinstance(value, Packed) or (isinstance(value, tuple) and len(value) != len(form.parts))
        if listed and resized and form.tag == "parts":
            self._make_packed(form, self._packed(value, None, read))
        if form.tag == "number" and is_number(value):
            number = lift(value)
            form.kind, form.python = widest(form.kind, number.kind), form.python and number.python
            form.mixed |= may_be_python(value)
            form.varying |= form.kind != "i" or number.node.varying
        elif form.tag == "tensor" and isinstance(value, Tensor) and value.shape == form.shape:
            form.kind = widest(form.kind, value.kind)
            form.stored |= value.size > IN_REGISTERS or (isinstance(value, Stored) and value.size > tensors.TINY)
        elif form.tag == "packed" and isinstance(value, tuple | Packed):
            self._include_list(form, self._packed(value, form, read))
        elif form.tag == "parts" and (apart := take_apart(value, read)) and apart[0] == form.value:
            before = form.key()
            for inner, part in zip(form.parts, apart[1], strict=True):
                self._widen(inner, part, read, isinstance(value, List))
            if listed and self.passes > 2 and form.key() != before and all(map(is_number, value)):
                # A queue hands its changes on by one place a pass, so its numbers are widened together.
                for inner in form.parts:
                    for part in value:
                        self._widen(inner, part, read)
        else:
            raise Unsupported(UNSTEADY.why)

    @staticmethod
    def _packed(value: Any, form: Form | None, read: Reader) -> Packed:
        if isinstance(value, Packed):
            return value
        if value is UNSET or not value:
            if form is None:
                raise Unsupported(UNSTEADY.why)
            return Packed(tensors.zeros((0, *form.shape[1:]), form.kind), const(0), form.value, form.python)
        with as_of(read.changes):
            return long_lists.pack(value)

    def _include_list(self, form: Form, end: Packed) -> None:
        if end.wrap is not form.value or end.tensor.shape[1:] != form.shape[1:]:
            raise Unsupported(UNSTEADY.why)
        start, first = self.lengths[form], self.first_lengths[form]
        added = ops.sub(end.length, start)
        if end.length.constant and not start.constant:
            raise Unsupported(UNSTEADY.why)  # rebuilt, not grown
        growth = added.attr if added.constant else end.length.high - start.high
        if growth < 0 or end.length.low < first.low or (form.stored and growth > form.growth and form.varying):
            raise Unsupported(UNSTEADY.why)
        form.varying |= not added.constant or (form.stored and growth != form.growth) or self.turns is None
        form.growth, form.stored = max(form.growth, growth), True
        room = first.high + form.growth * (LONGEST_LIST if self.turns is None else self.turns)
        form.shape = (max(room, form.shape[0]), *form.shape[1:])
        form.kind, form.python = widest(form.kind, end.tensor.kind), form.python and end.python

    def _find_boxes(self, form: Form, value: Any, read: Reader) -> None:
        if form.tag == "optional":
            self._find_boxes(form.parts[0], optional(value)[1], read)
        if form.tag == "parts" and (apart := take_apart(value, read)):
            if box := box_of(value):
                self._boxes.append((form, box))
            for inner, part in zip(form.parts, apart[1], strict=False):
                self._find_boxes(inner, part, read)

    def _note_aliases(self) -> None:
        for form, box in self._boxes:
            related = {box, *box.twins}
            form.aliases |= {other for other in related if other.born < self.born}
            form.aliases |= {other for other, its in self._boxes if other is not form and its in related}
            form.watchers |= {watcher for each in related for watcher in each.watchers if watcher.born < self.born}

    def nodes(self, changes: Changes) -> list[Node]:
        """The carried parts of a state. What has no value yet is zero."""
        read = Reader(changes)
        return [node for cell, form in self.forms.items() for node in self._nodes(form, read(cell), read)]

    def _nodes(self, form: Form, value: Any, read: Reader) -> list[Node]:
        if form.tag == "number":
            return list(cast(lift(False if value is UNSET else value), form.kind).parts)
        if form.tag == "tensor":
            tensor = tensors.zeros(form.shape, form.kind) if value is UNSET else tensors.converted(value, form.kind)
            return (
                list(tensor.stored().arrays) if form.stored else [n for item in tensor.elements() for n in item.parts]
            )
        if form.tag == "packed":
            packed = self._packed(value, form, read)
            if packed.wrap is not form.value or widest(form.kind, packed.tensor.kind) != form.kind:
                raise Unsupported("a long list holds items of different types", "Make them all of one type")
            return [packed.length, *long_lists.resized(packed.tensor, form.shape, form.kind).stored().arrays]
        if form.tag == "optional":
            return [optional(value)[0], *self._nodes(form.parts[0], optional(value)[1], read)]
        if form.tag == "same":
            return []
        apart = take_apart(value, read)
        parts = apart[1] if apart else [UNSET] * len(form.parts)
        return [node for inner, part in zip(form.parts, parts, strict=True) for node in self._nodes(inner, part, read)]

    def install(self, source: Source, turn: Node | None, ended: bool) -> None:
        """Set the cells from nodes in the order of `nodes`. `turn` counts the turns before now, if that is uniform."""
        made: dict[Form, Box] = {}
        for cell, form in self.forms.items():
            cell.set(self._rebuild(form, source, turn, ended, made))
        for form, box in made.items():
            box.entangle(filter(None, (made.get(a) if isinstance(a, Form) else a for a in form.aliases)))
            box.watchers |= form.watchers

    def _rebuild(self, form: Form, source: Source, turn: Node | None, ended: bool, made: dict[Form, Box]) -> Any:
        width = range(2 if form.kind == "c" else 1)
        if form.tag == "number":
            return as_mixed(from_parts(form.kind, [source(form) for _ in width], form.python), form.mixed)
        if form.tag == "tensor" and form.stored:
            return Stored(form.shape, form.kind, tuple(source(form) for _ in width))
        if form.tag == "tensor":
            items = [from_parts(form.kind, [source(form) for _ in width]) for _ in tensors.indices(form.shape)]
            return Items(form.shape, items, form.kind)
        if form.tag == "packed":
            length = self.lengths[form] = self._length_now(form, source(form), turn, ended)
            rows = Stored(form.shape, form.kind, tuple(source(form) for _ in width))
            return Packed(rows, length, form.value, form.python)
        if form.tag == "optional":
            return Either(source(form), None, self._rebuild(form.parts[0], source, turn, ended, made))
        if form.tag == "same":
            return form.value
        value = put_together(form.value, [self._rebuild(part, source, turn, ended, made) for part in form.parts])
        if box := box_of(value):
            made[form] = box
        return value

    def _length_now(self, form: Form, carried: Node, turn: Node | None, ended: bool) -> Node:
        first = self.first_lengths[form]
        most = form.shape[0] - (0 if ended else form.growth)
        if carried.constant:
            return ops.clamp(carried, 0, most)
        if form.varying or turn is None:
            if self.turns is None and not ended:
                fail(ops.compare("lt", const(most), carried))
            return ops.clamp(carried, first.low, most)
        return ops.clamp(ops.add(first, ops.mul(turn, const(form.growth))), 0, most)
