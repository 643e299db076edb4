"""`asynchronous=True`. No test waits for a time to pass: events and files order what happens."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import swarmfuse as sf
from swarmfuse._engine.distributed import asynchronous
from tests.engine.host.hill_climber import HillClimber
from tests.objectives import BOX

PSO = {"method": sf.PSO(20), "seed": 0, "device": "cpu", "evaluate": "python", "asynchronous": True}
FRONT = {"method": "auto", "max_evals": 31}


@pytest.mark.parametrize("method", [sf.PSO(20), HillClimber()], ids=["pso", "host"])
def test_the_others_go_on_while_one_point_is_slow(method, monkeypatch):
    monkeypatch.setattr(asynchronous, "_LEAST_PATIENCE", np.inf)
    started, last = [], threading.Event()

    def fun(x):
        started.append(x)
        if x is started[0]:
            assert last.wait(120)
            return -1.0
        if len(started) >= 150:
            last.set()
        return x @ x

    with ThreadPoolExecutor(4) as pool:
        result = sf.minimize(fun, BOX, workers=pool, max_evals=150, history=True, **PSO | {"method": method})
    assert (result.nfev, len(started), result.fun, result.status) == (150, 150, -1, "max_evals")
    assert result.evaluations.fun.argmin() >= 146
    np.testing.assert_array_equal(result.x, started[0])


def test_batches_runs_and_fronts():
    with ThreadPoolExecutor(3) as pool:
        options = {**PSO, "workers": pool, "runs": 2, "max_evals": 50, "history": True, "chunk_size": 1}
        batch = sf.minimize_batch(lambda x, row: x @ x + row, BOX, np.array([0.0, 100.0]), **options)
        front = sf.pareto(lambda x: (x[0], 1 - x[0]), [(0, 1)] * 2, points=40, workers=pool, **PSO | FRONT)
    table = batch.evaluations
    np.testing.assert_allclose(table.fun, np.sum(table.x**2, axis=1) + 100 * table.problem)
    assert batch.runs.nfev.tolist() == [[50, 50]] * 2
    assert batch.fun.tolist() == [table.fun[table.problem == k].min() for k in range(2)]
    assert (front.nfev, len(front.x)) == (31, 30)  # the first call counts the objectives


@pytest.mark.parametrize("stop", [{"target": 3.0}, {"max_evals": 60}])
def test_a_thread_that_hangs_is_left_behind(stop, monkeypatch):
    monkeypatch.setattr(asynchronous, "_LEAST_PATIENCE", 0)
    first, release, returned = iter([True]), threading.Event(), []

    def fun(x):
        if next(first, False):
            returned.append(release.wait(120))
        return x @ x

    with ThreadPoolExecutor(3) as pool:
        result = sf.minimize(fun, BOX, workers=pool, **PSO, **stop)
        release.set()
    assert (result.status, returned) == (next(iter(stop)), [True])


def test_an_exception_carries_the_best_so_far():
    values = []

    def fun(x):
        if len(values) >= 30:
            raise LookupError("no licence")
        values.append(x @ x)
        return x @ x

    with ThreadPoolExecutor(1) as pool, pytest.raises(LookupError, match="no licence") as caught:
        sf.minimize(fun, BOX, workers=pool, **PSO)
    assert (caught.value.result.nfev, caught.value.result.fun) == (30, min(values))


@pytest.mark.parametrize(
    ("more", "words"), [({}, "give workers"), ({"workers": 2, "evaluate": "vectorized"}, "one point")]
)
def test_refusals(more, words):
    with pytest.raises(ValueError, match=words):
        sf.minimize(np.sum, BOX, **PSO | more)
