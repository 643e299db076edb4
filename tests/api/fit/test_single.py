"""One curve: the statistics, the losses and the options."""

import functools

import numpy as np
import pytest
from scipy import optimize

import swarmfuse as sf
from tests.api.fit.curves import BOX, TRUTH, T, assert_as_scipy, decay, noisy

Y = noisy()
SIGMA = np.linspace(0.02, 0.2, len(T))


def fit(y=Y, bounds=BOX, model=decay, **options):
    return sf.fit(model, T, y, bounds, **{"seed": 0, "device": "cpu"} | options)


@pytest.mark.parametrize("evaluate", ["compiled", "python", "vectorized"])
def test_matches_curve_fit(evaluate):
    result = fit(evaluate=evaluate)
    assert_as_scipy(result.x, result.cov, Y)
    assert result.fun == np.sum((decay(T, *result.x) - Y) ** 2) == pytest.approx(result.rss, rel=1e-12)
    np.testing.assert_allclose(result.stderr**2, np.diag(result.cov))
    assert (result.converged, result.dof, result.compiled) == (True, 21, evaluate == "compiled")
    assert not result.at_bound.any()


@pytest.mark.parametrize("absolute", [False, True])
@pytest.mark.parametrize("correlated", [False, True])
def test_sigma_and_missing_points(absolute, correlated):
    sigma = np.outer(SIGMA, SIGMA) * 0.5 ** abs(np.subtract.outer(T, T) * 6) if correlated else SIGMA
    kept = np.arange(len(T)) % 5 != 2
    result = fit(np.where(kept, Y, np.nan), sigma=sigma, absolute_sigma=absolute)
    sigma = sigma[np.ix_(kept, kept)] if correlated else sigma[kept]
    assert_as_scipy(result.x, result.cov, Y[kept], T[kept], sigma=sigma, absolute_sigma=absolute)
    residuals = decay(T[kept], *result.x) - Y[kept]
    assert result.rss == pytest.approx(
        residuals @ np.linalg.solve(sigma if correlated else np.diag(sigma**2), residuals)
    )


def test_masked_points_are_missing():
    masked = np.ma.masked_array(np.where(T < 3, Y, 99), T >= 3)
    np.testing.assert_array_equal(fit(masked).x, fit(masked.filled(np.nan)).x)


@pytest.mark.parametrize(
    ("loss", "evaluate"), [("soft_l1", "python"), ("huber", "compiled"), ("cauchy", "python"), ("arctan", "python")]
)
def test_robust_losses(loss, evaluate):
    y = Y + np.isin(np.arange(len(T)), (3, 15)) * 4
    result = fit(y, loss=loss, f_scale=0.1, evaluate=evaluate)
    assert_as_scipy(result.x, result.cov, y, loss=loss, f_scale=0.1)
    assert result.rss == pytest.approx(np.sum((decay(T, *result.x) - y) ** 2))
    assert result.fun < result.rss / 10


@pytest.mark.parametrize("evaluate", ["compiled", "python"])
def test_poisson_is_the_maximum_likelihood(evaluate):
    counts = np.random.default_rng(0).poisson(decay(T, 9, 1.3, 0.5))
    assert (counts == 0).any()
    result = fit(counts, [(0, 30), (0, 5), (-1, 3)], loss="poisson", evaluate=evaluate)

    def surprise(params):
        return np.sum(decay(T, *params) - counts * np.log(decay(T, *params)))

    expected = optimize.minimize(surprise, (9, 1.3, 0.5), method="Nelder-Mead", options={"xatol": 1e-8, "fatol": 1e-13})
    np.testing.assert_allclose(result.x, expected.x, rtol=1e-5)
    jacobian = optimize.approx_fprime(result.x, lambda params: decay(T, *params))
    information = jacobian.T @ (jacobian / decay(T, *result.x)[:, None])
    np.testing.assert_allclose(result.cov, np.linalg.inv(information), rtol=1e-4)


def test_an_active_bound():
    bounds = [(0, 10), (0, 1), (-1, 1)]
    result = fit(bounds=bounds)
    assert result.x[1] == 1
    assert result.at_bound.tolist() == [False, True, False]
    assert_as_scipy(result.x, result.cov, Y, start=(3, 0.9, 0.4), bounds=np.transpose(bounds))


def test_a_fixed_parameter_has_no_error_and_takes_no_freedom():
    result = fit(bounds=[(0, 10), (0, 5), (0.4, 0.4)])
    assert (result.x[2], result.stderr[2], result.dof) == (0.4, 0, 22)
    assert_as_scipy(result.x[:2], result.cov[:2, :2], Y, model=lambda t, a, k: decay(t, a, k, 0.4), start=TRUTH[:2])


def test_redundant_parameters_spoil_no_other():
    result = fit(model=lambda t, a, k, b: (a + b) * np.exp(-k * t))
    _, cov = optimize.curve_fit(lambda t, a, k: a * np.exp(-k * t), T, Y, (3, 1))
    np.testing.assert_allclose(result.stderr, [np.inf, np.sqrt(cov[1, 1] * 22 / 21), np.inf], rtol=1e-3)


