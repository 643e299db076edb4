"""Cuckoo search.

Sources: Jovanovic and Tuba, "Parallelization of the Cuckoo Search using CUDA Architecture" (2013), for the "blend"
rule, and Yang's MATLAB code for the "yang" rule.

Departures: that paper gives no constants and its pseudo-code contradicts its text, so docs/papers.md lists the reading
taken here. Yang's rule draws each nest's two partners independently, where his code shuffles the population twice.
"""

from __future__ import annotations

import math
from dataclasses import KW_ONLY, dataclass
from pathlib import Path

from ..._kernel.component import Component, StateVersion
from ..._kernel.fields import own_score, per_particle, rows, scores, uniform
from ..._kernel.scheme import Method, Scheme, Task, adopt_as_they_are
from ..._problem import checks

RULES = ("blend", "yang")
FLIGHTS = ("all", "one")
_DEFAULTS = {
    "one": {"step": 0.25, "last_step": 0.004, "delay": 2.0, "blend": 0.95, "leap": 4.0},
    "all": {"step": 0.08, "last_step": 2e-4, "delay": 1.0, "blend": 0.4, "leap": 1.5},
}
_YANG_STEP = 0.01
_LONGEST_CYCLE = 64  # in default budgets: a longer one is taken for a cap that the user does not mean to reach
_HERE = Path(__file__).parent
_NESTS = Component(
    sources=(_HERE / "nests.h",),
    fields=(
        rows("nests"),  # the point that each nest holds
        own_score("cuckoo_my_nest_score", stored="my_nest"),  # its score
    ),
    versions=(StateVersion("cuckoo nests"),),
)


@dataclass(frozen=True, eq=False)
class Cuckoo(Method):
    """A colony of nests that move by Levy flights. An option left at None takes the value that suits the flight."""

    population: int = 25
    _: KW_ONLY
    rule: str = "blend"
    """"blend", in which good eggs pull other nests towards them, or "yang", the original."""
    flight: str = "all"
    """Whether a flight changes "all" coordinates or "one", which is better only where variables do not interact."""
    beta: float = 1.5
    """The Levy index. A lower one gives more long flights."""
    abandon: float = 0.25
    """p_a, the share of nests abandoned in each iteration; under "yang", of coordinates that a rebuilt nest keeps."""
    step: float | None = None
    """The scale of the first flights, in box widths; under "yang", of all, in distances to the best nest."""
    last_step: float | None = None
    """The scale of the flights at the end of the budget."""
    delay: float | None = None
    """At 1 the step shrinks geometrically; above 1 it stays large for longer."""
    blend: float | None = None
    """p, how far a nest moves towards a better egg."""
    leap: float | None = None
    """d, how many times longer the flight from an abandoned nest is."""

    def __post_init__(self) -> None:
        checks.whole("population", self.population, 2)
        checks.choice("rule", self.rule, RULES)
        checks.number("beta", self.beta, 0.3, 1.99)
        checks.number("abandon", self.abandon, 0, 1 if self.rule == "yang" else 0.5)
        checks.choice("flight", self.flight, FLIGHTS)
        ranges = {"step": (1e-30, 10), "last_step": (1e-30, 10), "delay": (0.1, 10), "blend": (0, 1), "leap": (0, 100)}
        for name, (least, most) in ranges.items():
            if (value := getattr(self, name)) is not None:
                checks.number(name, value, least, most)
        for name in ("flight", "last_step", "delay", "blend", "leap"):
            if self.rule == "yang" and (value := getattr(self, name)) != getattr(Cuckoo, name):
                raise ValueError(f"{name}={checks.quote(value)} belongs to rule='blend': leave it out with 'yang'")

    def scheme(self, task: Task) -> Scheme:
        iterations = max(1000, 200 * task.dim)
        rule = self._yang_scheme(iterations) if self.rule == "yang" else self._blend_scheme(task, iterations)
        return rule | _NESTS | _levy_component(self.beta)

    def _blend_scheme(self, task: Task, iterations: int) -> Scheme:
        population, along_one = int(self.population), self.flight == "one"
        chosen = {
            name: default if (given := getattr(self, name)) is None else float(given)
            for name, default in _DEFAULTS[self.flight].items()
        }
        first_step = chosen["step"]
        last_step = min(chosen["last_step"], first_step) if self.last_step is None else chosen["last_step"]
        discrete_per_flight = 1 if along_one else max(task.discrete, 1)
        return Scheme(
            prefix="cuckoo",
            adopt=adopt_as_they_are,
            sources=(_HERE / "cuckoo.h",),
            population=population,
            default_evals=population * iterations,
            fields=(
                rows("eggs"),  # the points of the last step
                scores("nest_scores"),  # the scores of the nests
                per_particle("senders", "int"),  # the nest whose egg each nest blends with next, if any
                per_particle("abandoned", "int"),  # 1 for a nest that is abandoned in the next step
                uniform("step", "scalar"),  # a, the scale of the next flights, in box widths
            ),
            constants={"CUCKOO_ALONG_ONE": along_one},
            options={
                "delay": chosen["delay"],
                "blend": chosen["blend"],
                "leap": chosen["leap"],
                "first_step": first_step,
                "log_shrinkage": math.log(last_step / first_step),
                # About one discrete variable per flight then changes, given the tail P(L > t) ~ t^-beta.
                "least_step": 0.5 * discrete_per_flight ** (-1 / float(self.beta)),
                "cuckoo_subsets": int(population * self.abandon),
                "cuckoo_longest_cycle": min(_LONGEST_CYCLE * iterations, 2**31 - 1),
            },
            team_random=along_one,
            cost=16 if along_one else 120,
            versions=(StateVersion("cuckoo"),),
        )

    def _yang_scheme(self, iterations: int) -> Scheme:
        population = int(self.population)
        return Scheme(
            prefix="yang",
            adopt=adopt_as_they_are,
            sources=(_HERE / "cuckoo_yang.h",),
            population=population,
            default_evals=population * iterations,
            fields=(
                uniform("yang_difference_weight", "scalar", stored="stride"),  # r, the same for all nests
            ),
            options={"first_step": float(self.step or _YANG_STEP), "abandon": float(self.abandon)},
            team_random=True,
            cost=90,
            steps_per_iteration=2,
            versions=(StateVersion("cuckoo yang"),),
        )


def _levy_component(beta: float) -> Component:
    """`levy.h`, with the constants of Mantegna's method."""
    numerator = math.gamma(1 + beta) * math.sin(math.pi * beta / 2)
    denominator = math.gamma((1 + beta) / 2) * beta * 2 ** ((beta - 1) / 2)
    sigma = (numerator / denominator) ** (1 / beta)
    return Component(
        sources=(_HERE / "levy.h",), options={"levy_sigma": float(sigma), "levy_power": -0.5 / float(beta)}
    )
