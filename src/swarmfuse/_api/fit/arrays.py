"""The arrays of a fit in the engine's form: times as numbers, and a batch as rows of real numbers."""

from __future__ import annotations

import datetime
import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._backends import adopt
from ..._problem import checks
from ..._problem.batch import as_rows
from ..._problem.space import Bools, Floats

Shape = tuple[int, ...]

_BLOCK_VALUES = 1 << 17
_UNITS = {"Y": "years", "M": "months", "W": "weeks", "D": "days", "h": "hours", "m": "minutes", "s": "seconds"} | {
    f"{symbol}s": f"{prefix}seconds" for symbol, prefix in (("m", "milli"), ("u", "micro"), ("n", "nano"))
}


def time_type(array: Any) -> np.dtype[Any] | None:
    """NumPy's type for an array of dates or durations, and None for anything else."""
    kind = getattr(array, "dtype", None)
    if kind is None and isinstance(array, list | tuple) and array:
        return time_type(array[0]) and np.asarray(array).dtype
    return kind if isinstance(kind, np.dtype) and kind.kind in "mM" else None


def describe_unit(kind: np.dtype[Any]) -> str:
    """What the numbers count that stand for times of this type."""
    symbol, multiple = np.datetime_data(kind)
    unit = _UNITS.get(symbol, symbol)
    return (unit if multiple == 1 else f"steps of {multiple} {unit}") + " since 1970-01-01" * (kind.kind == "M")


def from_time_objects(array: Any) -> NDArray[Any] | None:
    """NumPy's dates or durations for a sequence of Python's or pandas's, in UTC. None for anything else."""
    try:
        if not _is_sequence(array) or (items := np.asarray(array)).dtype != object:
            return None
        known = np.array([item is not None and bool(item == item) for item in items.flat], bool)
    except (TypeError, ValueError):
        return None
    present = items.ravel()[known].tolist()
    if not present or not all(isinstance(item, datetime.date | datetime.timedelta) for item in present):
        return None
    naive = (t.astimezone(datetime.UTC).replace(tzinfo=None) if getattr(t, "tzinfo", None) else t for t in present)
    found = np.array([np.timedelta64(t) if isinstance(t, datetime.timedelta) else np.datetime64(t) for t in naive])
    times = np.full(items.size, "NaT", found.dtype)
    times[known] = found
    return times.reshape(items.shape)


def _is_sequence(array: Any) -> bool:
    return not hasattr(array, "columns") and (isinstance(array, list | tuple | range) or hasattr(array, "__array__"))


def _counted(times: Any, unit: np.dtype[Any]) -> Floats:
    """Times as multiples of a unit, with NaN for NaT."""
    given = np.asarray(times)
    whole = given.astype(unit)
    counts = whole.astype(np.float64)
    if given.dtype != unit and np.datetime_data(unit)[0] not in "YM":
        counts += (given - whole) / np.ones((), unit.str.replace("M8", "m8"))
    return np.where(np.isnat(given) | np.ma.getmask(times), np.nan, counts)


def as_numbers(xdata: Any, unit: np.dtype[Any] | None = None) -> Floats | None:
    """None for anything but an array of numbers. As in `curve_fit` that goes to the model as it is, a table too.

    Dates and durations are counted in `unit`, or else in their own.
    """
    if not _is_sequence(xdata):
        return None
    if unit is not None and (times := from_time_objects(xdata)) is not None:
        xdata = times
    if own := time_type(xdata):
        return _counted(xdata, unit or own)
    try:
        return checks.floats("xdata", adopt(xdata))
    except TypeError:
        return None


def as_points(name: str, array: Any) -> Any:
    """An array of numbers with at least one axis, which stays on its device or in its file. Masked entries are NaN."""
    if unit := time_type(array):
        array = _counted(array, unit)
    array = adopt(array)
    if (
        np.isscalar(array)
        or array is None
        or getattr(array, "shape", None) in ((), (0,))
        or (isinstance(array, list) and not array)
    ):
        raise ValueError(f"{name} must be an array with a value per point, not {checks.quote(array)}")
    array = list(array) if isinstance(array, Iterator) else array
    try:
        return as_rows(name, array)
    except TypeError:
        if name == "xdata" or (numbers := checks.as_array(array)).dtype.kind != "c":
            raise
        return numbers