def test_exact_data_and_no_freedom():
    exact = fit(decay(T, *TRUTH))
    np.testing.assert_allclose(exact.x, TRUTH, rtol=1e-12)
    assert exact.converged
    three = fit(np.where(np.isin(np.arange(len(T)), (0, 6, 20)), Y, np.nan))
    assert three.success
    assert np.isinf(three.cov).all()


def test_float32():
    result, exact = fit(dtype="float32"), fit()
    np.testing.assert_allclose(result.x, exact.x, rtol=1e-3)
    np.testing.assert_allclose(result.stderr, exact.stderr, rtol=1e-3)


@pytest.mark.parametrize("evaluate", ["compiled", "python"])
def test_logarithmic_and_discrete_parameters(evaluate):
    result = fit(bounds=[sf.Integer(0, 10), sf.Log(1e-6, 1e6), (-1, 1)], evaluate=evaluate)
    assert result.x[0] == 3
    assert np.isnan(result.stderr[0])
    cov = result.cov[1:, 1:] * 21 / 22  # the integer takes a degree of freedom too
    assert_as_scipy(result.x[1:], cov, Y, model=lambda t, k, c: decay(t, 3, k, c), start=TRUTH[1:])


def test_only_discrete_parameters():
    bounds = [sf.Integer(0, 3), sf.Step(0, 5, 0.1), sf.Choice([0, 0.4, 0.8])]
    result = fit(bounds=bounds, method="pso", max_iters=60, evaluate="vectorized")
    np.testing.assert_allclose(result.x, TRUTH)
    assert result.at_bound.tolist() == [True, False, False]
    assert result.rss == pytest.approx(np.sum((decay(T, *TRUTH) - Y) ** 2))


def test_another_method_is_finished_by_a_descent():
    result = fit(method="pso", max_evals=1000, runs=3, history=True)
    assert_as_scipy(result.x, result.cov, Y)
    assert result.runs.nfev.max() <= 1000
    assert result.nfev == result.runs.nfev.sum()
    assert result.history[-1, 1] == result.runs.fun.min() == pytest.approx(result.fun)
    rough = fit(method="pso", max_evals=100, polish=False)
    assert rough.nfev == 100
    assert rough.rss == pytest.approx(np.sum((decay(T, *rough.x) - Y) ** 2))
    assert rough.rss > 1.1 * result.rss


def test_a_constraint():
    result = fit(constraints=lambda p: p[0] + p[2] - 3, method="de", polish=True)
    (a, k), _ = optimize.curve_fit(lambda t, a, k: decay(t, a, k, 3 - a), T, Y, (3, 1))
    assert result.success
    assert result.x[0] + result.x[2] <= 3
    np.testing.assert_allclose(result.x, (a, k, 3 - a), rtol=1e-3)


def test_a_model_that_does_not_compile_is_called_sparingly_and_inside_the_box():
    calls = []

    def logged(t, *params):
        calls.append(params)
        t *= params[1]  # its own copy
        return params[0] * np.exp(-t) + params[2]

    with pytest.warns(sf.CompileWarning, match="runs in Python"):
        result = fit(bounds=[(0, 10), (0, 1), (-1, 1)], model=logged)
    np.testing.assert_allclose(result.x, fit(bounds=[(0, 10), (0, 1), (-1, 1)]).x, rtol=1e-6)
    assert len(calls) == 4 * result.nfev + 1 < 1500
    assert (np.min(calls, axis=0) >= (0, 0, -1)).all()
    assert (np.max(calls, axis=0) <= (10, 1, 1)).all()


@pytest.mark.parametrize("max_evals", [1, 45, 3001])
def test_a_budget_is_spent_exactly_and_the_statistics_belong_to_the_best_point(max_evals):
    result = fit(max_evals=max_evals)
    assert (result.nfev, result.status) == (max_evals, "max_evals")
    assert result.rss == pytest.approx(np.sum((decay(T, *result.x) - Y) ** 2), rel=1e-12)


def test_x0_is_the_first_start():
    np.testing.assert_array_equal(fit(x0=TRUTH, max_evals=1).x, TRUTH)


def test_a_callback_sees_the_statistics():
    seen = []
    result = fit(callback=lambda so_far: seen.append(so_far) or len(seen) == 3, callback_every=1)
    assert result.status == "callback"
    assert [so_far.rss for so_far in seen] == [so_far.fun for so_far in seen]


def test_a_checkpoint_extends_a_fit(tmp_path):
    fit(max_iters=3, checkpoint=tmp_path / "fit")
    resumed, whole = fit(max_iters=9, checkpoint=tmp_path / "fit"), fit(max_iters=9)
    np.testing.assert_array_equal(resumed.cov, whole.cov)
    with pytest.raises(ValueError, match="checkpoint"):
        fit(noisy(seed=1), max_iters=9, checkpoint=tmp_path / "fit")


