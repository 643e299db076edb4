"""The host's side of a signal to a running CUDA kernel, against a stand-in for the driver."""

import itertools
from unittest import mock

import pytest

from tests.devices import missing


@pytest.fixture
def driver_and_device(monkeypatch):
    try:
        from swarmfuse._backends.cuda import device
    except ImportError as error:
        missing("nvrtc", f"CUDA's bindings are not installed: {error}")
    real, addresses = device.driver, itertools.count(1 << 20, 1 << 20)
    success = real.CUresult.CUDA_SUCCESS
    driver = mock.Mock(real, CUresult=real.CUresult)
    for name in ("CtxPushCurrent", "MemcpyHtoDAsync", "StreamDestroy", "EventRecord", "EventDestroy"):
        getattr(driver, f"cu{name}").return_value = (success,)
    for name in (
        "DeviceGet",
        "DeviceGetAttribute",
        "DeviceTotalMem",
        "DevicePrimaryCtxRetain",
        "StreamCreate",
        "EventCreate",
    ):
        getattr(driver, f"cu{name}").return_value = (success, 8)
    driver.cuDeviceGetName.return_value, driver.cuDriverGetVersion.return_value = (success, b"GPU"), (success, 99_000)
    driver.cuMemAlloc.side_effect = lambda size: (success, next(addresses))
    monkeypatch.setattr(device, "driver", driver)
    return driver, device.CudaDevice(0)


def test_a_signal_never_waits_and_its_memory_is_reused_only_after_it_has_landed(driver_and_device):
    driver, device = driver_and_device
    buffer = device.allocate(64)
    signalled = buffer.address
    buffer.write_now(1, 0)
    assert not [name for name, *_ in driver.method_calls if "Synchronize" in name]
    del buffer
    driver.cuEventQuery.return_value = (driver.CUresult.CUDA_ERROR_NOT_READY,)
    meanwhile = device.allocate(64)
    assert meanwhile.address != signalled
    driver.cuEventQuery.return_value = (driver.CUresult.CUDA_SUCCESS,)
    assert device.allocate(64).address == signalled
    assert driver.cuEventDestroy.call_count == 1
