"""NumPy's elementwise helpers, calculus and polynomials."""

from typing import Any

import numpy as np

from ...dispatch.registry import traced
from .linalg import least_squares


@traced(np.clip)
def _clip(a: Any, a_min: Any = None, a_max: Any = None, out: Any = None, *, min: Any = None, max: Any = None) -> Any:
    low, high = min if a_min is None else a_min, max if a_max is None else a_max
    a = np.maximum(a, a if low is None else low)
    return np.minimum(a, a if high is None else high, out=out)


@traced(np.round, np.around)
def _round(a: Any, decimals: int = 0) -> Any:
    whole = np.asarray(a).dtype.kind in "bi"
    if whole and decimals >= 0:
        return np.add(a, 0)
    scale = 10.0 ** abs(decimals)
    rounded = np.rint(np.multiply(a, scale)) / scale if decimals >= 0 else np.rint(np.divide(a, scale)) * scale
    return rounded.astype(int) if whole else rounded


@traced(np.fix)
def _fix(x: Any) -> Any:
    return np.trunc(x)


@traced(np.divmod)
def _divmod(a: Any, b: Any) -> Any:
    return np.floor_divide(a, b), np.remainder(a, b)


@traced(np.modf)
def _modf(x: Any) -> Any:
    return np.where(np.isinf(x), 0.0, x - np.trunc(x)), np.trunc(x)


@traced(np.sinc)
def _sinc(x: Any) -> Any:
    angle = np.pi * np.where(np.equal(x, 0), 1e-20, x)
    return np.sin(angle) / angle


@traced(np.angle)
def _angle(z: Any, deg: bool = False) -> Any:
    return np.arctan2(np.imag(z), np.real(z)) * (180 / np.pi if deg else 1)


@traced(np.emath.sqrt)
def _complex_sqrt(x: Any) -> Any:
    return np.sqrt(np.asarray(x, complex))


@traced(np.nan_to_num)
def _nan_to_num(x: Any, *, nan: Any = 0.0, posinf: Any = None, neginf: Any = None) -> Any:
    largest = 1.7976931348623157e308
    x = np.where(np.equal(x, np.inf), largest if posinf is None else posinf, x)
    return np.where(np.isnan(x), nan, np.where(x == -np.inf, -largest if neginf is None else neginf, x))


@traced(np.isclose)
def _isclose(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8) -> Any:
    return ((np.abs(np.subtract(a, b)) <= atol + rtol * np.abs(b)) & np.isfinite(b)) | np.equal(a, b)


@traced(np.allclose)
def _allclose(*args: Any, **options: Any) -> bool:
    return bool(np.all(np.isclose(*args, **options)))


@traced(np.array_equal)
def _array_equal(a1: Any, a2: Any) -> bool:
    return np.shape(a1) == np.shape(a2) and bool(np.all(np.equal(a1, a2)))


@traced(np.select)
def _select(condlist: Any, choicelist: Any, default: Any = 0) -> Any:
    result = default
    for condition, choice in reversed(list(zip(condlist, choicelist, strict=True))):
        result = np.where(condition, choice, result)
    return result


@traced(np.choose)
def _choose(a: Any, choices: Any) -> Any:
    if np.any((a < 0) | (a >= len(choices))):
        raise ValueError
    return np.select([a == k for k in range(len(choices))], choices)


@traced(np.piecewise, folds=False)
def _piecewise(x: Any, condlist: Any, funclist: Any) -> Any:
    x = np.asarray(x)
    conditions = list(condlist) if isinstance(condlist, (list, tuple)) else [condlist]
    if len(funclist) > len(conditions):
        conditions.append(~np.any(conditions, axis=0))
    flat = np.ravel(x)
    result = np.zeros_like(flat)
    for condition, piece in zip(conditions, funclist, strict=True):
        chosen = np.ravel(condition)
        result[chosen] = piece(flat[chosen]) if callable(piece) else piece
    return result.reshape(x.shape)


@traced(np.linspace)
def _linspace(start: Any, stop: Any, num: int = 50, endpoint: bool = True, retstep: bool = False) -> Any:
    step = np.subtract(stop, start) / max(num - 1 if endpoint else num, 1)
    counts = np.arange(num).reshape((num,) + (1,) * np.ndim(step))
    points = counts * step + start
    points = np.where(counts == num - 1, stop, points) if endpoint and num > 1 else points
    return (points, step) if retstep else points


@traced(np.logspace)
def _logspace(start: Any, stop: Any, num: int = 50, endpoint: bool = True, base: Any = 10.0) -> Any:
    return base ** np.linspace(start, stop, num, endpoint)


@traced(np.geomspace)
def _geomspace(start: Any, stop: Any, num: int = 50, endpoint: bool = True) -> Any:
    return start * np.divide(stop, start) ** np.linspace(0, 1, num, endpoint)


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
    slopes = [
        np.swapaxes(_slope(np.swapaxes(f, k, -1), h, edge_order), k, -1) for k, h in zip(axes, steps, strict=True)
    ]
    return slopes[0] if len(slopes) == 1 else tuple(slopes)


