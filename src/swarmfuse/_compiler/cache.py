"""Recent translations and failures, each with the guards under which it stands."""

import functools
import threading
import types
from typing import Any, NamedTuple

from .dispatch.guards import Guard, holds
from .program import CompileError, Program, Signature
from .tracing import trace

MAX_ENTRIES = 128
MAX_VARIANTS = 4
"""Entries for one function and signature: a miss checks each of them."""
MAX_BYTES = 2**28
ONE_CALL = 6
"""The translations that one call of the interface may use."""


class _Entry(NamedTuple):
    key: object
    outcome: Program | CompileError
    guards: list[Guard]
    size: int


_lock = threading.Lock()
_entries: dict[int, _Entry] = {}  # by id, least recently used first


def translation(root: tuple[Any, ...], signature: Signature) -> Program | CompileError:
    """The outcome of tracing `root[0](x, *rows, *root[1:])`."""
    # The key only narrows the search; the guards decide.
    key = (hash((signature, *map(_code_or_type, root))), signature, len(root))
    with _lock:
        variants = [entry for entry in reversed(_entries.values()) if entry.key == key]
    found = next((entry for entry in variants if holds(entry.guards, root)), None)
    if found is not None:
        with _lock:
            _entries[id(found)] = _entries.pop(id(found), found)
        return found.outcome
    outcome, guards = trace(root, signature)
    made = _Entry(key, outcome, guards, _size(outcome, guards))
    with _lock:
        for stale in variants[MAX_VARIANTS - 1 :]:
            _entries.pop(id(stale), None)
        _entries[id(made)] = made
        while len(_entries) > MAX_ENTRIES or _is_too_large(list(_entries.values())):
            del _entries[next(iter(_entries))]
    return outcome


def _is_too_large(entries: list[_Entry]) -> bool:
    """The largest data of the latest few do not count, or a large fit would be traced anew at every call."""
    pools = {id(each.outcome.data): each.outcome.data.nbytes for each in entries if isinstance(each.outcome, Program)}
    latest = (each.outcome.data.nbytes for each in entries[-ONE_CALL:] if isinstance(each.outcome, Program))
    total = sum(pools.values()) + sum(each.size for each in entries)
    return len(entries) > 1 and total - max(latest, default=0) > MAX_BYTES


def _code_or_type(value: Any) -> object:
    if type(value) is functools.partial:  # such as the adapter of an objective that takes names
        return tuple(map(_code_or_type, (value.func, *value.args)))
    return value.__code__ if isinstance(value, types.FunctionType) else type(value)


def _size(outcome: Program | CompileError, guards: list[Guard]) -> int:
    """The bytes that an entry keeps alive, apart from its program's `data`, which others may share."""
    prints = (part for *_, expected in guards for part in (expected if type(expected) is tuple else (expected,)))
    copies = sum(len(part) for part in prints if isinstance(part, bytes))
    return copies + (outcome.ints.nbytes if isinstance(outcome, Program) else 0)
