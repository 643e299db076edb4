"""Cuckoo search against NumPy twins of single generations, and against the paper's table."""

import itertools

import numpy as np
import pytest
from scipy.stats import ks_2samp

import swarmfuse as sf
from swarmfuse.functions import rastrigin, schwefel, sphere
from tests.state import Stream, field, start, step

BOUNDS = [(-5.0, 5.0), (1.0, 4.0), (2.0, 2.0), (-0.5, 0.0), (-3.0, 9.0)]
LOW, HIGH = np.transpose(BOUNDS)
DIM, NESTS = len(BOUNDS), 25
MANTEGNA_SIGMA = 0.6965745  # at beta = 1.5


def normal(stream):
    return np.sqrt(-2 * np.log(1 - stream.unit())) * np.cos(2 * np.pi * stream.unit())


def levy(stream):
    radius, angle = np.sqrt(-2 * np.log(1 - stream.unit())), np.pi * (stream.unit() - 0.5)
    n1, n2 = radius * np.cos(angle) * np.sign(angle), radius * np.sin(angle)
    return MANTEGNA_SIGMA * n1 / np.abs(n2) ** (1 / 1.5)


def per_coordinate(swarms, draw):
    """Repeat `draw`, which gives a number per thread, until every coordinate of every nest has one."""
    team = swarms.setup.layout.plan.team
    return np.hstack([draw().reshape(NESTS, team) for _ in range(-(-DIM // team))])[:, :DIM]


def assert_close(found, expected):
    np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-4)  # the twin's draws may have one more bit


def assert_eggs_kept(swarms, nests, forced):
    """Eggs replaced the nests that they are not worse than, and the `forced` ones."""
    eggs = field(swarms, "x")
    taken = forced | (rastrigin(eggs) <= rastrigin(nests))
    np.testing.assert_array_equal(field(swarms, "nests"), np.where(taken[:, None], eggs, nests))


def pairings(egg_values, nest_values):
    """The senders that each choice of Offset and Dist would give."""
    k = np.arange(NESTS)
    for offset, distance in itertools.product(k, range(1, NESTS // 2 + 1)):
        partner, senders = (k + distance) % NESTS, np.full(NESTS, -1)
        sends = ((k + offset) // distance % 2 == 0) & (egg_values < nest_values[partner])
        senders[partner[sends]] = k[sends]
        yield senders.tolist()


def check_generations(device, flight):
    method = sf.Cuckoo(flight=flight, blend=0.3, leap=2.5)
    swarms = start(rastrigin, BOUNDS, method=method, device=device, driver="fused", max_iters=50)
    step(swarms)
    blends, team = 0, swarms.setup.layout.plan.team
    for _ in range(12):
        nests, eggs, senders, abandoned = (field(swarms, name) for name in ("nests", "eggs", "senders", "abandoned"))
        scale = field(swarms, "step") * np.select([abandoned == 1, senders >= 0], [2.5, 0.0], 1.0)
        if flight == "all":
            stream = Stream(swarms)
            lengths = per_coordinate(swarms, lambda stream=stream: levy(stream))
        else:
            stream = Stream(swarms, "team_stream")
            lengths = ((stream.below(DIM)[:, None] == np.arange(DIM)) * levy(stream)[:, None])[::team]
        flown = np.clip(nests + scale[:, None] * lengths * (HIGH - LOW), LOW, HIGH)
        step(swarms)
        assert_close(field(swarms, "x"), np.where(senders[:, None] >= 0, 0.3 * eggs[senders] + 0.7 * flown, flown))
        assert_eggs_kept(swarms, nests, (senders >= 0) | (abandoned == 1))
        blends += np.sum(senders >= 0)

        values = field(swarms, "nest_scores")
        assert_close(values, rastrigin(field(swarms, "nests")))
        worst = sorted(max(range(first, NESTS, 6), key=lambda i: (values[i], i)) for first in range(6))
        assert np.flatnonzero(field(swarms, "abandoned")).tolist() == worst
        assert field(swarms, "senders").tolist() in pairings(field(swarms, "scores"), values)
    assert blends > 12


def test_generations_match_the_twin(device):
    check_generations(device, "all")


def test_flights_along_one_coordinate_match_the_twin():
    check_generations("cpu", "one")


def test_yangs_rule_matches_the_twin():
    swarms = start(rastrigin, BOUNDS, method=sf.Cuckoo(rule="yang", step=0.5), device="cpu", driver="fused")
    step(swarms)
    for iteration in range(1, 6):
        nests, stream = field(swarms, "nests"), Stream(swarms)
        factors = per_coordinate(swarms, lambda stream=stream: 0.5 * levy(stream) * normal(stream))
        step(swarms)
        best = nests[np.argmin(rastrigin(nests))]
        assert_close(field(swarms, "x"), np.clip(nests + factors * (nests - best), LOW, HIGH))
        assert_eggs_kept(swarms, nests, False)

        nests, weight, partners = (
            field(swarms, "nests"),
            field(swarms, "yang_difference_weight"),
            Stream(swarms, "team_stream"),
        )
        difference = nests[partners.below(NESTS)] - nests[partners.below(NESTS)]
        changes = per_coordinate(swarms, Stream(swarms).unit) >= 0.25
        step(swarms)
        assert 0 < weight < 1
        assert_close(field(swarms, "x"), np.clip(nests + weight * difference * changes, LOW, HIGH))
        assert_eggs_kept(swarms, nests, False)
        assert (field(swarms, "iteration"), field(swarms, "evals")) == (iteration + 1, NESTS * (2 * iteration + 1))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_flights_have_mantegnas_distribution(dtype):
    seen = []

    def watched(x):
        seen.append(x.copy())
        return sphere(x)

    method = sf.Cuckoo(100_000, step=1e-9, last_step=1e-9)
    options = {"x0": np.zeros((100_000, 2)), "max_iters": 1, "dtype": dtype, "evaluate": "vectorized", "seed": 0}
    sf.minimize(watched, [(-0.5, 0.5)] * 2, method=method, **options)
    lengths = np.concatenate(seen)[100_000:].ravel() / 1e-9
    n1, n2 = np.random.default_rng(0).normal(size=(2, 200_000))
    assert ks_2samp(lengths, MANTEGNA_SIGMA * n1 / np.abs(n2) ** (1 / 1.5)).pvalue > 0.001


@pytest.mark.parametrize(
    ("budget", "cycles"),
    [
        ({"max_iters": 40}, [40]),
        ({"max_evals": 41 * NESTS}, [40]),
        ({"max_iters": 90, "max_evals": 41 * NESTS}, [40]),
        ({}, [999]),
        ({"max_time": 60}, [32, 64, 128]),
        ({"max_evals": 10**12}, [32, 64, 128]),
    ],
)
def test_the_step_shrinks_over_any_budget(budget, cycles):
    method = sf.Cuckoo(step=0.1, last_step=0.001, delay=2)
    swarms = start(rastrigin, BOUNDS, method=method, device="cpu", driver="fused", **{"max_iters": None, **budget})
    shares = np.concatenate([np.arange(1, length + 1) / length for length in cycles])
    found = []
    for _ in shares:
        step(swarms)
        found.append(field(swarms, "step"))
    np.testing.assert_allclose(found, 0.1 * 0.01 ** (shares**2))


@pytest.mark.parametrize("options", [{}, {"flight": "one"}, {"rule": "yang"}], ids=str)
def test_drivers_agree_bit_for_bit(options):
    fused, staged = (
        sf.minimize(rastrigin, BOUNDS, method=sf.Cuckoo(**options), max_evals=1234, seed=3, device="cpu", driver=driver)
        for driver in ("fused", "staged")
    )
    np.testing.assert_array_equal(fused.x, staged.x)


@pytest.mark.parametrize(
    "options",
    [
        {"step": 10, "last_step": 10, "leap": 100, "abandon": 0.5, "blend": 1},
        {"flight": "one", "step": 10, "abandon": 0},
        {"rule": "yang", "step": 10, "abandon": 0},
    ],
    ids=str,
)
def test_the_longest_flights_stay_in_the_box(options):
    bounds, seen = np.array([(-1e30, 1e30), (1, 4), (0.1, 0.1)]), []

    def watched(x):
        seen.append(x.copy())
        return np.where(x[:, 0] < 0, np.nan, x[:, 1])

    method = sf.Cuckoo(5, beta=0.3, **options)
    sf.minimize(watched, bounds, method=method, max_iters=200, dtype="float32", evaluate="vectorized", seed=0)
    points = np.concatenate(seen)
    assert ((bounds[:, 0] <= points) & (points <= bounds[:, 1])).all()
    assert len(np.unique(points[:, 1])) > 5


@pytest.mark.parametrize(("population", "dim", "iterations"), [(2, 1, 30), (100_000, 2, 3), (33, 1000, 30)])
def test_any_size(population, dim, iterations):
    lowest = []

    def watched(x):
        lowest.append(sphere(x).min())
        return sphere(x)

    options = {"max_iters": iterations, "evaluate": "vectorized", "seed": 0}
    result = sf.minimize(watched, sphere.bounds(dim), method=sf.Cuckoo(population), **options)
    assert result.nfev == population * (iterations + 1)
    assert result.fun == min(lowest) < lowest[0]


@pytest.mark.parametrize("flight", ["all", "one"])
def test_discrete_variables_keep_moving_when_the_step_is_small(flight):
    goal = np.arange(12) % 4
    method = sf.Cuckoo(flight=flight, step=1e-9)
    options = {"max_iters": 300, "runs": 8, "evaluate": "vectorized", "seed": 0}
    result = sf.minimize(lambda x: sphere(x - goal), [sf.Integer(0, 3)] * 12, method=method, **options)
    assert (result.runs.x == goal).all()


@pytest.mark.parametrize(
    ("dim", "averages"),
    [(5, (3.54e-5, 0.7926, -2051.39)), (10, (0.0055, 2.787, -3615.0)), (16, (0.0383, 6.526, -5224.5))],
)
def test_flights_along_one_coordinate_beat_the_papers_table(dim, averages):
    options = {"method": sf.Cuckoo(flight="one"), "runs": 100, "max_evals": 10_000, "evaluate": "vectorized", "seed": 0}
    for function, half_width, average in zip((sphere, rastrigin, schwefel), (5.12, 5.12, 500), averages, strict=True):
        assert sf.minimize(function, [(-half_width, half_width)] * dim, **options).runs.fun.mean() < average


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"population": 1}, "population must be at least 2"),
        ({"rule": "young"}, "did you mean 'yang'"),
        ({"flight": "some"}, "'all', 'one'"),
        ({"beta": 2}, "beta must be at most"),
        ({"abandon": 0.6}, "abandon must be at most 0.5"),
        ({"step": 0}, "step must be at least"),
        ({"blend": 1.5}, "blend must be at most 1"),
        ({"leap": np.nan}, "leap must be finite"),
        ({"rule": "yang", "blend": 0.5}, "blend=0.5 belongs to rule='blend'"),
        ({"rule": "yang", "flight": "one"}, "flight='one' belongs to rule='blend'"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ValueError, match=message):
        sf.Cuckoo(**options)
