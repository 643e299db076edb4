"""Parameters that all curves of a batch have in common."""

import numpy as np
import pytest
from scipy import optimize

import swarmfuse as sf
from tests.api.fit.curves import BOX, T, decay

TRUTH = np.column_stack([np.linspace(1, 6, 5), np.full(5, 1.3), np.linspace(-0.5, 0.5, 5)])


def curves(truth=TRUTH, model=decay, t=T, noise=0.05):
    clean = model(t, *truth.T[:, :, None])
    return clean + np.random.default_rng(0).normal(0, noise, clean.shape)


def fit(y, bounds=BOX, shared="k", model=decay, t=T, **options):
    return sf.fit(model, t, y, bounds, shared=shared, **{"seed": 0, "device": "cpu"} | options)


def assert_as_one_large_fit(result, y, shared=(1,), start=TRUTH, box=BOX, used=slice(None), **options):
    """`curve_fit` on all the points at once, started at the truth."""
    places = np.arange(start.size).reshape(start.shape)
    places[:, shared] = places[0, shared]
    firsts, places = np.unique(places, return_inverse=True)
    kept = ~np.isnan(y)
    expected, cov = optimize.curve_fit(
        lambda _, *p: decay(T, *np.array(p)[places].T[:, :, None])[kept],
        None,
        y[kept],
        start.ravel()[firsts],
        bounds=np.tile(box, (len(y), 1))[firsts].T,
        **{"method": "trf", "jac": "3-point", "xtol": 1e-15, "ftol": 1e-15, "gtol": 1e-15} | options,
    )
    errors = np.sqrt(np.diag(cov))[places]
    scale = errors[:, :, None] * errors[:, None, :]
    np.testing.assert_allclose(result.x[used] / errors, expected[places] / errors, rtol=0, atol=1e-3)
    np.testing.assert_allclose(result.cov[used] / scale, cov[places[:, :, None], places[:, None, :]] / scale, atol=1e-3)
    assert (result.dof[used] == kept.sum() - len(firsts)).all()
    assert (result.x[used][:, shared] == result.x[used][0, shared]).all()
    assert result.converged[used].all()


@pytest.mark.parametrize("evaluate", ["compiled", "python", "vectorized"])
def test_it_is_one_large_fit(evaluate):
    y = curves()
    y[1, 3:9] = y[2, 2:] = np.nan  # one curve could not be fitted by itself
    result = fit(y, evaluate=evaluate)
    assert_as_one_large_fit(result, y)
    np.testing.assert_allclose(result.rss, np.nansum((decay(T, *result.x.T[:, :, None]) - y) ** 2, axis=1), atol=1e-12)


@pytest.mark.parametrize("shared", [["c", "k"], ["a", "k", "c"]])
def test_several_or_all_are_shared(shared):
    start, places = np.tile([3, 1.3, 0.1], (5, 1)), ["akc".index(name) for name in shared]
    assert_as_one_large_fit(fit(curves(), shared=shared), curves(), places, start)


@pytest.mark.parametrize("box", [[(0, 10), (0, 1), (-1, 1)], [(0, 4), (0, 5), (-1, 1)]])
def test_active_bounds(box):
    result = fit(curves(), box)
    assert_as_one_large_fit(result, curves(), start=np.tile([2, 0.9, 0], (5, 1)), box=box)
    assert result.at_bound.any()


def test_a_robust_loss_with_known_errors():
    y, options = curves(), {"loss": "soft_l1", "f_scale": 2, "absolute_sigma": True}
    y[:, 4] += 2
    assert_as_one_large_fit(fit(y, sigma=0.05, **options), y, sigma=0.05, **options)


def test_logarithmic_and_open_bounds():
    assert_as_one_large_fit(fit(curves(), {"k": sf.Log(0, None)}, x0={"a": 1, "k": 30, "c": 0}), curves())


def test_curves_that_cannot_be_fitted_take_no_part():
    y = np.r_[curves(), curves()[:4] * 9]
    y[6], y[7, 1:], y[8, 3] = np.nan, np.nan, np.inf
    result = fit(y.reshape(3, 3, -1), mask=np.arange(9).reshape(3, 3) != 5)
    assert result.status.ravel()[5:8].tolist() == ["skipped", "skipped", "failed"]
    assert result.success.ravel().tolist() == [True] * 5 + [False] * 4
    flat = sf.Result(
        {name: result[name].reshape(9, *result[name].shape[2:]) for name in ("x", "cov", "dof", "converged")}
    )
    assert_as_one_large_fit(flat, curves(), used=slice(5))
    assert not fit(y[6:]).success.any()


def test_a_shared_parameter_that_an_own_one_hides_has_no_error():
    y = curves(np.tile(TRUTH, (60, 1)))
    result = fit(y, shared=["k", "b"], model=lambda t, a, k, b: (a + b) * np.exp(-k * t))
    assert np.isinf(result.stderr).tolist() == [[True, False, True]] * 300


def wave(t, height, frequency, phase):
    return height * np.sin(frequency * t + phase)


