"""A generational genetic algorithm for bits, permutations and coordinates in a box.

Sources: Debattisti, Marlat, Mussi and Cagnoni's CUDA GA for bits (tournaments, two-point crossover, bit flips), and
Franz and Thulasiraman's hybrid for the plain operators on real genes. Simulated binary crossover, polynomial mutation,
order crossover and inversion are the textbook operators.

Departures: a pair of parents has one child, not two; bits are packed, and flips are found by drawing the gaps between
them; a real gene that leaves the box is put on its bound.
"""

from __future__ import annotations

import math
from dataclasses import KW_ONLY, dataclass
from enum import IntEnum
from pathlib import Path
from typing import NamedTuple

from ..._kernel.component import Component, StateVersion, enum_constants
from ..._kernel.fields import Field, own_vector, rows, uniform
from ..._kernel.scheme import Method, Scheme, Task, adopt_as_they_are
from ..._problem import checks
from ..._problem.space import Encoding
from .parents import parents_component

_MOST_BUFFERED_WORDS = 4096  # a second copy of a larger population could push the first out of a GPU's shared memory


class Mating(IntEnum):
    """The values of the option `mating`."""

    TOURNAMENT = 0
    IN_TURN = 1


class Crossover(IntEnum):
    """The values of the option `crossover`."""

    ONE_POINT = 0
    TWO_POINT = 1
    UNIFORM = 2
    SBX = 3
    ORDER = 4


class Mutation(IntEnum):
    """The values of the option `mutation`."""

    FLIP = 0
    POLYNOMIAL = 1
    UNIFORM = 2
    INVERSION = 3


_ENUMS = {
    **enum_constants(Mating, "GA_MATING_KIND"),
    **enum_constants(Crossover, "GA_CROSSOVER_KIND"),
    **enum_constants(Mutation, "GA_MUTATION_KIND"),
}


class _Genome(NamedTuple):
    """What suits one encoding. The first crossover and the first mutation are the defaults."""

    name: str
    crossovers: tuple[str, ...]
    mutations: tuple[str, ...]
    cost: float


_GENOMES: dict[Encoding, _Genome] = {
    "bits": _Genome("Bits", ("uniform", "one_point", "two_point"), ("flip",), 30.0),
    "order": _Genome("a Permutation", ("order",), ("inversion",), 60.0),
    "box": _Genome("variables in a box", ("sbx", "one_point", "two_point", "uniform"), ("polynomial", "uniform"), 60.0),
}
_ENCODINGS: dict[str, Encoding] = {"bits": "bits", "permutation": "order", "box": "box"}


@dataclass(frozen=True)
class GA(Method):
    """A genetic algorithm. The operators that are left as None follow the kind of variables."""

    population: int | None = None
    """By default about twice the number of variables, from 64 to 256."""
    _: KW_ONLY
    tournament: int = 4
    """t, the number of random individuals whose best becomes a parent."""
    mating: str = "tournament"
    """The winner's mate comes from a second "tournament", or each individual mates "in_turn"."""
    crossover: str | None = None
    """"one_point", "two_point", "uniform" (the default for bits), "sbx" (for a box) or "order" (for a permutation)."""
    crossover_rate: float = 0.9
    """gamma, the chance that a child is a cross and not a copy of the winner."""
    crossover_eta: float = 15.0
    """The larger, the nearer to its parents "sbx" puts a gene."""
    mutation: str | None = None
    """"flip" for bits, "inversion" for a permutation, "polynomial" (the default) or "uniform" for a box."""
    mutation_rate: float | None = None
    """The chance per gene, by default 1 / dim; for "inversion" the chance per child, by default 0.5."""
    mutation_eta: float = 20.0
    """The larger, the shorter the "polynomial" steps."""
    mutation_step: float = 1.0
    """The longest "uniform" step, in the variable's own units."""
    elitism: bool = True
    """Whether the best individual stays until a child is as good."""

    def __post_init__(self) -> None:
        if self.population is not None:
            checks.whole("population", self.population)
        checks.whole("tournament", self.tournament)
        checks.choice("mating", self.mating, map(str.lower, Mating.__members__))
        if self.crossover is not None:
            checks.choice("crossover", self.crossover, map(str.lower, Crossover.__members__))
        checks.number("crossover_rate", self.crossover_rate, 0, 1)
        checks.number("crossover_eta", self.crossover_eta, 0)
        if self.mutation is not None:
            checks.choice("mutation", self.mutation, map(str.lower, Mutation.__members__))
        if self.mutation_rate is not None:
            checks.number("mutation_rate", self.mutation_rate, 0, 1)
        checks.number("mutation_eta", self.mutation_eta, 0)
        checks.number("mutation_step", checks.positive("mutation_step", self.mutation_step), most=1e30)
        checks.flag("elitism", self.elitism)

    def scheme(self, task: Task) -> Scheme:
        encoding = _ENCODINGS[task.family]
        population = int(self.population or min(max(64, 32 * math.ceil(task.dim / 16)), 256))
        scheme = Scheme(
            prefix="ga",
            adopt=adopt_as_they_are,
            sources=(),
            population=population,
            default_evals=population * max(1000, (20 if encoding == "bits" else 100) * task.dim),
            encoding=encoding,
            max_team=32 if encoding == "box" else 1,
            cost=_GENOMES[encoding].cost,
        )
        return scheme | ga_component(self, task, encoding) | _scratch_space(task, encoding, population)


