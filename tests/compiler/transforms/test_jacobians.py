"""Gradients and Jacobians as the engine asks for them."""

import numpy as np
import pytest
from scipy.optimize import rosen, rosen_der

from swarmfuse._compiler import CompileError, Signature, translate
from swarmfuse._problem.outputs import OutputSpec
from tests.compiler.harness import uniform
from tests.corpus import large
from tests.probe import evaluate


def with_gradient(dim, **options):
    return Signature(dim, True, outputs=OutputSpec(dim, gradient=True), **options)


def test_a_long_gradient_takes_no_more_code_than_a_short_one():
    short, long = (translate(large.rosenbrock, (), with_gradient(dim)) for dim in (100, 1000))
    assert short.source.count("\n") == long.source.count("\n")
    points = uniform(100, count=4)
    want = [[rosen(x), *rosen_der(x)] for x in points]
    np.testing.assert_allclose(evaluate(short, with_gradient(100), points), want, rtol=1e-11, atol=1e-11)


def chain(x):
    if x[0] > 1:
        raise ValueError
    return x @ x, 0.5, x[1:] * np.sin(x[:-1])


@pytest.mark.parametrize("dim", [4, 70])
def test_the_jacobian_of_constraints(dim):
    spec = OutputSpec(dim, constrained=True, constraints=dim - 1, gradient=True, jacobian=True)
    signature, points = Signature(dim, True, outputs=spec), uniform(dim, -1, 1, 2)
    x, points[1, 0] = points[0], 2
    got, failed = evaluate(translate(chain, (), signature), signature, points)[:, :-1]
    jacobian = np.diag(np.r_[x[1:] * np.cos(x[:-1]), 0]) + np.diag(np.sin(x[:-1]), 1)
    np.testing.assert_allclose(got, [x @ x, 0.5, *chain(x)[2], *2 * x, *jacobian[:-1].ravel()], rtol=1e-12)
    assert np.isnan(failed).all()


def test_a_function_without_a_gradient_is_refused():
    with pytest.raises(CompileError, match="only in steps"):
        translate(lambda x: np.floor(x).sum() + (x[0] > 0), (), with_gradient(3))
    with pytest.raises(CompileError, match="integers"):
        translate(lambda x: x @ x, (), with_gradient(3, integer=True))
