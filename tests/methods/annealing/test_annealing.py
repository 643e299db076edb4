"""Annealing, as the default method runs it on permutations and bits."""

import functools
import itertools

import numpy as np
import pytest
from scipy.optimize import LinearConstraint, linear_sum_assignment, milp

import swarmfuse as sf
from swarmfuse._methods.auto.discrete import DiscreteKind
from tests.objectives import same_bits
from tests.state import field, start, step

COSTS = np.random.default_rng(0).random((30, 30))
LEAST = COSTS[linear_sum_assignment(COSTS)].sum()


def assignment(order, costs, forbidden):
    """Where the first item comes late, the value is `forbidden`, unless that is 0."""
    return forbidden if forbidden != 0 and order[0] > 24 else np.sum(costs[np.arange(30), order])


def assign(costs=COSTS, forbidden=0.0, **options):
    options = {"seed": 0, "device": "cpu", **options}
    return sf.minimize(assignment, sf.Permutation(30), (costs, np.array(forbidden)), **options)


@functools.cache
def usual_local_minimum():
    """The median result of steepest descent by swaps."""
    ends = []
    for seed in range(15):
        costs = COSTS[:, np.random.default_rng(seed).permutation(30)]
        while (changes := costs + costs.T - np.add.outer(costs.diagonal(), costs.diagonal())).min() < -1e-12:
            pair = list(np.unravel_index(changes.argmin(), changes.shape))
            costs[:, pair] = costs[:, pair[::-1]]
        ends.append(costs.trace())
    return np.median(ends)


def moves_seen(bounds, device):
    """Pairs of the current point and a proposed neighbour, for each kind of move."""
    swarms, seen = start(lambda x: 0.0 * x[0], bounds, device=device), {}
    step(swarms)
    for _ in range(96):
        kind, current = int(field(swarms, "annealing_move")), field(swarms, "annealing_x")
        anneals = field(swarms, "discrete_steps") and field(swarms, "discrete_kind") != DiscreteKind.GA
        count = min(field(swarms, "wanted"), 8)
        step(swarms)
        if anneals:
            seen.setdefault(kind, []).extend((current, x) for x in field(swarms, "x")[:count])
    return seen


def insertions(stretch, longest):
    for count in range(1, longest + 1):
        for sign in (1, -1):
            yield stretch[count:] + stretch[:count][::sign]
            yield stretch[-count:][::sign] + stretch[:-count]


def test_each_move_on_a_permutation_is_what_its_name_says(quick_device):
    seen = moves_seen(sf.Permutation(13), quick_device)
    assert len(seen) == 8
    for kind, pairs in seen.items():
        for current, x in pairs:
            first, last = np.flatnonzero(current != x)[[0, -1]]
            old, new = current[first : last + 1].tolist(), x[first : last + 1].tolist()
            allowed = ([[old[-1], *old[1:-1], old[0]]], insertions(old, 1), insertions(old, len(old) - 1), [old[::-1]])
            assert new in allowed[kind // 2]
            assert kind % 2 == 0 or last - first <= 4


def test_each_move_on_bits_is_what_its_name_says(quick_device):
    seen, touched = moves_seen(sf.Bits(70), quick_device), np.zeros(96, bool)
    assert len(seen) == 5
    for kind, pairs in seen.items():
        for pair in pairs:
            current, x = (np.unpackbits(words.copy().view(np.uint8), bitorder="little").astype(int) for words in pair)
            flipped, gained = np.flatnonzero(current != x), abs(x.sum() - current.sum())
            assert len(flipped) in ((1,), (2,), (1, 2), (2, 3), range(1, 9))[kind]
            assert kind != 1 or gained == 0
            assert kind != 3 or gained == len(flipped) - 2
            assert kind != 4 or np.all(np.diff(flipped) == 1)
            touched[flipped] = True
    assert touched.tolist() == [True] * 70 + [False] * 26


def test_swaps_earn_the_largest_share_of_an_assignment():
    swarms = start(assignment, sf.Permutation(30), (COSTS, np.array(0.0)), device="cpu")
    step(swarms, 600)
    swap, *others = field(swarms, "annealing_shares").reshape(4, 2).sum(axis=1)
    assert swap > max(others) > 0
    assert swap + sum(others) == pytest.approx(1)


@pytest.mark.parametrize(
    ("scale", "offset", "forbidden"),
    [(1, 0, 0), (1e-30, 0, 0), (1e30, 0, 0), (1, 1e4, 0), (1, 0, 1e12), (1, 0, np.nan)],
)
def test_the_temperature_suits_any_objective(scale, offset, forbidden):
    costs = np.roll(COSTS, -linear_sum_assignment(COSTS)[1][0], axis=1)
    values = assign(scale * costs + offset, forbidden, max_evals=400_000, runs=5).runs.fun
    assert np.median((values - 30 * offset) / scale) - LEAST < 0.5 * (usual_local_minimum() - LEAST)


def test_a_good_start_is_refined_and_not_melted():
    x0 = linear_sum_assignment(COSTS)[1]
    x0[:6] = x0[5::-1].copy()
    assert COSTS[np.arange(30), x0].sum() > 2 * LEAST
    warm, cold = (np.median(assign(x0=x, max_evals=6000, runs=15).runs.fun) - LEAST for x in (x0, None))
    assert warm < 0.5 * cold


@pytest.mark.parametrize("equality", [False, True])
def test_a_knapsack(equality):
    rng = np.random.default_rng(3)
    weights = rng.integers(1, 100, 40).astype(float)
    profits, rows = weights + rng.integers(0, 40, 40), np.array([weights, np.ones(40)])
    limits = LinearConstraint(rows, [-np.inf, 9 if equality else -np.inf], [500, 9 if equality else 40])
    best = -milp(-profits, constraints=limits, integrality=np.ones(40), bounds=(0, 1)).fun
    result = sf.maximize(lambda x: x @ profits, sf.Bits(40), constraints=limits, seed=0, device="cpu")
    assert (result.fun, result.violation) == (pytest.approx(best), 0)


def test_a_permutation_under_a_constraint_in_python():
    costs = COSTS[:6, :6]
    cost, late = (lambda x: costs[np.arange(6), x].sum()), (lambda x: x[2] + x[4] - 2.0)
    best = min(cost(x) for x in map(np.array, itertools.permutations(range(6))) if late(x) <= 0)
    result = sf.minimize(cost, sf.Permutation(6), constraints=late, evaluate="python", seed=0, device="cpu")
    assert (result.fun, result.converged) == (best, True)
    assert result.nfev < 10_000


def test_both_drivers_give_the_same_bits(quick_device):
    options = {"max_evals": 30_000, "device": quick_device}
    same_bits(assign(driver="fused", **options), assign(driver="staged", **options))


@pytest.mark.parametrize("bounds", [sf.Bits(1), sf.Permutation(1), sf.Permutation(2)])
def test_the_smallest_spaces(bounds):
    result = sf.minimize(lambda x: x[-1] + 1.0, bounds, seed=0, device="cpu", evaluate="python")
    assert (result.fun, result.status) == (1, "converged")
