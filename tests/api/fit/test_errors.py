"""Values and errors where the normal equations are not enough: far from 0, and under equality constraints."""

import numpy as np
import pytest
from scipy import optimize, stats

import swarmfuse as sf
from tests.api.fit.curves import BOX, T, decay, noisy

U = np.linspace(-1, 1, 100)
BOTH = pytest.mark.parametrize("evaluate", ["compiled", "python"])


def noise(*shape):
    return np.random.default_rng(7).normal(0, 0.05, shape)


def linear_fit(columns, y):
    """The coefficients, their covariance and the residual sum, for well-conditioned columns."""
    design = np.column_stack(columns)
    coefficients, (rss,), *_ = np.linalg.lstsq(design, y)
    return coefficients, np.linalg.inv(design.T @ design) * rss / (len(y) - len(columns)), rss


def line(x, intercept, slope):
    return intercept + slope * x


def cubic(x, a, b, c, d):
    return a + b * x + c * x**2 + d * x**3


def test_lines_on_a_unix_clock(device):
    check_lines_on_a_unix_clock(evaluate="compiled", device=device)


@pytest.mark.parametrize("evaluate", ["python", "vectorized"])
def test_lines_on_a_unix_clock_in_python(evaluate):
    check_lines_on_a_unix_clock(evaluate=evaluate)


def check_lines_on_a_unix_clock(**options):
    y = 21 + 1.5 * U + noise(3, 100)
    options |= {"mask": np.array([True, False, True]), "seed": 0}
    result = sf.fit(line, 1.9e9 + 150 * U, y, [(-1e9, 1e9), (-1, 1)], **options)
    (_, slope), cov, rss = linear_fit([U**0, 150 * U], y[2])
    error, t = np.sqrt(cov[1, 1]), stats.t.ppf(0.975, 98)
    assert result.rss[2] == pytest.approx(rss, rel=1e-6)
    assert result.params["slope"][2] == pytest.approx(slope, abs=0.01 * error)
    np.testing.assert_allclose(result.stderr[2], [1.9e9 * error, error], rtol=1e-3)
    np.testing.assert_allclose(result.interval()[2, 1] - slope, [-t * error, t * error], rtol=0.01)
    value, _, high = result.predict(1.9e9 + 150 * U)
    np.testing.assert_allclose((high - value)[2], t * np.sqrt(cov[0, 0] + cov[1, 1] * (150 * U) ** 2), rtol=0.01)


@BOTH
def test_a_cubic_on_day_numbers(evaluate):
    y = 4 + U + 2 * U**3 + noise(100)
    bounds = [(-1e13, 1e13), (-1e7, 1e7), (-10, 10), (-1e-5, 1e-5)]
    _, cov, rss = linear_fit([U**k for k in range(4)], y)
    for seed in range(3 if evaluate == "compiled" else 1):
        result = sf.fit(cubic, 741000 + 200 * U, y, bounds, evaluate=evaluate, seed=seed)
        assert result.converged
        assert result.rss == pytest.approx(rss, rel=5e-4)  # the model's own rounding
        assert result.stderr[3] == pytest.approx(np.sqrt(cov[3, 3]) / 200**3, rel=0.01)


@BOTH
def test_an_ill_conditioned_fit_that_ends_on_a_bound(evaluate):
    y = 21 + 1.5 * U + noise(100)
    result = sf.fit(line, 1.9e9 + 150 * U, y, [(-1e9, 1e9), (-1, 0.009)], evaluate=evaluate, seed=0)
    assert result.at_bound.tolist() == [False, True]
    assert result.converged
    assert result.rss == pytest.approx(100 * np.var(y - 0.009 * 150 * U), rel=1e-6)
    assert result.stderr[1] == pytest.approx(np.sqrt(result.rss / 98 / np.sum((150 * U) ** 2)), rel=1e-3)


@BOTH
@pytest.mark.parametrize(
    "model", [lambda t, a, k, b: a * b * np.exp(-k * t), lambda t, k, a, b: a * np.exp(-k * b * t)], ids=["ab", "kb"]
)
def test_parameters_that_only_act_together_stay_undetermined(model, evaluate):
    result = sf.fit(model, T, noisy(), [(0.1, 5)] * 3, evaluate=evaluate, seed=0)
    x, cov = optimize.curve_fit(lambda t, a, k: a * np.exp(-k * t), T, noisy(), (3, 1))
    alone = np.argmin(np.abs(x - result.x[1]))
    np.testing.assert_allclose(result.stderr, [np.inf, np.sqrt(cov[alone, alone] * 22 / 21), np.inf], rtol=0.01)


@BOTH
def test_shares_that_sum_to_one_and_a_scale_that_needs_them_to(evaluate):
    first, second = 1 + U, 1 + 1.2 * U**2
    y = 3 * (0.4 * first + 0.6 * second) + noise(100)
    (scale, share), cov = optimize.curve_fit(lambda x, s, p: s * (p * first + (1 - p) * second), U, y, (3, 0.4))
    errors = np.sqrt(np.diag(cov))
    twice = optimize.LinearConstraint([[0, 1, 1], [0, 2, 2], [1, 0, 0]], [1, 2, 0], [1, 2, 8])

    def mixture(x, scale, p, q):
        return scale * (p * (1 + x) + q * (1 + 1.2 * x**2))

    result = sf.fit(mixture, U, y, [(0, 9), (0, 1), (0, 1)], constraints=twice, evaluate=evaluate, seed=0)
    np.testing.assert_allclose(result.x, [scale, share, 1 - share], rtol=1e-5)
    np.testing.assert_allclose(result.stderr, errors[[0, 1, 1]], rtol=1e-3)
    assert (result.dof, result.varied, result.correlation[1, 2]) == (98, 2, pytest.approx(-1))
    if evaluate == "compiled":
        plain = sf.fit(lambda x, s, p: mixture(x, s, p, 1 - p), U, y, [(0, 9), (0, 1)], evaluate="python", seed=0)
        assert result.aic == pytest.approx(plain.aic)
        np.testing.assert_allclose(result.interval()[:2], plain.interval(), rtol=0, atol=0.02 * errors.min())
        np.testing.assert_allclose(result.predict(U), plain.predict(U), rtol=1e-4)


def test_a_curved_equality():
    result = sf.fit(decay, T, noisy(), BOX, constraints=sf.Equal(lambda p: p[0] * p[1] - 3.9), seed=0)
    (a, c), cov = optimize.curve_fit(lambda t, a, c: decay(t, a, 3.9 / a, c), T, noisy(), (3, 0.4))
    errors = np.sqrt(np.diag(cov))
    np.testing.assert_allclose(result.x, [a, 3.9 / a, c], rtol=1e-4)
    np.testing.assert_allclose(result.stderr, [errors[0], errors[0] * 3.9 / a**2, errors[1]], rtol=1e-3)


def test_huge_terms_that_cancel_are_no_convergence():
    """Picoamperes over milliseconds, from the start that SciPy would take."""
    t, y = T * 1e-3, noisy() * 1e-12
    best = sf.fit(decay, t, y, x0=[3e-12, 1e3, 4e-13], seed=0, device="cpu")
    lost = [sf.fit(decay, t, y, x0=[1, 1, 1], seed=seed, device="cpu") for seed in range(6)]
    lost = [result for result in lost if result.rss > 2 * best.rss]
    assert best.converged
    assert not any(result.converged for result in lost)
    assert any("order of magnitude" in result.message for result in lost)
