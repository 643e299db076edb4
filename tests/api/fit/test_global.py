"""The defaults find the best fit from the box alone."""

import numpy as np
import pytest
from scipy.optimize import least_squares

import swarmfuse as sf
from tests.corpus import batches, strd


@pytest.mark.skipif(not strd.NAMES, reason=f"{strd.FOLDER} is missing")
@pytest.mark.parametrize("name", strd.NAMES)
@pytest.mark.parametrize("bounded", [True, False])
def test_nist(name, bounded):
    problem = strd.load(name)
    given = {"bounds": problem.bounds} if bounded else {"x0": problem.starts[0]}
    for seed in range(3):
        result = sf.fit(problem.model, problem.x, problem.y, **given, seed=seed, evaluate="compiled")
        assert strd.is_certified(problem, result.rss)
        assert result.converged
        # Lanczos1's residuals are rounding errors, and its standard errors are in proportion to them.
        assert abs(strd.stderr_errors(problem, result)).max() < (0.05 if name == "Lanczos1" else 1e-4)


def residuals(batch, params):
    return ((batch.model(batch.t, *params.T[:, :, None]) - batch.y) ** 2).sum(axis=1)


def test_oscillations_of_unknown_frequency():
    batch = batches.oscillations(1000)
    result = sf.fit(batch.model, batch.t, batch.y, batch.bounds, seed=0, device="cpu")
    assert (residuals(batch, result.x) <= residuals(batch, batch.truth)).mean() >= 0.995


def test_decays_end_early_at_the_best_fit():
    batch = batches.decays(2000)
    result = sf.fit(batch.model, batch.t, batch.y, batch.bounds, seed=0, device="cpu")
    for y, truth, rss in zip(batch.y[:50], batch.truth, residuals(batch, result.x), strict=False):
        local = least_squares(lambda params, y=y: batch.model(batch.t, *params) - y, truth, bounds=(0, 5))
        assert rss <= 2 * local.cost * (1 + 1e-6)
    assert result.nfev.mean() < 200


def test_starts_that_lose_a_narrow_peak_do_not_outvote_those_that_find_it():
    def peak(x, height, centre, width):
        return height * np.exp(-(((x - centre) / width) ** 2))

    x, rng = np.linspace(0, 100, 200), np.random.default_rng(0)
    centres = rng.uniform(5, 95, 1000)
    y = peak(x, 3, centres[:, None], 1) + rng.normal(-0.1, 0.1, (1000, 200))
    result = sf.fit(peak, x, y, [(0, 10), (0, 100), (0.5, 3)], seed=0, device="cpu")
    assert (abs(result.x[:, 1] - centres) < 0.5).mean() >= 0.99


def test_a_parameter_without_a_slope():
    x = np.arange(100.0)
    y = np.where(x < 37.5, 1, 3) + np.random.default_rng(0).normal(0, 0.2, 100)
    result = sf.fit(lambda x, a, b, edge: np.where(x < edge, a, b), x, y, [(-9, 9), (-9, 9), (0, 100)], seed=0)
    assert 37 < result.x[2] <= 38
    np.testing.assert_allclose(result.x[:2], (y[:38].mean(), y[38:].mean()))
