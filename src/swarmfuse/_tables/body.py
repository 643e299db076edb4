"""Tell a table's data from the comments, units, totals and footers among them, and check that no column has moved."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise

from .headers import COMMENT, Header, label, read_header
from .numerals import is_missing, is_number
from .sheets import Cell, Row, unclosed_quote

_SUMMARY = re.compile(
    r"\b((grand|sub|sous)[- ]?)?(totals?|(zwischen)?sum(me)?|gesamt|ergebnis|mean|average|avg|median|std?\.? ?dev)\b",
    re.IGNORECASE,
)
_REMARKS = re.compile(r"remark|comment|note|why|flag|bemerkung|^$", re.IGNORECASE)
_DIGIT_FIRST = re.compile(r"(?!1/[^\W\d])\W*\d|=")  # 1/s is a unit; 5 s and =A1 are faulty data
_MOST_NOTES = 3  # of one kind


class Body:
    """The rows below a header, less those that are not data."""

    def __init__(self, header: Header, rows: Iterable[Row], numeric: Sequence[str], notes: list[str]) -> None:
        self.header, self.notes, self.columns = header, notes, header.columns()
        self.number_places = [self.columns[name] for name in numeric]
        self.width = max(*(place for place, title in enumerate(header.titles) if title), *self.columns.values()) + 1
        self.rows = [row for row in rows if row.cells.count("") < len(row.cells)]
        notes += [header.note] if header.note else []
        self._check_quotes()
        self._drop_repeated_headers()
        self._drop_comments()
        units = [row for k, row in enumerate(self.rows[:-1][:3]) if all(map(self._is_prose, self.rows[: k + 1]))]
        self._drop(units, "was skipped as units or text")
        self._drop_summaries()
        self._drop_footer()
        if header.delimiter and self.rows:
            self._check_lengths()
        self.rows = [row for row in self.rows if not all(is_missing(row.cells[k]) for k in self.columns.values())]
        if not self.rows:
            raise ValueError(f"it has no data below the header in row {header.number}, or none within --rows")

    def column(self, place: int) -> list[Cell]:
        return [row.cells[place] for row in self.rows if place < len(row.cells)]

    def number_cells(self, row: Row) -> list[Cell]:
        return [row.cells[place] for place in self.number_places if place < len(row.cells)]

    def _note(self, rows: list[Row], what: str) -> None:
        for row in rows[:_MOST_NOTES]:
            shown = " ".join(label(cell) for cell in row.cells if cell != "")
            self.notes.append(f"row {row.number} {what}: {shown[:60]!r}")
        if len(rows) > _MOST_NOTES:
            self.notes.append(f"the same holds for {len(rows) - _MOST_NOTES:,} more rows, up to row {rows[-1].number}")

    def _drop(self, rows: list[Row], what: str = "", noted: Callable[[Row], bool] = bool) -> None:
        self._note([row for row in rows if noted(row)], what)
        if numbers := {row.number for row in rows}:
            self.rows = [row for row in self.rows if row.number not in numbers]

    def _check_quotes(self) -> None:
        """A cell may span lines, but not hold what look like further rows."""
        for row in self.rows if self.header.delimiter else ():
            for cell in row.cells:
                if isinstance(cell, str) and ("\n" in cell or "\r" in cell):
                    inner = (line.split(self.header.delimiter) for line in cell.splitlines()[1:])
                    if any(len(cells) >= self.width and any(map(is_number, cells)) for cells in inner):
                        raise unclosed_quote(row.number)

    def _drop_repeated_headers(self) -> None:
        """Files that were joined end to end repeat their header. So does a second table, which may not be meant."""
        header, place = self.header, max(self.columns.values())
        likely = (row for row in self.rows if header.titles[place] in row.cells or COMMENT.match(str(row.cells[0])))
        again = [row for row in likely if read_header(row, [], header.delimiter).titles == header.titles]
        what = "starts a second table, which was joined to the first (choose one with --rows)"
        self._drop([] if header.note and not header.is_counted else again, what, lambda row: row != self.rows[0])

    def _drop_comments(self) -> None:
        """#N/A is a value, and #3 may be a sample's name, unless other rows have that name without the mark."""
        marked = {row.number: row for row in self.rows if COMMENT.match(str(row.cells[0]))}
        labels = {label(row.cells[0]) for row in self.rows if row.number not in marked} if marked else set()
        are_numbers = bool(labels) and all(map(is_number, labels))

        def could_be_data(row: Row) -> bool:
            is_whole = 0 not in self.number_places and len(row.cells) >= self.width
            return is_whole and any(map(is_number, self.number_cells(row)))

        def is_comment(row: Row) -> bool:
            bare = COMMENT.sub("", label(row.cells[0]), count=1)
            return not could_be_data(row) or bare in labels or (are_numbers and is_number(bare))

        comments = [row for row in marked.values() if not is_missing(row.cells[0]) and is_comment(row)]
        self._drop(comments, "was skipped as a comment", could_be_data)

    def _is_prose(self, row: Row, kind: Callable[[Iterable[bool]], bool] = all) -> bool:
        """Whether the row has words, and not even faulty numbers, in all or in any of the places for numbers."""
        cells = self.number_cells(row)
        words = [not (is_number(cell) or _DIGIT_FIRST.match(label(cell))) for cell in cells if not is_missing(cell)]
        return not cells or (bool(words) and kind(words))

    def _drop_summaries(self) -> None:
        """A label such as Total, or A Total beside a group A, marks a summary, unless it names a curve of its own."""
        groups = set(self.columns.values()) - set(self.number_places)
        summaries, doubtful = dict[int, Row](), dict[int, Row]()
        for place in range(self.width):
            cells = [row.cells[place] if place < len(row.cells) else "" for row in self.rows]
            counts = Counter(cells)
            found = {cell for cell in counts if isinstance(cell, str) and _SUMMARY.search(cell)}
            found -= {a for a, b in pairwise(cells) if a == b} if found else set()
            for row, cell in zip(self.rows, cells, strict=True) if found else ():
                if cell in found:
                    rest = re.sub(r"^(for|of) ", "", _SUMMARY.sub("", str(cell)).strip(" :=-()"))
                    leads = place < max(self.number_places, default=0) or not any(row.cells[:place])
                    is_series = 2 * counts[cell] >= len(cells) > 2 or (place in groups and counts[cell] > 1)
                    is_summary = place in self.number_places or (
                        leads and (not rest or rest in counts) and not is_series
                    )
                    (summaries if is_summary else doubtful)[row.number] = row
        self._drop(sorted(summaries.values()), "was skipped as a summary")
        self._note(sorted(doubtful.values()), "was read as data, but may be a summary (a # in front skips it)")

    def _drop_footer(self) -> None:
        """Below the last row of data, it starts with words, or with a setting that is short or stands apart."""
        start, usual = len(self.rows), min((len(row.cells) for row in self.rows[:3]), default=0)
        for index in range(len(self.rows) - 1, 0, -1):
            row, before = self.rows[index], self.rows[index - 1]
            if self._is_prose(row, any):
                is_short = len(row.cells) - row.cells.count("") < len(before.cells) - before.cells.count("")
                is_apart = is_short or row.number > before.number + 1 or not any(map(is_number, row.cells))
                start = index if is_apart and not is_number(row.cells[0]) else start
            elif len(row.cells) >= usual and self.header.fits(row):
                break
        self._drop(self.rows[start:], "was skipped as a footer")

    def _check_lengths(self) -> None:
        """A lost or extra delimiter moves values into the wrong columns, so only harmless ones pass."""
        header, fewest = self.header, self.width
        leads = max(self.columns.values()) < len(self.columns)  # no other title comes before a wanted one
        # Rows may stop before remarks at the end, but not before a column that is wanted or holds numbers.
        if any(len(row.cells) < fewest for row in self.rows):
            while fewest - 1 not in self.columns.values() and not any(map(is_number, self.column(fewest - 1))):
                if not (leads or self.column(fewest - 1) or _REMARKS.search(header.titles[fewest - 1])):
                    break  # no row has this column, so any of the titles may be the one too many
                fewest -= 1
        # A column without a title may hold the odd value. If it is full, any of the titles may be the missing one.
        is_full = 2 * sum(map(is_number, self.column(self.width))) > len(self.rows)
        most = self.width if header.delimiter == "," or is_full else len(header.titles)
        for row in self.rows:
            if len(row.cells) < fewest:
                remedy = "add the missing ones, with NA for a missing value, or start the row with # to skip it"
            elif len(row.cells) > most and any(row.cells[most:]) and not COMMENT.match(label(row.cells[most])):
                remedy = "name every column, and put quotes around a value that holds the delimiter"
                remedy += " (such as a decimal comma)" if header.delimiter == "," else ""
            else:
                continue
            shown = str(header.delimiter).join(map(label, row.cells))[:80]
            model = "most rows have" if header.is_counted else f"the header in row {header.number} has"
            remedy += "" if header.is_counted else ". If the header is wrong, give all columns by number, as in --x 1"
            raise ValueError(
                f"row {row.number} ({shown!r}) has {len(row.cells)} cells, but {model} {self.width}: {remedy}"
            )
