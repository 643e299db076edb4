"""The requests of DLPack, on a stand-in GPU whose memory is the host's."""

from types import SimpleNamespace

import numpy as np
import pytest

from swarmfuse import _backends
from swarmfuse._backends.cuda.dlpack import GpuArray, _tensor_in, dense_strides

VALUES = np.arange(12.0).reshape(4, 3)


def in_memory(array):
    return np.asarray(SimpleNamespace(__array_interface__=array.__cuda_array_interface__))


def view_of(values):
    return GpuArray(GPU, values.ctypes.data, values.shape, dense_strides(values.shape), values.dtype, values)


def gather(arrays, dtype):
    table = in_memory(arrays[0]).astype(dtype, order="C")
    return SimpleNamespace(read=lambda into: np.copyto(into, table)), view_of(table)


GPU = SimpleNamespace(index=0, stream=1, wait=lambda: None, gather=gather)


@pytest.mark.parametrize("copy", [None, False, True])
def test_a_copy_is_made_only_on_request(copy):
    capsule = view_of(VALUES)[::2].__dlpack__(copy=copy, dl_device=(2, 0), max_version=(1, 0))
    tensor = _tensor_in(capsule)
    assert (tensor.device_type, tensor.shape[:2]) == (2, [2, 3])
    assert (tensor.data != VALUES.ctypes.data) == bool(copy)


def test_another_device_gets_a_copy_or_a_refusal():
    array = view_of(VALUES)[::2]
    on_host = np.from_dlpack(SimpleNamespace(__dlpack__=lambda **_: array.__dlpack__(dl_device=(1, 0))))
    np.testing.assert_array_equal(on_host, VALUES[::2])
    assert not np.shares_memory(on_host, VALUES)
    for requests in ({"dl_device": (1, 0), "copy": False}, {"dl_device": (2, 1)}):
        with pytest.raises(BufferError, match="cuda:0"):
            array.__dlpack__(**requests)


def test_an_array_in_managed_memory_is_on_the_gpu(monkeypatch):
    monkeypatch.setitem(_backends._opened, "cuda:0", GPU)
    managed = SimpleNamespace(__dlpack_device__=lambda: (13, 0), __dlpack__=lambda stream: VALUES.__dlpack__())
    adopted = _backends.adopt(managed)
    assert adopted.address == VALUES.ctypes.data
    np.testing.assert_array_equal(adopted, VALUES)
