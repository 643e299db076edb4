"""From a file's bytes to rows of cells: encodings, delimiters and workbooks."""

import csv
import io
import re
import warnings
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple

from .numerals import StoredNumber

#: Two or more spaces, as in aligned columns whose names hold single spaces.
WIDE_GAP = "  "
_DELIMITERS = ("\t", ";", ",", "|", WIDE_GAP, " ")
_SPACED_CELL = {
    " ": re.compile(r'"([^"]*)"|([^ \t\r\n]+)'),
    WIDE_GAP: re.compile(r'"([^"]*)"|([^ \t\r\n]+(?: [^ \t\r\n]+)*)'),
}
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
_PADDING = re.compile(rb"\x00{4,}|[\x1a\x1b]")  # which, like a terminal's colour codes, does not make a file binary
# Stray byte-order marks, zero-width spaces, direction marks, and a terminal's colour codes.
_INVISIBLE = re.compile(r"[\ufeff\u200b\u200e\u200f\u202a-\u202e\u2060]|\x1b\[[0-9;]*m")
UNCLOSED_QUOTE = 'opens a quote (") that it does not close: remove or close it'


class Row(NamedTuple):
    """Cells, and the number that an editor or a spreadsheet shows beside them."""

    number: int
    cells: list[str]


class Sheet(NamedTuple):
    """A workbook's sheet, which has no delimiter, or a text as one delimiter splits it."""

    title: str
    delimiter: str
    rows: Callable[[slice], Iterable[Row]]


def text_sheets(data: bytes, encoding: str | None, delimiter: str | None, notes: list[str]) -> list[Sheet]:
    """The text split at the delimiter that is given or that the file declares, or else at each usual one."""
    import chardet

    if not encoding:
        sample = _PADDING.sub(lambda found: b" " * len(found[0]), data)
        encoding = chardet.detect(sample, include_encodings=_ENCODINGS, max_bytes=len(data) + 1)["encoding"] or "utf-8"
        if encoding == "Windows-1252" and not data.isascii():
            notes.append("the file is not UTF-8 and was read as Windows-1252; give --encoding if names look wrong")
    try:
        text = data.decode(encoding, "surrogateescape").rstrip("\x00\x1a")  # padding, and DOS's end-of-file mark
    except LookupError:
        raise ValueError(f"unknown encoding {encoding!r}: use a name such as utf-8 or cp1252") from None
    if binary := re.search(r"[\x00\udc80-\udcff]", text):
        row = text.count("\n", 0, binary.start()) + 1
        raise ValueError(
            f"row {row} holds a zero byte or is not plain text in {encoding}. The file may be compressed, a PDF, or an"
            " old or password-protected Excel file: save the table as CSV or .xlsx, or give --encoding"
        )
    text = _INVISIBLE.sub("", text)
    if declared := re.match(r'"?sep=([^"\r\n])', text, re.IGNORECASE):  # Excel's convention
        delimiter = delimiter or declared[1]
    lines = io.StringIO(text, newline="").readlines()
    return [Sheet("", mark, partial(_split, lines, mark)) for mark in delimiter or _DELIMITERS]


def _split(lines: list[str], delimiter: str, part: slice) -> Iterator[Row]:
    if delimiter in _SPACED_CELL:
        for number, line in enumerate(lines[part], part.start + 1):
            yield Row(number, [(quoted or bare).strip() for quoted, bare in _SPACED_CELL[delimiter].findall(line)])
        return
    reader = csv.reader(lines[part], delimiter=delimiter, skipinitialspace=True)
    number = part.start + 1
    try:
        for cells in reader:
            yield Row(number, [cell.strip() for cell in cells])
            number = part.start + reader.line_num + 1  # a quoted cell may span lines
    except csv.Error:
        raise ValueError(f"row {number} {UNCLOSED_QUOTE}") from None


def workbook_sheets(data: bytes, sheet: str | int | None) -> list[Sheet]:
    """The sheet with that name, or that number counting from 1; by default, each visible sheet."""
    try:
        from openpyxl import load_workbook

        with warnings.catch_warnings(action="ignore"):  # about styles and extensions, which do not matter here
            values, formulas = (load_workbook(io.BytesIO(data), data_only=only) for only in (True, False))
    except ImportError:
        raise ValueError("reading .xlsx needs openpyxl: run `pip install openpyxl`, or save as CSV") from None
    except Exception as error:  # damage surfaces as errors of the zip, XML and openpyxl layers alike
        raise ValueError(f"it is not a readable .xlsx workbook ({error}): save it again as .xlsx or CSV") from error
    pages = values.worksheets
    if sheet is None:
        return [_sheet(page, formulas[page.title]) for page in pages if page.sheet_state == "visible"]
    named = [page for page in pages if page.title.strip().casefold() == str(sheet).strip().casefold()]
    if not (chosen := named or [page for number, page in enumerate(pages, 1) if str(number) == str(sheet)]):
        raise ValueError(f"it has no sheet {sheet!r}: its sheets are {', '.join(map(repr, values.sheetnames))}")
    return [_sheet(page, formulas[page.title]) for page in chosen]


def _sheet(values: Any, formulas: Any) -> Sheet:
    rows = [Row(number, [_cell(cell, formulas) for cell in cells]) for number, cells in enumerate(values.rows, 1)]
    # A cell merged downwards speaks for each of its rows.
    for merged in values.merged_cells.ranges:
        for row in rows[merged.min_row : merged.max_row]:
            row.cells[merged.min_col - 1] = rows[merged.min_row - 1].cells[merged.min_col - 1]
    return Sheet(values.title, "", rows.__getitem__)


def _cell(cell: Any, formulas: Any) -> str:
    if cell.value is None:
        # A formula that no spreadsheet has calculated is not an empty cell; one that gave "" is.
        written = formulas.cell(cell.row, cell.column)
        return f"={str(written.value).lstrip('=')}" if written.data_type == "f" and cell.data_type == "n" else ""
    if isinstance(cell.value, float):
        return StoredNumber(repr(cell.value).removesuffix(".0"))
    if isinstance(cell.value, int) and set(cell.number_format) == {"0"}:  # a label in a format such as 000
        return str(cell.value).zfill(len(cell.number_format))
    return _INVISIBLE.sub("", str(cell.value)).strip()
