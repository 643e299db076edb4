"""Differential evolution, with the adaptation of L-SHADE.

Sources: Storn and Price (1997) for rand/1 and best/1 with binomial crossover; Tanabe and Fukunaga's L-SHADE (2014) for
current-to-pbest/1, the archive, the memory of successful rates, the repair at a bound and the shrinking population.

Departures, so that no generation needs a sort or a counter that threads share: "pbest" is the winner of a tournament;
the archive holds each member's last parent; a shrinking population drops the worst of up to 64 members; the first 256
members update the memory. CR has a triangular distribution, and an F below 0 becomes its mean.
"""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass
from enum import IntEnum
from pathlib import Path

from ..._kernel.component import Component, StateVersion, enum_constants
from ..._kernel.fields import array, own_score, per_particle, rows, scores, uniform
from ..._kernel.scheme import Method, Scheme, Task, adopt_as_they_are
from ..._problem import checks


class Strategy(IntEnum):
    """What a mutation adds its difference to."""

    RAND = 0
    BEST = 1
    CURRENT_TO_PBEST = 2


STRATEGIES = {"rand/1": Strategy.RAND, "best/1": Strategy.BEST, "current-to-pbest/1": Strategy.CURRENT_TO_PBEST}
_SMALLEST = 4  # a member, and three others
_MEMORY_SIZE = 6  # H in L-SHADE
_ADAPTED = -1.0  # stands for a rate that the user did not fix
_ROW_BLOCK = 32  # rows; a multiple of this starts a block of rows on every device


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
        population = first = int(self.population or max(min(18 * task.dim, 400), 20, last, task.starts))
        if self.population is None and task.max_evals:
            first = min(population, max(task.max_evals // 60, 10, last, task.starts))
        scheme = Scheme(
            prefix="de",
            adopt=adopt_as_they_are,
            sources=(Path(__file__).with_suffix(".h"),),
            population=population,
            default_evals=max(10_000 * task.dim, 1000 * population if self.population else 0),
            options={"de_first_size": first, "de_last_size": last},
            cost=20.0,
        )
        return scheme | de_component(self, population)


def de_component(method: DE, population: int) -> Component:
    """For `operators.h` and the headers beside it, with up to `population` members."""
    strategy = STRATEGIES[method.strategy]
    has_archive = strategy is Strategy.CURRENT_TO_PBEST if method.archive is None else bool(method.archive)
    archive_row = -(-population // _ROW_BLOCK) * _ROW_BLOCK
    return Component(
        sources=(Path(__file__).with_name("operators.h"),),
        fields=(
            uniform("de_is_initialising", stored="de_fresh"),  # whether this step scatters the members
            rows("de_x", (1 + has_archive) * archive_row),  # the members, and then the archive
            scores("de_scores"),  # the members' scores
            own_score("de_parent_score", stored="de_parent"),  # that of the member which this trial may replace
            per_particle("de_rates", count=3),  # each trial's F, its CR, and its improvement on its parent
            array("de_memory", 2 * _MEMORY_SIZE + 1),  # M_F, M_CR, and the index of the entry to replace next
        ),
        constants={
            **enum_constants(Strategy, "DE_STRATEGY"),
            "DE_STRATEGY": strategy,
            "DE_ADAPTS": method.mutation is None or method.crossover is None,
            "DE_HAS_ARCHIVE": has_archive,
            "DE_ARCHIVE_ROW": archive_row,
            "DE_MEMORY_SIZE": _MEMORY_SIZE,
        },
        options={
            "de_mutation": _ADAPTED if method.mutation is None else float(method.mutation),
            "de_crossover": _ADAPTED if method.crossover is None else float(method.crossover),
            "de_tournament_size": int(method.tournament),
        },
        team_random=True,
        versions=(StateVersion("de"),),
    )
