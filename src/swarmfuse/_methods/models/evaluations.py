"""The points that have their values, and those that are still out."""

from __future__ import annotations

import numpy as np

from ..._problem.space import Bools, Floats, Indices
from .domain import Domain

_LARGEST = 1e140  # a larger number counts as a failure, since the models square it
_SINGLE_PENALTY = 1e7  # how far above all other values one must be to count as a penalty, over their range
_RECURRING_PENALTY = 100.0


def key_of(x: Floats) -> bytes:
    """What identifies a row of the user's variables. Adding 0 removes the sign of a zero."""
    return (x + 0.0).tobytes()


class Evaluations:
    """Every result so far. Those that failed have infinite outputs and an infinite violation."""

    def __init__(self, domain: Domain) -> None:
        self.domain = domain
        self.count = 0
        self.best: int | None = None
        self.claimed: dict[bytes, int | None] = {}
        """By their keys, the index of each known point, and None for each that is out."""
        self._table = np.empty((0, domain.dim + 2))

    @property
    def points(self) -> Floats:
        return self._table[: self.count, : self.domain.dim]

    @property
    def violations(self) -> Floats:
        return self._table[: self.count, self.domain.dim]

    @property
    def values(self) -> Floats:
        return self._table[: self.count, self.domain.dim + 1]

    @property
    def outputs(self) -> Floats:
        """A row has the value and then the constraints, each of which is to be at most 0."""
        return self._table[: self.count, self.domain.dim + 1 :]

    def score(self, index: int | None) -> tuple[float, float]:
        """The lower score is the better. None loses to all."""
        return (np.inf, np.inf) if index is None else (self.violations[index], self.values[index])

    def gap(self, worse: int, better: int) -> float:
        """How far a point is behind another: in value if both are feasible, and otherwise in violation."""
        column = self.violations if self.violations[worse] > 0 else self.values
        return float(column[worse] - column[better])

    def works(self) -> Bools:
        """Which points a model can follow. Many objectives mark a failure with one large number, so the highest value
        counts as one if it stands far above the rest."""
        works = self.violations < np.inf
        top = self.values.max(initial=-np.inf, where=works)
        lower = self.values[self.values < top]
        if not len(lower):
            return works
        recurs = len(lower) < works.sum() - 1
        if recurs or len(lower) > self.domain.dim + 2:
            ratio = _RECURRING_PENALTY if recurs else _SINGLE_PENALTY
            if top - lower.min() > ratio * max(np.ptp(lower), abs(lower.min()) * (len(lower) == 1)) > 0:
                return np.asarray(works & (self.values < top))
        return works

    def has_contrast(self) -> bool:
        """Whether the points that have a value differ at all. Until they do, a search has nothing to follow."""
        finite = self._table[: self.count, self.domain.dim :][self.violations < np.inf]
        return bool((finite[:, :2] != finite[:1, :2]).any())

    def modelled(self, indices: Indices) -> Floats:
        """Some rows of `outputs`, which are infinite for the points that do not work."""
        return np.where(self.works()[indices, None], self.outputs[indices], np.inf)

    def find(self, point: Floats) -> int | None:
        """The index of a point, if it has been evaluated."""
        return self.claimed.get(key_of(self.domain.variables(point)))

    def claim(self, point: Floats) -> Floats | None:
        """The nearest point that may be evaluated, unless that is known or out already. From now on it is out."""
        admitted = self.domain.admit(point)
        if admitted is None or (key := key_of(self.domain.variables(admitted))) in self.claimed:
            return None
        self.claimed[key] = None
        return admitted

    def add(self, x: Floats, point: Floats, value: float, constraints: Floats) -> int:
        """Store a result, and return its index."""
        index, dim = self.count, self.domain.dim
        for row in (x, self.domain.variables(point)):  # they may differ by rounding
            self.claimed[key_of(row)] = index
        outputs = np.append(value, np.maximum(constraints, -_LARGEST))
        works = bool((np.abs(outputs) <= _LARGEST).all())
        if index == len(self._table):
            self._table = np.pad(self._table, [(0, index + 64), (0, 0)])
        if works and self.best is None:  # only now is the number of constraints known
            self._table = np.pad(self._table, [(0, 0), (0, len(constraints))], constant_values=np.inf)
        self._table[index, :dim] = point
        self._table[index, dim:] = np.append(np.maximum(outputs[1:], 0).sum(), outputs) if works else np.inf
        self.count += 1
        if self.score(index) < self.score(self.best):
            self.best = index
        return index
