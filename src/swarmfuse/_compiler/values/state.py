"""All mutable state of a trace lives in cells, whose writes are journalled so that they can be undone."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from .. import context
from ..ir.nodes import Table
from ..program import Fatal, Unsupported
from .kinds import Mixed

HOOKS: dict[str, Callable[[Any], None]] = {}
"""Checks that tell the user, and so need the stages above. "overflow" takes the condition that a Python int has
outgrown 64 bits, and "mixed" the new contents of an array of a `Mixed` kind."""

UNSET: Any = type("Unset", (), {})()
"""The value of a cell that has none on this path."""


@dataclass(frozen=True)
class Poison:
    """A value that could not be followed. Only using it is an error."""

    why: str
    remedy: str = "Give it one type and shape on every path, and copy arrays before changing them"


class Opaque:
    """A value that the kernel does not have. Unlike a `Poison`, it may be kept in variables and passed on."""

    def __init__(self, why: str, remedy: str) -> None:
        self.why, self.remedy = why, remedy


LONG_TABLE = 1 << 14
STALE = Poison("an array or list is used after a change made through a name that may or may not refer to it")
COPIED = "an item of a long list, or one chosen by a computed index"


class TraceState(context.TraceLocal):
    """This thread's trace."""

    def __init__(self) -> None:
        self.journal: list[tuple[Cell, Any]] = []
        self.cells = 0
        self.steps = 0
        self.reordered = (
            False  # whether an array that is not in C order has been read; NumPy's results may inherit that
        )
        self.reads: list[set[Cell]] = []  # each open `reading` block's findings
        # Both are keyed by id, and hold the object so that the id stays its own.
        self.literals: dict[int, object] = {}
        self.memo: dict[object, Any] = {}
        self.tables: dict[int, tuple[object, Any]] = {}


STATE = context.register(TraceState())


def mark_literal(value: Any) -> Any:
    """Note that a number follows from the source text alone, so it may be printed into the kernel."""
    if not isinstance(value, int):
        STATE.literals[id(value)] = value
    return value


def table_of(values: NDArray[Any], whole: bool) -> Table:
    """Long tables with the same bits are one, as when `xy[0]` is written twice. Short ones may be equal by chance."""
    if values.size < LONG_TABLE:
        return Table(values, whole)
    table = Table(values, whole)
    first: Table = STATE.memo.setdefault((table_of, whole, table.digest), table)
    return first


def is_literal(value: object) -> bool:
    return isinstance(value, int) or id(value) in STATE.literals


class Cell:
    """A variable, or the contents of an object. The value itself is immutable."""

    def __init__(self, value: Any = UNSET) -> None:
        self.value = value
        self.created = STATE.cells  # how many cells are older
        STATE.cells += 1

    def note_read(self) -> None:
        for found in STATE.reads:
            found.add(self)

    def set(self, value: Any) -> None:
        STATE.journal.append((self, self.value))
        self.value = value


class Box(Cell):
    """A mutable object. `may_alias` holds the boxes that may be the same object, depending on the point."""

    def __init__(self, value: Any, frozen: str = "", variety: Any = None) -> None:
        super().__init__(value if frozen else UNSET)
        self.frozen = frozen  # what it is, if it must not change
        self.variety = variety  # an instance's class, a defaultdict's factory, or a deque's class and longest length
        self.any_order = STATE.reordered  # for an array: NumPy may have laid it out in another order than C's
        self.may_alias: set[Box] = set()
        self.watchers: set[Box] = set()  # lists that hold it, and keep only a copy once they are packed
        self.originals: set[Box] = set()  # if it stands for one of a few objects, those
        self.write_through: Callable[[Any, Any], None] | None = (
            None  # and how to repeat a change (old, new) on the right one
        )
        if not frozen:
            self.set(value)

    def read(self) -> Any:
        self.note_read()
        return usable(self.value)

    def write(self, value: Any) -> None:
        for box in (self, *self.may_alias):
            if box.frozen:
                error = Unsupported if box.frozen == COPIED else Fatal
                raise error(f"it changes {box.frozen}", "Change a copy made inside the function")
        if type(getattr(value, "kind", None)) is Mixed:
            HOOKS["mixed"](value)
        invalidated = self.may_alias
        if self.write_through and not any(isinstance(box.value, Poison) for box in self.originals):
            self.write_through(self.value, value)
            invalidated = self.may_alias - self.originals
        for alias in invalidated:
            if alias.value is not UNSET and alias.value is not STALE:
                alias.set(STALE)
        for watcher in self.watchers.union(*(alias.watchers for alias in self.may_alias)):
            if not isinstance(watcher.value, tuple | Poison) and watcher.value is not UNSET:
                watcher.set(STALE)
        self.set(value)

    def add_aliases(self, others: Iterable[Box]) -> None:
        for other in others:
            if other is not self:
                self.may_alias.add(other)
                other.may_alias.add(self)


def usable(value: Any) -> Any:
    if isinstance(value, Poison | Opaque):
        raise Unsupported(value.why, value.remedy)
    return value


def held(value: Any) -> Any:
    """The value of a variable, which need not be of any use yet."""
    return value if isinstance(value, Opaque) else usable(value)


Changes = dict[Cell, Any]


def changes_since(mark: int) -> Changes:
    return {cell: cell.value for cell, _ in STATE.journal[mark:]}


@contextmanager
def as_of(changes: Changes) -> Iterator[None]:
    """Look at the cells as they are after some changes."""
    now = {cell: cell.value for cell in changes}
    for cell, value in changes.items():
        cell.value = value
    try:
        yield
    finally:
        for cell, value in now.items():
            cell.value = value


@contextmanager
def reading() -> Iterator[set[Cell]]:
    """Collect the cells that a block reads."""
    STATE.reads.append(set())
    try:
        yield STATE.reads[-1]
    finally:
        STATE.reads.pop()


def undo(mark: int) -> None:
    journal = STATE.journal
    while len(journal) > mark:
        cell, value = journal.pop()
        cell.value = value
