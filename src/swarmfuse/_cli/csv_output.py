"""Write CSV that is safe to open in a spreadsheet."""

import csv
import io
import math
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

# Where a spreadsheet would see a formula: at the start, or after a character that it may take for a delimiter.
_FORMULA_START = re.compile(r'(?:^|(?<=[;\t\r\n]))(?=[\s"]*[-+=@\uff0b\uff0d\uff1d\uff20])')
_SIGNED_NUMBER = re.compile(r"[-+][0-9]+(?:[.,][0-9]+)?")


def _field(value: object) -> object:
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, int | float):
        return value
    text = str(value)
    return text if _SIGNED_NUMBER.fullmatch(text) else _FORMULA_START.sub("'", text)


def write_csv(path: str | os.PathLike[str], header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write numbers with all their digits, NaN and None as empty cells, and text in quotes.

    Text that a spreadsheet would run as a formula gets an apostrophe in front; other text, such as 007, is kept.
    """
    buffer = io.StringIO()
    writer = csv.writer(buffer, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    writer.writerow(map(_field, header))
    writer.writerows(map(_field, row) for row in rows)
    text = buffer.getvalue()
    try:
        # Without a byte-order mark, Excel garbles all but ASCII. With one, some scripts misread the first name.
        Path(path).write_bytes(text.encode("ascii" if text.isascii() else "utf-8-sig"))
    except OSError as error:
        raise ValueError(f"cannot write {os.fspath(path)}: {error.strerror}") from error
