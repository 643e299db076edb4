"""Every form of `x0`, checked and turned into an array."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from . import checks
from .names import Entry, label
from .space import Floats, Kind, Space
from .variables import PerProblem


def parse_starts(x0: Any, space: Space, shape: tuple[int, ...] | None) -> Floats | None:
    """The starts, with the shape (1, points, dim) or (problems, points, dim)."""
    if x0 is None:
        if space.is_open:
            raise _no_start(space, int(space.open.argmax()))
        return None
    x0 = by_labels(x0, space)
    given = x0.array if isinstance(x0, PerProblem) else x0
    if isinstance(given, Mapping):
        starts = _named(given if given is x0 else {name: PerProblem(v) for name, v in given.items()}, space, shape)
    elif given is x0 and isinstance(x0, list | tuple) and x0 and all(isinstance(point, Mapping) for point in x0):
        starts = np.concatenate(np.broadcast_arrays(*(_named(point, space, shape) for point in x0)), axis=1)
    else:
        starts = _flat(given, space, _leading_axes(x0, shape))
    _check(starts, space)
    return starts


def by_labels(points: Any, space: Space) -> Any:
    """A Series or a DataFrame whose labels name variables, as dictionaries. Anything else stays as it is."""
    if space.entries and isinstance(points, list | tuple):
        return [by_labels(point, space) for point in points]
    table = points.array if isinstance(points, PerProblem) else points
    if not (space.entries and hasattr(table, "iloc")):
        return points
    labels, places = list(table.keys()), [label(space.entries, place) for place in range(space.dim)]
    if set(labels) == set(places) != set(space.names):  # a column for each entry of an array
        table = table[places]
    elif not set(labels).isdisjoint(space.names):
        table = table.to_dict("records") if table.ndim == 2 and table is points else dict(table)
    return PerProblem(table) if isinstance(points, PerProblem) else table


def _no_start(space: Space, place: int) -> ValueError:
    side = "high" if space.bounds()[1][..., place].max() == np.inf else "low"
    return ValueError(
        f"the {side} bound of {space.describe(place)} is not finite: a global search needs finite limits, or a start"
        " for the variable in x0. Without a start, both bounds must be finite"
    )


def _leading_axes(value: Any, shape: tuple[int, ...] | None) -> tuple[int, ...]:
    if not isinstance(value, PerProblem):
        return ()
    if shape is None:
        raise TypeError("PerProblem is for batches: pass a plain x0, or call minimize_batch")
    return shape


def _flat(x0: Any, space: Space, leading: tuple[int, ...]) -> Floats:
    given = np.atleast_1d(checks.floats("x0", x0))
    if given.shape[: len(leading)] != leading or given.ndim - len(leading) not in (1, 2) or not given.size:
        several = ", ".join(map(str, (*leading, "points", space.dim)))
        raise ValueError(f"x0 must have shape {(*leading, space.dim)} or ({several}), not {given.shape}")
    if given.shape[-1] != space.dim:
        raise ValueError(f"x0 has {given.shape[-1]} values, but bounds has {space.dim} variables")
    return given.reshape(math.prod(leading), -1, space.dim)


def _named(x0: Mapping[Any, Any], space: Space, shape: tuple[int, ...] | None) -> Floats:
    """One point. A variable that is left out starts in the middle of its range, and a held one stays where it is."""
    if not space.entries:
        raise TypeError("x0 is a dictionary, but the variables have no names: pass bounds as a dictionary too")
    for name in x0:
        checks.choice("name in x0", name, space.names)
    with np.errstate(invalid="ignore"):
        middle = np.atleast_2d(space.decode(space.low / 2 + space.high / 2, "box"))
    columns = []
    for entry in space.entries:
        if entry.name in x0 and entry.held is None:
            columns.append(_values(entry, x0[entry.name], shape))
        elif (is_open := space.open[entry.places]).any():
            raise _no_start(space, entry.start + int(is_open.argmax()))
        else:
            columns.append(middle[:, entry.places])
    problems = max(map(len, columns))
    return np.hstack([np.broadcast_to(c, (problems, c.shape[1])) for c in columns], dtype=np.float64)[:, None]


def _values(entry: Entry, value: Any, shape: tuple[int, ...] | None) -> Floats:
    """An entry's part of `x`: one row, or a row for each problem. One value may stand for a whole array."""
    name, leading = f"x0[{entry.name!r}]", _leading_axes(value, shape)
    value, wanted = value.array if leading else value, (*leading, *entry.shape)
    given = _objects(value, len(wanted)) if entry.options else checks.floats(name, value)
    if given.shape not in (wanted, ()):
        hint = ". For a start per problem wrap it in PerProblem" if shape and not leading else ""
        raise ValueError(f"{name} must have shape {wanted}, not {given.shape}{hint}")
    rows = np.broadcast_to(given, wanted).reshape(math.prod(leading), -1)
    if not entry.options:
        return rows
    return np.array([[_index(name, *pair) for pair in zip(row, entry.options, strict=True)] for row in rows], float)


def _objects(value: Any, axes: int) -> Any:
    """An array of Python's objects with at most so many axes. A tuple among them stays whole."""
    if not axes or isinstance(value, str) or not hasattr(value, "__iter__"):
        return np.fromiter([value], object).reshape(())
    return np.stack([_objects(item, axes - 1) for item in value])


def _index(name: str, value: Any, options: tuple[Any, ...]) -> int:
    if value not in options:
        raise ValueError(f"{name} is {checks.quote(value)}, which is not one of {checks.quote(options)}")
    return options.index(value)


def _check(starts: Floats, space: Space) -> None:
    low, high = (side.reshape(-1, 1, space.dim) for side in space.bounds())
    inside = (low <= starts) & (starts <= high)
    if space.is_open:
        inside &= np.isfinite(starts) & ((starts > 0) | (space.kinds != Kind.OPEN_LOGARITHMIC))
    if not inside.all():
        where = tuple(np.argwhere(~inside)[0])
        value, least, most = (array[where] for array in np.broadcast_arrays(starts, low, high))
        raise ValueError(f"x0 puts {space.describe(where[-1])} at {value}, outside its bounds ({least}, {most})")
    for start, stop in [(0, space.dim)] if space.family == "permutation" else space.permutations:
        if (np.sort(order := starts[..., start:stop]) != np.arange(stop - start)).any():
            name = next((f"x0[{entry.name!r}]" for entry in space.entries if start < entry.places.stop), "x0")
            shown = checks.quote(order.squeeze().tolist())
            raise ValueError(f"{name} must hold each of 0 to {stop - start - 1} once, not {shown}")
