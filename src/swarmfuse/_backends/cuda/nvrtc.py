"""Compile CUDA source to machine code. This needs no GPU."""

from __future__ import annotations

from typing import Any

from cuda.bindings import nvrtc

from .. import cache
from ..base import DeviceError, UnusableDevice


def _check(result: tuple[Any, ...]) -> Any:
    if result[0] != nvrtc.nvrtcResult.NVRTC_SUCCESS:
        raise DeviceError(f"NVRTC failed: {result[0].name}")
    return result[1] if len(result) == 2 else result[1:]


def architectures() -> list[int]:
    """The compute capabilities that this NVRTC can target, such as 90."""
    try:
        return list(_check(nvrtc.nvrtcGetSupportedArchs()))
    except RuntimeError as error:
        raise UnusableDevice(f"NVRTC could not be loaded: install the `cuda` extra ({error})") from error


def version() -> tuple[int, int]:
    """The CUDA release of this NVRTC, as (major, minor)."""
    major, minor = _check(nvrtc.nvrtcVersion())
    return major, minor


def target_for(architecture: int) -> str:
    """Machine code runs on later GPUs of the same major version. For a newer one still, the driver translates PTX."""
    nearest = max((known for known in architectures() if known <= architecture), default=None)
    if nearest is None:
        raise UnusableDevice(
            f"this NVRTC cannot build for compute capability {architecture / 10}: use the `cuda12` extra, not `cuda`"
        )
    return f"sm_{nearest}" if nearest // 10 == architecture // 10 else f"compute_{nearest}"


def compile_cubin(source: str, architecture: int, fast_math: bool = False, more_options: tuple[str, ...] = ()) -> bytes:
    """Code that the driver can load on a GPU of this compute capability."""
    options = [f"--gpu-architecture={target_for(architecture)}", "-w", *more_options]
    if fast_math:
        options += ["--prec-div=false", "--prec-sqrt=false"]
    return cache.fetch(lambda: _compile(source, options), source, *options, str(version()))


def _compile(source: str, options: list[str]) -> bytes:
    program = _check(nvrtc.nvrtcCreateProgram(source.encode(), b"kernel.cu", 0, [], []))
    try:
        (status,) = nvrtc.nvrtcCompileProgram(program, len(options), [option.encode() for option in options])
        if status != nvrtc.nvrtcResult.NVRTC_SUCCESS:
            log = bytearray(_check(nvrtc.nvrtcGetProgramLogSize(program)))
            nvrtc.nvrtcGetProgramLog(program, log)
            raise DeviceError(f"NVRTC could not build the kernel:\n{log[:4000].decode(errors='replace')}")
        if size := _check(nvrtc.nvrtcGetCUBINSize(program)):
            _check(nvrtc.nvrtcGetCUBIN(program, code := bytearray(size)))
        else:
            _check(nvrtc.nvrtcGetPTX(program, code := bytearray(_check(nvrtc.nvrtcGetPTXSize(program)))))
        return bytes(code)
    finally:
        nvrtc.nvrtcDestroyProgram(program)
