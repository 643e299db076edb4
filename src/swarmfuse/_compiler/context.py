"""The context of a trace: all the state that it builds up, apart for each thread and for each trace.

Each stage declares its own part (`GRAPH`, `STATE`, `FLOW`, `CAPTURES`), so this module depends on none of them.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeVar


class TraceLocal(threading.local):
    """A part of the context. Its `__init__` takes no arguments, and gives the state at the start of a trace."""


Part = TypeVar("Part", bound=TraceLocal)
_PARTS: list[TraceLocal] = []  # in the order of import, so a part may use those of the stages below it


def register(part: Part) -> Part:
    _PARTS.append(part)
    return part


@contextmanager
def new_trace() -> Iterator[None]:
    """Start every part afresh. On leaving, the trace's state is dropped and any enclosing trace goes on."""
    outer = [dict(vars(part)) for part in _PARTS]
    try:
        for part in _PARTS:
            type(part).__init__(part)
        yield
    finally:
        for part, state in zip(_PARTS, outer, strict=True):
            vars(part).clear()
            vars(part).update(state)
