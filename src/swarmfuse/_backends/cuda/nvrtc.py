"""Compile CUDA source to machine code. This needs no GPU."""

from __future__ import annotations

from typing import Any

from cuda.bindings import nvrtc

from .. import cache
from ..base import DeviceError


def _check(result: tuple[Any, ...]) -> Any:
    if result[0] != nvrtc.nvrtcResult.NVRTC_SUCCESS:
        raise DeviceError(f"NVRTC failed: {result[0].name}")
    return result[1] if len(result) == 2 else result[1:]


def architectures() -> list[int]:
    """The compute capabilities that this NVRTC can target, such as 90."""
    try:
        return list(_check(nvrtc.nvrtcGetSupportedArchs()))
    except RuntimeError as error:
        raise DeviceError(f"NVRTC could not be loaded: install the `cuda` extra ({error})") from error


def compile_cubin(source: str, architecture: int, fast_math: bool = False) -> bytes:
    """Machine code for one compute capability."""
    options = [f"--gpu-architecture=sm_{architecture}", "-w"]
    if fast_math:
        options += ["--prec-div=false", "--prec-sqrt=false"]
    version = str(_check(nvrtc.nvrtcVersion()))
    return cache.fetch(lambda: _compile(source, options), source, *options, version)


def _compile(source: str, options: list[str]) -> bytes:
    program = _check(nvrtc.nvrtcCreateProgram(source.encode(), b"kernel.cu", 0, [], []))
    try:
        (status,) = nvrtc.nvrtcCompileProgram(program, len(options), [option.encode() for option in options])
        if status != nvrtc.nvrtcResult.NVRTC_SUCCESS:
            log = bytearray(_check(nvrtc.nvrtcGetProgramLogSize(program)))
            nvrtc.nvrtcGetProgramLog(program, log)
            raise DeviceError(f"NVRTC could not build the kernel:\n{log[:4000].decode(errors='replace')}")
        cubin = bytearray(_check(nvrtc.nvrtcGetCUBINSize(program)))
        _check(nvrtc.nvrtcGetCUBIN(program, cubin))
        return bytes(cubin)
    finally:
        nvrtc.nvrtcDestroyProgram(program)
