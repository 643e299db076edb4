"""Tell a table's data from the comments, units, totals and footers among them, and check that no column has moved."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise, takewhile

from .headers import COMMENT, Header, label, read_header
from .numerals import is_missing, is_number
from .sheets import UNCLOSED_QUOTE, Row

_SUMMARY = re.compile(
    r"(?=[a-z])\b((grand|sub|sous)[- ]?)?(totals?|(zwischen)?sum(me)?|gesamt|ergebnis|mean|average|avg|median"
    r"|std?\.? ?dev)\b( for| of)?",
    re.IGNORECASE,
)
_REMARKS = re.compile(r"remark|comment|note|why|flag|bemerkung|^$", re.IGNORECASE)
_LABEL = re.compile(r"data|columns|fields|values", re.IGNORECASE)
_DIGIT_FIRST = re.compile(r"(?!1/[^\W\d])\W*\d|=")  # 1/s is a unit; 5 s and =A1 are faulty data
_MOST_NOTES = 3  # of one kind
_BY_NUMBER = "If the header is wrong, give all columns by number, as in --x 1"


class Body:
    """The rows below a header, less those that are not data."""

    def __init__(self, header: Header, rows: Iterable[Row], numeric: Sequence[str], notes: list[str]) -> None:
        self.header, self.notes = header, [*notes, *header.notes]
        self.columns = {name: places[0] for name, places in header.places.items()}
        self.number_places = [self.columns[name] for name in numeric]
        self.width = max(*(place for place, title in enumerate(header.titles) if title), *self.columns.values()) + 1
        self.rows = [row for row in rows if any(row.cells)]
        self._check_quotes()
        self._skip(filter(self._is_header, self.rows), "starts a second table, which was joined on (see --rows)")
        self._skip(self._comments(), "was skipped as a comment")
        units = takewhile(lambda row: set(self._words(row)) == {True}, self.rows[:-1][:3])
        self._skip(units, "was skipped as units or text")
        labelled = [row for row in self.rows if _SUMMARY.search("\n".join(row.cells))]
        self._skip(self._summaries(labelled), "was skipped as a summary")
        self._skip(self._footer(), "was skipped as a footer")
        kept = {row.number for row in self.rows}
        doubtful = [row for row in labelled if row.number in kept]
        self._note(doubtful, "was read as data, but may be a summary (a # in front skips it)")
        if header.delimiter and self.rows:
            self._check_lengths()
        self.rows = [row for row in self.rows if not all(is_missing(row.cells[k]) for k in self.columns.values())]
        if not self.rows:
            raise ValueError(f"it has no data below the header in row {header.number}, or none within --rows")

    def column(self, place: int) -> list[str]:
        return [row.cells[place] if place < len(row.cells) else "" for row in self.rows]

    def number_cells(self, row: Row) -> list[str]:
        return [row.cells[place] for place in self.number_places if place < len(row.cells)]

    def _note(self, rows: list[Row], what: str) -> None:
        self.notes += [f"row {row.number} {what}: {label(' '.join(row.cells))[:60]!r}" for row in rows[:_MOST_NOTES]]
        if len(rows) > _MOST_NOTES:
            self.notes.append(f"the same holds for {len(rows) - _MOST_NOTES:,} more rows, up to row {rows[-1].number}")

    def _skip(self, rows: Iterable[Row], what: str) -> None:
        skipped = {row.number: row for row in rows}
        self._note(sorted(skipped.values()), what)
        self.rows = [row for row in self.rows if row.number not in skipped]

    def _check_quotes(self) -> None:
        """A cell may span lines, but not hold what look like further rows."""
        for row in (row for row in self.rows if self.header.delimiter and not "".join(row.cells).isprintable()):
            inner = (line.split(self.header.delimiter) for cell in row.cells for line in cell.splitlines()[1:])
            if any(len(cells) >= self.width and any(map(is_number, cells)) for cells in inner):
                raise ValueError(f"row {row.number} {UNCLOSED_QUOTE}")

    def _is_header(self, row: Row) -> bool:
        """Files that were joined end to end repeat their header. So does a second table, which may not be meant."""
        header = self.header
        if set(row.cells).isdisjoint(header.titles) or header.fits(row):
            return row.cells == header.titles
        again = read_header(row, list(self.columns), header.delimiter, len(header.titles))
        return again.titles == header.titles or again.places == header.places

    def _comments(self) -> list[Row]:
        """#N/A is a value. #3 may be a sample's name, unless other rows have that name, or only numbers, unmarked."""
        marked = [row for row in self.rows if COMMENT.match(row.cells[0]) and not is_missing(row.cells[0])]
        names = {label(row.cells[0]) for row in self.rows if marked and not COMMENT.match(row.cells[0])}
        are_numbers = names and all(map(is_number, names))

        def is_data(row: Row) -> bool:
            name = COMMENT.sub("", label(row.cells[0]), count=1)
            is_whole = len(row.cells) >= self.width and 0 not in self.number_places and self.header.fits(row)
            return is_whole and name not in names and not (are_numbers and is_number(name))

        return [row for row in marked if not is_data(row)]

    def _words(self, row: Row) -> list[bool]:
        """Which of the values in the places for numbers are words, and not even faulty numbers."""
        cells = self.number_cells(row) or ["absent"]
        return [not (is_number(cell) or _DIGIT_FIRST.match(label(cell))) for cell in cells if not is_missing(cell)]

    def _summaries(self, labelled: list[Row]) -> Iterator[Row]:
        """A label such as Total, or A Total beside a group A, marks a summary, unless it names a curve of its own."""
        for place in range(max(self.number_places, default=0) + 1) if labelled else ():
            cells = self.column(place)
            counts = Counter(cells)
            most = 1 if place in self.columns.values() else max((len(cells) - 1) // 2, 1)
            curves = {a for a, b in pairwise(cells) if a == b or counts[a] > most}
            for row in labelled:
                if place < len(row.cells) and _SUMMARY.search(cell := row.cells[place]):
                    group = _SUMMARY.sub("", cell).strip(" :=-()")
                    if place in self.number_places or (cell not in curves and (not group or group in counts)):
                        yield row

    def _footer(self) -> list[Row]:
        """Below the last row of data, it starts with words, or with a setting that is short or stands apart."""
        start, usual = len(self.rows), min((len(row.cells) for row in self.rows[:3]), default=0)
        for index in reversed(range(1, len(self.rows))):
            row, before = self.rows[index], self.rows[index - 1]
            if any(self._words(row)):
                is_apart = sum(map(bool, row.cells)) < sum(map(bool, before.cells)) or row.number > before.number + 1
                if not is_number(row.cells[0]) and (is_apart or not any(map(is_number, row.cells))):
                    start = index
            elif len(row.cells) >= usual and self.header.fits(row):
                break
        return self.rows[start:]

    def _check_lengths(self) -> None:
        """A lost or extra delimiter moves values into the wrong columns, so only harmless ones pass."""
        header, fewest, most = self.header, self._fewest_cells(), self._most_cells()
        for row in self.rows:
            if len(row.cells) < fewest:
                remedy = "add the missing ones, with NA for a missing value, or start the row with # to skip it"
            elif any(row.cells[most:]) and not COMMENT.match(row.cells[most]):
                remedy = "name every column, and quote a value that holds the delimiter (such as a decimal comma)"
            else:
                continue
            shown = f"row {row.number} ({label(header.delimiter.join(row.cells))[:80]!r}) has {len(row.cells)} cells"
            if header.is_implied:
                raise ValueError(f"{shown}, but most rows have {self.width}: {remedy}")
            raise ValueError(f"{shown}, but the header in row {header.number} has {self.width}: {remedy}. {_BY_NUMBER}")

    def _fewest_cells(self) -> int:
        """Rows may stop before remarks at the end, but not before a column that is wanted or holds numbers."""
        titles, last = self.header.titles, max(self.columns.values())
        lengths = {len(row.cells) for row in self.rows}
        unfilled = [title for title in titles[max(lengths) : self.width] if not _REMARKS.search(title)]
        if unfilled and len(self.columns) <= last < max(lengths):  # the title too many may come before a wanted one
            if self.header.delimiter == " " or (_LABEL.fullmatch(titles[0]) and is_number(self.rows[0].cells[0])):
                return self.width
            self.notes.append(f"no row has a cell for {unfilled[0]!r}. {_BY_NUMBER}")
        numeric = [place for place in range(min(lengths), self.width) if any(map(is_number, self.column(place)))]
        return max([last, *numeric]) + 1

    def _most_cells(self) -> int:
        """Untitled columns may hold values, unless a decimal comma or a header that lacks a title would explain it."""
        untitled = len(self.header.titles) - self.width
        is_full = untitled and 2 * sum(map(is_number, self.column(self.width))) > len(self.rows)
        if self.header.delimiter == "," or (is_full and untitled == 1):
            return self.width
        if is_full:
            self.notes.append(f"column {self.width + 1} has numbers, but no title. {_BY_NUMBER}")
        return len(self.header.titles)
