"""Differential evolution with SciPy's dithering and its test of convergence, for `swarmfuse.scipy`."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path

from ..._kernel import fields as state
from ..._kernel.scheme import Method, Scheme, Task
from .de import DE


@dataclass(frozen=True, eq=False)
class SciPyDE(Method):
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
        return replace(
            plain,
            prefix="scipy",
            sources=(Path(__file__).with_suffix(".h"),),
            fields=(*plain.fields, state.uniform("convergence", "scalar")),
            options={**plain.options, "least_weight": low, "most_weight": high, "tol": self.tol, "atol": self.atol},
            reports={"convergence": "best"},
        )
