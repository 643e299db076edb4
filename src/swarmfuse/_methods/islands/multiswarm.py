"""Several global-best swarms that exchange particles (MPSO), with genetic operators on request (MPSO-MCS).

Source: Franz and Thulasiraman, "A Dynamic Cooperative Hybrid MPSO+GA on Hybrid CPU+GPU fused Multicore".

Departures: migrants arrive before an iteration's move, not after it; the partners of a crossover are a random rotation
of the swarm, not any permutation; and the default is 8 swarms of 32, where the paper has 64 of 128.
"""

from __future__ import annotations

import math
from dataclasses import KW_ONLY, dataclass
from enum import IntEnum
from pathlib import Path

from ..._kernel.component import Component, StateVersion, enum_constants
from ..._kernel.fields import Place, array, per_particle, rows, uniform
from ..._kernel.scheme import Method, Scheme, Task, adopt_as_they_are
from ..._problem import checks
from ..ga.parents import parents_component
from ..pso.particle import PARTICLES
from ..pso.velocity import VelocityUpdate, velocity_component

LONGEST_INTERVAL = 2**31 - 1
_HERE = Path(__file__).parent


class MigrationTopology(IntEnum):
    """The values of the option `topology`."""

    RING = 0
    STAR = 1


class PartnerSwarm(IntEnum):
    """Where a particle finds its partner in a crossover: the values of the option `crossover`."""

    NONE = 0
    OWN = 1
    NEXT = 2


_PARTNER_NAMES = tuple(partner.name.lower() for partner in PartnerSwarm if partner != PartnerSwarm.NONE)


@dataclass(frozen=True, eq=False)
class MultiSwarm(VelocityUpdate, Method):
    """An island model of particle swarms: the best particles of each migrate, and replace the worst of another."""

    population: int = 32
    """p, the particles in each swarm."""
    _: KW_ONLY
    swarms: int = 8
    """s, the swarms in a run."""
    topology: str = "ring"
    """Each swarm sends to the next in a "ring", or the first exchanges with all others in a "star"."""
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
    # The paper's velocity update:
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
        checks.choice("topology", self.topology, map(str.lower, MigrationTopology.__members__))
        if self.migrants is not None:
            checks.whole("migrants", self.migrants, 0, population)
        for name in ("exchange_interval", "crossover_interval", "unhealthy_iterations"):
            checks.whole(name, getattr(self, name), 1, LONGEST_INTERVAL)
        if self.crossover is not None:
            checks.choice("crossover", self.crossover, _PARTNER_NAMES)
        checks.flag("mutation", self.mutation)
        checks.number("mutation_rate", self.mutation_rate, 0, 1)
        checks.number("unhealthy_ratio", self.unhealthy_ratio, 0, 1)

    def scheme(self, task: Task) -> Scheme:
        return multiswarm_scheme(self, task, "bulk", first_crossover=int(self.crossover_interval))


def mpso_mcs() -> MultiSwarm:
    """MPSO with mutation, crossover and selection."""
    return MultiSwarm(mutation=True, crossover="next")


