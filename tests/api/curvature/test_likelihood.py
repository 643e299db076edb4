"""`errors=True`, against closed forms."""

import numpy as np
import pytest

import swarmfuse as sf
from swarmfuse._backends import open_device

SAMPLE = np.random.default_rng(0).normal(size=200)
QUICK = {"evaluate": "python", "errors": True, "seed": 0, "device": "cpu"}


def normal(x, sample):
    return np.sum(np.log(x[1]) + 0.5 * ((sample - x[0]) / x[1]) ** 2)


def at(fun, x, bounds, **options):
    """The errors at a known minimum."""
    return sf.minimize(fun, bounds, x0=x, max_evals=1, method="pso", **QUICK | options)


@pytest.mark.parametrize(("mean", "width"), [(0, 1), (1.9e9, 0.5), (3e-12, 1e-15), (-4, 1e12)])
def test_a_normal_sample_at_any_scale(mean, width):
    sample = mean + width * SAMPLE
    bounds = [(mean - 1e3 * width, mean + 1e3 * width), sf.Log(width / 1e6, width * 1e6)]
    result = at(lambda x: normal(x, sample), [sample.mean(), sample.std()], bounds)
    np.testing.assert_allclose(result.stderr, sample.std() / np.sqrt([200, 400]), rtol=1e-3)


def test_names_open_bounds_and_a_maximum():
    def likelihood(mean, width, held, count):
        return -normal([mean, width], SAMPLE) - (count - 2) ** 2

    bounds = {"mean": (-np.inf, np.inf), "width": (0, np.inf), "held": 3.0, "count": sf.Integer(0, 5)}
    result = sf.maximize(likelihood, bounds, x0={"mean": 1, "width": 2}, **QUICK)
    np.testing.assert_allclose(result.stderr, [*SAMPLE.std() / np.sqrt([200, 400]), 0, np.nan], rtol=1e-4)
    assert f"+/- {result.stderr[0]:.3g}" in repr(result)


def test_a_batch(device):
    samples = np.random.default_rng(1).normal(3, 2, (600, 30))
    samples[5] = np.nan
    if device.startswith("opencl") and not open_device(device).is_gpu:  # the same kernels, which PoCL runs slowly
        samples = samples[:4]
    result = sf.minimize_batch(normal, [(-9, 9), sf.Log(1e-3, 99)], samples, errors=True, seed=0, device=device)
    np.testing.assert_allclose(result.stderr, samples.std(axis=1, keepdims=True) / np.sqrt([30, 60]), rtol=1e-4)


def test_nearly_dependent_variables():
    t = 2000 + np.linspace(0, 1, 200)
    slope, intercept = np.polyfit(t - 2000, SAMPLE, 1)
    result = at(
        lambda x: 0.5 * np.sum((x[0] + x[1] * t - SAMPLE) ** 2), [intercept - 2000 * slope, slope], [(-1e5, 1e5)] * 2
    )
    np.testing.assert_allclose(
        result.cov, np.array([[np.mean(t**2), -t.mean()], [-t.mean(), 1]]) / (200 * t.var()), rtol=1e-4
    )


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e-9, 0), (1e9, 0), (1, 1e7)])
def test_a_curved_valley(scale, offset):
    result = at(lambda x: offset + scale * sf.functions.rosenbrock(x), [1, 1], [(-5, 5)] * 2)
    np.testing.assert_allclose(result.cov * scale, np.linalg.inv([[802, -400], [-400, 200]]), rtol=0.01)


@pytest.mark.parametrize("gap", [0, 1e-13, 1e-7])
def test_a_variable_at_a_bound_has_no_error_and_is_held(gap):
    result = at(lambda x: normal(x, SAMPLE), [1 + gap, np.sqrt(np.mean((SAMPLE - 1) ** 2))], [(1, 5), (0.1, 9)])
    assert result.at_bound.tolist() == [True, False]
    np.testing.assert_allclose(result.stderr, [np.nan, result.x[1] / 20], rtol=1e-4)


def test_a_minimum_close_to_a_bound_is_not_at_it():
    result = at(lambda x: normal(x, SAMPLE), [SAMPLE.mean(), SAMPLE.std()], [(SAMPLE.mean() - 1e-3, 5), (0.1, 9)])
    np.testing.assert_allclose(result.stderr, SAMPLE.std() / np.sqrt([200, 400]), rtol=1e-3)


@pytest.mark.parametrize("mean", [lambda a, b: a + b - 2, lambda a, b: a * b - 1])
def test_undetermined_variables_spoil_no_other(mean):
    centred = SAMPLE - SAMPLE.mean()
    result = at(lambda x: normal([mean(x[0], x[2]), x[1]], centred), [1, SAMPLE.std(), 1, 2], [(0.1, 9)] * 4)
    np.testing.assert_allclose(result.stderr, [np.inf, SAMPLE.std() / 20, np.inf, np.inf], rtol=1e-3)


@pytest.mark.parametrize(
    "fun",
    [
        lambda x: x[0] ** 2 - x[1] ** 2,
        lambda x: x[0] * x[1],
        lambda x: abs(x[0]) + x[1] ** 2,
        lambda x: x @ x + 3 * x[0] * x[1],
    ],
    ids=["saddle", "turned saddle", "kink", "indefinite"],
)
def test_no_smooth_minimum_has_no_errors(fun):
    with pytest.warns(RuntimeWarning, match="not positive definite"):
        assert np.isnan(at(fun, [0, 0], [(-1, 1)] * 2).cov).all()


def test_a_point_short_of_the_minimum_warns():
    with pytest.warns(RuntimeWarning, match="short of the minimum"):
        at(lambda x: normal(x, SAMPLE), [0.2, 1], [(-5, 5), (0.1, 9)])


def test_shares_of_a_multinomial():
    counts = np.array([20, 30, 50])
    shares = counts / 100
    result = at(lambda p: -counts @ np.log(p), shares, [(0, 1)] * 3, constraints=sf.Equal(lambda p: p.sum() - 1))
    np.testing.assert_allclose(result.cov, (np.diag(shares) - np.outer(shares, shares)) / 100, rtol=1e-4)


def test_the_curvature_of_a_constraint_counts():
    result = at(lambda x: -30 * x[0] - 40 * x[1], [0.6, 0.8], [(-2, 2)] * 2, constraints=sf.Equal(lambda x: x @ x - 1))
    np.testing.assert_allclose(result.stderr, np.array([0.8, 0.6]) / np.sqrt(50), rtol=1e-3)


def test_an_active_inequality_is_a_bound():
    limits = [lambda x: 1 - x[0], lambda x: x[1] - 5]
    result = at(lambda x: x @ x, [1, 0], [(-9, 9)] * 2, constraints=limits)
    np.testing.assert_allclose(result.stderr, [np.nan, np.sqrt(0.5)])


@pytest.mark.parametrize(
    ("bounds", "errors", "words"),
    [
        (sf.Bits(4), True, "all of these are discrete"),
        ([(0, 1)] * 201, True, "at most 200"),
        ([(0, 1)], "yes", "True or False"),
    ],
)
def test_bad_arguments(bounds, errors, words):
    with pytest.raises((TypeError, ValueError), match=words):
        sf.minimize(np.sum, bounds, errors=errors)
