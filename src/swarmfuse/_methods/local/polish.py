"""The local refinement that may follow any method.

In a box it is L-BFGS and then, where gradients may not be enough, a narrow CMA-ES (`polish_stages.h`). For packed bits
and for permutations it is a neighbourhood search from the incumbent (`neighbourhood.h`).
"""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from ..._kernel.component import Component
from ..._kernel.scheme import Scheme, Task
from ..cmaes.state import cma_component_for_polish, default_lambda
from ..restarts.sizing import saves_evaluations
from .neighbourhood import neighbourhood_component, neighbourhood_evals
from .solver import local_solver_component

_HERE = Path(__file__).parent


def with_polish(scheme: Scheme, task: Task) -> Scheme:
    """The same scheme with a polish: by the `polish_` phases, unless its own phases run it."""
    if scheme.runs_polish:
        return replace(scheme, constants={"METHOD_POLISHES": True, **scheme.constants}, polish_evals=_box_evals(task))
    if scheme.encoding != "box" or task.family == "permutation":
        neighbourhood = neighbourhood_component(task, scheme.encoding)
        return replace(scheme | neighbourhood, polish_evals=neighbourhood_evals(task, scheme.encoding))
    phases = Component(sources=(_HERE / "polish.h",))
    cma = cma_component_for_polish(scheme, task, polish_lambda(task))
    stages = polish_stages_component(task, scheme.population)
    return replace(scheme | phases | cma | stages, polish_evals=_box_evals(task))


def polish_lambda(task: Task) -> int:
    """The population of the polish's CMA-ES."""
    return max(default_lambda(task.dim), 8 if task.constrained else 6)


def polish_stages_component(task: Task, population: int, sharing_chains: int = 0) -> Component:
    """For `polish_stages.h`. It needs a `cma_component` beside it."""
    uses_cma = task.constrained or task.discrete > 0 or not saves_evaluations(task)
    stages = Component(sources=(_HERE / "polish_stages.h",), options={"polish_uses_cma": int(uses_cma)})
    return stages | local_solver_component(task, population, sharing_chains)


def _box_evals(task: Task) -> int:
    if saves_evaluations(task):
        return (1000 if task.constrained else 200) * (task.dim + 2)
    return (5000 if task.constrained else 1000) * (task.dim + 2)
