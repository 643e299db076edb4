"""The search space: the user's variables, and the box of coordinates in which methods move."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property, lru_cache
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from . import checks
from .variables import Bits, Choice, Integer, Log, Permutation, PerProblem, Step

Floats = NDArray[np.float64]
Encoding = Literal["box", "bits", "order"]
"""How a method stores a point: as coordinates in the box, as packed bits, or as a permutation itself."""

_REMEMBERED_VARIABLES = 4096
_FORMS = "(low, high), Integer, Choice, Log or Step"


class Kind(IntEnum):
    """How a coordinate becomes a variable. The discrete kinds have a unit interval per value."""

    PLAIN = 0
    LOGARITHMIC = 1
    GRID = 2
    LISTED = 3


@dataclass(frozen=True, eq=False)
class Space:
    """Checked bounds. `low` and `high` have a leading axis when each problem of a batch has its own."""

    low: Floats
    high: Floats
    family: Literal["box", "bits", "permutation"] = "box"
    integer: bool = False
    """Whether the objective sees int64."""
    codes: Floats | None = None
    """Unless all are plain, a row per variable: its kind, first and last value, spacing and top index."""
    listed: tuple[float, ...] = ()
    """The values of all `Choice` variables; a listed variable's first and last are places in it."""

    @property
    def dim(self) -> int:
        return int(self.low.shape[-1])

    @property
    def discrete(self) -> NDArray[np.bool_]:
        """Which variables take separate values."""
        if self.codes is None:
            return np.full(self.dim, self.family == "permutation")
        return self.codes[:, 0] >= Kind.GRID

    @cached_property
    def is_cube(self) -> bool:
        """Whether all coordinates of all problems have the same bounds."""
        return self.low.ndim == 1 and len(set(self.low.tolist())) == 1 and len(set(self.high.tolist())) == 1

    def part(self, problems: slice | NDArray[np.intp]) -> Space:
        """The space of some of a batch's problems."""
        return self if self.low.ndim == 1 else replace(self, low=self.low[problems], high=self.high[problems])

    def box(self, dtype: np.dtype[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
        """The coordinates' bounds in the search's precision, rounded inward where a value lies between them."""
        if dtype == np.float64:
            return self.low, self.high
        low, high = self.low.astype(dtype), self.high.astype(dtype)
        inner_low = np.where(low < self.low, np.nextafter(low, np.inf), low)
        inner_high = np.where(high > self.high, np.nextafter(high, -np.inf), high)
        fits = inner_low <= inner_high
        return np.where(fits, inner_low, low), np.where(fits, inner_high, low)

    def check_precision(self, dtype: np.dtype[Any]) -> None:
        """Refuse bounds that the search's precision cannot work with."""
        if dtype in self._passed:
            return
        precision = np.finfo(dtype)
        remedy = "use dtype='float64'" if dtype != np.float64 else "rescale the variable"
        size = np.maximum(np.abs(self.low), np.abs(self.high)).reshape(-1, self.dim).max(axis=0)
        limit = np.full(self.dim, float(precision.max) / 1024)  # room for velocities and long flights
        if self.codes is not None:
            ends = np.abs(self.codes[:, 1:3]).max(axis=1)
            size = np.maximum(size, ends)
            limit[self.discrete & (self.codes[:, 3] == 1)] = 2.0**precision.nmant
        if (size > limit).any():
            where = int(np.argmax(size > limit))
            raise ValueError(f"variable {where} reaches {size[where]:g}, too large for {dtype}: {remedy}")
        self._passed.add(dtype)

    @cached_property
    def _passed(self) -> set[np.dtype[Any]]:
        """The precisions that `check_precision` has accepted."""
        return set()

    def code_table(self) -> Floats:
        """`codes` and `listed` as the one array that the kernel reads."""
        if self.codes is None:
            return np.zeros(1)
        codes = self.codes.copy()
        codes[codes[:, 0] == Kind.LISTED, 1] += codes.size
        return np.concatenate([codes.ravel(), self.listed])

    def decode(self, points: NDArray[Any], encoding: Encoding) -> NDArray[Any]:
        """The user's variables for rows of stored coordinates. Per-problem bounds take a row per problem."""
        if encoding == "bits":
            return unpacked(points, self.dim).astype(np.int64)
        if encoding == "order":
            return points.astype(np.int64)
        if self.family == "permutation":
            return np.argsort(points, axis=-1, kind="stable").astype(np.int64)
        x: NDArray[Any] = points.astype(np.float64)
        np.minimum(np.maximum(x, self.low, out=x), self.high, out=x)  # float32 may not hold a bound
        if self.codes is None:
            return x
        kind, first, last, spacing, top = self.codes.T
        index = np.minimum(np.floor(x), top)
        x = np.where(kind == Kind.GRID, np.minimum(first + index * spacing, last), x)
        if (logs := kind == Kind.LOGARITHMIC).any():
            x[..., logs] = np.clip(np.exp(x[..., logs]), first[logs], last[logs])
        if (lists := kind == Kind.LISTED).any():
            x[..., lists] = np.take(self.listed, (first + index)[..., lists].astype(np.intp))
        return x.astype(np.int64) if self.integer else x

    def encode(self, x: Floats, encoding: Encoding) -> NDArray[Any]:
        """Stored coordinates for rows of the user's variables; a discrete one takes its nearest value."""
        if encoding == "bits":
            octets = np.packbits(x > 0.5, axis=-1, bitorder="little")
            return np.pad(octets, [(0, 0)] * (x.ndim - 1) + [(0, -octets.shape[-1] % 4)]).view("<u4")
        if encoding == "order":
            return x
        if self.family == "permutation":
            return (np.argsort(x, axis=-1) + 0.5) / self.dim
        points = x.copy()
        for d, (kind, first, last, spacing, top) in enumerate(() if self.codes is None else self.codes):
            if kind == Kind.LOGARITHMIC:
                points[..., d] = np.log(x[..., d])
            elif kind == Kind.GRID:
                points[..., d] = np.minimum(np.rint((x[..., d] - first) / spacing), top) + 0.5
            elif kind == Kind.LISTED:
                values = np.array(self.listed[int(first) : int(last) + 1])
                points[..., d] = np.abs(x[..., d, None] - values).argmin(axis=-1) + 0.5
        return points

    def bounds(self) -> tuple[Floats, Floats]:
        """The least and greatest value of each variable."""
        if self.family == "permutation":
            return np.zeros(self.dim), np.full(self.dim, self.dim - 1.0)
        if self.codes is None:
            return self.low, self.high
        ends = self.codes[:, 1:3].copy()
        lists = self.codes[:, 0] == Kind.LISTED
        ends[lists] = np.take(self.listed, ends[lists].astype(np.intp))
        return ends[:, 0], ends[:, 1]


def unpacked(words: NDArray[Any], count: int) -> NDArray[np.uint8]:
    """The first `count` bits of each row of packed words."""
    return np.unpackbits(np.ascontiguousarray(words, "<u4").view(np.uint8), axis=-1, count=count, bitorder="little")


def parse_bounds(bounds: Any, batch_shape: tuple[int, ...] | None = None) -> Space:
    """Check any form of `bounds`."""
    if isinstance(bounds, PerProblem):
        return _per_problem(bounds, batch_shape)
    if isinstance(bounds, Permutation):
        return Space(np.zeros(bounds.n), np.ones(bounds.n), "permutation", integer=True)
    if isinstance(bounds, Bits):
        return _remembered_bits(bounds.n) if bounds.n <= _REMEMBERED_VARIABLES else _bits(bounds.n)
    if hasattr(bounds, "lb") and hasattr(bounds, "ub"):
        low, high = (np.atleast_1d(checks.floats("bounds", side)) for side in (bounds.lb, bounds.ub))
        bounds = np.stack(np.broadcast_arrays(low, high), axis=-1)
    if isinstance(bounds, str | dict | set | frozenset) or not hasattr(bounds, "__iter__"):
        raise TypeError(f"bounds must be a list with an entry per variable, each {_FORMS}, not {checks.quote(bounds)}")
    entries = (
        np.atleast_1d(bounds) if hasattr(bounds, "__array__") else list(bounds)
    )  # a DataFrame iterates over titles
    if len(entries) == 0:
        raise ValueError(f"bounds is empty: give an entry per variable, each {_FORMS}")
    try:
        pairs = np.array(entries)
    except ValueError:
        return _mixed(entries)
    if pairs.ndim > 2 and batch_shape:
        raise ValueError(f"bounds has shape {pairs.shape}: for a row per problem pass PerProblem(bounds)")
    try:
        if pairs.dtype.kind not in "fiu" or pairs.shape[1:] != (2,):
            return _mixed(entries)
        return _remembered(pairs.tobytes(), pairs.dtype) if len(pairs) <= _REMEMBERED_VARIABLES else _plain(pairs)
    except ValueError as error:
        if not looks_transposed(pairs):
            raise
        raise ValueError(f"{error}. If bounds is (lows, highs), pass list(zip(lows, highs))") from None


def looks_transposed(bounds: Any) -> bool:
    """Whether these numbers make sense as (lows, highs), the form of SciPy's least squares."""
    sides = np.asarray(bounds)
    return sides.dtype.kind in "fiu" and sides.ndim == len(sides) == 2 and bool((sides[0] < sides[1]).all())


def _per_problem(bounds: PerProblem, batch_shape: tuple[int, ...] | None) -> Space:
    if batch_shape is None:
        raise TypeError("PerProblem is for batches: pass plain bounds, or call minimize_batch")
    pairs = checks.floats("bounds", bounds.array)
    if pairs.shape[:-2] != batch_shape or pairs.shape[-1:] != (2,) or not pairs.size:
        raise ValueError(f"PerProblem bounds must have shape {(*batch_shape, 'dim', 2)}, not {pairs.shape}")
    return _plain(pairs.reshape(-1, *pairs.shape[-2:]))


def _plain(pairs: NDArray[Any]) -> Space:
    low, high = pairs[..., 0].astype(np.float64), pairs[..., 1].astype(np.float64)
    if not (sound := np.isfinite(low) & np.isfinite(high) & (low <= high)).all():
        where = tuple(np.argwhere(~sound)[0])
        name = f"variable {where[-1]}" + (f" of problem {where[0]}" if len(where) > 1 else "")
        _check_pair(name, pairs[where].tolist())
    return Space(low, high)


def _bits(count: int) -> Space:
    codes = np.tile([Kind.GRID, 0.0, 1.0, 1.0, 1.0], (count, 1))
    return Space(np.zeros(count), np.full(count, 2.0), "bits", True, codes)


_remembered_bits = lru_cache(maxsize=16)(_bits)


@lru_cache(maxsize=16)
def _remembered(pairs: bytes, dtype: np.dtype[Any]) -> Space:
    """The same object for the same bounds, so that a repeated call finds what was derived from it."""
    space = _plain(np.frombuffer(pairs, dtype).reshape(-1, 2))
    space.low.flags.writeable = space.high.flags.writeable = False
    return space


def _check_pair(name: str, entry: Any) -> tuple[float, float]:
    if isinstance(entry, Bits | Permutation):
        raise TypeError(f"{entry} is the whole of bounds, not an entry: pass bounds={entry}")
    try:
        low, high = entry
    except (TypeError, ValueError):
        kind = ValueError if hasattr(entry, "__len__") else TypeError
        hint = "; for one variable write [(low, high)]" if kind is TypeError else ""
        raise kind(f"the bounds of {name} must be {_FORMS}, not {checks.quote(entry)}{hint}") from None
    if low is None or high is None:
        raise ValueError(f"the bounds of {name} are {checks.quote(entry)}: a global search needs finite limits")
    low, high = checks.number(f"the low bound of {name}", low), checks.number(f"the high bound of {name}", high)
    if low > high:
        raise ValueError(f"the bounds of {name} have low {low} above high {high}: swap them")
    return low, high


def _mixed(entries: Any) -> Space:
    rows: list[tuple[float, ...]] = []  # the coordinate's bounds, then the code
    listed: list[float] = []
    for where, entry in enumerate(entries):
        if isinstance(entry, Integer):
            top = entry.high - entry.low
            rows.append((0, top + 1, Kind.GRID, entry.low, entry.high, 1, top))
        elif isinstance(entry, Step):
            rows.append((0, entry.count, Kind.GRID, entry.low, entry.high, entry.step, entry.count - 1))
        elif isinstance(entry, Log):
            rows.append((math.log(entry.low), math.log(entry.high), Kind.LOGARITHMIC, entry.low, entry.high, 0, 0))
        elif isinstance(entry, Choice):
            values = sorted(set(map(float, entry.values)))
            rows.append((0, len(values), Kind.LISTED, len(listed), len(listed) + len(values) - 1, 0, len(values) - 1))
            listed += values
        else:
            low, high = _check_pair(f"variable {where}", entry)
            rows.append((low, high, Kind.PLAIN, low, high, 0, 0))
    table = np.array(rows, np.float64)
    codes = table[:, 2:] if table[:, 2].any() else None
    integer = all(isinstance(entry, Integer) for entry in entries)
    return Space(table[:, 0].copy(), table[:, 1].copy(), "box", integer, codes, tuple(listed))
