"""Find a table's header row, and with it the delimiter, by the names or numbers of the columns that are wanted."""

import difflib
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import islice, takewhile

from .numerals import is_missing, is_number
from .sheets import Cell, Row

COMMENT = re.compile(r"(#|//|%)+\s*")
_UNIT = re.compile(r"(\([^()]*\)|\[[^\[\]]*\])$")


def label(cell: Cell) -> str:
    """A cell as text, in one form for spellings that look the same."""
    if not isinstance(cell, str):
        return repr(cell).removesuffix(".0")
    return " ".join(unicodedata.normalize("NFC", cell).split())


def position(name: str) -> int | None:
    """The place of a column that is given by its number, as 2 or #2."""
    return int(name.lstrip("#")) - 1 if re.fullmatch(r"#?[1-9][0-9]{0,8}", name) else None


def _loose(name: str) -> str:
    return re.sub(r"[\s_]+|(?<=\w)-(?=\w)", "", unicodedata.normalize("NFKC", name).casefold()).strip("'\"")


def _places(names: Sequence[str], titles: Sequence[str]) -> dict[str, list[int]]:
    """Each name's best matches: exact, or else but for case and spacing, or else but for a unit in brackets."""
    exact, loose, unitless = (defaultdict[str, list[int]](list) for _ in range(3))
    for place, title in enumerate(titles):
        if title:
            exact[title].append(place)
            loose[_loose(title)].append(place)
            unitless[_loose(_UNIT.sub("", title))].append(place)
    places = {name: exact[label(name)] or loose[_loose(name)] or unitless[_loose(name)] for name in names}
    if any(found and position(name) is None for name, found in places.items()):  # beside a title, a number may count
        places |= {n: [k] for n in names if not places[n] and (k := position(n)) is not None and k < len(titles)}
    return places


@dataclass(frozen=True)
class Header:
    """A row read as column titles, and the columns that each wanted name matches."""

    number: int
    titles: list[str]
    places: dict[str, list[int]]
    delimiter: str | None  # None in a workbook
    is_counted: bool = False
    """Whether the columns are known by number alone. The data then start in the row after `number`."""
    evidence: int = 0
    """How many rows of data were seen to suit it."""
    note: str = ""

    @property
    def missing(self) -> list[str]:
        """The wanted names that match no column."""
        return [name for name, places in self.places.items() if not places]

    def fits(self, row: Row) -> bool:
        """Whether the row reaches every wanted column, and has a number in one."""
        places = [places[0] for places in self.places.values()]
        return max(places) < len(row.cells) and any(is_number(row.cells[place]) for place in places)

    def without_label(self, row: Row) -> "Header":
        """Words that end in a colon are no titles, if the row has no cells for them."""
        spare = len(self.titles) - len(row.cells)
        if spare > 0 and self.titles[spare - 1].endswith((":", "=")) and not self.titles[-1].endswith(":"):
            shorter = read_header(Row(self.number, [*self.titles[spare:]]), list(self.places), self.delimiter)
            return self if shorter.missing else shorter
        return self

    def columns(self) -> dict[str, int]:
        """The one column of each name."""
        owners: dict[int, str] = {}
        for name, places in self.places.items():
            if len(places) > 1:
                found = " and ".join(f"column {place + 1} ({self.titles[place]!r})" for place in places)
                raise ValueError(f"in row {self.number}, {name!r} matches {found}: give its exact name or its number")
            if owners.setdefault(places[0], name) != name:
                both = f"{owners[places[0]]!r} and {name!r} both match the column {self.titles[places[0]]!r}"
                raise ValueError(f"in row {self.number}, {both}: name two different columns")
        return {name: place for place, name in owners.items()}


def read_header(row: Row, names: Sequence[str], delimiter: str | None) -> Header:
    """The row as a header. It may be a comment, as NumPy writes it, and spaces may part a name from its unit."""
    titles = [label(cell) for cell in row.cells]
    is_spaced = (delimiter or "").startswith(" ")
    if titles and titles[0] not in names and (comment := COMMENT.match(titles[0])):
        rest = titles[0][comment.end() :]
        if rest or is_spaced:
            titles = [rest, *titles[1:]] if rest else titles[1:]
    for place in range(len(titles) - 1, 0, -1) if delimiter == " " else ():
        if _UNIT.match(titles[place]) and titles[place] not in names:
            titles[place - 1] += " " + titles.pop(place)
    return Header(row.number, titles, _places(names, titles), delimiter)


