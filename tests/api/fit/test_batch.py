"""Many curves in one call."""

import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import swarmfuse as sf
from tests.api.fit.curves import BOX, T, assert_as_scipy, decay, noisy

COUNT = 1200  # enough for the layout of a large batch
Y = noisy(COUNT)


def fit(y=Y, t=T, bounds=BOX, **options):
    return sf.fit(decay, t, y, bounds, **{"seed": 0, "device": "cpu"} | options)


def test_each_row_matches_curve_fit(device):
    y = Y.copy()
    y[1, 5:9] = np.nan
    result = fit(y, device=device, evaluate="compiled")
    assert result.converged.all()
    np.testing.assert_allclose(result.rss, np.nansum((decay(T, *result.x.T[:, :, None]) - y) ** 2, axis=1))
    for row in (0, 1, COUNT - 1):
        kept = ~np.isnan(y[row])
        assert_as_scipy(result.x[row], result.cov[row], y[row, kept], T[kept])


def test_the_drivers_agree():
    fused, staged = fit(driver="fused"), fit(driver="staged")
    np.testing.assert_allclose(staged.cov, fused.cov, rtol=1e-4)


def test_a_bad_row_fails_alone():
    y = Y.copy()
    y[0], y[1, 2:], y[2, 7] = np.nan, np.nan, np.inf
    result = fit(y)
    assert np.flatnonzero(~result.success).tolist() == [0, 1, 2]
    assert np.isnan(result.stderr[:3]).all()
    assert np.isnan(result.rss[:3]).all()
    assert np.isnan(result.x[:3]).all()
    assert result.status[:3].tolist() == ["skipped", "failed", "failed"]
    assert "fewer points than parameters" in result.message[1]
    np.testing.assert_array_equal(result.x[3:], fit().x[3:])


def test_shapes_orders_chunks_and_files_give_the_same_rows(tmp_path):
    expected = fit()
    np.save(tmp_path / "stack.npy", np.asfortranarray(Y.reshape(30, 40, -1)))
    for y in (Y.reshape(30, 40, -1), np.load(tmp_path / "stack.npy", mmap_mode="r")):
        result = fit(y, chunk_size=501)
        assert (result.cov.shape, result.at_bound.shape, result.rss.shape) == ((30, 40, 3, 3), (30, 40, 3), (30, 40))
        np.testing.assert_array_equal(result.cov.reshape(-1, 3, 3), expected.cov)


def test_a_chunk_that_several_threads_collect():
    y = np.tile(Y, (17, 1))
    whole, parts = (fit(y, max_iters=1, chunk_size=size) for size in (len(y), 5000))
    np.testing.assert_array_equal(whole.cov, parts.cov)


def test_workers_give_the_same_rows():
    with ThreadPoolExecutor(2) as workers:
        np.testing.assert_array_equal(fit(workers=workers).cov, fit().cov)


@pytest.mark.parametrize("evaluate", ["compiled", "python", "vectorized"])
def test_everything_per_problem(evaluate):
    rng = np.random.default_rng(0)
    t, sigma = rng.uniform(0, 4, (2, 2, 24)), rng.uniform(0.02, 0.1, (2, 2, 24))
    t[0, 1, 20:] = sigma[0, 1, 20:] = np.nan  # a shorter curve
    y = decay(t, 3, 1.3, 0.4) + sigma * rng.normal(size=t.shape)
    bounds = np.tile(BOX, (2, 2, 1, 1)).astype(float)
    bounds[1, 1, 1] = (0, 1)
    each = {"t": t, "sigma": sigma, "bounds": bounds, "x0": bounds.mean(axis=-1)}
    with ThreadPoolExecutor(2) as pool:
        options = {"evaluate": evaluate, "runs": 2, "workers": pool if evaluate == "python" else None}
        result = fit(y, **{name: sf.PerProblem(array) for name, array in each.items()}, **options)
    for place in np.ndindex(2, 2):
        kept = (*place, ~np.isnan(y[place]))
        known = {"sigma": sigma[kept], "start": (3, 0.9, 0.4), "bounds": bounds[place].T}
        assert_as_scipy(result.x[place], result.cov[place], y[kept], t[kept], **known)
    assert np.argwhere(result.at_bound).tolist() == [[1, 1, 1]]


def test_two_stages_in_a_batch():
    y = Y[:6].reshape(2, 3, -1)
    result = fit(y, loss="soft_l1", f_scale=0.05, runs=2, history=True, evaluate="vectorized")
    assert_as_scipy(result.x[1, 2], result.cov[1, 2], y[1, 2], loss="soft_l1", f_scale=0.05)
    np.testing.assert_array_equal(result.runs.fun.min(axis=-1), result.fun)
    assert result.history[1, 2][-1, 1] == result.fun[1, 2]


def test_working_memory_does_not_grow_with_the_batch():
    def beyond_the_result(count):
        y = np.broadcast_to(Y[0], (count, len(T)))
        tracemalloc.start()
        result = fit(y, max_iters=0, chunk_size=2000)
        kept, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        assert result.success.all()
        return peak - kept

    beyond_the_result(20_000)  # builds
    assert beyond_the_result(200_000) < 1.1 * beyond_the_result(20_000)


@pytest.mark.parametrize("options", [{}, {"loss": "huber", "history": True}, {"method": "pso", "runs": 2}])
def test_curves_that_a_stop_left_out_have_no_numbers(options):
    stop = {"callback": lambda _: True, "chunk_size": 1, "evaluate": "python", "seed": 0}
    result = sf.fit(decay, T, noisy(2, 2), BOX, **options, **stop)
    left_out = np.array([[False, True], [True, True]])
    for marks in (~result.success, result.nfev == 0, result.message == "No point has been evaluated."):
        np.testing.assert_array_equal(marks, left_out)
    for values in (result.fun, result.rss, result.stderr[..., 0], result.cov[..., 0, 0]):
        np.testing.assert_array_equal(np.isnan(values), left_out)
    if "rss" in result.runs:
        assert np.isnan(result.runs.rss[left_out]).all()
    assert result.rss[0, 0] == pytest.approx(np.sum((decay(T, *result.x[0, 0]) - noisy(2, 2)[0, 0]) ** 2))


def test_ctrl_c_in_the_last_descent_keeps_the_search():
    options, calls = {"method": "pso", "max_iters": 1, "evaluate": "python", "seed": 0}, []

    def model(t, *params):
        calls.append(params)
        if len(calls) > 1 + 3 * 64:  # the check of its shape, then two generations for each curve
            raise KeyboardInterrupt
        return decay(t, *params)

    with pytest.raises(KeyboardInterrupt) as stop:
        sf.fit(model, T, noisy(3), BOX, **options)
    np.testing.assert_array_equal(stop.value.result.x, sf.fit(decay, T, noisy(3), BOX, polish=False, **options).x)
