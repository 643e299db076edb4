"""Kernel files, read into one self-contained text."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path

_PRELUDES = Path(__file__).parent
_INCLUDE = re.compile(r'^#include "(.+)"$', re.MULTILINE)


@cache
def _text(path: Path) -> str:
    return path.read_text(encoding="utf-8")


def read(paths: Iterable[Path]) -> str:
    """Join kernel files, putting each file named by `#include "..."` in place the first time it is named."""
    seen: set[Path] = set()

    def expand(path: Path) -> str:
        if path in seen:
            return ""
        seen.add(path)
        return _INCLUDE.sub(lambda found: expand((path.parent / found[1]).resolve()), _text(path))

    return "".join(expand(path.resolve()) for path in paths)


def defines(constants: Mapping[str, int]) -> str:
    """A `#define` line for each constant."""
    return "".join(f"#define {name} {int(value)}\n" for name, value in constants.items())


def prelude(name: str) -> str:
    """The text that gives the kernel language its meaning on one target."""
    return read([_PRELUDES / name])
