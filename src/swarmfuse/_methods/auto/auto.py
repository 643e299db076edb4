"""The default method: a portfolio of quasi-Newton, CMA-ES and differential evolution, with restarts.

The recipe follows from the `Task` alone: sizes and kinds of variables, the budget, the device and the cost of an
evaluation. `auto.h` runs it.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar

from ..._kernel import fields as state
from ..._kernel.scheme import Method, Scheme, Task
from ..cmaes.cmaes import largest_size
from ..de.de import DE
from ..ga.ga import GA
from ..local.polish import refine_part
from ..restarts.restarts import Part, is_crowded, is_sparing, uniforms

_MEETING = 100  # steps
_MOST_VARIABLES = 2**18  # in all swarms of a run, to keep its state within a few gigabytes
_CPU_SWARMS = 4  # the real number of cores must not change a result


@dataclass(frozen=True)
class Auto(Method):
    """The method behind the name "auto"."""

    polishes: ClassVar[bool] = True

    def scheme(self, task: Task) -> Scheme:
        if task.family != "box":
            return _rounds(task)
        lanes, swarms, evolution = _lanes(task), _swarms(task), DE()
        own = Part(
            (
                state.uniform("agreed"),
                state.uniform("auto_found_at", "i64"),
                state.uniform("auto_allowance", "scalar"),
                *uniforms("auto", "int", "kind favourite independent contested searches wide de de_size leader"),
                *uniforms("auto", "int", "locals tried unfinished"),
                *uniforms("auto", "scalar", "local_value local_violation wide_value wide_violation"),
                *uniforms("bowl", "scalar", "ripple curvature"),
                state.array("auto_spent", 4, place="bulk"),
            ),
            {"AUTO_MEETING": _MEETING, "METHOD_POLISHES": True},
            _recipe(task, lanes),
        )
        differences = Part(evolution.fields(lanes), evolution.constants(lanes), evolution.options())
        part = refine_part(task, largest_size(task)) | differences | own
        return Scheme(
            prefix="auto",
            sources=(Path(__file__).with_suffix(".h"),),
            population=lanes,
            default_evals=_default_evals(task) * swarms,
            fields=part.fields,
            constants=part.constants,
            options=part.options,
            swarms=swarms,
            synchronises=swarms > 1,
            sync_interval=_MEETING,
            team_random=True,
            max_team=4 if task.dim > 32 or task.cost > 2000 else 1,  # fewer threads leave each more registers
            cost=40.0 + task.dim * part.constants["CMA_FULL"],
            busy=min(1.0, 24 / lanes),
            converges=True,
            reports={"agreed": "best"},
        )


def _rounds(task: Task) -> Scheme:
    """For bits and permutations."""
    sparing, swarms = is_sparing(task), _swarms(task)
    ga = GA(max(32 if sparing else 64, task.starts)).scheme(task)
    neighbours = task.dim if task.family == "bits" else task.dim**2 // 2
    patience = min(10 + 8 * neighbours // ga.population, 100_000)
    fields = (
        *map(state.uniform, ("agreed", "rounds", "rounds_agreed", "round_age", "round_improved")),
        *uniforms("round", "scalar", "value violation"),
        *uniforms("rounds", "scalar", "value violation"),
    )
    return replace(
        ga,
        prefix="rounds",
        sources=(Path(__file__).with_name("ga_restarts.h"),),
        default_evals=_default_evals(task) * swarms,
        fields=ga.fields + fields,
        constants={**ga.constants, "ROUNDS_MEETING": _MEETING},
        options={**ga.options, "rounds_patience": patience, "rounds_least": 3 if sparing else 10},
        swarms=swarms,
        synchronises=swarms > 1,
        sync_interval=_MEETING,
        converges=True,
        reports={"agreed": "best"},
    )


def _lanes(task: Task) -> int:
    """The largest population of differential evolution."""
    usual = 32 if is_crowded(task) and task.dim <= 8 else 128 if task.units or is_crowded(task) else 256
    return max(usual, -(-task.starts // 32) * 32)


def _swarms(task: Task) -> int:
    """As many as fill the device, provided that each has the evaluations for a whole portfolio. A power of 4."""
    if not task.compiled:
        return 1
    if task.units:
        room, enough = min(4 * task.units // task.searches, _MOST_VARIABLES // task.dim), 20_000 * task.dim
    else:
        ample = task.budgeted and task.max_iters is None
        room, enough = _CPU_SWARMS // task.searches if ample else 1, 250_000 * task.dim
    swarms = 1
    while 4 * swarms <= room and (task.max_evals is None or 4 * swarms * enough <= task.max_evals):
        swarms *= 4
    return swarms


def _affordable(task: Task, operations: float, least: int, most: int) -> int:
    """The evaluations that take about so many operations, kept between two numbers per variable."""
    return int(min(max(operations / (task.cost + 100 * task.dim), least * task.dim), most * task.dim))


def _default_evals(task: Task) -> int:
    """For one swarm."""
    if is_sparing(task):
        return min(5000 * (task.dim + 1), max(1_000_000, 500 * task.dim))
    return _affordable(task, 5e10, 2000, 200_000)


def _recipe(task: Task, lanes: int) -> dict[str, float | int]:
    """The options of `portfolio.h`. They can change without a new build."""
    sparing, dim = is_sparing(task), task.dim
    sample = lanes if task.compiled else min(8 + 2 * dim, lanes)
    de_first, de_generations = min(10 + (3 * dim + 1) // 2 * 2, 50, lanes), 50.0 + 25 * dim
    # With many variables a population lives long, so local searches go first: it counts as having spent this much.
    delay = de_generations * de_first * min(0.5, dim / 80)
    return {
        "auto_sample": min(sample, 2 + task.max_evals // 40 * 2) if task.max_evals else sample,
        "auto_quorum": 3 if sparing else 4,
        "auto_patience": float(500 * dim if sparing else _affordable(task, 4e8, 1000, 50_000)),
        "auto_local_share": 0.02 if task.constrained or task.discrete == dim else 0.1,
        "auto_wide_share": 0.5,
        "auto_de_share": 0.1 if task.equalities else 0.3,
        "auto_narrow_share": 0.1,
        "auto_favour": 3.0,
        "auto_de_first": de_first,
        "auto_de_last": min(6 + dim, 20),
        "auto_de_generations": de_generations,
        "auto_de_delay": 0.0 if sparing and not task.budgeted else delay,
        "auto_cma_delay": 0.0 if sparing else delay,
        "bowl_margin": 0.3,
    }
