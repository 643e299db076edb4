"""L-BFGS on exact gradients, basin hopping, and `jac`. Python objectives of twelve variables share one build."""

import numpy as np
import pytest
from scipy import optimize

import swarmfuse as sf
import swarmfuse.scipy
from tests.objectives import Recorder

DIM = 12
BOX = [(-5.0, 5.0)] * DIM
FIRST, SECOND = np.triu_indices(13, 1)


def in_python(fun, jac, bounds=BOX, **options):
    return sf.minimize(fun, bounds, jac=jac, **{"evaluate": "python", "device": "cpu", "seed": 0, **options})


def both(x):
    return optimize.rosen(x), optimize.rosen_der(x)


def rosenbrock(x):
    return np.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2)


def cluster(x):
    atoms = x.reshape(-1, 3)
    sixth = np.sum((atoms[FIRST] - atoms[SECOND]) ** 2, axis=1) ** -3
    return 4 * np.sum(sixth**2 - sixth)


def test_a_descent_costs_about_what_scipys_does():
    x0 = np.full(DIM, 2.0)
    peer = optimize.minimize(both, x0, jac=True, bounds=BOX, method="L-BFGS-B", tol=1e-14)
    fun, gradients = Recorder(optimize.rosen), []
    result = in_python(fun, lambda x: gradients.append(x) or optimize.rosen_der(x), x0=x0, target=1e-12)
    assert result.status == "target"
    assert len(gradients) < 2 * peer.nfev
    assert len(fun.points) == result.nfev > len(gradients)  # the first sample needs no gradients


def test_every_form_of_jac_visits_the_same_points():
    def named(first, rest):
        return both(np.r_[first, rest])

    def rows(x):
        return tuple(zip(*map(both, x), strict=True))

    expected = in_python(optimize.rosen, optimize.rosen_der, max_evals=150)
    forms = [
        in_python(both, True, max_evals=150),
        in_python(named, True, {"first": BOX[0], "rest": BOX[1:]}, max_evals=150),
        in_python(rows, True, evaluate="vectorized", max_evals=150),
        sf.maximize(
            lambda x: tuple(-part for part in both(x)), BOX, jac=True, evaluate="python", max_evals=150, seed=0
        ),
    ]
    for result in forms:
        np.testing.assert_array_equal(result.x, expected.x)


def test_scipys_minimize_passes_jac_on():
    options = {"evaluate": "python", "target": 1e-12, "seed": 0}
    result = optimize.minimize(both, np.full(DIM, 2.0), jac=True, bounds=BOX, method=sf.scipy.method, options=options)
    assert result.fun <= 1e-12
    assert result.nfev < 200


def test_bounds_are_reached_exactly_and_a_few_descents_are_enough():
    rng = np.random.default_rng(0)
    matrix, wanted = rng.normal(size=(30, DIM)), 40 * rng.normal(size=30)
    best = optimize.lsq_linear(matrix, wanted, (-5, 5), "bvls").x
    result = in_python(lambda x: np.sum((matrix @ x - wanted) ** 2), lambda x: 2 * (matrix @ x - wanted) @ matrix)
    assert result.converged
    assert result.nfev < 1000
    np.testing.assert_allclose(result.x, best, atol=1e-6)
    assert np.sum(np.abs(result.x) == 5) == np.sum(np.abs(best) > 5 - 1e-12) > 0


@pytest.mark.parametrize(
    "jac",
    [lambda x: -2 * (x - 1), np.zeros_like, lambda x: 2 * x, lambda x: 2 * (x - 1) * (np.arange(DIM) > 0), np.sqrt],
    ids=["sign", "zero", "another minimum", "a missing entry", "NaN"],
)
def test_a_wrong_gradient_does_not_give_a_wrong_answer(jac):
    result = in_python(lambda x: np.sum((x - 1) ** 2), jac, max_evals=1500)
    np.testing.assert_allclose(result.x, 1, atol=1e-6)


