"""Schemes, bounds and tables are kept between calls."""

import numpy as np

import swarmfuse as sf
from tests.objectives import BOX, bowl, shape


def distance(x, centre):
    return np.sum((x - centre) ** 2)


def test_a_remembered_scheme_never_serves_other_options():
    def best(method):
        return sf.minimize(bowl, BOX, shape(), method=method, max_iters=5, seed=0, device="cpu").fun

    class Tuned(sf.PSO):
        inertia_now = 0.5

        def scheme(self, task):
            return sf.PSO(inertia=Tuned.inertia_now).scheme(task)

    slow, fast = best(sf.PSO(inertia=0.5)), best(sf.PSO(inertia=0.9))
    assert slow != fast
    assert best(Tuned()) == slow == best(sf.PSO(inertia=0.5))
    Tuned.inertia_now = 0.9
    assert best(Tuned()) == fast


def test_remembered_tables_never_serve_other_data_bounds_or_starts(quick_device):
    def best(bounds, centre, **options):
        fixed = {"method": sf.PSO(20), "seed": 0, "device": quick_device, "max_iters": 200}
        return sf.minimize(distance, bounds, (centre,), **(fixed | options)).x

    bounds, centre = np.array([[-1.0, 1.0], [-2.0, 2.0]]), np.array([0.5, 1.5])
    np.testing.assert_allclose(best(bounds, centre), [0.5, 1.5], atol=1e-4)
    centre[0] = -0.5
    np.testing.assert_allclose(best(bounds, centre), [-0.5, 1.5], atol=1e-4)
    for start in ([0.25, 0.75], [0.75, 0.25]):
        assert best(bounds, centre, x0=start, max_evals=1).tolist() == start
    bounds[1, 1] = 1.25
    np.testing.assert_allclose(best(bounds, centre), [-0.5, 1.25], atol=1e-4)
