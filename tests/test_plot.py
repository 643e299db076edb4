"""The pictures hold the numbers that they should."""

import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot
from PIL import Image

import swarmfuse as sf
from swarmfuse.functions import sphere
from tests.api.fit.curves import BOX, TRUTH, T, decay, noisy
from tests.corpus.models import CASES

matplotlib.use("agg")
SQUARE = [(-5, 5)] * 2
QUICK = {"method": "pso", "evaluate": "vectorized", "max_iters": 80, "seed": 0}


@pytest.fixture(autouse=True)
def _draw_and_close():
    yield
    for number in pyplot.get_fignums():
        pyplot.figure(number).draw_without_rendering()
    pyplot.close("all")


def test_convergence_shows_the_median_and_the_range_of_runs():
    result = sf.minimize(sphere, SQUARE, runs=5, history=True, **QUICK)
    ax = sf.plot.convergence({"swarm": result})
    assert ax.lines[0].get_xydata()[-1].tolist() == [32 * 81, np.median(result.runs.fun)]
    assert ax.collections[1].get_paths()[0].vertices[:, 1].min() == result.fun
    assert (ax.get_yscale(), ax.get_legend().get_texts()[0].get_text()) == ("log", "swarm")


def test_convergence_to_a_maximum():
    result = sf.maximize(lambda x: -3 - sphere(x), SQUARE, history=True, **QUICK)
    assert sf.plot.convergence(result).get_yscale() == "linear"
    assert sf.plot.convergence(result, optimum=-3).lines[0].get_ydata()[-1] == -3 - result.fun


def test_landscape_puts_the_first_variable_across():
    def bowl(x, centre):
        return (x[0] - centre) ** 2 + np.log(x[1]) ** 2 if x[0] > -4 else np.nan

    ax = sf.plot.landscape(bowl, [(-5, 5), sf.Log(0.01, 100)], (3,), points=[[1, 2]], resolution=40)
    shades, swarm = ax.collections
    assert shades.get_paths()[0].contains_point((3.1, 1.05))
    assert (swarm.get_offsets().tolist(), ax.get_yscale()) == ([[1, 2]], "log")


def test_animation_follows_the_search(tmp_path):
    ax = pyplot.figure(figsize=(3, 2)).add_subplot()
    sf.plot.animate(sphere, SQUARE, frames=4, seed=0, ax=ax).save(tmp_path / "swarm.gif", writer="pillow")
    with Image.open(tmp_path / "swarm.gif") as movie:
        assert movie.n_frames == 4
    expected = sf.minimize(sphere, SQUARE, **QUICK | {"max_iters": 3})
    np.testing.assert_array_equal(ax.collections[-1].get_offsets(), [expected.x])


def test_fit_with_residuals_from_a_batch():
    y, sigma = noisy(2), np.array([0.1, 0.05])
    result = sf.fit(decay, T, y, BOX, sf.PerProblem(sigma), seed=0, evaluate="vectorized")
    above, below = sf.plot.fit(result, decay, T, y, sf.PerProblem(sigma), index=1).axes
    x, curve = above.lines[-1].get_data()
    assert len(x) > 500
    np.testing.assert_allclose(curve, decay(x, *result.x[1]))
    assert np.sum(below.lines[-1].get_ydata() ** 2) == pytest.approx(result.rss[1])
    with pytest.raises(ValueError, match="index="):
        sf.plot.fit(result, decay, T, y)


def test_a_fit_has_its_band_and_its_names():
    def model(t, amplitude, unused=0, *, rate, offset):
        return decay(t, amplitude, rate, offset) + unused

    bounds = dict(zip(("amplitude", "rate", "offset"), BOX, strict=True))
    result = sf.fit(model, T, noisy(2, 2), bounds, seed=0, evaluate="python")
    above = sf.plot.fit(result, model, T, noisy(2, 2), index=(1, 0), level=0.99).axes[0]
    x, y = above.collections[-1].get_paths()[0].vertices.T
    _, low, high = np.array(result.predict([4.0], 0.99))[:, 1, 0, 0]
    assert (y[x == 4].min(), y[x == 4].max()) == pytest.approx((low, high))
    assert f"rate = {result.x[1, 0, 1]:.4g}" in above.get_legend().get_title().get_text()
    assert not sf.plot.fit(result, model, T, noisy(2, 2), index=(1, 0), level=None).axes[0].collections
    assert sf.plot.maps(result).axes[0].get_title() == "amplitude"
    assert sf.plot.maps(result, field="stderr").axes[0].get_title() == "stderr of amplitude"