def test_a_wide_local_basin_does_not_end_the_search():
    """Three quarters of all descents end at x[0] = 1.25, which is the shallower of two minima."""

    def wells(x):
        wide, narrow = (x[0] - 1.25) ** 2, 30 * (x[0] + 3.2) ** 2 - 1
        gradient = 2 * x
        gradient[0] = 2 * (x[0] - 1.25) if wide < narrow else 60 * (x[0] + 3.2)
        return min(wide, narrow) + np.sum(x[1:] ** 2), gradient

    for seed in range(5):
        assert in_python(wells, True, seed=seed).fun == pytest.approx(-1)


@pytest.mark.parametrize(
    ("fun", "jac", "error", "words"),
    [
        (optimize.rosen, "2-point", TypeError, "jac must be a function"),
        (optimize.rosen, True, TypeError, r"must return \(value, gradient\)"),
        (optimize.rosen, lambda x: x[1:], ValueError, r"shape \(11,\)"),
        (optimize.rosen, lambda x: None, TypeError, "real numbers"),
        (optimize.rosen, lambda: 0, TypeError, "same arguments"),
    ],
)
def test_a_bad_jac_is_named(fun, jac, error, words):
    with pytest.raises(error, match=words):
        in_python(fun, jac, max_evals=100)


def test_an_optimizer_refuses_jac():
    with pytest.raises(ValueError, match="jac is for minimize"):
        sf.Optimizer(BOX, jac=True)


def test_a_checkpoint_goes_on_in_the_middle_of_a_descent(tmp_path):
    options = {"polish": False, "checkpoint": tmp_path / "search.npz"}
    in_python(both, True, max_iters=20, **options)
    resumed = in_python(both, True, max_iters=60, **options)
    np.testing.assert_array_equal(resumed.x, in_python(both, True, max_iters=60, polish=False).x)


def test_the_polish_of_another_method_uses_jac():
    result = in_python(both, True, method=sf.PSO(1), x0=np.full(DIM, 2.0), max_iters=0, polish=True, target=1e-12)
    assert result.status == "target"
    assert result.nfev < 150


def test_a_compiled_objective_of_many_variables_of_several_kinds():
    bounds = [(-5, 10)] * 97 + [sf.Log(0.01, 100), (1, 1), (None, None)]
    result = sf.minimize(rosenbrock, bounds, x0=[3] * 98 + [1, 3], target=1e-12, seed=0, device="cpu")
    assert result.status == "target"
    assert result.nfev < 20_000  # differences would take over 100 for each gradient


def test_a_jump_that_the_compiled_gradient_misses():
    """All descents end at x = 1, but the least value lies at the edge of a step. Sampling usually finds it."""
    result = sf.minimize(lambda x: np.sum((x - 1) ** 2) + 2.0 * (x[0] > -0.2), BOX, runs=16, seed=0, device="cpu")
    assert np.median(result.runs.fun) == pytest.approx(1.44)


def test_hopping_finds_the_icosahedron_of_13_atoms(device):
    result = sf.minimize(cluster, [(-2, 2)] * 39, target=-44.326801, max_iters=3000, seed=0, device=device)
    assert result.status == "target"


def test_a_small_budget_goes_to_few_descents():
    """Eight descents side by side would each get a tenth of the iterations that one needs."""
    result = sf.minimize(cluster, [(-2, 2)] * 39, max_evals=400, runs=8, seed=0, device="cpu")
    assert np.median(result.runs.fun) < -36


def test_hopping_gets_most_of_a_small_budget_where_there_are_many_basins():
    gradients = []

    def slope(x):
        gradients.append(x)
        return 2 * x + 20 * np.pi * np.sin(2 * np.pi * x)

    result = in_python(lambda x: np.sum(x**2 - 10 * np.cos(2 * np.pi * x)), slope, max_evals=1500)
    assert len(gradients) > result.nfev / 2
