"""Synchronous particle swarm optimisation.

Sources: Standard PSO 2006 (Kennedy and Clerc) for the random informants, the start and the wall rule, and Mussi and
Cagnoni's CUDAPSO for their synchronous form. The default coefficients are Clerc and Kennedy's constriction values.

Departures: all particles move before any personal best changes, as on the GPU in that paper, and the two random
coefficients of a coordinate are the halves of one 32-bit draw.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..._kernel import fields as state
from ..._kernel.scheme import Method, Scheme, Task
from ..._problem import checks
from .async_pso import made_asynchronous

TOPOLOGIES = ("ring", "global", "random")
WALLS = ("stop", "clip", "reflect", "random")
VELOCITY_STARTS = ("half", "zero", "uniform")
_RUNAWAY_CAP = 16.0  # in box widths: only the "stop" wall keeps an uncapped velocity finite by itself


@dataclass(frozen=True, kw_only=True, eq=False)
class Flight:
    """How a particle moves: the options of every method with PSO in it."""

    inertia: float = 0.729844
    """w, the share of its velocity that a particle keeps."""
    cognitive: float = 1.49618
    """c1, the greatest pull towards its own best point."""
    social: float = 1.49618
    """c2, the greatest pull towards its informants' best point."""
    velocity_cap: float | None = None
    """The greatest speed along a coordinate, in box widths."""
    velocity_start: str = "half"
    """"half" the way to a random point, "zero", or "uniform" within half a box width."""
    wall: str = "stop"
    """At a bound a coordinate will "stop" there, "clip" and keep its speed, "reflect", or restart at "random"."""

    def __post_init__(self) -> None:
        checks.number("inertia", self.inertia, -10, 10)
        checks.number("cognitive", self.cognitive, 0, 100)
        checks.number("social", self.social, 0, 100)
        if self.velocity_cap is not None:
            checks.positive("velocity_cap", self.velocity_cap)
        checks.choice("velocity_start", self.velocity_start, VELOCITY_STARTS)
        checks.choice("wall", self.wall, WALLS)


def flight_constants(flight: Flight) -> dict[str, int]:
    """The constants that `flight.h` reads."""
    capped = flight.velocity_cap is not None or flight.wall != "stop"
    return {"FLIGHT_WALL": WALLS.index(flight.wall), "FLIGHT_CAPPED": capped}


def flight_options(flight: Flight) -> dict[str, float | int]:
    """The options that `flight.h` reads."""
    return {
        "inertia": float(flight.inertia),
        "cognitive": float(flight.cognitive),
        "social": float(flight.social),
        "velocity_cap": float(min(flight.velocity_cap or _RUNAWAY_CAP, _RUNAWAY_CAP)),
        "velocity_start": VELOCITY_STARTS.index(flight.velocity_start),
    }


PARTICLE_FIELDS: tuple[state.Field, ...] = (
    state.own_vector("velocity"),
    state.own_score("my_best"),
    state.rows("best_x"),
    state.scores("best_scores"),
)
"""The state that `particle.h` works on."""


@dataclass(frozen=True, eq=False)
class PSO(Flight, Method):
    """A particle swarm."""

    population: int | None = None
    """By default 32, the rows of an adjacency matrix, or with random informants 10 + 2 sqrt(dim)."""
    topology: str | ArrayLike = "ring"
    """"ring", "global", "random", or a matrix whose entry [i, j] is true when particle i hears particle j."""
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
            checks.choice("topology", self.topology, TOPOLOGIES)
        else:
            object.__setattr__(self, "topology", _adjacency(self.topology, self.population))

    def scheme(self, task: Task) -> Scheme:
        fields, tables = PARTICLE_FIELDS, {}
        constants = flight_constants(self)
        if isinstance(self.topology, str):
            constants["PSO_TOPOLOGY"] = TOPOLOGIES.index(self.topology)
            usual = 10 + int(2 * math.sqrt(task.dim)) if self.topology == "random" else 32
        else:
            constants["PSO_TOPOLOGY"] = len(TOPOLOGIES)
            listeners, heard = np.nonzero(np.asarray(self.topology))
            usual = np.shape(self.topology)[0]
            tables = {"heard": heard, "first_heard": np.searchsorted(listeners, np.arange(usual + 1))}
        if constants["PSO_TOPOLOGY"] == TOPOLOGIES.index("random"):
            constants["PSO_INFORMANTS"] = count = int(self.informants)
            fields += (state.per_particle("links", "int", count), state.per_particle("spare_links", "int", count))
        if constants["PSO_TOPOLOGY"] >= TOPOLOGIES.index("random"):
            fields += (state.per_particle("guides", "int"),)
        elif self.topology == "global":
            fields += (state.uniform("leader"),)
        else:
            fields += (state.own("neighbours", 2, "int"),)
        lanes = int(self.population or usual)
        synchronous = Scheme(
            prefix="pso",
            sources=(Path(__file__).with_suffix(".h"),),
            population=lanes,
            default_evals=lanes * max(1000, 200 * task.dim),
            fields=fields,
            constants=constants,
            options=flight_options(self),
            tables=tables,
            team_random="PSO_INFORMANTS" in constants,
        )
        return made_asynchronous(synchronous, task) if self.asynchronous else synchronous


def standard_2006() -> PSO:
    """Standard PSO 2006, with its own coefficients."""
    pull = 0.5 + math.log(2)
    return PSO(topology="random", inertia=1 / (2 * math.log(2)), cognitive=pull, social=pull)


def _adjacency(topology: Any, population: int | None) -> NDArray[np.bool_]:
    matrix = checks.floats(f"topology, if not one of {TOPOLOGIES},", topology)
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or not matrix.size:
        raise ValueError(f"a topology must be one of {TOPOLOGIES} or a square matrix, not of shape {matrix.shape}")
    if population is not None and population != len(matrix):
        raise ValueError(f"the topology has {len(matrix)} rows, but population is {population}: make them equal")
    links: NDArray[np.bool_] = matrix != 0
    links.flags.writeable = False
    return links
