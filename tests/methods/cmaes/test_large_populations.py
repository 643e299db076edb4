"""Large populations with a diagonal covariance, in CMA-ES itself and in the default method."""

import numpy as np
import pytest

import swarmfuse as sf

DIM = 120
SIGNS = np.random.default_rng(0).choice([-1.0, 1.0], DIM)


def egg_box(x, centre, ripple):
    z = x - centre
    return np.sum(z**2 + ripple * (1 - np.cos(2 * np.pi * z)))


def search(centre, ripple, **options):
    return sf.minimize(egg_box, [(-5, 5)] * DIM, (centre, np.array(ripple)), seed=0, device="cpu", **options)


@pytest.mark.parametrize("method", [sf.CMAES(1024, restarts=None), "auto"], ids=["cmaes", "auto"])
def test_a_minimum_near_the_bounds_is_not_mistaken_for_its_mirror_image(method):
    centre = SIGNS * np.linspace(2, 3.8, DIM)
    result = search(centre, 10.0, method=method, max_evals=600_000)
    assert np.sum(np.abs(result.x - centre) > 0.5) <= DIM // 10


@pytest.mark.parametrize("outside", [1, 10, DIM])
def test_a_minimum_on_the_bounds_is_still_reached(outside):
    centre = SIGNS * np.where(np.arange(DIM) < outside, 8.0, 1.0)
    result = search(centre, 0.0, method=sf.CMAES(1024, restarts=None), max_evals=600_000)
    np.testing.assert_allclose(result.x, np.clip(centre, -5, 5), atol=1e-5)