def find_header(rows: Iterable[Row], names: Sequence[str], delimiter: str | None, first: int) -> Header | None:
    """The last row that has the names, which a title may have too, before the data from row `first` on."""
    header, probe = None, sorted(names, key=lambda name: position(name) is not None)[:1]
    for row in rows:
        # Trying one name first keeps a search with many names quick.
        if not read_header(row, probe, delimiter).missing and not read_header(row, names, delimiter).missing:
            is_old_header = header and COMMENT.match(label(row.cells[0])) and len(header.titles) == len(row.cells)
            header = header if is_old_header else read_header(row, names, delimiter)
        elif header and row.number >= first and (fitted := header.without_label(row)).fits(row):
            return replace(fitted, evidence=1)
    return header


def count_columns(
    rows: list[Row], names: Sequence[str], numeric: Sequence[str], delimiter: str | None, first: int
) -> Header | None:
    """For names that are all numbers. The table starts with the first row of the commonest length that suits them."""
    header = Header(0, [], {name: [position(name) or 0] for name in names}, delimiter, is_counted=True)
    places = [header.places[name][0] for name in numeric]
    rows = [row for row in rows if any(cell != "" for cell in row.cells)]
    data = [row for row in rows if row.number >= first and header.fits(row) and row.cells[0] not in ("#", "%", "//")]
    data = [row for row in data if all(is_number(row.cells[k]) or is_missing(row.cells[k]) for k in places)]
    if not data:
        return find_header(rows, names, delimiter, first)
    width, count = Counter(len(row.cells) for row in data).most_common(1)[0]
    start, *below = (row for row in data if len(row.cells) == width)
    above = [row for row in rows if row.number < start.number]
    # The numbers may be titles: among words, or counting up as a data frame's do.
    counts_up = list(map(label, start.cells)) in ([str(k + origin) for k in range(width)] for origin in (0, 1))
    has_words = below and any(
        is_number(b) and not is_number(a) for a, b in zip(start.cells, below[0].cells, strict=True)
    )
    for row in [start] * bool(counts_up or has_words) + above[-1:]:
        if len((named := read_header(row, names, delimiter)).titles) == width and not named.missing:
            return replace(
                named, evidence=count, note=f"row {row.number} was read as titles; #1 means the first column"
            )
    titles = read_header(above[-1], names, delimiter).titles if above else []
    if len(titles) != width or not all(titles) or header.fits(above[-1]):
        titles = [f"column {place + 1}" for place in range(width)]
    note = f"the data were taken to start in row {start.number}" if above and above[-1].number >= first else ""
    return replace(header, number=start.number - 1, titles=titles, evidence=count, note=note)


def no_header(readings: Iterable[tuple[Iterable[Row], str | None]], names: Sequence[str]) -> ValueError:
    """The error that describes the likeliest header among several readings of a file."""
    if all(position(name) is not None for name in names):
        return ValueError(f"no row has numbers in the columns {', '.join(names)}, counted from 1")
    likely = (read_header(row, names, delimiter) for rows, delimiter in readings for row in _above_numbers(rows))
    if not (header := max(likely, key=_likelihood, default=None)):
        return ValueError("it is empty")
    titles, wanted = [title for title in header.titles if title], ", ".join(map(repr, header.missing))
    if all(map(is_number, titles)):
        return ValueError(f"no column {wanted}: row {header.number} holds numbers, so count the columns, as in --x 1")
    close = difflib.get_close_matches(header.missing[0], titles, 1)
    listed = ", ".join(repr(title[:40]) for title in titles[:30]) + (", ..." if len(titles) > 30 else "")
    remedy = f"Did you mean {close[0]!r}?" if close else "Use those names or the columns' numbers, or give --delimiter."
    return ValueError(f"no column {wanted}: row {header.number} has {listed}. {remedy}")


def _above_numbers(rows: Iterable[Row]) -> list[Row]:
    """The rows above the first that is mostly numbers, or else that row."""
    filled = list(islice((row for row in rows if row.cells.count("") < len(row.cells)), 100))
    wordy = takewhile(lambda row: 2 * sum(map(is_number, row.cells)) <= len(row.cells) - row.cells.count(""), filled)
    return list(wordy) or filled[:1]


def _likelihood(header: Header) -> tuple[int, bool, bool, int]:
    """Most wanted names first. Any sentence splits at spaces, so other delimiters say more."""
    titles = [title for title in header.titles if title]
    delimited = len(titles) > 1 and not (header.delimiter or "").startswith(" ")
    words = sum(not is_number(title) for title in titles)
    return -len(header.missing), delimited and words == len(titles), delimited, words or len(titles)
