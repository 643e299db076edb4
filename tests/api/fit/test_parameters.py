"""Names from the model's signature, and the forms of bounds and starts."""

import functools

import numpy as np
import pandas as pd
import pytest

import swarmfuse as sf
from tests.api.fit.curves import BOX, TRUTH, T, assert_as_scipy, decay, noisy

Y = noisy()
NAMED = {"c": BOX[2], "a": BOX[0], "k": BOX[1]}


def fit(model, bounds=None, y=Y, **options):
    return sf.fit(model, T, y, bounds, **{"seed": 0, "device": "cpu", "evaluate": "python"} | options)


def passes_on(function):
    return functools.wraps(function)(lambda *arguments, **keywords: function(*arguments, **keywords))


class Model:
    def __call__(self, t, a, k, c, /):
        return decay(t, a, k, c)


@pytest.mark.parametrize(
    "model",
    [
        decay,
        passes_on(decay),
        Model(),
        Model().__call__,
        functools.partial(lambda unused, t, a, k, c: decay(t, a, k, c), None),
        functools.partial(lambda t, a, unused, k, c: decay(t, a, k, c), unused=0),
        lambda t, a, *, k, c: decay(t, a, k, c),
        lambda t, a, k=1, c=0, scale=1: scale * decay(t, a, k, c),
    ],
)
def test_a_dictionary_in_any_order_is_the_list(model):
    named, listed = fit(model, NAMED), fit(model, BOX)
    assert named == listed
    assert list(named.params.items()) == list(zip("akc", named.x, strict=True))
    assert_as_scipy(named.x, named.cov, Y)


@pytest.mark.parametrize("evaluate", ["compiled", "python", "vectorized"])
def test_held_numbers_defaults_and_keywords(evaluate):
    def model(t, a, sign=-1.0, k=0.0, *, c):
        return a * np.exp(sign * k * t) + c

    result = fit(model, {"c": 0.4, "k": (0, 5), "a": (0, np.inf)}, x0={"a": 1}, evaluate=evaluate)
    assert (list(result.params), result.params["c"], result.stderr[2]) == (["a", "k", "c"], 0.4, 0)
    assert_as_scipy(result.x[:2], result.cov[:2, :2], Y, model=lambda t, a, k: decay(t, a, k, 0.4), start=TRUTH[:2])


@pytest.mark.parametrize("evaluate", ["python", "vectorized"])
def test_an_array_from_its_start(evaluate):
    result = fit(lambda t, p: decay(t, *p), x0={"p": [1, 1, 0]}, evaluate=evaluate)
    assert_as_scipy(result.params["p"], result.cov, Y)


def test_a_value_to_hold_for_each_curve():
    result = fit(decay, {**NAMED, "c": sf.PerProblem([0.3, 0.5])}, noisy(2))
    assert result.x[1] == pytest.approx(fit(decay, {**NAMED, "c": 0.5}, noisy(2)[1]).x, rel=1e-5)
    assert result.params["c"].tolist() == [0.3, 0.5]


def test_a_constraint_by_name():
    named = fit(decay, NAMED, constraints=lambda c, a, k: a + c - 3, method="de", max_iters=30)
    assert named == fit(decay, NAMED, constraints=lambda p: p[0] + p[2] - 3, method="de", max_iters=30)
    assert named.x[0] + named.x[2] <= 3


def test_a_series_of_starts_is_read_by_its_labels():
    start = pytest.importorskip("pandas").Series({"k": 1.0, "c": 0.5, "a": 2.0})
    assert fit(decay, BOX, x0=start, max_evals=1).params == dict(start)


