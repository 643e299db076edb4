"""The local solvers that `solver.h` can run."""

from __future__ import annotations

from enum import IntEnum
from pathlib import Path

from ..._kernel.component import Component, StateVersion, enum_constants
from ..._kernel.fields import uniform
from ..._kernel.scheme import Task
from .hopping.hopping import hopping_component, uses_hopping
from .lbfgs import difference_component, lbfgs_component
from .sqp.sqp import sqp_component, uses_sqp


class LocalSolver(IntEnum):
    """Checkpoints hold these numbers, so a new solver takes the next one."""

    CMAES = 0
    LBFGS = 1
    SQP = 2
    HOPPING = 3


def local_solver_component(task: Task, population: int, sharing_chains: int = 0) -> Component:
    """For `solver.h`, in a swarm of this `population`. It needs a `cma_component` beside it, of the owner's size."""
    has_sqp, has_hopping = uses_sqp(task), uses_hopping(task)
    has_lbfgs = not has_sqp or task.discrete > 0  # it also tries the neighbours of discrete values
    solvers = Component(
        sources=(Path(__file__).with_suffix(".h"),),
        fields=(uniform("local_solver", stored="refine_newton"),),  # the `LocalSolver` that is running
        constants={
            **enum_constants(LocalSolver),
            "HAS_LBFGS": has_lbfgs,
            "HAS_SQP": has_sqp,
            "HAS_HOPPING": has_hopping,
        },
        versions=(StateVersion("local_solver"),),
    )
    solvers |= difference_component(task)
    if has_hopping:
        solvers |= hopping_component(task, population, sharing_chains)
    if has_lbfgs:
        solvers |= lbfgs_component(task)
    return solvers | sqp_component(task) if has_sqp else solvers
