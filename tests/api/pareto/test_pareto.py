"""What `pareto` promises, against fronts that are known in closed form or by enumeration."""

import copy
import itertools

import numpy as np
import pytest

import swarmfuse as sf
from swarmfuse._api.pareto import api
from swarmfuse._api.pareto.front import columns
from swarmfuse._api.pareto.selection import evenly_spread, non_dominated
from tests.devices import need_quick_builds
from tests.methods.pareto import twin

BOX = [(-2, 2)] * 3
METHODS = ["auto", "nsga2", "nsga3", "mopso"]


def two_wells(x, scale=1.0, nan_above=9.0):
    """The front joins (0, 0, 0) and (1, 0, 0): there the square roots of the two objectives add up to 1."""
    first = np.sum(x**2)
    return np.where(x[0] > nan_above, np.nan, first), scale * (first + 1 - 2 * x[0])


def search(scale=1.0, nan_above=9.0, **options):
    options = {"points": 40, "seed": 0, "device": "cpu", **options}
    return sf.pareto(two_wells, BOX, (np.array(scale), np.array(nan_above)), **options)


def assert_is_front(front):
    assert not twin.ranks(front.fun, front.violation).any()
    assert len(np.unique(front.fun, axis=0)) == len(front.fun)
    assert (np.diff(front.fun[:, 0]) >= 0).all()


@pytest.mark.parametrize("method", METHODS)
def test_finds_the_whole_front_whatever_the_units(method, device):
    device = device if method in ("auto", "mopso") else need_quick_builds(device)
    front = search(1e9, method=method, max_iters=150, device=device)
    assert (front.success, front.converged, front.status, front.nit, front.nfev) == (
        True,
        False,
        "max_iters",
        150,
        6040,
    )
    assert front.x.shape == (40, 3)
    assert_is_front(front)
    np.testing.assert_allclose(front.fun, [two_wells(x, 1e9) for x in front.x], rtol=1e-9, atol=1e-5)
    assert np.median(np.sqrt(front.fun / [1, 1e9]).sum(axis=1)) < 1.01
    assert np.diff(np.sort([0, *front.x[:, 0], 1])).max() < 0.17


@pytest.mark.parametrize("method", METHODS)
def test_both_drivers_give_the_same_bits(method):
    fused, staged = (search(method=method, max_evals=1010, driver=driver) for driver in ("fused", "staged"))
    assert fused == staged
    assert fused.nfev == 1010


def test_without_a_budget_it_stops_refines_and_spreads_evenly():
    front = search()
    assert (front.status, front.converged) == ("converged", True)
    np.testing.assert_allclose(front.x[:, 1:], 0, atol=2e-3)
    np.testing.assert_allclose(front.fun[[0, -1]], [[0, 1], [1, 0]], atol=0.02)
    gaps = np.hypot(*np.diff(front.fun, axis=0).T)
    assert len(gaps) == 39
    assert gaps[1:-1].max() < 2.5 * np.median(gaps)
    unrefined = search(polish=False)
    assert (unrefined.status, unrefined.converged) == ("stall", False)
    assert abs(unrefined.x[:, 1:]).mean() > 10 * abs(front.x[:, 1:]).mean()


def test_the_refinement_keeps_within_the_budget():
    front = search(max_evals=30_000)
    assert 0.99 * 30_000 < front.nfev <= 30_000
    assert front.runs.nfev[0] < 0.8 * 30_000


def test_stop_rules_and_callbacks():
    stalled = search(stall=3, max_iters=10_000)
    assert (stalled.status, stalled.converged) == ("stall", False)
    assert stalled.nit < 500
    assert search(max_time=0.05).status == search(timeout=1e-4).status == "max_time"
    seen = []
    stopped = search(callback=lambda front: seen.append(front) or front.nit >= 6, callback_every=2)
    assert (stopped.status, [front.nit for front in seen]) == ("callback", [2, 4, 6])
    np.testing.assert_array_equal(stopped.fun, seen[-1].fun)


