"""Every CUDA kernel compiles. NVRTC needs no GPU."""

import numpy as np
import pytest

import swarmfuse as sf
from swarmfuse._backends import DeviceError
from swarmfuse._engine import solve
from swarmfuse._engine.build import program_text
from swarmfuse._engine.prepare import prepare
from tests.devices import h100, missing
from tests.methods.test_common import MIXED, mixed
from tests.registry import METHODS


@pytest.fixture
def nvrtc():
    try:
        from swarmfuse._backends import nvrtc

        nvrtc.architectures()
    except (ImportError, DeviceError) as error:
        missing("nvrtc", f"NVRTC is not installed: {error}")
    return nvrtc


@pytest.fixture
def compiles(nvrtc, monkeypatch):
    """Checks that a call's kernels build for a GPU. The call ends there."""

    class Planned(Exception):
        pass

    def plan(problem, settings, *_):
        raise Planned(prepare(problem, settings, settings.evaluate == "auto", opener=lambda name: h100()))

    def check(call, *arguments, architecture=90, **options):
        monkeypatch.setattr(solve, "set_up", plan)
        with pytest.raises(Planned) as planned:
            call(*arguments, device="cuda", **options)
        layout = planned.value.args[0].layout
        cubin = nvrtc.compile_cubin(program_text(layout, "cuda.h"), architecture, layout.blueprint.fast_math)
        assert (b".text.search" if layout.plan.fused else b".text.review") in cubin

    return check


@pytest.mark.parametrize("name", METHODS)
def test_every_method_under_both_drivers(compiles, name):
    compiles(
        sf.minimize, sf.functions.rosenbrock, [(-5, 5)] * 6, method=METHODS[name](20), driver="fused", dtype="float32"
    )
    compiles(sf.minimize, mixed, MIXED, method=METHODS[name](200), driver="staged", constraints=lambda x: x[0] - 9)


@pytest.mark.parametrize(
    ("bounds", "options"),
    [
        (sf.Bits(70), {"method": "ga", "polish": True}),
        (sf.Permutation(9), {"method": "ga"}),
        (sf.Permutation(9), {"method": "pso", "rng": "philox"}),
        ([(0, 1)] * 3, {"method": "pso", "evaluate": "python", "polish": True, "rng": "xoshiro"}),
        ([(0, 1)] * 300, {"method": sf.PSO(999, "global"), "driver": "fused", "fast_math": True, "dtype": "float32"}),
        ([(0, 1)] * 3, {"method": sf.PSO(topology=np.eye(5)), "architecture": 75}),
        ([(0, 1)] * 3, {"method": sf.PSO(topology=np.eye(5)), "architecture": 75, "dtype": "float32"}),
    ],
)
def test_the_other_forms(compiles, bounds, options):
    compiles(sf.minimize, lambda x: np.sum(x[1:] * np.cos(x[:-1])), bounds, **options)


@pytest.mark.parametrize("driver", ["fused", "staged"])
def test_fits(compiles, driver):
    t = np.arange(32.0)
    compiles(sf.fit, lambda t, a, k: a * np.exp(-k * t), t, np.ones((5000, 32)), [(0, 5)] * 2, driver=driver)


def test_the_gather_kernel(nvrtc):
    from swarmfuse._backends.cuda import gather_source

    assert b".text.gather" in nvrtc.compile_cubin(gather_source(np.dtype("u2"), np.dtype("f8"), 3), 90)
