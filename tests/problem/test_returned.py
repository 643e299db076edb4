"""Constraints that the objective returns."""

import numpy as np
import pytest
from scipy.optimize import NonlinearConstraint

import swarmfuse as sf
from tests.objectives import BOX, same_bits

DE = {"method": sf.DE(20), "seed": 0, "device": "cpu", "max_evals": 300}
TWO = sf.Returned(1, 1, tol=0.5)
APART = [lambda x: 1 - x[0], sf.Equal(lambda x: x[1] - 2, 0.5)]


def simulation(x):
    return x @ x, [1 - x[0], x[1] - 2]


def counting(fun):
    def counted(*args, **params):
        counted.calls += 1
        return fun(*args, **params)

    counted.calls = 0
    return counted


def test_it_is_the_search_of_separate_functions_with_one_call_a_point():
    fun, other = counting(simulation), NonlinearConstraint(lambda x: x[2], 1, np.inf)
    result = sf.minimize(fun, BOX, constraints=[TWO, other], evaluate="python", **DE)
    assert fun.calls == result.nfev == 300
    same_bits(result, sf.minimize(lambda x: x @ x, BOX, constraints=[other, *APART], evaluate="python", **DE))


def test_it_compiles_with_names():
    def cost(a, b):
        return a * a + b * b, (1 - a, b - 2)

    result = sf.minimize(cost, {"a": (-5, 5), "b": (-5, 5)}, constraints=TWO, evaluate="compiled", seed=0)
    assert result.params == pytest.approx({"a": 1, "b": 1.5}, abs=1e-6)
    assert (result.violation, result.converged) == (0, True)


@pytest.mark.parametrize("evaluate", ["vectorized", "device"])
def test_many_points_in_one_call(evaluate):
    def fun(x):
        return np.array([row @ row for row in x]), np.c_[1 - x[:, 0], x[:, 1] - 2]

    many = sf.minimize(fun, BOX, constraints=TWO, evaluate=evaluate, **DE)
    same_bits(many, sf.minimize(simulation, BOX, constraints=TWO, evaluate="python", **DE))


def test_a_batch():
    options = {**DE, "max_evals": 3000, "evaluate": "python", "constraints": sf.Returned(1)}
    result = sf.minimize_batch(lambda x, least: (x @ x, least - x[0]), BOX, np.array([1.0, 2.0]), **options)
    np.testing.assert_allclose(result.x[:, 0], [1, 2], atol=1e-2)


@pytest.mark.parametrize("evaluate", ["python", "compiled"])
def test_a_front(evaluate):
    def pair(x):
        return (x[0] ** 2, (x[0] - 2) ** 2), [0.5 - x[0]]

    fun = counting(pair) if evaluate == "python" else pair
    front = sf.pareto(fun, [(-5, 5)], points=4, constraints=sf.Returned(1), evaluate=evaluate, max_evals=2000, seed=0)
    assert (front.x.min(), front.x.max()) == pytest.approx((0.5, 2), abs=0.02)
    assert evaluate == "compiled" or fun.calls == front.nfev


@pytest.mark.parametrize("failure", [np.nan, (np.nan, None), (np.inf, None), (0.0, [np.nan, 0])])
def test_a_failed_simulation(failure):
    result = sf.minimize(
        lambda x: failure if x[0] < 2 else simulation(x), BOX, constraints=TWO, evaluate="python", **DE
    )
    assert result.success
    assert result.x[0] >= 2


@pytest.mark.parametrize("evaluate", ["auto", "python"])
@pytest.mark.filterwarnings("ignore::swarmfuse.CompileWarning")
@pytest.mark.parametrize(
    ("fun", "words"),
    [
        (lambda x: x @ x, r"return \(value, constraints\)"),
        (lambda x: (x @ x, x[0], x[1]), r"return \(value, constraints\)"),
        (lambda x: (x @ x, x), "Returned says 2 numbers"),
        (lambda x: (x @ x, x[:2] > 0), "Returned says 2 numbers"),
        (lambda a, b: (a, b), "one array"),
    ],
)
def test_another_shape_is_named(fun, words, evaluate):
    with pytest.raises((TypeError, ValueError), match=words):
        sf.minimize(fun, BOX, constraints=TWO, evaluate=evaluate, **DE)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: sf.Returned(), "number of inequalities"),
        (lambda: sf.Returned(-1), "inequalities"),
        (lambda: sf.minimize(simulation, BOX, constraints=sf.Returned), "not a class"),
        (lambda: sf.minimize(simulation, BOX, constraints=[TWO, TWO]), "one Returned"),
        (lambda: sf.fit(lambda t, a: a * t, [1, 2], [1, 2], [(0, 2)], constraints=TWO), "not for a model"),
    ],
)
def test_refusals(call, words):
    with pytest.raises((TypeError, ValueError), match=words):
        call()
