"""Numbers as people write them, with a decimal point or a decimal comma."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence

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
_ANY_MARK = re.compile("[.,\uff0e\uff0c]")
# How a cell that is no number starts, and what to say of it. The first match counts.
_CAUSES = {
    r"=": "is a formula with no saved value: open the file in a spreadsheet and save it again",
    r"\d+([-/.])\d+\1\d+|\d+:\d\d": "looks like a date or a time: convert it to a number, such as elapsed seconds",
    r"[-+]?(inf(inity)?|1\.#inf.*|[\d.]+e\+?\d+)$": "is not a finite number: empty the cell to leave the point out",
    r"(\([\d.,]+\)|[\d.,]+-)$": "may be a negative number: write it with a minus sign in front",
    r".*\d": "is not a plain number: remove units and symbols from it, or empty the cell to leave the point out",
    r"": "is not a number: correct it, empty the cell to leave the point out, or choose the data with --rows",
}


class StoredNumber(str):
    """A number from a workbook, as Python writes it. It has one reading, whatever the decimal mark."""


def _numeral(mark: str, other: str, group: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?P<gap>[{other}'\u2019 \u00a0\u2009\u202f])(?:{group}(?P=gap))*\d{{3}}"
    return re.compile(rf"[-+]?(?:\d+(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eEdD][-+]?\d+)?|[-+]?{grouped}(?:[{mark}]\d*)?")


# Digits are grouped by one kind of separator in threes, or in twos as in India's 12,34,567. 1.10.100 is no number.
_NUMERALS = {".": _numeral(".", ",", r"\d{2,3}"), ",": _numeral(",", ".", r"\d{3}")}


def _tidy(cell: str) -> str:
    return _KEPT_AS_TEXT.sub(r"\1\2", cell).translate(_TO_ASCII)


def read_number(cell: str, mark: str) -> float | None:
    """The cell's value with that decimal mark: NaN if it is missing, None if it is no finite number."""
    if isinstance(cell, StoredNumber):
        return float(cell)
    found = _NUMERALS[mark].fullmatch(cell) or _NUMERALS[mark].fullmatch(_tidy(cell))
    if not found:
        return math.nan if is_missing(cell) else None
    value = float(found[0].replace(found["gap"] or " ", "").replace(",", ".").lower().replace("d", "e"))
    return value if math.isfinite(value) else None


def is_missing(cell: str) -> bool:
    """Whether the cell is empty, or marks a missing value."""
    return ("#" in cell or not cell[-1:].isdigit()) and bool(_MISSING.fullmatch(_tidy(cell)))


def is_number(cell: str) -> bool:
    """Whether the cell is a number with either decimal mark."""
    return not is_missing(cell) and any(read_number(cell, mark) is not None for mark in MARKS)


def possible_marks(cell: str) -> list[str]:
    """The decimal marks with which a text that holds a point or a comma is a number. Both suit 1,234."""
    if isinstance(cell, StoredNumber) or not _ANY_MARK.search(cell) or is_missing(cell):
        return []
    return [mark for mark in MARKS if read_number(cell, mark) is not None]


def _required_marks(cells: Iterable[str]) -> Iterator[str]:
    return (marks[0] for marks in map(possible_marks, cells) if len(marks) == 1)


def choose_mark(cells: Sequence[str], wanted: Iterable[str], everything: Iterable[str], delimiter: str) -> str | None:
    """A column's decimal mark, as its own cells, the wanted columns or all columns tell. None if it is a guess."""
    if mark := next(_required_marks(cells), None):
        return mark
    if not any(map(possible_marks, cells)):
        return "."
    if marks := set(_required_marks(wanted)) or set(_required_marks(everything)):
        return marks.pop() if len(marks) == 1 else None
    # 1.234 is a fraction, unless semicolons or a neighbour such as 987 hint at thousands.
    hinted = delimiter == ";" or (delimiter != "," and any(re.fullmatch(r"-?\d{3}", cell) for cell in cells))
    return None if hinted or any("," in cell for cell in cells) else "."


def why_not_a_number(cell: str, mark: str) -> str:
    """The cause and the remedy, to follow the cell's quoted value."""
    if is_number(cell):
        return f"has a decimal {'comma' if mark == '.' else 'point'}, but its column is read with the other mark"
    return next(cause for start, cause in _CAUSES.items() if re.match(start, cell, re.IGNORECASE))
