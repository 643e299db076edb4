import numpy as np
import pytest

import swarmfuse as sf
from examples.own_method import Annealing, KickedPSO
from swarmfuse import extend
from tests.objectives import BOX, CENTRE, bowl, same_bits, shape


def test_a_method_from_outside_gets_devices_runs_and_checkpoints(device, tmp_path):
    options = {"method": Annealing(), "device": device, "seed": 0, "runs": 3}
    result = sf.minimize(bowl, BOX, shape(), max_iters=3000, **options)
    np.testing.assert_allclose(result.runs.x, [CENTRE] * 3, atol=1e-2)
    assert result.heat == pytest.approx(0.995**3001)
    sf.minimize(bowl, BOX, shape(), max_iters=1000, checkpoint=tmp_path / "state", **options)
    same_bits(result, sf.minimize(bowl, BOX, shape(), max_iters=3000, checkpoint=tmp_path / "state", **options))


def test_an_operator_from_outside_changes_the_search():
    def median(rate):
        options = {"method": KickedPSO(rate), "max_iters": 2000, "seed": 0, "runs": 16}
        return np.median(sf.minimize(sf.functions.rastrigin, [(-5.12, 5.12)] * 10, **options).runs.fun)

    assert median(0.01) < median(0) / 2


def test_the_kernel_source_is_what_gets_built(tmp_path, monkeypatch):
    monkeypatch.setenv("SWARMFUSE_DUMP", str(tmp_path / "kernels"))
    call = {"method": Annealing(population=5), "device": "cpu", "max_iters": 1}
    source = extend.kernel_source(bowl, BOX, shape(), **call)
    assert not (tmp_path / "kernels").exists()
    sf.minimize(bowl, BOX, shape(), **call)
    assert [path.read_text() for path in (tmp_path / "kernels").iterdir()] == [source]
    assert "annealing_propose" in source
