"""Points for a search whose method has none that are new: variations of its best, as differential evolution makes."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._problem.space import Bools, Floats, Space
from ..plan.prepare import Setup
from ..results.archive import Archive
from .source import scores_of

_RECENT_ROWS = 4096  # of the archive, among which parents are found
_RANDOM_SHARE = 0.15
_BEST_SHARE = 0.2  # of the parents, from which a base is drawn
_CROSSOVER_RATE = 0.9
_ATTEMPTS = 5  # each with four times the candidates, and more of them random
_LEAST_CANDIDATES = 16


def _parent_count(space: Space) -> int:
    return 10 + 3 * min(space.dim, 30)


def parents_of(setup: Setup, archive: Archive, search: int) -> Floats:
    """A search's best recent points, the best first."""
    searches, x, outputs, _ = archive.parts(archive.rows[-_RECENT_ROWS:])
    own = (searches == search) & np.isfinite(outputs[:, 0])
    parents: Floats = x[own][np.lexsort(scores_of(setup, outputs[own])[::-1])[: _parent_count(setup.problem.space)]]
    return parents


def spare_points(
    space: Space, parents: Floats, count: int, is_new: Callable[[NDArray[Any]], Bools], rng: np.random.Generator
) -> NDArray[Any]:
    """Up to `count` different points that `is_new` accepts."""
    stored, found = space.encode(parents, "box"), space.decode(np.zeros((0, space.dim)), "box")
    for attempt in range(_ATTEMPTS):
        size = max(2 * count, _LEAST_CANDIDATES * 4**attempt // (1 + space.dim // 100))
        x = space.decode(_candidates(space, stored, size, _RANDOM_SHARE * (1 + attempt), rng), "box")
        x = np.concatenate([found, x[is_new(x)]])
        found = x[np.sort(np.unique(x, axis=0, return_index=True)[1])][:count]
        if len(found) == count:
            break
    return found


def _candidates(space: Space, parents: Floats, size: int, random_share: float, rng: np.random.Generator) -> Floats:
    near, shape = space.near_start(), (size, space.dim)
    uniform = near.low + rng.random(shape) * (near.high - near.low)
    if len(parents) < _parent_count(space) // 2:
        return uniform
    base = parents[rng.integers(int(_BEST_SHARE * len(parents)) + 1, size=size)]
    first, second = parents[rng.integers(len(parents), size=(2, size))]
    steps = rng.uniform(0.3, 0.9, (size, 1)) * (first - second) * (rng.random(shape) < _CROSSOVER_RATE)
    x = base + steps
    x = np.where(x < space.low, (base + space.low) / 2, np.where(x > space.high, (base + space.high) / 2, x))
    mutates = space.discrete & (rng.random(shape) < 1 / space.dim)
    return np.where(mutates | (rng.random((size, 1)) < random_share), uniform, x)
