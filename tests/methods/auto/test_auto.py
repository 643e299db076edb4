"""The default method: what it finds, when it stops, and how it sizes itself."""

from collections import defaultdict
from dataclasses import replace

import numpy as np
import pytest

import swarmfuse as sf
from swarmfuse._engine.plan import schemes
from swarmfuse._kernel.scheme import Task
from swarmfuse._methods.auto.auto import Auto, RestartKind
from swarmfuse.functions import rastrigin
from tests.corpus.objectives_open import CASES
from tests.objectives import BOX, CENTRE, bowl, shape
from tests.state import field, start, step

TASK = Task(10, "box", 0, False, True, 300.0, True, 0, 1, 0, False, None, None)


def egg_box(x, offset):
    return rastrigin(x - 1.3) + offset


def search(offset=0.0, **options):
    return sf.minimize(egg_box, [(-5, 5)] * 6, (np.array(offset),), **{"seed": 0, "device": "cpu", **options})


@pytest.mark.parametrize("offset", [0.0, 1e4])
def test_restarts_agree_on_the_optimum_whatever_the_offset(offset):
    result = search(offset)
    np.testing.assert_allclose(result.x, 1.3, atol=1e-6)
    assert (result.status, result.converged) == ("converged", True)
    assert result.agreed >= 4
    assert f"{result.agreed} independent searches agree" in result.message
    assert result.nfev == pytest.approx(search().nfev, rel=0.5)


def multiscale(x, roughness):
    """A parabola with local minima of one size, and `roughness` times those of ever finer sizes."""
    return egg_box(x, 0) + roughness * sum(np.sum(1 - np.cos(6 * 4**k * (x - 1.3))) / 2**k for k in range(1, 14))


def large_populations(roughness, seed):
    """The first and last size of two restarts, which come after those that could meet the local minima."""
    swarms = start(multiscale, [(-5, 5)] * 6, (np.array(roughness),), device="cpu", seed=seed)
    sizes = defaultdict(list)
    while field(swarms, "auto_wide_number") < 5:
        step(swarms, 5)
        if field(swarms, "auto_kind") == RestartKind.WIDE:
            sizes[field(swarms, "auto_wide_number")].append(field(swarms, "cma_lambda"))
    return [(sizes[turn][0], sizes[turn][-1]) for turn in (3, 4)]


def test_a_large_population_is_reduced_only_below_the_finest_local_minima():
    """Some restarts are terminated early, before they could be reduced."""
    smooth, rough = ([pair for seed in range(8) for pair in large_populations(r, seed)] for r in (0.0, 10.0))
    assert {(90, 10), (270, 10)} <= set(smooth)
    assert sum(last == 10 for _, last in smooth) >= len(smooth) / 2
    assert set(rough) == {(90, 90), (270, 270)}


def test_a_budget_is_spent_to_the_end():
    result = search(max_evals=1_000_000)
    assert (result.status, result.nfev) == ("max_evals", 1_000_000)
    assert search(max_iters=30_000).nit == 30_000


def test_a_search_that_was_cut_short_claims_no_agreement():
    result = search(max_evals=100)
    assert result.agreed <= 1
    assert "agree" not in result.message


def test_agreement_does_not_end_a_search_for_a_target():
    assert search(target=-1.0).status == "max_evals"


def test_several_swarms_count_their_agreement(quick_device, monkeypatch):
    monkeypatch.setattr("swarmfuse._methods.auto.auto.swarm_count", lambda task: 4)
    monkeypatch.setattr(schemes, "_remembered", schemes._laid_out)
    result = sf.minimize(bowl, BOX, shape(), seed=0, device=quick_device)
    np.testing.assert_allclose(result.x, CENTRE, atol=1e-9)
    assert result.status == "converged"
    assert result.agreed >= 4


def test_an_expensive_objective_gets_few_evaluations():
    result = sf.minimize(bowl, BOX, shape(), evaluate="python", seed=0, device="cpu")
    assert (result.status, result.agreed >= 3) == ("converged", True)
    assert result.fun < 1e-20
    assert result.nfev < 2500


