"""Merge the values and the state of two paths."""

import functools
import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ..ir import loops, ops
from ..ir.nodes import Node, const
from ..program import Fatal, Unsupported
from ..values import kinds, long_lists, mixed, scalars, tensors
from ..values.objects import Array, Dict, Either, Instance, List, MaskedList, PackedList, is_number
from ..values.scalars import NUMBERS, Scalar, fold, lift, where
from ..values.state import STATE, UNSET, Box, Cell, Changes, Poison, as_of, is_literal
from ..values.tensors import Stored, Tensor

Branch = Callable[[Node, Callable[[], Any], Callable[[], Any]], Any]
"""Traces an `if`. A merged object needs one later, to pass a write on to whichever object it is."""


@dataclass
class Reader:
    """Reads cells as they are after some changes."""

    changes: Changes

    def __call__(self, cell: Cell) -> Any:
        return self.changes.get(cell, cell.value)


def same(a: Any, b: Any) -> bool:
    """Whether two values are interchangeable."""
    if a is b:
        return True
    if type(a) is not type(b):
        return False
    if isinstance(a, Scalar):
        return a.kind is b.kind and all(getattr(a, name) == getattr(b, name) for name in Scalar.__slots__)
    if isinstance(a, NUMBERS):
        return is_literal(a) and is_literal(b) and repr(a) == repr(b)
    if isinstance(a, tuple):
        return len(a) == len(b) and all(map(same, a, b))
    return isinstance(a, str | range | Poison) and a == b


def optional(value: Any) -> tuple[Node, Any]:
    """Where a value is None, and what it is elsewhere."""
    if isinstance(value, Either) and value.yes is None:
        return value.condition, value.no
    return const(value is None), UNSET if value is None else value


def box_of(value: Any) -> Box | None:
    return value.box if isinstance(value, Array) else value if isinstance(value, Box) else None


def flatten(value: Any, read: Reader) -> tuple[tuple[Any, ...], list[Any]] | None:
    """A composite value's structure and parts. Values of one structure merge part by part."""
    if isinstance(value, tuple):
        return (type(value), len(value)), list(value)
    if type(value) is dict:
        return (dict, tuple(value)), list(value.values())
    if isinstance(value, Array):
        base = read(value.box)
        if isinstance(base, Tensor) and value.labels is None:
            STATE.reordered |= not value.is_contiguous()  # its copy is
            return (Array, value.shape), [value.view_of(base)]
    if isinstance(value, List | Dict | Instance):
        return (type(value), value.variety), [read(value)]
    return None


def unflatten(structure: tuple[Any, ...], parts: list[Any]) -> Any:
    cls = structure[0]
    if issubclass(cls, tuple):
        return tuple.__new__(cls, parts)
    if cls is dict:
        return dict(zip(structure[1], parts, strict=True))
    if isinstance(parts[0], Poison):
        return parts[0]
    if cls is Array:
        return Array.of(parts[0])
    return cls(parts[0], variety=structure[1])


def alias_one_of(copy: Any, originals: tuple[Any, ...], conditions: tuple[Node, ...] | None, branch: Branch) -> None:
    """Make a copy act as one of several objects. With no conditions to say which, a write invalidates them all."""
    if (box := box_of(copy)) is None:
        return
    sources = [source for source in map(box_of, originals) if source]
    box.add_aliases([alias for source in sources for alias in (source, *source.may_alias)])
    if conditions is None:
        return

    def write_through(old: Any, new: Any) -> None:
        def attempt(k: int) -> None:
            change = functools.partial(_repeat_change, originals[k], old, new)
            branch(conditions[k] if k + 1 < len(originals) else const(True), change, lambda: attempt(k + 1))

        attempt(0)

    box.originals = {each for source in sources for each in (source, *source.originals)}
    box.write_through = write_through


def _repeat_change(original: Any, old: Any, new: Any) -> None:
    """The parts that did not change stay the original's own objects."""
    if isinstance(original, Array):
        return original.assign(new)
    own = original.value
    if type(old) is type(new) is type(own) is dict:
        new = {key: own[key] if key in old and part is old[key] else part for key, part in new.items()}
    elif type(old) is type(new) is type(own) is tuple and len(old) == len(own):
        new = tuple(own[k] if k < len(old) and part is old[k] else part for k, part in enumerate(new))
    original.write(new)


def choose_tensor(condition: Node, a: Tensor, b: Tensor) -> Tensor:
    kind = kinds.shared(a.kind, b.kind)
    alike = kinds.definite(a.kind) is kinds.definite(b.kind)
    if lower := scalars.lower_kind(mixed.array_types(a.kind) | mixed.array_types(b.kind), kind):
        kind = kinds.mixed(kind, lower, ops.select(condition, *(kinds.is_below(t.kind, kind) for t in (a, b))))
    if alike and (isinstance(a, Stored) or isinstance(b, Stored)) and a.size > tensors.TINY:
        pairs = zip(a.stored().arrays, b.stored().arrays, strict=True)
        return Stored(a.shape, kind, tuple(loops.choose(condition, p, q) for p, q in pairs))
    return tensors.derived(a.shape, kind, lambda i: where(condition, a.at(i), b.at(i)), [a, b])


