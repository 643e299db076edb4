"""From a file's bytes to rows of cells: encodings, delimiters and workbooks."""

import csv
import io
import re
import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple

Cell = str | float

#: Two or more spaces, as in aligned columns whose names hold single spaces.
WIDE_GAP = "  "
DELIMITERS = ("\t", ";", ",", "|", WIDE_GAP, " ")
_SPACED_CELL = {
    " ": re.compile(r'"([^"]*)"|([^ \t\r\n]+)'),
    WIDE_GAP: re.compile(r'"([^"]*)"|([^ \t\r\n]+(?: [^ \t\r\n]+)*)'),
}
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
# Stray byte-order marks, zero-width spaces, direction marks, and a terminal's colour codes.
_INVISIBLE = re.compile(r"[\ufeff\u200b\u200e\u200f\u202a-\u202e\u2060]|\x1b\[[0-9;]*m")


class Row(NamedTuple):
    """Cells, and the number that an editor or a spreadsheet shows beside them."""

    number: int
    cells: list[Cell]


def text_lines(data: bytes, encoding: str | None, notes: list[str]) -> list[str]:
    """The lines of a text file, with their endings."""
    import chardet

    if not encoding:  # padding and a terminal's colour codes do not make a file binary
        sample = re.sub(rb"\x00{4,}|[\x1a\x1b]", lambda found: b" " * len(found[0]), data)
        encoding = chardet.detect(sample, include_encodings=_ENCODINGS, max_bytes=len(data) + 1)["encoding"]
        if encoding is None:
            raise _not_text(data)
        if encoding == "Windows-1252" and not data.isascii():
            notes.append("the file is not UTF-8 and was read as Windows-1252; give --encoding if names look wrong")
    try:
        text = data.decode(encoding).rstrip("\x00\x1a")  # padding, and the end-of-file mark of DOS
    except LookupError:
        raise ValueError(f"unknown encoding {encoding!r}: use a name such as utf-8 or cp1252") from None
    except UnicodeDecodeError as error:
        row = data[: error.start].count(b"\n") + 1
        raise ValueError(f"row {row} is not {encoding} text: save the file as UTF-8, or give --encoding") from None
    if "\x00" in text:
        raise _not_text(text.encode(errors="replace"))
    return io.StringIO(_INVISIBLE.sub("", text), newline="").readlines()


def _not_text(data: bytes) -> ValueError:
    row = re.split(rb"[\x00-\x08]", data, maxsplit=1)[0].count(b"\n") + 1
    return ValueError(
        f"row {row} holds a zero byte or other binary data, so this is not plain text. It may be compressed, a PDF,"
        " or an old or password-protected Excel file: save the table as CSV or .xlsx"
    )


def split_lines(lines: list[str], delimiter: str, start: int = 0) -> Iterator[Row]:
    """The rows from `lines[start]` on. A quoted cell may span lines."""
    remaining = map(lines.__getitem__, range(start, len(lines)))
    if delimiter in _SPACED_CELL:
        for number, line in enumerate(remaining, start + 1):
            yield Row(number, [(quoted or bare).strip() for quoted, bare in _SPACED_CELL[delimiter].findall(line)])
        return
    reader = csv.reader(remaining, delimiter=delimiter, skipinitialspace=True)
    number = start + 1
    try:
        for cells in reader:
            yield Row(number, [cell.strip() for cell in cells])
            number = start + reader.line_num + 1
    except csv.Error:
        raise unclosed_quote(number) from None


def unclosed_quote(number: int) -> ValueError:
    """The error for a quoted cell that swallows the rows below it."""
    return ValueError(f'row {number} opens a quote (") that it does not close: remove or close it')


def workbook_sheets(data: bytes, sheet: str | int | None) -> dict[str, list[Row]]:
    """The rows of the sheet with that name, or that number counting from 1; by default, of each visible sheet."""
    values, formulas = _load_workbook(data, values=True), _load_workbook(data, values=False)
    titles = [page.title for page in values.worksheets]
    if sheet is None:
        chosen = [title for title in titles if values[title].sheet_state == "visible"]
    else:
        named = [title for title in titles if title.strip().casefold() == str(sheet).strip().casefold()]
        chosen = named or [title for number, title in enumerate(titles, 1) if str(number) == str(sheet)]
        if not chosen:
            raise ValueError(f"it has no sheet {sheet!r}: its sheets are {', '.join(map(repr, titles))}")
    return {title: _sheet_rows(values[title], formulas[title]) for title in chosen}


def _load_workbook(data: bytes, values: bool) -> Any:
    try:
        import openpyxl
    except ImportError:
        raise ValueError("reading .xlsx needs openpyxl: run `pip install openpyxl`, or save as CSV") from None
    try:
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions, which do not matter here
            return openpyxl.load_workbook(io.BytesIO(data), data_only=values)
    except Exception as error:  # damage surfaces as errors of the zip, XML and openpyxl layers alike
        raise ValueError(f"it is not a readable .xlsx workbook ({error}): save it again as .xlsx or CSV") from error


def _sheet_rows(values: Any, formulas: Any) -> list[Row]:
    rows = [Row(number, [_cell(cell, formulas) for cell in cells]) for number, cells in enumerate(values.rows, 1)]
    # A cell merged downwards speaks for each of its rows.
    for merged in values.merged_cells.ranges:
        for row in rows[merged.min_row : merged.max_row]:
            row.cells[merged.min_col - 1] = rows[merged.min_row - 1].cells[merged.min_col - 1]
    return rows


def _cell(cell: Any, formulas: Any) -> Cell:
    value = cell.value
    if value is None:
        # A formula that no spreadsheet has calculated is not an empty cell; one that gave "" is.
        written = formulas.cell(cell.row, cell.column)
        return f"={str(written.value).lstrip('=')}" if written.data_type == "f" and cell.data_type == "n" else ""
    if isinstance(value, bool) or not isinstance(value, int | float):
        return _INVISIBLE.sub("", str(value)).strip()
    if isinstance(value, int):
        # As text, a label keeps all its digits, and the zeros of a format such as 000.
        return str(value).zfill(len(cell.number_format) if set(cell.number_format) == {"0"} else 0)
    return value
