"""The points that have been asked for, and whose results their method has not taken yet."""

from __future__ import annotations

from enum import IntEnum

import numpy as np

from ..._problem.space import Floats, Indices
from ..results.archive import keys_of
from .source import Points


class Standing(IntEnum):
    OUT = 0  # being evaluated
    REPEATS = 1  # the same as a point that is out
    EVALUATED = 2
    ANSWERED = 3  # without an evaluation


class Pending:
    """A row for each, in the order of asking. `ids` are the host's, and `points.ids` their source's."""

    def __init__(self, none: Points, width: int) -> None:
        self.points, self.ids = none, none.ids
        self.outputs = np.zeros((0, width))
        self.standing = np.zeros(0, np.int8)
        self.charged = np.zeros(0, bool)
        """Whether a point takes a place in the budget."""
        self._repeats = none.ids  # the id of the point that each is the same as, or -1
        self._first_with: dict[bytes, int] = {}
        self._next_id = 0

    def __len__(self) -> int:
        return len(self.ids)

    def has(self, key: bytes) -> bool:
        return key in self._first_with

    def next_ids(self, count: int) -> Indices:
        """The ids that the next points will get."""
        return np.arange(self._next_id, self._next_id + count)

    def append(self, points: Points) -> Indices:
        """Add points as out, and return their places."""
        count, first = len(points), len(self)
        self.points, self.ids = self.points + points, np.append(self.ids, self.next_ids(count))
        self.outputs = np.concatenate([self.outputs, np.full((count, self.outputs.shape[1]), np.nan)])
        self.standing = np.append(self.standing, np.zeros(count, np.int8))
        self.charged = np.append(self.charged, np.ones(count, bool))
        self._repeats = np.append(self._repeats, np.full(count, -1))
        self._next_id += count
        return np.arange(first, first + count)

    def note_repeats(self, places: Indices, keys: list[bytes]) -> None:
        """Of equal points only the first is evaluated."""
        ids = self.ids[places]
        first = np.array([self._first_with.setdefault(*pair) for pair in zip(keys, ids.tolist(), strict=True)], np.intp)
        later = first != ids
        self._repeats[places[later]], self.standing[places[later]] = first[later], Standing.REPEATS

    def fill(self, places: Indices, outputs: Floats, standing: Standing) -> None:
        """Note the results of some points, and with them those of their repeats."""
        self.outputs[places, : outputs.shape[1]], self.standing[places] = outputs, standing
        if len(repeats := np.flatnonzero(self.standing == Standing.REPEATS)):
            first = np.searchsorted(self.ids, self._repeats[repeats])
            known = self.standing[first] >= Standing.EVALUATED
            self.outputs[repeats[known]], self.standing[repeats[known]] = self.outputs[first[known]], Standing.ANSWERED

    def withdraw(self, ids: Indices) -> None:
        """Remove points that will not be evaluated after all, and their repeats."""
        self.remove(np.flatnonzero(np.isin(self.ids, ids) | np.isin(self._repeats, ids)))

    def remove(self, places: Indices) -> None:
        if self._first_with and len(places) < len(self):
            gone = self.points[places]
            for key in keys_of(gone.searches, gone.x):
                self._first_with.pop(key, None)
        else:
            self._first_with.clear()
        kept = np.ones(len(self), bool)
        kept[places] = False
        self.points, self.ids, self.outputs = self.points[kept], self.ids[kept], self.outputs[kept]
        self.standing, self.charged, self._repeats = self.standing[kept], self.charged[kept], self._repeats[kept]
