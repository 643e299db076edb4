"""Read columns from a table as people save it, or say which row is wrong and how to mend it."""

import os
import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice, takewhile
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from . import numerals
from .body import Body
from .headers import Header, count_columns, find_header, label, position, read_header, why_no_header
from .sheets import WIDE_GAP, Row, Sheet, text_sheets, workbook_sheets

_SEARCH_ROWS = 2000  # in which the header is sought: at the top, and around the first row of a range
_MARKS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";", "point": "."}


@dataclass(frozen=True)
class Table:
    """Columns of equal length, keyed by the names that were asked for."""

    numbers: dict[str, NDArray[np.float64]]  # NaN marks a missing value
    texts: dict[str, list[str]]
    rows: NDArray[np.int64]  # each entry's row in the file, counting from 1
    titles: dict[str, str]  # the names as the file spells them
    notes: list[str]  # what was skipped or assumed, for the user to read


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
    decimal, delimiter = _MARKS.get(decimal or "", decimal), _MARKS.get(delimiter or "", delimiter)
    if decimal not in (None, *numerals.MARKS):
        raise ValueError(f"--decimal must be '.' or ',', not {decimal!r}")
    if delimiter is not None and (len(delimiter) != 1 or delimiter in '"\r\n'):
        raise ValueError(f"--delimiter must be one character, 'tab' or 'space', not {delimiter!r}")
    span = _parse_rows(rows)
    notes: list[str] = []
    try:
        data = Path(path).read_bytes()
        if data.startswith(b"PK\x03\x04"):  # a zip archive, as .xlsx is. File names are often wrong.
            sheets = workbook_sheets(data, sheet)
        elif sheet is not None:
            raise ValueError(f"it is not an .xlsx workbook, so it has no sheet {sheet!r}: leave out --sheet")
        else:
            sheets = text_sheets(data, encoding, delimiter, notes)
        header, chosen = _choose(sheets, numeric, text, span.start)
        _check_places(header)
        below = islice(chosen.rows(slice(header.number - 1, None)), 0 if header.is_implied else 1, None)
        body = Body(header, (row for row in below if row.number in span), numeric, notes)
        return Table(
            numbers={name: _numbers(body, name, decimal) for name in numeric},
            texts={name: _texts(body, name) for name in text},
            rows=np.array([row.number for row in body.rows], np.int64),
            titles={name: header.titles[place] or f"column {place + 1}" for name, place in body.columns.items()},
            notes=body.notes,
        )
    except OSError as error:
        raise ValueError(f"cannot read {os.fspath(path)}: {error.strerror}") from error
    except ValueError as error:
        raise ValueError(f"{os.fspath(path)}: {error}") from error


def _parse_rows(text: str | None) -> range:
    ends = re.fullmatch(r" *([0-9]*) *(?::|-|\.\.) *([0-9]*) *", text or ":")
    if not ends or not (span := range(int(ends[1] or 1), int(ends[2] or sys.maxsize - 1) + 1)) or not span.start:
        raise ValueError(f"--rows takes the first and the last row, counted from 1, as in 5:40 or 5:, not {text!r}")
    return span


def _searched_rows(sheet: Sheet, first: int) -> Iterator[Row]:
    """A row from each line, read afresh so that a stray quote in a title hides nothing."""
    starts = sorted({*range(_SEARCH_ROWS), *range(max(first - _SEARCH_ROWS, 0), first + _SEARCH_ROWS)})
    firsts = (list(islice(sheet.rows(slice(start, start + 4)), 1)) for start in starts)
    return (row for (row,) in takewhile(bool, firsts) if any(row.cells))


def _choose(sheets: list[Sheet], numeric: Sequence[str], text: Sequence[str], first: int) -> tuple[Header, Sheet]:
    """The one sheet of a workbook that has the columns, or the delimiter that suits the most rows of a text."""
    names = list(dict.fromkeys([*numeric, *text]))
    by_number = all(position(name) is not None for name in names)
    found = []
    for sheet in sheets:
        rows = _searched_rows(sheet, first)
        if by_number and sheet.delimiter != WIDE_GAP:
            header = count_columns(list(rows), names, set(numeric), sheet.delimiter, first)
        else:
            header = find_header(rows, names, sheet.delimiter, first)
        if header:
            found.append((header, sheet))
            if sheet.delimiter and not by_number and header.evidence and len(header.titles) > 1:
                break
    if not found:
        tops = ((row, sheet.delimiter) for sheet in sheets for row in islice(_searched_rows(sheet, first), 100))
        raise ValueError(why_no_header(read_header(row, names, delimiter) for row, delimiter in tops))
    if sheets[0].delimiter:
        return max(found, key=lambda pair: pair[0].evidence * (len(pair[0].titles) > 1))
    # A sheet of notes may name the columns too, but has no numbers under them.
    found = [(header, sheet) for header, sheet in found if header.evidence] or found
    if len(found) > 1:
        titles = ", ".join(repr(sheet.title) for _, sheet in found)
        raise ValueError(f"the sheets {titles} all have those columns: choose one with --sheet")
    return found[0]


def _check_places(header: Header) -> None:
    """Each name must have one column, and each column at most one name."""
    owners: dict[int, str] = {}
    for name, places in header.places.items():
        if len(places) > 1:
            found = " and ".join(f"column {place + 1} ({header.titles[place]!r})" for place in places)
            raise ValueError(f"in row {header.number}, {name!r} matches {found}: give its exact name or its number")
        if owners.setdefault(places[0], name) != name:
            both = f"{owners[places[0]]!r} and {name!r} both match the column {header.titles[places[0]]!r}"
            raise ValueError(f"in row {header.number}, {both}: name two different columns")


def _fault(body: Body, index: int, name: str, problem: str) -> ValueError:
    row, place = body.rows[index], body.columns[name]
    value = label(row.cells[place])[:60]
    return ValueError(f"row {row.number}, column {body.header.titles[place]!r}: {value!r} {problem}")


def _numbers(body: Body, name: str, decimal: str | None) -> NDArray[np.float64]:
    cells = body.column(body.columns[name])
    wanted = chain.from_iterable(map(body.number_cells, body.rows))
    everything = chain.from_iterable(row.cells for row in body.rows)
    mark = decimal or numerals.choose_mark(cells, wanted, everything, body.header.delimiter)
    if mark is None:
        index = next(index for index, cell in enumerate(cells) if numerals.possible_marks(cell))
        point, comma = (numerals.read_number(cells[index], either) for either in numerals.MARKS)
        raise _fault(body, index, name, f"is {point:g} with --decimal . and {comma:g} with --decimal , so give one")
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
