"""Variables that have a start in place of a finite bound."""

import numpy as np
import pytest
from scipy import optimize

import swarmfuse as sf

FREE = (None, None)


def distance(x, best):
    return np.sum((x / best - 1) ** 2)


@pytest.mark.parametrize(
    ("x0", "best"),
    [(0, 3), (0, -2e6), (0, 1e-6), (1, -1e9), (1e12, 3e12), (1e-12, -3e-12), (1e-12, 5), (1e6, 0.5), (-1e150, 2e150)],
)
def test_the_optimum_is_found_at_any_scale(x0, best):
    best = best * np.array([1, 0.7])
    result = sf.minimize(distance, [FREE, (-np.inf, np.inf)], best, x0=[x0, x0], seed=0)
    assert result.converged
    np.testing.assert_allclose(result.x, best, rtol=1e-7)


@pytest.mark.parametrize("method", ["pso", "de", "ga", "cuckoo", "cmaes", "hybrid"])
def test_every_method_leaves_its_start_and_keeps_to_a_finite_bound(method):
    seen = []

    def fun(x):
        seen.append(x)
        return (x[:, 0] - 70) ** 2 + 100 * x[:, 1]

    options = {"evaluate": "vectorized", "max_evals": 20_000, "polish": True, "seed": 0}
    result = sf.minimize(fun, [FREE, (0.1, None)], x0=[1, 1], method=method, **options)
    np.testing.assert_allclose(result.x, [70, 0.1], rtol=1e-4)
    assert np.isfinite(points := np.vstack(seen)).all()
    assert points[:, 1].min() >= 0.1
    assert [1, 1] in points.tolist()


@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_active_bounds_are_met_exactly_near_the_start_and_far_from_it(device, dtype):
    bounds = [(0, None), (None, 1000.0), sf.Log(0.125, None), sf.Log(0, np.inf)]
    fun = lambda x: x[0] - x[1] / 1000 + x[2] + np.log(x[3] / 1e-9) ** 2  # noqa: E731
    result = sf.minimize(fun, bounds, x0=[1, 1, 1, 1], seed=0, dtype=dtype, device=device, evaluate="compiled")
    np.testing.assert_allclose(result.x[:3], [0, 1000, 0.125], atol=1e-13 if dtype == "float64" else 1e-3)
    assert result.x[3] == pytest.approx(1e-9, rel=1e-2)
    assert result.x[1] <= 1000
    assert result.x[2] >= 0.125


def test_each_problem_spreads_from_its_own_start():
    best = np.array([[2e-30, 1e-30], [5.0, -4.0], [3e40, 1e41]])
    starts = sf.PerProblem(np.abs(best[:, ::-1]))
    result = sf.minimize_batch(distance, [FREE] * 2, best, x0=starts, seed=0, runs=2, chunk_size=2)
    np.testing.assert_allclose(result.x, best, rtol=1e-7)
    bounds = sf.PerProblem([[(0, np.inf), (0, 1e-29)], [(1, 3), (-np.inf, 5)], [(0, np.inf), (1e40, np.inf)]])
    starts.array[1, 0] = 2
    result = sf.minimize_batch(distance, bounds, best, x0=starts, seed=0)
    np.testing.assert_allclose(result.x, [best[0], [3, -4], best[2]], rtol=1e-6)


def test_an_objective_without_a_minimum_is_not_called_converged():
    result = sf.minimize(lambda x: x[0] + x[1] ** 2, [FREE] * 2, x0=[1, 1], seed=0)
    assert (result.status, result.converged, result.success) == ("diverged", False, False)
    assert "infinite bound" in result.message


@pytest.mark.parametrize("evaluate", ["compiled", "python"])
def test_a_fit_far_from_its_start_has_scipys_values_and_errors(evaluate):
    def decay(t, height, rate, offset):
        return height * np.exp(-rate * t) + offset

    t = np.linspace(0, 400, 40)
    y = decay(t, 5e3, 0.01, -70) + np.random.default_rng(0).normal(0, 5, len(t))
    expected, cov = optimize.curve_fit(decay, t, y, [5e3, 0.01, -70])
    result = sf.fit(decay, t, y, [(0, None), sf.Log(None, None), FREE], x0=[1, 1, 0], seed=0, evaluate=evaluate)
    np.testing.assert_allclose(result.x, expected, rtol=1e-5)
    np.testing.assert_allclose(result.stderr, np.sqrt(cov.diagonal()), rtol=1e-3)


def test_scipys_minimize_needs_no_bounds():
    result = optimize.minimize(optimize.rosen, [-1.2, 1], method=sf.scipy.method, options={"seed": 0})
    np.testing.assert_allclose(result.x, 1, rtol=1e-7)


@pytest.mark.parametrize(
    ("variable", "x0", "words"),
    [
        (FREE, np.inf, "outside its bounds"),
        (FREE, np.nan, "outside its bounds"),
        (sf.Log(None, 1), 0, "outside its bounds"),
        ((np.inf, np.inf), 1, "low bound of variable 0 must be finite"),
        (FREE, 1e308, "too large for float64"),
    ],
)
def test_a_bad_start_is_refused(variable, x0, words):
    with pytest.raises(ValueError, match=words):
        sf.minimize(np.sum, [variable], x0=[x0])