@pytest.mark.parametrize("evaluate", ["compiled", "python"])
def test_arrays_whole_numbers_and_strings(evaluate):
    def model(t, weights, degree, shape):
        return sum(weights[k] * t**k for k in range(degree + 1)) + (np.sin(t) if shape == "sine" else np.cos(t))

    bounds = {"shape": sf.Choice(["cosine", "sine"]), "degree": 1, "weights": [(-9, 9)] * 2}
    y = np.array([2 - 3 * T + np.sin(T), T * np.nan])
    result = fit(model, bounds, y, evaluate=evaluate)
    np.testing.assert_allclose(result.params["weights"], [[2, -3], [np.nan] * 2])
    assert result.params["shape"].tolist() == ["sine", None]


def test_models_that_take_any_parameters():
    assert list(fit(lambda t, a, *p: decay(t, a, *p), BOX).params) == ["a", "p0", "p1"]
    for model, bounds in (
        (lambda t, **p: decay(t, **p), NAMED),
        (lambda t, *p: decay(t, *p), dict(zip("akc", BOX, strict=True))),
    ):
        assert fit(model, bounds).params == pytest.approx(fit(decay, BOX).params, rel=1e-5)


@pytest.mark.parametrize(
    ("bounds", "x0"), [(None, [1, 1, 0]), (None, {"c": 0, "k": 1, "a": 1}), ({"k": (0, 5)}, {"a": 1, "c": 0})]
)
def test_a_start_in_place_of_bounds(bounds, x0):
    result = fit(decay, bounds, x0=x0, evaluate="compiled")
    assert_as_scipy(result.x, result.cov, Y)


def test_bounds_and_starts_per_curve_by_name():
    rates = sf.PerProblem([(0, 5), (0, 1)])
    result = fit(decay, {**NAMED, "k": rates}, noisy(2), x0={"a": sf.PerProblem([1, 2])})
    assert result.params["k"] == pytest.approx([1.3, 1], abs=0.1)
    assert result.at_bound[:, 1].tolist() == [False, True]


def test_lmfit_parameters():
    lmfit = pytest.importorskip("lmfit")
    parameters = lmfit.create_params(c={"value": 0.4, "vary": False}, k={"value": 1, "min": 0}, a=2)
    parameters.add("half_life", expr="log(2) / k")
    result, theirs = fit(decay, parameters), lmfit.Model(decay).fit(Y, parameters, t=T)
    assert result.params == pytest.approx(theirs.best_values, rel=1e-5)
    assert result.stderr[:2] == pytest.approx([theirs.params[name].stderr for name in "ak"], rel=1e-3)
    parameters["a"].expr = "2 * k"
    with pytest.raises(ValueError, match="'a' has expr='2 \\* k'"):
        fit(decay, parameters)


@pytest.mark.parametrize(
    ("bounds", "x0", "message"),
    [
        (None, None, "needs bounds"),
        ({"a": (0, 1), "k": (0, 1)}, None, "needs 'c'"),
        ({**NAMED, "kk": (0, 1)}, None, "no parameter 'kk': did you mean 'k'"),
        (NAMED, {"b": 1}, "no parameter 'b'"),
        ({**NAMED, "k": (0, np.inf)}, {"a": 1}, "'k'.* a start"),
        (None, [1, 1], r"takes \(t, a, k, c\)"),
        ([], None, "bounds is empty"),
    ],
)
def test_bad_arguments(bounds, x0, message):
    with pytest.raises((TypeError, ValueError), match=message):
        fit(decay, bounds, x0=x0)


@pytest.mark.parametrize("bounds", [pd.Series(NAMED), pd.DataFrame(NAMED), pd.DataFrame(NAMED).T])
def test_tables_are_read_by_their_labels(bounds):
    starts = pd.DataFrame({"k": [1.0, 2.0], "c": [0.1, 0.2], "a": [7.0, 8.0]})
    result = fit(decay, bounds, noisy(2), x0=sf.PerProblem(starts), max_evals=1)
    assert result.x.tolist() == [[7, 1, 0.1], [8, 2, 0.2]]
    assert fit(decay, bounds, x0=starts[1:], max_evals=1).x.tolist() == [8, 2, 0.2]
