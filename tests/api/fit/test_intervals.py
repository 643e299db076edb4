"""Confidence intervals and bands, against lmfit, closed forms and simulation."""

import pickle

import numpy as np
import pytest
from scipy import optimize, stats

import swarmfuse as sf
from tests.api.fit.curves import BOX, TRUTH, T, decay, noisy
from tests.corpus.models import CASES, differences, michaelis_menten

METHODS = ("profile", "bootstrap", "linear")
SIGMA = np.linspace(0.02, 0.1, len(T))


def fit(y, bounds=BOX, model=decay, **options):
    return sf.fit(model, T, y, bounds, **{"seed": 0, "device": "cpu"} | options)


def parabola(t, a, b, c):
    return a + b * t + c * t**2


@pytest.mark.parametrize("name", CASES)
def test_as_lmfit(name):
    pytest.importorskip("lmfit")
    case = CASES[name]
    y = case.data()
    result = case.fit(y, evaluate="compiled" if name in ("decay", "complex impedance") else "vectorized")
    assert {kind: size for kind, size in differences(result, *case.by_lmfit(y)).items() if not size < 0.01} == {}


@pytest.mark.parametrize("method", METHODS)
def test_coverage(method):
    ends = fit(noisy(600 if method == "bootstrap" else 2000)).interval(method=method, samples=200)
    assert 0.93 < np.mean((ends[..., 0] < TRUTH) & (ends[..., 1] > TRUTH)) < 0.97


@pytest.mark.parametrize("loss", ["huber", "cauchy"])
def test_outliers_do_not_swell_the_intervals_of_a_robust_fit(loss):
    t, rng = np.linspace(0, 4, 80), np.random.default_rng(0)
    y = 1 + rng.normal(0, 0.05, (400, 80)) + 5 * rng.normal(size=(400, 80)) * (rng.random((400, 80)) < 0.1)
    result = sf.fit(lambda t, c: c + 0 * t, t, y, [(0, 2)], loss=loss, f_scale=0.07, evaluate="vectorized", seed=0)
    expected = 2 * 1.96 * result.x.std()
    for ends in (result.interval(), result.interval(method="linear"), np.stack(result.predict([1.0])[1:], axis=-1)):
        assert np.diff(ends).mean() == pytest.approx(expected, rel=0.1)


def test_the_band_covers_the_true_curve():
    _, low, high = fit(noisy(2000)).predict([0.1, 1, 6])
    truth = decay(np.array([0.1, 1, 6]), *TRUTH)
    np.testing.assert_allclose(np.mean((low < truth) & (truth < high), axis=0), 0.95, atol=0.02)


@pytest.mark.parametrize("absolute", [False, True])
@pytest.mark.parametrize("correlated", [False, True])
def test_all_methods_give_a_linear_models_closed_form(absolute, correlated):
    errors = np.outer(SIGMA, SIGMA) * (0.6 if correlated else 0.0) ** abs(np.subtract.outer(T, T) * 6)
    y = parabola(T, 1, 2, -1) + np.linalg.cholesky(errors) @ np.random.default_rng(0).normal(size=len(T))
    kept = np.arange(len(T)) % 5 != 2
    design, weights = np.vander(T, 3, increasing=True)[kept], np.linalg.inv(errors[np.ix_(kept, kept)])
    cov = np.linalg.inv(design.T @ weights @ design)
    x = cov @ design.T @ weights @ y[kept]
    residuals, dof = design @ x - y[kept], kept.sum() - 3
    cov *= (
        stats.norm.ppf(0.95) ** 2 if absolute else stats.t.ppf(0.95, dof) ** 2 * residuals @ weights @ residuals / dof
    )
    sigma = errors if correlated else SIGMA
    result = fit(
        np.where(kept, y, np.nan), [(-9, 9)] * 3, parabola, sigma=sigma, absolute_sigma=absolute, evaluate="vectorized"
    )
    for method in METHODS:
        ends = (result.interval(0.9, method, samples=3000) - x[:, None]) / np.sqrt(np.diag(cov))[:, None]
        np.testing.assert_allclose(ends, [[-1, 1]] * 3, atol=0.1 if method == "bootstrap" else 1e-4)
    value, low, high = result.predict(T[kept], 0.9)
    np.testing.assert_allclose([value - low, high - value], [np.sqrt(np.diag(design @ cov @ design.T))] * 2, rtol=1e-4)


