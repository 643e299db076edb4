"""MPSO-MCS and the genetic algorithm on the same swarms: in turns, one after the other, or in different swarms.

Source: Franz and Thulasiraman, "A Dynamic Cooperative Hybrid MPSO+GA on Hybrid CPU+GPU fused Multicore".

Departures, beyond those of `multiswarm.py` and `ga.py`: the switch is decided on the device, and only at iterations
where it could fall; the new algorithm makes the very next move.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from enum import IntEnum
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..._kernel.component import Component, StateVersion, enum_constants
from ..._kernel.fields import array, uniform
from ..._kernel.scheme import Scheme, Task
from ..._problem import checks
from ..ga.ga import GA, ga_component
from .multiswarm import LONGEST_INTERVAL, MultiSwarm, multiswarm_scheme


class HybridForm(IntEnum):
    """The values of the option `form`."""

    DYNAMIC = 0
    STATIC = 1
    MIXED = 2


_PAPERS_GA = GA(
    tournament=16,
    mating="in_turn",
    crossover="one_point",
    crossover_rate=0.8,
    mutation="uniform",
    mutation_rate=0.4,
    elitism=False,
)


@dataclass(frozen=True, eq=False)
class Hybrid(MultiSwarm):
    """Swarms that run both MPSO-MCS and a genetic algorithm. It takes the options of `MultiSwarm` too."""

    _: KW_ONLY
    form: str = "dynamic"
    """"dynamic" switches whenever all swarms stagnate, "static" runs the GA first, and "mixed" divides the swarms."""
    switch_after: int = 1000
    """Dynamic: the iterations for which no swarm's best must have improved."""
    ga_iterations: int = 100
    """Static: the length of the GA's phase."""
    ga_swarms: Sequence[int] | None = None
    """Mixed: the numbers of the swarms that run the GA; by default the odd ones."""
    ga: GA = _PAPERS_GA
    """The genetic operators. They work on the swarms' coordinates, whatever the variables are."""
    crossover: str | None = "next"
    mutation: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.choice("form", self.form, map(str.lower, HybridForm.__members__))
        checks.whole("switch_after", self.switch_after, 1, LONGEST_INTERVAL)
        checks.whole("ga_iterations", self.ga_iterations, 1, LONGEST_INTERVAL)
        if not isinstance(self.ga, GA):
            raise TypeError(f"ga must be a GA object, such as GA(tournament=4), not {checks.quote(self.ga)}")
        if self.ga.population not in (None, self.population):
            raise ValueError(f"ga has population={self.ga.population}, but a swarm has {self.population}: leave it out")
        if self.ga_swarms is not None:
            object.__setattr__(self, "ga_swarms", self._checked_ga_swarms())

    def scheme(self, task: Task) -> Scheme:
        # A phase of MPSO starts with a crossover, and so from the personal bests, wherever the GA has strayed.
        mpso = multiswarm_scheme(self, task, "shared", first_crossover=0)
        switching = Component(
            sources=(Path(__file__).with_suffix(".h"),),
            fields=(
                uniform("hybrid_runs_ga", stored="genetic"),  # whether the swarm is running the GA, and not MPSO
                uniform("switches"),  # how often it has switched between them
                uniform("ga_phases"),  # how many phases of the GA it has begun
                uniform("pso_phases"),  # and how many of MPSO
                array("hybrid_run_switches", 1, "int", "run", stored="switches_due"),  # the switches decided so far
            ),
            constants=enum_constants(HybridForm),
            options={
                "form": HybridForm[self.form.upper()].value,
                "switch_after": int(self.switch_after),
                "ga_iterations": int(self.ga_iterations),
            },
            tables={"hybrid_starts_with_ga": self._starts_with_ga()},
            versions=(StateVersion("hybrid"),),
        )
        hybrid = replace(
            mpso, prefix="hybrid", reports={**mpso.reports, "switches": "max", "ga_phases": "max", "pso_phases": "max"}
        )
        return hybrid | ga_component(self.ga, task, "box") | switching

    def _starts_with_ga(self) -> NDArray[np.bool_]:
        numbers = np.arange(int(self.swarms))
        if self.form != "mixed":
            return np.full(len(numbers), self.form == "static")
        return np.isin(numbers, numbers[1::2] if self.ga_swarms is None else self.ga_swarms)

    def _checked_ga_swarms(self) -> tuple[int, ...]:
        if self.form != "mixed":
            raise ValueError(f"ga_swarms applies only to form='mixed', not to form={self.form!r}")
        if not isinstance(self.ga_swarms, Iterable):
            raise TypeError(f"ga_swarms must list swarms by number, such as [0, 2], not {checks.quote(self.ga_swarms)}")
        return tuple(checks.whole("an entry of ga_swarms", k, 0, int(self.swarms) - 1) for k in self.ga_swarms)
