"""Arrays on an NVIDIA GPU, taken from and given to CuPy, PyTorch and JAX through DLPack without a copy.

NVIDIA's `cuda.core` has such a view too, but refuses the requests `copy` and `dl_device`, and cannot slice or reshape.
"""

from __future__ import annotations

import ctypes
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from types import SimpleNamespace
from typing import Any, Protocol

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ..base import Buffer

DLPACK_CPU, DLPACK_CUDA, DLPACK_MANAGED = 1, 2, 13
_KINDS = {0: "i", 1: "u", 2: "f", 6: "b"}


class _Tensor(ctypes.Structure):
    """DLPack's `DLTensor`."""

    _fields_ = (
        ("data", ctypes.c_void_p),
        ("device_type", ctypes.c_int32),
        ("device_id", ctypes.c_int32),
        ("ndim", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
    )


_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def _tensor_in(capsule: object) -> _Tensor:
    return _Tensor.from_address(_capsule_pointer(capsule, b"dltensor"))


class Gpu(Protocol):
    """What an array needs of the device that holds it."""

    index: int

    @property
    def stream(self) -> Any: ...

    def gather(self, arrays: Sequence[GpuArray], dtype: np.dtype[Any]) -> tuple[Buffer, GpuArray]: ...

    def wait(self) -> None: ...


@dataclass(frozen=True, eq=False)
class GpuArray:
    """A strided view of GPU memory. Slices of its first axis stay on the GPU; any other use copies to the host."""

    device: Gpu
    address: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    """In elements."""
    dtype: np.dtype[Any]
    owner: object
    """Keeps the memory alive."""

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, int | np.integer):
            return np.asarray(self[index : index + 1 or None])[0]
        if not isinstance(index, slice):
            return np.asarray(self)[index]
        taken = range(len(self))[index]
        address = self.address + taken.start * self.strides[0] * self.dtype.itemsize
        strides = (self.strides[0] * taken.step, *self.strides[1:])
        return replace(self, address=address, shape=(len(taken), *self.shape[1:]), strides=strides)

    def reshape(self, *shape: Any) -> GpuArray:
        """A view where the strides allow one, and otherwise a copy on the GPU."""
        wanted = np.broadcast_to(False, self.shape).reshape(*shape).shape
        if wanted == self.shape:
            return self
        source = self if self.strides == dense_strides(self.shape) else self.device.gather([self], self.dtype)[1]
        return replace(source, shape=wanted, strides=dense_strides(wanted))

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        array = np.empty(self.shape, self.dtype)
        if self.size:
            self.device.gather([self], self.dtype)[0].read(array)
        return array if dtype is None else array.astype(dtype)

    def __dlpack_device__(self) -> tuple[int, int]:
        return DLPACK_CUDA, self.device.index

    def __dlpack__(
        self, *, stream: Any = None, max_version: Any = None, dl_device: Any = None, copy: bool | None = None
    ) -> object:
        """NumPy describes the memory as if it were the host's, and keeps it alive; only the device needs correcting."""
        if dl_device is not None and tuple(dl_device) != self.__dlpack_device__():
            if dl_device[0] != DLPACK_CPU or copy is False:
                raise BufferError(f"an array on cuda:{self.device.index} can only stay there, or be copied to the host")
            return np.asarray(self).__dlpack__()
        if copy:
            return self.device.gather([self], self.dtype)[1].reshape(self.shape).__dlpack__()
        self.device.wait()
        disguised = SimpleNamespace(__array_interface__=self.__cuda_array_interface__, owner=self.owner)
        capsule = np.asarray(disguised).__dlpack__()
        tensor = _tensor_in(capsule)
        tensor.device_type, tensor.device_id = self.__dlpack_device__()
        return capsule

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        strides = tuple(stride * self.dtype.itemsize for stride in self.strides)
        return {
            "version": 3,
            "data": (self.address, False),
            "shape": self.shape,
            "strides": strides,
            "typestr": self.dtype.str,
        }


def upload(device: Any, array: NDArray[Any]) -> GpuArray:
    """A copy of a host array on the GPU."""
    buffer = device.allocate(array.nbytes)
    buffer.write(np.ascontiguousarray(array))
    device.wait()
    return GpuArray(device, buffer.address, array.shape, dense_strides(array.shape), array.dtype, buffer)


def dense_strides(shape: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


def from_dlpack(device: Gpu, array: Any) -> GpuArray:
    """A view of another library's array on this device."""
    capsule = array.__dlpack__(stream=int(device.stream))  # the producer orders its work before ours
    tensor = _tensor_in(capsule)
    if tensor.code not in _KINDS or (tensor.code == 2 and tensor.bits < 32):
        raise TypeError(
            f"an array on the GPU has dtype {getattr(array, 'dtype', '?')}: convert it to float32 or float64"
        )
    shape = tuple(tensor.shape[: tensor.ndim])
    strides = tuple(tensor.strides[: tensor.ndim]) if tensor.strides else dense_strides(shape)
    dtype = np.dtype(f"{_KINDS[tensor.code]}{tensor.bits // 8}")
    return GpuArray(device, (tensor.data or 0) + tensor.byte_offset, shape, strides, dtype, (array, capsule))
