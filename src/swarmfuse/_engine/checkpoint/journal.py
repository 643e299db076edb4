"""The costly evaluations since a search began or resumed, appended to a file beside its checkpoint as they return."""

from __future__ import annotations

import contextlib
import os
import shutil
from pathlib import Path

import numpy as np

from ..._problem.space import Floats

_TOKEN_BYTES = 16


def _path(checkpoint: Path) -> Path:
    return Path(os.path.realpath(checkpoint) + ".journal")


class Journal:
    """A token, which the checkpoint has too, and then rows of the archive as little-endian doubles."""

    def __init__(self, checkpoint: Path) -> None:
        self._checkpoint, self._path = checkpoint, _path(checkpoint)
        self.token = os.urandom(_TOKEN_BYTES).hex()
        self.rows = 0
        self._is_whole = True

    def append(self, rows: Floats) -> None:
        """If the disk fails, the journal ends there. The next save of the checkpoint tells the user."""
        is_first, self.rows = not self.rows, self.rows + len(rows)
        if not self._is_whole:
            return
        try:
            with self._path.open("wb" if is_first else "ab") as file:
                if is_first:
                    with contextlib.suppress(OSError):  # the file system keeps no modes
                        shutil.copymode(self._checkpoint, self._path)
                    file.write(bytes.fromhex(self.token))
                file.write(rows.astype("<f8").tobytes())
        except OSError:
            self._is_whole = False

    def remove(self) -> None:
        with contextlib.suppress(OSError):
            self._path.unlink()


def read_journal(checkpoint: Path, token: str, first: int, width: int) -> Floats:
    """The whole rows from number `first` on. There are none if the file belongs to another save."""
    path = _path(checkpoint)
    content = path.read_bytes() if path.exists() else b""
    content = content[_TOKEN_BYTES:] if content[:_TOKEN_BYTES].hex() == token else b""
    return np.frombuffer(content, "<f8", len(content) // (8 * width) * width).reshape(-1, width)[first:]
