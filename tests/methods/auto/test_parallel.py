"""Restarts side by side on a CPU. The searches widen at once here, so that they can be short."""

from dataclasses import dataclass, replace

import numpy as np
import pytest

import swarmfuse as sf
from swarmfuse._engine.checkpoint.checkpoint import read_checkpoint
from swarmfuse._methods.auto.auto import Auto
from swarmfuse.functions import rastrigin

BOUNDS = rastrigin.bounds(10)


@dataclass(frozen=True)
class Hasty(Auto):
    def scheme(self, task):
        scheme = super().scheme(task)
        hurried = {"parallel_from": 0.0, "parallel_interval": 2, "parallel_least_work": 10_000.0}
        return replace(scheme, options={**scheme.options, **hurried})


def search(fun=rastrigin, **options):
    return sf.minimize(fun, BOUNDS, **{"method": Hasty(), "seed": 0, "device": "cpu", **options})


def facts(result):
    return result.x.tolist(), result.fun, result.nfev, result.nit, result.agreed, result.status


def swarms_in(path, field):
    return read_checkpoint(path)[1][f"head.{field}"][0]


def test_a_long_search_uses_many_swarms_and_a_short_one_only_the_first(tmp_path):
    search(max_evals=500_000, checkpoint=tmp_path / "long.npz")
    search(max_evals=5000, method="auto", checkpoint=tmp_path / "short.npz")
    assert np.count_nonzero(swarms_in(tmp_path / "long.npz", "evals") > 10_000) >= 6
    assert np.count_nonzero(swarms_in(tmp_path / "short.npz", "evals")) == 1


def test_the_result_depends_on_neither_threads_nor_slices(monkeypatch):
    monkeypatch.setenv("SWARMFUSE_THREADS", "1")
    alone = search(history=True)
    monkeypatch.setenv("SWARMFUSE_THREADS", "5")
    together = search(history=True)
    watched = search(callback=lambda result: None, callback_every=7)
    assert facts(alone) == facts(together) == facts(watched)
    assert np.array_equal(alone.history, together.history)
    assert (alone.status, alone.fun) == ("converged", pytest.approx(0, abs=1e-9))
    assert alone.agreed >= 4


def test_both_drivers_give_the_same_bits():
    assert facts(search(max_evals=60_000, driver="staged")) == facts(search(max_evals=60_000, driver="fused"))


@pytest.mark.parametrize("budget", [300, 2001, 33_333, 250_007])
def test_the_swarms_spend_a_budget_exactly(budget):
    result = search(max_evals=budget, history=True)
    assert (result.nfev, result.status) == (budget, "max_evals")
    assert result.history[-1].tolist() == [budget, pytest.approx(result.fun)]
    assert (np.diff(result.history[:, 0]) >= 0).all()
    assert result.fun == pytest.approx(rastrigin(result.x), abs=1e-9)


def test_the_history_counts_the_evaluations_of_all_swarms():
    seen = []
    result = search(max_evals=200_000, history=True, callback=lambda r: seen.append((r.nfev, r.fun)), callback_every=1)
    counts, values = np.transpose(seen)
    for evals, value in result.history[result.history[:, 1] > 0.5]:
        assert evals == pytest.approx(counts[np.argmax(values <= value)], rel=0.1, abs=16 * 2 * 4 * 256)


def test_a_stopped_search_resumes_to_the_same_bits(tmp_path):
    path = tmp_path / "search.npz"
    stopped = search(checkpoint=path, callback=lambda result: result.nfev > 100_000, callback_every=5)
    assert stopped.status == "callback"
    assert np.count_nonzero(swarms_in(path, "evals")) > 1
    assert facts(search(checkpoint=path)) == facts(search())


def test_a_larger_budget_goes_on(tmp_path):
    path = tmp_path / "search.npz"
    first = search(max_evals=9000, checkpoint=path)
    second = search(max_evals=400_000, checkpoint=path)
    assert (first.nfev, second.nfev) == (9000, 400_000)
    assert second.fun < 1e-9 < first.fun


def test_a_target_and_a_stall_end_all_swarms():
    assert search(target=1e-3).status == "target"
    stalled = search(stall=300, max_evals=10**8)
    assert stalled.status == "stall"
    assert stalled.nfev < 10**7


def test_an_inherited_incumbent_is_no_agreement():
    """Only a start at `x0` finds this narrow well. Sixteen swarms then hold its bottom, but one restart found it."""

    def well(x):
        return np.sum((x - 1) ** 2) - 100 * np.exp(-1e4 * np.sum((x + 2) ** 2))

    result = search(well, x0=np.full(10, -2.0), max_evals=300_000)
    assert result.fun == pytest.approx(-10, abs=1e-3)
    assert 1 <= result.agreed <= 2  # the first descent and the first CMA-ES begin there
