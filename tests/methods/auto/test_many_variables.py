"""How the default method divides a tight budget between basin hopping and a large diagonal CMA-ES."""

import numpy as np

import swarmfuse as sf

DIM = 200
SHIFT = np.random.default_rng(2).uniform(-3, 3, DIM)


def rippled_bowl(x):
    z = x - SHIFT
    return np.sum(z**2 + 10 * (1 - np.cos(2 * np.pi * z)))


def test_basins_on_a_trend_get_a_large_population(quick_device):
    """Each variable in a wrong basin adds about 1. Hopping, or a small population, leaves most of them there."""
    assert sf.minimize(rippled_bowl, [(-5, 5)] * DIM, max_evals=400_000, seed=0, device=quick_device).fun < 50


def test_hops_from_the_incumbent_mend_what_a_population_on_a_trend_left():
    """With only one chain at the incumbent, about 20 variables stay in a wrong basin."""
    options = {"max_evals": 400_000, "device": "cpu"}
    found = [sf.minimize(rippled_bowl, [(-5, 5)] * DIM, seed=seed, **options).x for seed in range(5)]
    assert np.mean(np.count_nonzero(abs(np.array(found) - SHIFT) > 0.5, axis=1)) < 15
