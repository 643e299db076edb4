"""Asynchronous PSO: the sequential form against a NumPy twin, and the concurrent form against what it promises."""

import numpy as np
import pytest

import swarmfuse as sf
from swarmfuse.functions import rastrigin, sphere
from tests.devices import DEVICES, need
from tests.state import Stream, field, start, step

BOUNDS = [(-5.0, 5.0), (1.0, 4.0), (2.0, 2.0), (-3.0, 9.0)]
LOW, HIGH = np.transpose(BOUNDS)
DIM, SIZE = len(BOUNDS), 7
MATRIX = np.random.default_rng(0).random((SIZE, SIZE)) < 0.3
THREADED = [name for name in DEVICES if name != "cpu"]


def table(swarms, name):
    return field(swarms, name).reshape(SIZE, DIM).copy()


def random_links(swarms):
    """Where each of a particle's three links leads."""
    informed, following = np.full(3 * SIZE, -1), field(swarms, "next_link")
    for particle, link in enumerate(field(swarms, "first_link")):
        while link >= 0:
            informed[link], link = particle, following[link]
    return informed.reshape(SIZE, 3)


def informants(swarms, topology, i):
    if not isinstance(topology, str):
        return np.flatnonzero(topology[i])
    if topology == "random":
        return np.nonzero(random_links(swarms) == i)[0]
    return range(SIZE) if topology == "global" else [(i - 1) % SIZE, (i + 1) % SIZE]


@pytest.mark.parametrize("topology", ["ring", "global", "random", MATRIX], ids=["ring", "global", "random", "matrix"])
def test_iterations_match_the_twin(topology):
    method = sf.PSO(SIZE, topology, asynchronous=True, inertia=0.6, cognitive=1.2, social=1.9)
    swarms = start(rastrigin, BOUNDS, method=method, device="cpu", driver="fused")
    step(swarms, SIZE)
    x, v, stream = table(swarms, "async_positions"), table(swarms, "async_velocities"), Stream(swarms)
    best = x.copy()
    for iteration in range(1, 9):
        neighbourhoods = [informants(swarms, topology, i) for i in range(SIZE)]
        for i in range(SIZE):
            informant = min([i, *neighbourhoods[i]], key=lambda k: rastrigin(best[k]))
            r1, r2 = np.array([stream.unit_pair() for _ in range(DIM)])[..., 0].T
            v[i] = 0.6 * v[i] + 1.2 * r1 * (best[i] - x[i]) + 1.9 * r2 * (best[informant] - x[i])
            moved = x[i] + v[i]
            x[i] = np.clip(moved, LOW, HIGH)
            v[i, x[i] != moved] = 0
            best[i] = min(best[i], x[i], key=rastrigin)
        step(swarms, SIZE)
        for name, expected in (("async_positions", x), ("async_velocities", v), ("async_best_x", best)):
            np.testing.assert_allclose(table(swarms, name), expected, atol=1e-6)
        assert (field(swarms, "iteration"), field(swarms, "evals")) == (iteration + 1, SIZE * (iteration + 1))


def test_random_links_change_only_after_an_iteration_without_improvement():
    swarms = start(rastrigin, BOUNDS, method=sf.PSO(SIZE, "random", asynchronous=True), device="cpu", driver="fused")
    step(swarms, SIZE)
    outcomes = set()
    for _ in range(40):
        links, incumbent = random_links(swarms), field(swarms, "incumbent_value").item()
        step(swarms, SIZE)
        assert links.min() >= 0
        outcomes.add((field(swarms, "incumbent_value") < incumbent, np.array_equal(random_links(swarms), links)))
    assert outcomes == {(True, True), (False, False)}


def test_drivers_agree_bit_for_bit():
    options = {"method": sf.PSO(SIZE, asynchronous=True), "max_evals": 500, "seed": 3, "device": "cpu"}
    fused, staged = (sf.minimize(rastrigin, BOUNDS, driver=driver, **options) for driver in ("fused", "staged"))
    np.testing.assert_array_equal(fused.x, staged.x)


def test_every_start_point_is_used_and_python_sees_one_point_at_a_time():
    starts, seen = np.random.default_rng(1).uniform(LOW, HIGH, (SIZE, DIM)), []

    def watched(x):
        seen.append(x.copy())
        return rastrigin(x)

    method = sf.PSO(SIZE, asynchronous=True)
    result = sf.minimize(watched, BOUNDS, method=method, x0=starts, max_iters=3, evaluate="vectorized")
    assert np.shape(seen) == (4 * SIZE, 1, DIM)
    np.testing.assert_array_equal(np.concatenate(seen[:SIZE]), starts)
    assert result.nit == 3


@pytest.mark.parametrize(("population", "dim", "iterations"), [(1, 1, 30), (100_000, 2, 3), (33, 1000, 30)])
def test_any_size(population, dim, iterations):
    options = {"method": sf.PSO(population, asynchronous=True), "seed": 0, "device": "cpu", "evaluate": "compiled"}
    first, last = (sf.minimize(sphere, sphere.bounds(dim), max_iters=count, **options) for count in (0, iterations))
    assert last.nfev == population * (iterations + 1)
    assert last.fun < first.fun


def tilted(x):
    return np.sum((x - 1) ** 2)


def below_the_plane(x):
    return np.sum(x) - 4


@pytest.mark.parametrize("name", THREADED)
class TestConcurrent:
    """One build serves all of these. Its 96 groups are more than a CPU's OpenCL runs at once."""

    @pytest.fixture
    def options(self, name):
        return {
            "method": "async-pso",
            "runs": 3,
            "constraints": below_the_plane,
            "device": need(name),
            "driver": "fused",
        }

    def test_each_particle_publishes_its_own_incumbent(self, options):
        swarms = start(tilted, [(-5, 5)] * 8, **options)
        step(swarms, 20)
        heads = swarms.heads[0]
        assert len(heads) == 32
        assert (heads["iteration"] == 20).all()
        np.testing.assert_array_equal(field(swarms, "async_best_x").reshape(32, 8), heads["incumbent_x"])
        scores = np.concatenate([heads["incumbent_value"], heads["incumbent_violation"]])
        np.testing.assert_array_equal(field(swarms, "async_best_scores"), scores)

    def test_no_particle_starves_and_x_belongs_to_fun(self, options):
        result = sf.minimize(tilted, [(-5, 5)] * 8, max_iters=600, **options)
        assert result.nfev == 3 * 32 * 601
        np.testing.assert_allclose(result.runs.fun, [tilted(x) for x in result.runs.x])
        assert (result.runs.violation == 0).all()
        np.testing.assert_allclose(result.runs.fun, 2, atol=0.3)

    @pytest.mark.parametrize("budget", [5, 103])
    def test_a_budget_need_not_divide_among_the_particles(self, options, budget):
        result = sf.minimize(tilted, [(-5, 5)] * 8, max_evals=budget, **options)
        assert (result.runs.nfev == budget).all()
        assert result.status == "max_evals"


def test_the_option_is_a_flag():
    with pytest.raises(TypeError, match="asynchronous must be True or False, not 'yes'"):
        sf.PSO(asynchronous="yes")
