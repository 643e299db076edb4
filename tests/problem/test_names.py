"""Bounds as a dictionary: what the functions get, and what comes back, at every entry point."""

import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from scipy import optimize

import swarmfuse as sf
from swarmfuse._api.minimize import kernel_source

DENSITY = {"steel": 7.8, "alu": 2.7, "titanium": 4.5}
ORDER = np.array([3, 0, 4, 1, 2])
BOUNDS = {
    "thickness": (1, 5),
    "material": sf.Choice(["steel", "alu", "titanium"]),
    "order": sf.Permutation(5),
    "ribs": sf.Integer(0, 9),
    "grid": [[(-1, 2)] * 2] * 2,
    "switches": sf.Bits(3),
    "turns": sf.Permutation(3),
    "size": 2,
}
QUICK = {"method": "pso", "max_iters": 3, "seed": 0, "evaluate": "python"}


def cost(thickness, material, order, ribs, grid, switches, turns, size):
    total = DENSITY[material] + (thickness - 2) ** 2 + (ribs - 3) ** 2 + np.sum((grid - np.eye(size)) ** 2)
    if material in ("steel", "titanium"):
        total += 1
    match material:
        case "alu":
            total -= 0.7
    return total + np.abs(order - ORDER).sum() + (switches != np.array([1, 0, 1])).sum() + turns @ np.arange(3)


def assert_best(result):
    params = result.params
    assert list(params) == list(BOUNDS)
    assert (params["material"], params["ribs"], params["size"]) == ("alu", 3, 2)
    assert [type(params[name]) for name in ("thickness", "material", "ribs", "size")] == [float, str, int, int]
    flat = [2, 1, *ORDER, 3, 1, 0, 0, 1, 1, 0, 1, 2, 1, 0, 2]
    np.testing.assert_allclose(result.x, flat, atol=1e-4)
    assert result.fun == cost(**params) == pytest.approx(3)


def test_mixed_kinds_compile(device):
    assert_best(sf.minimize(cost, BOUNDS, seed=0, evaluate="compiled", device=device))


def test_every_point_in_python_has_the_promised_types():
    def checked(offset, *, thickness, material, order, ribs, grid, switches, turns, size):
        assert (offset, type(ribs), size, grid.shape) == (7, int, 2, (2, 2))
        assert 1 <= thickness <= 5
        assert material in DENSITY
        assert (sorted(order), sorted(turns)) == ([0, 1, 2, 3, 4], [0, 1, 2])
        assert order.dtype == switches.dtype == np.int64
        grid += 100  # must not reach the search
        return thickness

    seen = []
    result = sf.minimize(checked, BOUNDS, 7, **QUICK, runs=2, callback=lambda r: seen.append(r.params["material"]))
    assert seen[-1] == result.params["material"]
    assert result.runs.params["grid"].shape == (2, 2, 2)
    assert result.runs.params["grid"].max() <= 2


@pytest.mark.parametrize("evaluate", ["vectorized", "device"])
def test_many_points_at_once_have_a_leading_axis(evaluate):
    bounds = {"a": (0, 1), "side": sf.Choice(["left", "right"]), "w": [(0, 1)] * 3, "n": sf.Integer(1, 3)}

    def fun(a, side, w, n):
        return a + (side == "left") + w.sum(axis=-1) + n

    assert sf.minimize(fun, bounds, **QUICK | {"evaluate": evaluate}, device="cpu") == sf.minimize(fun, bounds, **QUICK)


def test_a_start_by_name_is_evaluated_as_given():
    start = {"thickness": 2.0, "material": "alu", "order": ORDER, "ribs": 3, "grid": np.eye(2), "switches": [1, 0, 1]}
    assert_best(sf.minimize(cost, BOUNDS, x0=[{}, start | {"turns": [2, 1, 0]}], **QUICK | {"max_iters": 0}))


def test_constraints_take_the_names_and_scipys_take_either():
    constraints = [
        lambda a, **others: 1 - a,
        sf.Equal(lambda a, b, c, d: b - 2),
        optimize.NonlinearConstraint(lambda x: x[2], 3, np.inf),
        optimize.NonlinearConstraint(lambda a, b, c, d: d, 4, np.inf),
    ]
    bounds = dict.fromkeys("abcd", (0, 5))
    result = sf.maximize(lambda a, b, c, d: -a - b - c - d, bounds, constraints=constraints, seed=0)
    assert result.compiled
    assert result.params == pytest.approx({"a": 1, "b": 2, "c": 3, "d": 4}, abs=1e-4)


