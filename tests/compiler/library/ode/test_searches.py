"""Differential equations in fits, batches and constraints, on each device."""

import numpy as np
import pytest
from scipy.integrate import odeint, solve_ivp

import swarmfuse as sf
from tests.compiler.harness import agree, uniform
from tests.corpus.solver_references import accurate_stderr
from tests.corpus.solvers import FITS


@pytest.mark.parametrize("name", ["sir", "pinene", "pelts", "robertson", "doses"])
def test_the_corpus(name):
    fit = FITS[name]
    result = sf.fit(fit.model, fit.t, fit.y, fit.bounds, fit.sigma, seed=0, device="cpu", evaluate="compiled")
    assert result.converged
    assert result.rss == pytest.approx(fit.best_rss, rel=1e-3)
    assert result.stderr == pytest.approx(accurate_stderr(fit, result.x), rel=0.01)


def infusion(t, rate, end):
    return odeint(lambda y, t: (1.0 if t < end else 0.0) - rate * y, 0.0, np.r_[0, t])[1:, 0]


@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_a_batch_whose_curves_have_their_own_times(device, dtype):
    """The largest rates make the equation stiff."""
    rng = np.random.default_rng(0)
    t = np.sort(rng.uniform(0, 8, (6, 25)))
    rate, end = rng.uniform([0.3, 2], [2, 4], (6, 2)).T[:, :, None]
    y = (np.exp(-rate * np.maximum(t - end, 0)) - np.exp(-rate * t)) / rate
    bounds = [sf.Log(0.1, 1e4), (1, 5)]
    result = sf.fit(infusion, sf.PerProblem(t), y, bounds, seed=0, device=device, dtype=dtype, evaluate="compiled")
    np.testing.assert_allclose(result.x, np.hstack([rate, end]), rtol=1e-6 if dtype == "float64" else 1e-3)


def test_states_that_are_small_beside_atol_still_compile():
    """SciPy's own error is about 1e-4 here, whatever rtol says."""

    def absorbed(t, a, b):
        def rates(t, y):
            return [-a * y[0], a * y[0] - b * y[1]]

        return solve_ivp(rates, (0, 10), [0.01, 0], "LSODA", t, rtol=1e-8).y[1]

    t = np.linspace(0, 10, 21)
    y = 0.01 * 2 / 1.6 * (np.exp(-0.4 * t) - np.exp(-2 * t))
    result = sf.fit(absorbed, t, y, [(1, 10), (0, 1)], seed=0, device="cpu", evaluate="compiled")
    assert result.x == pytest.approx([2, 0.4], rel=1e-3)


def test_a_constraint_on_an_event(device):
    """The slowest decay that halves within two units of time."""

    def half(t, y):
        return y[0] - 0.5

    def lateness(x):
        return solve_ivp(lambda t, y: -x[0] * y, (0, 50), [1.0], events=half, rtol=1e-8, atol=1e-10).t_events[0][0] - 2

    result = sf.minimize(lambda x: x[0], [(0.1, 3)], constraints=lateness, seed=0, device=device, evaluate="compiled")
    assert result.x[0] == pytest.approx(np.log(2) / 2, rel=1e-5)


def test_a_search_goes_round_the_solves_that_fail():
    def miss(x):
        return (solve_ivp(lambda t, y: y**2, (0, 1), x, t_eval=[0.5, 1], rtol=1e-8).y[0, 1] - 3) ** 2

    result = sf.minimize(miss, [(0, 1.5)], seed=0, device="cpu", evaluate="compiled")
    assert result.x[0] == pytest.approx(0.75, rel=1e-5)


def test_a_solve_inside_another():
    def nested(x):
        supply = solve_ivp(lambda t, y: -x[0] * y, (0, 2), [1.0], dense_output=True, rtol=1e-9, atol=1e-12).sol
        return solve_ivp(lambda t, y: supply(t) - x[1] * y, (0, 2), [0.0], "BDF", rtol=1e-9, atol=1e-12).y[0, -1]

    agree(nested, uniform(2, 0.5, 2, count=4), rtol=1e-6)
