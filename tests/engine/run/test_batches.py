import numpy as np
import pytest

import swarmfuse as sf
from tests.objectives import BOX, same_bits

CENTRES = np.random.default_rng(0).uniform(-4, 4, (23, 3))
LEVELS = np.arange(23)
PSO = {"method": sf.PSO(20), "seed": 0, "max_iters": 150}


def distance(x, centre, level, scale):
    return scale * np.sum((x - centre) ** 2) + level


def search(data=(CENTRES, LEVELS), bounds=BOX, **options):
    return sf.minimize_batch(distance, bounds, data, (2.0,), **{**PSO, **options})


def test_each_row_is_a_problem(device):
    result = search(device=device, runs=2)
    np.testing.assert_allclose(result.x, CENTRES, atol=1e-3)
    np.testing.assert_allclose(result.fun, LEVELS, atol=1e-5)
    assert (result.runs.x.shape, result.status.shape, result.nfev.tolist()) == ((23, 2, 3), (23,), [6040] * 23)
    assert "23 of 23" in repr(result)


def test_chunks_order_and_mapping_change_nothing(device, tmp_path):
    whole = search(device=device, runs=2)
    same_bits(whole, search(device=device, runs=2, chunk_size=9))
    same_bits(whole, search((np.asfortranarray(CENTRES), LEVELS), device=device, runs=2))
    np.save(tmp_path / "centres.npy", CENTRES)
    same_bits(whole, search((np.load(tmp_path / "centres.npy", mmap_mode="r"), LEVELS), device=device, runs=2))


@pytest.mark.parametrize("evaluate", ["compiled", "python"])
def test_each_problem_has_its_own_fate(evaluate):
    centres = CENTRES.copy()
    centres[4] = np.nan
    result = search((centres, LEVELS), target=1.5, evaluate=evaluate, max_iters=40)
    assert result.success.tolist() == [row != 4 for row in range(23)]
    assert result.status.tolist() == ["target"] * 2 + ["max_iters"] * 21
    assert result.nfev[0] < result.nfev[2]
    assert "NaN" in result.message[4]


@pytest.mark.parametrize("evaluate", ["compiled", "python"])
def test_bounds_and_starts_per_problem(evaluate):
    bounds = np.stack([CENTRES + 0.5, CENTRES + 1], axis=-1)
    result = search(bounds=sf.PerProblem(bounds), evaluate=evaluate, chunk_size=10, max_iters=20)
    np.testing.assert_allclose(result.x, CENTRES + 0.5, atol=1e-9)
    result = search(x0=sf.PerProblem(CENTRES), max_iters=0, evaluate=evaluate, chunk_size=10)
    np.testing.assert_array_equal(result.fun, LEVELS)


def test_a_callback_ends_every_chunk():
    result = search(chunk_size=10, callback=lambda result: True, callback_every=5)
    assert set(result.status) == {"callback"}
    assert result.success.tolist() == [True] * 10 + [False] * 13


def test_a_time_limit_gives_every_chunk_a_share():
    result = search(chunk_size=5, max_iters=None, max_time=0.05)
    assert result.success.all()
    assert set(result.status) == {"max_time"}


@pytest.mark.parametrize("evaluate", ["compiled", "python", "vectorized"])
def test_narrow_integers_do_not_wrap(evaluate):
    def drop(x, pixels):
        return x[..., 0] ** 2 + (pixels[..., 0] - pixels[..., 1]) * pixels[..., 1]

    pixels = np.array([[1, 200], [90, 100]], np.uint8)
    options = {"x0": [0], "max_evals": 1, "method": "pso", "evaluate": evaluate, "device": "cpu"}
    assert sf.minimize_batch(drop, [(0, 1)], pixels, **options).fun.tolist() == [-39800, -1000]
