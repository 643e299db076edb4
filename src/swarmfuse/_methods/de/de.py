"""Differential evolution, with the adaptation of L-SHADE.

Sources: Storn and Price (1997) for rand/1 and best/1 with binomial crossover; Tanabe and Fukunaga's L-SHADE (2014) for
current-to-pbest/1, the archive, the memory of successful rates, the repair at a bound and the shrinking population.

Departures, so that no generation needs a sort or a counter that threads share: "pbest" is the winner of a tournament;
the archive holds each member's last parent; a shrinking population drops the worst of up to 64 members; the first 256
members teach the memory. CR has a triangular distribution, and an F below 0 becomes its mean.
"""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass
from pathlib import Path

from ..._kernel import fields as state
from ..._kernel.fields import Field
from ..._kernel.scheme import Method, Scheme, Task
from ..._problem import checks

STRATEGIES = ("rand/1", "best/1", "current-to-pbest/1")
_SMALLEST = 4  # a member, and three others
_MEMORY = 6
_ADAPTED = -1.0


@dataclass(frozen=True)
class DE(Method):
    """Differential evolution. With no options it is L-SHADE."""

    population: int | None = None
    """By default 18 dim, between 20 and 400, and fewer for a small budget."""
    strategy: str = "current-to-pbest/1"
    """"rand/1", "best/1" or "current-to-pbest/1"."""
    _: KW_ONLY
    mutation: float | None = None
    """F, the weight of a difference. By default it adapts."""
    crossover: float | None = None
    """CR, the chance that a coordinate comes from the mutant. By default it adapts."""
    final_population: int | None = None
    """The size at the end of the budget. By default 4, but a `population` that is given stays as it is."""
    tournament: int = 12
    """How many members compete to be "pbest"."""
    archive: bool | None = None
    """Whether replaced parents still serve in differences. By default they do in "current-to-pbest/1"."""

    def __post_init__(self) -> None:
        if self.population is not None:
            checks.whole("population", self.population, _SMALLEST)
        checks.choice("strategy", self.strategy, STRATEGIES)
        if self.mutation is not None:
            checks.number("mutation", self.mutation, 0, 2)
        if self.crossover is not None:
            checks.number("crossover", self.crossover, 0, 1)
        if self.final_population is not None:
            checks.whole("final_population", self.final_population, _SMALLEST, self.population)
        checks.whole("tournament", self.tournament, 1, 1024)
        if self.archive is not None:
            checks.flag("archive", self.archive)

    def scheme(self, task: Task) -> Scheme:
        last = int(self.final_population or self.population or _SMALLEST)
        lanes = first = int(self.population or max(min(18 * task.dim, 400), 20, last, task.starts))
        if self.population is None and task.max_evals:
            first = min(lanes, max(task.max_evals // 60, 10, last, task.starts))
        return Scheme(
            prefix="de",
            sources=(Path(__file__).with_suffix(".h"),),
            population=lanes,
            default_evals=max(10_000 * task.dim, 1000 * lanes if self.population else 0),
            fields=self.fields(lanes),
            constants=self.constants(lanes),
            options={**self.options(), "de_first_size": first, "de_last_size": last},
            team_random=True,
            cost=20.0,
        )

    @property
    def _archives(self) -> bool:
        return self.strategy == "current-to-pbest/1" if self.archive is None else bool(self.archive)

    def fields(self, lanes: int) -> tuple[Field, ...]:
        """The state that `differences.h` works on."""
        return (
            state.uniform("de_fresh"),
            state.rows("de_x", (1 + self._archives) * _shelf(lanes)),
            state.scores("de_scores"),
            state.own_score("de_parent"),
            state.per_particle("de_rates", count=3),  # F, CR and the gain
            state.array("de_memory", 2 * _MEMORY + 1),
        )

    def constants(self, lanes: int) -> dict[str, int]:
        """The constants that `differences.h` reads."""
        return {
            "DE_STRATEGY": STRATEGIES.index(self.strategy),
            "DE_ADAPTS": self.mutation is None or self.crossover is None,
            "DE_ARCHIVE": self._archives,
            "DE_SHELF": _shelf(lanes),
            "DE_MEMORY": _MEMORY,
        }

    def options(self) -> dict[str, float | int]:
        """The options that `differences.h` reads."""
        return {
            "de_mutation": _ADAPTED if self.mutation is None else float(self.mutation),
            "de_crossover": _ADAPTED if self.crossover is None else float(self.crossover),
            "de_entrants": int(self.tournament),
        }


def _shelf(lanes: int) -> int:
    """The archive's first row. It starts a block of rows on every device."""
    return -(-lanes // 32) * 32
