"""Results go to standard output, as a table or as JSON; everything else goes to standard error."""

import json
import math
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from rich.cells import cell_len


def note(message: str) -> None:
    """Tell the user something that is no part of the result."""
    print(message, file=sys.stderr)


def print_json(document: Mapping[str, Any]) -> None:
    """Strict JSON: NaN and infinities become null."""
    print(json.dumps(_plain(document), indent=2, allow_nan=False))


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {name: _plain(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]], digits: int = 6) -> None:
    """A line per row, however narrow the terminal: a wrapped or shortened number is worse than a long line."""
    body = list(rows)
    lines = [[_cell(value, digits) for value in row] for row in (header, *body)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    textual = [all(isinstance(row[k], str) for row in body) for k in range(len(header))]
    lines.insert(1, ["-" * width for width in widths])
    for line in lines:
        gaps = (" " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True))
        cells = (cell + gap if left else gap + cell for cell, gap, left in zip(line, gaps, textual, strict=True))
        print("  ".join(cells).rstrip())


def _cell(value: object, digits: int) -> str:
    if isinstance(value, float | np.floating):
        return f"{value:.{digits}g}"
    return "".join(letter if letter.isprintable() else " " for letter in str(value))  # no escape codes from a file


def check_destination(flag: str, path: Path | None, *inputs: Path | None) -> None:
    """Refuse, before any work is done, a file that cannot be written or whose contents are needed."""
    if path is None:
        return
    if path.is_dir():
        raise ValueError(f"{flag} {path} is a folder: name a file in it")
    if not path.parent.is_dir():
        raise ValueError(f"the folder of {flag} {path} does not exist: create it first")
    for other in filter(None, inputs):
        if path.resolve() == other.resolve() or (path.exists() and other.exists() and path.samefile(other)):
            raise ValueError(f"{flag} {path} would overwrite {other}: choose another name")


def check_picture(path: Path) -> None:
    """Refuse a picture that cannot be drawn, before any work is done."""
    from .. import plot  # noqa: F401 (it says how to install Matplotlib)

    if path.suffix.lower() not in (".png", ".svg", ".pdf", ".jpg", ".jpeg"):
        raise ValueError(f"--plot {path} must end in .png, .svg, .pdf or .jpg")
