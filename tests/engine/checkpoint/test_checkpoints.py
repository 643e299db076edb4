import json
import os
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

import swarmfuse as sf
from swarmfuse._engine import npz
from swarmfuse._engine.host import evaluators
from swarmfuse._engine.run import runner
from tests.engine.run import test_batches
from tests.objectives import BOX, Recorder, bowl, same_bits, shape

PSO = {"method": sf.PSO(20), "seed": 0, "device": "cpu"}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "state.npz"


def in_new_process(code):
    prelude = "import swarmfuse as sf\nfrom tests.objectives import *\n"
    return subprocess.Popen([sys.executable, "-c", prelude + code], stdout=subprocess.PIPE, text=True)


@pytest.mark.parametrize("method", ["PSO", "GA"])
def test_15_iterations_then_25_in_a_new_process(method, path, quick_device):
    options = {"seed": 1, "device": quick_device, "history": True}
    sf.minimize(bowl, BOX, shape(), method=getattr(sf, method)(20), max_iters=15, checkpoint=path, **options)
    call = (
        f"sf.minimize(bowl, BOX, shape(), method=sf.{method}(20), max_iters=40, checkpoint={str(path)!r}, **{options})"
    )
    with in_new_process(f"{call}.save({str(path)!r} + '.result')") as process:
        assert process.wait() == 0
    resumed = sf.Result.load(f"{path}.result")
    unbroken = sf.minimize(bowl, BOX, shape(), method=getattr(sf, method)(20), max_iters=40, **options)
    same_bits(resumed, unbroken)
    np.testing.assert_array_equal(resumed.history, unbroken.history)


def test_a_budget_that_ended_inside_a_generation_goes_on_from_there(path):
    recorder = Recorder(bowl)
    for budget in (7, 103, 250):
        result = sf.minimize(recorder, BOX, shape(), max_evals=budget, checkpoint=path, evaluate="python", **PSO)
        assert result.nfev == len(recorder.values) == budget
    same_bits(result, sf.minimize(bowl, BOX, shape(), max_evals=250, evaluate="python", **PSO))
    path.unlink()
    for budget in (7, 103, 250):
        result = sf.minimize(bowl, BOX, shape(), max_evals=budget, checkpoint=path, **PSO)
    same_bits(result, sf.minimize(bowl, BOX, shape(), max_evals=250, **PSO))


@pytest.mark.parametrize("error", [KeyboardInterrupt, OSError])
@pytest.mark.parametrize("method", ["auto", sf.MultiSwarm(10, swarms=3)], ids=["auto", "mpso"])
def test_no_evaluation_is_lost_to_an_error(error, method, path, monkeypatch):
    monkeypatch.setattr(evaluators, "REPORT_SECONDS", 0)  # so that every value is handed over by itself
    seen, failures = [], {5, 47, 48, 130}

    def flaky(x):
        if len(seen) in failures:
            failures.remove(len(seen))
            raise error
        seen.append(x)
        return x @ x

    options = {"method": method, "max_evals": 100, "runs": 2, "evaluate": "python"}
    for _ in range(4):
        with pytest.raises(error):
            sf.minimize(flaky, BOX, checkpoint=path, **options)
    result = sf.minimize(flaky, BOX, checkpoint=path, **options)
    assert len(seen) == result.nfev
    same_bits(result, sf.minimize(lambda x: x @ x, BOX, seed=result.seed, **options))


KILLED = """
from swarmfuse._engine.checkpoint import checkpoint
from swarmfuse._engine.run import runner
checkpoint._LEAST_SECONDS, checkpoint._SAVING_SHARE = 0, 1  # so that many kills fall on a write
runner._SLICE_SECONDS = 0.005
sf.minimize(bowl, BOX, shape(), checkpoint={path!r}, callback=lambda r: print(r.nfev, flush=True), **{options})
"""