def _slope(f: Any, spacing: Any, edge_order: int) -> Any:
    if np.ndim(spacing):
        gaps = np.diff(spacing)
        sided = np.diff(f) / gaps
        inner = (sided[..., :-1] * gaps[1:] + sided[..., 1:] * gaps[:-1]) / (gaps[1:] + gaps[:-1])
    else:
        sided, inner = np.diff(f) / spacing, (f[..., 2:] - f[..., :-2]) / (2 * spacing)
    first, last = sided[..., :1], sided[..., -1:]
    if edge_order == 2:  # a parabola's slope is linear, and at an interval's middle it is the chord's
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
def _unwrap(p: Any, *, period: Any = 2 * np.pi) -> Any:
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


@traced(np.polyval)
def polyval(p: Any, x: Any) -> Any:
    x = np.asarray(x)
    value = np.zeros_like(x)
    for coefficient in p:
        value = value * x + coefficient
    return value


@traced(np.polynomial.polynomial.polyval)
def _power_series(x: Any, c: Any) -> Any:
    return np.polyval(c[::-1], x)


@traced(np.polynomial.chebyshev.chebval)
def _chebyshev_series(x: Any, c: Any) -> Any:
    x = np.asarray(x)
    near = far = np.zeros_like(x)
    for coefficient in c[:0:-1]:
        near, far = coefficient + 2 * x * near - far, near
    return c[0] + x * near - far


@traced(np.polynomial.legendre.legval)
def _legendre_series(x: Any, c: Any) -> Any:
    x = np.asarray(x)
    near = far = np.zeros_like(x)
    for k in range(len(c) - 1, -1, -1):
        near, far = c[k] + (2 * k + 1) / (k + 1) * x * near - (k + 1) / (k + 2) * far, near
    return near


@traced(np.polyder)
def _polyder(p: Any, m: int = 1) -> Any:
    p = np.asarray(p)
    for _ in range(m):
        p = p[:-1] * np.arange(len(p) - 1, 0, -1)
    return p


@traced(np.polyadd)
def _polyadd(a1: Any, a2: Any) -> Any:
    n = max(len(a1), len(a2))
    return np.pad(a1, (n - len(a1), 0)) + np.pad(a2, (n - len(a2), 0))


@traced(np.vander)
def _vander(x: Any, N: Any = None, increasing: bool = False) -> Any:
    n = len(x) if N is None else N
    return np.stack([np.asarray(x) ** (k if increasing else n - 1 - k) for k in range(n)], 1)


@traced(np.polyfit)
def _polyfit(x: Any, y: Any, deg: int, *, w: Any = None) -> Any:
    powers = np.vander(x, deg + 1)
    if w is not None:
        powers, y = (powers.T * w).T, (np.transpose(y) * w).T
    sizes = np.linalg.norm(powers, axis=0)  # the rank is judged after scaling
    return (least_squares(powers / sizes, y, None)[0].T / sizes).T


@traced(np.apply_along_axis, folds=False)
def _apply_along_axis(func1d: Any, axis: int, arr: Any, *args: Any) -> Any:
    moved = np.moveaxis(arr, axis, -1)
    results = np.array([func1d(row, *args) for row in moved.reshape(-1, moved.shape[-1])])
    results = results.reshape(moved.shape[:-1] + results.shape[1:])
    return np.moveaxis(results, -1, axis) if results.ndim == moved.ndim else results


def vectorized(function: Any, dtype: Any, *args: Any) -> Any:
    """A call of `np.vectorize(function)`."""
    arrays = np.broadcast_arrays(*args)
    values = [function(*items) for items in zip(*[array.ravel().tolist() for array in arrays], strict=True)]
    return np.array(values, dtype).reshape(arrays[0].shape)


@traced(np.fromfunction, folds=False)
def _fromfunction(function: Any, shape: Any, *, dtype: Any = float) -> Any:
    return function(*np.indices(shape, dtype))


@traced(np.ndenumerate, folds=False)
def _ndenumerate(arr: Any) -> Any:
    return zip(np.ndindex(np.shape(arr)), np.ravel(arr), strict=True)


def periodic_interp(x: Any, xp: Any, fp: Any, period: Any) -> Any:
    period = abs(period)
    order = np.argsort(np.mod(xp, period))
    knots, heights = np.mod(xp, period)[order], np.asarray(fp)[order]
    knots = np.concatenate([knots[-1:] - period, knots, knots[:1] + period])
    return np.interp(np.mod(x, period), knots, np.concatenate([heights[-1:], heights, heights[:1]]))


@traced(np.polyint)
def _polyint(p: Any) -> Any:
    return np.append(np.divide(p, np.arange(len(p), 0, -1)), 0)


@traced(np.extract)
def _extract(condition: Any, arr: Any) -> Any:
    return np.ravel(arr)[np.ravel(condition) != 0]


@traced(np.isposinf)
def _isposinf(x: Any) -> Any:
    return np.equal(x, np.inf)


@traced(np.isneginf)
def _isneginf(x: Any) -> Any:
    return np.equal(x, -np.inf)
