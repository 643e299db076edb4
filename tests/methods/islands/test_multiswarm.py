"""MPSO and MPSO-MCS, followed iteration by iteration by a NumPy twin."""

import numpy as np
import pytest

import swarmfuse as sf
from tests.methods.islands.multiswarm_twin import follow

OFTEN = {"exchange_interval": 6, "crossover_interval": 8, "unhealthy_iterations": 3}


@pytest.mark.parametrize(
    "options",
    [
        {"swarms": 3, "migrants": 2},
        {"swarms": 6, "migrants": 2, "topology": "star"},  # fewer migrants than outer swarms: they give in turn
        {"swarms": 3, "migrants": 5, "topology": "star", "crossover": "own", "mutation": True},
    ],
)
def test_swarms_match_the_twin(options):
    _, twin = follow(sf.MultiSwarm(13, **OFTEN, **options), 40, device="cpu")
    assert twin.exchanges >= 6


@pytest.mark.parametrize("driver", ["fused", "staged"])
def test_mpso_mcs_matches_the_twin(driver):
    method = sf.MultiSwarm(33, swarms=3, migrants=4, crossover="next", mutation=True, **OFTEN)
    _, twin = follow(method, 40, device="cpu", driver=driver)
    assert twin.mutations > 20


def test_an_exchange_spreads_one_swarms_discovery_round_the_ring():
    seen = []

    def needle(x):
        seen.append(x.reshape(4, 8, 3))
        return np.where(np.abs(x - 0.5).max(axis=1) < 0.01, 0.0, 1.0)

    method = sf.MultiSwarm(8, swarms=4, exchange_interval=60)
    sf.minimize(needle, [(-9, 9)] * 3, method=method, x0=[0.5] * 3, max_iters=240, evaluate="vectorized", seed=0)
    for reached in range(1, 5):
        nearest = np.abs(seen[60 * reached] - 0.5).max(axis=2).min(axis=1)
        assert (nearest < 0.1).tolist() == [k < reached for k in range(4)]


def test_the_preset_solves_rastrigin_and_counts_its_mutations():
    rastrigin = sf.functions.rastrigin
    result = sf.minimize(rastrigin, rastrigin.bounds(5), method="mpso-mcs", max_iters=1600, seed=0)
    assert result.fun < 1e-8
    assert 0.9 * 8 * 100 < result.mutations <= 8 * 100  # at most one in 16 iterations for each of 8 swarms


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"swarms": 0}, ValueError, "swarms must be at least 1"),
        ({"population": 8, "migrants": 9}, ValueError, "migrants must be at most 8"),
        ({"topology": "global"}, ValueError, "'ring', 'star'"),
        ({"crossover": True}, ValueError, "'own', 'next'"),
        ({"exchange_interval": 0}, ValueError, "exchange_interval must be at least 1"),
        ({"mutation": 0.4}, TypeError, "mutation must be True or False"),
    ],
)
def test_bad_options_are_refused(options, error, words):
    with pytest.raises(error, match=words):
        sf.MultiSwarm(**options)
