"""The whole source of a search's kernels, without building or running them."""

from __future__ import annotations

from ..._backends import open_device
from ..._problem.problem import Problem
from ..._problem.settings import Settings
from ..plan.prepare import Opener, prepare
from .assemble import program_text


def lower(problem: Problem, settings: Settings, opener: Opener = open_device) -> str:
    """What the device's C compiler would be given. Raises `CompileError` if the objective is to compile and cannot."""
    setup = prepare(problem, settings, settings.evaluate in ("auto", "compiled"), opener=opener)
    return program_text(setup.layout, setup.device.prelude)
