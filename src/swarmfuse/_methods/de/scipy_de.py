"""Differential evolution with SciPy's dithering and its test of convergence, for `swarmfuse.scipy`."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path

from ..._kernel.component import Component, StateVersion
from ..._kernel.fields import uniform
from ..._kernel.scheme import Method, Scheme, Task
from .de import DE


@dataclass(frozen=True, eq=False)
class SciPyDE(Method):
    """The method behind `swarmfuse.scipy.differential_evolution`."""

    population: int
    strategy: str
    mutation: tuple[float, float]
    """F is drawn from this range for each generation."""
    crossover: float
    tol: float
    atol: float

    def scheme(self, task: Task) -> Scheme:
        low, high = self.mutation
        plain = DE(self.population, self.strategy, mutation=low, crossover=self.crossover, archive=False).scheme(task)
        additions = Component(
            sources=(Path(__file__).with_suffix(".h"),),
            fields=(uniform("convergence", "scalar"),),  # what SciPy gives its callback: above 1 once converged
            options={"least_mutation": low, "most_mutation": high, "tol": self.tol, "atol": self.atol},
            versions=(StateVersion("scipy_de"),),
        )
        return replace(plain | additions, prefix="scipy", reports={"convergence": "best"})
