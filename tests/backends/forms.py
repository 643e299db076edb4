"""Small programs on a prelude alone, built for a device or for each form that the CPU's code can take."""

import importlib.util
import platform
import shutil
import sys
from typing import NamedTuple

import numpy as np
import pytest

from swarmfuse._backends import open_device, sources
from swarmfuse._backends.cpu import toolchain
from swarmfuse._backends.cpu.device import CpuModule
from tests.devices import need

THREADS = 64


class Target(NamedTuple):
    """A device, and on the CPU a way to build for it."""

    device: str = "cpu"
    vector_bytes: int | None = None  # 0 for a single lane
    flags: tuple[str, ...] = ()
    clang: bool = False
    fast_math: bool = False


CPU_FORMS = {
    "native": Target(),
    "one lane": Target(vector_bytes=0),
    "avx2": Target(vector_bytes=32, flags=("-mno-avx512f",)),
    "sse2": Target(vector_bytes=16, flags=("-mno-sse3",)),
    "clang": Target(clang=True),
}


def compiler_for(target):
    if target.clang:
        if not importlib.util.find_spec("ziglang"):
            pytest.skip("ziglang is not installed")
        return (sys.executable, "-m", "ziglang", "cc")
    if platform.machine() != "x86_64" or toolchain.vector_bytes() < target.vector_bytes or not shutil.which("gcc"):
        pytest.skip("needs GCC, and an x86 processor with these instructions")
    return (shutil.which("gcc"), *target.flags)


def build_program(target, dtype, program):
    """The device, its module, and the threads and lanes of a group."""
    device = open_device(need(target.device))
    if dtype is np.float64 and not device.properties.double:
        pytest.skip("the device has no float64")
    vector_bytes = device.properties.vector_bytes if target.vector_bytes is None else target.vector_bytes
    threads, width = THREADS if device.properties.threaded else 1, max(1, vector_bytes // np.dtype(dtype).itemsize)
    constants = {"DOUBLE": dtype is np.float64, "FAST_MATH": target.fast_math, "TEAM": 1, "THREADS": threads}
    constants |= {} if device.properties.threaded else {"WIDTH": width}
    source = sources.defines(constants) + sources.prelude(device.prelude) + program
    if target.flags or target.clang:
        return device, CpuModule(toolchain.load(toolchain.build(compiler_for(target), source))), threads, width
    return device, device.build(source, target.fast_math), threads, width
