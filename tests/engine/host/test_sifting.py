"""No evaluation goes to a point whose result is known, or that breaks a linear constraint."""

import itertools
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy.optimize import LinearConstraint

import swarmfuse as sf
from tests.engine.host.hill_climber import HillClimber
from tests.objectives import BOX, Recorder, same_bits

METHODS = pytest.mark.parametrize("method", ["auto", sf.PSO(20), HillClimber()], ids=["auto", "pso", "host"])
GRID = [sf.Integer(0, 9), sf.Step(0, 4.5, 0.5)]
PYTHON = {"evaluate": "python", "seed": 0, "device": "cpu"}


def rough(x):
    return np.sin(np.arange(1, len(x) + 1) ** 2 @ x + x[0] * x[-1]) + 0.01 * x[0]


def distinct(recorder):
    return len({x.tobytes() for x in recorder.points})


@METHODS
def test_a_grid_is_exhausted(method):
    recorder = Recorder(rough)
    result = sf.minimize(recorder, GRID, method=method, max_evals=5000, **PYTHON)
    assert result.nfev == len(recorder.points) == distinct(recorder) == 100
    assert result.fun == min(map(rough, itertools.product(range(10), np.arange(10) / 2)))
    assert (result.converged, "Every point" in result.message) == (True, True)


@pytest.mark.parametrize(
    ("bounds", "size"),
    [
        (sf.Bits(4), 16),
        (sf.Permutation(4), 24),
        ({"order": sf.Permutation(3), "kind": sf.Choice(["a", "b"]), "held": 0.5}, 12),
    ],
)
def test_the_size_of_other_spaces(bounds, size):
    calls = []
    result = sf.minimize(lambda *x, **p: calls.append(repr((x, p))) or 0, bounds, method=HillClimber(), **PYTHON)
    assert result.nfev == len(calls) == len(set(calls)) == size


def test_without_a_budget_it_is_the_same_search_with_fewer_calls():
    bounds, recorder = [sf.Integer(0, 99), sf.Step(0, 45, 0.5)], Recorder(rough)
    options = {**PYTHON, "method": sf.PSO(20), "max_iters": 60}
    sifted = sf.minimize(recorder, bounds, **options)
    whole = sf.minimize(lambda x: [rough(row) for row in x], bounds, **options | {"evaluate": "vectorized"})
    assert (sifted.fun, sifted.nit, sifted.improved_at) == (whole.fun, whole.nit, whole.improved_at)
    assert sifted.nfev == len(recorder.points) == distinct(recorder) < whole.nfev


@METHODS
def test_a_budget_goes_to_new_points_on_workers_and_after_a_resume(method, tmp_path):
    recorder, options = Recorder(rough), {**PYTHON, "method": method, "max_evals": 70}
    with ThreadPoolExecutor(3) as pool:
        same_bits(sf.minimize(rough, GRID, workers=pool, **options), sf.minimize(rough, GRID, **options))
    for budget in (40, 70):
        result = sf.minimize(recorder, GRID, checkpoint=tmp_path / "state", **options | {"max_evals": budget})
        assert result.nfev == len(recorder.points) == distinct(recorder) == budget


@METHODS
@pytest.mark.parametrize("sign", [1, -1])
def test_linear_constraints_come_first(method, sign):
    recorder = Recorder(lambda x: sign * (x @ x))
    limits = [LinearConstraint([[1, 1, 1], [1, 0, 0]], [3, -np.inf], [np.inf, 4]), lambda x: 0.5 - x[2]]
    search = sf.minimize if sign > 0 else sf.maximize
    result = search(recorder, BOX, constraints=limits, method=method, max_evals=600, **PYTHON)
    assert np.sum(recorder.points, axis=1).min() >= 3 - 1e-14
    assert (result.nfev, result.violation) == (len(recorder.points), 0)
    assert sign * result.fun == pytest.approx(3, abs=1e-5 if method == "auto" else 0.3)


def test_a_linear_equality_in_whole_numbers():
    recorder = Recorder(lambda x: x @ x)
    result = sf.minimize(recorder, [sf.Integer(0, 5)] * 3, constraints=LinearConstraint([1, 1, 1], 3, 3), **PYTHON)
    assert set(np.sum(recorder.points, axis=1)) == {3}
    assert (result.x.tolist(), result.converged) == ([1, 1, 1], True)


def test_a_minimum_at_a_vertex_of_linear_constraints_is_found_from_inside():
    """A heat exchanger, problem 106 of Hock and Schittkowski."""
    matrix = (
        np.array([[0, 0, 0, 2.5, 0, 2.5, 0, 0], [0, 0, 0, -2.5, 2.5, 0, 2.5, 0], [0, 0, 0, 0, -10, 0, 0, 10]]) / 1000
    )

    def curved(x):
        return [
            833.33252 * x[3] + 100 * x[0] - x[0] * x[5] - 83333.333,
            1250 * (x[4] - x[3]) + x[1] * (x[3] - x[6]),
            1250000 - 2500 * x[4] + x[2] * (x[4] - x[7]),
        ]

    recorder, bounds = Recorder(lambda x: x[:3].sum()), [(100, 1e4), *[(1e3, 1e4)] * 2, *[(10, 1e3)] * 5]
    limits = [LinearConstraint(matrix, ub=1), curved]
    result = sf.minimize(recorder, bounds, constraints=limits, max_evals=3000, **PYTHON)
    assert (result.fun, result.violation) == (pytest.approx(7049.248, abs=0.01), 0)
    assert (recorder.points @ matrix.T).max() <= 1 + 1e-14


def test_a_linear_equality_of_large_numbers():
    weights, budget = np.arange(1.0, 9), LinearConstraint(np.ones(8), 4000, 4000)
    result = sf.minimize(lambda x: weights @ x**2, [(0, 4000)] * 8, constraints=budget, max_evals=3000, **PYTHON)
    assert (result.fun, result.violation) == (pytest.approx(4000**2 / np.sum(1 / weights), rel=1e-6), 0)


@METHODS
def test_nothing_feasible_costs_nothing(method):
    limits = [LinearConstraint([1, 1, 1], 16), lambda x: x[0]]
    result = sf.minimize(pytest.fail, BOX, constraints=limits, method=method, max_evals=50, **PYTHON)
    assert (result.nfev, result.success, "No feasible" in result.message) == (0, False, True)
    assert result.violation == pytest.approx(16 - result.x.sum())
