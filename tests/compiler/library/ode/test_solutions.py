"""The values of `solve_ivp` and `odeint`, against SciPy and against exact solutions."""

import math

import numpy as np
import pytest
from scipy import integrate
from scipy.integrate import odeint, solve_ivp
from scipy.interpolate import interp1d

from swarmfuse._compiler import CompileError, Signature, translate
from tests.compiler.harness import agree, flattened, uniform
from tests.probe import evaluate

T = np.linspace(0, 6, 7)
TIGHT = {"rtol": 1e-9, "atol": 1e-11}
POINTS = uniform(3, 0.5, 2, count=4)


def values(function, points):
    signature = Signature(points.shape[1], True)
    return evaluate(translate(flattened, ((function,),), signature), signature, points)


def hunting(t, z, a, b):
    return [a * z[0] - z[0] * z[1], z[0] * z[1] - b * z[1]]


def decay(t, y, k):
    return -k * y


def hunted(x, span=(0, 6), **options):
    return solve_ivp(hunting, span, [x[2], 1], args=(x[0], x[1]), **options)


def test_explicit_methods_take_scipys_steps():
    functions = [
        lambda x: hunted(x, t_eval=T).y,
        lambda x: hunted(x, method="RK23", t_eval=T[2:], atol=[1e-3, 1e-8], rtol=1e-4)["y"],
        lambda x: hunted(x, (6, 0), method=integrate.RK45, t_eval=T[::-1], max_step=0.3, first_step=0.01).y.T[-2],
        lambda x: (hunted(x, (x[0], 2 * x[1])).y[:, -1], (2 * hunted(x, (1, 1)).y[0])[-1]),
        lambda x: solve_ivp(lambda t, y: np.vstack([y[1], -x[0] * y[0]]), (0, 3), x[1:], vectorized=True).y[1, -1],
    ]
    agree(functions, POINTS, rtol=1e-8)


@pytest.mark.parametrize("method", ["DOP853", "Radau", "BDF", "LSODA"])
@pytest.mark.parametrize("rtol", [1e-4, 1e-11])
def test_the_accuracy_asked_for(method, rtol):
    def error(x):
        def rates(t, y):
            return [y[1], -(x[0] ** 2) * y[0], -stiffness * (y[2] - np.sin(t)) + np.cos(t)]

        stiffness = 1.0 if method == "DOP853" else 10 ** (4 * x[1] - 2)
        sol = solve_ivp(rates, (0, 6), [1, 0, 0], method, T, rtol=rtol, atol=rtol)
        return sol.y[::2] - np.array([np.cos(x[0] * T), np.sin(T)])

    assert np.abs(values(error, POINTS)).max() < 10 * rtol


def test_odeint():
    def swapped(z, t, a, b):
        return hunting(t, z, a, b)

    functions = [
        lambda x: odeint(swapped, [x[2], 1], [0, 0, 1, 1, 2.5, 6, 6], (x[0], x[1]), Dfun=None, mxstep=5000),
        lambda x: odeint(decay, x[1], -T * x[2] / 4, args=(x[0],), tfirst=True, rtol=1e-10, atol=[1e-10], hmax=0.5),
        lambda x: odeint(lambda y, t: x[0] * (t % 2 < 1) - y, 0, T, tcrit=T[1:], h0=1e-3)[:, 0],
    ]
    agree(functions, POINTS, rtol=2e-6, atol=1e-7)


def test_dense_output():
    def at_any_times(x):
        sol = hunted(x, dense_output=True)
        return sol.sol(x[0]), sol.sol([5, 0, 6, 2.5]), sol.sol(3 * x)[1], sol.y[:, -1], sol.t[-1], sol.t[0]

    def backward(x):
        return hunted(x, (x[0] + 2, 0), dense_output=True, t_eval=[1.0]).sol(T[:3])

    def after_the_variables_change(x):
        k = x[:1].copy()
        sol = solve_ivp(lambda t, y: -k[0] * y, (0, 2), [1.0], dense_output=True)
        k[0] = 50.0
        return sol.y[0, -1]

    agree([at_any_times, backward, after_the_variables_change], POINTS, rtol=1e-8)


