"""Any number of points, and their results in any order."""

import copy
import heapq

import numpy as np
import pytest

import swarmfuse as sf
from tests.engine.host.hill_climber import HillClimber
from tests.objectives import BOX, CENTRE, same_bits
from tests.registry import METHODS

EVERY = {name: make(20) for name, make in METHODS.items()} | {"host": HillClimber()}
CPU = {"seed": 5, "device": "cpu"}
PSO = {"method": sf.PSO(20), **CPU}


def values(points):
    return np.sum((np.asarray(points) - CENTRE) ** 2, axis=-1)


def on_workers(optimizer, workers, fun=values):
    """Evaluate with uneven run times, on a clock of our own. Gives the points, and the time that they took."""
    rng, running, now, seen = np.random.default_rng(0), [], 0.0, []
    while not optimizer.done:
        for x in optimizer.ask(workers - len(running)):
            seen.append(x)
            heapq.heappush(running, (now + rng.lognormal(-0.28, 0.75), len(seen) - 1))  # 1 on average
        now, number = heapq.heappop(running)
        optimizer.tell([fun(seen[number])], [seen[number]])
    return np.array(seen), now


@pytest.mark.parametrize("name", EVERY)
def test_every_method_keeps_workers_busy_and_learns(name):
    optimizer = sf.Optimizer(BOX, EVERY[name], max_evals=700, **CPU)
    seen, time = on_workers(optimizer, 16)
    result = optimizer.result
    assert (result.nfev, result.fun, result.status) == (len(seen), values(seen).min(), "max_evals")
    assert len(np.unique(seen, axis=0)) == len(seen) <= 700
    assert np.abs(seen).max() <= 5
    assert len(seen) / 16 / time > 0.8
    assert result.fun < 0.4  # of random points, 700 come within 0.8 on average


@pytest.mark.parametrize("name", EVERY)
def test_earlier_results_are_a_warm_start(name):
    rng = np.random.default_rng(0)
    earlier = CENTRE + 0.01 * rng.normal(size=(60, 3))
    warm, cold = (sf.Optimizer(BOX, EVERY[name], max_evals=700, **CPU) for _ in range(2))
    warm.tell(values(earlier), earlier)
    assert (warm.result.nfev, warm.result.fun, warm.result.success) == (0, values(earlier).min(), True)
    nearest = []
    for optimizer in (warm, cold):
        seen = []
        while len(seen) < 50:
            seen += list(points := optimizer.ask())
            optimizer.tell(values(points))
        nearest.append(values(seen[:50]).min())
    assert nearest[0] < max(nearest[1], 1e-16)  # models solve a bowl either way
    assert warm.result.fun <= values(earlier).min()


@pytest.mark.parametrize("method", ["auto", sf.PSO(20)], ids=["auto", "pso"])
def test_the_order_and_rounding_within_a_step_change_nothing(method):
    plain, shuffled = (sf.Optimizer(BOX, method, max_evals=5000, max_iters=12, **CPU) for _ in range(2))
    while not plain.done:
        plain.tell(values(plain.ask()))
        points = shuffled.ask()
        for x in points[np.random.default_rng(0).permutation(len(points))]:
            shuffled.tell(values(x), x * (1 - 1e-12))
    same_bits(plain.result, shuffled.result)


@pytest.mark.parametrize(
    "method", [sf.PSO(20), sf.MultiSwarm(10, swarms=3), HillClimber()], ids=["pso", "mpso", "host"]
)
def test_each_run_spends_its_budget_in_whatever_order(method):
    for seed in range(12):
        optimizer, rng, running = (
            sf.Optimizer(BOX, method, runs=2, max_evals=50, **CPU),
            np.random.default_rng(seed),
            [],
        )
        told = 0
        while not optimizer.done:
            running = rng.permutation([*running, *optimizer.ask(3 + seed - len(running))])
            some, running = np.split(running, [rng.integers(1, 4)])
            optimizer.tell(values(some), some)
            told += len(some)
        assert (optimizer.result.runs.nfev.tolist(), told) == ([50, 50], 100)


def test_a_result_counts_at_once_and_ask_gives_the_rest():
    optimizer = sf.Optimizer(BOX, **PSO)
    first, second = optimizer.ask(3), optimizer.ask(2)
    optimizer.tell([7.0], second[1:])
    assert (optimizer.result.nfev, optimizer.result.fun) == (1, 7.0)
    np.testing.assert_array_equal(optimizer.ask(), [*first, second[0]])
    third = optimizer.ask(2)
    optimizer.tell([9.0, 3.0])
    np.testing.assert_array_equal(optimizer.result.x, third[1])


