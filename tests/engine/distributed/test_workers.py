import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import traceback
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest

import swarmfuse as sf
from swarmfuse._engine.distributed import shards
from tests.engine.distributed import test_spread
from tests.engine.run import test_batches
from tests.objectives import BOX, bowl, same_bits, shape

PSO = {"method": sf.PSO(20), "seed": 0, "device": "cpu", "max_iters": 6}
IN_PYTHON = {**PSO, "evaluate": "python"}
pytestmark = pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore:.*fork.*:DeprecationWarning")


@pytest.fixture(scope="module")
def cluster():
    distributed = pytest.importorskip("distributed")
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": "127.0.0.1:0", "host": "127.0.0.1"}
    with distributed.LocalCluster(**options) as local, distributed.Client(local) as client:
        yield client


@pytest.fixture(params=["processes", "threads", "dask"])
def workers(request):
    if request.param == "threads":
        with ThreadPoolExecutor(3) as pool:
            yield pool
    else:
        yield 2 if request.param == "processes" else request.getfixturevalue("cluster").get_executor(pure=False)


def test_closures_spread_and_the_result_is_the_same(workers, tmp_path):
    table = np.linspace(0, 1, 20_000)  # large enough to be sent only where it is missing

    def fun(x):
        (tmp_path / f"{os.getpid()}-{threading.get_ident()}").touch()
        return x @ x + table[-1]

    options = {"constraints": lambda x: 1 - x[0], "runs": 2, **IN_PYTHON}
    result = sf.minimize(fun, BOX, workers=workers, **options)
    assert not (tmp_path / f"{os.getpid()}-{threading.get_ident()}").exists()
    same_bits(result, sf.minimize(fun, BOX, **options))


def test_shards_give_the_same_bits(workers, quick_device):
    options = {**PSO, "device": quick_device, "runs": 7, "history": True}
    sharded, whole = (sf.minimize(bowl, BOX, shape(), workers=w, **options) for w in (workers, None))
    same_bits(sharded, whole)
    np.testing.assert_array_equal(np.concatenate(sharded.runs.history), np.concatenate(whole.runs.history))
    options = {"device": quick_device, "runs": 2, "x0": sf.PerProblem(-test_batches.CENTRES), "max_iters": 6}
    same_bits(test_batches.search(workers=workers, **options), test_batches.search(**options))


def test_shards_keep_the_default_budget():
    options = {**PSO, "max_iters": None, "runs": 2}
    with ThreadPoolExecutor(2) as pool:
        sharded = sf.minimize(bowl, BOX, shape(), workers=pool, callback=lambda r: r.nit > 10**5, **options)
    same_bits(sharded, sf.minimize(bowl, BOX, shape(), **options))


def test_a_python_batch_and_a_fit_spread_too():
    options = {"evaluate": "python", "max_iters": 2}
    same_bits(test_batches.search(workers=2, **options), test_batches.search(**options))
    t = np.linspace(0, 2, 16)
    curves = np.exp(-np.linspace(0.5, 3, 9)[:, None] * t) + 0.01 * np.sin(40 * t)
    sharded, whole = (sf.fit(lambda t, k: np.exp(-k * t), t, curves, [(0, 5)], seed=0, workers=w) for w in (2, None))
    same_bits(sharded, whole)
    np.testing.assert_array_equal(sharded.stderr, whole.stderr)


def test_finished_shards_are_checkpointed(tmp_path):
    options = {"workers": 2, "checkpoint": tmp_path / "state"}
    assert 0 < test_batches.search(callback=lambda result: True, **options).success.sum() < 23
    same_bits(test_batches.search(**options), test_batches.search())


def test_an_exception_comes_with_its_traceback(workers):
    def simulator(x):
        raise LookupError("no licence")

    with pytest.raises(LookupError, match="no licence") as caught:
        sf.minimize(simulator, BOX, workers=workers, **IN_PYTHON)
    assert "in simulator" in "".join(traceback.format_exception(caught.value))


def mortal(x, marker):
    if x[0] > 4 and once(marker):
        os.kill(os.getpid(), signal.SIGKILL)
    return x @ x


@pytest.mark.parametrize("kind", ["processes", "executor", "dask"])
def test_a_killed_worker_costs_a_retry(kind, tmp_path, request):
    def search(workers):
        return sf.minimize(mortal, BOX, (tmp_path / "died",), workers=workers, **IN_PYTHON)

    if kind == "executor":
        pool = ProcessPoolExecutor(2, multiprocessing.get_context("spawn"))
        with pool, pytest.warns(RuntimeWarning, match="broke the executor"):
            result = search(pool)
    else:
        result = search(2 if kind == "processes" else request.getfixturevalue("cluster"))
    assert (tmp_path / "died").exists()
    same_bits(result, search(None))