def test_doses_in_a_loop():
    def with_dense_output(x):
        state, found = np.zeros(1), []
        for start in np.arange(0.0, 6, 1.5):
            sol = solve_ivp(decay, (start, start + 1.5), state + 1, args=(x[0],), dense_output=True)
            found.extend(sol.sol(T[(start < T) & (start + 1.5 >= T)])[0])
            state = sol.y[:, -1]
        return np.array(found)

    def with_t_eval(x):
        state, found = np.zeros(1), np.zeros(len(T))
        for start in np.arange(0.0, 6, 2):
            now = (start < T) & (start + 2 >= T)
            sol = solve_ivp(decay, (start, start + 2), state + 1, args=(x[0],), t_eval=T[now])
            found[now] = sol.y[0]
            state = sol.y[:, -1]
        return found, sol.success

    def kept_in_a_list(x):
        solutions = [solve_ivp(decay, (0, 6), [start], args=(x[0],), t_eval=T) for start in (1.0, 2.0, 4.0)]
        return np.concatenate([sol.y[0] for sol in solutions])

    agree([with_dense_output, with_t_eval, kept_in_a_list], POINTS, rtol=1e-8)


def ground(t, y, g):
    return y[0]


ground.terminal, ground.direction = True, -1


def test_events():
    def thrown(x):
        def apex(t, y, g):
            return y[1]

        sol = solve_ivp(lambda t, y, g: [y[1], -g], (0, np.inf), [0, x[0]], events=[ground, apex], args=(x[1],))
        return sol.t_events[0][0], sol.t_events[1][0], sol.y_events[1][0], sol.t[-1], sol.y[1, -1], sol.status

    def counted(x):
        def third(t, y, a, b):
            return y[0] - b

        third.terminal = 3
        sol = hunted(x, (0, 9), events=(third, lambda t, y, a, b: y[1] - a), t_eval=1.5 * T)
        hares, _ = sol.y
        return len(sol.t), sol.y.shape[1], hares.sum(), sol.y[:, -1], sol.t_events[1].size, np.sum(sol.t_events[0])

    def maybe(x):
        def half(t, y, k):
            return y[0] - 0.5

        half.terminal = True
        sol = solve_ivp(decay, (0, 0.6), [1.0], events=half, args=(x[0],), dense_output=True)
        along = sol.sol(np.linspace(0, sol.t[-1], 3))
        return sol.t_events[0][0] if sol.status == 1 else -1.0, along

    def period(x):
        sol = hunted(x, (0, 40), events=lambda t, y, a, b: y[1] - a)
        return np.mean(np.diff(sol.t_events[0])), np.sum(sol.t_events[0][2:] - sol.t_events[0][1:-1])

    def padded(x):
        sol = solve_ivp(lambda t, y, g: [y[1], -g], (0, 6), [1, x[0]], events=ground, args=(x[1],), t_eval=T)
        heights = np.zeros(len(T))
        heights[: len(sol.t)] = sol.y[0]
        return heights

    agree([thrown, counted, maybe, period, padded], POINTS, rtol=1e-8)


def test_complex_states():
    def rabi(x):
        matrix = np.array([[x[0], x[1]], [x[1], -0.3j]])
        return solve_ivp(lambda t, psi: -1j * matrix @ psi, (0, 6), [1 + 0j, 0], t_eval=T, **TIGHT).y

    agree(rabi, POINTS, rtol=1e-6, atol=1e-7)


def test_short_pulses_are_not_passed_over():
    def error(x):
        def rates(t, y):
            return 1e3 * (x[0] < t < x[0] + 1e-3) + np.where(abs(2 * t - 9) < 2e-3, 500, 0) - x[1] * y

        def response(start, width):
            return np.exp(-x[1] * (6 - start)) * np.expm1(x[1] * width) / (x[1] * width)

        exact = response(x[0], 1e-3) + response(4.499, 2e-3)
        options = {"rtol": 1e-8, "atol": 1e-14}
        return tuple(solve_ivp(rates, (0, 6), [0.0], how, **options).y[0, -1] / exact - 1 for how in ("RK45", "BDF"))

    assert np.abs(values(error, POINTS)).max() < 2e-7


def test_pulses_that_recur_or_come_from_an_array():
    starts = np.arange(0.5, 6)

    def total(forcing, span):
        return solve_ivp(lambda t, y: forcing(t) * 1e3, span, [0.0], rtol=1e-8).y[0, -1]

    def counts(x):
        return (
            total(lambda t: (t - x[0] / 4) % 1 < 1e-3, (0, 6)),
            -total(lambda t: (t + 0.25) % 0.5 < 5e-4, (3, -3)),
            total(lambda t: np.any((starts <= t) & (t < starts + 1e-3)), (0, 6)),
            total(lambda t: 1.0 * (int(1000 * t) == 77), (0, 0.1)) * 6,
        )

    np.testing.assert_allclose(values(counts, POINTS), 6, rtol=1e-9)


