import pytest

from tests.devices import DEVICES, need, need_quick_builds


@pytest.fixture(params=DEVICES)
def device(request):
    """The name of each device in turn."""
    return need(request.param)


@pytest.fixture(params=DEVICES)
def quick_device(request):
    """Each device that builds kernels quickly."""
    return need_quick_builds(request.param)
