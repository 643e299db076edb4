"""A lone fit takes on more particles when its starts disagree, by the CPU's rule or by the GPU's."""

from dataclasses import replace

import numpy as np

import swarmfuse as sf
from swarmfuse._engine.plan import prepare

T = np.linspace(0, 10, 500)
BOX = [(0.1, 5), (0, 30)]


def tone(t, a, w):
    return a * np.sin(w * t)


Y = tone(T, 2, 7) + np.random.default_rng(0).normal(0, 0.1, T.size)


def with_task(monkeypatch, **changes):
    describe = prepare._describe
    monkeypatch.setattr(prepare, "_describe", lambda *given: replace(describe(*given), **changes))


def widths(bounds=BOX, y=Y, **options):
    """The result, and the number of points in each step but the first."""
    counts = []
    found = sf.fit(tone, T, y, bounds, seed=0, callback=lambda r: counts.append(r.nfev), callback_every=1, **options)
    return found, np.diff(counts)


def test_it_widens_for_fewer_steps_at_little_cost(monkeypatch, quick_device):
    wide, steps = widths(device=quick_device)
    assert wide.converged
    np.testing.assert_allclose(wide.x, [2, 7], atol=0.02)
    assert steps.max() >= 128
    assert (np.diff(steps) >= 0).all()
    with_task(monkeypatch, may_widen=False)
    narrow, steps = widths(device=quick_device)
    assert set(steps) == {32}
    assert wide.nit < narrow.nit / 2
    assert quick_device != "cpu" or wide.nfev < 1.2 * narrow.nfev


def test_starts_that_agree_do_not_widen_it_on_a_cpu():
    found, steps = widths([(0.1, 5), (6.9, 7.1)], device="cpu")
    assert found.converged
    assert steps.max() <= 40


def test_any_number_of_threads_and_a_checkpoint_give_the_same_bits(monkeypatch, tmp_path):
    def fitted(threads, **options):
        monkeypatch.setenv("SWARMFUSE_THREADS", str(threads))
        return sf.fit(tone, T, Y, BOX, seed=1, device="cpu", **options)

    alone = fitted(1)
    stopped = fitted(2, checkpoint=tmp_path / "fit", callback=lambda r: r.nit >= 30, callback_every=1)
    assert 31 * 32 < stopped.nfev < alone.nfev
    for other in (fitted(3), fitted(2, checkpoint=tmp_path / "fit")):
        assert (other.x.tolist(), other.nfev, other.agreed) == (alone.x.tolist(), alone.nfev, alone.agreed)


def test_on_a_gpu_fast_descents_do_not_outvote_slow_ones(monkeypatch):
    """Most starts end at once in the worse minimum. One in 25 follows a long, winding valley to the better."""

    def valley(t, a, b, c):
        residuals = np.where(c < 0.92, [a - 5, b, c, 1], [1000 * (b - np.sin(5 * a)), 100 * a, 1e3 * (c - 0.96), 0])
        return residuals @ (t == np.arange(4)[:, None])

    with_task(monkeypatch, side_by_side=1056, cost=1e4)
    for seed in range(12):
        found = sf.fit(valley, np.arange(4.0), np.zeros(4), [(0, 10), (-2, 2), (-1, 1)], seed=seed, device="cpu")
        assert found.fun < 0.5
