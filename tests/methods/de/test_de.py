"""Differential evolution against a NumPy twin of single generations, and what its adaptation should achieve."""

import numpy as np
import pytest

import swarmfuse as sf
from swarmfuse.functions import rastrigin
from tests.state import Stream, field, start, step

BOUNDS = [(-5.0, 5.0), (1.0, 4.0), (2.0, 2.0), (-0.5, 0.0), (-3.0, 9.0)]
LOW, HIGH = np.transpose(BOUNDS)
DIM, SIZE, ARCHIVE_ROW, MEMORY = len(BOUNDS), 27, 32, 6
MEMBERS = np.arange(SIZE)


class Draws:
    """The swarm's streams, as numbers per member."""

    def __init__(self, swarms):
        self.team = swarms.setup.layout.plan.team
        self.own, self.common = Stream(swarms), Stream(swarms, "team_stream")

    def below(self, n):
        return self.common.below(n)[:: self.team]

    def pair(self):
        return (half[:: self.team] for half in self.common.unit_pair())

    def per_coordinate(self):
        return np.hstack([self.own.unit().reshape(SIZE, self.team) for _ in range(-(-DIM // self.team))])[:, :DIM]

    def others(self, count):
        """Draw without replacement from the members that follow each one."""
        left = [list(np.roll(MEMBERS, -1 - i)[:-1]) for i in MEMBERS]
        return [[pool.pop(k) for pool, k in zip(left, self.below(SIZE - 1 - n), strict=True)] for n in range(count)]


def trials(parents, mutants, crossover, draws):
    clipped = np.clip(mutants, LOW, HIGH)
    mutants = np.where(clipped == mutants, mutants, (parents + clipped) / 2)
    forced = draws.below(DIM)[:, None] == np.arange(DIM)
    return np.where(forced | (draws.per_coordinate() < crossover), mutants, parents)


@pytest.mark.parametrize("strategy", ["rand/1", "best/1"])
def test_classic_generations(strategy):
    swarms = start(rastrigin, BOUNDS, method=sf.DE(SIZE, strategy, mutation=0.7, crossover=0.6), device="cpu")
    step(swarms)
    for _ in range(5):
        parents, draws = field(swarms, "de_x")[:SIZE], Draws(swarms)
        plus, minus, *third = draws.others(3 if strategy == "rand/1" else 2)
        base = parents[third[0] if third else rastrigin(parents).argmin()]
        expected = trials(parents, base + 0.7 * (parents[plus] - parents[minus]), 0.6, draws)
        step(swarms)
        found = field(swarms, "x")
        np.testing.assert_allclose(found, expected, atol=1e-12)
        taken = rastrigin(found) <= rastrigin(parents)
        np.testing.assert_array_equal(field(swarms, "de_x")[:SIZE], np.where(taken[:, None], found, parents))


def adapted_rates(memory, draws):
    (choice, angle), (u, v) = draws.pair(), draws.pair()
    entry = (choice * (MEMORY - 0.001)).astype(int)
    f = memory[entry] + 0.1 * np.tan(np.pi / 2 * (1.9999 * angle - 0.99995))
    return np.where(f > 0, np.minimum(f, 1), memory[entry]), np.clip(memory[MEMORY + entry] + 0.245 * (u - v), 0, 1)


def test_shade_generations(quick_device):
    swarms = start(rastrigin, BOUNDS, method=sf.DE(SIZE, tournament=5), device=quick_device, driver="fused")
    step(swarms)
    for generation in range(8):
        rows, memory, draws = field(swarms, "de_x"), field(swarms, "de_memory"), Draws(swarms)
        parents, values = rows[:SIZE], rastrigin(rows[:SIZE])
        step(swarms)
        f, cr, _ = field(swarms, "de_rates")
        np.testing.assert_allclose([f, cr], adapted_rates(memory, draws), atol=3e-3)

        plus, minus = draws.others(2)
        entrants = (draws.below(SIZE) + np.arange(5)[:, None] * (draws.below(SIZE - 1) + 1)) % SIZE
        pbest = entrants[values[entrants].argmin(axis=0), MEMBERS]
        change = parents[pbest] - parents + parents[plus] - rows[minus + ARCHIVE_ROW * draws.below(2)]
        found = field(swarms, "x")
        np.testing.assert_allclose(
            found, trials(parents, parents + f[:, None] * change, cr[:, None], draws), atol=1e-12
        )

        gain = values - rastrigin(found)
        archive = np.where(gain[:, None] >= 0, parents, rows[ARCHIVE_ROW:][:SIZE])
        np.testing.assert_array_equal(field(swarms, "de_x")[ARCHIVE_ROW:][:SIZE], archive)
        gain = np.maximum(gain, 0)
        memory[[generation % MEMORY, MEMORY + generation % MEMORY]] = [gain @ r**2 / (gain @ r) for r in (f, cr)]
        np.testing.assert_allclose(field(swarms, "de_memory")[:-1], memory[:-1], rtol=1e-9)


def test_the_population_shrinks_linearly_and_keeps_its_best():
    swarms = start(rastrigin, BOUNDS, method=sf.DE(SIZE, final_population=7), device="cpu", max_iters=40)
    for iteration in range(40):
        step(swarms)
        size = field(swarms, "wanted")
        assert abs(size - (SIZE - 20 * iteration / 40)) <= 0.5
        values = field(swarms, "de_scores")[:size]
        np.testing.assert_allclose(values, rastrigin(field(swarms, "de_x")[:size]))
        assert values.min() == field(swarms, "incumbent_value")


def test_adaptation_solves_a_separable_function_and_converges():
    runs = sf.minimize(rastrigin, rastrigin.bounds(10), method="de", runs=8, seed=0, device="cpu").runs
    assert runs.fun.max() < 1e-10
    assert set(runs.status) == {"converged"}


def test_a_hundred_thousand_members():
    method = sf.DE(100_000, final_population=50_000)
    result = sf.minimize(rastrigin, rastrigin.bounds(2), method=method, max_iters=30, seed=0, device="cpu")
    assert result.nfev == pytest.approx(31 * 76_600, rel=0.01)
    assert result.fun < 1e-4


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"population": 3}, "at least 4"),
        ({"strategy": "rand1"}, "rand/1"),
        ({"mutation": 2.5}, "mutation"),
        ({"crossover": -0.1}, "crossover"),
        ({"population": 10, "final_population": 11}, "at most 10"),
        ({"tournament": 0}, "tournament"),
    ],
)
def test_bad_options(options, words):
    with pytest.raises(ValueError, match=words):
        sf.DE(**options)
