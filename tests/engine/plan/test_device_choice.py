"""Where `device="auto"` sends a job, given the card in hand."""

from dataclasses import replace

import numpy as np
import pytest

import swarmfuse as sf
from swarmfuse._backends import open_device
from swarmfuse._engine.plan.prepare import prepare
from swarmfuse._problem.problem import parse_problem
from swarmfuse._problem.settings import parse_settings
from tests.devices import h100

LAPTOP = {"units": 8, "double_ratio": 64, "memory": 4 << 30}


def sorted_waves(x):
    return np.sort(np.sin(np.arange(4000) * x[0]))[10]


@pytest.mark.parametrize(
    ("objective", "card", "options", "chosen"),
    [
        (sf.functions.rastrigin, {}, {}, "cuda:0"),
        (sf.functions.rastrigin, {}, {"runs": 1}, "cpu"),
        (sf.functions.rastrigin, LAPTOP, {}, "cpu"),
        (sf.functions.rastrigin, LAPTOP, {"dtype": "float32"}, "cuda:0"),
        (sorted_waves, {}, {}, "cuda:0"),
        (sorted_waves, {"memory": 4 << 30}, {}, "cpu"),
    ],
    ids=["many runs", "one run", "slow float64", "its float32", "long arrays", "no room for them"],
)
def test_a_gpu_gets_the_job_only_if_it_would_end_sooner(objective, card, options, chosen):
    gpu = h100()
    gpu.properties = replace(gpu.properties, **card)
    settings = parse_settings({"method": sf.PSO(32), "runs": 4096, "max_iters": 5000, **options})
    problem = parse_problem(objective, [(-5, 5)] * 32, (), settings)
    setup = prepare(problem, settings, True, opener=lambda name: open_device(name) if name == "cpu" else gpu)
    assert setup.device.name == chosen
