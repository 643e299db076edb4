"""The devices that the tests run on. One that is missing skips, unless $SWARMFUSE_REQUIRE names it."""

import functools
import os

import pytest

from swarmfuse._backends import DeviceError, open_device

DEVICES = tuple(os.environ.get("SWARMFUSE_TEST_DEVICES", "cpu,opencl,cuda").split(","))
REQUIRED = tuple(os.environ.get("SWARMFUSE_REQUIRE", "cpu").split(","))


@functools.cache
def why_missing(name):
    try:
        open_device(name)
    except DeviceError as error:
        return str(error)
    return None


def missing(name, reason):
    """Skip the running test, or fail it where `name` is required."""
    (pytest.fail if name in REQUIRED else pytest.skip)(reason)


def need(name):
    """The name of a device that works."""
    if reason := why_missing(name):
        missing(name, reason)
    return name
