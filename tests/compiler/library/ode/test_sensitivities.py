"""The derivatives of ODE solutions, against differences of far more accurate solutions by SciPy."""

import math

import numpy as np
import pytest
from scipy.integrate import odeint, solve_ivp

from swarmfuse._compiler import Signature, translate
from swarmfuse._problem.outputs import OutputSpec
from tests.probe import evaluate

T = np.linspace(0.25, 10, 14)
USUAL, EXACT = {"rtol": 1e-6, "atol": 1e-9}, {"rtol": 1e-12, "atol": 1e-14}


def projection(x, model):
    """The terms of a fit whose gradient is a weighted sum of the rows of the model's Jacobian."""
    values = np.ravel(model(x, USUAL))
    weights = np.cos(np.arange(len(values))) + 0.5
    return values, weights * values, weights, 1.0


def assert_right(model, points, rtol=1e-4, step=1e-5, checked=slice(None)):
    points = np.array(points, float)
    dim = points.shape[1]
    spec = OutputSpec(dim, gradient=True, gauss_newton=True)
    signature = Signature(dim, True, outputs=spec)
    found = evaluate(translate(projection, (model,), signature), signature, points)

    def exact(x):
        return np.sum(projection(x, lambda x, _: model(x, EXACT))[1])

    for x, outputs in zip(points, found, strict=True):
        differences = [(exact(x + shift) - exact(x - shift)) / (2 * step) for shift in step * np.eye(dim)[checked]]
        assert outputs[0] == pytest.approx(exact(x), rel=rtol, abs=1e-7)
        assert outputs[spec.slices["gradient"]][checked] == pytest.approx(differences, rel=rtol, abs=1e-6)


@pytest.mark.parametrize("method", ["RK45", "Radau"])
def test_a_right_hand_side_that_jumps_at_a_state(method):
    """The first jump changes the rate at which its own threshold is passed. The last point never reaches it."""

    def switched(x, tolerances):
        def rates(t, y):
            boost = 2.0 if y[0] > x[2] else 0.0
            relay = 1.0 * (y[0] + 0.1 * t >= 2) - 0.5 * (y[0] + 0.1 * t < 2)
            return [x[0] + boost - x[1] * max(y[0], 0.3), relay - (math.sqrt(y[1]) ** 4 if y[1] > 0 else 0.0)]

        return solve_ivp(rates, (0, 10), [0, 0], method if tolerances == USUAL else "DOP853", T, **tolerances).y

    assert_right(switched, [[2, 0.35, 4], [1.1, 0.2, 1], [1, 0.6, 3]], rtol=2e-3, step=1e-4)


@pytest.mark.parametrize("method", ["RK45", "LSODA", "Radau"])
def test_a_state_at_rest_still_has_accurate_derivatives(method):
    """At the first points nothing moves, so the states alone would allow a single step."""

    def model(x, tolerances):
        def rates(t, y):
            return [y[1], -9 * np.sin(y[0]) - 0.2 * y[1] + x[1], (1 - y[2]) * 30 + y[0]]

        return solve_ivp(
            rates, (0, 10), [x[0], 0, 1], method if tolerances["rtol"] > 1e-9 else "LSODA", T, **tolerances
        ).y

    assert_right(model, [[0, 0], [1e-9, 0], [1, 0.5]], rtol=1e-3)


def test_stiff_at_some_points_and_at_rest_at_others():
    def model(x, tolerances):
        def rates(y, t):
            return [-(10 ** x[0]) * (y[0] - y[1] ** 2 - y[1]), x[1] * np.sin(t) - y[0]]

        return odeint(rates, [0, x[2]], T, mxstep=10**4, **tolerances)

    assert_right(model, [[0, 0.3, 1], [5, 0.3, 1], [5, 0, 0]], rtol=1e-3)


def test_times_that_depend_on_the_point():
    def model(x, tolerances):
        def rates(t, y):
            return (x[0] < t < x[0] + x[1]) * np.cos(t) - x[2] * y

        sol = solve_ivp(rates, (x[2] / 9, 11 + x[1]), [1.0], dense_output=True, max_step=0.5, **tolerances)
        return np.append(sol.sol(T + x[2] / 4), sol.y[0, -1])

    assert_right(model, [[2.1, 1.4, 0.3], [5.2, 0.7, 0.6]], step=1e-4)


def test_the_times_of_events():
    def model(x, tolerances):
        def lands(t, y):
            return y[0] - x[2] * t

        lands.terminal, lands.direction = True, -1
        start, state, found = 0.0, np.array([1.0, x[0]]), []
        for _ in range(3):
            sol = solve_ivp(lambda t, y: [y[1], -x[1] - y[1] / 5], (start, 50), state, events=lands, **tolerances)
            start, state = sol.t_events[0][0], sol.y[:, -1] * [1, -0.9] + [1e-3, 0]
            found.append([start, sol.y_events[0][0, 1]])
        return np.array(found)

    assert_right(model, [[2, 9.8, 0.1], [0, 3, -0.05]])


def test_twenty_stiff_states_with_twenty_parameters():
    speeds = np.geomspace(1e4, 1, 20)

    def model(x, tolerances):
        def rates(t, y):
            flows = speeds * x * y / (1 + y)
            return np.concatenate([[0.0], flows[:-1]]) - flows

        return solve_ivp(rates, (0, 10), np.ones(20), "LSODA", T[::3], **tolerances).y[-3:]

    assert_right(model, [np.linspace(0.5, 2, 20)], checked=[12, 19])
