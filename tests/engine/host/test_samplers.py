"""What the engine does for a method that runs on the host."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import swarmfuse as sf
from tests.engine.host.hill_climber import HillClimber
from tests.objectives import BOX, CENTRE, Recorder, bowl, same_bits, shape

HOST = {"method": HillClimber(), "evaluate": "python", "seed": 0}


def search(**options):
    return sf.minimize(bowl, BOX, shape(), **HOST | options)


def test_the_result_is_that_of_the_calls():
    recorder = Recorder(bowl)
    result = sf.minimize(recorder, BOX, shape(nan_above=2.0), max_evals=103, history=True, x0=[1, 2, 3], **HOST)
    assert (result.nfev, len(recorder.values), result.results, result.status) == (103, 103, 103, "max_evals")
    assert (result.fun, result.nit) == (np.nanmin(recorder.values), 25)
    np.testing.assert_array_equal(result.x, recorder.points[np.nanargmin(recorder.values)])
    np.testing.assert_array_equal(result.evaluations.x, [[1, 2, 3], *recorder.points[1:]])
    np.testing.assert_array_equal(result.evaluations.fun, recorder.values)
    best = np.fmin.accumulate(recorder.values)
    np.testing.assert_array_equal(result.history[:, 1], best[result.history[:, 0].astype(int) - 1])


@pytest.mark.parametrize(
    ("options", "status"),
    [
        ({}, "converged"),
        ({"target": 0.01}, "target"),
        ({"max_iters": 7}, "max_iters"),
        ({"stall": 2}, "stall"),
        ({"timeout": 1e-9}, "max_time"),
        ({"callback": lambda result: result.nit == 6, "callback_every": 3}, "callback"),
    ],
)
def test_the_stop_rules(options, status):
    result = search(**options)
    assert result.status == status
    assert result.fun <= {"converged": 1e-8, "target": 0.01}.get(status, np.inf)
    assert result.nit == {"max_iters": 7, "callback": 6}.get(status, result.nit)


def test_workers_chunks_and_ask_and_tell_change_nothing():
    options = {"max_evals": 50, "runs": 3}
    plain, optimizer = search(**options), sf.Optimizer(BOX, **HOST, **options)
    with ThreadPoolExecutor(3) as pool:
        same_bits(plain, search(workers=pool, chunk_size=2, **options))
    while not optimizer.done:
        optimizer.tell([bowl(x, *shape()) for x in optimizer.ask()])
    same_bits(plain, optimizer.result)
    assert len(set(plain.runs.fun)) == 3


def test_maximum_constraints_and_batches():
    limits = [sf.Returned(1), lambda x: x[1] - 1]
    highest = sf.maximize(
        lambda x: (x[0] + x[1] - x[2] ** 2, [x[0] - 2]), BOX, constraints=limits, max_evals=600, **HOST
    )
    assert 2.9 < highest.fun <= 3
    batch = sf.minimize_batch(lambda x, row: np.sum((x - row) ** 2), BOX, np.array([CENTRE, -CENTRE]), **HOST)
    np.testing.assert_allclose(batch.x, [CENTRE, -CENTRE], atol=1e-4)


@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_the_best_point_is_the_one_that_was_evaluated_to_the_bit(dtype):
    recorder = Recorder(lambda x: np.sum(np.log(x / 0.3) ** 2))
    result = sf.minimize(recorder, [sf.Log(1e-6, 1e3)] * 8, max_evals=40, dtype=dtype, **HOST)
    np.testing.assert_array_equal(result.x, recorder.points[np.argmin(recorder.values)])


def test_it_resumes_to_the_bit_and_extends(tmp_path):
    seen, failures = [], {5, 47, 48}

    def flaky(x):
        if len(seen) in failures:
            failures.remove(len(seen))
            raise OSError
        seen.append(x @ x)
        return x @ x

    options = {**HOST, "checkpoint": tmp_path / "state", "runs": 2}
    for _ in range(3):
        with pytest.raises(OSError, match=r"^$") as caught:
            sf.minimize(flaky, BOX, max_evals=60, **options)
        assert (caught.value.result.nfev, caught.value.result.fun) == (len(seen), min(seen))
    for _ in range(2):
        resumed = sf.minimize(flaky, BOX, max_evals=60, **options)
        same_bits(resumed, sf.minimize(lambda x: x @ x, BOX, max_evals=60, runs=2, **HOST))
    assert len(seen) == 120
    extended = sf.minimize(flaky, BOX, max_evals=100, **options)
    assert (extended.nfev, len(seen), extended.fun) == (200, 200, min(seen))
    assert extended.nit > resumed.nit