def test_points_that_are_told_in_place_of_those_asked_use_up_the_budget():
    optimizer = sf.Optimizer(BOX, max_evals=50, **PSO)
    for _ in range(10):
        points = optimizer.ask(5).round(2)
        optimizer.tell(values(points), points)
    assert (optimizer.done, optimizer.result.nfev) == (True, 50)


def test_constraints_names_and_a_table_as_a_warm_start():
    bounds = {"a": (-5, 5), "b": (-5, 5), "kind": sf.Choice(["x", "y"])}
    options = {"constraints": sf.Returned(1), "max_evals": 400, "history": True, "method": HillClimber(), **CPU}
    first, second = (sf.Optimizer(bounds, **options) for _ in range(2))
    while not first.done:
        points = first.ask(3)[::-1]
        costs = [p["a"] ** 2 + p["b"] ** 2 + (p["kind"] == "y") for p in points]
        first.tell(costs, points, [[1 - p["a"]] for p in points])
    assert first.result.params == {"a": pytest.approx(1, abs=0.05), "b": pytest.approx(0, abs=0.2), "kind": "x"}
    table = first.result.evaluations
    np.testing.assert_array_equal(table.constraints[:, 0], 1 - table.params["a"])
    for _ in range(2):  # a program that is started again tells them again
        second.tell(table.fun, table.x, table.constraints)
    assert (second.result.params, len(second.result.evaluations.x)) == (first.result.params, 400)


def test_a_front_has_every_result():
    def pair(x):
        return x[0], 1 - x[0]  # no point dominates another

    optimizer = sf.Optimizer([(0, 1)] * 2, objectives=2, points=40, max_evals=37, seed=0)
    seen, _ = on_workers(optimizer, 8, pair)
    assert sorted(optimizer.result.x[:, 0]) == sorted(seen[:, 0])
    optimizer = sf.Optimizer([(0, 1)] * 2, objectives=2, points=40, max_evals=2000, seed=0)
    on_workers(optimizer, 50, lambda x: (x[0], 1 - x[0] + x[1]))
    assert optimizer.result.x[:, 1].mean() < 0.01


@pytest.mark.parametrize("method", [sf.PSO(20), HillClimber()], ids=["pso", "host"])
@pytest.mark.parametrize("out", [3, 30])
def test_a_resumed_or_copied_optimizer_knows_what_is_out(method, out, tmp_path):
    options = {"method": method, "max_evals": 90, "checkpoint": tmp_path / "state", **CPU}
    first = sf.Optimizer(BOX, **options)
    points = first.ask(out + 2)
    first.tell(values(points[-2:]), points[-2:])
    for other in (copy.deepcopy(first), sf.Optimizer(BOX, **options)):
        assert (other.result.nfev, other.result.fun) == (2, values(points[-2:]).min())
        np.testing.assert_array_equal(other.ask()[:out], points[:-2])
    other.tell(values(points[:-2]), points[:-2])
    while not other.done:
        other.tell(values(other.ask()))
    assert other.result.nfev == 90


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda o: o.ask(-1), "n must"),
        (lambda o: o.tell([1, 2], [{"a": 1, "b": 1}]), r"\(2,\) for 1 points"),
        (lambda o: o.tell([1], [{"a": 1}]), "no value for 'b'"),
        (lambda o: o.tell([1], [[9, 1]]), "points puts 'a' at 9.0, outside"),
        (lambda o: o.tell([1], [[1, 1.5]]), "'b' at 1.5, which is not one of its values"),
        (lambda o: o.tell([1], [[1, 1, 1]]), "points has 3 values"),
        (lambda o: o.tell([1], [[1, 1]], [[0]]), "Returned"),
    ],
)
def test_bad_input_is_refused_and_loses_nothing(call, words):
    optimizer = sf.Optimizer({"a": (0, 2), "b": sf.Integer(0, 3)}, HillClimber())
    points = optimizer.ask()
    with pytest.raises((TypeError, ValueError), match=words):
        call(optimizer)
    assert (optimizer.result.nfev, optimizer.ask()) == (0, points)
