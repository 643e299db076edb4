"""Quadrature, root finders and the bounded minimiser, against SciPy itself."""

import math

import numpy as np
import pytest
from scipy import integrate, optimize

import swarmfuse as sf
from swarmfuse._compiler import CompileError, Signature, translate
from swarmfuse._problem.outputs import OutputSpec
from tests.compiler.harness import agree, uniform
from tests.probe import evaluate

POINTS = uniform(2, 0.5, 2.0, 32)
EDGES = np.array([-np.inf, -1.0, 0.0, 0.0, 0.5, 2.0, 3.0, np.inf])


def wavy(z, a, b):
    """It has up to a dozen roots between -6 and 7."""
    return math.sin(4 * a * z) + 0.3 * z - 0.2 * b


def counted(solver):
    def function(x):
        root, result = solver(wavy, -6, 7, args=(x[0], x[1]), xtol=1e-10, full_output=True)
        return root, result.converged, result.flag == "converged"

    return function


def cubic(z, x):
    return z**3 - 2 * x[0] * z + 0.3 * x[1]


def with_slopes(z, x):
    return cubic(z, x), 3 * z * z - 2 * x[0], 6 * z


def circle_and_wave(z, a, b):
    return [z[0] ** 2 + z[1] ** 2 - 4 * a, z[1] - np.sin(2 * b * z[0])]


def exponentials(z, x):
    return np.exp(z) + x[0] * np.roll(z, 1) / 4 - x[1] - 2 - np.arange(len(z))


def caught(x):
    try:
        return optimize.brentq(lambda z: z - x[0], 0, 1)
    except ValueError:
        return -1.0


def flagged(x):
    result = optimize.root(lambda z: z**2 + 1.25 - x[0], 1.0)
    root = result.x[0]
    return root if result["success"] else -7.0


def overdetermined(x):
    def residuals(z):
        return z[0] * np.exp(-z[1] * EDGES[2:7]) - x[0] / (1 + x[1] * EDGES[2:7])

    return optimize.root(residuals, [1, 1], method="lm", options={"ftol": 1e-14})


