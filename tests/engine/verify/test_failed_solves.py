"""What the user sees when a solve fails, or finds something else than SciPy."""

import warnings
from dataclasses import replace

import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.optimize import brentq, fsolve

import swarmfuse as sf
from swarmfuse._engine.solve import set_up
from swarmfuse._engine.verify import solvers
from swarmfuse._problem.problem import parse_problem
from swarmfuse._problem.settings import parse_settings


def root_of_some(x):
    """There is a root only where x is below 1."""
    return (brentq(lambda z: z * z - x[0], 0, 1) - 0.5) ** 2


@pytest.mark.parametrize("evaluate", ["compiled", "python"])
def test_many_failures_are_reported_and_the_search_goes_on(evaluate, tmp_path):
    options = {"method": sf.PSO(40), "max_iters": 3, "seed": 0, "evaluate": evaluate}
    with pytest.warns(RuntimeWarning, match="of the points tried gave NaN"):
        result = sf.minimize(root_of_some, [(0, 4)], checkpoint=tmp_path / "search.npz", **options)
    assert result.x[0] == pytest.approx(0.25, abs=0.05)
    with warnings.catch_warnings(action="error"):
        sf.minimize(root_of_some, [(0, 1)], **options)


def test_scipys_warnings_at_the_samples_stay_inside():
    def model(t, a):
        return t * fsolve(lambda z: z * z - a, 1.0)[0]

    t = np.arange(5.0)
    with warnings.catch_warnings(record=True, action="always") as told:
        result = sf.fit(model, t, 0.5 * t, [(-3, 1)], seed=0, evaluate="compiled")
    assert result.x[0] == pytest.approx(0.25)
    assert all("points tried" in str(each.message) for each in told)


def test_a_solution_that_blows_up_fails_only_its_point_in_python():
    def growth(t, rate):
        return solve_ivp(lambda _, y: rate * y * y, (0, 1), [1.0], t_eval=t, rtol=1e-4).y[0]

    t = np.linspace(0, 1, 6)
    with warnings.catch_warnings(action="ignore"):
        result = sf.fit(growth, t, 1 / (1 - 0.5 * t), [(0, 2)], seed=0, evaluate="python", max_evals=80)
    assert result.x[0] == pytest.approx(0.5, rel=1e-3)


def test_a_mistake_is_not_taken_for_a_failed_solve():
    def mistaken(x):
        return np.sum(solve_ivp(lambda _, y: -x[0] * y, (0, 1), [1.0], t_eval=[0, 1]).y[0] - np.ones(3))

    with pytest.raises(ValueError, match="broadcast"):
        sf.minimize(mistaken, [(0, 1)], evaluate="python")


def test_the_check_allows_the_tolerance_and_no_more():
    settings = parse_settings({"method": sf.PSO(40), "max_iters": 3, "seed": 0})
    setup = set_up(parse_problem(root_of_some, [(0, 1)], (), settings), settings)
    loose = replace(setup, program=replace(setup.program, solver_tolerance=1e-5))
    x = np.array([0.8])
    python = np.array([root_of_some(x)])
    assert solvers.agrees(loose, x, python, python * (1 + 1e-4))
    assert not solvers.agrees(setup, x, python, python * (1 + 1e-4))
    assert not solvers.agrees(loose, x, python, python * 1.02)
