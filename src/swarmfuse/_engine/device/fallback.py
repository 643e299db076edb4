"""A device may refuse a kernel only once it is built. Then plan again, with smaller groups or for the CPU."""

from __future__ import annotations

import copy
from collections.abc import Callable
from dataclasses import replace
from functools import cache

from ..._backends import Device, DeviceError, GroupTooLarge, open_device
from ..._problem.problem import Problem
from ..._problem.settings import Settings
from ..plan.layout import WARP
from ..plan.prepare import Choices, Opener, Setup, prepare, warn_of_unusable_gpu
from .swarms import Swarms


def _load(setup: Setup) -> None:
    if setup.device.properties.threaded and not setup.scheme.sampler:
        Swarms(setup, 0, 1)


def prepare_runnable(
    problem: Problem,
    settings: Settings,
    compiled: bool,
    choices: Choices | None = None,
    opener: Opener = open_device,
    trial: Callable[[Setup], None] = _load,
) -> Setup:
    """As `prepare`, but the device has passed the `trial`, which must load the kernels."""
    setup = prepare(problem, settings, compiled, choices, opener)
    device = setup.device
    try:
        trial(setup)
        return setup
    except (DeviceError, MemoryError) as error:
        most = error.most_threads if isinstance(error, GroupTooLarge) and not (choices and choices.plan) else 0
        holds_data = any(hasattr(row, "__cuda_array_interface__") for row in problem.rows)
        if WARP <= most < device.properties.group_threads:
            narrower = _with_smaller_groups(device, most)
            return prepare_runnable(problem, settings, compiled, choices, _offering(narrower, opener), trial)
        if settings.device != "auto" or not device.is_gpu or holds_data:
            raise
        warn_of_unusable_gpu(error)
    return prepare_runnable(problem, replace(settings, device="cpu"), compiled, choices, opener, trial)


@cache
def _with_smaller_groups(device: Device, most: int) -> Device:
    """A copy, so that the plans of other kernels stay as they are."""
    narrower = copy.copy(device)
    narrower.properties = replace(device.properties, group_threads=most)
    return narrower


def _offering(device: Device, opener: Opener) -> Opener:
    return lambda name: device if (opened := opener(name)).name == device.name else opened