@pytest.mark.parametrize("heights", [np.full(120, 0.5), np.r_[np.zeros(117), 9, 9, 9]], ids=["faint", "rare"])
def test_the_search_is_global(heights):
    t, rng = np.linspace(0, 6, 48) ** 1.1, np.random.default_rng(1)
    y = curves(np.column_stack([heights, np.full(120, 13.7), rng.uniform(-3, 3, 120)]), wave, t, 1)
    design = np.column_stack([np.sin(13.7 * t), np.cos(13.7 * t)])
    for seed in range(2):
        result = fit(y, [(0, 20), (0, 20), (-7, 7)], "frequency", wave, t, seed=seed)
        assert result.rss.sum() <= np.linalg.lstsq(design, y.T)[1].sum()


def test_a_shared_whole_number():
    result = fit(curves(TRUTH * [1, 2 / 1.3, 1]), [(0, 10), sf.Integer(0, 30), (-1, 1)])
    assert result.x[:, 1].tolist() == [2] * 5
    assert np.isnan(result.stderr).tolist() == [[False, True, False]] * 5


def test_the_same_seed_repeats_and_a_stop_keeps_a_fit():
    assert fit(curves()) == fit(curves())
    hurried = fit(curves(), evaluate="python", timeout=1e-3)
    assert (hurried.status == "max_time").all()
    assert not hurried.converged.any()
    assert len(set(hurried.params["k"])) == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"shared": "rate"}, "unknown name in shared 'rate'"),
        ({"method": "pso", "max_evals": 9}, "cannot take max_evals, method"),
        (
            {"bounds": {"a": (0, 9), "c": 0, "k": sf.PerProblem(np.c_[np.zeros(5), 1:6])}},
            "'k' is shared, so its bounds",
        ),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(ValueError, match=message):
        fit(curves(), **options)


def test_criteria_and_profiles_are_those_of_lmfit():
    lmfit, y = pytest.importorskip("lmfit"), curves(TRUTH[:3], noise=0.3)
    names = [[f"a{k}", "k", f"c{k}"] for k in range(3)]
    minimizer = lmfit.Minimizer(
        lambda p: (np.array([decay(T, *(p[name].value for name in row)) for row in names]) - y).ravel(),
        lmfit.create_params(**{name: 1 for row in names for name in row}),
    )
    theirs, result = minimizer.minimize(), fit(y)
    np.testing.assert_allclose([result.aic, result.bic], np.repeat([[theirs.aic], [theirs.bic]], 3, axis=1), rtol=1e-6)
    ends = lmfit.conf_interval(minimizer, theirs, ["k", "a0", "c2"], [0.95])
    found = result.interval() - result.x[..., None]
    for name, place in (("k", (2, 1)), ("a0", (0, 0)), ("c2", (2, 2))):
        low, best, high = (value for _, value in ends[name])
        np.testing.assert_allclose(found[place], [low - best, high - best], rtol=0.005)
    assert "all curves share k" in result.report()
    assert float(result.report().split("chi-square")[1].split()[0]) == pytest.approx(theirs.chisqr, rel=1e-3)


def test_a_bootstrap_of_a_nearly_linear_fit_is_the_linear_interval():
    y = curves()
    y[2, 2:], y[4] = np.nan, np.nan
    result = fit(y, [(0, 10), (0, 5), (-5, 5)])
    found, linear = (result.interval(0.8, method) - result.x[..., None] for method in ("bootstrap", "linear"))
    np.testing.assert_allclose(found, linear, rtol=0.12)


def test_of_many_curves_only_the_shared_parameters_are_profiled():
    result = fit(curves(np.tile(TRUTH, (21, 1))))
    with pytest.warns(RuntimeWarning, match="For a, c in 105 of 105 curves the interval is linear"):
        found = result.interval() - result.x[..., None]
    linear = result.interval(method="linear") - result.x[..., None]
    np.testing.assert_allclose(found, linear, rtol=0.01)
    assert (found[:, 1] != linear[:, 1]).all()


@pytest.mark.parametrize("calls", [400, 1500])
def test_an_early_interrupt_has_a_result(calls):
    t, left = np.linspace(0, 4, 12), [calls]

    def decay(t, amplitude, rate):
        left[0] -= 1
        if not left[0]:
            raise KeyboardInterrupt
        return amplitude * np.exp(-rate * t)

    curves = np.array([[1.0], [2], [3]]) * np.exp(-1.3 * t) + np.random.default_rng(0).normal(0, 0.01, (3, 12))
    with pytest.raises(KeyboardInterrupt) as caught:
        sf.fit(decay, t, curves, [(0, 5), (0, 5)], shared="rate", evaluate="python", seed=0)
    result = caught.value.result
    assert set(result.status) == {"interrupted"}
    assert np.ptp(result.params["rate"]) == 0
    assert result.rss == pytest.approx([np.sum((decay(t, *x) - y) ** 2) for x, y in zip(result.x, curves, strict=True)])
    assert abs(result.params["rate"][0] - 1.3) < 0.2


def test_an_early_end_in_python_leaves_out_the_curves_that_were_not_reached():
    t, calls = np.linspace(0, 4, 12), []

    def decay(t, amplitude, rate):
        calls.append(rate)
        if len(calls) == 300:
            raise KeyboardInterrupt
        return amplitude * np.exp(-rate * t)

    with pytest.raises(KeyboardInterrupt) as caught:
        sf.fit(decay, t, np.tile(np.exp(-t), (2000, 1)), [(0, 5), (0, 5)], shared="rate", evaluate="python", seed=0)
    result = caught.value.result
    assert len(calls) < 600
    assert set(result.status) == {"interrupted"}
    assert (result.success[0], result.success[-1], result.nfev[-1]) == (True, False, 0)