def flat_curves(curves: Any, axes: int, paired: bool) -> Any:
    """The last `axes` axes as one. If `paired`, each value becomes two: its real part, then its imaginary part."""
    shape = (*curves.shape[: curves.ndim - axes], -1)
    return (np.stack([np.real(curves), np.imag(curves)], axis=-1) if paired else curves).reshape(shape)


def flat_data(ydata: NDArray[Any], axes: int, gaps: Bools | None) -> Any:
    """`flat_curves` for data. A point is missing where `gaps` says so, and where either of its parts is NaN."""
    if paired := ydata.dtype.kind == "c":
        gaps = np.isnan(ydata) if gaps is None else np.isnan(ydata) | gaps
    if gaps is not None:
        ydata = np.where(gaps, complex(np.nan, np.nan) if paired else np.nan, ydata)
    return flat_curves(ydata, axes, paired)


def flat_errors(sigma: NDArray[Any], axes: int, paired: bool) -> Any:
    """`flat_curves` for errors. A real error of a complex point holds for both of its parts."""
    return flat_curves(sigma * (1 + 1j) if paired and sigma.dtype.kind != "c" else sigma, axes, paired)


def gaps_in(xdata: NDArray[Any], curve_shape: Shape) -> Bools | None:
    """For rows of xdata, the points of each curve that lack an x. None if the values belong to no single points."""
    unknown, shape = np.isnan(xdata), xdata.shape[1:]
    for axes in range(len(curve_shape), 0, -1):
        if shape[-axes:] == curve_shape[-axes:]:
            spread = (1,) * (len(curve_shape) - axes) + curve_shape[-axes:]
            return np.asarray(unknown.reshape(len(xdata), -1, *spread).any(axis=1))
    if shape[:-1] == curve_shape:  # a column for each variable
        return np.asarray(unknown.any(axis=-1))
    return None


class Rows:
    """Rows that are made when they are read, since a copy of them all might not fit in memory."""

    def __init__(self, count: int, read: Callable[[Any], NDArray[Any]]) -> None:
        self._read, first = read, read(np.zeros(1, np.intp))
        self.shape, self.dtype, self.size = (count, *first.shape[1:]), first.dtype, count * first.size

    def __len__(self) -> int:
        return int(self.shape[0])

    def __getitem__(self, rows: Any) -> Any:
        if isinstance(rows, slice):
            return self._read(np.arange(*rows.indices(len(self))))
        return self._read(rows) if np.ndim(rows) else self._read(np.array([rows]))[0]

    def __array__(self, dtype: Any = None, copy: Any = None) -> Any:
        return np.asarray(self[:], dtype)


def along_one_axis(array: Any, batch: Shape) -> Any:
    """An array whose leading axes are those of the batch, with a row per curve."""
    if len(batch) == 1:
        return array
    if isinstance(array, np.ndarray) and not array.flags.c_contiguous:
        return Rows(math.prod(batch), lambda rows: array[np.unravel_index(rows, batch)])
    return array.reshape((math.prod(batch), *array.shape[len(batch) :]))


def blocks(rows: Any) -> Iterator[slice]:
    """Stretches of rows that are small enough to copy."""
    step = max(1, _BLOCK_VALUES * len(rows) // max(rows.size, 1))
    return (slice(first, first + step) for first in range(0, len(rows), step))


def empty_curves(ydata: Any) -> Bools | None:
    """Which rows have no point, or None if each has one. Of most rows it reads only the first value."""
    empty = None
    for some in blocks(ydata) if ydata.dtype.kind == "f" else ():
        block = ydata[some]
        if not isinstance(block, np.ndarray):  # it is on a GPU, and a copy would cost more than the search
            return None
        if len(suspects := np.flatnonzero(np.isnan(block[:, 0]))):
            empty = np.zeros(len(ydata), bool) if empty is None else empty
            empty[some.start + suspects] = np.isnan(block[suspects]).all(axis=1)
    return empty if empty is not None and empty.any() else None
