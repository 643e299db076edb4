"""Every form of `bounds`, checked and turned into a `Space`."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import checks
from .names import Entry
from .space import Floats, Kind, Space
from .variables import Bits, Choice, Integer, Log, Permutation, PerProblem, Step

_REMEMBERED_VARIABLES = 4096
_FORMS = "(low, high), Integer, Choice, Log or Step"


def parse_bounds(bounds: Any, batch_shape: tuple[int, ...] | None = None, names: Sequence[str] = ()) -> Space:
    """Check any form of `bounds`. `names` are given to the entries of a list, if it has as many.

    A variable with an infinite bound has no range of coordinates until `open_bounds.around` gives it one.
    """
    if isinstance(bounds, Mapping):
        return _named(bounds, batch_shape)
    space = _unnamed(bounds, batch_shape, names)
    return _with_names(space, tuple(names)) if len(names) == space.dim else space


@lru_cache(maxsize=16)
def _with_names(space: Space, names: tuple[str, ...]) -> Space:
    return replace(space, entries=tuple(Entry(name, k, (), space.integer) for k, name in enumerate(names)))


def _unnamed(bounds: Any, batch_shape: tuple[int, ...] | None, names: Sequence[str]) -> Space:
    if isinstance(bounds, PerProblem):
        pairs = _per_problem(bounds, batch_shape)
        if pairs.ndim != 3:
            wanted = (*(batch_shape or ()), "dim", 2)
            raise ValueError(f"PerProblem bounds must have shape {wanted}, not {np.shape(bounds.array)}")
        return _plain(pairs, names)
    if isinstance(bounds, Permutation):
        return Space(np.zeros(bounds.n), np.ones(bounds.n), "permutation", integer=True)
    if isinstance(bounds, Bits):
        return _remembered_bits(bounds.n) if bounds.n <= _REMEMBERED_VARIABLES else _bits(bounds.n)
    bounds = _as_pairs(bounds)
    if isinstance(bounds, str | set | frozenset) or not hasattr(bounds, "__iter__"):
        raise TypeError(
            f"bounds must be a list with an entry per variable, each {_FORMS}, or a dictionary of them,"
            f" not {checks.quote(bounds)}"
        )
    # A DataFrame iterates over its titles.
    entries = np.atleast_1d(bounds) if hasattr(bounds, "__array__") else list(bounds)
    if len(entries) == 0:
        raise ValueError(f"bounds is empty: give an entry per variable, each {_FORMS}")
    try:
        pairs = np.array(entries)
    except ValueError:
        return _mixed(entries, names)
    if pairs.ndim > 2 and batch_shape:
        raise ValueError(f"bounds has shape {pairs.shape}: for a row per problem pass PerProblem(bounds)")
    try:
        if pairs.dtype.kind not in "fiu" or pairs.shape[1:] != (2,):
            return _mixed(entries, names)
        if len(pairs) > _REMEMBERED_VARIABLES:
            return _plain(pairs, names)
        return _remembered(pairs.tobytes(), pairs.dtype, tuple(names))
    except ValueError as error:
        if not looks_transposed(pairs):
            raise
        raise ValueError(f"{error}. If bounds is (lows, highs), pass list(zip(lows, highs))") from None


def _as_pairs(bounds: Any) -> Any:
    """SciPy's `Bounds` as an array with a row per variable. Anything else stays as it is."""
    if not (hasattr(bounds, "lb") and hasattr(bounds, "ub")):
        return bounds
    low, high = (np.atleast_1d(checks.floats("bounds", side)) for side in (bounds.lb, bounds.ub))
    return np.stack(np.broadcast_arrays(low, high), axis=-1)


def looks_transposed(bounds: Any) -> bool:
    """Whether these numbers make sense as (lows, highs), the form of SciPy's least squares."""
    sides = np.asarray(bounds)
    return sides.dtype.kind in "fiu" and sides.ndim == len(sides) == 2 and bool((sides[0] < sides[1]).all())


def _per_problem(bounds: PerProblem, batch_shape: tuple[int, ...] | None) -> Floats:
    """The pairs, with one leading axis for the batch."""
    if batch_shape is None:
        raise TypeError("PerProblem is for batches: pass plain bounds, or call minimize_batch")
    pairs, axes = checks.floats("bounds", bounds.array), len(batch_shape)
    if pairs.shape[:axes] != batch_shape or pairs.shape[axes:][-1:] != (2,) or not pairs.size:
        raise ValueError(f"PerProblem bounds must have shape {(*batch_shape, 'dim', 2)}, not {pairs.shape}")
    return pairs.reshape(-1, *pairs.shape[axes:])


