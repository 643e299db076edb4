"""`scipy.signal`."""

import operator
from typing import Any

import numpy as np

from ...dispatch.registry import fall_back, traced
from .linear_maps import handle_as_linear


@traced("scipy.signal.convolve", "scipy.signal.fftconvolve")
def _convolve(in1: Any, in2: Any, mode: Any = "full") -> Any:
    if np.ndim(in1) > 1:
        return _convolve2d(in1, in2, mode)
    if mode == "same" and len(in2) > len(in1):
        return np.convolve(in1, in2)[(len(in2) - 1) // 2 :][: len(in1)]
    return np.convolve(in1, in2, mode)


@traced("scipy.signal.convolve2d")
def _convolve2d(in1: Any, in2: Any, mode: Any = "full") -> Any:
    image, kernel = np.asarray(in1), np.asarray(in2)
    if image.ndim != 2 or (mode == "valid" and np.any(np.less(image.shape, kernel.shape))):
        fall_back("a convolution of these shapes")
    widths = [{"full": (m - 1, m - 1), "same": (m // 2, (m - 1) // 2), "valid": (0, 0)}[mode] for m in kernel.shape]
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(image, widths), kernel.shape)
    return np.sum(windows * kernel[::-1, ::-1], (-2, -1))


@traced("scipy.signal.correlate")
def _correlate(in1: Any, in2: Any, mode: Any = "full") -> Any:
    return _convolve(in1, np.conj(np.flip(in2)), mode)


@traced("scipy.signal.lfilter")
def _lfilter(b: Any, a: Any, x: Any, axis: int = -1) -> Any:
    if np.ndim(x) > 1:
        return np.apply_along_axis(lambda line: _lfilter(b, a, line), axis, x)
    b, a = np.atleast_1d(b), np.atleast_1d(a)
    driven = np.convolve(x, b)[: len(x)] / a[0]
    if len(a) == 1:
        return driven
    feedback, recent, y = a[1:] / a[0], np.zeros(len(a) - 1, driven.dtype), np.zeros(len(x), driven.dtype)
    for k in range(len(x)):
        y[k] = driven[k] - feedback @ recent
        recent = np.append(y[k], recent[:-1])
    return y


@traced("scipy.signal.freqs")
def _freqs(b: Any, a: Any, worN: Any = 200) -> Any:
    w = np.asarray(worN) if np.ndim(worN) else fall_back("freqs at frequencies of its own choice")
    return w, np.polyval(np.atleast_1d(b), 1j * w) / np.polyval(np.atleast_1d(a), 1j * w)


@traced("scipy.signal.freqz")
def _freqz(b: Any, a: Any = 1, worN: Any = 512, *, fs: Any = 2 * np.pi) -> Any:
    w = np.asarray(worN, float) if np.ndim(worN) else np.arange(operator.index(worN)) * (fs / 2 / worN)
    delay = np.exp(-2j * np.pi * w / fs)
    return w, np.polyval(np.atleast_1d(b)[::-1], delay) / np.polyval(np.atleast_1d(a)[::-1], delay)


for _name in ("savgol_filter", "detrend", "hilbert"):
    handle_as_linear(f"scipy.signal.{_name}")
handle_as_linear("scipy.signal.sosfilt", 1)
handle_as_linear("scipy.signal.sosfiltfilt", 1)
handle_as_linear("scipy.signal.filtfilt", 2)
