"""The search space: the user's variables, and the box of coordinates in which methods move."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from .names import Entry, label

Floats = NDArray[np.float64]
Bools = NDArray[np.bool_]
Indices = NDArray[np.intp]
Encoding = Literal["box", "bits", "order"]
"""How a method stores a point: as coordinates in the box, as packed bits, or as a permutation itself."""

ROOM = 1024
"""A variable stays this factor below the largest number, which leaves room for velocities and long flights."""
STRETCH = 40
"""How fast an open variable grows beyond its scale. With this it reaches 1e17 scales at a coordinate of 2."""
_COUNTLESS = 1e30  # a finite number of points that no search exhausts


class Kind(IntEnum):
    """How a coordinate becomes a variable. The discrete kinds have a unit interval per value."""

    OPEN_LOGARITHMIC = -2
    OPEN = -1
    PLAIN = 0
    LOGARITHMIC = 1
    GRID = 2
    LISTED = 3
    KEY = 4
    """One of the random keys whose order is a permutation, among other variables."""


@dataclass(frozen=True, eq=False)
class Space:
    """Checked bounds. `low`, `high` and `codes` have a leading axis when each problem of a batch has its own."""

    low: Floats
    high: Floats
    family: Literal["box", "bits", "permutation"] = "box"
    integer: bool = False
    """Whether the objective sees int64."""
    codes: Floats | None = None
    """Unless all are plain, a row per variable: its kind, first and last value, spacing and top index. An open
    variable has its scale in place of the spacing."""
    listed: tuple[float, ...] = ()
    """The values of all `Choice` variables; a listed variable's first and last are places in it."""
    permutations: tuple[tuple[int, int], ...] = ()
    """The start and stop in `x` of each permutation that is stored as `Kind.KEY`."""
    entries: tuple[Entry, ...] = ()
    """The names, if the variables have any."""

    @property
    def dim(self) -> int:
        return int(self.low.shape[-1])

    @property
    def names(self) -> tuple[str, ...]:
        """The keys of `result.params`; none if the variables have no names."""
        return tuple(entry.name for entry in self.entries)

    def describe(self, place: int) -> str:
        """What a message calls the variable at a place of `x`."""
        return repr(label(self.entries, place)) if self.entries else f"variable {place}"

    @cached_property
    def kinds(self) -> Floats:
        """The `Kind` of each variable, which all problems share."""
        if self.codes is None or not self.codes.size:
            return np.zeros(self.dim)
        kinds: Floats = self.codes.reshape(-1, *self.codes.shape[-2:])[0, :, 0]
        return kinds

    @property
    def discrete(self) -> NDArray[np.bool_]:
        """Which variables take separate values."""
        if self.codes is None:
            return np.full(self.dim, self.family == "permutation")
        return self.kinds >= Kind.GRID

    @property
    def logarithmic(self) -> NDArray[np.bool_]:
        """Which variables have their logarithm as their coordinate."""
        found: NDArray[np.bool_] = (self.kinds == Kind.LOGARITHMIC) | (self.kinds == Kind.OPEN_LOGARITHMIC)
        return found

    @property
    def open(self) -> NDArray[np.bool_]:
        """Which variables have an infinite bound, or for a `Log` one of 0."""
        return self.kinds < Kind.PLAIN

    @cached_property
    def is_open(self) -> bool:
        return self.codes is not None and bool(self.open.any())

    @cached_property
    def is_cube(self) -> bool:
        """Whether all coordinates of all problems have the same bounds."""
        return self.low.ndim == 1 and len(set(self.low.tolist())) == 1 and len(set(self.high.tolist())) == 1

    @cached_property
    def size(self) -> float:
        """How many points there are: infinite unless every variable is discrete or held. In a batch, the most."""
        if not (self.discrete | (self.low == self.high)).all() or self.codes is None:
            return float(math.factorial(min(self.dim, 30))) if self.family == "permutation" else np.inf
        counts = np.where(self.discrete & (self.kinds != Kind.KEY), self.codes[..., 4] + 1, 1)
        orders = math.prod(math.factorial(min(stop - start, 30)) for start, stop in self.permutations)
        with np.errstate(over="ignore"):
            return float(min(counts.prod(axis=-1).max() * min(orders, _COUNTLESS), _COUNTLESS))

    def part(self, problems: int | slice | NDArray[np.intp]) -> Space:
        """The space of some of a batch's problems."""
        if self.low.ndim == 1:
            return self
        codes = None if self.codes is None else self.codes[problems]
        return replace(self, low=self.low[problems], high=self.high[problems], codes=codes)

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
        size = np.maximum(np.abs(self.low), np.abs(self.high))
        limit = np.full(self.dim, float(precision.max) / ROOM)
        if self.codes is not None:
            ends = np.abs(self.codes[..., 1:3])
            size = np.maximum(size, np.where(ends < np.inf, ends, self.codes[..., 3:4]).max(axis=-1))
            limit = np.where(self.discrete & (self.codes[..., 3] == 1), 2.0**precision.nmant, limit)
        if (size > limit).any():
            where = tuple(np.argwhere(size > limit)[0])
            raise ValueError(f"{self.describe(where[-1])} reaches {size[where]:g}, too large for {dtype}: {remedy}")
        self._passed.add(dtype)

    @cached_property
    def _passed(self) -> set[np.dtype[Any]]:
        """The precisions that `check_precision` has accepted."""
        return set()

    def code_table(self) -> Floats:
        """`codes` and `listed` as the one array that the kernel reads, or a row of that for each problem."""
        if self.codes is None:
            return np.zeros(1)
        codes, leading = self.codes.copy(), self.codes.shape[:-2]
        codes[..., self.kinds == Kind.LISTED, 1] += self.dim * codes.shape[-1]
        listed = np.broadcast_to(self.listed, (*leading, len(self.listed)))
        return np.concatenate([codes.reshape(*leading, -1), listed], axis=-1)

    @cached_property
    def _places(self) -> list[Bools | None]:
        """Which variables are on a grid, logarithmic, open and listed; None where none is."""
        masks = (self.kinds == Kind.GRID, self.logarithmic, self.kinds == Kind.OPEN, self.kinds == Kind.LISTED)
        return [mask if mask.any() else None for mask in masks]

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
        first, last, spacing, top = (self.codes[..., column] for column in range(1, 5))
        grids, logs, opened, lists = self._places
        for start, stop in self.permutations:
            x[..., start:stop] = np.argsort(x[..., start:stop], axis=-1, kind="stable")
        index = np.minimum(np.floor(x), top)
        if grids is not None:
            x = np.where(grids, np.minimum(first + index * spacing, last), x)
        if logs is not None:
            x[..., logs] = np.clip(np.exp(x[..., logs]), first[..., logs], last[..., logs])
        if opened is not None:
            stretched = spacing[..., opened] * stretch(x[..., opened])
            x[..., opened] = np.clip(stretched, first[..., opened], last[..., opened])
        if lists is not None:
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
        if self.codes is None:
            return x.copy()
        codes = self.codes if self.codes.ndim == 2 else np.expand_dims(self.codes, tuple(range(1, x.ndim - 1)))
        points = np.broadcast_to(x, np.broadcast_shapes(x.shape, codes.shape[:-1])).astype(np.float64)
        for d in np.flatnonzero(self.kinds):
            kind, (_, first, last, spacing, top) = self.kinds[d], np.moveaxis(codes[..., d, :], -1, 0)
            if self.logarithmic[d]:
                points[..., d] = np.log(x[..., d])
            elif kind == Kind.OPEN:
                points[..., d] = unstretch(x[..., d] / spacing)
            elif kind == Kind.GRID:
                points[..., d] = np.minimum(np.rint((x[..., d] - first) / spacing), top) + 0.5
            elif kind == Kind.LISTED:
                values = np.array(self.listed[int(first.min()) : int(last.min()) + 1])
                points[..., d] = np.abs(x[..., d, None] - values).argmin(axis=-1) + 0.5
        for start, stop in self.permutations:
            points[..., start:stop] = np.argsort(x[..., start:stop], axis=-1) + 0.5
        return points

    def bounds(self) -> tuple[Floats, Floats]:
        """The least and greatest value of each variable. They are infinite where the user's are."""
        if self.family == "permutation":
            return np.zeros(self.dim), np.full(self.dim, self.dim - 1.0)
        if self.codes is None:
            return self.low, self.high
        ends, lists = self.codes[..., 1:3].copy(), self.kinds == Kind.LISTED
        ends[..., lists, :] = np.take(self.listed, ends[..., lists, :].astype(np.intp))
        return ends[..., 0], ends[..., 1]

    def near_start(self) -> Space:
        """The part of the space in which each open variable is about the size of its start. Its bounds are finite."""
        if self.codes is None or not self.is_open:
            return self
        centre = np.log(self.codes[..., 3], out=np.zeros_like(self.low), where=self.kinds == Kind.OPEN_LOGARITHMIC)
        radius = np.where(self.open, np.where(self.logarithmic, 1.0, 0.25), np.inf)
        low, high = np.maximum(self.low, centre - radius), np.minimum(self.high, centre + radius)
        codes = self.codes.copy()
        for column, side in ((1, low), (2, high)):
            codes[..., self.open, column] = self.decode(side, "box")[..., self.open]
        return replace(self, low=low, high=high, codes=codes)


def unpacked(words: NDArray[Any], count: int) -> NDArray[np.uint8]:
    """The first `count` bits of each row of packed words."""
    return np.unpackbits(np.ascontiguousarray(words, "<u4").view(np.uint8), axis=-1, count=count, bitorder="little")


def stretch(u: Floats) -> Floats:
    """An open variable, in units of its scale, at the coordinate `u`. `variables.h` has the kernel's twin."""
    t = np.maximum(np.abs(u) - 1, 0)
    return np.where(t > 0, np.copysign(np.exp(t + STRETCH * t * t), u), u)


def unstretch(x: Floats) -> Floats:
    """The inverse of `stretch`."""
    logarithm = np.log(np.maximum(np.abs(x), 1))
    t = 2 * logarithm / (1 + np.sqrt(1 + 4 * STRETCH * logarithm))
    return np.where(t > 0, np.copysign(1 + t, x), x)
