"""How an objective is called, checked and reported."""

import copy
import dataclasses
import pickle
import traceback
from decimal import Decimal

import numpy as np
import pytest
from scipy import optimize

import swarmfuse as sf
from swarmfuse._engine import objective
from swarmfuse._engine.codegen.assemble import build
from tests.objectives import BOX, CENTRE, Recorder, bowl, same_bits, shape

PSO = {"method": sf.PSO(20), "seed": 0, "device": "cpu"}


@pytest.mark.parametrize("evaluate", ["auto", "python"])
@pytest.mark.filterwarnings("ignore::swarmfuse.CompileWarning")
@pytest.mark.parametrize(
    ("fun", "words"),
    [
        (lambda x: None, "returned None"),
        (lambda x: "low", "'low', a str"),
        (lambda x: x[0] + 1j, "complex"),
        (lambda x: x * 2, "3 values"),
        (lambda x: (x[0], x[1], x[2]), "3 values"),
        (lambda x: (x[0], x), "2 values"),
    ],
)
def test_a_wrong_return_value_is_named(fun, words, evaluate):
    with pytest.raises((TypeError, ValueError), match=words):
        sf.minimize(fun, BOX, evaluate=evaluate, **PSO)


@pytest.mark.parametrize("wrap", [np.atleast_1d, Decimal, lambda value: [value], np.float32])
def test_anything_like_one_number_is_taken(wrap):
    assert sf.minimize(lambda x: wrap(x @ x), BOX, evaluate="python", max_iters=60, **PSO).fun < 0.01


def fussy(x, limit):
    if np.sum((x - CENTRE) ** 2) < limit:
        raise LookupError("too close")
    return np.sum((x - CENTRE) ** 2)


@pytest.mark.parametrize("evaluate", ["compiled", "python"])
@pytest.mark.parametrize("limit", [1e-4, 1e3], ids=["late", "at once"])
def test_an_exception_reaches_the_caller(evaluate, limit):
    with pytest.raises(LookupError, match="too close") as caught:
        sf.minimize(fussy, BOX, (limit,), evaluate=evaluate, **PSO)
    assert traceback.extract_tb(caught.tb)[-1].name == "fussy"
    assert sf.minimize(fussy, BOX, (-1.0,), evaluate=evaluate, max_iters=100, **PSO).success


def test_a_fallback_warns_once_at_the_callers_line():
    calls = []

    def counting(x):
        calls.append(1)
        return x @ x

    with pytest.warns(sf.CompileWarning, match="test_objectives.py") as caught:
        result = sf.minimize(counting, BOX, max_evals=103, **PSO)
    assert [warning.filename for warning in caught] == [__file__]
    assert (result.compiled, result.nfev, len(calls)) == (False, 103, 103)
    assert not sf.explain(counting, BOX).compiled
    with pytest.raises(sf.CompileError):
        sf.minimize(counting, BOX, evaluate="compiled")


def mistranslate(monkeypatch, statement):
    translate = objective.translate

    def faulty(*arguments):
        program = translate(*arguments)
        return dataclasses.replace(program, source=program.source.rstrip().removesuffix("}") + statement + "}")

    monkeypatch.setattr(objective, "translate", faulty)


def test_a_wrong_translation_is_caught_at_the_build(monkeypatch):
    mistranslate(monkeypatch, "out[0] *= K(1.0001);")
    with pytest.warns(sf.CompileWarning, match="where Python gives"):
        assert not sf.minimize(lambda x: x @ x, BOX, max_iters=3, **PSO).compiled


def test_a_mismatch_at_the_final_point_warns_and_keeps_the_result(monkeypatch):
    mistranslate(monkeypatch, "out[0] = pick(out[0] < K(0.01), splat(-1), out[0]);")
    with pytest.warns(sf.CompileWarning, match="At the best point"):
        result = sf.minimize(lambda x: x @ x, BOX, max_iters=100, **PSO)
    assert result.fun == result.x @ result.x < 0.01


