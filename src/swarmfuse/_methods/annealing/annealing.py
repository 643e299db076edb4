"""The state and the settings of simulated annealing."""

from __future__ import annotations

from pathlib import Path

from ..._kernel.component import Component, StateVersion
from ..._kernel.fields import array, per_particle, uniform
from ..._kernel.scheme import Task
from ..ga.parents import parents_component

_MOVE_KINDS = {"permutation": 8, "bits": 5}


def sweep_evals(task: Task) -> float:
    """The unit of a restart's length: about the evaluations that it takes to try each simple move once."""
    return max(4.0 * task.dim if task.family == "bits" else task.dim**2 / 2, 16.0)


def neighbours_per_step(task: Task) -> int:
    """Only one of a step's neighbours is taken, so they are as few as keep a SIMD register or a warp busy."""
    if task.compiled and task.units and task.max_evals is None:
        return 32
    return 16 if task.compiled and not task.units and not task.double else 8


def annealing_component(task: Task) -> Component:
    """For `solver.h`."""
    coords, kinds = -(-task.dim // 32) if task.family == "bits" else task.dim, _MOVE_KINDS[task.family]
    fields = (
        # The chain
        array("annealing_x", coords, "gene"),  # the current point
        uniform("annealing_value", "scalar"),  # its score
        uniform("annealing_violation", "scalar"),
        array("annealing_best_x", coords, "gene", "bulk"),  # the best point of this restart
        uniform("annealing_best_value", "scalar"),  # its score
        uniform("annealing_best_violation", "scalar"),
        per_particle("annealing_rise"),  # each neighbour's energy, less the current point's
        per_particle("annealing_excess"),  # that, less the most that would be accepted
        # The schedule
        uniform("annealing_evals", "i64"),  # the evaluations of this restart so far
        uniform("annealing_length", "i64"),  # those after which the quench begins
        uniform("annealing_is_reheat"),  # whether it began at a good point, which it must not melt
        uniform("annealing_temperature", "scalar"),  # 0 until a move has led uphill
        uniform("annealing_penalty", "scalar"),  # the weight of a violation, over the ratio of the next two
        uniform("annealing_value_change", "scalar"),  # the usual change of the value in a move
        uniform("annealing_violation_change", "scalar"),  # and that of the violation, where it changes
        # The quench
        uniform("annealing_is_quenching"),
        uniform("annealing_improved_at", "i64"),  # `annealing_evals` when it began or last gained
        uniform("annealing_has_ties"),  # whether a single swap or flip has left the score as it is since then
        # The choice of moves
        uniform("annealing_move"),  # this step's kind
        uniform("annealing_window_steps"),  # the steps since the shares were set
        array("annealing_tries", kinds),  # each kind's recent steps
        array("annealing_successes", kinds),  # how far its accepted moves changed the energy in them, in temperatures
        array("annealing_shares", kinds),  # its share of the steps
    )
    return parents_component("shared") | Component(
        sources=(Path(__file__).with_name("solver.h"),),
        fields=fields,
        constants={"ANNEALING_MOVE_KINDS": kinds},
        options={"annealing_sweep": sweep_evals(task), "annealing_neighbours": neighbours_per_step(task)},
        versions=(StateVersion("annealing"),),
    )
