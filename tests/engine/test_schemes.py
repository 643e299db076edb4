"""Schemes are kept between calls."""

import swarmfuse as sf
from tests.objectives import BOX, bowl, shape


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
