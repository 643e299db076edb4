"""The library's control over differentiation, against derivatives worked out by hand."""

import numpy as np
import pytest

from swarmfuse._compiler import Signature, translate
from swarmfuse._compiler.library.intrinsics import jacobian, jvp, stop_gradient, with_derivative
from swarmfuse._problem.outputs import OutputSpec
from tests.compiler.harness import flattened, numbers, uniform
from tests.probe import evaluate

POINTS = uniform(3, 0.5, 1.5, 8)
MIXING = np.random.default_rng(0).normal(size=(50, 50))


def powers(y):
    total = 1.0
    for _ in range(20):
        total = total * y
    return total


def in_a_loop(x):
    total = 0.0
    for k in range(30):
        total = 0.5 * total + jvp(lambda y: np.sin(y * x[1]) * powers(y), (x[0] + k / 99,), (x[2],))[1]
    return total


def in_a_loop_by_hand(x):
    y = x[0] + np.arange(30) / 99
    return x[2] * (x[1] * np.cos(y * x[1]) * y**20 + 20 * np.sin(y * x[1]) * y**19) @ 0.5 ** np.arange(29, -1, -1)


def cube_root(a):
    root = 1.0 + 0 * a
    while abs(root**3 - a) > 1e-14:
        root -= (root**3 - a) / (3 * root**2)
    root = stop_gradient(root)
    return with_derivative(root, -(root**3 - a) / (3 * root**2))


def derivative(f):
    return lambda y: jvp(f, (y,), (1,))[1]


def wide(n):
    matrix, ramp = MIXING[:n, :n], np.arange(n) / n
    return (
        lambda x: jacobian(lambda y: np.tanh(matrix @ y) * x[1], x[0] * ramp)[1] @ ramp,
        lambda x: x[1] / np.cosh(x[0] * matrix @ ramp) ** 2 * (matrix @ ramp),
    )


CASES = [
    (lambda x: jvp(lambda a, b: (a * b, a + x[0]), (x[0], x[1]), (1, 2.0))[1], lambda x: (x[1] + 2 * x[0], 1)),
    (lambda x: jvp(lambda y: y * stop_gradient(y), (x,), (x,))[1], lambda x: x * x),
    (lambda x: derivative(derivative(powers))(x[0]), lambda x: 380 * x[0] ** 18),
    (lambda x: derivative(lambda a: a * derivative(lambda b: a + b)(a))(x[0]), lambda x: 1),
    (lambda x: derivative(derivative(lambda a: np.sqrt(1 + (a - x[0]) ** 2)))(x[0]), lambda x: 1),
    (lambda x: jvp(cube_root, (x[0],), (1,)), lambda x: (np.cbrt(x[0]), np.cbrt(x[0]) / 3 / x[0])),
    (lambda x: jacobian(lambda y: [y[0] * y[1], x[0] * y[2]], x)[1], lambda x: [[x[1], x[0], 0], [0, 0, x[0]]]),
    (lambda x: jacobian(np.exp, x[0]), lambda x: (np.exp(x[0]), np.exp(x[0]))),
    (in_a_loop, in_a_loop_by_hand),
    wide(8),
    wide(30),
    wide(50),
]


def test_values_and_inner_derivatives():
    signature = Signature(3, True)
    got = evaluate(translate(flattened, ([case for case, _ in CASES],), signature), signature, POINTS)
    want = [numbers(tuple(by_hand(x) for _, by_hand in CASES)) for x in POINTS]
    np.testing.assert_allclose(got, want, rtol=1e-9, atol=1e-11)


@pytest.mark.parametrize(("case", "by_hand"), [CASES[k] for k in (2, 5, 8, 11)])
def test_inner_derivatives_can_be_differentiated(case, by_hand):
    def total(x, f):
        return np.sum(np.ravel(f(x))[:1])

    signature = Signature(3, True, outputs=OutputSpec(3, gradient=True))
    got = evaluate(translate(total, (case,), signature), signature, POINTS)[:, 1:]
    want = [[(total(x + h, by_hand) - total(x - h, by_hand)) / 2e-6 for h in 1e-6 * np.eye(3)] for x in POINTS]
    np.testing.assert_allclose(got, want, rtol=1e-6, atol=1e-6)
