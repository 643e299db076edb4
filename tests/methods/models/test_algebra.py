"""The models and their subproblems, against closed forms and SciPy."""

import numpy as np
import pytest
from scipy import optimize, stats

from swarmfuse._methods.models.quadratic import Quadratics, fit
from swarmfuse._methods.models.subproblem import ball_step, border, least_distance, step
from swarmfuse._methods.models.surrogate import Surrogate


def random_quadratic(rng, dim):
    H = rng.normal(size=(dim, dim))
    return rng.normal(size=dim), H + H.T


def test_enough_points_give_a_quadratic_back():
    rng = np.random.default_rng(0)
    (g, H), S = random_quadratic(rng, 4), rng.normal(size=(20, 4))
    values = 7 + S @ g + np.sum(S @ H * S, axis=1) / 2
    outputs = np.column_stack([values, S @ g])
    models, cubic = fit(S, np.array([7.0, 0]), outputs, np.ones((2, 4, 4)), np.eye(4), (1.0, 1e-8))
    assert cubic == 1e-8
    assert models.g == pytest.approx(np.array([g, g]), abs=1e-5)
    np.testing.assert_allclose(models.H, [H, 0 * H], atol=1e-5)


@pytest.mark.parametrize("seed", range(12))
def test_no_point_of_the_ball_is_lower_than_the_step(seed):
    rng = np.random.default_rng(seed)
    g, H = random_quadratic(rng, 3)
    if seed % 3 == 1:  # a minimum inside
        H = H @ H + 5 * np.eye(3)
    if seed % 3 == 2:  # the hard case
        lowest = np.linalg.eigh(H)[1][:, 0]
        g = 0.1 * (g - (g @ lowest) * lowest)
    points = rng.normal(size=(20_000, 3))
    points /= np.maximum(np.linalg.norm(points, axis=1, keepdims=True), 1)
    s = ball_step(g, H)
    assert np.linalg.norm(s) <= 1 + 1e-12
    assert g @ s + s @ H @ s / 2 <= np.min(points @ g + np.sum(points @ H * points, axis=1) / 2) + 1e-5


@pytest.mark.parametrize("seed", range(4))
def test_the_least_distance_is_slsqps(seed):
    rng = np.random.default_rng(seed)
    A = rng.normal(size=(6, 4))
    b = A @ rng.normal(size=4) + 0.1
    expected = optimize.minimize(
        lambda s: s @ s, np.zeros(4), constraints=optimize.LinearConstraint(A, ub=b), tol=1e-12
    )
    assert least_distance(A, b) == pytest.approx(expected.x, abs=1e-5)
    assert least_distance(np.vstack([A, -A[0]]), np.append(b, -b[0] - 1)) is None


@pytest.mark.parametrize(("violation", "expected"), [(0.6, [-0.6, -0.8]), (5, [-0.8, -0.6])])
def test_a_step_removes_what_violation_it_can_and_then_descends(violation, expected):
    models = Quadratics(np.array([0, violation]), np.array([[-10.0, 1], [1, 0]]), np.zeros((2, 2, 2)))
    assert step(models, np.array([[0.0, 1]]), np.array([2.0])) == pytest.approx(expected, abs=1e-4)


def test_the_border_separates_the_points_that_failed():
    S = np.random.default_rng(0).normal(size=(40, 3))
    fails = S @ [1, 2, -1] > 0.5
    A, b = border(S[~fails], S[fails])
    assert np.array_equal(S @ A[0] > b[0], fails)
    assert border(S, S[:0])[0].shape == (0, 3)


def test_the_surrogate_ranks_new_points_through_noise_and_failures():
    rng = np.random.default_rng(0)
    Z, new = rng.uniform(-1, 1, (80, 3)), rng.uniform(-0.6, 0.6, (50, 3))
    values = np.where(Z[:, 0] > 0.9, np.inf, np.sum(Z**2, axis=1) + 0.03 * rng.normal(size=80))
    order = Surrogate(Z, values[:, None]).ranking(new)
    assert stats.kendalltau(np.arange(50), np.sum(new[order] ** 2, axis=1)).statistic > 0.7


@pytest.mark.parametrize(
    ("A", "b", "expected"), [([[1, 0]], [2], [0, 0]), ([[0, 0]], [-1], None), ([[1, 0]], [np.nan], None)]
)
def test_the_least_distance_of_degenerate_systems(A, b, expected):
    np.testing.assert_equal(least_distance(np.array(A, float), np.array(b, float)), expected)
