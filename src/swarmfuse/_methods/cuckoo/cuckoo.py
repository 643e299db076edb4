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

from ..._kernel import fields as state
from ..._kernel.scheme import Method, Scheme, Task
from ..._problem import checks

RULES = ("blend", "yang")
FLIGHTS = ("all", "one")
_DEFAULTS = {
    "one": {"step": 0.25, "last_step": 0.004, "delay": 2.0, "blend": 0.95, "leap": 4.0},
    "all": {"step": 0.08, "last_step": 2e-4, "delay": 1.0, "blend": 0.4, "leap": 1.5},
}
_YANG_STEP = 0.01
_LONGEST_SWEEP = 64  # in default budgets: a longer one is taken for a cap that the user does not mean to reach
_NEST_FIELDS = (state.rows("nests"), state.own_score("my_nest"))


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
        limits = {"step": (1e-30, 10), "last_step": (1e-30, 10), "delay": (0.1, 10), "blend": (0, 1), "leap": (0, 100)}
        for name, (least, most) in limits.items():
            if (value := getattr(self, name)) is not None:
                checks.number(name, value, least, most)
        for name in ("flight", "last_step", "delay", "blend", "leap"):
            if self.rule == "yang" and (value := getattr(self, name)) != getattr(Cuckoo, name):
                raise ValueError(f"{name}={checks.quote(value)} belongs to rule='blend': leave it out with 'yang'")

    def scheme(self, task: Task) -> Scheme:
        iterations = max(1000, 200 * task.dim)
        return self._yang(iterations) if self.rule == "yang" else self._blending(task, iterations)

    def _blending(self, task: Task, iterations: int) -> Scheme:
        lanes, flight = int(self.population), self.flight
        chosen = {
            name: usual if (given := getattr(self, name)) is None else float(given)
            for name, usual in _DEFAULTS[flight].items()
        }
        first = chosen.pop("step")
        last = chosen.pop("last_step")
        if self.last_step is None:
            last = min(last, first)
        return Scheme(
            prefix="cuckoo",
            sources=(Path(__file__).with_suffix(".h"),),
            population=lanes,
            default_evals=lanes * iterations,
            fields=(
                *_NEST_FIELDS,
                state.rows("eggs"),
                state.scores("nest_scores"),
                state.per_particle("senders", "int"),
                state.per_particle("abandoned", "int"),
                state.uniform("step", "scalar"),
            ),
            constants={
                "CUCKOO_ALONG_ONE": flight == "one",
                "CUCKOO_DISCRETE": task.discrete > 0 and task.family != "permutation",
            },
            options={
                **_levy_options(self.beta),
                **chosen,
                "first_step": first,
                "log_shrinkage": math.log(last / first),
                # About one discrete variable per flight then changes, given the tail P(L > t) ~ t^-beta.
                "least_step": 0.5 * max(task.discrete if flight == "all" else 1, 1) ** (-1 / float(self.beta)),
                "groups": int(lanes * self.abandon),
                "longest_sweep": min(_LONGEST_SWEEP * iterations, 2**31 - 1),
            },
            team_random=flight == "one",
            cost=16 if flight == "one" else 120,
        )

    def _yang(self, iterations: int) -> Scheme:
        lanes = int(self.population)
        return Scheme(
            prefix="yang",
            sources=(Path(__file__).with_name("cuckoo_yang.h"),),
            population=lanes,
            default_evals=lanes * iterations,
            fields=(*_NEST_FIELDS, state.uniform("stride", "scalar")),
            options={
                **_levy_options(self.beta),
                "first_step": float(self.step or _YANG_STEP),
                "abandon": float(self.abandon),
            },
            team_random=True,
            cost=90,
            steps_per_iteration=2,
        )


def _levy_options(beta: float) -> dict[str, float]:
    """The constants of Mantegna's method."""
    above = math.gamma(1 + beta) * math.sin(math.pi * beta / 2)
    below = math.gamma((1 + beta) / 2) * beta * 2 ** ((beta - 1) / 2)
    return {"levy_sigma": float((above / below) ** (1 / beta)), "levy_power": -0.5 / float(beta)}
