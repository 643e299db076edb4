"""The data of a batch."""

from __future__ import annotations

from typing import Any

from . import checks


def parse_rows(data: Any) -> tuple[Any, ...]:
    """Check an array, or a tuple of arrays, with a row per problem. Nothing is copied, so files stay mapped."""
    rows = tuple(as_rows("data", array) for array in (data if isinstance(data, tuple) else (data,)))
    if len({len(array) for array in rows}) != 1:
        raise ValueError(f"data must be arrays with the same number of rows, not {[len(array) for array in rows]}")
    return rows


def as_rows(name: str, array: Any) -> Any:
    """One array of real numbers with at least one row."""
    try:
        rows = array if hasattr(array, "__cuda_array_interface__") else checks.as_array(array)
    except ValueError:
        raise ValueError(f"the rows of {name} differ in length: pad them, with NaN for instance") from None
    if rows.dtype.kind not in "fiub":
        rows = checks.floats(name, array)
    if rows.ndim == 0 or len(rows) == 0:
        raise ValueError(f"{name} must have a row per problem, but its shape is {rows.shape}")
    return rows
