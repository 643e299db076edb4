"""CMA-ES whose samples are ranked by a surrogate, so that only the most promising of them are evaluated.

The symbols and constants are those of Hansen's tutorial (2016). The screening follows Bajer and others (2019).
"""

from __future__ import annotations

import math
from collections import deque

import numpy as np

from ..._problem.space import Floats
from .evaluations import Evaluations
from .restart import Restart, Verdict
from .surrogate import Surrogate, thinned

_LENGTH = 3.0  # the surrogate's length scale, over the usual length of a sample's step
_POPULATION = 1.5  # over that of plain CMA-ES
_POINTS = 20.0  # in the surrogate, for each variable
_LEAST_SHARE = 0.08  # of a generation that is evaluated
_SHARE_PER_ERROR = 0.3  # the further share, if the surrogate's errors are as large as the spread of the values
_CAUTION = 1.0  # standard deviations that are added to a prediction, lest the samples follow a guess into the unknown
_MOST_SIGMA = 0.3  # box widths
_TOLERANCE = 1e-11  # box widths
_MARGIN = 0.25  # the least standard deviation of a discrete variable, in cells
_LEAST_PROGRESS = 0.03  # the spread of the recent values, over their distance from the incumbent's
_SMOOTH = 0.3  # the surrogate's error in a basin that counts as smooth
_HANDOVER = 0.02  # box widths below which a smooth basin is left to a descent


