"""Asynchronous particle swarm optimisation: a particle moves on the latest personal bests, and waits for no other.

Sources: Nashed, Bacchini, Cagnoni and Mussi, "CUDA and OpenCL-based asynchronous PSO", for a group per particle, and
Standard PSO 2006 for particles that take turns.

Departures: a particle has at most 32 threads, which share its coordinates, and the groups meet now and then, so that
the population may exceed what the device runs at once.
"""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from ..._kernel import fields as state
from ..._kernel.scheme import Scheme, Task

_FREE_ITERATIONS = 500
_GROUPS_PER_ITERATION = 64


def made_asynchronous(synchronous: Scheme, task: Task) -> Scheme:
    """The asynchronous form of a PSO, with the same population, topology and options."""
    population, informants = synchronous.population, synchronous.constants.get("PSO_INFORMANTS", 0)
    # Random links are redrawn after a sweep with no improvement, and only particles that take turns have sweeps.
    in_turn = not (task.units and task.compiled) or informants > 0
    fields = (
        state.own_vector("velocity"),
        state.own_vector("best_x"),
        state.own_score("my_best"),
        state.array("board_x", population * task.dim, place="run"),
        state.array("board_scores", population * (1 + task.constrained), place="run"),
        state.array("leader", 1, "int", "run"),
    )
    common = replace(
        synchronous,
        prefix="async",
        sources=(Path(__file__).with_suffix(".h"),),
        population=1,
        constants={**synchronous.constants, "ASYNC_PARTICLES": population, "IN_TURN": in_turn},
        team_random=False,
        max_starts=population,
    )
    if not in_turn:
        drift = _drift(population, task)
        options = {**common.options, "drift": drift}
        return replace(
            common, fields=fields, options=options, swarms=population, synchronises=True, sync_interval=drift
        )
    waiting = [state.array(name, population * task.dim, place="bulk") for name in ("resting_x", "resting_velocity")]
    if informants:
        waiting.append(state.array("first_link", population, "int", "bulk"))
        waiting.append(state.array("next_link", population * informants, "int", "bulk"))
    return replace(common, fields=(*fields, state.uniform("turn"), *waiting), steps_per_iteration=population)


def _drift(population: int, task: Task) -> int:
    """Iterations between meetings.

    A particle whose informants are waiting for room on the device collapses onto their old bests. So the fewer groups
    run at once, the sooner they must give way.
    """
    if population <= task.side_by_side:
        return _FREE_ITERATIONS
    return max(1, task.side_by_side // _GROUPS_PER_ITERATION)