def test_points_with_a_nan_are_left_out():
    front = search(nan_above=0.5, max_iters=100)
    assert np.isfinite(front.fun).all()
    assert 0.48 < front.x[:, 0].max() <= 0.5
    nothing = search(nan_above=-9, max_iters=3)
    assert (nothing.success, nothing.x.shape, nothing.fun.shape) == (False, (0, 3), (0, 2))
    assert "No point had a usable value" in nothing.message
    assert [len(values) for _, values in columns(nothing)] == [0] * 6


def at_least(x, least):
    return least - x[1]


def test_constraints():
    def constrained(least, **options):
        constraint = {"constraints": lambda x, least: at_least(x, least), "seed": 0, "points": 40, **options}
        return sf.pareto(lambda x, _: two_wells(x), BOX, (np.array(least),), **constraint)

    front = constrained(0.5)
    assert front.success
    assert (front.x[:, 1] >= 0.5).all()
    np.testing.assert_allclose(front.x[:, 1:], [[0.5, 0]] * len(front.x), atol=5e-3)
    hopeless = constrained(3.0)
    assert (hopeless.success, hopeless.converged, len(hopeless.x)) == (False, False, 1)
    assert hopeless.violation[0] == pytest.approx(1, abs=1e-4)
    assert "No feasible point" in hopeless.message


VALUES = np.random.default_rng(0).integers(1, 30, (2, 10)).astype(float)
PLACES = np.random.default_rng(1).random((2, 6, 6))
PRICES = {"steel": (1.0, 3.0), "carbon": (4.0, 1.0)}


def knapsack(x):
    return -(VALUES[0] @ x), VALUES[1] @ x


def tours(x):
    return np.sum(PLACES[0][x[:-1], x[1:]]), np.sum(PLACES[1][x[:-1], x[1:]])


def rod(material, layers):
    return PRICES[material][0] * layers, PRICES[material][1] / layers


@pytest.mark.parametrize(
    ("fun", "bounds", "everything"),
    [
        (knapsack, sf.Bits(10), [knapsack(np.array(x)) for x in itertools.product((0, 1), repeat=10)]),
        (tours, sf.Permutation(6), [tours(np.array(x)) for x in itertools.permutations(range(6))]),
        (
            rod,
            {"material": sf.Choice(list(PRICES)), "layers": sf.Integer(1, 9)},
            [rod(*x) for x in itertools.product(PRICES, range(1, 10))],
        ),
    ],
    ids=["bits", "permutation", "named"],
)
def test_a_discrete_front_is_found_whole(fun, bounds, everything):
    everything = np.array(everything)
    front = sf.pareto(fun, bounds, seed=0, evaluate="compiled")
    np.testing.assert_allclose(front.fun, everything[non_dominated(everything)])
    if "params" in front:
        table = front.to_pandas()
        assert list(table) == ["material", "layers", "fun[0]", "fun[1]", "violation"]
        np.testing.assert_allclose([rod(*row) for row in zip(table.material, table.layers, strict=True)], front.fun)


def sphere_octant(x):
    f = np.abs(x[:-1]) + 1e-9
    return (1 + x[-1] ** 2) * f / np.linalg.norm(f)


@pytest.mark.parametrize("objectives", [3, 5])
def test_more_objectives(objectives):
    front = sf.pareto(sphere_octant, [(-1, 1)] * (objectives + 1), points=50, max_iters=200, seed=0)
    assert front.fun.shape == (50, objectives)
    assert_is_front(front)
    assert np.linalg.norm(front.fun, axis=1).max() < 1.03
    assert (front.fun.max(axis=0) > 0.9).all()


def test_runs_are_merged():
    front = search(max_iters=20, runs=3)
    assert (len(front.x), front.nfev, len(front.runs.fun)) == (40, 3 * 840, 3)
    assert_is_front(front)
    everything = np.vstack(front.runs.fun)
    best = everything[twin.ranks(everything, np.zeros(len(everything))) == 0]
    assert (front.fun[:, None] == best).all(axis=2).any(axis=1).all()


def test_checkpoints_and_saving(tmp_path):
    path = tmp_path / "state"
    search(max_iters=15, checkpoint=path, runs=2)
    front = search(max_iters=40, checkpoint=path, runs=2)
    assert front == search(max_iters=40, runs=2) == search(max_iters=40, checkpoint=path, runs=2)
    with pytest.raises(ValueError, match="belongs to a search that differs"):
        search(2.0, max_iters=50, checkpoint=path, runs=2)
    front.save(tmp_path / "front")
    loaded = sf.Result.load(tmp_path / "front")
    assert (type(loaded), loaded) == (sf.Front, front)