def test_a_count_has_its_likelihood_ratio_interval():
    counts = np.random.default_rng(0).poisson(0.4, len(T))
    result = fit(counts, [sf.Log(1e-9, 1e3)], lambda t, rate: rate, loss="poisson", evaluate="vectorized")

    def excess(rate):
        return 2 * np.sum(stats.poisson.logpmf(counts, counts.mean()) - stats.poisson.logpmf(counts, rate)) - 3.841459

    expected = [optimize.brentq(excess, counts.mean(), end) for end in (1e-3, 9)]
    np.testing.assert_allclose(result.interval(), [expected], rtol=1e-4)
    percentiles = stats.poisson.ppf([0.025, 0.975], counts.sum()) / len(T)
    np.testing.assert_allclose(result.interval(method="bootstrap"), [percentiles], atol=1.01 / len(T))
    assert result.predict(T)[0].shape == T.shape


@pytest.mark.parametrize("method", METHODS)
def test_an_interval_stops_at_a_bound_and_says_so(method):
    result = fit(noisy(), [(0, 10), (0, 1.3), (0.4, 0.4)])
    with pytest.warns(RuntimeWarning, match="For k the interval ends at a bound"):
        ends = result.interval(method=method)
    assert (ends[1, 1], ends[2].tolist()) == (1.3, [0.4, 0.4])
    assert 1.2 < ends[1, 0] < result.x[1]


@pytest.mark.parametrize("seed", [0, 3], ids=["a finite minimum", "none"])
def test_an_interval_that_never_closes(seed):
    s = np.linspace(0.1, 1, 10)
    y = michaelis_menten(s, 40, 20) + np.random.default_rng(seed).normal(0, 0.15, 10)
    result = sf.fit(michaelis_menten, s, y, [(0, np.inf)] * 2, x0=[1, 1], seed=0)
    straight = np.linalg.lstsq(s[:, None], y)[1][0]  # the limit of both parameters at infinity
    assert straight < result.rss * (1 + stats.f.ppf(0.95, 1, 8) / 8)
    with pytest.warns(RuntimeWarning, match="For v_max, k_m the interval does not close"):
        ends = result.interval()
    assert (ends[:, 1] == np.inf).all()
    held = np.linalg.lstsq(michaelis_menten(s, 1, ends[1, 0])[:, None], y)[1][0]
    assert (held / result.rss - 1) * 8 == pytest.approx(stats.f.ppf(0.95, 1, 8), rel=1e-3)


@pytest.mark.parametrize("method", METHODS)
def test_an_undetermined_parameter_spans_its_bounds(method):
    result = fit(
        noisy(), [(0, 10), (0, 5), (-1, 1), (2, 7)], lambda t, a, k, c, idle: decay(t, a, k, c), evaluate="vectorized"
    )
    with pytest.warns(RuntimeWarning, match="For idle the interval ends at a bound"):
        assert result.interval(method=method, samples=200)[3].tolist() == [2, 7]


def test_a_level_profile_takes_the_lower_of_two_valleys():
    y = noisy() - decay(T, *TRUTH)
    result = fit(y, [(-9, 9), (0, 50), (-1, 1)])
    assert 24 * np.var(y) < result.rss * (1 + stats.f.ppf(0.95, 1, 21) / 21)  # with k = 0, c can undo any a up to 1
    with pytest.warns(RuntimeWarning, match="ends at a bound"):
        low, high = result.interval()[0]
    assert low < -0.98
    assert high > 0.98


def test_a_profile_that_finds_a_better_minimum():
    result = fit(noisy(), x0=(3, 1.2, 0.4), max_evals=1)
    with pytest.warns(RuntimeWarning, match=r"better minimum: fit again from x0=\[3\.0"):
        assert np.isnan(result.interval()).all()
    with pytest.warns(RuntimeWarning, match="the fit stopped short of the minimum"):
        result.interval(method="bootstrap", samples=200)


