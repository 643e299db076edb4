"""Several global-best swarms that exchange particles (MPSO), with genetic operators on request (MPSO-MCS).

Source: Franz and Thulasiraman, "A Dynamic Cooperative Hybrid MPSO+GA on Hybrid CPU+GPU fused Multicore".

Departures: migrants arrive before an iteration's move, not after it; the partners of a crossover are a random rotation
of the swarm, not any permutation; and the default is 8 swarms of 32, where the paper has 64 of 128.
"""

from __future__ import annotations

import math
from dataclasses import KW_ONLY, dataclass
from pathlib import Path

from ..._kernel import fields as state
from ..._kernel.fields import Field, Place
from ..._kernel.scheme import Method, Scheme, Task
from ..._problem import checks
from ..ga.ga import parent_fields
from ..pso.pso import PARTICLE_FIELDS, Flight, flight_constants, flight_options

TOPOLOGIES = ("ring", "star")
PARTNERS = ("own", "next")
LONGEST_INTERVAL = 2**31 - 1


@dataclass(frozen=True, eq=False)
class MultiSwarm(Flight, Method):
    """Particle swarms that send their best particles over one another's worst."""

    population: int = 32
    """p, the particles in each swarm."""
    _: KW_ONLY
    swarms: int = 8
    """s, the swarms in a run."""
    topology: str = "ring"
    """Each swarm sends to the next in a "ring", or the first trades with all others in a "star"."""
    migrants: int | None = None
    """y, how many particles a swarm receives in an exchange: by default 3 in 16."""
    exchange_interval: int = 100
    """e, the iterations between exchanges."""
    crossover: str | None = None
    """Whose personal bests a particle crosses its own with: its "own" swarm's, the "next" swarm's, or None."""
    crossover_interval: int = 100
    """The iterations between crossovers. Exchanges are then put off by half of their interval."""
    mutation: bool = False
    """Whether a swarm mutates when it has been unhealthy for long. A particle that gets worse is restored."""
    mutation_rate: float = 0.4
    """beta, the chance per coordinate."""
    unhealthy_ratio: float = 0.4
    """An iteration is unhealthy if more than this share of the particles find no new personal best."""
    unhealthy_iterations: int = 16
    """How many unhealthy iterations in a row trigger a mutation."""
    # The paper's flight:
    inertia: float = 0.729
    cognitive: float = 1.49445
    social: float = 1.49445
    velocity_cap: float | None = 0.5
    velocity_start: str = "zero"
    wall: str = "clip"

    def __post_init__(self) -> None:
        super().__post_init__()
        population = checks.whole("population", self.population)
        checks.whole("swarms", self.swarms)
        checks.choice("topology", self.topology, TOPOLOGIES)
        if self.migrants is not None:
            checks.whole("migrants", self.migrants, 0, population)
        for name in ("exchange_interval", "crossover_interval", "unhealthy_iterations"):
            checks.whole(name, getattr(self, name), 1, LONGEST_INTERVAL)
        if self.crossover is not None:
            checks.choice("crossover", self.crossover, PARTNERS)
        checks.flag("mutation", self.mutation)
        checks.number("mutation_rate", self.mutation_rate, 0, 1)
        checks.number("unhealthy_ratio", self.unhealthy_ratio, 0, 1)

    def scheme(self, task: Task) -> Scheme:
        return swarms_scheme(self, task, "bulk")


def mpso_mcs() -> MultiSwarm:
    """MPSO with mutation, crossover and selection."""
    return MultiSwarm(mutation=True, crossover="next")


def swarms_scheme(method: MultiSwarm, task: Task, parents: Place) -> Scheme:
    """The layout that `multiswarm.h` needs, with the particles that it sets aside in the place `parents`."""
    lanes, swarms = int(method.population), int(method.swarms)
    migrants = int(max(1, 3 * lanes // 16) if method.migrants is None else method.migrants) * (swarms > 1)
    exchange, crossover = int(method.exchange_interval), int(method.crossover_interval)
    fields = (*PARTICLE_FIELDS, *parent_fields(parents), *_swarm_fields(task.dim))
    if migrants:
        trays = state.array("migrants", 2 * swarms * migrants * (3 * task.dim + 4), place="run")
        fields += (trays, state.per_particle("ranking", "int"), state.uniform("next_donor"))
    if method.crossover == "next":
        fields += (state.array("sent_bests", 2 * swarms * lanes * task.dim, place="run"),)
    return Scheme(
        prefix="mpso",
        sources=(Path(__file__).with_suffix(".h"),),
        population=lanes,
        default_evals=lanes * swarms * max(1000, 200 * task.dim),
        fields=fields,
        constants={
            **flight_constants(method),
            "MPSO_STAR": method.topology == "star",
            "MPSO_MIGRANTS": migrants,
            "MPSO_CROSSOVER": (None, *PARTNERS).index(method.crossover),
            "MPSO_MUTATION": bool(method.mutation),
        },
        options={
            **flight_options(method),
            "exchange_interval": exchange,
            "first_exchange": exchange // 2 if method.crossover else exchange,
            "crossover_interval": crossover,
            "first_crossover": crossover,
            "coordinate_rate": float(method.mutation_rate),
            "most_failures": math.floor(method.unhealthy_ratio * lanes + 1e-9),
            "unhealthy_iterations": int(method.unhealthy_iterations),
        },
        swarms=swarms,
        synchronises=True,
        sync_interval=min((min(exchange, crossover) + 1) // 2 if method.crossover else exchange, 128),
        cost=24.0,
        reports={"mutations": "sum"},
    )


def _swarm_fields(dim: int) -> tuple[Field, ...]:
    return (
        state.rows("parent_velocity", place="bulk"),
        state.array("guide_x", dim),
        state.per_particle("failures", "int"),
        *(state.uniform(name, "scalar") for name in ("guide_value", "guide_violation")),
        *(state.uniform(name, "i64") for name in ("phase_start", "progress_at", "mutations")),
        *map(state.uniform, ("aside", "crossing", "exchanging", "mutating", "unhealthy")),
    )
