"""The points that are given to `Optimizer.tell`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .space import Floats, Space
from .starts import by_labels, parse_starts

_ROUNDING = 1e-6  # of a variable's size and range: what float32 or a text file may have done to it


def parse_points(points: Any, space: Space) -> Floats:
    """Rows of variables, from any form of `x0` that leaves none out."""
    points = by_labels(points, space)
    listed: Any = [points] if isinstance(points, Mapping) else points if hasattr(points, "__array__") else list(points)
    if np.ndim(listed) and not len(listed):
        return np.zeros((0, space.dim))
    for point in listed if isinstance(listed, list) else ():
        needed = (entry.name for entry in space.entries if entry.held is None)
        if isinstance(point, Mapping) and (missing := [name for name in needed if name not in point]):
            raise ValueError(f"a point that tell() got has no value for {missing[0]!r}")
    if space.dim == 1 and np.ndim(listed) == 1 and not isinstance(listed[0], Mapping):
        listed = np.reshape(listed, (-1, 1))
    try:
        starts = parse_starts(listed, space, None)
    except (TypeError, ValueError) as error:
        raise type(error)(str(error).replace("x0", "points")) from None
    assert starts is not None
    x = starts[0]
    nearest = space.decode(space.encode(x, "box"), "box")
    if (between := space.discrete & ~np.isclose(x, nearest, _ROUNDING, 1e-12)).any():
        row, place = np.argwhere(between)[0]
        raise ValueError(f"points puts {space.describe(place)} at {x[row, place]}, which is not one of its values")
    return np.where(space.discrete, nearest, x)


def matches(told: Floats, asked: NDArray[Any], space: Space) -> NDArray[np.intp]:
    """For each point that is told, the place of the asked one that it is but for rounding, or -1. None serves twice."""
    places: dict[bytes, list[int]] = {}
    for place, x in reversed(list(enumerate(asked + 0.0))):
        places.setdefault(x.tobytes(), []).append(place)
    found = np.array([(places.get(x.tobytes()) or [-1]).pop() for x in told + 0.0], np.intp)
    free = np.setdiff1d(np.arange(len(asked)), found)
    low, high = space.near_start().bounds()
    reach = np.where(space.logarithmic, 0.0, high - low)
    for row in np.flatnonzero(found < 0):
        if not len(free):
            break
        room = _ROUNDING * ~space.discrete * (np.abs(told[row]) + reach) + np.finfo(float).tiny
        with np.errstate(over="ignore"):
            distances = (np.abs(asked[free] - told[row]) / room).max(axis=1)
        if distances.min() <= 1:
            found[row], free = free[distances.argmin()], np.delete(free, distances.argmin())
    return found