def test_a_plateau_is_no_agreement():
    def needle(x):
        return min(np.sum((x - CENTRE) ** 2), 2.0)  # flat on 99% of the box

    runs = sf.minimize(needle, BOX, evaluate="python", runs=4, seed=0, device="cpu").runs
    assert runs.fun.max() < 1e-12


def test_a_mixed_integer_design():
    def cost(x):
        shell, head, radius, length = x
        return radius * (0.6224 * shell * length + 1.7781 * head * radius) + shell**2 * (
            3.1661 * length + 19.84 * radius
        )

    def constraints(x):
        shell, head, radius, length = x
        volume = np.pi * radius**2 * (length + 4 / 3 * radius)
        return np.array([0.0193 * radius - shell, 0.00954 * radius - head, 1_296_000 - volume])

    plate = sf.Step(0.0625, 6.1875, 0.0625)
    runs = sf.minimize(
        cost, [plate, plate, (10, 200), (10, 200)], constraints=constraints, runs=8, seed=0, device="cpu"
    ).runs
    np.testing.assert_allclose(runs.fun, 6059.714335, atol=1e-5)


def test_an_optimum_on_a_cliff_is_on_the_right_side_of_it_in_python():
    truss = next(case for case in CASES if case.name == "three_bar_truss")
    for seed in range(12):
        result = sf.minimize(truss.fun, truss.bounds, seed=seed, device="cpu")
        assert result.fun == truss.fun(result.x) == pytest.approx(truss.best)


def test_a_curved_equality():
    """Problem 71 of Hock and Schittkowski."""
    constraints = [sf.Equal(lambda x: np.sum(x**2) - 40), lambda x: 25 - np.prod(x)]
    options = {"constraints": constraints, "max_evals": 100_000, "seed": 0, "device": "cpu"}
    result = sf.minimize(lambda x: x[0] * x[3] * np.sum(x[:3]) + x[2], [(1, 5)] * 4, **options)
    assert result.success
    assert result.fun == pytest.approx(17.0140173, abs=1e-5)


def test_a_large_batch():
    centres = np.random.default_rng(0).uniform(-3, 3, (2000, 2))
    result = sf.minimize_batch(lambda x, centre: rastrigin(x - centre), [(-5, 5)] * 2, centres, seed=0, device="cpu")
    assert np.mean(result.fun < 1e-9) > 0.97
    assert np.median(result.nfev) < 8000


def test_bits():
    wanted = np.random.default_rng(0).integers(0, 2, 100)
    result = sf.minimize(lambda x: np.sum(np.abs(x - wanted)), sf.Bits(100), seed=0, device="cpu")
    assert (result.fun, result.status) == (0, "converged")
    assert result.agreed >= 3


def test_a_tour_of_a_circle():
    towns = np.exp(2j * np.pi * np.random.default_rng(0).permutation(20) / 20)
    distances = np.abs(towns[:, None] - towns)
    result = sf.minimize(lambda x: np.sum(distances[x, np.roll(x, 1)]), sf.Permutation(20), seed=0, device="cpu")
    assert result.fun == pytest.approx(40 * np.sin(np.pi / 20))
    assert result.agreed >= 3


def test_the_layout_follows_the_device_and_the_size_of_the_job():
    def layout(**changes):
        return Auto().scheme(replace(TASK, **changes))

    assert layout(units=132, compiled=False).swarms == layout(units=132, searches=10**6).swarms == 1
    assert layout(searches=5).swarms == layout(terms=10**5).swarms == layout().first_swarms == 1
    assert layout(units=132).swarms >= 132
    assert layout().swarms == 16
    assert sum(entry.count for entry in layout(dim=4, searches=10**6).fields) < 2000
    for budget in (50, 10**4, 10**6):
        other = layout(budgeted=True, max_evals=budget)
        assert (other.population, other.fields, other.constants) == (
            layout().population,
            layout().fields,
            layout().constants,
        )
