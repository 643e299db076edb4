"""Arrays of CuPy, PyTorch and JAX on an NVIDIA GPU."""

import os

import numpy as np
import pytest

import swarmfuse as sf
from swarmfuse._backends.cuda.dlpack import GpuArray
from tests.devices import need
from tests.engine.run.test_batches import CENTRES, LEVELS, search
from tests.objectives import BOX, same_bits

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
pytestmark = pytest.mark.filterwarnings("default")


@pytest.fixture(params=["cupy", "torch", "jax.numpy"])
def library(request):
    need("cuda")
    return pytest.importorskip(request.param)


def on_gpu(library, array):
    return library.as_tensor(array).cuda() if library.__name__ == "torch" else library.asarray(array)


@pytest.mark.parametrize("bounds", [BOX, [sf.Step(-5, 5, 0.5), (-5, 5), (1, 1)]], ids=["plain", "decoded"])
def test_an_objective_on_the_device(library, bounds):
    def objective(points):
        assert points.__dlpack_device__() == (2, 0)
        return ((library.from_dlpack(points) - 1) ** 2).sum(1)

    result = sf.minimize(objective, bounds, method="de", evaluate="device", max_evals=3003, seed=0, dtype="float32")
    assert (result.device, result.nfev) == ("cuda:0", 3003)
    np.testing.assert_allclose(result.x, 1, atol=1e-2)


def test_a_batch_stays_on_the_device(library, monkeypatch):
    centres, levels = CENTRES.astype(np.float32), LEVELS.astype(np.int32)
    expected = search((centres, levels), device="cuda")
    copied, to_host = [], GpuArray.__array__
    monkeypatch.setattr(GpuArray, "__array__", lambda self, *a, **k: copied.append(len(self)) or to_host(self, *a, **k))
    same_bits(expected, search((on_gpu(library, centres.T.copy()).T, on_gpu(library, levels)), chunk_size=9))
    assert max(copied, default=0) <= 1


def test_a_fit_takes_a_stack_on_the_device(library):
    t, rates = np.linspace(0, 2, 16), np.linspace(0.5, 3, 12).reshape(3, 4, 1)
    stack = on_gpu(library, np.exp(-rates * t).astype(np.float32))
    result = sf.fit(lambda t, rate: np.exp(-rate * t), on_gpu(library, t), stack, [(0, 5)], seed=0)
    assert result.device == "cuda:0"
    np.testing.assert_allclose(result.x, rates, rtol=1e-5)
