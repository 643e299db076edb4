"""The devices that the tests run on. One that is missing skips, unless $SWARMFUSE_REQUIRE names it."""

import dataclasses
import functools
import os

import pytest

from swarmfuse._backends import DeviceError, DeviceProperties, open_device
from swarmfuse._engine.distributed.shards import RemoteDevice

DEVICES = tuple(os.environ.get("SWARMFUSE_TEST_DEVICES", "cpu,opencl,cuda").split(","))
REQUIRED = tuple(os.environ.get("SWARMFUSE_REQUIRE", "cpu").split(","))


@functools.cache
def why_missing(name):
    try:
        device = open_device(name)
    except DeviceError as error:
        return str(error)
    device.properties = dataclasses.replace(device.properties, max_team=32)  # PoCL stands in for a GPU, teams included
    return None


def missing(name, reason):
    """Skip the running test, or fail it where `name` is required."""
    (pytest.fail if name in REQUIRED else pytest.skip)(reason)


def need(name):
    """The name of a device that works."""
    if reason := why_missing(name):
        missing(name, reason)
    return name


def need_quick_builds(name):
    """PoCL takes seconds for each kernel, so it runs only the core of the suite. An OpenCL GPU runs all of it."""
    if need(name).startswith("opencl") and not open_device(name).is_gpu:
        pytest.skip("runs on OpenCL only where the device is a GPU")
    return name


def h100(name="cuda"):
    """A stand-in with an H100's properties, for planning and compiling kernels where there is no GPU."""
    family = name.partition(":")[0]
    properties = DeviceProperties(True, 132, 80 << 30, 1024, 226 << 10, cheap_teams=True, links=True)
    if family == "opencl":
        properties = DeviceProperties(True, 132, 20 << 30, 512, 44 << 10, launch_seconds=1e-5)
    device = RemoteDevice(f"{family}:0", "H100", properties, True)
    device.prelude = f"{family}/{family}.h"
    return device