def ga_component(ga: GA, task: Task, encoding: Encoding) -> Component:
    """`ga.h`, with the operators for one encoding. Bits and permutations need their scratch space as well."""
    genome = _GENOMES[encoding]
    crossover = _operator("crossover", ga.crossover, genome.crossovers, genome.name)
    mutation = _operator("mutation", ga.mutation, genome.mutations, genome.name)
    default_rate = 0.5 if encoding == "order" else min(1 / task.dim, 0.5)
    rate = float(default_rate if ga.mutation_rate is None else ga.mutation_rate)
    return parents_component("shared") | Component(
        sources=(Path(__file__).with_suffix(".h"),),
        fields=(
            uniform("elite"),  # the number of the best parent
        ),
        constants={
            **_ENUMS,
            "GA_ON_PERMUTATIONS": encoding == "order",
            "GA_TOURNAMENT": int(ga.tournament),
            "GA_MATING_KIND": Mating[ga.mating.upper()],
            "GA_CROSSOVER_KIND": Crossover[crossover.upper()],
            "GA_MUTATION_KIND": Mutation[mutation.upper()],
            "GA_ELITISM": bool(ga.elitism),
        },
        options={
            "crossover_rate": float(ga.crossover_rate),
            "crossover_power": 1 / (float(ga.crossover_eta) + 1),
            "gene_rate": rate,  # of mutation: per gene, or for an inversion per child
            "gap_scale": math.inf if rate < 1e-30 else 0.0 if rate == 1 else -math.log(2) / math.log1p(-rate),
            "mutation_power": 1 / (float(ga.mutation_eta) + 1),
            "mutation_step": float(ga.mutation_step),
        },
        team_random=encoding == "box",
        versions=(StateVersion("ga"),),
    )


def _scratch_space(task: Task, encoding: Encoding, population: int) -> Component:
    """What `bits.h` and `permutation.h` need while they breed a child."""
    words = math.ceil(task.dim / 32)
    buffers = encoding == "bits" and task.units > 0 and words > 2 and population * words <= _MOST_BUFFERED_WORDS
    fields: tuple[Field, ...] = ()
    if buffers:
        fields = (
            rows("ga_child_buffer", stored="workbench"),  # each child, where a computed index can reach its words
        )
    elif encoding == "order":
        fields = (
            own_vector("ga_father_genes", stored="spare"),  # a copy of the father
            own_vector("ga_in_segment", stored="taken"),  # for each item, 1 if the mother's segment has it
        )
    return Component(
        fields=fields, constants={"GA_HAS_CHILD_BUFFER": buffers}, versions=(StateVersion("ga scratch space"),)
    )


def _operator(kind: str, chosen: str | None, suitable: tuple[str, ...], variables: str) -> str:
    if chosen is not None and chosen not in suitable:
        raise ValueError(f"{kind}={chosen!r} does not apply to {variables}: use {' or '.join(map(repr, suitable))}")
    return chosen or suitable[0]
