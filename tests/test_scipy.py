import inspect

import numpy as np
import pytest
from scipy import optimize

import swarmfuse as sf
from swarmfuse.scipy import differential_evolution

BOX = [(-2, 2)] * 2


def banana(x):
    return 100 * (x[1] - x[0] ** 2) ** 2 + (1 - x[0]) ** 2 + 1


def test_the_signature_is_scipys():
    theirs = list(inspect.signature(optimize.differential_evolution).parameters)
    ours = list(inspect.signature(differential_evolution).parameters)
    assert set(theirs) <= set(ours)
    assert ours[:9] == theirs[:9]


def test_success_means_convergence():
    result = differential_evolution(banana, BOX, seed=0)
    assert isinstance(result, optimize.OptimizeResult)
    assert (result.success, result.compiled) == (True, True)
    np.testing.assert_allclose(result.x, 1, atol=1e-5)
    short, theirs = (
        f(banana, BOX, maxiter=2, polish=False, seed=0)
        for f in (differential_evolution, optimize.differential_evolution)
    )
    assert (short.success, short.message, short.nit, short.nfev) == (False, theirs.message, theirs.nit, theirs.nfev)


def test_it_takes_about_as_many_generations_as_scipy():
    ours, theirs = (
        np.mean([f(banana, BOX, tol=1e-6, updating="deferred", polish=False, seed=seed).nit for seed in range(12)])
        for f in (differential_evolution, optimize.differential_evolution)
    )
    assert ours == pytest.approx(theirs, rel=0.3)


def test_constraints_and_integrality_mean_what_they_do_in_scipy():
    options = {
        "constraints": optimize.LinearConstraint([[1, 1]], -np.inf, 1.5),
        "integrality": [False, True],
        "seed": 1,
    }
    ours, theirs = (
        differential_evolution(banana, BOX, **options),
        optimize.differential_evolution(banana, BOX, polish=False, tol=1e-8, **options),
    )
    assert ours.fun == pytest.approx(theirs.fun, rel=1e-3)
    assert (ours.x[1], ours.x.dtype) == (theirs.x[1], np.float64)
    impossible = optimize.NonlinearConstraint(lambda x: x[0], 3, 4)
    assert not differential_evolution(banana, BOX, constraints=impossible, maxiter=20, seed=1).success


def test_callbacks_and_disp(capsys):
    def modern(intermediate_result):
        if intermediate_result.nit == 3:
            raise StopIteration

    assert differential_evolution(banana, BOX, callback=modern, disp=True, seed=0).nit == 3
    assert capsys.readouterr().out.count("differential_evolution step") == 3
    seen = []
    result = differential_evolution(banana, BOX, callback=lambda xk, convergence: seen.append(convergence), seed=0)
    assert len(seen) == result.nit
    assert seen[-1] >= 1 > max(seen[:-1])


@pytest.mark.parametrize("options", [{"vectorized": True, "init": "sobol"}, {"workers": map, "x0": [0, 0]}])
def test_other_ways_to_evaluate(options):
    np.testing.assert_allclose(differential_evolution(banana, BOX, rng=0, **options).x, 1, atol=1e-4)


@pytest.mark.parametrize("options", [{"updating": "immediate"}, {"strategy": "best2exp"}])
def test_it_says_what_it_cannot_honour(options):
    with pytest.warns(optimize.OptimizeWarning, match=f"cannot honour.*{next(iter(options))}"):
        differential_evolution(banana, BOX, seed=0, **options)


def test_as_a_method_of_minimize():
    limits = [{"type": "ineq", "fun": lambda x, most: most - x[0], "args": (0.5,)}]
    options = {"bounds": BOX, "constraints": limits}
    ours = optimize.minimize(banana, [-1, 5], method=sf.scipy.method, options={"seed": 0, "maxfev": 20_000}, **options)
    assert ours.success
    assert ours.nfev <= 20_000
    np.testing.assert_allclose(ours.x, optimize.minimize(banana, [0, 0], method="SLSQP", **options).x, atol=1e-3)


def test_differential_evolution_refuses_open_bounds():
    with pytest.raises(ValueError, match="finite limits"):
        sf.scipy.differential_evolution(np.sum, [(0, np.inf)])


def test_args_in_a_list_are_unpacked_as_scipy_does():
    def lifted(x, gain, level):
        return gain * banana(x) + level

    assert 12 <= differential_evolution(lifted, BOX, [2, 10], seed=0, polish=False, evaluate="python").fun < 13


def test_an_unseeded_evolution_resumes(tmp_path):
    seen = []
    options = {"polish": False, "evaluate": "python", "checkpoint": tmp_path / "state", "tol": 0}
    for maxiter in (2, 5):
        result = differential_evolution(lambda x: seen.append(x) or banana(x), BOX, maxiter=maxiter, **options)
    assert (result.nit, result.nfev) == (5, len(seen))


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"bounds": [sf.Integer(0, 3), (0, 1)]}, "use integrality"),
        ({"method": "pso"}, "has no method"),
        ({"mutation": ()}, "mutation must be"),
        ({"integrality": [1, 0, 1]}, "integrality has 3 values"),
        ({"constraints": {"type": "ineq"}}, "under 'fun'"),
        ({"constraints": {"type": "ineq", "fun": lambda x: x[0] > 1}}, "for a >= b return a - b"),
    ],
)
def test_what_would_be_misread_is_refused(arguments, words):
    with pytest.raises((TypeError, ValueError), match=words):
        differential_evolution(banana, **{"bounds": BOX, "evaluate": "python"} | arguments)


def test_the_method_takes_any_form_of_bounds():
    options = {"evaluate": "python", "maxfev": 500, "seed": 0}
    for bounds in (zip([0, 0], [1, 1], strict=True), sf.Bits(2), optimize.Bounds(0, 1)):
        result = optimize.minimize(banana, [0, 0], bounds=bounds, method=sf.scipy.method, options=options)
        assert result.x == pytest.approx([1, 1], abs=1e-3)


def test_an_unknown_option_of_the_method_is_ignored_with_a_warning():
    options = {"ftol": 1e-9, "evaluate": "python", "maxfev": 500, "seed": 0}
    with pytest.warns(optimize.OptimizeWarning, match="option 'ftol'"):
        assert optimize.minimize(banana, [0, 0], bounds=BOX, method=sf.scipy.method, options=options).success


def test_constr_is_scipys():
    limits = [optimize.LinearConstraint([[1, 0], [0, 1]], [3, -9], 9), optimize.Bounds([-9, 4], [9, 9])]
    options = {"constraints": limits, "init": [[2, 2]] * 5, "maxiter": 1, "polish": False}
    ours, theirs = (
        differential_evolution(banana, BOX, evaluate="python", **options),
        optimize.differential_evolution(banana, BOX, **options),
    )
    np.testing.assert_array_equal(ours.constr, theirs.constr)
    assert (ours.maxcv, ours.success, ours.message) == (theirs.maxcv, False, theirs.message)
