"""The disk cache of built kernels. It is only ever a shortcut: any fault in it leads to a fresh build."""

from __future__ import annotations

import contextlib
import hashlib
import os
import stat
import warnings
from collections.abc import Callable
from pathlib import Path

_DIGEST_BYTES = 32
_LIMIT_BYTES = 512 << 20


def folder() -> Path:
    """`$SWARMFUSE_CACHE`, or the user's cache folder."""
    if chosen := os.environ.get("SWARMFUSE_CACHE"):
        return Path(chosen)
    from platformdirs import user_cache_path

    return user_cache_path("swarmfuse")


def fetch(build: Callable[[], bytes], *shaped_by: str) -> bytes:
    """The result of `build`, which depends only on the texts in `shaped_by`."""
    key = hashlib.sha256("\0".join(shaped_by).encode()).hexdigest()
    if not _is_private(folder()):
        return build()
    path = folder() / f"{key}.bin"
    with contextlib.suppress(OSError):
        stored = path.read_bytes()
        binary = stored[_DIGEST_BYTES:]
        if hashlib.sha256(binary).digest() == stored[:_DIGEST_BYTES]:
            return binary
    binary = build()
    with contextlib.suppress(OSError):
        _store(path, hashlib.sha256(binary).digest() + binary)
        if key.startswith("00"):  # about one build in 256
            _prune(path.parent)
    return binary


def _is_private(cache: Path) -> bool:
    """Whoever can write to the cache could have their code run, so a folder that others control is not used."""
    if not hasattr(os, "getuid") or not os.path.isdir(cache):
        return True
    status = cache.stat()
    shared_group = status.st_mode & stat.S_IWGRP and status.st_gid != os.getgid()
    if status.st_uid in (os.getuid(), 0) and not (status.st_mode & stat.S_IWOTH or shared_group):
        return True
    warnings.warn(
        f"Other users can write to {cache}, so no kernels are kept there, and each is built anew."
        " Set SWARMFUSE_CACHE to a folder of your own.",
        RuntimeWarning,
        stacklevel=1,
    )
    return False


def _store(path: Path, content: bytes) -> None:
    """Readers in other processes see the old file or the whole new one."""
    path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    draft = path.with_suffix(f".{os.urandom(6).hex()}")
    try:
        draft.write_bytes(content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _prune(cache: Path) -> None:
    """Remove the oldest builds beyond the size limit."""
    entries = [(path.stat(), path) for path in cache.glob("?" * 2 * _DIGEST_BYTES + ".bin")]
    total = 0
    for status, path in sorted(entries, key=lambda entry: -entry[0].st_mtime):
        total += status.st_size
        if total > _LIMIT_BYTES:
            path.unlink(missing_ok=True)
