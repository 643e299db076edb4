"""The genetic algorithm: its generations against a NumPy twin, its operators' statistics, and what it can solve."""

import numpy as np
import pytest

import swarmfuse as sf
from tests import state
from tests.devices import need
from tests.methods.ga import genetics

POPULATION = 48  # whole SIMD registers, since the twin has no spare lanes


def weighted(x):
    return np.sum(x * np.cos(np.arange(x.shape[-1])), axis=-1)


def count_ones(x):
    return np.sum(x, axis=-1)


def points(swarms, name):
    return swarms.setup.problem.space.decode(state.field(swarms, name), swarms.setup.scheme.encoding)


def follow_generations(bounds, ga, breed, device="cpu"):
    """Compare some generations with the twin's, each from the kernel's own state."""
    swarms = state.start(weighted, bounds, method=ga, device=device)
    state.step(swarms)
    for _ in range(6):
        parents, scores = points(swarms, "parents"), state.field(swarms, "parent_scores")
        np.testing.assert_allclose(scores, weighted(parents), atol=1e-9)
        elite = state.field(swarms, "elite")
        children = breed(genetics.Draws(swarms), ga, parents, scores)
        state.step(swarms)
        np.testing.assert_allclose(points(swarms, "x"), children, atol=1e-5)
        if ga.elitism:
            assert scores[elite] == scores.min()
            if state.field(swarms, "scores")[elite] > scores[elite]:
                children[elite] = parents[elite]
        np.testing.assert_allclose(points(swarms, "parents"), children, atol=1e-5)


def breed_in_box(*arguments):
    return genetics.breed_reals(*arguments, 1.0, 4.0)


def test_bit_generations_match_the_twin(device):
    ga = sf.GA(POPULATION, crossover="two_point", tournament=5, mutation_rate=0.03)
    follow_generations(sf.Bits(70), ga, genetics.breed_bits, device)


@pytest.mark.parametrize(("crossover", "dim"), [("one_point", 64), ("uniform", 1000)])
def test_other_bit_crossovers_match_the_twin(crossover, dim):
    ga = sf.GA(POPULATION, crossover=crossover, crossover_rate=0.6, mutation_rate=2 / dim, elitism=False)
    follow_generations(sf.Bits(dim), ga, genetics.breed_bits)


def test_permutation_generations_match_the_twin(device):
    follow_generations(sf.Permutation(11), sf.GA(POPULATION, mutation_rate=0.6), genetics.breed_orders, device)


@pytest.mark.parametrize(
    "options",
    [
        {"crossover": "sbx", "crossover_eta": 3, "mutation": "polynomial"},
        {"crossover": "two_point", "mutation": "uniform", "mutation_step": 0.7, "mating": "in_turn"},
        {"crossover": "uniform", "mutation": "polynomial", "tournament": 1, "elitism": False},
    ],
)
def test_real_generations_match_the_twin(options):
    follow_generations([(1, 4)] * 7, sf.GA(POPULATION, mutation_rate=0.1, **options), breed_in_box)


def first_children(bounds, ga, start):
    """The children of a population of copies of one point."""
    seen = []

    def watch(x):
        seen.append(x)
        return np.zeros(len(x))

    starts = np.tile(start, (ga.population, 1))
    sf.minimize(watch, bounds, method=ga, x0=starts, max_iters=1, evaluate="vectorized", seed=0)
    return seen[1]


@pytest.mark.parametrize("rate", [0, 0.01, 0.5, 1])
def test_bits_flip_independently_at_the_given_rate(rate):
    flips = first_children(sf.Bits(45), sf.GA(4000, mutation_rate=rate), np.zeros(45))
    variance = rate * (1 - rate)
    assert np.abs(flips.mean(axis=0) - rate).max() <= 4.5 * np.sqrt(variance / 4000)
    assert flips.sum(axis=1).var() == pytest.approx(45 * variance, rel=0.15)


def test_a_mutation_changes_a_discrete_variable_and_spares_a_fixed_one():
    children = first_children([sf.Integer(0, 2), (2.5, 2.5), (0, 1)], sf.GA(200, mutation_rate=1), [1, 2.5, 0.5])
    assert set(children[:, 0]) == {0, 2}
    assert set(children[:, 1]) == {2.5}


def test_first_permutations_are_equally_likely():
    swarms = state.start(weighted, sf.Permutation(3), method=sf.GA(3000), x0=[2, 0, 1])
    state.step(swarms)
    orders, counts = np.unique(points(swarms, "x"), axis=0, return_counts=True)
    assert points(swarms, "x")[0].tolist() == [2, 0, 1]
    assert len(orders) == 6
    assert np.abs(counts - 500).max() < 90


def test_the_papers_form_solves_onemax_in_every_population():
    ga = sf.GA(512, tournament=2, crossover="two_point", elitism=False)
    result = sf.maximize(count_ones, sf.Bits(256), method=ga, runs=4, max_iters=2000, target=256, seed=0, device="cpu")
    assert result.runs.fun.tolist() == [256] * 4


def test_defaults_come_within_a_percent_of_a_knapsacks_optimum():
    weights, values = np.random.default_rng(0).integers(1, 101, (2, 100))
    capacity = int(weights.sum()) // 2
    best = np.zeros(capacity + 1)
    for weight, value in zip(weights, values, strict=True):
        best[weight:] = np.maximum(best[weight:], best[:-weight] + value)
    options = {"constraints": lambda x: x @ weights - capacity, "max_evals": 200_000, "runs": 8, "seed": 0}
    result = sf.maximize(lambda x: x @ values, sf.Bits(100), method="ga", **options)
    assert result.x @ weights <= capacity
    assert 0.99 * best[-1] <= result.runs.fun.min() <= result.fun <= best[-1]


def test_defaults_find_the_shortest_tour_of_a_circle():
    angles = np.random.default_rng(0).permutation(20) * 2 * np.pi / 20
    distances = 2 * np.abs(np.sin((angles[:, None] - angles) / 2))

    def length(tours):
        return distances[tours, np.roll(tours, 1, axis=1)].sum(axis=1)

    result = sf.minimize(length, sf.Permutation(20), method="ga", max_iters=300, evaluate="vectorized", seed=0)
    assert result.fun == pytest.approx(40 * np.sin(np.pi / 20))


def test_a_population_of_100000_improves_on_its_start():
    options = {"method": sf.GA(100_000), "seed": 0, "device": need("cpu")}
    start, later = (sf.maximize(count_ones, sf.Bits(1000), max_iters=n, **options) for n in (0, 5))
    assert later.nfev == 600_000
    assert later.fun > start.fun + 30


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"population": 0}, ValueError, "population must be at least 1"),
        ({"tournament": 1.5}, ValueError, "tournament must be a whole number"),
        ({"crossover": "twopoint"}, ValueError, "did you mean 'two_point'"),
        ({"mutation_rate": 2}, ValueError, "mutation_rate must be at most 1"),
        ({"elitism": 2}, TypeError, "elitism must be True or False"),
    ],
)
def test_bad_options_are_refused(options, error, words):
    with pytest.raises(error, match=words):
        sf.GA(**options)


def test_an_operator_for_another_genome_is_refused():
    with pytest.raises(ValueError, match="crossover='sbx' does not apply to Bits: use 'uniform' or"):
        sf.minimize(count_ones, sf.Bits(8), method=sf.GA(crossover="sbx"))