def test_steps_end_at_the_knots_of_a_table():
    """A loose tolerance then integrates straight pieces exactly, however narrow their spikes are."""
    rng = np.random.default_rng(0)
    knots, heights = np.r_[0, np.sort(rng.uniform(0, 4, 38)), 4], np.r_[0, rng.uniform(0, 1, 38) ** 8, 0]
    straight, area = interp1d(knots, heights, bounds_error=False, fill_value=0.0), np.trapezoid(heights, knots)
    even = np.linspace(0, 6, 60_001)
    dense = np.cos(even)

    def total(forcing, span=(0, 6)):
        return solve_ivp(lambda t, y: forcing(t), span, [0.0]).y[0, -1]

    def shares(x):
        return (
            total(lambda t: straight(t - x[0])) / area,
            total(lambda t: np.interp(t * x[1], knots, heights), (8, 0)) * -x[1] / area,
            total(lambda t: np.interp((t + x[0]) % 4, knots, heights), (0, 12)) / 3 / area,
            total(lambda t: heights[np.searchsorted(knots, t)], (0, 4)) / (heights[1:] @ np.diff(knots)),
            np.round(total(lambda t: np.interp(t, even, dense)) / np.sin(6), 1),  # too many to stop at
        )

    np.testing.assert_allclose(values(shares, POINTS), 1, rtol=1e-9)


def test_jumps_that_depend_on_a_state():
    def error(x):
        def end(method):
            sol = solve_ivp(lambda t, y: 3.0 if y[0] > x[0] else 1.0, (0, 6), [0.0], method, rtol=1e-8, atol=1e-8)
            return sol.y[0, -1] - x[0] - 3 * (6 - x[0])

        return end("LSODA"), end("BDF")

    assert np.abs(values(error, POINTS)).max() < 1e-6


def test_many_states():
    def heat(x, n, method):
        def rates(t, u):
            padded = np.concatenate([[x[1]], u, [0.0]])
            return x[0] * n * np.diff(padded, 2) - u**2

        return solve_ivp(rates, (0, 6), np.zeros(n), method, T[1::2], **TIGHT).y[::7]

    agree([lambda x: heat(x, 12, "LSODA"), lambda x: heat(x, 50, "BDF")], POINTS[:2], rtol=1e-6)


def test_failures():
    def explodes(x):
        return solve_ivp(lambda t, y: y**2, (0, 1), x[:1], t_eval=[0.1, 1])

    def handled(x):
        sol = explodes(x)
        y = sol.y
        return y[0, -1] if sol.success else -1.0, sol.status

    def how_far(x):
        sol = explodes(x)
        return 0.0 if sol.success else sol.t[-1]

    def out_of_domain(x):
        return solve_ivp(lambda t, y: [-math.sqrt(y[0] - 0.1) - 1], (0, 0.7), x[:1]).y[0, -1]

    points = np.array([[0.5], [1.5]])
    agree(handled, points, rtol=1e-8)
    found = values(lambda x: max(0.0, explodes(x).y[0, 0]), points)
    assert np.isnan(found[:, 0]).tolist() == [False, True]
    assert np.isnan(values(out_of_domain, points)[:, 0]).tolist() == [True, False]
    assert values(how_far, points)[:, 0] == pytest.approx([0, np.nan], nan_ok=True)


def test_a_hopeless_solve_is_nan_whatever_the_objective_does():
    def spins(x):
        sol = solve_ivp(lambda t, y: [x[0] * y[1], -x[0] * y[0]], (0, 1), [1.0, 0.0], rtol=1e-8, atol=1e-8)
        return sol.y[0, -1] if sol.success else 7.0

    assert values(spins, np.array([[3e3], [1e9]]))[:, 0] == pytest.approx([np.cos(3e3), np.nan], 1e-3, nan_ok=True)


def clips_in_place(x):
    def rates(t, y):
        y[y < 0] = 0
        return -np.ones(3)

    return solve_ivp(rates, (0, 1), x).y[0, -1]


def keeps_a_count(x):
    calls = []
    return solve_ivp(lambda t, y: calls.append(t) or -len(calls) * y, (0, 1), x).y[0, -1]


@pytest.mark.parametrize(
    "function",
    [
        lambda x: np.max(hunted(x).y[0]),
        lambda x: hunted(x).y.max(),
        lambda x: hunted(x).y[0, 3],
        lambda x: (2 * hunted(x).y[0])[1],
        lambda x: len(hunted(x).t),
        lambda x: sum(hunted(x).t),
        lambda x: hunted(x).y.shape[1],
        lambda x: hunted(x, t_eval=T).nfev,
        lambda x: np.interp(1.0, hunted(x).t, T),
        lambda x: hunted(x, dense_output=True).sol(7.0)[0],
        lambda x: odeint(lambda y, t: -y, x, T, full_output=True)[1]["nst"][-1],
        keeps_a_count,
        clips_in_place,
    ],
)
def test_what_depends_on_scipys_steps_falls_back(function):
    with pytest.raises(CompileError, match="own steps"):
        translate(function, (), Signature(3, True))
