"""Particle swarm optimisation.

Sources: Standard PSO 2006 (Kennedy and Clerc) for the random informants, the start and the bound handling, and Mussi
and Cagnoni's CUDAPSO for their synchronous form. The default coefficients are Clerc and Kennedy's constriction values.

Departures: all particles move before any personal best changes, as on the GPU in that paper, and the two random
coefficients of a coordinate are the halves of one 32-bit draw.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from ..._kernel.scheme import Method, Scheme, Task, adopt_as_they_are
from ..._problem import checks
from .async_pso import async_scheme
from .particle import PARTICLES
from .topology import NAMED_TOPOLOGIES, Topology, checked_adjacency, graph_component, topology_component, topology_of
from .velocity import VelocityUpdate, velocity_component


@dataclass(frozen=True, eq=False)
class PSO(VelocityUpdate, Method):
    """A particle swarm."""

    population: int | None = None
    """By default 32, the rows of an adjacency matrix, or with random informants 10 + 2 sqrt(dim)."""
    topology: str | ArrayLike = "ring"
    """"ring", "global", "random", or a matrix whose entry [i, j] is true when particle j informs particle i."""
    informants: int = 3
    """K, the number of others that each particle informs in the "random" topology."""
    asynchronous: bool = False
    """Whether a particle moves on the latest personal bests, instead of those of the last iteration."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.population is not None:
            checks.whole("population", self.population)
        checks.whole("informants", self.informants, 1, 64)
        checks.flag("asynchronous", self.asynchronous)
        if isinstance(self.topology, str):
            checks.choice("topology", self.topology, NAMED_TOPOLOGIES)
        else:
            object.__setattr__(self, "topology", checked_adjacency(self.topology, self.population))

    def scheme(self, task: Task) -> Scheme:
        topology, informants = topology_of(self.topology), int(self.informants)
        population = int(self.population or self._default_population(topology, task.dim))
        default_evals = population * max(1000, 200 * task.dim)
        common = velocity_component(self) | graph_component(self.topology, informants)
        if self.asynchronous:
            random_links = informants if topology == Topology.RANDOM else 0
            return async_scheme(task, population, default_evals, random_links) | common
        phases = Scheme(
            prefix="pso",
            adopt=adopt_as_they_are,
            sources=(Path(__file__).with_suffix(".h"),),
            population=population,
            default_evals=default_evals,
        )
        return phases | common | PARTICLES | topology_component(topology, informants)

    def _default_population(self, topology: Topology, dim: int) -> int:
        if topology == Topology.MATRIX:
            return int(np.shape(self.topology)[0])
        return 10 + int(2 * math.sqrt(dim)) if topology == Topology.RANDOM else 32


def standard_2006() -> PSO:
    """Standard PSO 2006, with its own coefficients."""
    w = 1 / (2 * math.log(2))
    c = 0.5 + math.log(2)
    return PSO(topology="random", inertia=w, cognitive=c, social=c)
