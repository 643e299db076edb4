"""What a constraint may return, and which are checked before an evaluation."""

import numpy as np
import pytest
from scipy.optimize import LinearConstraint, NonlinearConstraint

import swarmfuse as sf
from swarmfuse._problem.constraints import parse_constraints, screened_inequalities


def search(constraint, evaluate="python"):
    options = {"method": "pso", "max_iters": 100, "device": "cpu", "seed": 0}
    return sf.minimize(lambda x: x[0], [(-1, 1)] * 2, constraints=constraint, evaluate=evaluate, **options)


@pytest.mark.parametrize("evaluate", ["python", "compiled"])
def test_an_infinite_value_meets_an_open_limit(evaluate):
    def sides(x):
        return [np.inf * (2 + x[1]), -x[0], -np.inf]

    result = search(NonlinearConstraint(sides, [0, -np.inf, -np.inf], [np.inf, 0.5, 0]), evaluate)
    assert result.success
    assert result.fun == pytest.approx(-0.5, abs=1e-4)


def test_truth_values_need_limits_that_say_which_is_wanted():
    with pytest.raises(TypeError, match="for a == b return a - b"):
        search(sf.Equal(lambda x: x[0] == x[1]))
    assert search(NonlinearConstraint(lambda x: x[0] > 0, 1, 1)).fun == pytest.approx(0, abs=1e-4)


def test_values_and_limits_must_be_as_many():
    with pytest.raises(ValueError, match="gives 2 values, but its lb and ub have 3"):
        search(NonlinearConstraint(abs, [0, 0, 0], [1, 1, 1]))


def test_only_equalities_in_continuous_variables_escape_the_screen():
    rows = [[1, 1, 0], [0, 0, 2], [1, 0, 1]]
    constraints = parse_constraints(LinearConstraint(rows, [1, 4, -np.inf], [1, 4, 3]), 3)
    A, b = screened_inequalities(constraints, np.array([False, False, True]))
    np.testing.assert_array_equal(A, [[0, 0, 2], [1, 0, 1], [0, 0, -2]])
    np.testing.assert_allclose(b, [4, 3, -4], atol=2e-6)
    assert not len(screened_inequalities(parse_constraints(LinearConstraint(rows, 1, 1), 3), np.zeros(3, bool))[1])
