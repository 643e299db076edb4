"""Searches that the host ends: by the clock, a callback or Ctrl-C."""

import types
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import swarmfuse as sf
from swarmfuse._engine import solve
from swarmfuse._engine.device.swarms import Swarms
from swarmfuse._engine.plan.prepare import prepare
from swarmfuse._engine.run import progress, runner
from swarmfuse._problem.problem import parse_problem
from swarmfuse._problem.settings import parse_settings
from tests.objectives import BOX, bowl, shape

PSO = {"method": sf.PSO(20), "seed": 0, "device": "cpu"}


def search(**options):
    return sf.minimize(bowl, BOX, shape(offset=1.0), **PSO, **options)


def interrupt(*arguments):
    raise KeyboardInterrupt


@pytest.mark.parametrize("watcher", ["checkpoint", "progress"])
@pytest.mark.parametrize(("rule", "value"), [("max_time", 0.01), ("callback", lambda result: True)])
def test_the_reason_outlasts_the_last_save_and_the_last_bar(watcher, rule, value, tmp_path, monkeypatch):
    monkeypatch.setattr(progress.sys, "stderr", open(tmp_path / "terminal", "w"))  # noqa: SIM115
    monkeypatch.setitem(progress.sys.modules, "ipykernel", None)
    with progress.sys.stderr:
        result = search(max_iters=10**12, **{rule: value, watcher: watcher == "progress" or tmp_path / "state"})
    assert (result.status, result.runs.status[0]) == (rule, rule)


@pytest.mark.parametrize("launched", [False, True])
def test_ctrl_c_in_a_first_launch_invents_no_value(launched, monkeypatch):
    search(max_iters=1)
    advance = Swarms.advance
    monkeypatch.setattr(Swarms, "advance", lambda *arguments: interrupt(launched and advance(*arguments)))
    with pytest.raises(KeyboardInterrupt) as caught:
        search(max_iters=10**12)
    result = caught.value.result
    assert (result.status, result.success, result.nfev > 0) == ("interrupted", launched, launched)
    assert result.fun >= 1 if launched else np.isnan(result.fun)


def test_ctrl_c_has_a_result_before_and_after_the_search(monkeypatch):
    for module, stage, success in ((solve.final_point, "check_result", True), (solve, "set_up", None)):
        monkeypatch.setattr(module, stage, interrupt)
        with pytest.raises(KeyboardInterrupt) as caught:
            search(max_iters=1)
        assert (caught.value.result and caught.value.result.success) is success


def test_searches_that_pause_for_a_callback_do_not_lengthen_the_slices_of_later_ones(monkeypatch):
    monkeypatch.setattr(runner, "_step_times", runner.WeakKeyDictionary())
    for _ in range(4):
        search(max_iters=3, callback=lambda result: False, callback_every=1)
    asked, advance = [], Swarms.advance
    monkeypatch.setattr(Swarms, "advance", lambda swarms, steps: asked.append(steps) or advance(swarms, 1))
    search(max_iters=3)
    assert asked[0] < 10**7


def test_many_runs_of_a_costly_objective_take_their_steps_in_chunks():
    def size(points):
        t = np.linspace(0, 1, points)
        settings = parse_settings({"runs": 4096, **PSO})
        problem = parse_problem(lambda x: np.sum(np.sin(x[0] * t)), BOX, (), settings)
        return runner.chunk_size(prepare(problem, settings, True))

    assert size(1_000_000) < 512 < 4096 <= size(10)


def test_no_chunk_starts_long_after_the_time_limit_and_a_resume_takes_them_up(monkeypatch, tmp_path):
    options = {"runs": 5, "chunk_size": 1, "max_iters": 1, "max_time": 100, "checkpoint": tmp_path / "state"}
    search(max_iters=1, runs=5)
    clock = [0]
    with monkeypatch.context() as patch:
        patch.setattr(runner, "time", types.SimpleNamespace(monotonic=lambda: clock[0]))
        late = search(callback=lambda result: clock.insert(0, clock[0] + 60), callback_every=1, **options)
    assert (late.status, late.runs.nfev.tolist()) == ("max_time", [40, 40, 0, 0, 0])
    assert search(**options).runs.nfev.tolist() == [40] * 5


def test_a_timeout_that_is_not_reached_changes_nothing():
    assert search(timeout=1e6, runs=3, chunk_size=1) == search(runs=3)


@pytest.mark.parametrize("options", [{}, {"evaluate": "python"}, {"workers": ThreadPoolExecutor(1)}])
def test_a_timeout_ends_the_search_and_a_checkpoint_takes_it_further(options, tmp_path):
    options = {"runs": 6, "chunk_size": 2, "max_iters": 5, **options}
    stopped = search(timeout=1e-9, checkpoint=tmp_path / "c.npz", **options)
    assert (stopped.status, stopped.converged, stopped.success) == ("max_time", False, True)
    assert stopped.runs.nfev[-1] == 0
    assert search(timeout=1e6, checkpoint=tmp_path / "c.npz", **options) == search(**options)


def test_a_timeout_ends_ask_and_tell():
    optimizer = sf.Optimizer(BOX, timeout=1e-9, **PSO)
    optimizer.tell(optimizer.ask().sum(axis=1))
    assert (optimizer.done, optimizer.result.status) == (True, "max_time")


@pytest.mark.parametrize("kind", [RuntimeError, StopIteration])
def test_an_exception_carries_the_best_so_far(kind):
    values = []

    def simulator(x):
        if len(values) == 50:
            raise kind("the mesh failed")
        values.append(-len(values))
        return values[-1]

    with pytest.raises(kind, match="mesh") as caught:
        sf.minimize(simulator, BOX, evaluate="python", **PSO)
    result = caught.value.result
    assert (result.fun, result.nfev, result.status) == (-49, 50, "interrupted")


def test_an_exception_keeps_a_result_of_its_own():
    class SolverError(Exception):
        result = "the solver's log"

    def simulator(x):
        raise SolverError

    with pytest.raises(SolverError) as caught:
        sf.minimize(simulator, BOX, evaluate="python", **PSO)
    assert caught.value.result == "the solver's log"


def test_a_bad_return_value_is_an_error_without_a_warning_about_speed(recwarn):
    with pytest.raises(ValueError, match="returned 2 values"):
        sf.minimize(lambda x: np.array([x[0], 1 - x[0]]), BOX, **PSO)
    assert not recwarn.list


def test_agreement_on_an_infeasible_point_is_not_called_converged():
    result = sf.minimize(lambda x: x @ x, [(-1, 1)] * 2, constraints=lambda x: 2 - x[0], seed=0, runs=2)
    assert (result.status, result.converged) == ("infeasible", False)
    assert result.runs.status.tolist() == ["infeasible"] * 2
