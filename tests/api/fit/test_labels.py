"""xarray and pandas, in and out."""

import numpy as np
import pytest

import swarmfuse as sf

pd, xr = pytest.importorskip("pandas"), pytest.importorskip("xarray")

T = np.arange(4.0)
SLOPES = np.array([1.0, 2, 4, 8])
SITES = ["d", "a", "c", "b"]
SQUARE = xr.DataArray(3 + np.outer(T, SLOPES), {"time": T, "site": SITES}, ("time", "site"))
TABLE = SQUARE.to_pandas()


def line(t, start, slope):
    return start + slope * t


def fit(xdata, ydata, model=line, **options):
    return sf.fit(model, xdata, ydata, [(-20, 20)] * 2, seed=0, device="cpu", evaluate="python", **options)


@pytest.mark.parametrize(
    ("xdata", "ydata", "dim"),
    [
        (SQUARE.time, SQUARE, None),
        (SQUARE.time, SQUARE.T, None),
        (SQUARE.time[::-1], SQUARE, None),
        (T, SQUARE, None),
        (T + 1, SQUARE + SLOPES, "time"),
        (TABLE.index, TABLE, None),
        (pd.Series(T + 1, TABLE.index), TABLE + SLOPES, None),
        (T, TABLE.T, None),
        (T + 1, (TABLE + SLOPES).astype("Float64").mask(TABLE == 5), "time"),
    ],
)
def test_a_square_is_fitted_along_xdata(xdata, ydata, dim):
    table = fit(xdata, ydata, dim=dim).to_pandas()
    pd.testing.assert_series_equal(table.slope, pd.Series(SLOPES, pd.Index(SITES, name="site"), name="slope"))
    np.testing.assert_allclose(table.start, 3)


def test_an_axis_that_nothing_tells_is_the_last_with_a_warning():
    with pytest.warns(UserWarning, match="taken along 'time'"):
        np.testing.assert_allclose(fit(T / 2, SQUARE.T).params["slope"], 2 * SLOPES)


def test_a_default_index_is_no_clue():
    with pytest.warns(UserWarning, match="taken along 'columns'"):
        np.testing.assert_allclose(fit(T, pd.DataFrame(TABLE.values.T, columns=SITES)).params["slope"], SLOPES)


def test_a_model_may_return_the_whole_table():
    result = fit(T, TABLE.iloc[:, :2], lambda t, start, slope: line(t[:, None], start, slope * SLOPES[:2]))
    np.testing.assert_allclose(result.x, [3, 1])


def test_xdata_with_na_or_as_a_dataset():
    np.testing.assert_allclose(fit(pd.Series([None, 1, 2, 3], dtype="Int64"), [99, 5, 7, 9]).x, [3, 2])
    result = fit(
        SQUARE.to_dataset("site"), SQUARE, lambda d, start, slope: line(d.time.values, start, slope), dim="time"
    )
    np.testing.assert_allclose(result.params["slope"], SLOPES)


def test_mask_sigma_and_starts_are_matched_by_label():
    backwards = SQUARE[:, ::-1]
    noisy = SQUARE + np.random.default_rng(0).normal(size=(4, 4))
    result = fit(SQUARE.time, noisy, mask=backwards[1] > 4, sigma=backwards, absolute_sigma=True)
    assert result.success.tolist() == [False, True, True, True]
    expected, cov = np.polyfit(T, noisy[:, 3], 1, w=1 / SQUARE[:, 3].values, cov="unscaled")
    np.testing.assert_allclose([result.x[3], result.stderr[3]], np.fliplr([expected, np.sqrt(np.diag(cov))]), 1e-4)
    table = fit(TABLE.index, noisy.to_pandas(), mask=TABLE.iloc[1, ::-1] > 4, sigma=TABLE.iloc[::-1, ::-1])
    np.testing.assert_array_equal(table.x, result.x)
    started = fit(SQUARE.time, SQUARE, x0={"slope": sf.PerProblem(backwards[1])}, max_evals=1)
    np.testing.assert_array_equal(started.params["slope"], SQUARE[1])
    with pytest.raises(ValueError, match="labels of mask differ"):
        fit(SQUARE.time, SQUARE, mask=(SQUARE[1] > 4).assign_coords(site=list("abcz")))


