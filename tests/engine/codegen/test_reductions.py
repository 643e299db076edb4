"""Long reductions over data, divided among groups."""

import numpy as np
import pytest
from scipy.optimize import curve_fit

import swarmfuse as sf
from swarmfuse._engine.plan.prepare import prepare
from swarmfuse._problem.problem import parse_problem
from swarmfuse._problem.settings import parse_settings
from tests.devices import h100

RNG = np.random.default_rng(0)
T = np.linspace(0, 4, 40_003)
SAMPLES = RNG.normal(1, 2, T.size)
CURVE = 3 * np.exp(-0.7 * T) + RNG.normal(0, 0.1, T.size)
ORDER = RNG.permutation(T.size)
BOX = [(0.5, 2), sf.Log(0.5, 2), sf.Integer(1, 3)]


def chained(x):
    """Every kind of reduction, in four loops that each need the last, and one of them in a branch."""
    z = np.sin(x[0] * SAMPLES) + x[1] * T
    top = np.max(z)
    spread = np.log(np.sum(np.exp(z - top))) + np.prod(1 + np.cos(z + top) / T.size)
    if x[2] > 1:
        spread += np.min(np.cos(z * spread) + T)
    spread = np.mean(np.tanh(z - spread))
    return spread + top


def test_every_particle_gets_numpys_value(device):
    starts = np.column_stack([RNG.uniform(0.5, 2, (6, 2)), [1, 2, 3] * 2])
    for sign in (1, -1):
        options = {"method": sf.PSO(6), "x0": starts, "max_evals": 6, "profile": True, "evaluate": "compiled"}
        found = sf.minimize_batch(lambda x, sign: sign * chained(x), BOX, np.full(2, sign), device=device, **options)
        assert found.profile.parts > 1
        np.testing.assert_allclose(found.fun, min(sign * chained(x) for x in starts), rtol=1e-11)


def irregular(x):
    """Data that are read backwards, by a table of positions, by the point, and in an inner sum."""
    pairs = np.sum(np.sin(x[:2, None] * T), axis=0)
    return np.sum(np.exp(-x[0] * T[::-1]) * SAMPLES[ORDER] + pairs * x[ORDER % 3] + np.arange(T.size) * 1e-5)


@pytest.mark.parametrize(("fun", "dtype"), [(chained, "f8"), (irregular, "f8"), (irregular, "f4")])
def test_the_lanes_share_the_terms_of_a_lone_particle(fun, dtype):
    starts = np.column_stack([RNG.uniform(0.5, 2, (40, 2)), [1, 2] * 20])
    options = {"method": sf.PSO(1), "max_evals": 1, "profile": True, "evaluate": "compiled", "device": "cpu"}
    for count in (2, 40):  # with and without parts
        x0 = sf.PerProblem(starts[:count])
        found = sf.minimize_batch(lambda x, _: fun(x), BOX, np.zeros(count), x0=x0, dtype=dtype, **options)
        assert found.profile.width > 1
        assert (found.profile.parts > 1) == (count == 2)
        np.testing.assert_allclose(found.fun, list(map(fun, found.x)), rtol=1e-11 if dtype == "f8" else 1e-4)


def test_a_nan_in_one_part_spoils_the_point():
    def with_a_hole(x):
        return np.max(np.sqrt(T + x[0]) * np.exp(np.sin(x[0] * T))) + np.min(np.log(T + x[1]) * np.cos(x[1] * T))

    found = sf.minimize(with_a_hole, [(-1, 1)] * 2, method=sf.PSO(8), max_iters=20, seed=0, profile=True)
    assert found.profile.parts > 1
    assert (found.x >= 0).all()


