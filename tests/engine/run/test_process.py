"""Living in the user's process: the cache, threads, memory, output."""

import contextlib
import gc
import os
import subprocess
import sys
import tracemalloc
import warnings

import numpy as np
import pytest

import swarmfuse as sf
from swarmfuse._backends import cache, open_device
from swarmfuse._engine.run import runner
from tests.objectives import BOX, bowl, same_bits, shape

PSO = {"method": sf.PSO(20), "seed": 0}
SEARCH = """
import swarmfuse as sf
from tests.objectives import *

def search(_=None, **options):
    options = {"max_iters": 2000, "runs": 8, **options}
    return sf.minimize(bowl, BOX, shape(), method=sf.PSO(20), seed=0, device="cpu", **options).fun
"""


def run(code, tmp_path, **environment):
    script = tmp_path / "script.py"
    script.write_text(SEARCH + code)
    path = os.pathsep.join([os.getcwd(), *sys.path])
    done = subprocess.run(
        [sys.executable, script], env={**os.environ, "PYTHONPATH": path, **environment}, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


@pytest.fixture(scope="module")
def expected():
    return sf.minimize(bowl, BOX, shape(), device="cpu", max_iters=2000, runs=8, **PSO).fun


@pytest.mark.parametrize("pool", ["get_context('fork').Pool", "get_context('spawn').Pool", "pool.ThreadPool"])
def test_pools_share_a_cold_cache(pool, tmp_path, expected):
    if "fork" in pool and not hasattr(os, "fork"):
        pytest.skip("this system cannot fork")
    code = f"""
if __name__ == "__main__":
    import multiprocessing.pool, warnings
    warnings.simplefilter("ignore", DeprecationWarning)
    search(dtype="float32")  # the parent has threads of its own by now
    with multiprocessing.{pool}(3) as pool:
        print(*pool.map(search, range(3), 1))
"""
    assert run(code, tmp_path, SWARMFUSE_CACHE=str(tmp_path / "cache")).split() == [repr(expected)] * 3
    assert [path.suffix for path in (tmp_path / "cache").iterdir()] == [
        ".bin"
    ] * 4  # the method and the objective of each search


def test_a_damaged_or_unwritable_cache_only_costs_a_build(tmp_path, monkeypatch):
    builds = []

    def fetch():
        return cache.fetch(lambda: builds.append(1) or b"machine code", "source")

    monkeypatch.setenv("SWARMFUSE_CACHE", str(tmp_path))
    assert (fetch(), fetch(), len(builds)) == (b"machine code", b"machine code", 1)
    (entry,) = tmp_path.iterdir()
    for damage in (b"", entry.read_bytes()[:-1], entry.read_bytes()[:-1] + b"!"):
        entry.write_bytes(damage)
        assert fetch() == b"machine code"
    assert (fetch(), len(builds)) == (b"machine code", 4)
    monkeypatch.setenv("SWARMFUSE_CACHE", str(entry / "not a folder"))
    assert (fetch(), len(builds)) == (b"machine code", 5)


def test_a_search_leaves_the_process_alone(tmp_path, expected):
    code = """
import logging, sys
assert not {"pyopencl", "cuda", "scipy", "rich", "typer", "numpy.random", "swarmfuse._backends.cpu"} & set(sys.modules)
state = np.random.get_state()[1].copy()
assert search(progress=True) == search()
assert (np.random.get_state()[1] == state).all() and not logging.getLogger().handlers
assert np.float64(5e-324) * 2 > 0, "subnormals are flushed"
print(search())
"""
    (tmp_path / "file").touch()
    assert (
        run(code, tmp_path, SWARMFUSE_CACHE=str(tmp_path / "file" / "cache"), SWARMFUSE_THREADS="3")
        == f"{expected!r}\n"
    )


def on_a_terminal(code, tmp_path):
    (tmp_path / "script.py").write_text(SEARCH + code)
    reader, terminal = pytest.importorskip("pty", exc_type=ImportError).openpty()
    environment = {
        **os.environ,
        "PYTHONPATH": os.pathsep.join([os.getcwd(), *sys.path]),
        "TERM": "xterm",
        "COLUMNS": "120",
    }
    shown = b""
    with subprocess.Popen([sys.executable, tmp_path / "script.py"], stderr=terminal, env=environment) as script:
        os.close(terminal)
        with contextlib.suppress(OSError):  # how Linux ends a terminal's output
            while text := os.read(reader, 1 << 16):
                shown += text
    os.close(reader)
    assert script.returncode == 0
    return shown.decode(errors="replace")


@pytest.mark.parametrize("progress", [True, False])
def test_a_long_build_shows_a_bar(tmp_path, progress):
    code = f"""
import time
from swarmfuse._engine.device import swarms
build = swarms.build
swarms.build = lambda *arguments: time.sleep(0.8) or build(*arguments)
search(progress={progress})
"""
    assert ("building the kernel" in on_a_terminal(code, tmp_path)) == progress


def test_a_terminal_gets_a_bar(tmp_path):
    shown = on_a_terminal("search(progress=True, max_iters=None, max_time=0.5)", tmp_path)
    assert all(words in shown for words in ("best ", "evaluations/s", "%"))


@pytest.mark.parametrize("driver", ["fused", "staged"])
def test_threads_and_slices_do_not_change_the_bits(driver, monkeypatch):
    def search():
        return sf.minimize(
            sf.functions.rastrigin,
            [(-5, 5)] * 40,
            method=sf.PSO(3000),
            seed=0,
            max_iters=20,
            runs=3,
            device="cpu",
            driver=driver,
        )

    first = search()
    for threads, seconds in (("1", 10.0), ("5", 1e-7)):
        monkeypatch.setenv("SWARMFUSE_THREADS", threads)
        monkeypatch.setattr(runner, "_SLICE_SECONDS", seconds)
        same_bits(first, search())


@pytest.mark.parametrize("method", [sf.PSO(3000), sf.DE(3000), sf.MultiSwarm(200, swarms=4)], ids=["pso", "de", "mpso"])
def test_launches_queued_together_give_the_bits_of_launches_one_by_one(quick_device, method):
    """CUDA replays many as a graph, in which each kernel starts before the last has ended."""
    options = {"method": method, "driver": "staged", "max_iters": 300, "seed": 0, "device": quick_device}
    together, apart = (
        sf.minimize(sf.functions.rastrigin, [(-5, 4)] * 24, dtype="float32", history=True, **options, **more)
        for more in ({}, {"callback": lambda result: False, "callback_every": 1})
    )
    same_bits(together, apart)
    np.testing.assert_array_equal(together.history, apart.history)


def test_memory_is_flat(device):
    def peak(iterations, calls):
        gc.collect()
        tracemalloc.start()
        for _ in range(calls):
            sf.minimize(bowl, BOX, shape(), device=device, max_iters=iterations, **PSO)
        used = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return used

    peak(100, 3)
    allowed = peak(100, 1) + 150_000
    pool = getattr(open_device(device), "pool", None)
    spare = pool and {size for size, _ in pool._spare}
    assert peak(10_000, 1) < allowed
    assert peak(100, 200) < allowed
    assert not pool or {size for size, _ in pool._spare} == spare


def test_small_jobs_stay_on_the_cpu_and_large_ones_take_a_gpu():
    from swarmfuse._engine.plan.prepare import prepare
    from swarmfuse._problem.problem import parse_problem
    from swarmfuse._problem.settings import parse_settings
    from tests.devices import h100

    def chosen(**options):
        settings = parse_settings({"method": "pso", "max_iters": 1000, **options})
        problem = parse_problem(sf.functions.rastrigin, [(-5, 5)] * 32, (), settings)
        setup = prepare(problem, settings, True, opener=lambda name: open_device(name) if name == "cpu" else h100())
        return setup.device.name, setup.layout.plan.fused

    assert chosen() == ("cpu", True)
    assert chosen(runs=50_000) == ("cuda:0", True)
    assert chosen(method=sf.PSO(10**6)) == ("cuda:0", False)


def test_devices_say_why_they_are_missing():
    found = {device.name.partition(":")[0]: device for device in sf.devices()}
    assert found["cpu"].available
    assert set(found) == {"cpu", "cuda", "opencl"}
    assert all(bool(device.reason) != device.available for device in found.values())


def test_a_large_swarm_in_many_dimensions(quick_device):
    for population, dim in ((100_000, 3), (9, 1000)):
        options = {"method": sf.PSO(population), "device": quick_device, "seed": 0, "history": True}
        result = sf.minimize(sf.functions.rosenbrock, [(-5, 5)] * dim, max_iters=20, **options)
        assert result.runs.fun[0] == pytest.approx(result.fun)
        assert result.fun < result.history[0, 1]
        assert np.isfinite(result.x).all()


def test_overlapping_opencl_builds_stay_quiet_and_restore_the_filters():
    cl = pytest.importorskip("pyopencl")
    from swarmfuse._backends.opencl.device import _quiet

    with _quiet:
        _quiet.__enter__()  # another thread's build, which ends later
    warnings.warn("a note", cl.CompilerWarning, stacklevel=1)
    _quiet.__exit__()
    with pytest.raises(cl.CompilerWarning):
        warnings.warn("a note", cl.CompilerWarning, stacklevel=1)


def test_nothing_is_loaded_from_a_cache_that_others_can_write_to(tmp_path, monkeypatch):
    monkeypatch.setenv("SWARMFUSE_CACHE", str(tmp_path))
    cache.fetch(lambda: b"planted", "source")
    assert cache.fetch(lambda: b"built", "source") == b"planted"
    tmp_path.chmod(0o777)
    with pytest.warns(RuntimeWarning, match="Other users can write to"):
        assert cache.fetch(lambda: b"built", "source") == b"built"