@pytest.mark.parametrize(
    "options",
    [{"max_iters": 2000, "runs": 24, "chunk_size": 10}, {"max_iters": 100, "evaluate": "python"}],
    ids=["compiled", "python"],
)
def test_kill_9_at_random_moments(options, path, monkeypatch):
    monkeypatch.setenv("SWARMFUSE_THREADS", "1")  # so that it lasts about as long on any machine
    options = {"method": "pso", "seed": 0, "device": "cpu", **options}
    unbroken, progress = sf.minimize(bowl, BOX, shape(), **options), set()
    for share, delay in np.random.default_rng(0).random((10, 2)):
        path.unlink(missing_ok=True)
        with in_new_process(KILLED.format(path=str(path), options=options)) as process:
            assert any(int(evals) >= share * unbroken.nfev and path.exists() for evals in process.stdout)
            time.sleep(0.01 * delay)  # into a later slice or write
            process.kill()
        with np.load(path) as stored:
            progress.add(int(stored["outcome.evals"].sum()))
        same_bits(unbroken, sf.minimize(bowl, BOX, shape(), checkpoint=path, **options))
    assert len(progress - {0, unbroken.nfev}) >= 2


def test_ctrl_c_carries_the_result_and_keeps_the_checkpoint_whole(path):
    code = f"""
import signal
signal.signal(signal.SIGINT, signal.default_int_handler)
try:
    sf.minimize(bowl, BOX, shape(), method=sf.PSO(20), seed=0, device="cpu", driver="staged", max_iters=10**12,
                checkpoint={str(path)!r}, callback=lambda result: print(flush=True))
except KeyboardInterrupt as interrupt:
    print(interrupt.result.status, interrupt.result.nit, interrupt.result.fun)
"""
    with in_new_process(code) as process:
        process.stdout.readline()
        os.kill(process.pid, signal.SIGINT)
        status, iterations, value = process.communicate(timeout=60)[0].split()
    assert (status, float(value) < 1) == ("interrupted", True)
    options = {"max_iters": int(iterations) + 50, **PSO}
    same_bits(sf.minimize(bowl, BOX, shape(), checkpoint=path, **options), sf.minimize(bowl, BOX, shape(), **options))


@pytest.mark.parametrize("room", [0, runner._KEPT_BYTES], ids=["one chunk kept", "all kept"])
def test_a_batch_resumes_and_extends(path, room, monkeypatch):
    monkeypatch.setattr(runner, "_KEPT_BYTES", room)
    calls = []
    options = {"chunk_size": 9, "checkpoint": path, "history": True}
    test_batches.search(callback=lambda r: calls.append(1) or len(calls) == 4, callback_every=50, **options)
    same_bits(test_batches.search(**options), test_batches.search())
    extended, unbroken = test_batches.search(max_iters=170, **options), test_batches.search(max_iters=170, history=True)
    same_bits(extended, unbroken)
    np.testing.assert_array_equal(np.concatenate(extended.history), np.concatenate(unbroken.history))


def test_an_optimizer_resumes_with_the_points_that_were_out(path):
    first = sf.Optimizer(BOX, checkpoint=path)
    for _ in range(5):
        first.tell(np.sum(first.ask() ** 2, axis=1))
    second = sf.Optimizer(BOX, checkpoint=path)
    same_bits(first.result, second.result)
    np.testing.assert_array_equal(first.ask(), second.ask())


def test_lambdas_and_open_files_are_no_obstacle(path, tmp_path):
    with open(tmp_path / "log", "w") as log:
        for iterations in (3, 6):
            options = {"max_iters": iterations, "checkpoint": path, "callback": lambda r: print(r.nit, file=log)}
            sf.minimize(lambda x: x @ x, BOX, evaluate="python", **options, **PSO)
    assert (tmp_path / "log").read_text().split() == list("123456")
    with np.load(path, allow_pickle=False) as stored:
        assert all(stored[name].dtype != object for name in stored.files)


