"""Choosing among rows of objectives on the host, where runs are merged or a front is thinned."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from ..._problem.space import Floats

_BLOCK = 256


def non_dominated(f: Floats) -> NDArray[np.intp]:
    """The rows that no other dominates, and of equal rows the first, in lexicographic order."""
    order, kept = np.lexsort(f.T[::-1]), np.zeros(0, np.intp)
    for first in range(0, len(order), _BLOCK):  # only an earlier row can be no worse in every objective
        block = order[first : first + _BLOCK]
        earlier = np.concatenate([kept, block])
        no_worse = np.arange(len(earlier)) < len(kept) + np.arange(len(block))[:, None]
        for column in f.T:
            no_worse &= column[earlier] <= column[block, None]
        kept = np.concatenate([kept, block[~no_worse.any(axis=1)]])
    return kept


def ranges(f: Floats) -> Floats:
    """The extent of the finite values of each objective, or a positive stand-in where they have none."""
    finite = np.isfinite(f)
    least, most = np.min(f, axis=0, where=finite, initial=np.inf), np.max(f, axis=0, where=finite, initial=-np.inf)
    size = np.max(np.abs(f), axis=0, where=finite, initial=0.0)
    return np.where(most > least, most - least, np.where(size > 0, size, 1.0))


def evenly_spread(f: Floats, count: int) -> NDArray[np.intp]:
    """Up to `count` rows of a front, in their order. Each objective's best is among them, as far as there is room."""
    if len(f) <= count:
        return np.arange(len(f))
    scaled = np.clip(f / ranges(f), -1e100, 1e100)
    if f.shape[1] == 2 and count > 1:
        return _along_a_curve(scaled, count)
    chosen = list(dict.fromkeys(scaled.argmin(axis=0).tolist()))[:count]
    distance = np.min([np.sum((scaled - scaled[k]) ** 2, axis=1) for k in chosen], axis=0)
    while len(chosen) < count:  # the point that is furthest from all that were chosen
        distance[chosen] = -1
        chosen.append(int(distance.argmax()))
        np.minimum(distance, np.sum((scaled - scaled[chosen[-1]]) ** 2, axis=1), out=distance)
    return np.sort(chosen)


def _along_a_curve(scaled: Floats, count: int) -> NDArray[np.intp]:
    """Equal steps along a front of two objectives. A gap in it counts as one step."""
    order = np.argsort(scaled[:, 0], kind="stable")
    gaps = np.hypot(*np.diff(scaled[order], axis=0).T)
    step = np.inf
    for _ in range(50):
        step = np.minimum(gaps, step).sum() / (count - 1)
    length = np.concatenate([[0], np.cumsum(np.minimum(gaps, step))])
    nearest = np.rint(np.interp(np.linspace(0, length[-1], count), length, np.arange(len(length)))).astype(np.intp)
    rising = np.arange(count)
    distinct = np.minimum(np.maximum.accumulate(nearest - rising), len(order) - count) + rising
    return np.sort(order[distinct])
