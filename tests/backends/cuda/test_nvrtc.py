"""Every CUDA kernel compiles. NVRTC needs no GPU."""

import numpy as np
import pytest

from swarmfuse._backends import DeviceError
from swarmfuse._engine.codegen.assemble import program_units
from tests.devices import missing
from tests.lowering import layout_of, source_of
from tests.registry import CALLS


@pytest.fixture
def nvrtc():
    try:
        from swarmfuse._backends.cuda import nvrtc

        nvrtc.architectures()
    except (ImportError, DeviceError) as error:
        missing("nvrtc", f"NVRTC is not installed: {error}")
    return nvrtc


def kernels_in(cubin):
    return {name for name in ("run_steps", "update_swarms") if f".text.{name}\0".encode() in cubin}


def compiles(nvrtc, call):
    """Whether a long objective is valid CUDA. The optimiser would take most of the time, and is left out."""
    quickly = ("--Ofast-compile=max",) if nvrtc.version() >= (12, 9) else ()
    return bool(kernels_in(nvrtc.compile_cubin(source_of(call, "cuda"), 90, more_options=quickly)))


def built(nvrtc, call, architecture):
    """As a GPU's device would build it: linked if the plan says so."""
    from swarmfuse._backends.cuda import linker

    layout, fast_math = layout_of(call, "cuda"), call.options.get("fast_math", False)
    if not (layout.plan.linked and linker.is_available(architecture)):
        return nvrtc.compile_cubin(source_of(call, "cuda"), architecture, fast_math)
    units = program_units(layout, "cuda/cuda.h")
    return linker.link_cubin(units, architecture, fast_math, layout.plan.resident_threads)


@pytest.mark.parametrize("name", CALLS)
def test_every_registered_call(nvrtc, name):
    options = CALLS[name].options
    cubin = built(nvrtc, CALLS[name], 90)
    drivers = {"fused": [{"run_steps"}], "staged": [{"update_swarms"}], "auto": [{"run_steps"}, {"update_swarms"}]}
    assert kernels_in(cubin) in drivers[options.get("driver", "auto")]


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_the_oldest_architecture(nvrtc, dtype):
    call = CALLS["adjacency"]
    call = call._replace(options={**call.options, "dtype": dtype})
    assert kernels_in(built(nvrtc, call, 75))


def test_the_gather_kernel(nvrtc):
    from swarmfuse._backends.cuda.device import gather_source

    assert b".text.gather" in nvrtc.compile_cubin(gather_source(np.dtype("u2"), np.dtype("f8"), 3), 90)


def test_a_gpu_newer_than_nvrtc(nvrtc, monkeypatch):
    source = 'extern "C" __global__ void run_steps(int *out) { *out = 1; }'
    monkeypatch.setattr(nvrtc, "architectures", lambda: [75, 80, 86])
    assert nvrtc.compile_cubin(source, 89) == nvrtc.compile_cubin(source, 86) != nvrtc.compile_cubin(source, 80)
    assert b".target sm_86" in nvrtc.compile_cubin(source, 120)  # PTX
    with pytest.raises(DeviceError, match=r"capability 6\.1.*cuda12"):
        nvrtc.compile_cubin(source, 61)
