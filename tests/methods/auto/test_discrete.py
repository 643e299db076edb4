"""The default method on permutations and bits: its schedule of restarts, and when it claims convergence."""

from types import SimpleNamespace

import numpy as np
import pytest

import swarmfuse as sf
from swarmfuse._engine.run import pace
from swarmfuse._methods.auto.discrete import DiscreteKind
from tests.state import field, start, step


def makespan(order, times):
    end = np.zeros(len(times))
    for job in order:
        end[0] += times[0, job]
        for machine in range(1, len(times)):
            end[machine] = max(end[machine], end[machine - 1]) + times[machine, job]
    return end[-1]


def ta001():
    """Taillard's first flow shop. Its least makespan is 1278, and very many orders have 1297."""
    draws = [873654221 * pow(16807, k, 2147483647) % 2147483647 for k in range(1, 101)]
    return makespan, sf.Permutation(20), (1 + np.floor(np.reshape(draws, (5, 20)) / 2147483647 * 99),)


def test_ties_on_a_plateau_do_not_end_the_search_early():
    runs = sf.minimize(*ta001(), runs=4, seed=0, device="cpu").runs
    assert runs.fun.tolist() == [1278] * 4
    assert "converged" in runs.status


def test_a_flat_objective_converges_only_where_every_point_could_have_been_tried():
    def needle(x):
        return -1.0 * (np.sum(x) == 0)

    small, large = (sf.minimize(needle, sf.Bits(n), seed=0, device="cpu") for n in (10, 50))
    assert (small.fun, small.status) == (-1, "converged")
    assert (large.status, large.agreed) == ("max_evals", 0)


def test_restarts_double_with_the_ga_between_them():
    swarms, lengths, kinds = start(*ta001(), device="cpu"), set(), set()
    for _ in range(150):
        step(swarms, 100)
        kinds.add(field(swarms, "discrete_kind"))
        lengths.add(field(swarms, "annealing_length"))
    assert kinds == {DiscreteKind.ANNEALING, DiscreteKind.GA}
    assert sorted(lengths)[:4] == [3200, 6400, 12_800, 25_600]


@pytest.mark.parametrize("budget", [{"max_evals": 80_000, "max_iters": None}, {"max_iters": 2500}])
def test_the_last_restart_takes_the_rest_of_the_budget(budget):
    swarms = start(*ta001(), device="cpu", **budget)
    step(swarms, 7000)
    end = field(swarms, "evals") - field(swarms, "annealing_evals") + field(swarms, "annealing_length")
    assert field(swarms, "annealing_length") > 35_000
    assert 76_000 < end < 80_000


def test_a_budget_of_time_shortens_the_schedule(monkeypatch):
    swarms, clock = start(*ta001(), device="cpu", max_iters=None, max_time=5), iter([1.0, 2.0])
    monkeypatch.setattr(pace, "time", SimpleNamespace(monotonic=lambda: next(clock)))
    forecaster = pace.Pace(swarms.setup.settings, deadline=5.0)
    for _ in range(2):
        step(swarms, 50)
        swarms.job["evals_in_time"] = forecaster.forecast(swarms.heads["evals"])
    assert swarms.job["evals_in_time"] == pytest.approx(2000, rel=0.03)
    step(swarms)
    assert field(swarms, "annealing_length") == pytest.approx(2000, rel=0.04)
