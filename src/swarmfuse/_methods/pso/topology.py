"""PSO's topologies, which say whose personal bests a particle can see. Those particles are its informants."""

from __future__ import annotations

from enum import IntEnum
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..._kernel.component import Component, StateVersion, enum_constants
from ..._kernel.fields import own, per_particle, uniform
from ..._problem import checks


class Topology(IntEnum):
    RING = 0
    GLOBAL = 1
    RANDOM = 2
    MATRIX = 3


NAMED_TOPOLOGIES = tuple(topology.name.lower() for topology in Topology if topology != Topology.MATRIX)
_ENUMS = enum_constants(Topology, "PSO_TOPOLOGY")


def topology_of(option: str | ArrayLike) -> Topology:
    return Topology[option.upper()] if isinstance(option, str) else Topology.MATRIX


def checked_adjacency(option: Any, population: int | None) -> NDArray[np.bool_]:
    """The user's adjacency matrix, as a read-only copy."""
    matrix = checks.floats(f"topology, if not one of {NAMED_TOPOLOGIES},", option)
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or not matrix.size:
        raise ValueError(
            f"a topology must be one of {NAMED_TOPOLOGIES} or a square matrix, not of shape {matrix.shape}"
        )
    if population is not None and population != len(matrix):
        raise ValueError(f"the topology has {len(matrix)} rows, but population is {population}: make them equal")
    links: NDArray[np.bool_] = matrix != 0
    links.flags.writeable = False
    return links


def graph_component(option: str | ArrayLike, informants: int) -> Component:
    """Who informs whom, for synchronous and asynchronous swarms alike. It has no code and no state."""
    topology = topology_of(option)
    graph = Component(constants={**_ENUMS, "PSO_TOPOLOGY": topology})
    if topology == Topology.RANDOM:
        return graph | Component(constants={"PSO_INFORMANTS": informants})
    if topology == Topology.MATRIX:
        # Compressed sparse rows: the informants of particle i are indices[starts[i] : starts[i + 1]].
        particles, indices = np.nonzero(np.asarray(option))
        starts = np.searchsorted(particles, np.arange(np.shape(option)[0] + 1))
        return graph | Component(tables={"pso_informant_indices": indices, "pso_informant_starts": starts})
    return graph


def topology_component(topology: Topology, informants: int) -> Component:
    """`topology.h`, which finds the neighbourhood bests of a synchronous swarm."""
    best_informants = per_particle("pso_best_informants", "int", stored="guides")  # who holds each neighbourhood best
    fields = {
        Topology.RING: (
            own("neighbours", 2, "int"),  # the particles on the left and on the right
        ),
        Topology.GLOBAL: (
            uniform("pso_global_best", stored="leader"),  # the particle with the best personal best
        ),
        Topology.RANDOM: (
            per_particle("links", "int", informants),  # the K particles that each one informs
            per_particle("pso_next_links", "int", informants, stored="spare_links"),  # drawn ahead, to replace them
            best_informants,
        ),
        Topology.MATRIX: (best_informants,),
    }
    return Component(
        sources=(Path(__file__).with_suffix(".h"),),
        fields=fields[topology],
        team_random=topology == Topology.RANDOM,
        versions=(StateVersion("pso topology"),),
    )
