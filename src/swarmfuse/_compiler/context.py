"""The context of a trace: all the state that it builds up, apart for each thread and for each trace.

Each stage declares its own part (`GRAPH`, `STATE`, `FLOW`, `CAPTURES`), so this module depends on none of them.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar


class TraceLocal(threading.local):
    """A part of the context. Its `__init__` takes no arguments, and gives the state at the start of a trace."""


Part = TypeVar("Part", bound=TraceLocal)
Outcome = TypeVar("Outcome")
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


def with_room_to_recurse(work: Callable[[], Outcome]) -> Outcome:
    """CPython keeps frames in chunks of 16 kB, and maps and unmaps one each time that the depth crosses their edge.

    That would take a sixth of a trace's time. This frame is so large that it gets a chunk with room to spare.
    """
    return work()


with_room_to_recurse.__code__ = with_room_to_recurse.__code__.replace(co_stacksize=1 << 15)
