"""A device that runs a whole group on one stack gets groups that fit, or a refusal."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

import swarmfuse as sf
from swarmfuse._backends import DeviceError, DeviceProperties
from swarmfuse._engine.objective import translate_problem
from swarmfuse._engine.plan.prepare import assemble
from swarmfuse._problem.bounds import parse_bounds
from swarmfuse._problem.problem import Problem
from swarmfuse._problem.settings import Settings

PROPERTIES = DeviceProperties(True, 2, 1 << 30, group_threads=64, local_bytes=32 << 10, max_team=1)


def running_sum(x):
    u = np.cumsum(np.linspace(0, 1, 10_000) * x[0])
    return u[::-1] @ u


def threads(stack_bytes):
    device = SimpleNamespace(name="opencl:0", is_gpu=False, properties=replace(PROPERTIES, stack_bytes=stack_bytes))
    problem = Problem(running_sum, (), parse_bounds([(0, 1)] * 2))
    settings = Settings(method=sf.PSO(64), max_iters=1, seed=0, dtype=np.dtype("f8"), driver="fused")
    return assemble(device, problem, settings, translate_problem(problem, True)).layout.plan.threads


def test_groups_shrink_to_fit_the_stack():
    assert [threads(size) for size in (8 << 20, 4 << 20)] == [64, 32]


def test_a_stack_too_small_for_any_group_is_refused():
    with pytest.raises(DeviceError, match="numbers per point"):
        threads(2 << 20)
