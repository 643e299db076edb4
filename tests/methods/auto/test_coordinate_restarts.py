"""The portfolio's descents from the incumbent with one variable moved."""

import numpy as np

import swarmfuse as sf

BEST_Z = 420.968746


def chained_schwefel(points):
    """Each variable has its best basin far from its second best, and shifts those of the next variable."""
    z = points + 0.25 * np.pad(points[:, :-1] - BEST_Z, ((0, 0), (1, 0)))
    return np.sum(np.maximum(np.abs(z) - 500, 0) ** 2 / 10 - z * np.sin(np.sqrt(np.abs(z))), axis=1)


def test_variables_in_the_wrong_basin_are_mended():
    target = chained_schwefel(np.full((1, 10), BEST_Z))[0] + 1e-4
    for seed in range(3):
        options = {"evaluate": "vectorized", "max_evals": 100_000, "target": target, "seed": seed, "device": "cpu"}
        assert sf.minimize(chained_schwefel, [(-1000, 1000)] * 10, **options).status == "target"
