"""Fourier transforms and filters."""

import operator
from typing import Any

import numpy as np

from ...dispatch.registry import decline, traced


def _transform(a: Any, n: Any, axis: int, rows: Any, sign: int, norm: Any) -> Any:
    """A discrete Fourier transform as a matrix product."""
    a = np.moveaxis(np.asarray(a), axis, -1)
    n = a.shape[-1] if n is None else n
    used = min(n, a.shape[-1])
    turns = np.outer(np.arange(used), np.arange(rows(n))) % n
    scale = n**-0.5 if norm == "ortho" else 1 / n if (norm == "forward") == (sign < 0) else 1
    return np.moveaxis(a[..., :used] @ (np.exp(sign * 2j * np.pi / n * turns) * scale), -1, axis)


@traced(np.fft.fft, "scipy.fft.fft")
def _fft(a: Any, n: Any = None, axis: int = -1, norm: Any = None) -> Any:
    return _transform(a, n, axis, lambda n: n, -1, norm)


@traced(np.fft.rfft, "scipy.fft.rfft")
def _rfft(a: Any, n: Any = None, axis: int = -1, norm: Any = None) -> Any:
    return _transform(a, n, axis, lambda n: n // 2 + 1, -1, norm)


@traced(np.fft.ifft, "scipy.fft.ifft")
def _ifft(a: Any, n: Any = None, axis: int = -1, norm: Any = None) -> Any:
    return _transform(a, n, axis, lambda n: n, 1, norm)


@traced(np.fft.irfft, "scipy.fft.irfft")
def _irfft(a: Any, n: Any = None, *, norm: Any = None) -> Any:
    n = 2 * (np.shape(a)[-1] - 1) if n is None else n
    k = np.arange(min(np.shape(a)[-1], n // 2 + 1))
    doubled = np.where((k == 0) | (2 * k == n), 1, 2)
    return np.real(np.fft.ifft(np.asarray(a)[..., : len(k)] * doubled, n, norm=norm))


@traced(np.fft.fft2, "scipy.fft.fft2")
def _fft2(a: Any, *, norm: Any = None) -> Any:
    return np.fft.fft(np.fft.fft(a, norm=norm), axis=-2, norm=norm)


@traced(np.fft.ifft2, "scipy.fft.ifft2")
def _ifft2(a: Any, *, norm: Any = None) -> Any:
    return np.fft.ifft(np.fft.ifft(a, norm=norm), axis=-2, norm=norm)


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
        decline("a convolution of these shapes")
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
    w = np.asarray(worN) if np.ndim(worN) else decline("freqs at frequencies of its own choice")
    return w, np.polyval(np.atleast_1d(b), 1j * w) / np.polyval(np.atleast_1d(a), 1j * w)


@traced("scipy.signal.freqz")
def _freqz(b: Any, a: Any = 1, worN: Any = 512, *, fs: Any = 2 * np.pi) -> Any:
    w = np.asarray(worN, float) if np.ndim(worN) else np.arange(operator.index(worN)) * (fs / 2 / worN)
    delay = np.exp(-2j * np.pi * w / fs)
    return w, np.polyval(np.atleast_1d(b)[::-1], delay) / np.polyval(np.atleast_1d(a)[::-1], delay)
