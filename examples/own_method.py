"""A new method, and a new operator for an existing one, both written outside the package."""

from dataclasses import dataclass, replace
from pathlib import Path

import swarmfuse as sf
from swarmfuse import extend

HERE = Path(__file__).parent


@dataclass(frozen=True)
class Annealing(extend.Method):
    population: int = 32
    temperature: float = 10.0
    cooling: float = 0.995

    def scheme(self, task):
        return extend.Scheme(
            prefix="annealing",
            sources=(HERE / "annealing.h",),
            population=self.population,
            default_evals=4000 * self.population,
            fields=(
                extend.own_vector("current_x"),  # where the particle's chain stands
                extend.own_score("current_score"),  # the score there
                extend.own("allowed_rise"),  # how much worse this step's proposal may be, and still be accepted
                extend.uniform("heat", "scalar"),  # the temperature, as a share of the first one
            ),
            options={"temperature": float(self.temperature), "cooling": float(self.cooling)},
            team_random=True,
            reports={"heat": "best"},
            versions=(extend.StateVersion("annealing"),),
        )


@dataclass(frozen=True)
class KickedPSO(extend.Method):
    rate: float = 0.01

    def scheme(self, task):
        pso = sf.PSO(topology="global").scheme(task)
        kick = extend.Component(sources=(HERE / "kick.h",), options={"kick_rate": float(self.rate)})
        return replace(pso, prefix="kicked") | kick


if __name__ == "__main__":
    for method in (Annealing(), KickedPSO(), KickedPSO(rate=0)):
        result = sf.minimize(sf.functions.rastrigin, [(-5.12, 5.12)] * 10, method=method, max_iters=3000, seed=0)
        print(f"{method}: {result.fun:.3g}")
