"""The drop-in for `scipy.optimize.curve_fit`."""

import inspect
import math

import numpy as np
import pytest
from scipy import optimize

import swarmfuse as sf
from swarmfuse.scipy import curve_fit

T = np.linspace(0, 6, 60) ** 1.2
Y = 2 * np.sin(5 * T) + np.random.default_rng(0).normal(0, 0.1, 60)


def wave(t, height, frequency):
    return height * np.sin(frequency * t)


try:
    from scipy.optimize.tests import test_minpack
except ImportError:  # some distributions leave SciPy's tests out
    pass
else:

    class TestAsSciPy(test_minpack.TestCurveFit):
        """SciPy's own tests."""

        @pytest.fixture(autouse=True)
        def _drop_in(self, monkeypatch):
            monkeypatch.setattr(test_minpack, "curve_fit", curve_fit)
            monkeypatch.setattr(test_minpack, "optimize", type("optimize", (), {"curve_fit": staticmethod(curve_fit)}))


def test_the_signature_is_scipys():
    ours, theirs = (inspect.signature(function).parameters.values() for function in (curve_fit, optimize.curve_fit))
    assert [(p.name, p.kind, p.default) for p in ours] == [(p.name, p.kind, p.default) for p in theirs]


@pytest.mark.parametrize(
    "options",
    [{}, {"p0": (1, 1), "sigma": 1 + T / 50}, {"bounds": (0, 9), "p0": (1, 1), "loss": "cauchy", "f_scale": 0.2}],
)
def test_it_finds_the_fit_that_scipy_needs_a_better_start_for(options):
    expected, expected_cov = optimize.curve_fit(wave, T, Y, **options | {"p0": (2, 5)})
    assert abs(optimize.curve_fit(wave, T, Y, **options)[0][1] - 5) > 1
    found, cov = curve_fit(wave, T, Y, **options)
    np.testing.assert_allclose(abs(found), expected, rtol=1e-5)
    np.testing.assert_allclose(cov, expected_cov, rtol=1e-3)


def test_a_good_start_gives_scipys_bits():
    for ours, theirs in zip(curve_fit(wave, T, Y, (-2, -5)), optimize.curve_fit(wave, T, Y, (-2, -5)), strict=True):
        np.testing.assert_array_equal(ours, theirs)


def test_a_model_may_raise_far_from_the_start():
    def fussy(t, height, square):
        if abs(height) > 3:
            raise OverflowError
        return wave(t, height, math.sqrt(square))

    assert curve_fit(fussy, T, Y, (1, 9))[0] == pytest.approx([2, 25], rel=0.02)


def test_it_goes_on_where_scipy_gives_up():
    y = np.where(T < 8, Y, np.nan)
    options = {"p0": (1, 2), "maxfev": 9, "nan_policy": "omit"}
    with pytest.raises(RuntimeError):
        optimize.curve_fit(wave, T, y, **options)
    assert abs(curve_fit(wave, T, y, **options)[0]) == pytest.approx([2, 5], rel=0.02)


def test_a_function_as_loss_says_that_there_is_no_search():
    with pytest.warns(optimize.OptimizeWarning, match="cannot search"):
        curve_fit(wave, T, Y, (2, 5), method="trf", loss=lambda z: np.array([z, np.ones_like(z), 0 * z]))


def test_nfev_counts_the_search_too():
    own, ours = (
        each(wave, T, Y, [1, 1], bounds=(0, 10), full_output=True)[2]["nfev"]
        for each in (optimize.curve_fit, curve_fit)
    )
    searched = sf.fit(wave, T, Y, [(0, 10), (0, 10)], x0=[1, 1], seed=0).nfev
    assert own + searched < ours < own + searched + 20
