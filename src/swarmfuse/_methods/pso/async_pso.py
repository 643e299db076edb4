"""Asynchronous particle swarm optimisation: a particle moves on the latest personal bests, and waits for no other.

In the concurrent form each particle is a group of threads, and so, to the engine, a swarm with a population of one.
In the sequential form one such swarm moves the particles one after another.

Sources: Nashed, Bacchini, Cagnoni and Mussi, "CUDA and OpenCL-based asynchronous PSO", for the concurrent form, and
Standard PSO 2006 for the sequential one.

Departures: a particle has at most 32 threads, which share its coordinates, and the groups synchronise now and then, so
that the population may exceed what the device runs at once.
"""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from ..._kernel.component import Component, StateVersion
from ..._kernel.fields import Field, array, own_score, own_vector, uniform
from ..._kernel.scheme import Scheme, Task, adopt_as_they_are

_LONGEST_SYNC_INTERVAL = 500
_GROUPS_PER_ITERATION = 64


def async_scheme(task: Task, population: int, default_evals: int, random_links: int) -> Scheme:
    """It still needs the velocity update and the graph. `random_links` is K for random informants, and otherwise 0."""
    # Random links are redrawn after an iteration with no improvement, which concurrent particles do not have in common.
    sequential = not (task.units and task.compiled) or random_links > 0
    scheme = Scheme(
        prefix="async",
        adopt=adopt_as_they_are,
        sources=(Path(__file__).with_suffix(".h"),),
        population=1,
        default_evals=default_evals,
        fields=(
            own_vector("velocity"),  # v, of the particle that is moving
            own_vector("best_x"),  # p, its personal best
            own_score("pso_my_best_score", stored="my_best"),  # the score of p
            array("async_best_x", population * task.dim, place="run", stored="board_x"),  # all personal bests
            # Their values, and then their violations:
            array("async_best_scores", population * (1 + task.constrained), place="run", stored="board_scores"),
            array("async_global_best", 1, "int", "run", stored="leader"),  # the particle with the best of them
        ),
        constants={"ASYNC_PARTICLES": population, "ASYNC_SEQUENTIAL": sequential},
        max_starts=population,
        versions=(StateVersion("async pso"),),
    )
    if sequential:
        return replace(scheme, steps_per_iteration=population) | _sequential(population, task.dim, random_links)
    interval = _sync_interval(population, task)
    concurrent = replace(scheme, swarms=population, synchronises=True, sync_interval=interval)
    return concurrent | Component(options={"async_sync_interval": interval})


def _sequential(population: int, dim: int, random_links: int) -> Component:
    fields: tuple[Field, ...] = (
        uniform("async_particle", stored="turn"),  # the particle that moves in this step
        array("async_positions", population * dim, place="bulk", stored="resting_x"),  # x, of every particle
        array("async_velocities", population * dim, place="bulk", stored="resting_velocity"),  # v, of every particle
    )
    if random_links:
        fields += (
            array("first_link", population, "int", "bulk"),  # the head of the list of links that lead to each particle
            array("next_link", population * random_links, "int", "bulk"),  # each link's successor in its list
        )
    return Component(fields=fields, versions=(StateVersion("sequential pso"),))


def _sync_interval(population: int, task: Task) -> int:
    """Iterations between synchronisations.

    A particle whose informants are waiting for room on the device collapses onto their old bests. So the fewer groups
    run at once, the sooner they must give way.
    """
    if population <= task.side_by_side:
        return _LONGEST_SYNC_INTERVAL
    return max(1, task.side_by_side // _GROUPS_PER_ITERATION)
