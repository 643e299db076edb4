"""A large batch of a model with jumps."""

import numpy as np

import swarmfuse as sf
from tests.methods.auto.test_ties import POINTS, T, least_rss, pulse


def test_curves_that_ended_on_the_wrong_plateau_are_searched_again():
    """Most curves are masked, so that the batch is large and still quick. Their noise differs a hundredfold."""
    rng = np.random.default_rng(0)
    widths, sizes = rng.uniform(20, 60, (32, 32, 1)), 10 ** rng.uniform(-1, 0, (32, 32, 1))
    curves = sizes * (pulse(T, widths / 2 + 4, widths, 3, 1) + rng.normal(0, 0.2, (32, 32, POINTS)))
    mask = rng.random((32, 32)) < 0.2
    result = sf.fit(pulse, T, curves, [(0, POINTS), (1, POINTS), (-10, 10), (-10, 10)], mask=mask, seed=0, device="cpu")
    np.testing.assert_allclose(result.rss[mask], list(map(least_rss, curves[mask])), rtol=1e-3)
    np.testing.assert_array_equal(result.runs.x[:, :, 0], result.x)
    assert all("has jumps" in message for message in result.message[mask])