GROUPS = {
    "brackets": [
        *map(counted, (optimize.brentq, optimize.brenth, optimize.bisect, optimize.ridder, optimize.toms748)),
        lambda x: optimize.brentq(lambda z: z * x[0], 0, 1),
        lambda x: optimize.brentq(lambda z, a: z**3 - a, b=0, a=5, args=x[0]),
        lambda x: optimize.root_scalar(wavy, (x[0], x[1]), bracket=[-6, 7]).root,
        caught,
    ],
    "newton": [
        lambda x: optimize.newton(cubic, 2.5, args=(x,)),
        lambda x: optimize.newton(cubic, 0.1, lambda z, x: 3 * z * z - 2 * x[0], (x,)),
        lambda x: optimize.newton(cubic, np.array([-3.0, 0, 3]), args=(x,)),
        lambda x: optimize.newton(lambda z: z**3 - x[0] * np.arange(1, 41), np.ones(40), lambda z: 3 * z * z),
        lambda x: optimize.newton(lambda z: z * z - x[0], 9, lambda z: 2 * z, maxiter=2, disp=False),
        lambda x: optimize.root_scalar(with_slopes, (x,), x0=-3, fprime=True, fprime2=True).root,
        lambda x: optimize.root_scalar(cubic, (x,), x0=3).root,
        lambda x: optimize.root_scalar(cubic, (x,), x0=3, x1=4, xtol=1e-12).root,
    ],
    "systems": [
        lambda x: optimize.fsolve(lambda z: z**2 - x[0], 0.1),
        lambda x: optimize.fsolve(exponentials, np.zeros(6), args=(x,)),
        lambda x: optimize.fsolve(lambda z: (z**3 - x)[::-1], [1, 1], fprime=lambda z: np.diag(3 * z * z)[::-1]),
        lambda x: optimize.root(lambda z: (z**3 - x, np.diag(3 * z * z)), [1, 1], jac=True, tol=1e-12).x,
        flagged,
    ],
    "least squares": [
        lambda x: optimize.root(lambda z: (z**3 - x, np.diag(3 * z * z)), [1, 1], method="lm", jac=True).x,
        lambda x: (lambda found: (found.x, found.success))(overdetermined(x)),
    ],
    "minima": [
        lambda x: optimize.fminbound(wavy, -3, 4, (x[0], x[1])),
        lambda x: optimize.minimize_scalar(lambda z: (z - x[0]) ** 2, bounds=(1, x[1] + 1)).x,
        lambda x: optimize.minimize_scalar(lambda z: x[1] / z + z, bounds=(0.1, 9), options={"xatol": 1e-9}).fun,
    ],
    "integrals": [
        lambda x: integrate.quad(lambda z, a: math.cos(30 * a * z), x[1], -1, args=x[0])[0],
        lambda x: integrate.quad(lambda z: np.exp(-x[0] * (z - x[1]) ** 2), -np.inf, np.inf)[0],
        lambda x: integrate.quad(lambda z: z ** (-1 - x[0] / 2), np.inf, x[1])[0],
        lambda x: np.array([integrate.quad(lambda z: np.exp(-x[0] * z * z), *EDGES[k : k + 2])[0] for k in range(7)]),
        lambda x: integrate.quad(lambda z: z ** (-x[0] / 2.2), 0, 1)[0],
        lambda x: integrate.quad(lambda z: 1 / math.sqrt(x[0] ** 2 - z * z), -x[0], x[0])[0],
        lambda x: integrate.quad(lambda z: np.log(z) / np.sqrt(z), 0, x[0], full_output=1)[0],
        lambda x: integrate.quad(lambda z: abs(z - x[0]) ** -0.5, 0, 3, points=[x[0], 5], limit=100)[0],
        lambda x: integrate.quad(lambda z: 1e-30 * np.sin(x[0] * z) ** 2, 0, 40, epsabs=0, epsrel=1e-10)[0] * 1e30,
        lambda x: integrate.fixed_quad(lambda z, a: np.exp(a * z), 0, x[1], (x[0],), n=7)[0],
    ],
    "nested": [
        lambda x: integrate.dblquad(lambda y, z, a: np.exp(-a * y * z), 0, x[1], 0, lambda z: 1 + z, (x[0],))[0],
        lambda x: integrate.tplquad(lambda w, y, z: w * y * y + z, 0, x[0], 0, lambda z: z, 0, lambda z, y: z + 2 * y)[
            0
        ],
        lambda x: optimize.brentq(lambda b: integrate.quad(lambda z: np.exp(x[0] * z * z), 0, b)[0] - x[1], 0, 3),
        lambda x: integrate.quad(lambda t: optimize.brentq(lambda z: z + x[0] * z**3 - t, 0, 3), 0, x[1])[0],
    ],
}


@pytest.mark.parametrize("group", GROUPS)
def test_gives_scipys_answer(group):
    agree(GROUPS[group], POINTS, rtol=1e-7, atol=1e-8)


def compiled(function, points=POINTS):
    signature = Signature(points.shape[1], True)
    return evaluate(translate(function, (), signature), signature, points, "cpu", 1)


@pytest.mark.parametrize("method", ["hybr", "lm"])
def test_a_system_has_the_same_root_as_in_scipy_among_several(method):
    def solve(x):
        return optimize.root(circle_and_wave, [x[2], x[3]], (x[0], x[1]), method)

    points = np.hstack([uniform(2, 0.5, 2.0, 200), uniform(3, -3, 3, 200)[:, :2]])
    found = list(map(solve, points))
    solved, want = np.array([np.abs(each.fun).max() < 1e-8 for each in found]), np.array([each.x for each in found])
    same = np.isclose(compiled(lambda x: tuple(solve(x).x), points), want, atol=1e-6).all(axis=1)
    assert solved.sum() > 100
    assert same[solved].mean() > 0.98  # a long, wandering path can part from SciPy's by rounding