def test_complex_data_and_images():
    case = CASES["complex impedance"]
    result = case.fit(case.data(), evaluate="vectorized")
    above, below = sf.plot.fit(result, case.model, case.x, case.data()).axes
    assert len(above.collections) == 2
    assert np.sum(np.square([line.get_ydata() for line in below.lines[1:]])) == pytest.approx(result.rss)
    case = CASES["image of a spot"]
    axes = sf.plot.fit(sf.Result(x=np.array(case.truth)), case.model, case.x, case.data()).axes
    np.testing.assert_allclose(axes[2].images[0].get_array(), case.data() - case.model(case.x, *case.truth))


def test_a_model_that_needs_its_grid_is_drawn_on_it():
    figure = sf.plot.fit(sf.Result(x=np.array(TRUTH)), lambda t, *p: np.cumsum(decay(t, *p)), T, noisy())
    np.testing.assert_array_equal(figure.axes[0].lines[-1].get_xdata(), T)


def test_maps_leave_out_failed_fits():
    y = noisy(2, 3)
    y[1, 2] = np.nan
    result = sf.fit(decay, T, y, BOX, seed=0, evaluate="vectorized")
    ax = [ax for ax in sf.plot.maps(result, ["a", "k", "c"]).axes if ax.images][1]
    assert ax.get_title() == "k"
    np.testing.assert_array_equal(ax.images[0].get_array().filled(-1), np.where(result.success, result.x[..., 1], -1))
    assert sf.plot.maps(result, field="rss").axes[0].get_title() == "rss"
    with pytest.raises(ValueError, match="2 names for 3 maps"):
        sf.plot.maps(result, ["a", "k"])


def test_bad_arguments():
    result = sf.minimize(sphere, SQUARE, **QUICK)
    with pytest.raises(ValueError, match="history=True"):
        sf.plot.convergence(result)
    with pytest.raises(ValueError, match="two axes"):
        sf.plot.maps(result)
    with pytest.raises(ValueError, match="2 variables, not 4"):
        sf.plot.landscape(sphere, SQUARE * 2)


ONE, TWO = sf.Result(x=np.array(TRUTH)), sf.Result(x=np.array([TRUTH] * 2))


@pytest.mark.parametrize(
    ("draw", "words"),
    [
        (lambda: sf.plot.convergence([ONE, ONE]), "dictionary of them by label"),
        (lambda: sf.plot.landscape(sphere, SQUARE, points=np.zeros((4, 3))), r"not shape \(4, 3\)"),
        (lambda: sf.plot.landscape(sphere, SQUARE, result=sf.Result(x=np.zeros(4))), r"not shape \(4,\)"),
        (lambda: sf.plot.landscape(sphere, sf.Bits(2)), "two ranges"),
        (lambda: sf.plot.fit(ONE, decay, T, noisy(), index=0), "leave out index"),
        (lambda: sf.plot.fit(ONE, decay, T, noisy()[1:]), "ydata has 23 points"),
        (lambda: sf.plot.fit(TWO, decay, T, noisy(), index=1), "pass what fit was given"),
    ],
)
def test_what_does_not_fit_the_picture_is_refused(draw, words):
    with pytest.raises((TypeError, ValueError), match=words):
        draw()


def test_a_fit_takes_the_xdata_that_fit_takes():
    table = pytest.importorskip("pandas").DataFrame({"t": T})
    for xdata, model in ((table, lambda d, *p: decay(d["t"], *p)), ((T, "s"), lambda d, *p: decay(d[0], *p))):
        figure = sf.plot.fit(ONE, model, xdata, noisy())
        np.testing.assert_allclose(figure.axes[1].lines[-1].get_ydata(), noisy() - decay(T, *TRUTH))


def test_a_landscape_takes_names_and_leaves_out_held_variables():
    def fun(gain, width, side):
        return gain * (width - 2) ** 2 + (side == "left")

    bounds = {"gain": 3, "width": sf.Log(1, 5), "side": sf.Choice(["left", "right"])}
    ax = sf.plot.landscape(fun, bounds, points=[{"width": 4, "side": "right"}], resolution=8)
    assert (ax.get_xlabel(), ax.get_xscale(), ax.get_ylabel()) == ("width", "log", "side")
    assert [tick.get_text() for tick in ax.get_yticklabels()] == ["left", "right"]
    assert ax.collections[-1].get_offsets().tolist() == [[4, 1]]
    sf.plot.animate(fun, bounds, frames=2, seed=0).to_jshtml()
    assert pyplot.gca().get_xlabel() == "width"
    with pytest.raises(ValueError, match="'width' lacks"):
        sf.plot.landscape(fun, bounds | {"width": (0, None)})
