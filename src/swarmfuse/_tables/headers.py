"""Find a table's header row, and with it the delimiter, by the names that the user asked for."""

import difflib
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from .numerals import is_number
from .sheets import Cell, Row

#: How many rows may come before the header.
SEARCH_ROWS = 2000
COMMENT = re.compile(r"(#|//|%)+\s*")
_UNIT = re.compile(r"(\([^()]*\)|\[[^\[\]]*\])$")


def label(cell: Cell) -> str:
    """A cell as text, in one form for spellings that look the same."""
    if not isinstance(cell, str):
        return repr(cell).removesuffix(".0")
    return " ".join(unicodedata.normalize("NFC", cell).split())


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
    return {name: exact[label(name)] or loose[_loose(name)] or unitless[_loose(name)] for name in names}


@dataclass(frozen=True)
class Header:
    """A row read as column titles, and the columns that each wanted name matches."""

    number: int
    titles: list[str]
    places: dict[str, list[int]]
    delimiter: str | None  # None in a workbook

    @property
    def missing(self) -> list[str]:
        """The wanted names that match no column."""
        return [name for name, places in self.places.items() if not places]

    def fits(self, row: Row) -> bool:
        """Whether the row reaches every wanted column, and has a number in one."""
        places = [places[0] for places in self.places.values()]
        return max(places) < len(row.cells) and any(is_number(row.cells[place]) for place in places)

    def columns(self) -> dict[str, int]:
        """The one column of each name."""
        owners: dict[int, str] = {}
        for name, places in self.places.items():
            if len(places) > 1:
                found = " and ".join(f"column {place + 1} ({self.titles[place]!r})" for place in places)
                raise ValueError(f"in row {self.number}, {name!r} matches {found}: rename one, or use its exact name")
            if owners.setdefault(places[0], name) != name:
                both = f"{owners[places[0]]!r} and {name!r} both match the column {self.titles[places[0]]!r}"
                raise ValueError(f"in row {self.number}, {both}: name two different columns")
        return {name: place for place, name in owners.items()}


def read_header(row: Row, names: Sequence[str], delimiter: str | None) -> Header:
    """The row as a header. It may be a comment, as NumPy writes it."""
    titles = [label(cell) for cell in row.cells]
    if titles and titles[0] not in names and (comment := COMMENT.match(titles[0])):
        rest = titles[0][comment.end() :]
        if rest or (delimiter or "").startswith(" "):
            titles = [rest, *titles[1:]] if rest else titles[1:]
    return Header(row.number, titles, _places(names, titles), delimiter)


def find_header(rows: Iterable[Row], names: Sequence[str], delimiter: str | None) -> tuple[Header | None, bool]:
    """The header, and whether a row of its shape with a number follows it.

    A title may hold the names too, so the header is the last such row before the data.
    """
    header = None
    for row in rows:
        # Trying one name first keeps a search with many names quick.
        if not read_header(row, names[:1], delimiter).missing and not read_header(row, names, delimiter).missing:
            is_old_header = header and COMMENT.match(label(row.cells[0])) and len(header.titles) == len(row.cells)
            header = header if is_old_header else read_header(row, names, delimiter)
        elif header and header.fits(row):
            return header, True
    return header, False


def no_header(readings: Iterable[tuple[Iterable[Row], str | None]], names: Sequence[str]) -> ValueError:
    """The error that describes the likeliest header among several readings of a file."""
    likeliest = max(_likely_headers(readings, names), key=_likelihood, default=None)
    if likeliest is None:
        return ValueError("it is empty")
    titles = [title for title in likeliest.titles if title]
    wanted = ", ".join(map(repr, likeliest.missing))
    if all(map(is_number, titles)):
        return ValueError(f"no column {wanted}: row {likeliest.number} holds numbers, so add a row of names above it")
    close = difflib.get_close_matches(likeliest.missing[0], titles, 1)
    listed = ", ".join(repr(title[:40]) for title in titles[:30]) + (", ..." if len(titles) > 30 else "")
    remedy = f"Did you mean {close[0]!r}?" if close else "Use those names, or give --delimiter if they run together."
    return ValueError(f"no column {wanted}: row {likeliest.number} has {listed}. {remedy}")


def _likely_headers(readings: Iterable[tuple[Iterable[Row], str | None]], names: Sequence[str]) -> Iterator[Header]:
    """Each reading's rows above its numbers, or its first row if that holds numbers already."""
    for rows, delimiter in readings:
        filled = (row for row in rows if row.cells.count("") < len(row.cells))
        for count, row in enumerate(islice(filled, 100)):
            numeric = sum(map(is_number, row.cells)) > (len(row.cells) - row.cells.count("")) / 2
            if count == 0 or not numeric:
                yield read_header(row, names, delimiter)
            if numeric:
                break


def _likelihood(header: Header) -> tuple[int, bool, bool, int]:
    """Most wanted names first. Any sentence splits at spaces, so other delimiters say more."""
    titles = [title for title in header.titles if title]
    delimited = len(titles) > 1 and not (header.delimiter or "").startswith(" ")
    words = sum(not is_number(title) for title in titles)
    return -len(header.missing), delimited and words == len(titles), delimited, words or len(titles)
