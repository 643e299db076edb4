"""A small method that runs on the host."""

import dataclasses

import numpy as np

from swarmfuse._kernel.sampler import Sampler, sampler_scheme
from swarmfuse.extend import Method


class Climbing(Sampler):
    """Draws around the best point, within a radius that follows the successes."""

    def __init__(self, search):
        self.search, self.starts = search, list(search.starts)
        self.best, self.centre, self.radius, self.results = (np.inf, np.inf), None, 0.5, 0

    def ask(self, count):
        space, count = self.search.space, count or 4
        width, centre = space.high - space.low, (space.low + space.high) / 2 if self.centre is None else self.centre
        drawn = centre + self.radius * width * self.search.rng.uniform(-1, 1, (count, space.dim))
        x = space.decode(np.clip(drawn, space.low, space.high), "box")
        for row in range(min(count, len(self.starts))):
            x[row] = self.starts.pop(0)
        return x

    def tell(self, points, values, constraints):
        for x, value, row in zip(points, values, constraints, strict=True):
            self.results += 1
            better = np.isfinite(value) and (score := (np.maximum(row, 0).sum(), value)) < self.best
            if better:
                self.best, self.centre = score, self.search.space.encode(x.astype(float), "box")
            self.radius = min(self.radius * (1.3 if better else 0.95), 0.5)
        self.converged = not self.search.budgeted and self.radius < 1e-6

    def report(self):
        return {"results": self.results}


@dataclasses.dataclass(frozen=True)
class HillClimber(Method):
    def scheme(self, task):
        assert task.allows_sampler
        return sampler_scheme(Climbing, 5000, ("results",))