@pytest.mark.parametrize(
    "function",
    [
        lambda x: optimize.brentq(lambda z: z * z + x[0] - 1.25, 0, 3),
        lambda x: optimize.newton(lambda z: z * z + x[0] - 1.25, 3.0, lambda z: 2 * z),
        lambda x: optimize.fsolve(lambda z: z * z + x[0] - 1.25, 3.0)[0],
        lambda x: integrate.quad(lambda z: z ** (-0.5 if x[0] < 1.25 else -1.5), 0, 1)[0],
    ],
)
def test_a_failed_solve_is_nan(function):
    assert (np.isnan(compiled(function)[:, 0]) == (POINTS[:, 0] > 1.25)).all()


@pytest.mark.parametrize(
    ("function", "named"),
    [
        (lambda x: integrate.quad(np.exp, 0, x[0], weight="sin", wvar=2)[0], "weight"),
        (lambda x: optimize.root(lambda z: z - x, [0, 0], method="krylov").x[0], "krylov"),
        (lambda x: optimize.minimize_scalar(lambda z: (z - x[0]) ** 2).x, "without bounds"),
        (lambda x: abs(optimize.newton(lambda z: z * z + x[0], 1j)), "complex"),
    ],
)
def test_what_does_not_compile_is_named(function, named):
    with pytest.raises(CompileError, match=named):
        translate(function, (), Signature(2, True))


def shooting(x):
    def miss(slope):
        solution = integrate.solve_ivp(lambda t, y: [y[1], -x[0] * np.sin(y[0])], (0, 1), [0, slope], rtol=1e-10)
        return solution.y[0, -1] - x[1]

    return optimize.brentq(miss, 0, 5)


def smooth_vector(x):
    inside = optimize.minimize_scalar(lambda z: x[1] / z + x[0] * z, bounds=(0.1, 9), options={"xatol": 1e-10})
    return np.array(
        [
            optimize.bisect(cubic, -9, -0.5, (x,)),
            *optimize.newton(lambda z: z**3 + x[0] * z - x[1] * np.arange(1, 3), np.ones(2)),
            *optimize.fsolve(lambda z: [z[0] ** 3 + z[1] - x[0], x[1] * z[1] - z[0]], [1, 1], xtol=1e-12),
            overdetermined(x).x[1],
            inside.x,
            inside.fun,
            optimize.fminbound(lambda z: x[1] * z, x[0], 9, xtol=1e-10),
            integrate.quad(lambda z: np.exp(-x[1] * z) / np.sqrt(z - x[0]), x[0], np.inf, epsabs=1e-11, epsrel=0)[0],
            shooting(x),
        ]
    )


def test_derivatives_match_differences_of_scipys_answers():
    points, step = POINTS[:8], 1e-3
    spec = OutputSpec(2, constraints=11, jacobian=True)
    signature = Signature(2, True, outputs=spec)
    found = evaluate(translate(lambda x: (0.0, smooth_vector(x)), (), signature), signature, points, "cpu", 1)
    for x, row in zip(points, found, strict=True):
        want = np.transpose([(smooth_vector(x + h) - smooth_vector(x - h)) / (2 * step) for h in step * np.eye(2)])
        np.testing.assert_allclose(row[spec.slices["jacobian"]].reshape(11, 2), want, rtol=1e-3, atol=1e-4)


def implicit_decay(t, height, rate):
    def level(time):
        area = integrate.quad(lambda z: np.exp(-rate * z * z), 0, time)[0]
        return optimize.brentq(lambda y: y + y**3 - height * area, -1, 9)

    return np.array([level(time) for time in t])


@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_a_batch_is_fitted_on_every_device(device, dtype):
    if device != "cpu" and dtype == "float32":
        pytest.skip("one build is enough")
    t, truths = np.linspace(0, 3, 9), POINTS[:4]
    curves = np.array([implicit_decay(t, *truth) for truth in truths])
    result = sf.fit(implicit_decay, t, curves, [(0.1, 5)] * 2, seed=0, device=device, dtype=dtype, evaluate="compiled")
    np.testing.assert_allclose(result.x, truths, rtol=1e-6 if dtype == "float64" else 1e-3)
    assert result.converged.all()
