"""Read named columns from a table as people save it, or say which row is wrong and how to mend it."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from . import numerals, sheets
from .headers import COMMENT, SEARCH_ROWS, Header, find_header, label, no_header, read_header
from .sheets import Cell, Row

_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_MARK_NAMES = {".": ".", ",": ",", "point": ".", "comma": ","}
_SUMMARY = re.compile(r"((grand |sub)?totals?|sum(me)?|gesamt|mean|average|median|st\.? ?dev)\s*:?", re.IGNORECASE)
_DIGIT_FIRST = re.compile(r"(?!1/[^\W\d])\W*\d|=")  # 1/s is a unit; 5 s and =A1 are faulty data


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


def read_table(
    path: str | os.PathLike[str],
    numeric: Sequence[str],
    text: Sequence[str] = (),
    *,
    sheet: str | int | None = None,
    decimal: str | None = None,
    delimiter: str | None = None,
    encoding: str | None = None,
) -> Table:
    """Read the `numeric` and `text` columns of delimited text or an .xlsx workbook.

    The options are found from the file where it leaves no doubt. Every fault is a ValueError for the user to read.
    """
    if decimal is not None and decimal not in _MARK_NAMES:
        raise ValueError(f"--decimal must be '.' or ',', not {decimal!r}")
    if delimiter is not None:
        delimiter = _DELIMITER_NAMES.get(delimiter, delimiter)
        if len(delimiter) != 1 or delimiter in '"\r\n':
            raise ValueError(f"--delimiter must be one character, 'tab' or 'space', not {delimiter!r}")
    names = list(dict.fromkeys([*numeric, *text]))
    notes: list[str] = []
    try:
        data = Path(path).read_bytes()
        if sheets.is_workbook(data):
            header, rows = _from_workbook(data, names, sheet)
        elif sheet is not None:
            raise ValueError(f"it is not an .xlsx workbook, so it has no sheet {sheet!r}: leave out --sheet")
        else:
            header, rows = _from_text(sheets.text_lines(data, encoding, notes), names, delimiter)
        return _Body(header, rows, numeric, notes).table(text, _MARK_NAMES.get(decimal or ""))
    except OSError as error:
        raise ValueError(f"cannot read {os.fspath(path)}: {error.strerror}") from error
    except ValueError as error:
        raise ValueError(f"{os.fspath(path)}: {error}") from error


def _from_workbook(data: bytes, names: list[str], sheet: str | int | None) -> tuple[Header, Iterable[Row]]:
    pages = sheets.workbook_sheets(data, sheet)
    found = {title: find_header(rows[:SEARCH_ROWS], names, None) for title, rows in pages.items()}
    # A sheet of notes may name the columns too, but has no numbers under them.
    any_data = any(has_data for _, has_data in found.values())
    headers = {title: header for title, (header, has_data) in found.items() if header and has_data == any_data}
    if not headers:
        raise no_header(((rows[:SEARCH_ROWS], None) for rows in pages.values()), names)
    if len(headers) > 1:
        raise ValueError(f"the sheets {', '.join(map(repr, headers))} all have those columns: choose one with --sheet")
    title, header = headers.popitem()
    return header, pages[title][header.number :]


def _from_text(lines: list[str], names: list[str], delimiter: str | None) -> tuple[Header, Iterable[Row]]:
    if lines and (declared := re.match(r'"?sep=([^"\r\n])', lines[0], re.IGNORECASE)):  # Excel's convention
        delimiter = delimiter or declared[1]
    delimiters = [delimiter] if delimiter else sheets.DELIMITERS
    headers = []
    for candidate in delimiters:
        header, has_data = find_header(_first_rows(lines, candidate), names, candidate)
        if header and has_data and len(header.titles) > 1:
            headers = [header]
            break
        headers += [header] if header else []
    if not headers:
        raise no_header(((_first_rows(lines, candidate), candidate) for candidate in delimiters), names)
    header = headers[0]
    return header, islice(sheets.split_lines(lines, str(header.delimiter), header.number - 1), 1, None)


def _first_rows(lines: list[str], delimiter: str) -> Iterator[Row]:
    """A row from each early line, read afresh so that a stray quote in a title hides nothing."""
    for start in range(min(len(lines), SEARCH_ROWS)):
        yield next(sheets.split_lines(lines[start : start + 4], delimiter))._replace(number=start + 1)


class _Body:
    """The rows below a header, less those that are not data."""

    def __init__(self, header: Header, rows: Iterable[Row], numeric: Sequence[str], notes: list[str]) -> None:
        self.header, self.numeric, self.notes = header, numeric, notes
        self.columns = header.columns()
        self.number_places = [self.columns[name] for name in numeric]
        self.width = max(place for place, title in enumerate(header.titles) if title) + 1
        self.rows = [row for row in rows if row.cells.count("") < len(row.cells)]
        self._check_quotes()
        self._drop_comments_and_repeated_headers()
        self._drop_units()
        self._drop_footers()
        if header.delimiter:
            self._check_lengths()
        self.rows = [row for row in self.rows if self._has_a_value(row)]
        if not self.rows:
            raise ValueError(f"it has no data below the header in row {header.number}")

    def table(self, text: Sequence[str], decimal: str | None) -> Table:
        """Convert the wanted columns."""
        return Table(
            numbers={name: self._numbers(name, decimal) for name in self.numeric},
            texts={name: self._texts(name) for name in text},
            rows=np.array([row.number for row in self.rows], np.int64),
            titles={name: self.header.titles[place] for name, place in self.columns.items()},
            notes=self.notes,
        )

    def _column(self, place: int) -> list[Cell]:
        return [row.cells[place] for row in self.rows if place < len(row.cells)]

    def _number_cells(self, row: Row) -> list[Cell]:
        return [row.cells[place] for place in self.number_places if place < len(row.cells)]

    def _has_a_value(self, row: Row) -> bool:
        return not all(numerals.is_missing(row.cells[place]) for place in self.columns.values())

    def _note_skipped(self, row: Row, kind: str) -> None:
        shown = " ".join(label(cell) for cell in row.cells if cell != "")
        self.notes.append(f"row {row.number} was skipped as {kind}: {shown[:60]!r}")

    def _check_quotes(self) -> None:
        """A cell may span lines, but not hold what look like further rows."""
        if not (delimiter := self.header.delimiter):
            return
        for row in self.rows:
            for cell in row.cells:
                if isinstance(cell, str) and ("\n" in cell or "\r" in cell):
                    inner = (line.split(delimiter) for line in cell.splitlines()[1:])
                    if any(len(cells) >= self.width and any(map(numerals.is_number, cells)) for cells in inner):
                        raise sheets.unclosed_quote(row.number)

    def _drop_comments_and_repeated_headers(self) -> None:
        marked = {row.number for row in self.rows if COMMENT.match(str(row.cells[0]))}
        labels = {label(row.cells[0]) for row in self.rows if row.number not in marked} if marked else set()
        self.rows = [row for row in self.rows if not (row.number in marked and self._is_comment(row, labels))]
        # Files that were joined end to end repeat their header.
        place = next(iter(self.columns.values()))
        title = self.header.titles[place]
        self.rows = [row for row in self.rows if title not in row.cells[place : place + 1] or not self._is_header(row)]

    def _is_header(self, row: Row) -> bool:
        return read_header(row, list(self.columns), self.header.delimiter).places == self.header.places

    def _is_comment(self, row: Row, labels: set[str]) -> bool:
        """Whether a row that starts like a comment is one. #N/A is a value, and #3 may be a sample's name."""
        first = label(row.cells[0])
        if numerals.is_missing(first):
            return False
        if 0 in self.number_places or len(row.cells) < self.width:
            return True
        if not any(map(numerals.is_number, self._number_cells(row))):
            return True
        bare = COMMENT.sub("", first, count=1)
        if bare in labels or (numerals.is_number(bare) and labels and all(map(numerals.is_number, labels))):
            self._note_skipped(row, "a comment")
            return True
        return False

    def _is_prose(self, row: Row) -> bool:
        """Whether the row has words, and not even a faulty number, where numbers belong."""
        cells = self._number_cells(row)
        if any(numerals.is_number(cell) or _DIGIT_FIRST.match(label(cell)) for cell in cells):
            return False
        return not cells or not all(map(numerals.is_missing, cells))

    def _drop_units(self) -> None:
        """Up to three rows of units, descriptions or rules may follow the header."""
        for _ in range(3):
            if len(self.rows) > 1 and self._is_prose(self.rows[0]):
                self._note_skipped(self.rows.pop(0), "units or text")

    def _drop_footers(self) -> None:
        while len(self.rows) > 1:
            row = self.rows[-1]
            filled = [(place, label(cell)) for place, cell in enumerate(row.cells) if cell != ""]
            place, first = filled[0]
            if _SUMMARY.fullmatch(first) and self._column(place).count(first) == 1:
                self._note_skipped(self.rows.pop(), "a summary")
            elif self._is_prose(row) and not any(numerals.is_number(cell) for _, cell in filled):
                self._note_skipped(self.rows.pop(), "a footer")
            else:
                break

    def _check_lengths(self) -> None:
        """A lost or extra delimiter moves values into the wrong columns, so only harmless ones pass."""
        delimiter = self.header.delimiter
        # Rows may stop before remarks at the end, but not before a column that is wanted or holds numbers.
        fewest = self.width
        if any(len(row.cells) < fewest for row in self.rows):
            while fewest - 1 not in self.columns.values() and not any(
                map(numerals.is_number, self._column(fewest - 1))
            ):
                fewest -= 1
        most = self.width if delimiter == "," else len(self.header.titles)
        for row in self.rows:
            if len(row.cells) < fewest:
                remedy = "add the missing ones, with NA for a missing value, or start the row with # to skip it"
            elif len(row.cells) > most and any(row.cells[most:]) and not COMMENT.match(label(row.cells[most])):
                remedy = "name every column, and put quotes around a value that holds the delimiter"
                remedy += " (such as a decimal comma)" if delimiter == "," else ""
            else:
                continue
            shown = str(delimiter).join(map(label, row.cells))[:80]
            counts = f"has {len(row.cells)} cells, but the header in row {self.header.number} has {self.width}"
            raise ValueError(f"row {row.number} ({shown!r}) {counts}: {remedy}")

    def _fault(self, index: int, name: str, problem: str) -> ValueError:
        row, place = self.rows[index], self.columns[name]
        value = label(row.cells[place])[:60]
        return ValueError(f"row {row.number}, column {self.header.titles[place]!r}: {value!r} {problem}")

    def _numbers(self, name: str, decimal: str | None) -> NDArray[np.float64]:
        cells = self._column(self.columns[name])
        wanted = chain.from_iterable(map(self._number_cells, self.rows))
        everything = chain.from_iterable(row.cells for row in self.rows)
        mark = decimal or numerals.choose_mark(cells, (wanted, everything), self.header.delimiter)
        if isinstance(mark, int):
            point, comma = (numerals.read_number(cells[mark], either) for either in numerals.MARKS)
            raise self._fault(mark, name, f"is {point:g} with --decimal . and {comma:g} with --decimal , so give one")
        if mark == "." and (plain := numerals.read_plain_column(cells)) is not None:
            return plain
        values = [numerals.read_number(cell, mark) for cell in cells]
        if None in values:
            index = values.index(None)
            raise self._fault(index, name, numerals.why_not_a_number(label(cells[index]), mark))
        numbers = np.array(values, np.float64)
        if (missing := np.flatnonzero(np.isnan(numbers))).size:
            count, first = f"{missing.size} of {numbers.size}", self.rows[missing[0]].number
            self.notes.append(f"column {name!r} lacks {count} values, the first in row {first}")
        return numbers

    def _texts(self, name: str) -> list[str]:
        texts = [label(cell) for cell in self._column(self.columns[name])]
        if "" in texts:
            raise self._fault(texts.index(""), name, "is empty: give every row its name")
        return texts