def test_a_discrete_parameter_has_no_interval_but_widens_the_others():
    result = fit(noisy(), [sf.Step(0, 10, 0.002), *BOX[1:]])
    ends, smooth = result.interval(), fit(noisy()).interval()
    assert np.isnan(ends[0]).all()
    np.testing.assert_allclose(np.diff(ends[1:]), np.diff(smooth[1:]), rtol=0.01)


@pytest.mark.parametrize("method", METHODS)
def test_a_batch_keeps_its_shape_and_its_gaps(method):
    y, mask = noisy(2, 2), np.array([[True, False], [True, True]])
    y[1, 0, 2:] = np.nan
    result = fit(y, mask=mask, loss="soft_l1", f_scale=0.1, evaluate="vectorized")
    ends = result.interval(method=method, samples=400)
    np.testing.assert_array_equal(np.isnan(ends).all(axis=(2, 3)), [[False, True], [True, False]])
    alone = fit(y[1, 1], loss="soft_l1", f_scale=0.1, evaluate="vectorized").interval(method=method, samples=400)
    np.testing.assert_allclose(np.diff(ends[1, 1]), np.diff(alone), rtol=0.2 if method == "bootstrap" else 1e-3)
    times = np.arange(12.0).reshape(2, 2, 3)
    np.testing.assert_allclose(
        result.predict(sf.PerProblem(times))[0], decay(times, *np.moveaxis(result.x, 2, 0)[..., None])
    )


def test_a_model_that_mixes_its_points_is_not_called_for_several_curves_at_once():
    def normalised(t, total, k):
        return total * np.exp(-k * t) / np.sum(np.exp(-k * t))

    result = fit(noisy(20), [(0, 99), (0, 5)], normalised, evaluate="python")
    np.testing.assert_allclose(result.predict(T)[0].sum(axis=1), result.x[:, 0])


def test_the_band_of_a_complex_model_bounds_both_parts():
    case = CASES["complex impedance"]
    result = case.fit(case.data())
    value, low, high = result.predict(case.x)
    for part in (np.real, np.imag):
        jacobian = optimize.approx_fprime(result.x, lambda p, part=part: part(case.model(case.x, *p)), 1e-7 * result.x)
        width = stats.t.ppf(0.975, 57) * np.sqrt(np.diag(jacobian @ result.cov @ jacobian.T))
        np.testing.assert_allclose([part(high - value), part(value - low)], [width] * 2, rtol=1e-3)


def test_exact_data_and_no_freedom():
    np.testing.assert_allclose(fit(decay(T, *TRUTH)).interval(), np.transpose([TRUTH] * 2), rtol=1e-10)
    with pytest.warns(RuntimeWarning, match="ends at a bound"):
        assert (
            fit(np.where(np.isin(np.arange(24), (0, 6, 20)), noisy(), np.nan)).interval().tolist()
            == np.array(BOX).tolist()
        )


def test_what_cannot_be_answered_is_refused():
    y = noisy(3)
    result = fit(y)
    for call, words in (
        (lambda: result.interval(95), "between 0 and 1"),
        (lambda: result.predict(T, 0), "between 0 and 1"),
        (lambda: result.interval(method="bootstrp"), "did you mean 'bootstrap'"),
        (lambda: result.interval(0.999, "bootstrap"), "samples=10000"),
        (lambda: result.predict(sf.PerProblem(T)), "batch's axes"),
        (lambda: pickle.loads(pickle.dumps(result)).interval(), "interval needs the model"),
        (
            lambda: fit(y, model=lambda t, a, k, c: t * np.nan, evaluate="python", max_evals=9).predict(T),
            "a fit that succeeded",
        ),
    ):
        with pytest.raises(ValueError, match=words):
            call()
    y[1] += 1
    with pytest.raises(ValueError, match="changed since the fit"):
        result.copy().interval()