def test_xdata_that_differs_between_curves():
    np.testing.assert_allclose(fit(SQUARE - 3, SQUARE, dim="time").x, [[3, 1]] * 4)


def test_images_from_two_coordinates():
    x, y = xr.DataArray(T, dims="x"), xr.DataArray(T[:3], dims="y")
    frames = (x * xr.DataArray(SLOPES, dims="frame") + 5 * y).transpose("y", "frame", "x")
    result = fit((x, y), frames, lambda xy, across, down: across * xy[0] + down * xy[1]).to_xarray()
    assert result.across.dims == ("frame",)
    np.testing.assert_allclose([result.across, result.down], [SLOPES, [5] * 4])


def test_labels_survive_a_file(tmp_path):
    days = pd.date_range("2024-03-30", periods=2, tz="Europe/Berlin")
    cube = SQUARE.expand_dims(day=days).assign_coords(height=("site", [9, 8, 7, 6]), run=7)
    result = fit(cube.time, cube)
    result.save(tmp_path / "fit")
    loaded = sf.Result.load(tmp_path / "fit")
    assert loaded == result
    xr.testing.assert_allclose(loaded.to_xarray().slope, cube.diff("time").isel(time=0, drop=True))
    pd.testing.assert_index_equal(
        loaded.to_pandas().index, pd.MultiIndex.from_product([days.rename("day"), TABLE]).set_names(["day", "site"])
    )


def test_columns_with_several_levels():
    table = TABLE.set_axis(pd.MultiIndex.from_product([["A", "B"], [1, 2]], names=["row", "well"]), axis=1)
    result = fit(table.index, table)
    assert result.to_pandas().slope["B", 1] == pytest.approx(4)
    assert result.to_xarray().slope.sel(row="B", well=2) == pytest.approx(8)


def test_plain_arrays_and_single_curves():
    one = fit(TABLE.index, TABLE["c"])
    assert one.to_pandas().iloc[0].to_dict() == {
        "start": one.x[0],
        "start_stderr": one.stderr[0],
        "slope": one.x[1],
        "slope_stderr": one.stderr[1],
        **{name: one[name] for name in ("rss", "dof", "success", "converged", "status", "nfev")},
    }
    assert one.to_xarray().slope.item() == pytest.approx(4)
    grid = fit(T, SQUARE.values.T.reshape(2, 2, 4))
    assert grid.to_pandas().slope[1, 0] == grid.to_xarray().slope.sel(dim_0=1, dim_1=0) == pytest.approx(4)


def test_a_series_per_curve_is_matched_by_label():
    starts = pd.Series([1.0, 2, 3, 4], SITES)
    table, turned = TABLE + starts, starts.iloc[::-1]
    bounds = {"start": sf.PerProblem(turned + 3), "slope": (-20, 20)}
    held = sf.fit(line, table.index, table, bounds, seed=0, device="cpu", evaluate="python")
    np.testing.assert_allclose(held.x, np.column_stack([starts + 3, SLOPES]))
    for sigma in (turned, sf.PerProblem(turned)):
        errors = fit(table.index, table, sigma=sigma, absolute_sigma=True).stderr[:, 1]
        np.testing.assert_allclose(errors, starts / np.sqrt(5), rtol=1e-5)
    times = sf.PerProblem((0 * table + T[:, None] * starts.values).iloc[::-1, ::-1])
    np.testing.assert_allclose(fit(times, table, dim="time").params["slope"], SLOPES / starts)


def test_a_series_along_the_curve_in_another_order_brings_a_warning():
    y = TABLE["a"]
    with pytest.warns(UserWarning, match="xdata has the labels of ydata in another order"):
        np.testing.assert_allclose(fit(pd.Series(T, y.index[::-1]), y).x, [3, 2])
    with pytest.warns(UserWarning, match="sigma has the labels of ydata in another order"):
        fit(T, y, sigma=y[::-1])
