"""Drivers that refuse a kernel, played by stand-ins."""

import pytest

import swarmfuse as sf
from swarmfuse import _backends
from swarmfuse._backends import DeviceError, UnusableDevice, open_device
from tests.devices import h100, need
from tests.objectives import BOX, bowl, shape

LARGE = {"method": sf.PSO(1 << 14), "max_iters": 10**6, "target": 1.0, "seed": 0}


def test_auto_stays_on_the_cpu_if_the_gpu_cannot_load_the_kernel(monkeypatch):
    def refuse(*_):
        raise DeviceError("it could not load the kernel: update the driver")

    gpu = h100()
    gpu.allocate, gpu.build = open_device("cpu").allocate, refuse
    monkeypatch.setitem(_backends._opened, "cuda:0", gpu)
    with pytest.warns(RuntimeWarning, match="runs on the CPU.*update the driver"):
        result = sf.minimize(bowl, BOX, shape(), **LARGE)
    assert (result.device, result.fun) == ("cpu", sf.minimize(bowl, BOX, shape(), device="cpu", **LARGE).fun)
    with pytest.raises(DeviceError, match="update the driver"):
        sf.minimize(bowl, BOX, shape(), device="cuda", **LARGE)


def test_auto_says_why_a_gpu_that_is_there_does_not_open(monkeypatch):
    def refuse(*_):
        raise UnusableDevice("use the `cuda12` extra")

    monkeypatch.setattr(_backends, "_opened", {"cpu": open_device("cpu")})
    monkeypatch.setattr(_backends, "_open", refuse)
    with pytest.warns(RuntimeWarning, match="runs on the CPU.*cuda12"):
        assert sf.minimize(bowl, BOX, shape(), **LARGE).device == "cpu"


def test_groups_shrink_to_what_opencl_allows_the_kernel(monkeypatch):
    need("opencl")
    import pyopencl as cl

    if "NVIDIA" in open_device("opencl").handle.platform.name:
        pytest.skip("NVIDIA's driver runs any group that a kernel declares")
    sizes, enqueue = set(), cl.enqueue_nd_range_kernel
    monkeypatch.setattr(cl.Kernel, "get_work_group_info", lambda *_: 40)
    monkeypatch.setattr(cl, "enqueue_nd_range_kernel", lambda *words: sizes.add(words[3]) or enqueue(*words))
    result = sf.minimize(
        bowl, BOX, shape(), method=sf.PSO(64), driver="fused", polish=False, target=0.01, device="opencl"
    )
    assert (sizes, result.status) == ({(32,)}, "target")
    assert open_device("opencl").properties.group_threads >= 64


def test_opencl_builds_from_source_if_its_binary_does_not_load(monkeypatch):
    device = open_device(need("opencl"))
    from swarmfuse._backends.opencl import device as opencl

    monkeypatch.setattr(opencl, "_POCL", "another driver")
    monkeypatch.setattr(opencl.cache, "fetch", lambda *_: b"not a program")
    assert device.build("__kernel void nothing(void) {}").resources("nothing", 1, 0)
