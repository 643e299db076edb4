"""Variables with an infinite bound get a finite range of coordinates around their start.

Such a variable is `scale * stretch(u)`. The scale is a power of two, and `stretch` is the identity up to 1, so out to
several times its start the variable is searched exactly as in a box. Beyond that it grows faster than exponentially.
"""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any

import numpy as np

from .space import ROOM, Floats, Kind, Space, unstretch

_LOG_REACH = math.log(1e17)  # how many times its start, or 1 if that is more, a variable can become
_LINEAR_RANGE = 4  # the scale is at least this many times the start


def around(space: Space, starts: Floats, dtype: np.dtype[Any]) -> Space:
    """Give each open variable its scale and its coordinate's bounds. `starts` has the shape of `Problem.starts`."""
    assert space.codes is not None
    size = np.abs(starts).max(axis=1)
    if len(size) == 1:
        size = size[0]
    shape = np.broadcast_shapes(size.shape, space.low.shape)
    size, low, high = (np.broadcast_to(array, shape).copy() for array in (size, space.low, space.high))
    codes = np.broadcast_to(space.codes, (*shape, space.codes.shape[-1])).copy()
    for kind, coordinates in ((Kind.OPEN, _stretched), (Kind.OPEN_LOGARITHMIC, _logarithmic)):
        chosen = space.kinds == kind
        first, last = codes[..., chosen, 1], codes[..., chosen, 2]
        with np.errstate(all="ignore"):
            low[..., chosen], high[..., chosen], codes[..., chosen, 3] = coordinates(
                first, last, size[..., chosen], np.finfo(dtype)
            )
    return replace(space, low=low, high=high, codes=codes)


def _stretched(first: Floats, last: Floats, size: Floats, precision: np.finfo[Any]) -> tuple[Floats, Floats, Floats]:
    size = np.where(size == 0, 1.0, np.clip(size, float(precision.tiny / precision.eps), float(precision.max) / 16))
    scale = 2.0 ** np.ceil(np.log2(_LINEAR_RANGE * size))
    log_scale, log_largest = np.log(scale), math.log(float(precision.max) / ROOM)
    log_reach = np.minimum(_LOG_REACH - np.minimum(log_scale, 0), log_largest - np.maximum(log_scale, 0))
    reach = np.exp(np.maximum(log_reach, 0))
    low, high = (unstretch(np.clip(side / scale, -reach, reach)) for side in (first, last))
    # Where the map rounds, go a little past a bound, so that the variable is clipped to exactly that bound.
    margin = 8 * float(precision.eps)
    return low - margin * np.abs(low) * (np.abs(low) > 1), high + margin * np.abs(high) * (np.abs(high) > 1), scale


def _logarithmic(first: Floats, last: Floats, size: Floats, precision: np.finfo[Any]) -> tuple[Floats, Floats, Floats]:
    centre, log_largest = np.log(size), math.log(float(precision.max) / ROOM)
    lowest = np.minimum(np.maximum(np.minimum(centre, 0) - _LOG_REACH, -log_largest), centre)
    highest = np.minimum(np.maximum(centre, 0) + _LOG_REACH, log_largest)
    low, high = np.where(first > 0, np.log(first), lowest), np.where(last < np.inf, np.log(last), highest)
    margin = 8 * float(precision.eps)
    return low - margin * (1 + np.abs(low)), high + margin * (1 + np.abs(high)), size


def has_diverged(space: Space, x: Floats) -> Any:
    """For each point, whether a variable has run to the end of its reach, on a side where it has no bound."""
    low, high = space.bounds()
    least, greatest = space.decode(space.low, "box"), space.decode(space.high, "box")
    return (((x >= greatest / 2) & (greatest < high)) | ((x <= least / 2) & (least > low)))[..., space.open].any(
        axis=-1
    )