def test_the_rows_of_a_matrix_product_are_divided(quick_device):
    matrix, starts = RNG.normal(size=(300, 300)), RNG.uniform(-1, 1, (5, 300))
    options = {"method": sf.PSO(5), "x0": starts, "max_evals": 5, "profile": True, "device": quick_device}
    found = sf.minimize(lambda x: np.sum(np.tanh(matrix @ x)), [(-1, 1)] * 300, **options)
    assert found.profile.parts > 1
    np.testing.assert_allclose(found.runs.fun, np.tanh(starts @ matrix.T).sum(axis=1).min(), rtol=1e-12)


def decay(t, a, k):
    return a * np.exp(-k * t)


def test_a_fit_and_its_errors_are_those_of_curve_fit(quick_device):
    found = sf.fit(decay, T, CURVE, [(0, 10), (0, 5)], device=quick_device, seed=0, profile=True)
    x, cov = curve_fit(decay, T, CURVE, [3, 1], xtol=1e-13, ftol=1e-13)
    assert found.profile.parts > 1
    assert found.converged
    np.testing.assert_allclose(found.x, x, rtol=1e-7)
    np.testing.assert_allclose(found.cov, cov, rtol=1e-5)


def test_any_number_of_threads_and_a_checkpoint_give_the_same_bits(monkeypatch, tmp_path):
    def fitted(threads, **options):
        monkeypatch.setenv("SWARMFUSE_THREADS", str(threads))
        return sf.fit(decay, T, CURVE, [(0, 10), (0, 5)], seed=1, **options)

    alone = fitted(1, max_evals=101)
    fitted(2, max_evals=35, checkpoint=tmp_path / "fit")
    for other in (fitted(3, max_evals=101), fitted(2, max_evals=101, checkpoint=tmp_path / "fit")):
        assert (other.x.tolist(), other.cov.tolist()) == (alone.x.tolist(), alone.cov.tolist())


def test_a_gradient_by_reverse_mode_adds_up_over_the_parts(quick_device):
    groups = np.arange(T.size) % 24

    def by_group(x):
        return np.sum(np.exp(x[groups]) - x[groups] * (T + 1)) + np.sum(x)

    found = sf.minimize(by_group, [(-2, 3)] * 24, device=quick_device, seed=0, max_evals=3000, profile=True)
    counts = np.bincount(groups)
    assert found.profile.parts > 1
    np.testing.assert_allclose(found.x, np.log((np.bincount(groups, T + 1) - 1) / counts), atol=1e-6)


@pytest.mark.parametrize(("runs", "divided"), [(1, True), (4096, False)])
def test_a_gpu_divides_reductions_only_when_the_searches_leave_it_idle(runs, divided):
    settings = parse_settings({"method": sf.PSO(8), "runs": runs, "device": "cuda"})
    plan = prepare(parse_problem(chained, BOX, (), settings), settings, True, opener=h100).layout.plan
    assert (plan.parts > 1) == divided


def ridge(xy, a, k):
    if k > 4.9:
        raise ValueError("too steep")
    return 1 + a * np.exp(-k * xy[0]) * np.where(xy[1] > 0.5, 1, 0.5)


@pytest.mark.parametrize("loss", ["linear", "soft_l1"])
def test_a_last_descent_in_lanes_on_images_with_gaps(loss):
    xy = np.mgrid[0:1:53j, 0:1:47j]
    images = ridge(xy, 3, 2) + np.random.default_rng(1).normal(0, 0.1, (2, 53, 47))
    images[0, 0, 1] = images[1, -1, -1] = np.nan
    options = {"method": sf.PSO(8), "max_iters": 5, "seed": 0, "device": "cpu", "evaluate": "compiled"}
    found = sf.fit(ridge, xy, images, [(0, 10), (0, 4)], loss=loss, **options)
    for image, x, dof in zip(images, found.x, found.dof, strict=True):
        present = ~np.isnan(image)
        expected = curve_fit(ridge, xy[:, present], image[present], [3, 2], method="trf", loss=loss, ftol=1e-13)[0]
        np.testing.assert_allclose(x, expected, rtol=1e-6)
        assert dof == present.sum() - 2