def test_a_batch_has_an_array_for_each_name():
    def fun(target, level, sign):
        return (level * (1 if sign == "plus" else -1) - target) ** 2

    bounds = {"level": sf.PerProblem([[1, 5], [1, 5], [1, 2]]), "sign": sf.Choice(["plus", "minus"])}
    x0 = {"level": sf.PerProblem([1, 2, 1.5]), "sign": sf.PerProblem(["minus", "plus", "plus"])}
    result = sf.minimize_batch(fun, bounds, np.array([2.0, -3, 4]), x0=x0, seed=0, chunk_size=2, evaluate="compiled")
    assert result.params["sign"].tolist() == ["plus", "minus", "plus"]
    np.testing.assert_allclose(result.params["level"], [2, 3, 2], atol=1e-6)


@pytest.mark.parametrize("variable", [sf.Permutation(12), sf.Bits(40)])
def test_one_discrete_array_is_searched_as_it_is_without_a_name(variable):
    def fun(v):
        return np.sum(v * np.cos(np.arange(len(v))))

    assert kernel_source(fun, {"v": variable}) == kernel_source(fun, variable)


def test_plain_values_and_long_lists_of_strings_compile():
    sizes = {f"M{k}": float(k) for k in range(60)}

    def fun(bolt, shape, coated, limit, sides, count):
        total = abs(sizes[bolt] - 41) + shape[0] * shape[1] + (0 if coated else 1) + (5 if limit is None else limit)
        return total + sum(side.startswith("l") for side in sides) + np.arange(9)[count]

    bounds = {
        "bolt": sf.Choice(list(sizes)),
        "shape": sf.Choice([(2, 3), (1, 2)]),
        "coated": sf.Choice([True, False]),
        "limit": sf.Choice([None, 7]),
        "sides": [sf.Choice(["left", "right"])] * 2,
        "count": sf.Choice([8, 2, 4]),
    }
    result = sf.minimize(fun, bounds, seed=0, evaluate="compiled", method="de", runs=2)
    assert json.dumps(result.params) == json.dumps(
        dict(zip(bounds, ["M41", (1, 2), True, None, ["right"] * 2, 2], strict=True))
    )


def test_a_string_looks_up_tables_objects_and_functions():
    table = pytest.importorskip("pandas").DataFrame({"price": [3.0, 2.0, 1.0]}, list(DENSITY))
    laws = {"steel": np.exp, "alu": np.cos, "titanium": np.cosh}

    def fun(material, x):
        return table.loc[material, "price"] * laws[material](x) + list(DENSITY).index(material) / 8

    result = sf.minimize(fun, {"material": sf.Choice(DENSITY), "x": (0, 3)}, evaluate="compiled", seed=0)
    assert result.params == {"material": "alu", "x": 3}
    assert result.fun == pytest.approx(2 * np.cos(3) + 1 / 8)


def test_a_saved_result_keeps_its_values(tmp_path):
    bounds = {"a": sf.Choice([(1, 2), None, 1, True]), "b": [sf.Choice(["x", "y"])] * 2, "c": [(0, 1)] * 2}
    result = sf.minimize(lambda a, b, c: c.sum() + (a != (1, 2)), bounds, **QUICK | {"max_evals": 1}, runs=30)
    result.save(tmp_path / "result.npz")
    loaded = sf.Result.load(tmp_path / "result.npz")
    assert loaded == result
    assert repr(loaded.params) == repr(result.params)
    assert repr(loaded.runs.params) == repr(result.runs.params)


def test_a_checkpoint_resumes_and_knows_names_and_strings(tmp_path):
    def search(bounds, **options):
        return sf.minimize(lambda **params: len(str(params)), bounds, **QUICK | options)

    bounds, stored = {"a": (0, 1), "b": sf.Choice(["x", "yy"])}, {"checkpoint": tmp_path / "c.npz"}
    search(bounds, **stored)
    assert search(bounds, **stored, max_iters=6) == search(bounds, max_iters=6)
    for other in ({"c": (0, 1), "b": bounds["b"]}, bounds | {"b": sf.Choice(["yy", "x"])}):
        with pytest.raises(ValueError, match="names or choices"):
            search(other, **stored, trust_checkpoint=True)


