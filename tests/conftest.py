import pytest

from tests.devices import DEVICES, need


@pytest.fixture(params=DEVICES)
def device(request):
    """The name of each device in turn."""
    return need(request.param)