def test_python_workers_and_ask_and_tell_visit_the_same_points():
    calls = []
    options = {"points": 40, "seed": 0, "device": "cpu", "objectives": 2, "max_evals": 430}
    front = sf.pareto(lambda x: calls.append(x) or two_wells(x), BOX, evaluate="python", **options)
    assert front.nfev == len(calls) == 430
    assert front == sf.pareto(two_wells, BOX, evaluate="python", workers=2, **options)
    assert front == sf.pareto(lambda rows: [two_wells(x) for x in rows], BOX, evaluate="vectorized", **options)
    optimizer = sf.Optimizer(BOX, **options)
    assert optimizer.result.x.shape == (0, 3)
    while not optimizer.done:
        optimizer = copy.deepcopy(optimizer)
        optimizer.tell([two_wells(x) for x in optimizer.ask()])
    assert optimizer.result == front
    assert f"points={len(front.x)}" in repr(optimizer)


def test_the_call_that_counts_the_objectives_is_counted():
    calls = []
    front = sf.pareto(lambda x: calls.append(x) or two_wells(x), BOX, points=40, evaluate="python", max_evals=100)
    assert front.nfev == len(calls) == 100


def test_an_interrupt_carries_the_front_so_far():
    calls = itertools.count()

    def interrupted(x):
        if next(calls) == 200:
            raise KeyboardInterrupt
        return two_wells(x)

    with pytest.raises(KeyboardInterrupt) as caught:
        sf.pareto(interrupted, BOX, points=40, evaluate="python")
    assert caught.value.result.status == "interrupted"
    assert_is_front(caught.value.result)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: sf.minimize(two_wells, BOX, evaluate="python"), ValueError, "call swarmfuse.pareto"),
        (lambda: sf.minimize(np.sum, BOX, method=sf.NSGA2()), ValueError, "pass it to swarmfuse.pareto"),
        (lambda: sf.pareto(np.sum, BOX), ValueError, "returns one value: call minimize"),
        (lambda: sf.pareto(lambda x: None, BOX), TypeError, "returned None"),
        (lambda: search(method=sf.PSO()), TypeError, "PSO is for one objective"),
        (lambda: search(method="pso"), ValueError, "did you mean 'mopso'"),
        (lambda: search(target=1), ValueError, "target needs one best value"),
        (lambda: search(points=0), ValueError, "points must be at least 1"),
        (lambda: search(objectives=3), ValueError, "3 objectives"),
        (lambda: search(method=sf.NSGA3(directions=np.eye(3))), ValueError, "3 columns, for 2 objectives"),
        (lambda: sf.NSGA3(directions=[[1, -1]]), ValueError, "weights of at least 0"),
    ],
)
def test_mistakes_are_named(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_the_hosts_filter_and_thinning():
    rng = np.random.default_rng(0)
    f = rng.integers(0, 12, (600, 3)).astype(float)
    f[:, 2] -= f[:, 0] + f[:, 1]
    np.testing.assert_array_equal(f[non_dominated(f)], np.unique(f[twin.ranks(f, np.zeros(600)) == 0], axis=0))
    t = np.sort(np.r_[rng.random(2000) ** 3 * 0.4, 0.6 + 0.4 * rng.random(500)])  # uneven, and with a gap
    gaps = np.sort(np.diff(t[evenly_spread(np.column_stack([t, -1e6 * t]), 20)]))
    assert len(gaps) == 19
    np.testing.assert_allclose(gaps[:-1], 0.8 / 18, rtol=0.2)


def test_a_front_that_python_does_not_bear_out_has_not_converged(monkeypatch):
    right = api.outputs_at
    monkeypatch.setattr(api, "outputs_at", lambda *point: np.array(right(*point)) + 0.1)
    with pytest.warns(sf.CompileWarning, match="but Python gives"):
        front = search()
    assert (front.status, front.converged) == ("inexact", False)