def _called(names: Sequence[str], place: int) -> str:
    return repr(names[place]) if place < len(names) else f"variable {place}"


def _plain(pairs: NDArray[Any], names: Sequence[str]) -> Space:
    low, high = pairs[..., 0].astype(np.float64), pairs[..., 1].astype(np.float64)
    if (np.isfinite(low) & np.isfinite(high) & (low <= high)).all():
        return Space(low, high)
    if not (sound := (low < np.inf) & (high > -np.inf) & (low <= high)).all():
        where = tuple(np.argwhere(~sound)[0])
        name = _called(names, where[-1]) + (f" of problem {where[0]}" if len(where) > 1 else "")
        _check_pair(name, pairs[where].tolist())
    is_open = (np.isinf(low) | np.isinf(high)).reshape(-1, low.shape[-1]).any(axis=0)
    codes = np.stack(np.broadcast_arrays(np.where(is_open, Kind.OPEN, Kind.PLAIN), low, high, 0.0, 0.0), axis=-1)
    return Space(low, high, codes=codes)


def _bits(count: int) -> Space:
    codes = np.tile([Kind.GRID, 0.0, 1.0, 1.0, 1.0], (count, 1))
    return Space(np.zeros(count), np.full(count, 2.0), "bits", True, codes)


_remembered_bits = lru_cache(maxsize=16)(_bits)


@lru_cache(maxsize=16)
def _remembered(pairs: bytes, dtype: np.dtype[Any], names: tuple[str, ...]) -> Space:
    """The same object for the same bounds, so that a repeated call finds what was derived from it."""
    space = _plain(np.frombuffer(pairs, dtype).reshape(-1, 2), names)
    space.low.flags.writeable = space.high.flags.writeable = False
    return space


def _check_pair(name: str, entry: Any) -> tuple[float, float]:
    try:
        low, high = entry
    except (TypeError, ValueError):
        kind = ValueError if hasattr(entry, "__len__") else TypeError
        hint = "; for one variable write [(low, high)]" if kind is TypeError else ""
        raise kind(f"the bounds of {name} must be {_FORMS}, not {checks.quote(entry)}{hint}") from None
    low = checks.bound(f"the low bound of {name}", low, -math.inf)
    high = checks.bound(f"the high bound of {name}", high, math.inf)
    if low > high:
        raise ValueError(f"the bounds of {name} have low {low} above high {high}: swap them")
    return low, high


def _mixed(variables: Any, names: Sequence[str]) -> Space:
    table = _Table()
    for place, variable in enumerate(variables):
        if isinstance(variable, Bits | Permutation):
            raise TypeError(
                f"{variable} is the whole of bounds, not an entry of a list: pass bounds={variable}, or give it a name"
                " in a dictionary"
            )
        if isinstance(variable, Choice) and not variable.is_numeric:
            raise TypeError(
                f"{_called(names, place)} is a Choice of {checks.quote(variable.values)}, but an array holds only"
                " numbers: pass bounds as a dictionary, or use Integer to index the values"
            )
        table.add(_called(names, place), variable)
    return table.space(all(isinstance(variable, Integer) for variable in variables))


