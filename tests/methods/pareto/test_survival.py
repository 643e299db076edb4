"""Sorting and each measure of diversity against brute-force twins."""

import numpy as np
import pytest

import swarmfuse as sf
from swarmfuse._methods.pareto.auto import AutoPareto
from swarmfuse._methods.pareto.nsga import even_directions
from tests import state
from tests.devices import need_quick_builds
from tests.methods.pareto import twin

SIZE, ROWS = 21, 500
WILD = {"population": SIZE, "mutation_rate": 1, "mutation_eta": 0}


def awkward_table(seed):
    """Three objectives with ties, copies, infinities and NaN, and a violation of which some seeds have much."""
    rng = np.random.default_rng(seed)
    f = rng.integers(0, 3 + 4 * seed, (ROWS, 3)).astype(float)
    f[rng.random(f.shape) < 0.03] = np.nan
    f[rng.random(f.shape) < 0.02] = np.inf
    violation = np.where(rng.random(ROWS) < [0, 0.3, 0.9, 1][seed % 4], rng.integers(1, 6, ROWS), 0.0)
    violation[rng.random(ROWS) < 0.02] = np.nan
    return np.column_stack([f, violation])


@pytest.mark.parametrize("driver", ["fused", "staged"])
def test_ranks_equal_the_twins(device, driver):
    for seed in range(8):
        for pool, rank, key in twin.pools(sf.NSGA2(**WILD), awkward_table(seed), 5, device=device, driver=driver):
            f, violation = pool[:, :-1], pool[:, -1]
            expected, ranked = twin.ranks(f, violation), np.isfinite(rank)
            np.testing.assert_array_equal(rank[ranked], expected[ranked])
            feasible = (violation == 0) & ~np.isnan(f).any(axis=1)
            is_copy = ~ranked & feasible & (f[:, None] == f[ranked]).all(axis=2).any(axis=1)
            # Copies apart, no point survives at the cost of a better one. The infeasible are in the twin's order.
            assert expected[:SIZE][~is_copy[:SIZE]].max() <= expected[SIZE:][~is_copy[SIZE:]].min(initial=99)
            infeasible = np.flatnonzero(~feasible[:SIZE])
            np.testing.assert_array_equal(np.sign(np.diff(-key[infeasible])), np.sign(np.diff(expected[infeasible])))
            assert len(np.unique(f[ranked], axis=0)) == ranked.sum()


def front_table(objectives, seed=0):
    """Points of which none dominates another, in very unlike units."""
    f = np.random.default_rng(seed).dirichlet(np.ones(objectives), ROWS) * 1e3 ** np.arange(objectives)
    return np.column_stack([f, np.zeros(ROWS)])


def test_the_widest_crowding_distances_survive(device):
    for pool, rank, key in twin.pools(sf.NSGA2(**WILD), front_table(3), 4, device=device, driver="fused"):
        ranked = rank == 0
        np.testing.assert_allclose(key[ranked], twin.crowding(pool[ranked, :-1]))
        assert (np.diff(np.minimum(key[ranked], 99)) <= 0).all()


def contribution(f, k):
    others = np.delete(f, k, axis=0)
    if f.shape[1] > 3:
        return np.sum(np.maximum(others - f[k], 0) ** 2, axis=1).min()
    if f.shape[1] == 2 and (f[k] == f.min(axis=0)).any():
        return np.inf
    shifted = np.maximum(others - f[k], 0)
    axes = range(f.shape[1])
    alone = [shifted[~np.delete(shifted, axis, axis=1).any(axis=1), axis] for axis in axes]
    box = np.array([sides.min() if len(sides) else max(1 - f[k, axis], 0) + 0.1 for axis, sides in enumerate(alone)])
    inside = shifted[(shifted < box).all(axis=1)]
    return box.prod() - (twin.hypervolume(inside, box) if len(inside) else 0)


@pytest.mark.parametrize("objectives", [2, 3, 4])
def test_the_default_drops_the_least_contribution_in_turn(device, objectives):
    device = device if objectives == 3 else need_quick_builds(device)
    members = None
    for pool, rank, _ in twin.pools(AutoPareto(SIZE), front_table(objectives), 5, device=device, driver="fused"):
        f = pool[rank == 0, :-1]
        if members is not None:
            low, trimmed = members.min(axis=0), np.sort(members, axis=0)[-3]
            scaled = (f - f.min(axis=0)) / np.minimum(np.ptp(members, axis=0), 1.25 * (trimmed - low))
            kept = list(range(len(f)))
            assert len(kept) > SIZE
            while len(kept) > SIZE:
                kept.pop(np.argmin([contribution(scaled[kept], k) for k in range(len(kept))]))
            assert kept == list(range(SIZE))
        members = f[:SIZE]


def test_niches_fill_evenly_and_with_their_nearest_points(device):
    directions = even_directions(3, 10)
    lines = directions / np.linalg.norm(directions, axis=1, keepdims=True)
    table = front_table(3)
    table[:3, :3] = np.diag(1e3 ** np.arange(3))  # the corners, which fix the hyperplane
    method = sf.NSGA3(directions=directions, **WILD)
    for pool, rank, _ in twin.pools(method, table, 4, device=device, x0=[[0], [1], [2]], driver="fused"):
        f = pool[rank == 0, :-1] / 1e3 ** np.arange(3)
        distances = np.sum(f**2, axis=1)[:, None] - (f @ lines.T) ** 2
        niche, distance = distances.argmin(axis=1), distances.min(axis=1)
        counts = np.bincount(niche[:SIZE], minlength=len(lines))
        assert len(f) > SIZE
        for dropped in range(SIZE, len(f)):
            assert counts[niche[dropped]] >= counts.max() - 1
            assert distance[dropped] >= distance[:SIZE][niche[:SIZE] == niche[dropped]].max()


@pytest.mark.parametrize(("objectives", "most", "count"), [(2, 100, 100), (3, 100, 91), (5, 100, 85), (8, 156, 156)])
def test_the_reference_directions(objectives, most, count):
    directions = even_directions(objectives, most)
    assert len(np.unique(directions.round(12), axis=0)) == len(directions) == count
    np.testing.assert_allclose(directions.sum(axis=1), 1)


def pair(x):
    return x[0], x[1]


def test_mutation_has_the_polynomial_distribution():
    """Far from the bounds, a step beyond delta has the chance (1 - delta)^(eta + 1)."""
    method = sf.NSGA2(2000, crossover_rate=0, mutation_rate=1, mutation_eta=20)
    swarms = state.start(pair, [(0, 1)] * 2, objectives=2, method=method, x0=[[0.5, 0.5]] * 2000, driver="fused")
    state.step(swarms, 2)
    steps = state.field(swarms, "x").ravel() - 0.5
    for delta in (0.01, 0.05, 0.1):
        assert np.mean(abs(steps) > delta) == pytest.approx((1 - delta) ** 21, abs=0.025)
    assert abs(np.mean(steps > 0) - 0.5) < 0.025