class Merger:
    """Merges what holds where a condition is true with what holds where it is false."""

    def __init__(self, condition: Node, yes: Changes, no: Changes, branch: Branch) -> None:
        self.branch = branch
        self.condition, self.yes, self.no = condition, yes, no
        self.made: dict[tuple[int, int], Any] = {}

    def state(self) -> Changes:
        yes, no = Reader(self.yes), Reader(self.no)
        return {cell: self.contents(type(cell), yes(cell), no(cell)) for cell in self.yes | self.no}

    def contents(self, owner: type, a: Any, b: Any) -> Any:
        if a is UNSET or b is UNSET or same(a, b):
            return b if a is UNSET else a
        if isinstance(a, Poison) or isinstance(b, Poison):
            return a if isinstance(a, Poison) else b
        if owner is List and not (isinstance(a, tuple) and isinstance(b, tuple) and len(a) == len(b)):
            try:
                return self._masked_list(a, b) if MaskedList in (type(a), type(b)) else self._lists(a, b)
            except Unsupported:
                return self._masked_list(a, b)
        merged = self.value(a, b)
        if issubclass(owner, Box) and isinstance(merged, Either):
            return Poison("a container has different keys or items on different paths")
        return merged

    def value(self, a: Any, b: Any) -> Any:
        if same(a, b) or isinstance(a, Poison):
            return a
        if isinstance(b, Poison):
            return b
        if is_number(a) and is_number(b):
            return fold(scalars.merged(self.condition, lift(a), lift(b)))
        if isinstance(a, Tensor) and isinstance(b, Tensor):
            try:
                return choose_tensor(self.condition, a, b)
            except Fatal:
                raise
            except Unsupported as error:
                return Poison(error.why, error.remedy)
        (no_a, some_a), (no_b, some_b) = optional(a), optional(b)
        if some_a is not a or some_b is not b:
            some = self.contents(Cell, some_a, some_b)
            return some if isinstance(some, Poison) else Either(ops.select(self.condition, no_a, no_b), None, some)
        if (id(a), id(b)) not in self.made:
            self.made[id(a), id(b)] = a, b, self._composite(a, b)
        return self.made[id(a), id(b)][2]

    def _composite(self, a: Any, b: Any) -> Any:
        left, right = flatten(a, Reader(self.yes)), flatten(b, Reader(self.no))
        if left is None or right is None or left[0] != right[0]:
            return Either(self.condition, a, b)
        if box_of(a) is None:
            return unflatten(left[0], [self.value(p, q) for p, q in zip(left[1], right[1], strict=True)])
        merged = unflatten(left[0], [self.contents(type(box_of(a)), left[1][0], right[1][0])])
        # An object made in one arm has no value here, and no other name that could show a change.
        older = all(box and box.value is not UNSET for box in (box_of(a), box_of(b)))
        alias_one_of(merged, (a, b), (self.condition, ops.logical_not(self.condition)) if older else None, self.branch)
        return merged

    def _masked_list(self, a: Any, b: Any) -> MaskedList | Poison:
        if PackedList in (type(a), type(b)):
            return Poison("a list holds items of different types or shapes on different paths")
        p, q = (side.entries if isinstance(side, MaskedList) else [(const(True), v) for v in side] for side in (a, b))
        shared = sum(1 for _ in itertools.takewhile(lambda pair: same(*pair), zip(p, q, strict=False)))
        tails = (p[shared:], self.condition), (q[shared:], ops.logical_not(self.condition))
        return MaskedList(
            (*p[:shared], *((ops.logical_and(side, when), v) for tail, side in tails for when, v in tail))
        )

    def _lists(self, a: Any, b: Any) -> PackedList:
        with as_of(self.yes):
            a = a and long_lists.pack(a)
        with as_of(self.no):
            b = long_lists.pack(b, a)
        a = long_lists.pack(a, b)
        if a.wrap is not b.wrap:
            raise Unsupported("a list holds different types on different paths")
        shape = (max(a.tensor.shape[0], b.tensor.shape[0]), *a.tensor.shape[1:])
        p, q = (long_lists.resized(side.tensor, shape, kinds.shared(a.tensor.kind, b.tensor.kind)) for side in (a, b))
        length = ops.select(self.condition, a.length, b.length)
        types = long_lists.several(long_lists.types_in(a) | long_lists.types_in(b))
        highest = ops.select(self.condition, *(long_lists.has_highest(side, p.kind) for side in (a, b)))
        return PackedList(choose_tensor(self.condition, p, q), length, a.wrap, a.python and b.python, types, highest)
