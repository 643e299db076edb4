"""The host calls the model of a long curve on pieces of it, but only where that gives the same."""

import gc
import tracemalloc

import numpy as np
import pytest

import swarmfuse as sf
from swarmfuse._compiler import cache

T = np.linspace(0, 4, 200_001)
NOISE = np.random.default_rng(0).normal(0, 0.1, T.size)
BOX = [(0, 10), (0, 5)]


def decay(t, a, k):
    return a * np.exp(-k * t)


def centred(t, a, k):
    return a * np.exp(-k * (t - t.mean()))


def with_own_data(t, a, k):
    return a * np.exp(-k * (t + T) / 2)


@pytest.mark.parametrize("model", [decay, centred, with_own_data])
def test_the_loss_is_that_of_the_whole_curve(model):
    y = model(T, 3, 0.7) + NOISE
    found = sf.fit(model, T, y, BOX, seed=0, device="cpu", evaluate="compiled")
    assert found.converged
    np.testing.assert_allclose(found.x, [3, 0.7], atol=0.01)
    np.testing.assert_allclose(found.fun, np.sum((model(T, *found.x) - y) ** 2), rtol=1e-12)


def test_a_model_that_keeps_its_first_xdata_gets_all_of_them():
    kept = []

    def remembering(t, a):
        if not kept:
            kept.append(np.exp(-t))
        return a * kept[0]

    found = sf.fit(remembering, T, 3 * np.exp(-T), [(0, 10)], seed=0, device="cpu", max_evals=320)
    np.testing.assert_allclose(found.x, [3])


@pytest.mark.filterwarnings("error")
def test_complex_xdata_keep_their_imaginary_parts():
    s = 1j * T
    found = sf.fit(lambda s, gain, lag: gain / (1 + lag * s), s, 3 / (1 + 0.7 * s) + NOISE, BOX, seed=0, device="cpu")
    np.testing.assert_allclose(found.x, [3, 0.7], atol=0.01)


@pytest.mark.parametrize("cut", [np.s_[:, None], np.s_[1:], np.s_[:1]])
def test_a_wrong_shape_is_refused(cut):
    with pytest.raises(ValueError, match="the model returned shape"):
        sf.fit(lambda t, a, k: decay(t, a, k)[cut], T, NOISE, BOX)


def test_a_fit_needs_few_copies_of_its_data_and_one_trace(monkeypatch):
    t = np.linspace(0, 4, 2_000_000)
    y = decay(t, 3, 0.7) + np.resize(NOISE, t.size)
    sf.fit(decay, T, decay(T, 3, 0.7) + NOISE, BOX, seed=0, device="cpu")  # which loads the compiler
    monkeypatch.setattr(cache, "MAX_BYTES", t.nbytes)
    gc.collect()
    tracemalloc.start()
    try:
        first = sf.fit(decay, t, y, BOX, seed=0, device="cpu")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 3 * (t.nbytes + y.nbytes)
    monkeypatch.setattr(cache, "trace", None)
    assert sf.fit(decay, t, y, BOX, seed=0, device="cpu").fun == first.fun


def test_data_that_change_in_place_are_read_again():
    t, y = T.copy(), decay(T, 3, 0.7) + NOISE
    for rate in (0.7, 0.35, 0.175):
        np.testing.assert_allclose(sf.fit(decay, t, y, BOX, seed=0, device="cpu").x, [3, rate], atol=0.01)
        t *= 2
