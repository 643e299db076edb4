"""The default method for bits and permutations: restarts of the genetic algorithm."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from ..._kernel.component import Component, StateVersion
from ..._kernel.fields import uniform
from ..._kernel.scheme import Scheme, Task
from ..ga.ga import GA
from ..restarts.sizing import saves_evaluations
from .budgets import SYNC_INTERVAL, default_evals

_FIELDS = (
    # The restart under way
    uniform("ga_restart_generations", stored="round_age"),  # its completed generations
    uniform("ga_restart_improved_at", stored="round_improved"),  # the generation that found its best score
    uniform("ga_restart_best_value", "scalar", stored="round_value"),  # that score
    uniform("ga_restart_best_violation", "scalar", stored="round_violation"),
    # The finished ones
    uniform("ga_restarts_finished", stored="rounds"),  # their number
    uniform("ga_restarts_agreeing", stored="rounds_agreed"),  # how many of them ended at the incumbent
    uniform("ga_restarts_agreed_value", "scalar", stored="rounds_value"),  # the incumbent's score when the last ended
    uniform("ga_restarts_agreed_violation", "scalar", stored="rounds_violation"),
    uniform("agreed"),  # the agreeing restarts of all swarms of the run
)


def ga_restarts_scheme(task: Task, swarms: int) -> Scheme:
    ga = GA(max(32 if saves_evaluations(task) else 64, task.starts)).scheme(task)
    neighbours = task.dim if task.family == "bits" else task.dim**2 // 2
    restarts = Component(
        sources=(Path(__file__).with_suffix(".h"),),
        fields=_FIELDS,
        constants={"GA_RESTARTS_SYNC_INTERVAL": SYNC_INTERVAL},
        options={
            "ga_restart_patience": min(10 + 8 * neighbours // ga.population, 100_000),  # in generations
            "ga_least_restarts": 3 if saves_evaluations(task) else 10,  # before an agreement may end the run
        },
        versions=(StateVersion("ga_restarts"),),
    )
    return replace(
        ga | restarts,
        prefix="ga_restarts",
        default_evals=default_evals(task) * swarms,
        swarms=swarms,
        synchronises=swarms > 1,
        sync_interval=SYNC_INTERVAL,
        converges=True,
        reports={"agreed": "best"},
    )
