"""Curves that are complex or have several axes, missing x, times, masks and empty curves."""

import datetime

import numpy as np
import pytest

import swarmfuse as sf
from tests.api.fit.curves import BOX, T, assert_as_scipy, decay, noisy

GRID = np.array(np.meshgrid(np.arange(7.0), np.arange(5.0)))
SPOT_BOX = [(0, 9), (0, 6), (0, 4)]
W = np.geomspace(0.1, 10, 15)


def spot(xy, height, x, y):
    return height * np.exp(-((xy[0] - x) ** 2 + (xy[1] - y) ** 2) / 4)


def circuit(w, ohms, farads):
    return ohms / (1 + 1j * w * ohms * farads)


def line(t, start, slope):
    return start + slope * t


def noise(*shape, seed=0):
    return np.random.default_rng(seed).normal(0, 0.05, shape)


def fit(*arguments, **options):
    return sf.fit(*arguments, **{"seed": 0, "device": "cpu", "evaluate": "vectorized"} | options)


@pytest.mark.parametrize("evaluate", ["compiled", "python", "vectorized"])
def test_an_image_is_one_curve(evaluate):
    image, sigma = spot(GRID, 3, 4, 2) + noise(5, 7), np.linspace(1, 2, 7)
    image[1, 2] = np.nan
    result, kept = fit(spot, GRID, image, SPOT_BOX, sigma, evaluate=evaluate), ~np.isnan(image)
    known = {"model": spot, "start": (3, 4, 2), "sigma": np.tile(sigma, (5, 1))[kept]}
    assert_as_scipy(result.x, result.cov, image[kept], GRID[:, kept], **known)
    assert result.dof == 31


def test_images_with_their_own_grids_and_errors():
    grids, sigma = GRID + np.arange(3)[:, None, None, None] / 4, 1 + abs(noise(3, 5, 7, seed=1)) * 9
    images = np.asfortranarray([spot(grid, 3, 4, 2) for grid in grids] + noise(3, 5, 7))
    result = fit(spot, sf.PerProblem(grids), images, SPOT_BOX, sf.PerProblem(sigma), evaluate="python")
    known = {"model": spot, "start": (3, 4, 2), "sigma": sigma[2].ravel()}
    assert_as_scipy(result.x[2], result.cov[2], images[2].ravel(), grids[2].reshape(2, -1), **known)


def test_a_model_of_two_channels_and_a_batch_of_two():
    def both(t, a, k, c):
        return np.array([decay(t, a, k, c), decay(t, c, k, 0)])

    y = both(T, 3, 1.3, 0.4) + noise(2, 2, 24)
    result = fit(both, T, y, BOX, evaluate="python")
    assert result.x.shape == (2, 3)
    assert_as_scipy(result.x[1], result.cov[1], y[1].ravel(), model=lambda t, *p: both(t, *p).ravel())
    assert fit(decay, T, y, BOX).x.shape == (2, 2, 3)


@pytest.mark.parametrize(
    ("evaluate", "sigma", "batch"), [("compiled", 0.5, (2,)), ("python", 1 + 3j, ()), ("vectorized", 1 + 3j, (2,))]
)
def test_complex_curves(evaluate, sigma, batch):
    z = circuit(W, 2, 0.5) + noise(*batch, 15) + 1j * noise(*batch, 15, seed=1)
    z[..., 3] = np.nan  # whose imaginary part is 0
    result = fit(circuit, W, z, [(0.1, 9), (0.01, 5)], sigma, evaluate=evaluate)
    last, w = (-1,) * len(batch), np.delete(W, 3)
    z, errors = np.delete(z[last], 3), np.repeat([np.real(sigma), np.imag(sigma) or sigma], 14)

    def parts(w, *params):
        return np.r_[circuit(w, *params).real, circuit(w, *params).imag]

    assert_as_scipy(result.x[last], result.cov[last], np.r_[z.real, z.imag], w, parts, (2, 0.5), sigma=errors)


@pytest.mark.parametrize("form", ["single", "batch", "own"])
def test_a_missing_x_is_a_missing_point(form):
    t, y = np.where(np.arange(24) == 5, np.nan, T), noisy(2)
    y[:, 5] = 99
    given = {"single": (t, y[1]), "batch": (t, y), "own": (sf.PerProblem([T, t]), y)}[form]
    result, place = fit(decay, *given, BOX), () if form == "single" else 1
    assert_as_scipy(result.x[place], result.cov[place], np.delete(y[1], 5), np.delete(T, 5))


