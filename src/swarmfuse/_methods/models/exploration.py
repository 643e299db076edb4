"""A look over the whole box, guided by the surrogate. A descent then starts from the best point that it has found."""

from __future__ import annotations

import numpy as np
from scipy.spatial.distance import cdist

from ..._problem.space import Floats
from .evaluations import Evaluations
from .restart import Restart, Verdict
from .surrogate import Surrogate, thinned

_CANDIDATES = 200
_MOST_POINTS = 150  # in the surrogate
_LENGTH = 0.25  # the surrogate's length scale, over the box's diagonal
_OPTIMISM = 2.0
_CLEARANCE = 0.1  # the least distance from a known minimum or from a point that is out, over the box's diagonal
_MUTANTS = 0.5  # the share of the candidates that differ from the incumbent in only a few variables


class Exploration(Restart):
    """Each point is the candidate with the least lower confidence bound, among those away from the known minima."""

    def __init__(self, known: Evaluations, rng: np.random.Generator, minima: Floats, spread: float) -> None:
        super().__init__(known, rng)
        self._minima, self._spread = minima, spread
        self._points = self.domain.dim + 2 + sum(min(count, 6) for count in self.domain.counts)

    @property
    def capacity(self) -> int:
        return self._points - self.evaluations

    def _propose(self) -> Floats | None:
        domain, known = self.domain, self.known
        candidates = domain.sample(self.rng, _CANDIDATES, self._spread)
        if known.best is not None and self.rng.random() < _MUTANTS:
            kept = self.rng.random(candidates.shape) > 1.5 / domain.dim
            candidates = np.where(kept, known.points[known.best], candidates)
        Z = self._scaled(candidates)
        avoided = self._scaled(np.vstack([self._minima, *self.out.values()]))
        crowded = cdist(Z, avoided).min(axis=1, initial=np.inf) < _CLEARANCE / _LENGTH
        order = np.arange(len(Z))
        if known.count > domain.dim:
            evaluated = self._scaled(known.points)
            chosen = thinned(known, evaluated, 0.1 / _LENGTH / np.sqrt(domain.dim))
            if len(chosen) > _MOST_POINTS:  # the best, and a sample of the rest
                half = _MOST_POINTS // 2
                chosen = np.append(chosen[:half], self.rng.choice(chosen[half:], half, replace=False))
            order = Surrogate(evaluated[chosen], known.modelled(chosen)).ranking(Z, _OPTIMISM)
        if domain.size == np.inf:
            order = order[np.argsort(crowded[order], kind="stable")]
        return next((point for i in order if (point := known.claim(candidates[i])) is not None), None)

    def _scaled(self, points: Floats) -> Floats:
        domain = self.domain
        centred = domain.features(points) - domain.features(domain.snap(domain.corner[None] + 0.5))
        return np.asarray(centred / (_LENGTH * np.sqrt(domain.dim)))

    def _observe(self, index: int) -> None:
        if self.evaluations >= self._points:
            self.verdict = Verdict.STALLED