def test_new_data_bounds_seeds_and_coefficients_need_no_build(quick_device):
    centre = CENTRE.copy()

    def distance(x):
        return np.sum((x - centre) ** 2)

    sf.minimize(distance, BOX, **{**PSO, "device": quick_device})
    builds = build.cache_info().misses
    centre[1] = 7.0
    method = sf.PSO(20, inertia=0.6, velocity_start="zero")
    result = sf.minimize(distance, [(-9, 9)] * 3, method=method, seed=4, max_evals=9000, device=quick_device)
    np.testing.assert_allclose(result.x, centre, atol=1e-6)
    assert build.cache_info().misses == builds


def test_the_ways_of_evaluating_agree():
    def rows(points, *args):
        return [bowl(x, *args) for x in np.from_dlpack(points)]

    options = {"max_iters": 30, "runs": 2, "constraints": lambda x, *args: x[0] - 1, **PSO}
    one_by_one = sf.minimize(bowl, BOX, shape(), evaluate="python", **options)
    for evaluate in ("vectorized", "device"):
        same_bits(one_by_one, sf.minimize(rows, BOX, shape(), evaluate=evaluate, **options))
    with pytest.raises(ValueError, match=r"shape \(\) for 20 points"):
        sf.minimize(np.sum, BOX, evaluate="vectorized", **PSO)


@pytest.mark.parametrize("evaluate", ["compiled", "python"])
@pytest.mark.parametrize(
    "constraint",
    [
        sf.Equal(lambda x: x[0] + x[1] - 1),
        optimize.LinearConstraint([[1, 1]], 1, 1),
        optimize.NonlinearConstraint(lambda x: [x[0] + x[1], x[0]], [1, -np.inf], [np.inf, 3]),
        [lambda x: 0.5 - x[0], optimize.Bounds([-9, 0.5], [9, 9])],
    ],
    ids=["equal", "linear", "nonlinear", "list"],
)
def test_forms_of_constraint(constraint, evaluate):
    options = {"method": "de", "seed": 0, "max_evals": 20_000, "evaluate": evaluate}
    result = sf.minimize(lambda x: x @ x, [(-2, 2)] * 2, constraints=constraint, **options)
    assert result.success
    np.testing.assert_allclose(result.x, 0.5, atol=1e-3)


def test_every_point_is_a_value_of_its_variable():
    bounds = [sf.Step(0.1, 0.3, 0.1), sf.Log(1e-9, 1e9), sf.Choice([3, -1.5]), sf.Integer(-2, -2)]
    recorder = Recorder(lambda x: np.sin(1e3 * np.log(x[1])))
    sf.minimize(recorder, bounds, evaluate="python", max_evals=1, runs=400, **PSO)
    step, log, choice, integer = np.transpose(recorder.points)
    assert (set(step), set(choice), set(integer)) == ({0.1, 0.2, 0.3}, {3, -1.5}, {-2})
    np.testing.assert_allclose(np.quantile(np.log10(log), [0, 0.5, 1]), [-9, 0, 9], atol=1.2)
    start = [0.3, 2.5, -1.5, -2]
    np.testing.assert_allclose(sf.minimize(recorder, bounds, evaluate="python", max_evals=1, x0=start, **PSO).x, start)


def test_the_result_reads_like_scipys():
    result = sf.minimize(bowl, BOX, shape(), max_iters=5, runs=3, **PSO)
    assert result["x"] is result.x
    assert (type(result.fun), type(result.nfev), type(result.success), type(result.status)) == (float, int, bool, str)
    assert (result.runs.x.shape, result.nfev, result.history) == ((3, 3), 360, None)
    assert "nfev: 360" in repr(result)
    assert not hasattr(result, "jac")


def test_a_seed_can_be_a_generator_or_left_out():
    options = {**PSO, "max_iters": 5}
    first = sf.minimize(bowl, BOX, shape(), **{**options, "seed": None})
    same_bits(first, sf.minimize(bowl, BOX, shape(), **{**options, "seed": first.seed}))
    same_bits(*(sf.minimize(bowl, BOX, shape(), **{**options, "seed": np.random.default_rng(1)}) for _ in range(2)))