@pytest.mark.parametrize(
    ("times", "unit", "expected"),
    [
        (np.array([0, 2, "NaT", 6], "timedelta64[h]"), "as hours", (1, 0.5)),
        (np.array([10, 12, "NaT", 16], "timedelta64[D]") + np.datetime64(0, "D"), "days since 1970", (-4, 0.5)),
        ([datetime.date(1970, 1, day) if day else None for day in (1, 3, 0, 7)], "days since 1970", (1, 0.5)),
    ],
)
def test_times_are_counted_in_a_stated_unit(times, unit, expected):
    with pytest.warns(UserWarning, match=unit):
        result = fit(line, times, [1, 2, 77, 4], [(-9, 9)] * 2)
    np.testing.assert_allclose(result.x, expected)


@pytest.mark.parametrize("options", [{}, {"loss": "huber"}, {"method": "pso", "max_iters": 9, "runs": 2}])
def test_masked_and_empty_curves_are_never_evaluated(options):
    y, mask, seen = noisy(2, 3), np.array([[False, True, True], [True, False, True]]), set()
    y[1, 2] = np.nan
    t = T + 1e-9 * np.arange(6).reshape(2, 3, 1)

    def watched(t, *params):
        seen.add(round(t[0] * 1e9))
        return decay(t, *params)

    result = fit(watched, sf.PerProblem(t), y, BOX, mask=mask, evaluate="python", chunk_size=1, **options)
    assert seen == {1, 2, 3}
    left_out = [[True, False, False], [False, True, True]]
    for marks in (np.isnan(result.x).all(-1), np.isnan(result.rss), result.nfev == 0, result.status == "skipped"):
        np.testing.assert_array_equal(marks, left_out)
    np.testing.assert_array_equal(~result.success, left_out)


@pytest.mark.parametrize("driver", ["fused", "staged"])
def test_a_mask_leaves_the_other_rows_as_they_were(device, driver):
    y, mask = noisy(1200), np.arange(1200) % 3 == 1
    options = {"device": device, "evaluate": "compiled", "driver": driver, "chunk_size": 500}
    whole, masked = fit(decay, T, y, BOX, **options), fit(decay, T, y, BOX, mask=mask, **options)
    np.testing.assert_array_equal(masked.x, np.where(mask[:, None], whole.x, np.nan))
    np.testing.assert_array_equal(masked.nfev, whole.nfev * mask)


def test_a_masked_fit_resumes_and_starts_another(tmp_path):
    y, mask = noisy(3), np.array([False, True, True])
    fit(decay, T, y, BOX, mask=mask, max_iters=2, checkpoint=tmp_path / "fit")
    resumed = fit(decay, T, y, BOX, mask=mask, max_iters=9, checkpoint=tmp_path / "fit")
    assert resumed == fit(decay, T, y, BOX, mask=mask, max_iters=9)
    with pytest.raises(ValueError, match="differs in mask"):
        fit(decay, T, y, BOX, mask=~mask, max_iters=9, checkpoint=tmp_path / "fit")
    again = fit(decay, T, y, BOX, mask=mask, x0=sf.PerProblem(resumed.x), max_evals=1)
    np.testing.assert_array_equal(again.x, resumed.x)
    assert not fit(decay, T, y, BOX, mask=np.zeros(3, bool)).nfev.any()


def test_dim_by_number():
    y = noisy(2, 3)
    assert fit(decay, T, np.moveaxis(y, -1, 0), BOX, dim=0) == fit(decay, T, y, BOX)


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        (noisy(), {"mask": True}, "one curve"),
        (noisy(2), {"mask": [True] * 3}, r"the batch's, \(2,\)"),
        (noisy(2), {"mask": [0.5, 1]}, "True for the curves"),
        (noisy(2), {"dim": "time"}, "dim must name axes"),
        (noisy(5).T, {}, "name it with dim="),
        (noisy(), {"sigma": 1j}, "sigma is complex"),
    ],
)
def test_bad_arguments(y, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        fit(decay, T, y, BOX, **options)