def multiswarm_scheme(method: MultiSwarm, task: Task, saved_in: Place, first_crossover: int) -> Scheme:
    """MPSO, which saves its particles in that kind of memory, and first crosses them after that many moves."""
    population, swarms = int(method.population), int(method.swarms)
    exchange, crossover = int(method.exchange_interval), int(method.crossover_interval)
    phases = Scheme(
        prefix="mpso",
        adopt=adopt_as_they_are,
        sources=(_HERE / "multiswarm.h",),
        population=population,
        default_evals=population * swarms * max(1000, 200 * task.dim),
        fields=(
            rows("parent_velocity", place="bulk"),  # the velocities of the particles that are saved in `parents`
            uniform("mpso_particles_saved", stored="aside"),  # whether the next move starts from the saved particles
            array("mpso_swarm_best_x", task.dim, stored="guide_x"),  # g, the best point found or received
            uniform("mpso_swarm_best_value", "scalar", stored="guide_value"),  # its value
            uniform("mpso_swarm_best_violation", "scalar", stored="guide_violation"),  # its constraint violation
            uniform("mpso_improved_at", "i64", stored="progress_at"),  # the last iteration in which g improved
            uniform("phase_start", "i64"),  # the iteration of the first move, or of a hybrid's last switch
            uniform("exchanging"),  # whether the next synchronisation, or the one just past, has an exchange
        ),
        options={
            "exchange_interval": exchange,
            "first_exchange": exchange // 2 if method.crossover else exchange,
            "crossover_interval": crossover,
            "first_crossover": first_crossover,
        },
        swarms=swarms,
        synchronises=True,
        sync_interval=min((min(exchange, crossover) + 1) // 2 if method.crossover else exchange, 128),
        cost=24.0,
        reports={"mutations": "sum"},
        versions=(StateVersion("mpso"),),
    )
    particles = velocity_component(method) | PARTICLES | parents_component(saved_in)
    return phases | particles | _migration(method, task.dim) | _crossover(method, task.dim) | _mutation(method)


def _migration(method: MultiSwarm, dim: int) -> Component:
    population, swarms = int(method.population), int(method.swarms)
    migrants = int(max(1, 3 * population // 16) if method.migrants is None else method.migrants) * (swarms > 1)
    migrant_size = 3 * dim + 4  # a position, a velocity, a personal best, and two scores
    fields = (
        array("migrants", 2 * swarms * migrants * migrant_size, place="run"),  # what each swarm sends, double buffered
        per_particle("ranking", "int"),  # the particles' numbers, best first
        uniform("next_donor"),  # which outer swarm of a star is the next to give to the centre
    )
    return Component(
        sources=(_HERE / "migration.h",),
        fields=fields if migrants else (),
        constants={
            **enum_constants(MigrationTopology, "MPSO_TOPOLOGY"),
            "MPSO_TOPOLOGY": MigrationTopology[method.topology.upper()],
            "MPSO_MIGRANTS": migrants,
            "MPSO_MIGRANT_SIZE": migrant_size,
        },
        versions=(StateVersion("mpso migration"),),
    )


def _crossover(method: MultiSwarm, dim: int) -> Component:
    partner = PartnerSwarm[method.crossover.upper()] if method.crossover else PartnerSwarm.NONE
    crossing = uniform("crossing")  # whether this iteration has a crossover instead of a move
    size = 2 * int(method.swarms) * int(method.population) * dim
    sent_bests = array("sent_bests", size, place="run")  # each swarm's personal bests, double buffered
    return Component(
        sources=(_HERE / "crossover.h",),
        fields=(crossing, sent_bests) if partner == PartnerSwarm.NEXT else (crossing,),
        constants={**enum_constants(PartnerSwarm, "MPSO_CROSSOVER"), "MPSO_CROSSOVER": partner},
        versions=(StateVersion("mpso crossover"),),
    )


def _mutation(method: MultiSwarm) -> Component:
    return Component(
        sources=(_HERE / "mutation.h",),
        fields=(
            per_particle("mpso_unimproved", "int", stored="failures"),  # 1 if the step gave it no new personal best
            uniform("mpso_unhealthy_count", stored="unhealthy"),  # the unhealthy iterations in a row
            uniform("mutating"),  # whether this iteration's move has a mutation
            uniform("mutations", "i64"),  # how many iterations have had one
        ),
        constants={"MPSO_MUTATION": bool(method.mutation)},
        options={
            "mpso_mutation_rate": float(method.mutation_rate),
            "mpso_most_unimproved": math.floor(method.unhealthy_ratio * int(method.population) + 1e-9),
            "unhealthy_iterations": int(method.unhealthy_iterations),
        },
        versions=(StateVersion("mpso mutation"),),
    )
