"""Read columns from a table as people save it, or say which row is wrong and how to mend it."""

import os
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import numerals, sheets
from .body import Body
from .headers import Header, count_columns, find_header, label, no_header, position
from .sheets import Row

_SEARCH_ROWS = 2000  # in which the header is sought: at the top, and around the first row of a range
_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_MARK_NAMES = {".": ".", ",": ",", "point": ".", "comma": ","}


@dataclass(frozen=True)
class Table:
    """Columns of equal length, keyed by the names that were asked for."""

    numbers: dict[str, NDArray[np.float64]]
    """NaN marks a missing value."""
    texts: dict[str, list[str]]
    rows: NDArray[np.int64]
    """Each entry's row in the file, counting from 1."""
    titles: dict[str, str]
    """The names as the file spells them."""
    notes: list[str]
    """What was skipped or assumed. Show these to the user."""


class _Wanted(NamedTuple):
    names: list[str]
    numeric: Sequence[str]
    first: int


def read_table(
    path: str | os.PathLike[str],
    numeric: Sequence[str],
    text: Sequence[str] = (),
    *,
    rows: str | None = None,
    sheet: str | int | None = None,
    decimal: str | None = None,
    delimiter: str | None = None,
    encoding: str | None = None,
) -> Table:
    """Read the `numeric` and `text` columns, by name or number, of delimited text or an .xlsx workbook.

    The options are found from the file where it leaves no doubt. Every fault is a ValueError for the user to read.
    """
    if decimal is not None and decimal not in _MARK_NAMES:
        raise ValueError(f"--decimal must be '.' or ',', not {decimal!r}")
    if delimiter is not None:
        delimiter = _DELIMITER_NAMES.get(delimiter, delimiter)
        if len(delimiter) != 1 or delimiter in '"\r\n':
            raise ValueError(f"--delimiter must be one character, 'tab' or 'space', not {delimiter!r}")
    span = _parse_rows(rows)
    wanted = _Wanted(list(dict.fromkeys([*numeric, *text])), numeric, span.start)
    notes: list[str] = []
    try:
        data = Path(path).read_bytes()
        if data.startswith(b"PK\x03\x04"):  # a zip archive, as .xlsx is. File names are often wrong.
            header, below = _from_workbook(data, sheet, wanted)
        elif sheet is not None:
            raise ValueError(f"it is not an .xlsx workbook, so it has no sheet {sheet!r}: leave out --sheet")
        else:
            header, below = _from_text(sheets.text_lines(data, encoding, notes), delimiter, wanted)
        body = Body(header, (row for row in below if row.number in span), numeric, notes)
        numbers = {name: _numbers(body, name, _MARK_NAMES.get(decimal or "")) for name in numeric}
        titles = {name: header.titles[place] or f"column {place + 1}" for name, place in body.columns.items()}
        numbered = np.array([row.number for row in body.rows], np.int64)
        return Table(numbers, {name: _texts(body, name) for name in text}, numbered, titles, notes)
    except OSError as error:
        raise ValueError(f"cannot read {os.fspath(path)}: {error.strerror}") from error
    except ValueError as error:
        raise ValueError(f"{os.fspath(path)}: {error}") from error


def _parse_rows(text: str | None) -> range:
    ends = re.fullmatch(r" *([0-9]*) *(?::|-|\.\.) *([0-9]*) *", text or ":")
    if not ends or not (span := range(int(ends[1] or 1), int(ends[2] or sys.maxsize - 1) + 1)) or not span.start:
        raise ValueError(f"--rows takes the first and the last row, counted from 1, as in 5:40 or 5:, not {text!r}")
    return span


def _searched(count: int, first: int) -> list[int]:
    return sorted({*range(count)[:_SEARCH_ROWS], *range(count)[max(first - _SEARCH_ROWS, 0) : first + _SEARCH_ROWS]})