def test_workers_and_ask_and_tell_visit_the_same_points():
    expected = sf.minimize(cost, BOUNDS, **QUICK)
    with ThreadPoolExecutor(2) as threads:
        assert sf.minimize(cost, BOUNDS, **QUICK, workers=threads) == expected
    assert sf.minimize(cost, BOUNDS, **QUICK, workers=2) == expected
    optimizer = sf.Optimizer(BOUNDS, **QUICK)
    while not optimizer.done:
        optimizer.tell([cost(**params) for params in optimizer.ask()])
    assert optimizer.result == expected


@pytest.mark.parametrize(
    ("bounds", "options", "words"),
    [
        ({"a": (0, 1), "b": (2, 1)}, {}, "'b' have low 2.0 above"),
        ({"a": (0, 1), "b": [(0, 1), (0, np.nan)]}, {}, r"'b\[1\]' must be finite"),
        ({"a": (0, 1), "b": [(0, 1), (0, None)]}, {"x0": {"a": 0}}, r"high bound of 'b\[1\]' is not finite"),
        ({"a": (0, 1), "b": (0, 1e38)}, {"dtype": "float32"}, "'b' reaches"),
        ({"a": (0, 1), "b": [1, 2, 3]}, {}, "bounds of 'b' must be"),
        ({"a": (0, 1), "b": None}, {}, "bounds of 'b' must be"),
        ({"a": (0, 1), "b": [(0, 1), [(0, 1)]]}, {}, "items of 'b' differ in shape"),
        ({"a": (0, 1), "b": [(0, 1), sf.Choice(["x"])]}, {}, "'b' mixes numbers"),
        ({"a": (0, 1), 2: (0, 1)}, {}, "strings, not 2"),
        ({"a": (0, 1), "c": (0, 1)}, {}, "unexpected keyword argument 'c'"),
        ({"a": (0, 1)}, {}, "missing a required argument: 'b'"),
        ({"a": (0, 1), "b": 1}, {"constraints": lambda x: x}, "constraint 0 takes"),
        ({"a": (0, 1), "b": (0, 1)}, {"x0": {"b": 2}}, "x0 puts 'b' at 2.0"),
        ({"a": (0, 1), "b": (0, 1)}, {"x0": {"bb": 1}}, "did you mean 'b'"),
        ({"a": (0, 1), "b": [(0, 1)] * 3}, {"x0": {"b": [0, 1]}}, r"x0\['b'\] must have shape \(3,\)"),
        ({"a": (0, 1), "b": sf.Choice(["x"])}, {"x0": {"b": "y"}}, "'y', which is not one of"),
        ({"a": (0, 1), "b": sf.Permutation(2)}, {"x0": {"b": [1, 1]}}, r"x0\['b'\] must hold each"),
    ],
)
def test_an_error_names_the_variable(bounds, options, words):
    with pytest.raises((TypeError, ValueError), match=words):
        sf.minimize(lambda a, b: a, bounds, **options)


@pytest.mark.parametrize(
    ("bounds", "table", "x"),
    [
        ({"a": (0, 9), "b": (0, 9)}, pd.DataFrame({"b": [2.0], "a": [1.0]}), [1, 2]),
        ({"a": (0, 9), "b": (0, 9)}, pd.Series({"b": 2.0, "a": 1.0}), [1, 2]),
        ({"a": (0, 9), "b": (0, 9)}, [pd.Series({"b": 2.0, "a": 1.0})], [1, 2]),
        ({"a": (0, 9), "b": (0, 9)}, pd.DataFrame([[1.0, 2.0]]), [1, 2]),
        ({"a": sf.Choice(["u", "v"]), "b": (0, 9)}, pd.DataFrame({"b": [2.0], "a": ["v"]}), [1, 2]),
        ({"a": (0, 9), "w": [(0, 9)] * 2}, pd.DataFrame({"w[1]": [3.0], "w[0]": [2.0], "a": [1.0]}), [1, 2, 3]),
    ],
)
def test_tables_of_points_are_read_by_their_labels(bounds, table, x):
    optimizer = sf.Optimizer(bounds, max_evals=5)
    optimizer.tell([0.0], table)
    assert optimizer.result.x.tolist() == x
    assert sf.minimize(lambda **_: 0.0, bounds, x0=table, max_evals=1, evaluate="python").x.tolist() == x