def test_a_spread_search_outlasts_a_killed_worker(cluster, monkeypatch):
    def kill_the_first(result):
        if launches and not counts:
            counts.append(len(launches))
            os.kill(next(iter(cluster.run(os.getpid).values())), signal.SIGKILL)
        if counts and len(counts) < 2 and not all(launches):
            counts.append(len(launches))
            cluster.wait_for_workers(2)

    cluster.wait_for_workers(2)
    launches, counts = test_spread.share_everything(monkeypatch), []
    search = partial(test_spread.swarm, test_spread.trapped, args=(np.array(0.0),), max_iters=40)
    test_spread.same_search(search(workers=cluster, callback=kill_the_first), search())
    assert test_spread.most_at_work(launches[counts[-1] :]) == 2


def once(marker):
    try:
        os.close(os.open(marker, os.O_CREAT | os.O_EXCL))
    except FileExistsError:
        return False
    return True


def troubled(x, folder, hangs):
    """Its first call dies. With `hangs`, one more never returns."""
    if once(folder / "died"):
        os.kill(os.getpid(), signal.SIGKILL)
    if hangs and once(folder / "hung"):
        threading.Event().wait()
    with open(folder / "finished", "a") as log:
        print(x @ x, file=log)
    return x @ x


@pytest.mark.parametrize("kind", ["processes", "executor", "dask"])
def test_an_asynchronous_worker_that_dies_or_hangs(kind, tmp_path, request):
    def search(workers, hangs=False):
        return sf.minimize(
            troubled, BOX, (tmp_path, hangs), workers=workers, max_evals=40, asynchronous=True, **IN_PYTHON
        )

    if kind == "executor":
        pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
        with pool, pytest.warns(RuntimeWarning, match="broke the executor"):
            result = search(pool)
    else:
        result = search(2, True) if kind == "processes" else search(request.getfixturevalue("cluster"))
    finished = np.loadtxt(tmp_path / "finished")
    assert (result.nfev, result.fun) == (40, finished.min())
    assert len(finished) == (39 if kind == "processes" else 40)
    assert ("1 of the evaluations never returned" in result.message) == (kind == "processes")


def test_an_objective_that_always_kills_its_worker_is_reported():
    with pytest.raises(RuntimeError, match="died 4 times"):
        sf.minimize(lambda x: os._exit(1), BOX, workers=2, **IN_PYTHON)


def test_an_objective_that_cannot_travel_is_named():
    lock = threading.Lock()
    with pytest.raises(TypeError, match="ThreadPoolExecutor"):
        sf.minimize(lambda x: lock.locked(), BOX, workers=2, **IN_PYTHON)


def test_an_exception_with_a_constructor_of_its_own_arrives_whole(workers):
    class SolverError(Exception):
        def __init__(self, code, step):
            super().__init__(f"code {code} at step {step}")
            self.code = code

    def simulator(x):
        raise SolverError(3, 7)

    with pytest.raises(SolverError, match=r"^code 3 at step 7$") as caught:
        sf.minimize(simulator, BOX, workers=workers, **IN_PYTHON)
    assert caught.value.code == 3


def test_processes_follow_the_folder_and_the_environment(tmp_path, monkeypatch):
    def fun(x):
        return float(os.environ.get("LEVEL", 0)) + os.path.exists("input")

    assert sf.minimize(fun, BOX, workers=2, **IN_PYTHON).fun == 0
    (tmp_path / "input").touch()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LEVEL", "10")
    assert sf.minimize(fun, BOX, workers=2, **IN_PYTHON).fun == 11


def test_unfinished_shards_outlast_ctrl_c_and_move_between_here_and_workers(workers, tmp_path, monkeypatch):
    def search(iterations, **more):
        return sf.minimize(bowl, BOX, shape(), runs=3, history=True, **PSO | {"max_iters": iterations}, **more)

    def interrupt(result):
        raise KeyboardInterrupt

    monkeypatch.setattr(shards, "_SLICE_SECONDS", 0.002)
    path = tmp_path / "state"
    search(5, checkpoint=path)
    with pytest.raises(KeyboardInterrupt) as caught:
        search(10**12, checkpoint=path, workers=workers, callback=interrupt)
    so_far = caught.value.result
    assert (so_far.status, so_far.success, so_far.nit > 5) == ("interrupted", True, True)
    for more, where in ((20_000, workers), (20_100, None)):
        resumed, unbroken = search(so_far.nit + more, checkpoint=path, workers=where), search(so_far.nit + more)
        same_bits(resumed, unbroken)
        np.testing.assert_array_equal(np.concatenate(resumed.runs.history), np.concatenate(unbroken.runs.history))


def test_shards_share_the_time(monkeypatch):
    monkeypatch.setattr(shards, "_SLICE_SECONDS", 0.01)
    with ThreadPoolExecutor(2) as pool:
        result = sf.minimize(bowl, BOX, shape(), runs=3, max_time=0.1, workers=pool, **PSO | {"max_iters": None})
    assert (result.runs.status.tolist(), result.runs.nfev.all()) == (["max_time"] * 3, True)


def test_workers_do_not_outlive_a_killed_search():
    code = """
import time, swarmfuse as sf
fun = lambda x: print(flush=True) or time.sleep(120)
sf.minimize(fun, [(-5, 5)] * 3, method=sf.PSO(20), evaluate="python", workers=2)
"""
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        assert process.stdout.readline()
        process.kill()
        process.communicate(timeout=60)  # returns when the last worker has closed its end of the pipe
