"""What the members of the portfolio have in common."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from enum import Enum, auto

import numpy as np

from ..._problem.space import Floats
from .evaluations import Evaluations


class Verdict(Enum):
    """Why a restart has ended."""

    CONVERGED = auto()
    STALLED = auto()
    """Its models do not fit the objective here, so the other kind of restart may get further."""
    ROUGH = auto()
    """The objective varies as much over short distances as over long ones."""
    DUPLICATE = auto()
    """It was closing in on a minimum that is known."""
    ABANDONED = auto()
    """It is too far behind the incumbent, or on a plateau, or has no more points to try."""


class Restart(ABC):
    """One turn of one optimiser. Its models use the points of all restarts."""

    def __init__(self, known: Evaluations, rng: np.random.Generator) -> None:
        self.known = known
        self.domain = known.domain
        self.rng = rng
        self.verdict: Verdict | None = None
        self.best: int | None = None
        self.evaluations = 0
        self.out: dict[bytes, Floats] = {}
        """Its points that have no result yet."""

    @property
    @abstractmethod
    def capacity(self) -> int:
        """How many points it can use at once."""

    def ask(self) -> Floats | None:
        """A point, which has been claimed; None if it has ended or must wait for results."""
        point = None
        if not self.verdict and len(self.out) < self.capacity:
            with self._ending_on_breakdown():
                point = self._propose()
        if point is not None:
            self.out[point.tobytes()] = point
        elif not (self.out or self.verdict):
            self.verdict = Verdict.ABANDONED
        return point

    def tell(self, index: int) -> None:
        """The result of one of its points."""
        del self.out[self.known.points[index].tobytes()]
        self.evaluations += 1
        if self.known.score(index) < self.known.score(self.best):
            self.best = index
        if not self.verdict:
            with self._ending_on_breakdown():
                self._observe(index)

    @contextmanager
    def _ending_on_breakdown(self) -> Iterator[None]:
        """Values at the limits of floating point can spoil a model. That must not cost the whole search."""
        try:
            yield
        except np.linalg.LinAlgError:
            self.verdict = Verdict.ABANDONED

    @abstractmethod
    def _propose(self) -> Floats | None: ...

    @abstractmethod
    def _observe(self, index: int) -> None: ...
