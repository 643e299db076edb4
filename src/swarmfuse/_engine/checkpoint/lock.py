"""Let one search at a time write to a checkpoint."""

from __future__ import annotations

import contextlib
import os
import threading
import weakref
from dataclasses import dataclass
from pathlib import Path

from fasteners import InterProcessLock


@dataclass
class _Use:
    """One process's use of a file. The system's lock belongs to the process, and ends with it however that ends."""

    lock: InterProcessLock
    claims: int = 0
    saves: int = 0
    is_running: bool = False


_uses: dict[tuple[int, Path], _Use] = {}
_guard = threading.RLock()


class Claim:
    """A search's right to a checkpoint. Raises `ValueError` if another search has it.

    An `Optimizer` does not `run`: it is idle between calls. So in its own process, as when a notebook's cell is run
    again, another search may take its place, and it is refused from then on.
    """

    def __init__(self, checkpoint: Path, runs: bool) -> None:
        self._checkpoint, real = checkpoint, Path(os.path.realpath(checkpoint))
        key = os.getpid(), real.with_name(f".{real.name}.lock")
        with _guard:
            use = _uses.get(key) or _Use(InterProcessLock(key[1]))
            if use.is_running or not (use.claims or _acquire(use.lock, key[1])):
                raise self._refusal("is in use by another search")
            use.claims, use.is_running = use.claims + 1, runs
            _uses[key], self._use, self._saves = use, use, use.saves
        self.release = weakref.finalize(self, _release, key, runs)
        self._runs = runs

    def _refusal(self, why: str) -> ValueError:
        return ValueError(f"the checkpoint {self._checkpoint} {why}. It was left as it is: name another file")

    def check(self) -> None:
        if self._use.saves != self._saves or (self._use.is_running and not self._runs):
            raise self._refusal("has been taken over by another search")

    def note_save(self) -> None:
        self._saves = self._use.saves = self._use.saves + 1


def _acquire(lock: InterProcessLock, path: Path) -> bool:
    """Where there can be no lock, as in a folder that is read-only, the search goes on without."""
    try:
        if not lock.acquire(blocking=False):
            lock.lockfile.close()
            return False
    except (OSError, threading.ThreadError):
        return True
    with contextlib.suppress(OSError):
        if os.path.samestat(os.fstat(lock.lockfile.fileno()), path.stat()):
            return True
    lock.release()  # its last holder has just removed the file
    return _acquire(lock, path)


def _release(key: tuple[int, Path], ran: bool) -> None:
    with _guard:
        if key[0] != os.getpid():  # a forked child has no part in it
            return
        use = _uses[key]
        use.claims, use.is_running = use.claims - 1, use.is_running and not ran
        if not use.claims:
            del _uses[key]
            if use.lock.acquired:
                with contextlib.suppress(OSError):
                    key[1].unlink()
                use.lock.release()