def test_a_python_model_in_float32_gets_coarser_differences():
    result = fit(model=lambda t, *params: decay(t, *params).astype(np.float32), evaluate="python")
    np.testing.assert_allclose(result.stderr, fit().stderr, rtol=0.01)


def test_xdata_may_be_any_object():
    result = sf.fit(lambda x, *p: decay(x["t"], *p), {"t": T}, Y, BOX, seed=0, evaluate="python")
    assert_as_scipy(result.x, result.cov, Y)


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"model": 3}, TypeError, "the model must be a function"),
        ({"bounds": BOX[:2]}, TypeError, r"takes \(t, a, k, c\), but bounds has 2 entries"),
        ({"bounds": [(0, np.inf)] * 3}, ValueError, "must be finite"),
        ({"y": Y[:-1]}, ValueError, "xdata has 24 points and ydata 23"),
        ({"y": Y[:, None]}, ValueError, "1 points along its last axis"),
        ({"y": 2.0}, ValueError, "ydata must be an array"),
        ({"y": np.zeros((3, 0))}, ValueError, "ydata is empty"),
        ({"y": Y * 1j}, TypeError, "real numbers"),
        ({"y": np.where(T < 0.3, Y, np.nan)}, ValueError, "2 points .* 3 parameters"),
        ({"y": np.where(T < 4, Y, np.inf)}, ValueError, r"ydata\[23\] is infinite"),
        ({"model": lambda t, a, k, c: t[:, None]}, ValueError, r"returned shape \(24, 1\)"),
        ({"model": lambda t, a, k, c: None}, TypeError, "returned None"),
        ({"model": lambda t, a, k, c: t * 1j}, TypeError, "complex"),
        ({"sigma": T}, ValueError, "is 0.0 at point 0"),
        ({"sigma": SIGMA[1:]}, ValueError, r"sigma has shape \(23,\)"),
        ({"sigma": -np.eye(len(T))}, ValueError, "positive definite"),
        ({"sigma": sf.PerProblem(SIGMA)}, TypeError, "ydata is one curve"),
        ({"y": noisy(2), "sigma": np.ones((2, 24))}, ValueError, r"PerProblem\(sigma\)"),
        ({"y": noisy(2), "sigma": sf.PerProblem(np.ones((3, 24)))}, ValueError, r"the batch's axes \(2,\)"),
        ({"y": noisy(2), "sigma": sf.PerProblem(np.ones((2, 5)))}, ValueError, r"must have shape \(2, 24\)"),
        ({"loss": "hubert"}, ValueError, "did you mean 'huber'"),
        ({"loss": "poisson", "y": -Y}, ValueError, "needs counts"),
        ({"loss": "poisson", "sigma": 1}, ValueError, "leave out sigma"),
        ({"f_scale": 0}, ValueError, "f_scale must be above 0"),
        ({"p0": TRUTH}, TypeError, "x0"),
        ({"method": "lm"}, ValueError, "unknown method"),
        ({"evaluate": "device"}, ValueError, "fit cannot use"),
    ],
)
def test_bad_arguments(changes, error, message):
    with pytest.raises(error, match=message):
        fit(**changes)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"absolute_sigma": True}, r"absolute_sigma \(False then, True now\)"),
        ({"y": Y + 1, "trust_checkpoint": True}, r"ydata\."),
        ({"sigma": SIGMA}, r"sigma\."),
        ({"loss": "huber"}, "loss"),
        ({"model": lambda t, a, k, c: a * t + k + c}, "the model"),
    ],
)
def test_a_checkpoint_of_another_fit_is_refused_by_name(change, words, tmp_path):
    options = {"evaluate": "python", "checkpoint": tmp_path / "fit"}
    first = fit(**options)
    with pytest.raises(ValueError, match=f"differs in {words}"):
        fit(**options, **change)
    assert fit(**options) == first


def test_a_table_reaches_the_model_with_its_columns():
    table = pytest.importorskip("pandas").DataFrame({"t": T, "other": 0})
    result = sf.fit(lambda d, a, k, c: decay(d["t"], a, k, c), table, Y, BOX, evaluate="python", seed=0)
    assert_as_scipy(result.x, result.cov, Y)


def test_a_decorator_may_supply_an_argument():
    model = functools.wraps(decay)(lambda t, a, k: decay(t, a, k, 0.4))
    assert fit(model=model, bounds=BOX[:2], evaluate="python").x == pytest.approx(TRUTH[:2], abs=0.1)


def test_bounds_that_curve_fit_would_read_otherwise_warn():
    options = {"model": lambda t, a, k: decay(t, a, k, 0.4), "evaluate": "python"}
    with pytest.warns(UserWarning, match=r"zip\(lows, highs\)"):
        warned = fit(bounds=([0, 1], [5, 10]), **options)
    assert warned == fit(bounds=[[0, 1], [5, 10]], **options)
    assert fit(bounds=([0, 10], [0, 5]), **options).success