class Evolution(Restart):
    """A generation ends when its quota of results has come. They need not be its own, so no worker waits for it."""

    def __init__(
        self,
        known: Evaluations,
        rng: np.random.Generator,
        mean: Floats,
        sigma: float,
        size: float = 1.0,
        minima: list[int] | None = None,
        since: int = 0,
    ) -> None:
        """`size` multiplies the usual population. A wide restart gets the indices of the known `minima`, and ends once
        it has chosen a smooth basin or one of theirs. The surrogate leaves out the results before `since`, which would
        draw it to a known minimum."""
        super().__init__(known, rng)
        n = self.domain.dim
        self.is_wide, self._minima = minima is not None, minima if minima is not None else []
        self._lambda = round(size * _POPULATION * (4 + 3 * math.log(n)))
        weights = math.log((self._lambda + 1) / 2) - np.log(np.arange(1, self._lambda // 2 + 1))
        self._weights = weights / weights.sum()
        self._m, self._sigma, self._C = mean, sigma, np.eye(n)
        self._p_sigma, self._p_c = np.zeros(n), np.zeros(n)
        self._since = since
        self._error = 0.5
        self._results = 0
        self._recent: deque[int] = deque(maxlen=10 + 3 * n)
        self._unimproved = 0
        self._fitted: tuple[int, Surrogate] | None = None
        self._begin_generation()

    @property
    def capacity(self) -> int:
        return 2 * self._lambda

    @property
    def axes(self) -> Floats:
        """The principal axes of the samples' distribution, as columns."""
        return np.asarray(self._sigma * self._B * self._D)

    def _begin_generation(self) -> None:
        least = (_MARGIN * self.domain.cell / self._sigma) ** 2
        self._C = self._C + np.diag(np.maximum(least - self._C.diagonal(), 0))
        variances, self._B = np.linalg.eigh(self._C)
        self._D = np.sqrt(np.maximum(variances, 1e-14 * variances[-1]))
        self._sigma = min(self._sigma, _MOST_SIGMA / self._D[-1])
        self._samples = self._sample()
        self._results, self._fitted = 0, None

    def _sample(self) -> Floats:
        domain = self.domain
        samples = self._m + self.rng.standard_normal((self._lambda, domain.dim)) @ self.axes.T
        samples = np.clip(samples, domain.low - domain.cell / 2, domain.high + domain.cell / 2)
        for sample in samples if domain.has_linear else ():
            if (admitted := domain.admit(sample)) is not None:
                sample += admitted - domain.snap(sample)
        return samples

    def _scaled(self, points: Floats) -> Floats:
        return np.asarray((points - self._m) @ (self._B / (self._sigma * self._D * _LENGTH * np.sqrt(len(self._D)))))

    def _surrogate(self) -> Surrogate:
        known, n = self.known, self.domain.dim
        if self._fitted is None or self._fitted[0] != known.count:
            Z = self._scaled(known.points)
            chosen = thinned(known, Z, 0.5 / (_LENGTH * np.sqrt(n)), self._since)
            nearest = chosen[np.argsort((Z[chosen] ** 2).sum(axis=1))[: min(int(_POINTS * (n + 1)), 150)]]
            self._fitted = known.count, Surrogate(Z[nearest], known.modelled(nearest))
        return self._fitted[1]

    def _ranking(self, samples: Floats) -> Floats:
        if self.known.count <= self._since:
            return samples
        return samples[self._surrogate().ranking(self._scaled(self.domain.snap(samples)), -_CAUTION)]

    def _propose(self) -> Floats | None:
        for _ in range(4):
            quota = self._lambda * min(_LEAST_SHARE + _SHARE_PER_ERROR * self._error, 1)
            is_informed = self.known.count - self._since >= min(self._lambda // 2, 2 * self.domain.dim)
            if is_informed and self._results >= max(round(quota), 1, len(self.out) / 4):
                self._update()
            if self.verdict:
                return None
            for samples in (self._samples, self._sample()) if self.out else (self._samples,):
                for sample in self._ranking(samples)[: self._lambda // 2]:
                    if (point := self.known.claim(sample)) is not None:
                        return point
            if not self.out and self.known.count > self._since:  # the better half is known already
                self._update()
        return None

    def _observe(self, index: int) -> None:
        self._results += 1
        self._recent.append(index)
        self._unimproved = 0 if index == self.best else self._unimproved + 1

    def _update(self) -> None:
        n, w = self.domain.dim, self._weights
        mu_eff = 1 / (w @ w)
        c_sigma = (mu_eff + 2) / (n + mu_eff + 5)
        d_sigma = 1 + 2 * max(0, math.sqrt((mu_eff - 1) / (n + 1)) - 1) + c_sigma
        c_c = (4 + mu_eff / n) / (n + 4 + 2 * mu_eff / n)
        c_1 = 2 / ((n + 1.3) ** 2 + mu_eff)
        c_mu = min(1 - c_1, 2 * (mu_eff - 1.75 + 1 / mu_eff) / ((n + 2) ** 2 + mu_eff))
        chi_n = math.sqrt(n) * (1 - 1 / (4 * n) + 1 / (21 * n * n))

        y = (self._ranking(self._samples)[: len(w)] - self._m) / self._sigma
        self._error += 0.3 * (min(self._surrogate().error(), 2) - self._error)
        y_w = w @ y
        z_w = self._B @ (y_w @ self._B / self._D)
        self._m = self._m + self._sigma * y_w
        self._p_sigma = (1 - c_sigma) * self._p_sigma + math.sqrt(c_sigma * (2 - c_sigma) * mu_eff) * z_w
        path = float(np.linalg.norm(self._p_sigma)) / chi_n
        h_sigma = path < 1.4 + 2 / (n + 1)
        self._p_c = (1 - c_c) * self._p_c + h_sigma * math.sqrt(c_c * (2 - c_c) * mu_eff) * y_w
        self._C = (1 - c_1 - c_mu) * self._C + c_1 * np.outer(self._p_c, self._p_c) + c_mu * (y.T * w) @ y
        self._sigma *= math.exp(min(c_sigma / d_sigma * (path - 1), 1))
        self._judge()
        self._begin_generation()

    def _judge(self) -> None:
        known = self.known
        deviations = self._sigma * np.sqrt(self._C.diagonal())
        extent = np.maximum(deviations - 2 * _MARGIN * self.domain.cell, 0).max()
        if extent < _TOLERANCE:
            self.verdict = Verdict.STALLED if self.domain.counts else Verdict.CONVERGED
        elif self.is_wide and extent < _HANDOVER and self._error < _SMOOTH:
            self.verdict = Verdict.STALLED
        elif extent < _HANDOVER and any(self._is_closing_on(minimum, deviations) for minimum in self._minima):
            self.verdict = Verdict.DUPLICATE
        elif self._unimproved > 10 * self._lambda + 10 * self.domain.dim:
            self.verdict = Verdict.ABANDONED
        elif len(self._recent) == self._recent.maxlen and self.best is not None and known.best is not None:
            spread = known.gap(max(self._recent, key=known.score), self.best)
            if spread < _LEAST_PROGRESS * known.gap(self.best, known.best) or spread == 0:
                self.verdict = Verdict.ABANDONED
            elif spread < 1e-14 * abs(known.values[self.best]) and known.violations[self.best] == 0:
                self.verdict = Verdict.CONVERGED

    def _is_closing_on(self, minimum: int, deviations: Floats) -> bool:
        known = self.known
        is_near = (np.abs(known.points[minimum] - self._m) <= deviations + self.domain.cell / 2).all()
        return bool(is_near) and known.score(minimum) <= known.score(self.best)