class _Table:
    """The variables so far."""

    def __init__(self) -> None:
        self.rows: list[Any] = []
        """For each, the coordinate's bounds and then the code: 7 numbers, or a row of them for each problem."""
        self.listed: list[float] = []
        self.permutations: list[tuple[int, int]] = []

    def add(self, name: str, variable: Any) -> None:
        """Take one variable."""
        row: tuple[float, ...]
        if isinstance(variable, Integer):
            top = variable.high - variable.low
            row = (0, top + 1, Kind.GRID, variable.low, variable.high, 1, top)
        elif isinstance(variable, Step):
            row = (0, variable.count, Kind.GRID, variable.low, variable.high, variable.step, variable.count - 1)
        elif isinstance(variable, Log):
            low, high = variable.low, variable.high
            kind = Kind.LOGARITHMIC if low > 0 and high < math.inf else Kind.OPEN_LOGARITHMIC
            row = (math.log(low) if low else -math.inf, math.log(high), kind, low, high, 0, 0)
        elif isinstance(variable, Choice):
            values, first = sorted(set(map(float, variable.values))), len(self.listed)
            row = (0, len(values), Kind.LISTED, first, first + len(values) - 1, 0, len(values) - 1)
            self.listed += values
        else:
            low, high = _check_pair(name, variable)
            row = (low, high, Kind.OPEN if math.isinf(low) or math.isinf(high) else Kind.PLAIN, low, high, 0, 0)
        self.rows.append(row)

    def add_named(self, name: str, variable: Any, batch_shape: tuple[int, ...] | None) -> Entry:
        """Take an entry of a dictionary, or a part of one."""
        entry, variable = Entry(name, len(self.rows)), _as_pairs(variable)
        if isinstance(variable, np.ndarray):
            variable = variable.tolist()
        if isinstance(variable, str | bool | np.bool_):
            variable = Choice([variable])
        if isinstance(variable, Permutation):
            self.permutations.append((entry.start, entry.start + variable.n))
            self.rows += [(0, variable.n, Kind.KEY, 0, variable.n - 1, 1, variable.n - 1)] * variable.n
            return entry._replace(shape=(variable.n,), integer=True)
        if isinstance(variable, Bits):
            self.rows += [(0, 2, Kind.GRID, 0, 1, 1, 1)] * variable.n
            return entry._replace(shape=(variable.n,), integer=True)
        if isinstance(variable, PerProblem):
            return entry._replace(shape=self._add_per_problem(name, _per_problem(variable, batch_shape)))
        if isinstance(variable, Choice) and not variable.is_numeric:
            self.add(name, Integer(0, len(variable.values) - 1))
            return entry._replace(integer=True, options=(tuple(variable.values),))
        if checks.is_number(variable):
            value, integer = checks.number(f"the held value of {name!r}", variable), _is_integer(variable)
            self.add(name, (value, value))
            return entry._replace(integer=integer, held=int(variable) if integer else np.float64(value))
        if isinstance(variable, list | tuple) and not all(end is None or checks.is_number(end) for end in variable):
            parts = [self.add_named(f"{name}[{k}]", part, batch_shape) for k, part in enumerate(variable)]
            return _joined(entry, parts)
        if not isinstance(variable, Integer | Choice | Log | Step | list | tuple):
            raise TypeError(
                f"the bounds of {name!r} must be {_FORMS}, Bits, Permutation, a list of these, or a number to hold,"
                f" not {checks.quote(variable)}"
            )
        self.add(repr(name), variable)
        whole = isinstance(variable, Choice) and all(map(_is_integer, variable.values))
        return entry._replace(integer=whole or isinstance(variable, Integer))

    def _add_per_problem(self, name: str, pairs: Floats) -> tuple[int, ...]:
        flat = pairs.reshape(len(pairs), -1, 2)
        space = _plain(flat, [name] * flat.shape[1])
        rows = np.stack(np.broadcast_arrays(space.low, space.high, space.kinds, space.low, space.high, 0, 0), axis=-1)
        self.rows += list(rows.swapaxes(0, 1))
        return pairs.shape[1:-1]

    def space(self, integer: bool) -> Space:
        if all(isinstance(row, tuple) for row in self.rows):
            table = np.array(self.rows, np.float64)
        else:
            table = np.stack(np.broadcast_arrays(*self.rows), axis=-2)
        codes = table[..., 2:] if table[..., 2].any() else None
        low, high = table[..., 0].copy(), table[..., 1].copy()
        return Space(low, high, "box", integer, codes, tuple(self.listed), tuple(self.permutations))


def _is_integer(value: Any) -> bool:
    return isinstance(value, int | np.integer)


def _joined(entry: Entry, parts: list[Entry]) -> Entry:
    """The entry of a list, from those of its items."""
    if len({part.shape for part in parts}) > 1:
        raise ValueError(f"the items of {entry.name!r} differ in shape, so they make no array: give each its own name")
    if len({bool(part.options) for part in parts}) > 1:
        raise TypeError(
            f"{entry.name!r} mixes numbers with other values: a list must hold variables that are all numbers, or"
            " that are all a Choice of other values"
        )
    options = tuple(values for part in parts for values in part.options)
    integer = all(part.integer for part in parts)
    return entry._replace(shape=(len(parts), *parts[0].shape), integer=integer, options=options)


def _named(bounds: Mapping[Any, Any], batch_shape: tuple[int, ...] | None) -> Space:
    if not bounds:
        raise ValueError(f"bounds is empty: give an entry per variable, each {_FORMS}")
    for name in bounds:
        if not isinstance(name, str):
            raise TypeError(f"the keys of bounds are the names of arguments, so they are strings, not {name!r}")
    table = _Table()
    entries = tuple(table.add_named(str(name), variable, batch_shape) for name, variable in bounds.items())
    count = len(table.rows)
    # Bits alone, or one permutation alone, have methods and a storage of their own.
    if all(isinstance(variable, Bits) for variable in bounds.values()):
        return replace(_bits(count), entries=entries)
    if table.permutations == [(0, count)]:
        return replace(parse_bounds(Permutation(count)), entries=entries)
    return replace(table.space(all(entry.integer for entry in entries)), entries=entries)
