"""Numbers as people write them, with a decimal point or a decimal comma."""

import math
import re
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from .sheets import Cell

MARKS = (".", ",")
_MISSING = re.compile(
    r"-{0,3}|[.?]|n/?a|n\.a\.|<na>|null|none|missing|\\n"
    r"|#(n/?a|nv|div/0!|num!|value!|ref!|null!)"  # spreadsheets
    r"|[-+]?(nan(\(\w*\))?|1[.,]#(ind|[qs]nan)0*(e\+0+)?)",  # C libraries
    re.IGNORECASE,
)
# Minus signs and dashes, and the full-width signs of East Asian keyboards. `float` knows every script's digits.
_TO_ASCII = str.maketrans("\u2212\u2010\u2011\u2012\u2013\u2014\uff0d\uff0b\uff0e\uff0c", "-------+.,")
_KEPT_AS_TEXT = re.compile(r"""^="(.*)"$|^'(.*?)'?$""")  # two ways to stop a spreadsheet converting a cell


def _numeral(mark: str, other: str) -> re.Pattern[str]:
    """Digits are grouped in threes, or in twos before the last three as in India, by one kind of separator."""
    grouped = rf"[1-9]\d{{0,2}}(?P<gap>[{other}'\u2019 \u00a0\u2009\u202f])(?:\d{{2,3}}(?P=gap))*\d{{3}}"
    if other == ".":  # 1.10.100 is not a number
        grouped = grouped.replace("{2,3}", "{3}")
    return re.compile(rf"[-+]?(?:\d+(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eEdD][-+]?\d+)?|[-+]?{grouped}(?:[{mark}]\d*)?")


_NUMERALS = {".": _numeral(".", ","), ",": _numeral(",", ".")}
_TO_PYTHON = str.maketrans(",dD", ".ee")
_ANY_MARK = re.compile("[.,\uff0e\uff0c]")
_PLAIN_COLUMN = re.compile(r"[-+0-9.eE]*")


def _tidy(cell: str) -> str:
    return _KEPT_AS_TEXT.sub(lambda found: found[1] or found[2] or "", cell).translate(_TO_ASCII)


def read_number(cell: Cell, mark: str) -> float | None:
    """The cell's value with that decimal mark: NaN if it is missing, None if it is no finite number."""
    if not isinstance(cell, str):
        return cell
    found = _NUMERALS[mark].fullmatch(cell) or _NUMERALS[mark].fullmatch(_tidy(cell))
    if not found:
        return math.nan if is_missing(cell) else None
    value = float(found[0].replace(found["gap"] or " ", "").translate(_TO_PYTHON))
    return value if math.isfinite(value) else None


def is_missing(cell: Cell) -> bool:
    """Whether the cell is empty, or marks a missing value."""
    return isinstance(cell, str) and ("#" in cell or not cell[-1:].isdigit()) and bool(_MISSING.fullmatch(_tidy(cell)))


def is_number(cell: Cell) -> bool:
    """Whether the cell is a number with either decimal mark."""
    return not is_missing(cell) and any(read_number(cell, mark) is not None for mark in MARKS)


def marks_shown(cell: Cell) -> list[str]:
    """The decimal marks with which a cell that holds a point or a comma is a number. Both suit 1,234."""
    if not isinstance(cell, str) or not _ANY_MARK.search(cell) or is_missing(cell):
        return []
    return [mark for mark in MARKS if read_number(cell, mark) is not None]


def choose_mark(cells: Sequence[Cell], others: Iterable[Iterable[Cell]], delimiter: str | None) -> str | int:
    """A column's decimal mark or, if that would be a guess, the index of a cell that has two readings.

    The column's first telling cell decides. Failing that, the first of `others` that has telling cells does.
    """
    doubtful = None
    for index, marks in enumerate(map(marks_shown, cells)):
        if len(marks) == 1:
            return marks[0]
        if marks and doubtful is None:
            doubtful = index
    if doubtful is None:
        return "."
    telling = ({marks[0] for marks in map(marks_shown, other) if len(marks) == 1} for other in others)
    proven = next(filter(None, telling), set())
    if len(proven) == 1:
        return proven.pop()
    # 1.234 is a fraction, unless semicolons or a neighbour such as 987 hint at thousands.
    texts = [cell for cell in cells if isinstance(cell, str)]
    hinted = delimiter == ";" or (delimiter != "," and any(re.fullmatch(r"-?\d{3}", text) for text in texts))
    return doubtful if proven or hinted or any("," in text for text in texts) else "."


def read_plain_column(cells: Sequence[Cell]) -> NDArray[np.float64] | None:
    """A quick reading of a column that holds nothing but finite numbers as Python writes them, else None."""
    if not _PLAIN_COLUMN.fullmatch("".join(map(str, cells))):
        return None
    try:
        values = np.array([float(cell) for cell in cells])
    except ValueError:
        return None
    return values if np.isfinite(values).all() else None


def why_not_a_number(cell: str, mark: str) -> str:
    """The cause and the remedy, to follow the cell's quoted value."""
    if is_number(cell):
        found, expected = ("comma", "point") if mark == "." else ("point", "comma")
        return f"has a decimal {found}, but the column is read with a decimal {expected}: use one kind throughout"
    if cell.startswith("="):
        return "is a formula with no saved value: open the file in a spreadsheet and save it again"
    if re.match(r"\d+([-/.])\d+\1\d+|\d+:\d\d", cell):
        return "looks like a date or a time: convert the column to plain numbers, such as seconds from the start"
    if re.fullmatch(r"[-+]?(inf(inity)?|1\.#inf.*|[\d.]+e\+?\d+)", cell, re.IGNORECASE):
        return "is not a finite number: empty the cell to leave the point out"
    if re.fullmatch(r"\([\d.,]+\)|[\d.,]+-", cell):
        return "may be a negative number: write it with a minus sign in front"
    if re.search(r"\d", cell):
        return "is not a plain number: remove units and symbols from it, or empty the cell to leave the point out"
    return "is not a number: correct it, empty the cell to leave the point out, or choose the data with --rows"