def test_the_profile_lists_each_kernel(quick_device):
    options = {**PSO, "device": quick_device, "max_iters": 9, "profile": True}
    kernels = sf.minimize(bowl, BOX, shape(), driver="staged", **options).profile.kernels
    assert set(kernels) == {"ready", "move", "keep", "review"}
    assert kernels.move.launches >= 10
    if quick_device == "cuda":
        assert kernels.move.registers > 0 < kernels.move.occupancy <= 1


def test_ask_and_tell_guard_their_order():
    optimizer = sf.Optimizer(BOX, max_iters=1, **PSO)
    assert (optimizer.result.nfev, optimizer.result.success) == (0, False)
    with pytest.raises(RuntimeError, match="call ask"):
        optimizer.tell([1.0] * 20)
    points = optimizer.ask()
    with pytest.raises(ValueError, match=r"\(3,\) for 20 points"):
        optimizer.tell([1, 2, 3])
    np.testing.assert_array_equal(optimizer.ask(), points)
    optimizer.tell([np.nan] * 19 + [4.0])
    np.testing.assert_array_equal(optimizer.result.x, points[-1])
    optimizer.tell(optimizer.ask()[:, 0] + 99)
    assert (optimizer.done, optimizer.ask().shape, optimizer.result.fun) == (True, (0, 3), 4.0)


IN_PYTHON = {**PSO, "evaluate": "python", "max_iters": 3}


def test_a_masked_value_is_nan_and_not_what_lies_under_it():
    assert sf.minimize(lambda x: np.ma.sqrt(x[0]) + 1, BOX, **IN_PYTHON).fun >= 1
    assert sf.minimize(lambda x: np.ma.sqrt(x[:, 0]), BOX, **{**IN_PYTHON, "evaluate": "vectorized"}).x[0] >= 0
    data = np.ma.masked_equal([1, -999], -999)
    assert sf.minimize_batch(lambda x, row: row, BOX, data, **IN_PYTHON).success.tolist() == [True, False]


@pytest.mark.parametrize("evaluate", ["auto", "python"])
@pytest.mark.filterwarnings("ignore::swarmfuse.CompileWarning")
@pytest.mark.parametrize(("constraint", "words"), [(lambda x: x[0] > 1, "return a - b"), (lambda x: None, "None")])
def test_a_constraint_must_return_numbers(constraint, words, evaluate):
    with pytest.raises(TypeError, match=words):
        sf.minimize(np.sum, BOX, constraints=constraint, **{**IN_PYTHON, "evaluate": evaluate})


def test_iterators_serve_as_lists():
    limits = {"low": lambda x: 1 - x[0], "high": lambda x: x[1] + 1}
    lazy = {"constraints": limits.values(), "x0": iter([2, -2, 0]), "seed": np.random.SeedSequence(1)}
    plain = {"constraints": list(limits.values()), "x0": [2, -2, 0], "seed": np.random.default_rng(1)}
    same_bits(*(sf.minimize(np.sum, BOX, **IN_PYTHON | options) for options in (lazy, plain)))


def test_a_callback_that_is_an_empty_list_is_called():
    class Log(list):
        __call__ = list.append

    sf.minimize(np.sum, BOX, callback=(log := Log()), **IN_PYTHON)
    assert [result.nit for result in log] == [1, 2, 3]


def test_stop_iteration_reaches_the_caller_as_it_is():
    values = iter(range(30))
    with pytest.raises(StopIteration):
        sf.minimize(lambda x: next(values), BOX, **IN_PYTHON)


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, lambda thing: pickle.loads(pickle.dumps(thing))])
@pytest.mark.parametrize("method", ["auto", sf.PSO(20)], ids=["auto", "pso"])
def test_a_copy_of_an_optimizer_goes_its_own_way(duplicate, method):
    def finished(optimizer):
        while not optimizer.done:
            optimizer.tell(x @ x for x in optimizer.ask())
        return optimizer.result

    first, untouched = (sf.Optimizer(BOX, method, seed=0, max_evals=150, history=True) for _ in range(2))
    first.tell([x @ x for x in first.ask()])
    points = first.ask()
    second = duplicate(first)
    second.tell([x @ x for x in points])
    expected = finished(untouched)
    for result in (finished(second), finished(first), duplicate(first).result):
        same_bits(result, expected)
        np.testing.assert_array_equal(result.history, expected.history)
