"""Bad input is refused, with its cause, before anything is built."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import optimize

import swarmfuse as sf
from swarmfuse._backends import DeviceProperties, open_device
from swarmfuse._backends.cpu import toolchain
from swarmfuse._problem.bounds import parse_bounds

BOX = [(0, 1)] * 2


@pytest.fixture(autouse=True)
def _no_builds(monkeypatch):
    monkeypatch.setattr(toolchain, "load", lambda *_: pytest.fail("a kernel was built"))


@pytest.mark.parametrize(
    ("bounds", "error", "words"),
    [
        ([(0, 1), (3, 2)], ValueError, "variable 1 have low 3.0 above high 2.0"),
        ([(0, np.nan)], ValueError, "variable 0 must be finite"),
        ([(0, 1), (-np.inf, 0)], ValueError, "low bound of variable 1"),
        ([(0, 1), (None, 2)], ValueError, "variable 1.*finite"),
        (optimize.Bounds([0, 0], [1, np.inf]), ValueError, "variable 1"),
        ((0, 1), TypeError, r"write \[\(low, high\)\]"),
        ([(0, 1, 2)], ValueError, r"variable 0.*\(0, 1, 2\)"),
        ([("a", 1)], TypeError, "'a'"),
        (([0, 0, 0], [1, 2, 3]), ValueError, r"zip\(lows, highs\)"),
        (([-5, 0], [10, 5]), ValueError, r"zip\(lows, highs\)"),
        ({(0, 1), (2, 3)}, TypeError, "must be a list"),
        ([(0, 10**400)], ValueError, "must be finite"),
        ([], ValueError, "empty"),
        (None, TypeError, "an entry per variable"),
        ([sf.Bits(3)], TypeError, "whole of bounds"),
        ([(-1e308, 1e308)], ValueError, "too large"),
        (sf.PerProblem(np.zeros((3, 2, 2))), TypeError, "minimize_batch"),
    ],
)
def test_bounds(bounds, error, words):
    with pytest.raises(error, match=words):
        sf.minimize(np.sum, bounds)


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"maxiters": 5}, TypeError, "did you mean 'max_iters'.*'max_evals'"),
        ({"method": "psp"}, ValueError, "did you mean 'pso'.*'cmaes'"),
        ({"method": sf.PSO}, TypeError, r"write PSO\(\)"),
        ({"device": "gpu"}, ValueError, "'cuda:N'"),
        ({"device": "opencl:99"}, sf.DeviceError, "'opencl:99' is not available"),
        ({"dtype": "float16"}, ValueError, "'float32' or 'float64'"),
        ({"evaluate": "jit"}, ValueError, "'vectorized'"),
        ({"rng": 7}, TypeError, "pass 7 as seed"),
        ({"x0": np.zeros((0, 2))}, ValueError, r"\(2,\) or \(points, 2\)"),
        ({"rng": "mt"}, ValueError, "'philox'"),
        ({"driver": "fused", "evaluate": "python"}, ValueError, "needs a compiled objective"),
        ({"runs": 0}, ValueError, "runs must be at least 1, not 0"),
        ({"max_iters": 2.5}, ValueError, "whole number, not 2.5"),
        ({"max_evals": "many"}, TypeError, "'many'"),
        ({"max_time": 0}, ValueError, "above 0"),
        ({"target": np.nan}, ValueError, "target must be finite"),
        ({"seed": -1}, ValueError, "at least 0"),
        ({"seed": 1.5}, TypeError, "Generator"),
        ({"history": "yes"}, TypeError, "True or False"),
        ({"callback": 3}, TypeError, "function"),
        ({"callback": lambda: None}, TypeError, "the result so far"),
        ({"population": 30}, TypeError, "belongs to the method"),
        ({"args": [1, 2]}, TypeError, r"objective takes \(x\), but is called with \(x, args\[0\]\).*not a list"),
        ({"args": sf.PerProblem([1, 2])}, TypeError, "minimize_batch's data"),
        ({"constraints": [np.sum, lambda a, b: a - b]}, TypeError, r"constraint 1 takes \(a, b\)"),
        ({"constraints": optimize.NonlinearConstraint(abs, [0, 0], [1, 1, 1])}, ValueError, "2 values in lb, but 3"),
        ({"workers": ThreadPoolExecutor}, TypeError, "not its class"),
        ({"workers": 0}, ValueError, "at least 1"),
        ({"checkpoint": "no/such/folder/state"}, ValueError, "does not exist"),
        ({"x0": [0, 0, 0]}, ValueError, "3 values, but bounds has 2"),
        ({"x0": [0, 1.5]}, ValueError, "variable 1 at 1.5"),
        ({"x0": np.zeros((9, 2)), "method": sf.PSO(4)}, ValueError, "9 points.*starts from 4"),
        ({"constraints": {"type": "ineq", "fun": np.sum}}, TypeError, "pass its negative"),
        ({"constraints": optimize.LinearConstraint([[1, 1, 1]], 0, 1)}, ValueError, "3 columns"),
        ({"method": sf.PSO(10**10)}, MemoryError, "GiB, but the limit"),
    ],
)
def test_options(options, error, words):
    with pytest.raises(error, match=words):
        sf.minimize(lambda x: x[0], BOX, **options)


def test_results_too_large_for_memory_are_refused_with_the_limit():
    with pytest.raises(MemoryError, match=r"results of 1,073,741,824 searches need .* but the limit is"):
        sf.minimize(lambda x: x[0], [(0, 1)] * 4000, method="pso", runs=2**30)


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: sf.Integer(3, 2), "swap"),
        (lambda: sf.Integer(0.5, 2), "whole number"),
        (lambda: sf.Log(0, 1), "above 0"),
        (lambda: sf.Step(0, 1, 0), "above 0"),
        (lambda: sf.Choice([]), "at least one"),
        (lambda: sf.Bits(10**10), "at most 67108864"),
        (lambda: sf.Choice([np.sin]), "use Integer to index"),
        (lambda: sf.minimize(np.sum, [sf.Choice(["steel"])]), "use Integer to index"),
        (lambda: sf.Permutation(0), "at least 1"),
        (lambda: sf.Equal(0.0), "function"),
        (lambda: sf.minimize(3.0, BOX), "without calling it"),
        (lambda: sf.minimize(np.sum, [(-1e38, 1e38)], dtype="float32"), "float64"),
        (lambda: sf.minimize(np.sum, [sf.Integer(0, 10**9)], dtype="float32"), "float64"),
        (lambda: sf.minimize(np.sum, sf.Permutation(3), x0=[0, 1, 1]), "once"),
        (lambda: sf.minimize_batch(np.sum, BOX, (np.ones(3), np.ones(4))), r"\[3, 4\]"),
        (lambda: sf.minimize_batch(np.sum, BOX, [[1, 2], [3]]), "differ in length"),
        (lambda: sf.minimize_batch(np.sum, sf.PerProblem(np.ones((4, 2, 2))), np.ones(3)), r"\(4, 2, 2\)"),
        (lambda: sf.minimize_batch(np.sum, np.ones((3, 2, 2)), np.ones(3)), r"PerProblem\(bounds\)"),
        (lambda: sf.minimize_batch(lambda x, a: a, BOX, np.ones(3), constraints=lambda x: x), r"\(x, data\[0\]\)"),
        (lambda: sf.explain(np.sum, BOX, method="psp"), "did you mean 'pso'"),
        (lambda: sf.explain(np.sum, BOX, device="gpu"), "unknown device"),
        (lambda: sf.Optimizer(np.sum, BOX), "no objective"),
        (lambda: sf.Optimizer(BOX, workers=2), "no use for workers"),
    ],
)
def test_the_rest(make, words):
    with pytest.raises((ValueError, TypeError), match=words):
        make()


def test_a_device_without_float64_names_float32(monkeypatch):
    monkeypatch.setattr(
        open_device("cpu"), "properties", DeviceProperties(False, 1, 1 << 30, vector_bytes=16, double=False)
    )
    with pytest.raises(ValueError, match="dtype='float32'"):
        sf.minimize(lambda x: x[0], BOX, device="cpu")


def test_narrow_numpy_scalars_do_not_overflow():
    space = parse_bounds([sf.Integer(np.int8(-100), np.int8(100)), sf.Step(np.int8(-100), np.array(100), np.int8(50))])
    assert space.high.tolist() == [201, 5]


def test_bounds_may_be_a_table():
    pandas = pytest.importorskip("pandas")
    space = parse_bounds(pandas.DataFrame({"lo": [0, 1, 2], "hi": [3.0, 4, 5]}))
    assert (space.low.tolist(), space.high.tolist()) == ([0, 1, 2], [3, 4, 5])
