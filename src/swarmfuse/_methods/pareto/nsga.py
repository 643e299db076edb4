"""The non-dominated sorting genetic algorithms NSGA-II and NSGA-III.

Sources: Deb, Pratap, Agarwal and Meyarivan (2002) for NSGA-II; Deb and Jain (2014) for NSGA-III, with the handling of
degenerate extreme points of Blank, Deb and Roy (2019); Das and Dennis (1998) for the reference directions.

Departures: each pair of parents has one child. A child without a crossover always mutates. Of several points with equal
objectives only one is ranked. NSGA-III fills a niche in the order of distance, where the paper takes the nearest point
and then any.
"""

from __future__ import annotations

import itertools
import math
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..._kernel.component import Component, StateVersion
from ..._kernel.fields import array, uniform
from ..._kernel.scheme import Scheme, Task
from ..._problem import checks
from .pool import HERE, ParetoMethod, mutation_rate, pool_scheme, stride_of


@dataclass(frozen=True, eq=False)
class NSGA2(ParetoMethod):
    """NSGA-II, which keeps a front spread out by the crowding distance. It suits two objectives."""

    _: KW_ONLY
    crossover_rate: float = 0.9
    """The chance that a child comes from a simulated binary crossover of its parents."""
    crossover_eta: float = 15.0
    """That crossover's distribution index. A higher one keeps a child nearer to a parent."""
    mutation_rate: float | None = None
    """The chance that a variable mutates. By default it is 1 / dim, and at most a half."""
    mutation_eta: float = 20.0
    """The polynomial mutation's distribution index."""

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_variation(self)

    def scheme(self, task: Task) -> Scheme:
        crowding = Component(sources=(HERE / "crowding.h",))
        return pool_scheme(self, task, "nsga") | crowding | nsga_component(self, task, mates_by_key=True)


@dataclass(frozen=True, eq=False)
class NSGA3(ParetoMethod):
    """NSGA-III, which keeps a point near each of a set of reference directions. It suits three objectives or more."""

    directions: ArrayLike | None = None
    """A row of non-negative weights for each reference direction. By default, the finest even grid that has no more
    directions than the population has members."""
    _: KW_ONLY
    crossover_rate: float = 1.0
    """The chance that a child comes from a simulated binary crossover of its parents."""
    crossover_eta: float = 30.0
    """That crossover's distribution index. A higher one keeps a child nearer to a parent."""
    mutation_rate: float | None = None
    """The chance that a variable mutates. By default it is 1 / dim, and at most a half."""
    mutation_eta: float = 20.0
    """The polynomial mutation's distribution index."""

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_variation(self)
        if self.directions is not None:
            object.__setattr__(self, "directions", _checked_directions(self.directions))

    def scheme(self, task: Task) -> Scheme:
        scheme = pool_scheme(self, task, "nsga")
        given = self.directions
        directions = even_directions(task.objectives, scheme.population) if given is None else np.asarray(given)
        if directions.shape[1] != task.objectives:
            raise ValueError(f"directions has {directions.shape[1]} columns, for {task.objectives} objectives")
        niching = niching_component(directions, scheme.population)
        return scheme | niching | nsga_component(self, task, mates_by_key=False)


def _check_variation(method: NSGA2 | NSGA3) -> None:
    checks.number("crossover_rate", method.crossover_rate, 0, 1)
    checks.number("crossover_eta", method.crossover_eta, 0, 1000)
    checks.number("mutation_eta", method.mutation_eta, 0, 1000)
    if method.mutation_rate is not None:
        checks.number("mutation_rate", method.mutation_rate, 0, 1)


def _checked_directions(given: Any) -> NDArray[np.float64]:
    directions = checks.floats("directions", given).copy()
    if directions.ndim != 2 or not directions.size:
        raise ValueError(f"directions must have a row for each direction, not shape {directions.shape}")
    if not (np.isfinite(directions).all() and (directions >= 0).all() and directions.any(axis=1).all()):
        raise ValueError("each row of directions must hold finite weights of at least 0, not all of them 0")
    directions.flags.writeable = False
    return directions


def nsga_component(method: NSGA2 | NSGA3, task: Task, mates_by_key: bool) -> Component:
    """For `nsga.h`."""
    return Component(
        sources=(HERE / "nsga.h",),
        constants={"NSGA_MATES_BY_KEY": mates_by_key},
        options={
            "nsga_crossover_rate": float(method.crossover_rate),
            "nsga_crossover_eta": float(method.crossover_eta),
            "nsga_mutation_rate": mutation_rate(method.mutation_rate, task),
            "nsga_mutation_eta": float(method.mutation_eta),
        },
    )


def niching_component(directions: NDArray[np.float64], population: int) -> Component:
    """For `niching.h`."""
    n, m = stride_of(population), directions.shape[1]
    return Component(
        sources=(HERE / "niching.h",),
        fields=(
            uniform("niching_has_begun"),  # whether the next three fields have values
            array("niching_ideal", m),  # the least value of each objective so far
            array("niching_range", m),  # from there to the estimated nadir point
            array("niching_extremes", m * m),  # the extreme point of each axis
            array("niching_front_range", m),  # from the ideal point to the worst of the first front
            array("niching_full_range", m),  # and to the worst ranked point
            array("niching_matrix", m * (m + 1)),  # the system for the hyperplane through the extreme points
            array("niching_niche", n, "int", "bulk"),  # by position in the list: the nearest direction
            array("niching_distance", n, place="bulk"),  # and the squared distance from it
        ),
        constants={"NICHING_DIRECTIONS": len(directions)},
        tables={"niching_directions": directions / np.linalg.norm(directions, axis=1, keepdims=True)},
        versions=(StateVersion("niching"),),
    )


def even_directions(objectives: int, most: int) -> NDArray[np.float64]:
    """The finest grid on the simplex with at most so many points, but at least its corners.

    A grid with fewer divisions than objectives lies wholly on the boundary, so a second one at half the size joins it.
    """

    def divisions_within(count: int) -> int:
        return next(p for p in itertools.count() if math.comb(objectives + p, p + 1) > count)

    outer_divisions = max(divisions_within(most), 1)
    outer = _grid(objectives, outer_divisions)
    inner_divisions = divisions_within(most - len(outer)) if outer_divisions < objectives else 0
    return np.vstack([outer, (_grid(objectives, inner_divisions) + 1 / objectives) / 2]) if inner_divisions else outer


def _grid(objectives: int, divisions: int) -> NDArray[np.float64]:
    bars = np.array(list(itertools.combinations(range(divisions + objectives - 1), objectives - 1)))
    return np.asarray((np.diff(bars, prepend=-1, append=divisions + objectives - 1) - 1) / divisions)