def edited(x, centre, scale, offset, nan_above, radius):
    return np.sum((x - centre) ** 4)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"fun": edited}, "differs in the objective"),
        ({"bounds": [(-5, 6)] * 3}, "differs in bounds"),
        ({"args": shape(offset=1.0)}, "differs in args"),
        ({"seed": 1}, r"seed \(0 then, 1 now\)"),
        ({"method": sf.PSO(21)}, r"population \(20 then, 21 now\)"),
        ({"method": "de"}, r"method \('PSO' then, 'DE' now\)"),
        ({"dtype": "float32"}, "dtype"),
        ({"constraints": lambda x, *args: x[0]}, "constraints"),
    ],
)
@pytest.mark.parametrize("evaluate", ["auto", "python"])
def test_another_search_is_refused(change, words, evaluate, path):
    call = {
        "fun": bowl,
        "bounds": BOX,
        "args": shape(),
        "max_iters": 2,
        "checkpoint": path,
        "evaluate": evaluate,
        **PSO,
    }
    sf.minimize(**call)
    before = path.read_bytes()
    with pytest.raises(ValueError, match=words):
        sf.minimize(**call | change)
    assert path.read_bytes() == before


def test_edited_captured_data_is_refused(path):
    settings = {"centre": 1.0}

    def fun(x):
        return np.sum((x - settings["centre"]) ** 2)

    sf.minimize(fun, BOX, max_iters=2, checkpoint=path, **PSO)
    settings["centre"] = 2.0
    with pytest.raises(ValueError, match="the objective"):
        sf.minimize(fun, BOX, max_iters=4, checkpoint=path, **PSO)


def test_a_damaged_or_foreign_file_is_refused_and_kept(path):
    result = sf.minimize(bowl, BOX, shape(), max_iters=2, checkpoint=path, **PSO)
    good, middle = path.read_bytes(), path.stat().st_size // 2

    def written_by(write):
        write()
        return path.read_bytes()

    future = np.frombuffer(json.dumps({"swarmfuse": "checkpoint", "format": 99}).encode(), np.uint8)
    for content, words in (
        (good[:middle], "damaged"),
        (good[:middle] + bytes(byte ^ 255 for byte in good[middle : middle + 300]) + good[middle + 300 :], "damaged"),
        (b"my thesis", "not a swarmfuse checkpoint"),
        (written_by(lambda: np.savez(path, weights=np.ones(3))), "not a swarmfuse checkpoint"),
        (written_by(lambda: result.save(path)), "holds a result"),
        (written_by(lambda: np.savez(path, description=future)), "upgrade"),
    ):
        path.write_bytes(content)
        with pytest.raises(ValueError, match=words):
            sf.minimize(bowl, BOX, shape(), max_iters=2, checkpoint=path, **PSO)
        assert path.read_bytes() == content


@pytest.mark.parametrize("batch", [False, True])
def test_a_result_comes_back_whole(batch, path):
    options = {"runs": 2, "history": True, "profile": True, "max_iters": 20}
    result = test_batches.search(**options) if batch else sf.minimize(bowl, BOX, shape(), **options, **PSO)
    result.save(path)
    loaded = sf.Result.load(path)
    assert repr(loaded) == repr(result)

    def plain(value):
        if isinstance(value, dict):
            return {name: plain(item) for name, item in value.items()}
        if isinstance(value, np.ndarray):
            return value.dtype, value.shape, [plain(item) for item in value.flat]
        return type(value), value

    assert plain(loaded) == plain(result)


def test_a_larger_budget_repeats_no_evaluation_of_any_chunk(path):
    recorder = Recorder(bowl)
    for budget in (30, 70):
        options = {"max_evals": budget, "runs": 3, "chunk_size": 1, "evaluate": "python", **PSO}
        result = sf.minimize(recorder, BOX, shape(), checkpoint=path, **options)
    assert result.nfev == len(recorder.values) == 210
    same_bits(result, sf.minimize(bowl, BOX, shape(), **options))


def test_a_disk_that_fills_up_does_not_end_the_search(path, monkeypatch):
    def full(*arguments):
        raise OSError("no space left")

    options = {"max_iters": 3, "checkpoint": path, "evaluate": "python", **PSO}
    with pytest.warns(RuntimeWarning, match="no space left") as warned:
        result = sf.minimize(np.sum, BOX, callback=lambda r: monkeypatch.setattr(npz, "write", full), **options)
    assert (result.status, len(warned)) == ("max_iters", 1)
    path.unlink()
    with pytest.raises(OSError, match="no space left"):  # at the start it is the moment to say so
        sf.minimize(np.sum, BOX, **options)
