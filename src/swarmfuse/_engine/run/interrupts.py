"""Ctrl-C and deadlines: soon, but at safe moments only."""

from __future__ import annotations

import contextlib
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from functools import cache
from typing import TYPE_CHECKING, Any, TypeVar

from ..status import Signal

if TYPE_CHECKING:
    from concurrent.futures import ThreadPoolExecutor

T = TypeVar("T")
_POLL_SECONDS = 0.04
_ABANDON_SECONDS = 0.5


@contextlib.contextmanager
def uninterrupted() -> Iterator[None]:
    """Hold Ctrl-C back until the block ends, so that it never finds a step half done."""
    if threading.current_thread() is not threading.main_thread() or not callable(signal.getsignal(signal.SIGINT)):
        yield
        return
    held: list[Any] = []
    handler: Any = signal.signal(signal.SIGINT, lambda *arguments: held.append(arguments))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        if held:
            handler(*held[0])


def cut_if_late(work: Callable[[], T], deadline: float, send: Callable[[Signal], None]) -> T:
    """Do work that waits for kernels. After Ctrl-C or the deadline, send the signals that make them end.

    The work is on another thread, since Python handles no signal while its main thread is inside a kernel or a driver.
    """
    from concurrent.futures import wait

    future = _waiters(os.getpid()).submit(work)
    try:
        while not future.done() and time.monotonic() < deadline:
            wait([future], _POLL_SECONDS)
    finally:
        if not future.done():
            with uninterrupted():
                abandon_at = time.monotonic() + _ABANDON_SECONDS
                while wait([future], _POLL_SECONDS).not_done:
                    send(Signal.SKIP if time.monotonic() < abandon_at else Signal.ABANDON)
    return future.result()


@cache
def _waiters(process: int) -> ThreadPoolExecutor:
    """Keyed on the process, because a forked child inherits no threads. There is one for each call under way."""
    from concurrent.futures import ThreadPoolExecutor

    return ThreadPoolExecutor(1024, "swarmfuse-waiter")
