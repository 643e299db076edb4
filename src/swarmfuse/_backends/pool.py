"""Reuse of device allocations: asking a driver for memory costs more than a whole short search."""

from __future__ import annotations

import weakref
from collections import deque
from collections.abc import Callable
from typing import Generic, TypeVar

Block = TypeVar("Block")
_KEPT_BYTES = 5 << 29  # two chunks of a batch
_KEPT_BLOCKS = 32


class Pool(Generic[Block]):
    """Keeps the most recently released blocks. Blocks come back from finalisers, on any thread, so it takes no lock."""

    def __init__(self, allocate: Callable[[int], Block], release: Callable[[Block], None]) -> None:
        self._allocate, self._release = allocate, release
        self._spare: deque[tuple[int, Block]] = deque()

    def take(self, size: int, owner: object) -> Block:
        """A block of at least `size` bytes, which returns to the pool when `owner` is dropped."""
        grain = max(512, 1 << max(size.bit_length() - 4, 0))
        size = (size // grain + 1) * grain
        block = self._find(size)
        if block is None:
            try:
                block = self._allocate(size)
            except MemoryError:
                self._trim(0)
                block = self._allocate(size)
        weakref.finalize(owner, self._give_back, size, block).atexit = False
        return block

    def _find(self, size: int) -> Block | None:
        for _ in range(len(self._spare)):
            try:
                spare_size, block = self._spare.popleft()
            except IndexError:
                break
            if spare_size == size:
                return block
            self._spare.append((spare_size, block))
        return None

    def _give_back(self, size: int, block: Block) -> None:
        self._spare.append((size, block))
        self._trim(_KEPT_BYTES)

    def _trim(self, kept_bytes: int) -> None:
        while len(self._spare) > _KEPT_BLOCKS or sum(size for size, _ in self._spare.copy()) > kept_bytes:
            try:
                self._release(self._spare.popleft()[1])
            except IndexError:
                break
