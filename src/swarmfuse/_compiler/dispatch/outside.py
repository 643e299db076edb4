"""Assignments to variables from outside the function: globals, closure cells, attributes and items.

A kernel keeps no state between points, so only those compile that cannot make one call differ from the next:

- a *call counter*, an integer that grows by the same amount at every point and is used for nothing else;
- *lazy initialisation*, a static value that the first call sets and later calls leave alone;
- a variable that has its old value again when the call ends.

The first assignment to a variable starts the trace again, with a cell that stands for it from the beginning.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from .. import context
from ..control import flow
from ..control.merging import same
from ..program import COMPILER, Fatal, Unsupported, Variable
from ..values.objects import Dict, List
from ..values.state import Cell, Opaque
from . import folding
from .guards import CAPTURES, MISSING

MOST_VARIABLES = 16
_REMEDY = "Keep no state between calls, and use local variables; `callback` can follow the search"


@dataclass(eq=False)
class Assigned:
    """A variable that the function assigns."""

    variable: Variable
    counts: bool
    refusal: Fatal
    """What to say if the assignment turns out to matter."""


class NewVariable(Fatal):
    """Asks for the trace to start again, knowing of an assignment."""

    def __init__(self, variable: Variable, counts: bool, why: str) -> None:
        super().__init__(why, _REMEDY)
        self.assigned = Assigned(variable, counts, self)


class Count(Opaque):
    """The value of a call counter: whatever it was when the call began, plus `added`."""

    def __init__(self, added: int = 0, family: dict[int, Count] | None = None) -> None:
        super().__init__(
            "it uses its count of calls for more than counting",
            "Limit the search with `max_evals`, and follow it with `callback`",
        )
        self.added = added
        self.family = {0: self} if family is None else family  # equal counts are one object, so that paths merge

    def plus(self, step: int) -> Count:
        added = self.added + step
        return self.family.setdefault(added, Count(added, self.family))


class _Outside(context.TraceLocal):
    def __init__(self) -> None:
        self.cells: dict[Cell, Assigned] = {}


_OUTSIDE = context.register(_Outside())


def counted(name: str, a: Any, b: Any) -> Count | None:
    """The result of an operator that adds a constant to a counter, or None for any other."""
    a, b = (b, a) if name == "add" and isinstance(b, Count) else (a, b)
    if isinstance(a, Count) and type(b) is int and name in ("add", "sub"):
        return a.plus(b if name == "add" else -b)
    return None


def follow(known: list[Assigned]) -> None:
    """At the start of a trace, give each variable its cell."""
    for each in known:
        CAPTURES.pin_identity(each.variable.holder)
    for each in known:
        variable = each.variable
        start = Count() if each.counts else CAPTURES.read(variable.holder, _read_variable, variable)
        CAPTURES.variables[id(variable.holder), variable.key] = cell = Cell(start)
        _OUTSIDE.cells[cell] = each
    for cell, each in _OUTSIDE.cells.items():
        assign(each.variable, cell.value, "")


def _read_variable(_: object, variable: Variable) -> Any:
    return variable.get(MISSING)


def _mirror(variable: Variable, value: Any) -> None:
    """Show an item's new value in the proxy of its container."""
    proxy = CAPTURES.proxy(variable.holder)
    if isinstance(proxy, Dict) and value is not MISSING:
        proxy.set(proxy.read() | {variable.key: value})
    elif isinstance(proxy, List):
        proxy.set(tuple(value if k == variable.key else item for k, item in enumerate(proxy.read())))


def assign(variable: Variable, value: Any, why: str) -> None:
    """Assign within the trace only. `why` describes the assignment, for the case that it does not compile."""
    if (cell := CAPTURES.variables.get((id(variable.holder), variable.key))) is None:
        old = variable.get(None)
        raise NewVariable(variable, type(old) is type(value) is int and old != value, why)
    cell.set(value)
    if variable.mirrored:
        _mirror(variable, value)


def put_item(owner: List | Dict, key: Any, value: Any) -> bool:
    """`owner[key] = value` for a captured container, if the key is plain. Says whether it was."""
    original = next((held for held, proxy in CAPTURES.proxies.values() if proxy is owner), None)
    if isinstance(original, list) and type(key) is int and -len(original) <= key < len(original):
        key %= len(original)
    elif not isinstance(original, dict) or not _is_plain_key(key):
        return False
    assign(Variable(original, key, mirrored=True), value, f"it changes {owner.frozen}")
    return True


def _is_plain_key(key: Any) -> bool:
    return all(map(_is_plain_key, key)) if type(key) is tuple else isinstance(key, str | int | float | None)


def settled(call: Callable[[], Any]) -> tuple[Any, tuple[Variable, ...]]:
    """The value of a call that is like all later ones, and the counters that it adds to."""
    errors, flags, starts = flow.FLOW.errors, flow.FLOW.flags, {cell: cell.value for cell in _OUTSIDE.cells}
    value = call()
    if changed := _changed(starts):
        for cell in changed:
            starts[cell] = _frozen(cell)
        for cell, each in _OUTSIDE.cells.items():
            if each.counts and cell not in changed and isinstance(cell.value, Count):
                starts[cell] = cell.value
            assign(each.variable, starts[cell], "")
        flow.FLOW.path, flow.FLOW.errors, flow.FLOW.flags = (), errors, flags
        value = call()
        for cell in _changed(starts):
            each = _OUTSIDE.cells[cell]
            if not each.counts and type(starts[cell]) is type(cell.value) is int:  # the first call made the counter
                each.counts = True
                raise each.refusal
            raise _refusal(each)
    for each in _OUTSIDE.cells.values():
        if not each.variable.mirrored and _has_proxy(each.variable.holder):
            raise _refusal(each)  # it is also reached through `vars`
    return value, tuple(each.variable for cell, each in _OUTSIDE.cells.items() if isinstance(cell.value, Count))


def _has_proxy(holder: object) -> bool:
    return isinstance(CAPTURES.proxies.get(id(holder), (None, None))[1], Dict)


def _changed(starts: dict[Cell, Any]) -> list[Cell]:
    def counts_on(old: Any, new: Any) -> bool:
        return isinstance(old, Count) and isinstance(new, Count) and old.family is new.family

    return [cell for cell, old in starts.items() if not (same(old, cell.value) or counts_on(old, cell.value))]


def _frozen(cell: Cell) -> Any:
    """A static value as later calls find it: data from outside, which they may not change."""
    value = cell.value
    if not type(value).__module__.startswith(COMPILER) and not isinstance(value, tuple):
        return value
    try:
        return CAPTURES.proxy(folding.Concretiser().of(value))
    except (folding.NotStatic, Unsupported):
        raise _refusal(_OUTSIDE.cells[cell]) from None


def _refusal(each: Assigned) -> Fatal:
    error = Fatal(each.refusal.why, each.refusal.remedy)
    error.places = each.refusal.places
    return error


def uncounted(call: Callable[[], Any], what: str) -> Any:
    """Trace something that Python runs less often than the trace does, so that it must not count its calls."""
    before = [cell.value for cell in _OUTSIDE.cells]
    value = call()
    if any(map(operator.is_not, before, (cell.value for cell in _OUTSIDE.cells))):
        raise Fatal(f"{what} assigns a variable from outside the function", _REMEDY)
    return value