def _find(rows: Iterable[Row], delimiter: str | None, wanted: _Wanted) -> Header | None:
    names, numeric, first = wanted
    if delimiter != sheets.WIDE_GAP and all(position(name) is not None for name in names):
        return count_columns(list(rows), names, numeric, delimiter, first)
    return find_header(rows, names, delimiter, first)


def _from_workbook(data: bytes, sheet: str | int | None, wanted: _Wanted) -> tuple[Header, Iterable[Row]]:
    pages = sheets.workbook_sheets(data, sheet)
    early = {title: [rows[k] for k in _searched(len(rows), wanted.first)] for title, rows in pages.items()}
    headers = {title: header for title, rows in early.items() if (header := _find(rows, None, wanted))}
    # A sheet of notes may name the columns too, but has no numbers under them.
    headers = {title: header for title, header in headers.items() if header.evidence} or headers
    if not headers:
        raise no_header(((rows, None) for rows in early.values()), wanted.names)
    if len(headers) > 1:
        raise ValueError(f"the sheets {', '.join(map(repr, headers))} all have those columns: choose one with --sheet")
    title, header = headers.popitem()
    return header, pages[title][header.number :]


def _from_text(lines: list[str], delimiter: str | None, wanted: _Wanted) -> tuple[Header, Iterable[Row]]:
    def early(candidate: str) -> Iterator[Row]:
        """A row from each line, read afresh so that a stray quote in a title hides nothing."""
        for start in _searched(len(lines), wanted.first):
            yield next(sheets.split_lines(lines[start : start + 4], candidate))._replace(number=start + 1)

    if lines and (declared := re.match(r'"?sep=([^"\r\n])', lines[0], re.IGNORECASE)):  # Excel's convention
        delimiter = delimiter or declared[1]
    delimiters, headers = [delimiter] if delimiter else sheets.DELIMITERS, []
    for candidate in delimiters:
        if header := _find(early(candidate), candidate, wanted):
            headers.append(header)
            if header.evidence and len(header.titles) > 1 and any(position(name) is None for name in wanted.names):
                break
    if not headers:
        raise no_header(((early(candidate), candidate) for candidate in delimiters), wanted.names)
    header = max(headers, key=lambda header: header.evidence * (len(header.titles) > 1))
    own_rows = int(not header.is_counted)
    return header, islice(sheets.split_lines(lines, str(header.delimiter), header.number - own_rows), own_rows, None)


def _fault(body: Body, index: int, name: str, problem: str) -> ValueError:
    row, place = body.rows[index], body.columns[name]
    value = label(row.cells[place])[:60]
    return ValueError(f"row {row.number}, column {body.header.titles[place]!r}: {value!r} {problem}")


def _numbers(body: Body, name: str, decimal: str | None) -> NDArray[np.float64]:
    cells = body.column(body.columns[name])
    wanted = chain.from_iterable(map(body.number_cells, body.rows))
    everything = chain.from_iterable(row.cells for row in body.rows)
    mark = decimal or numerals.choose_mark(cells, (wanted, everything), body.header.delimiter)
    if isinstance(mark, int):
        point, comma = (numerals.read_number(cells[mark], either) for either in numerals.MARKS)
        raise _fault(body, mark, name, f"is {point:g} with --decimal . and {comma:g} with --decimal , so give one")
    if mark == "." and (plain := numerals.read_plain_column(cells)) is not None:
        return plain
    values = [numerals.read_number(cell, mark) for cell in cells]
    if None in values:
        index = values.index(None)
        raise _fault(body, index, name, numerals.why_not_a_number(label(cells[index]), mark))
    numbers = np.array(values, np.float64)
    if (missing := np.flatnonzero(np.isnan(numbers))).size:
        count, first = f"{missing.size} of {numbers.size}", body.rows[missing[0]].number
        body.notes.append(f"column {name!r} lacks {count} values, the first in row {first}")
    return numbers


def _texts(body: Body, name: str) -> list[str]:
    texts = [label(cell) for cell in body.column(body.columns[name])]
    if "" in texts:
        raise _fault(body, texts.index(""), name, "is empty: give every row its name")
    return texts
