"""Differences, gradients, the trapezoidal rule and convolutions."""

from typing import Any

import numpy as np

from ...dispatch.registry import traced


@traced(np.diff)
def _diff(a: Any, n: int = 1, axis: int = -1, prepend: Any = None, append: Any = None) -> Any:
    a = np.asarray(a)
    a = a if a.ndim == 1 else np.swapaxes(a, axis, 0)
    if prepend is not None or append is not None:
        ends = [[] if end is None else [_edge(end, a, axis)] for end in (prepend, append)]
        a = np.concatenate([*ends[0], a, *ends[1]])
    for _ in range(n):
        a = a[1:] != a[:-1] if a.dtype == bool else a[1:] - a[:-1]
    return a if a.ndim == 1 else np.swapaxes(a, axis, 0)


def _edge(end: Any, a: Any, axis: int) -> Any:
    return np.swapaxes(end, axis, 0) if np.ndim(end) else np.full((1, *a.shape[1:]), end)


@traced(np.ediff1d)
def _ediff1d(ary: Any) -> Any:
    return np.diff(np.ravel(ary))


@traced(np.gradient)
def _gradient(f: Any, *spacings: Any, axis: Any = None, edge_order: int = 1) -> Any:
    f = np.asarray(f)
    axes = list(range(f.ndim)) if axis is None else list(axis) if isinstance(axis, tuple) else [axis]
    steps = spacings if len(spacings) == len(axes) else (spacings or (1.0,)) * len(axes)
    derivatives = [
        np.swapaxes(_derivative(np.swapaxes(f, k, -1), h, edge_order), k, -1) for k, h in zip(axes, steps, strict=True)
    ]
    return derivatives[0] if len(derivatives) == 1 else tuple(derivatives)


def _derivative(f: Any, spacing: Any, edge_order: int) -> Any:
    if np.ndim(spacing):
        gaps = np.diff(spacing)
        sided = np.diff(f) / gaps
        inner = (sided[..., :-1] * gaps[1:] + sided[..., 1:] * gaps[:-1]) / (gaps[1:] + gaps[:-1])
    else:
        sided, inner = np.diff(f) / spacing, (f[..., 2:] - f[..., :-2]) / (2 * spacing)
    first, last = sided[..., :1], sided[..., -1:]
    if edge_order == 2:  # a parabola's derivative is linear, and at an interval's middle it is the chord's
        first, last = 2 * first - inner[..., :1], 2 * last - inner[..., -1:]
    return np.concatenate([first, inner, last], -1)


def trapezoids(y: Any, x: Any, dx: Any, axis: int) -> Any:
    """The area of each interval, along the last axis."""
    y = np.asarray(y)
    if y.ndim == 1:
        return (dx if x is None else np.diff(x)) * (y[1:] + y[:-1]) / 2
    y = np.moveaxis(y, axis, -1)
    widths = dx if x is None else np.diff(np.moveaxis(x, axis, -1) if np.ndim(x) > 1 else x)
    return widths * (y[..., 1:] + y[..., :-1]) / 2


@traced(np.trapezoid, vars(np).get("trapz"))
def trapezoid(y: Any, x: Any = None, dx: Any = 1.0, axis: int = -1) -> Any:
    return np.sum(trapezoids(y, x, dx, axis), -1)


@traced(np.unwrap)
def unwrap(p: Any, *, period: Any = 2 * np.pi) -> Any:
    steps = np.diff(p)
    wrapped = (steps + period / 2) % period - period / 2
    wrapped = np.where((wrapped == -period / 2) & (steps > 0), period / 2, wrapped)
    fixes = np.cumsum(np.where(np.abs(steps) < period / 2, 0, wrapped - steps), -1)
    return np.concatenate([p[..., :1], p[..., 1:] + fixes], -1)


@traced(np.convolve, np.polymul)
def convolve(a: Any, v: Any, mode: str = "full") -> Any:
    a, v = np.atleast_1d(a), np.atleast_1d(v)
    if len(v) > len(a):
        a, v = v, a
    m = len(v)
    before = {"full": m - 1, "same": m // 2, "valid": 0}[mode]
    after = {"full": m - 1, "same": (m - 1) // 2, "valid": 0}[mode]
    return np.lib.stride_tricks.sliding_window_view(np.pad(a, (before, after)) if before else a, m) @ v[::-1]


@traced(np.correlate)
def _correlate(a: Any, v: Any, mode: Any = "valid") -> Any:
    if len(v) > len(a):
        return np.conj(np.correlate(v, a, mode))[::-1]
    return np.convolve(a, np.conj(v)[::-1], mode)
