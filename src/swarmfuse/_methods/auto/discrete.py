"""The default method for bits and permutations: restarts of simulated annealing and of the genetic algorithm."""

from __future__ import annotations

import math
from dataclasses import replace
from enum import IntEnum
from pathlib import Path

from ..._kernel.component import Component, StateVersion, enum_constants
from ..._kernel.fields import uniform
from ..._kernel.scheme import Scheme, Task
from ..annealing.annealing import annealing_component, neighbours_per_step, sweep_evals
from ..ga.ga import GA
from ..restarts.sizing import saves_evaluations
from .budgets import default_evals

_POPULATION = 32
_SYNC_ITERATIONS = 500


class DiscreteKind(IntEnum):
    """The kinds of restart. Checkpoints hold these numbers."""

    ANNEALING = 0  # from a random point
    REHEAT = 1  # annealing from the incumbent, at lower temperatures
    GA = 2


_FIELDS = (
    # The restart under way
    uniform("discrete_kind"),  # its `DiscreteKind`
    uniform("discrete_steps", "i64"),  # its completed steps, of which the first draws random points
    uniform("discrete_length", "i64"),  # the evaluations planned for it
    uniform("discrete_ga_improved_at", "i64"),  # the step that found the GA's best score
    uniform("discrete_ga_value", "scalar"),  # that score
    uniform("discrete_ga_violation", "scalar"),
    uniform("discrete_iteration_evals"),  # the evaluations since an iteration ended
    # What chooses the next
    uniform("discrete_next_length", "scalar"),  # of the next annealing from a random point
    uniform("discrete_ga_evals", "i64"),  # what the GA has spent
    uniform("discrete_favourite"),  # the kind that found the incumbent
    # What ends the run
    uniform("discrete_value", "scalar"),  # the incumbent's score when the last restart ended
    uniform("discrete_violation", "scalar"),
    uniform("discrete_found_at", "i64"),  # `evals` at the end of the restart that found it
    uniform("discrete_agreeing"),  # the restarts that count as having found it
    uniform("discrete_is_on_plateau"),  # whether one of them ended among ties
    uniform("agreed"),  # the same, in all swarms of the run
)


def discrete_scheme(task: Task, swarms: int) -> Scheme:
    ga, sweep, saves = GA(max(_POPULATION, task.starts)).scheme(task), sweep_evals(task), saves_evaluations(task)
    restarts = Component(
        sources=(Path(__file__).with_suffix(".h"),),
        fields=_FIELDS,
        constants={**enum_constants(DiscreteKind), "DISCRETE_SYNC_ITERATIONS": _SYNC_ITERATIONS},
        options={
            "discrete_first_length": (4 if saves else 16) * sweep,  # in evaluations, like the next four
            "discrete_longest": 2000 * sweep,
            "discrete_plateau_length": 500 * sweep,  # the least at which a restart on a plateau counts as agreeing
            "discrete_exhaustive_length": 3.0 * _point_count(task),  # the same where the objective is flat
            "discrete_patience": (20 if saves else 500) * sweep,  # before an agreement may end the run
            "discrete_agreement": 3 if saves else 4,  # restarts that must agree
        },
        versions=(StateVersion("ga_restarts", 2),),
    )
    steps = -(-ga.population // neighbours_per_step(task))
    return replace(
        ga | annealing_component(task) | restarts,
        prefix="discrete",
        adopt=None,
        default_evals=default_evals(task) * swarms,
        swarms=swarms,
        synchronises=swarms > 1,
        sync_interval=_SYNC_ITERATIONS * steps,
        steps_per_iteration=steps,
        busy=1 / steps,
        converges=True,
        reports={"agreed": "best"},
    )


def _point_count(task: Task) -> int:
    """How many points there are, or a number beyond any budget."""
    return 2 ** min(task.dim, 64) if task.family == "bits" else math.factorial(min(task.dim, 21))
