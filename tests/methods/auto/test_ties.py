"""Restarts that reach one value at different places."""

import numpy as np

import swarmfuse as sf

POINTS = 120
T = np.arange(float(POINTS))


def pulse(t, centre, width, height, base):
    return base + height * (np.abs(t - centre) < width / 2)


def least_rss(y):
    """Over every pair of edges, from the sums of the points between them."""
    sums, (first, last) = np.r_[0, np.cumsum(y)], np.triu_indices(POINTS, 1)
    between, count = sums[last] - sums[first], last - first
    return y @ y - np.max(between**2 / count + (y.sum() - between) ** 2 / (POINTS - count))


def test_a_plateau_that_draws_most_restarts_does_not_end_a_fit():
    """A negative pulse with one edge beyond the data explains one of the two steps, wherever that edge lies."""
    rng = np.random.default_rng(0)
    widths = rng.uniform(20, 60, (80, 1))
    centres = widths / 2 + rng.uniform(2, 8, (80, 1))
    curves = pulse(T, centres, widths, 3, 1) + rng.normal(0, 0.2, (80, POINTS))
    result = sf.fit(pulse, T, curves, [(0, POINTS), (1, POINTS), (-10, 10), (-10, 10)], seed=0, device="cpu")
    np.testing.assert_allclose(result.rss, list(map(least_rss, curves)), rtol=1e-6)
