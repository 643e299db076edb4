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
from pathlib import Path
from typing import NamedTuple

from ..._kernel import fields as state
from ..._kernel.fields import Field, Place
from ..._kernel.scheme import Method, Scheme, Task
from ..._problem import checks
from ..._problem.space import Encoding

CROSSOVERS = ("one_point", "two_point", "uniform", "sbx", "order")
MUTATIONS = ("flip", "polynomial", "uniform", "inversion")
MATINGS = ("tournament", "in_turn")
_WORKBENCH_WORDS = 4096  # a second copy of a larger population could push the first out of a GPU's fast memory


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
        checks.choice("mating", self.mating, MATINGS)
        if self.crossover is not None:
            checks.choice("crossover", self.crossover, CROSSOVERS)
        checks.number("crossover_rate", self.crossover_rate, 0, 1)
        checks.number("crossover_eta", self.crossover_eta, 0)
        if self.mutation is not None:
            checks.choice("mutation", self.mutation, MUTATIONS)
        if self.mutation_rate is not None:
            checks.number("mutation_rate", self.mutation_rate, 0, 1)
        checks.number("mutation_eta", self.mutation_eta, 0)
        checks.number("mutation_step", checks.positive("mutation_step", self.mutation_step), most=1e30)
        checks.flag("elitism", self.elitism)

    def scheme(self, task: Task) -> Scheme:
        encoding = _ENCODINGS[task.family]
        lanes = int(self.population or min(max(64, 32 * math.ceil(task.dim / 16)), 256))
        fields = (*parent_fields("shared"), *GA_FIELDS)
        if encoding == "order":
            fields += (state.own_vector("spare"), state.own_vector("taken"))
        words = math.ceil(task.dim / 32)
        workbench = encoding == "bits" and task.units > 0 and words > 2 and lanes * words <= _WORKBENCH_WORDS
        if workbench:
            fields += (state.rows("workbench"),)
        return Scheme(
            prefix="ga",
            sources=(Path(__file__).with_suffix(".h"),),
            population=lanes,
            default_evals=lanes * max(1000, (20 if encoding == "bits" else 100) * task.dim),
            fields=fields,
            constants={**ga_constants(self, task, encoding), "GA_WORKBENCH": workbench},
            options=ga_options(self, task, encoding),
            encoding=encoding,
            team_random=encoding == "box",
            max_team=32 if encoding == "box" else 1,
            cost=_GENOMES[encoding].cost,
        )


GA_FIELDS = (state.uniform("elite"),)
"""The state that `ga.h` needs beside the parents."""


def parent_fields(place: Place) -> tuple[Field, ...]:
    """The state that `parents.h` works on."""
    return state.rows("parents", place=place), state.scores("parent_scores"), state.own_score("parent_score")


def ga_constants(ga: GA, task: Task, encoding: Encoding) -> dict[str, int]:
    """The constants that `ga.h` reads."""
    genome = _GENOMES[encoding]
    return {
        "GA_ORDER": encoding == "order",
        "GA_TOURNAMENT": int(ga.tournament),
        "GA_IN_TURN": ga.mating == "in_turn",
        "GA_CROSSOVER": CROSSOVERS.index(_operator("crossover", ga.crossover, genome.crossovers, genome.name)),
        "GA_POLYNOMIAL": _operator("mutation", ga.mutation, genome.mutations, genome.name) == "polynomial",
        "GA_DISCRETE": task.family != "permutation" and task.discrete > 0,
        "GA_ELITISM": bool(ga.elitism),
    }


def ga_options(ga: GA, task: Task, encoding: Encoding) -> dict[str, float | int]:
    """The options that `ga.h` reads."""
    usual = 0.5 if encoding == "order" else min(1 / task.dim, 0.5)
    rate = float(usual if ga.mutation_rate is None else ga.mutation_rate)
    return {
        "crossover_rate": float(ga.crossover_rate),
        "crossover_power": 1 / (float(ga.crossover_eta) + 1),
        "gene_rate": rate,
        "gap_scale": math.inf if rate < 1e-30 else 0.0 if rate == 1 else -math.log(2) / math.log1p(-rate),
        "mutation_power": 1 / (float(ga.mutation_eta) + 1),
        "mutation_step": float(ga.mutation_step),
    }


def _operator(kind: str, chosen: str | None, suitable: tuple[str, ...], variables: str) -> str:
    if chosen is not None and chosen not in suitable:
        raise ValueError(f"{kind}={chosen!r} does not apply to {variables}: use {' or '.join(map(repr, suitable))}")
    return chosen or suitable[0]
