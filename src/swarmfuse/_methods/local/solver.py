"""The local solvers that `solver.h` can run."""

from __future__ import annotations

from enum import IntEnum
from pathlib import Path

from ..._kernel.component import Component, StateVersion, enum_constants
from ..._kernel.fields import uniform
from ..._kernel.scheme import Task
from .lbfgs import lbfgs_component


class LocalSolver(IntEnum):
    """Checkpoints hold these numbers, so a new solver takes the next one."""

    CMAES = 0
    LBFGS = 1


def local_solver_component(task: Task) -> Component:
    """For `solver.h`. It needs a `cma_component` beside it, whose size is the owner's choice."""
    dispatch = Component(
        sources=(Path(__file__).with_suffix(".h"),),
        fields=(uniform("local_solver", stored="refine_newton"),),  # the `LocalSolver` that is running
        constants=enum_constants(LocalSolver),
        versions=(StateVersion("local_solver"),),
    )
    return dispatch | lbfgs_component(task)
