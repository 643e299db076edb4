"""A function that is printed once gives the values and the derivatives of the same function inlined."""

import numpy as np
import pytest

import swarmfuse as sf
from swarmfuse._compiler import Signature, translate
from swarmfuse._compiler.library.intrinsics import jacobian, noinline
from swarmfuse._compiler.transforms import jacobians
from swarmfuse._problem.outputs import OutputSpec
from tests.backends.cuda.test_nvrtc import compiles, nvrtc  # noqa: F401 (a fixture)
from tests.compiler.harness import uniform
from tests.compiler.transforms.test_modes import in_every_mode
from tests.probe import evaluate
from tests.registry import Call

T = np.linspace(0, 1, 40)
POINTS = uniform(5, 0.2, 1.2, 8)


def inline(f):
    return f


def long(a, b):
    for k in range(1, 7):
        a, b = np.sin(a * k) + b / k, np.cos(a - b) * 0.9
    return a, b


def midpoint_rule(x, wrap):
    def rate(t, y):
        return np.array(long(y[0] * x[2], y[1] + t))

    f, y = wrap(rate), x[:2] * 1.0
    for t in T[:20]:
        y = y + 0.1 * f(t + 0.05, y + 0.05 * f(t, y))
    return y.sum() + jacobian(lambda y: f(0.0, y), y)[1].sum()


def arrays_and_the_point(x, wrap):
    def smooth(u, scale):
        weight = long(scale, np.sum(np.sin(x * scale)))[0]
        return [np.cumsum(u * weight) / 40, weight]

    f = wrap(smooth)
    u, weight = f(T * x[0], x[1])
    u[3] = weight
    return np.sum(f(u, 2.0)[0] * u) + f(np.zeros(40), x[3])[1]


def a_changed_variable(x, wrap):
    shift = x[0]
    f = wrap(lambda a: long(a, shift)[0])
    first = f(x[1])
    shift = x[2]
    return first * f(x[1])


def side_effects(x, wrap):
    seen = []

    def note(y):
        y[0] = long(y[0], y[1])[0]
        seen.append(y[0])

    y, f = x[:2] * 1.0, wrap(note)
    f(y)
    f(y)
    return y[0] + sum(seen)


def iterates_and_raises(x, wrap):
    def root(a):
        if a > 1.0:
            raise ValueError
        y = long(a, a)[0] ** 2
        while abs(y**3 + y - a) > 1e-14:
            y -= (y**3 + y - a) / (3 * y * y + 1)
        return y

    f = wrap(root)
    return f(x[0]) + (f(x[1]) if x[1] < 0.9 else 0.0)


@pytest.mark.parametrize(
    ("function", "definitions"),
    [
        (midpoint_rule, 2),
        (arrays_and_the_point, 2),
        (a_changed_variable, 2),
        (side_effects, 0),
        (iterates_and_raises, 1),
    ],
)
def test_values_and_gradients(function, definitions, monkeypatch):
    assert translate(function, (noinline,), Signature(5, True)).source.count("NOINLINE void") == definitions
    signature = Signature(5, True, outputs=OutputSpec(5, gradient=True))
    want = evaluate(translate(function, (inline,), signature), signature, POINTS)
    monkeypatch.setattr(jacobians, "jacobian", in_every_mode)
    got = evaluate(translate(function, (noinline,), signature), signature, POINTS)
    assert np.isfinite(want).all(axis=1).sum() >= 4
    np.testing.assert_allclose(got[:, :16], np.hstack([want[:, :1], *[want[:, 1:6]] * 3]), rtol=1e-9, atol=1e-11)


def test_on_each_device(device):
    signature = Signature(5, False, outputs=OutputSpec(5, gradient=True))
    got, want = (
        evaluate(translate(arrays_and_the_point, (wrap,), signature), signature, POINTS, where, team=2)
        for wrap, where in ((noinline, device), (inline, "cpu"))
    )
    np.testing.assert_allclose(got, want, rtol=2e-3, atol=1e-3)


def test_it_builds_for_cuda(nvrtc):  # noqa: F811
    """In float32 the kernel holds two copies of the objective."""
    arguments = lambda x: arrays_and_the_point(x, noinline), [(0, 1)] * 5
    call = Call(sf.minimize, arguments, {"dtype": "float32", "method": "pso"})
    assert compiles(nvrtc, call)
