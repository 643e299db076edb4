"""What the methods for several objectives share: the pool of points, its sorting, and the test for progress."""

from __future__ import annotations

import math
from dataclasses import dataclass
from pathlib import Path

from ..._kernel.component import Component, StateVersion
from ..._kernel.fields import Place, array, uniform
from ..._kernel.scheme import Method, Scheme, Task, adopt_as_they_are
from ..._problem import checks

HERE = Path(__file__).parent
USUAL_POPULATION = 100
MOST_OBJECTIVES = 32
_MOST_POINTS = 2**20
_WIDEST_REGISTER = 16  # lanes
_SHARED_BYTES = 28 << 10  # the lists of a pool up to this size lie in a group's fast memory
_PAIR_THREADS = 1 << 18  # for all points
_PAIR_OPERATIONS = 14  # for each objective and each pair of points, over all passes of a generation


@dataclass(frozen=True)
class ParetoMethod(Method):
    """A method for several objectives."""

    population: int | None = None
    """The number of members, and of new points in each generation. By default it is `pareto`'s `points`."""

    def __post_init__(self) -> None:
        if self.population is not None:
            checks.whole("population", self.population, 2, _MOST_POINTS)


def pool_scheme(method: ParetoMethod, task: Task, prefix: str, needs_ranges: bool = False) -> Scheme:
    """The scheme without a measure of diversity and without phases, which each method adds."""
    if not task.objectives:
        raise ValueError(f"{type(method).__name__} is for several objectives: pass it to swarmfuse.pareto")
    population = int(method.population or USUAL_POPULATION)
    generations = 20 * (100 + 10 * task.dim) if task.compiled else 100 + 15 * task.dim
    scheme = Scheme(
        prefix=prefix,
        adopt=adopt_as_they_are,
        sources=(),
        population=population,
        default_evals=population * generations,
        max_team=2,  # a thread for each place of the pool
        cost=200.0 + _PAIR_OPERATIONS * task.objectives * 4 * population / task.dim,
        wide_items=(2 * population * _pair_threads(task, population),),
        wide_steps=7,
        converges=True,
        reports=dict.fromkeys(("front_size", "pool_order", "pool_x", "pool_f", "pool_violation"), "best"),
    )
    return scheme | pool_component(task, population, needs_ranges)


def _pair_threads(task: Task, population: int) -> int:
    """How many threads of a GPU share the comparisons of one point, in the wide phase."""
    return min(1 << max((_PAIR_THREADS // (2 * population)).bit_length() - 1, 0), 32) if task.units else 1


def stride_of(population: int) -> int:
    """The length of a list of the pool's places, in whole registers."""
    return -(-2 * population // _WIDEST_REGISTER) * _WIDEST_REGISTER


def place_of_lists(task: Task, population: int) -> Place:
    return "shared" if 8 * stride_of(population) * (2 * task.objectives + 10) <= _SHARED_BYTES else "bulk"


def pool_component(task: Task, population: int, needs_ranges: bool) -> Component:
    """For `pool.h`, `sorting.h`, `survival.h` and `progress.h`."""
    n, m, near = stride_of(population), task.objectives, place_of_lists(task, population)
    listing_threads = min(max(int(4 * math.sqrt(n)), 32), 1024)
    return Component(
        fields=(
            # By place in the pool
            array("pool_x", 2 * population * task.dim, place="bulk"),  # the points, a row each
            array("pool_f", m * n, place=near),  # their objectives, a row for each objective
            array("pool_violation", n, place=near),
            array("sort_dominators", n, place=near),  # how many points not yet listed dominate it
            array("sort_copies", n, place=near),  # how many have the same objectives, itself included
            # By member, and then by free place
            array("pool_order", n, "int", near),  # its place
            array("pool_rank", n, place=near),  # the number of its front, or infinity
            array("pool_key", n, place=near),  # its measure of diversity; higher is better
            uniform("front_size"),  # how many members are in the first front
            # By position in the list that the sort makes
            array("sort_place", n, "int", near),
            array("sort_f", m * n, place=near),
            array("sort_rank", n, place=near),
            array("sort_key", n, place=near),
            array("sort_front_start", n, "int", near),  # the positions that its front spans
            array("sort_front_end", n, "int", near),
            array("sort_counts", listing_threads, "int"),  # how many places each thread is about to list
            uniform("sort_listing"),  # which places are listed next
            uniform("sort_fronts"),  # how many fronts have been listed
            uniform("sort_first_size"),  # the size of the first of them
            uniform("sort_ranked"),  # and of all together
            uniform("sort_last_start"),  # the positions that the last front spans
            uniform("sort_last_end"),
            uniform("survival_wide_pass"),  # the pair pass that the next step's wide phase runs, or 0
            # The test for progress
            array("front_f", m * n, place="bulk"),  # the objectives of the members' first front
            array("front_range", m),  # its extent along each objective
            array("progress_f", m * n, place="bulk"),  # the objectives of the last front that was an improvement
            uniform("progress_size"),  # its size
            uniform("progress_at", "i64"),  # and its iteration
            array("progress_gains", n, place="bulk"),  # each position's share of the gain over it
        ),
        constants={
            "POOL_STRIDE": n,
            "POOL_PAIR_THREADS": _pair_threads(task, population),
            "SORT_MOST_THREADS": listing_threads,
            "SURVIVAL_NEEDS_RANGES": needs_ranges,
            "VARIATION_OF_KEYS": task.family == "permutation",
        },
        options={"survival_patience": 200 if task.compiled else 30},
        team_random=True,
        versions=(StateVersion("pool"),),
    )


def mutation_rate(rate: float | None, task: Task) -> float:
    return min(0.5, 1 / task.dim) if rate is None else float(rate)
