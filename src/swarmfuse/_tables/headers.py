"""Find a table's header row, and with it the delimiter, by the names or numbers of the columns that are wanted."""

import difflib
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from .numerals import is_missing, is_number
from .sheets import Row

COMMENT = re.compile(r"(#|//|%)+\s*")
_UNIT = re.compile(r"(\([^()]*\)|\[[^\[\]]*\])$")


@dataclass(frozen=True)
class Header:
    """Column titles, and the columns that each wanted name matches."""

    number: int
    titles: list[str]
    places: dict[str, list[int]]
    delimiter: str
    is_implied: bool = False  # the columns are known by number alone, and row `number` is the first of the data
    evidence: int = 0  # how many rows of data were seen to suit it
    notes: Sequence[str] = ()

    @property
    def missing(self) -> list[str]:
        """The wanted names that match no column."""
        return [name for name, places in self.places.items() if not places]

    def fits(self, row: Row) -> bool:
        """Whether the row reaches every wanted column, and has a number in one."""
        cells = [row.cells[places[0]] for places in self.places.values() if places and places[0] < len(row.cells)]
        return len(cells) == len(self.places) and any(map(is_number, cells))


def label(cell: str) -> str:
    """One form for spellings that look the same."""
    return " ".join(unicodedata.normalize("NFC", cell).split())


def position(name: str) -> int | None:
    """The place of a column that is given by its number, as 2 or #2."""
    return int(name.lstrip("#")) - 1 if re.fullmatch(r"#?[1-9][0-9]{0,8}", name) else None


@lru_cache(4096)
def _loose(name: str) -> str:
    return re.sub(r"[\s_]+|(?<=\w)-(?=\w)", "", unicodedata.normalize("NFKC", name).casefold()).strip("'\"")


def _matches(name: str, titles: list[str]) -> list[int]:
    """The titles that are the name: exactly, or else but for case and spacing, or else but for a unit in brackets."""
    for form in (label, _loose):
        if places := [place for place, title in enumerate(titles) if title and form(title) == form(name)]:
            return places
    return [place for place, title in enumerate(titles) if title and _loose(_UNIT.sub("", title)) == _loose(name)]


def read_header(row: Row, names: Sequence[str], delimiter: str, width: int = 0) -> Header:
    """The row as a header. It may be a comment, as NumPy writes it.

    Titles beyond the `width` of the data may be units that spaces part from their names, or a label such as `Data:`.
    """
    titles = [label(cell) for cell in row.cells]
    if titles and titles[0] not in names and (comment := COMMENT.match(titles[0])):
        rest = titles[0][comment.end() :]
        if rest or delimiter.startswith(" "):
            titles = [rest, *titles[1:]] if rest else titles[1:]
    for place in reversed(range(1, len(titles))):
        if delimiter == " " and len(titles) > width and _UNIT.match(titles[place]) and titles[place] not in names:
            titles[place - 1] += " " + titles.pop(place)
    spare = len(titles) - width
    if spare > 0 and titles[spare - 1].endswith((":", "=")) and not titles[-1].endswith((":", "=")):
        titles = titles[spare:]
    places = {name: _matches(name, titles) for name in names}
    if any(found and position(name) is None for name, found in places.items()):  # beside a title, a number may count
        places |= {n: [k] for n in names if not places[n] and (k := position(n)) is not None and k < len(titles)}
    return Header(row.number, titles, places, delimiter)


def find_header(rows: Iterable[Row], names: Sequence[str], delimiter: str, first: int) -> Header | None:
    """The last row that has the names, which a title may have too, before the data from row `first` on."""
    found = None
    for row in rows:
        if not read_header(row, names, delimiter).missing:
            is_old_header = found and COMMENT.match(row.cells[0]) and len(found.cells) == len(row.cells)
            found = found if is_old_header else row
        elif found and row.number >= first:
            header = read_header(found, names, delimiter, len(row.cells))
            if header.fits(row):
                return replace(header, evidence=1)
    return found and read_header(found, names, delimiter)


def count_columns(rows: list[Row], names: list[str], numeric: set[str], delimiter: str, first: int) -> Header | None:
    """For names that are all numbers. The table starts with the first row of the commonest length that suits them."""
    header = Header(0, [], {name: [position(name) or 0] for name in names}, delimiter, is_implied=True)
    places = [header.places[name][0] for name in numeric]
    data = [row for row in rows if row.number >= first and header.fits(row) and not COMMENT.fullmatch(row.cells[0])]
    data = [row for row in data if all(is_number(row.cells[k]) or is_missing(row.cells[k]) for k in places)]
    if not data:
        return find_header(rows, names, delimiter, first)
    ((width, count),) = Counter(len(row.cells) for row in data).most_common(1)
    start, *below = (row for row in data if len(row.cells) == width)
    above = max((row for row in rows if row.number < start.number), default=Row(0, []))
    for row in [start, above] if _may_be_titles(start, below) else [above]:
        named = read_header(row, names, delimiter, width)
        if len(named.titles) == width and not named.missing:
            return replace(named, evidence=count, notes=[f"row {row.number} was read as titles; #1 means column 1"])
    has_titles = len(named.titles) == width and all(named.titles) and not header.fits(above)
    titles = named.titles if has_titles else [f"column {place + 1}" for place in range(width)]
    notes = [f"the data were taken to start in row {start.number}"] if above.number >= first else []
    return replace(header, number=start.number, titles=titles, evidence=count, notes=notes)


def _may_be_titles(row: Row, below: list[Row]) -> bool:
    """Whether a row with numbers has a word above a number too, or counts up as a data frame's titles do."""
    has_word = below and any(is_number(b) and not is_number(a) for a, b in zip(row.cells, below[0].cells, strict=True))
    return bool(has_word) or row.cells in ([str(k + origin) for k in range(len(row.cells))] for origin in (0, 1))


def why_no_header(candidates: Iterable[Header]) -> str:
    """What the likeliest of the candidates lacks, and what it has instead."""
    if not (header := max(candidates, key=_likelihood, default=None)):
        return "it is empty"
    if all(position(name) is not None for name in header.places):
        return f"no row has numbers in the columns {', '.join(header.places)}, counted from 1"
    titles = [title for title in header.titles if title]
    problem = f"no column {', '.join(map(repr, header.missing))}: row {header.number}"
    if all(map(is_number, titles)):
        return f"{problem} holds numbers, so count the columns, as in --x 1"
    close = difflib.get_close_matches(header.missing[0], titles, 1)
    listed = ", ".join(repr(title[:40]) for title in titles[:30]) + (", ..." if len(titles) > 30 else "")
    remedy = f"Did you mean {close[0]!r}?" if close else "Use those names or the columns' numbers, or give --delimiter."
    return f"{problem} has {listed}. {remedy}"


def _likelihood(header: Header) -> tuple[int, bool, int]:
    """Most wanted names first, then most words. Any sentence splits at spaces, so other delimiters say more."""
    words = sum(title[:1].isalpha() for title in header.titles)
    return -len(header.missing), words > 1 and not header.delimiter.startswith(" "), words + (len(header.titles) > 1)
