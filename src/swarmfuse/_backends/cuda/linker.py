"""Compile the units of a CUDA program side by side, and link them with nvJitLink. This needs no GPU."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from cuda.bindings import nvjitlink

from .. import cache
from ..base import DeviceError, Unit
from ..cpu.device import side_by_side
from . import nvrtc

_SCHEDULERS = 4
_REGISTERS = 16384  # of a scheduler
_MOST_REGISTERS = 255


def is_available(architecture: int) -> bool:
    """Whether nvJitLink is installed, and can read the machine code of this NVRTC."""
    try:
        version, compiler = nvjitlink.version(), nvrtc.version()
    except RuntimeError:
        return False
    return version[0] == compiler[0] and version >= compiler and nvrtc.target_for(architecture).startswith("sm_")


def link_cubin(
    units: Sequence[Unit],
    architecture: int,
    fast_math: bool = False,
    resident_threads: int = 0,
    meanwhile: Callable[[], object] = tuple,
) -> bytes:
    """As `Device.link`. `meanwhile` is called while the units compile."""
    warps = max(-(-resident_threads // (32 * _SCHEDULERS)), 1)
    registers = min(_REGISTERS // (32 * warps) // 8 * 8, _MOST_REGISTERS)
    options = ("--relocatable-device-code=true", *[f"--maxrregcount={registers}"] * (registers < _MOST_REGISTERS))
    compilations = [partial(nvrtc.compile_cubin, unit.source, architecture, fast_math, options) for unit in units]
    target = f"-arch={nvrtc.target_for(architecture)}"

    def build() -> bytes:
        return _link(side_by_side(compilations, meanwhile), target)

    versions = str((nvrtc.version(), nvjitlink.version()))
    return cache.fetch(build, *(unit.source for unit in units), *options, target, str(fast_math), versions)


def _link(cubins: list[bytes], target: str) -> bytes:
    handle = nvjitlink.create(1, [target])
    try:
        for number, cubin in enumerate(cubins):
            nvjitlink.add_data(handle, nvjitlink.InputType.CUBIN, cubin, len(cubin), f"unit{number}")
        nvjitlink.complete(handle)
        nvjitlink.get_linked_cubin(handle, linked := bytearray(nvjitlink.get_linked_cubin_size(handle)))
        return bytes(linked)
    except nvjitlink.nvJitLinkError as error:
        nvjitlink.get_error_log(handle, log := bytearray(nvjitlink.get_error_log_size(handle) + 1))
        raise DeviceError(f"nvJitLink could not link the kernel:\n{log[:4000].decode(errors='replace')}") from error
    finally:
        nvjitlink.destroy(handle)
