"""The result of a fit: its criteria, its report, and what is left of it in a file."""

import copy
import pickle
import re

import numpy as np
import pytest

import swarmfuse as sf
from tests.api.fit.curves import BOX, T, decay, noisy
from tests.stored.searches import FOLDER


def fit(y, bounds=BOX, **options):
    return sf.fit(decay, T, y, bounds, **{"seed": 0, "device": "cpu"} | options)


def test_the_criteria_count_the_points_present_and_the_parameters_varied():
    y = np.where(T < 3.5, noisy(), np.nan)
    result = fit(y, [*BOX[:2], (0.4, 0.4)])
    misfit = 21 * np.log(np.nansum((decay(T, *result.x) - y) ** 2) / 21)
    assert (result.aic, result["bic"]) == pytest.approx((misfit + 4, misfit + 2 * np.log(21)))
    assert result.correlation[0, 1] == pytest.approx(result.cov[0, 1] / np.sqrt(result.cov[0, 0] * result.cov[1, 1]))
    assert np.isnan(result.correlation[2]).all()


def test_the_criteria_of_counts_differ_as_their_likelihoods_do():
    counts = np.random.default_rng(0).poisson(decay(T, 9, 1.3, 0.5))
    fits = [fit(counts, [(0, 30), (0, 5), last], loss="poisson", evaluate="python") for last in ((0, 3), (1, 1))]
    free, held = (2 * np.sum(decay(T, *r.x) - counts * np.log(decay(T, *r.x))) for r in fits)
    assert fits[0].aic - fits[1].aic == pytest.approx(free - held + 2)


def test_the_report_of_one_fit():
    result = fit(noisy(), [(0, 10), (0, 1), (0.4, 0.4)])
    text = result.report()
    assert float(re.search(r"AIC +(\S+)", text)[1]) == pytest.approx(result.aic)
    assert re.search(rf" 1 +{result.stderr[1]:.4g} .* at a bound\n.* 0.4 +held\n", text)
    assert f"{result.correlation[0, 1]:+.4f}" in text
    assert "correlation" not in result.report(min_correlation=1)


def test_the_report_of_a_batch_is_a_summary():
    y = noisy(30, 40)
    y[0, 0, 2:] = np.nan
    result = fit(y)
    text = result.report()
    assert text.startswith("1,199 of 1,200 fits succeeded")
    assert "fewer points than parameters" in text
    assert f"{np.median(result.x[result.success, 1]):.7g}" in text
    assert max(text.count("\n"), repr(result).count("\n")) < 30
    assert np.isnan(result.aic).sum() == 1


def test_a_result_is_saved_and_pickled_as_plain_data(tmp_path):
    result = sf.fit(lambda t, a, k, c: decay(t, a, k, c), T, noisy(), BOX, evaluate="python")
    result.save(tmp_path / "fit")
    for again in (sf.Result.load(tmp_path / "fit"), pickle.loads(pickle.dumps(result)), copy.deepcopy(result)):
        assert (type(again), again, again.report()) == (sf.FitResult, result, result.report())


def test_a_released_result_gives_what_it_can():
    result = sf.Result.load(FOLDER / "format1" / "fit.result.npz")
    assert "chi-square" in result.report()
    with pytest.raises(ValueError, match="fit again"):
        _ = result.aic


def test_names_are_shown_and_stay_text():
    params = {"<b>size</b>": 1900000000.125, "metal": "<script>"}
    result = sf.Result(x=np.array([1900000000.125, 0]), stderr=np.array([0.025, np.nan]), params=params)
    assert repr(result) == "<b>size</b>: 1900000000.125 +/- 0.025\n      metal: <script>"
    assert set(re.findall(r"<(\w+)", result._repr_html_())) == {"table", "tr", "td", "pre"}
    assert "&lt;script&gt;" in result._repr_html_()
