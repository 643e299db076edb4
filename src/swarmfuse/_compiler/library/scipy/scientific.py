"""SciPy's distances, quadrature rules and linear algebra, and the calls of its interpolators."""

import math
from typing import Any

import numpy as np

from ...dispatch.registry import decline, traced
from ...values.state import Poison
from ..numpy import linalg, numeric

WIDEST = 24
"""The largest banded system that is solved as a dense one."""
_NO_MISFIT = (Poison("the residues of SciPy's lstsq are used", "Compute them from the solution"),)

for _name in ("det", "inv", "norm", "eigvalsh"):
    traced(f"scipy.linalg.{_name}")(getattr(linalg, _name))
traced("scipy.integrate.trapezoid")(numeric.trapezoid)


@traced("scipy.special.logsumexp")
def logsumexp(a: Any, axis: Any = None, b: Any = None, keepdims: bool = False) -> Any:
    top = np.max(a, axis, keepdims=axis is not None)
    top = np.where(np.isfinite(top), top, 0)
    terms = np.exp(a - top)
    total = np.log(np.sum(terms if b is None else b * terms, axis, keepdims=keepdims))
    return total + (top if keepdims or axis is None else np.squeeze(top, axis))


@traced("scipy.special.softmax")
def _softmax(x: Any, axis: Any = None) -> Any:
    terms = np.exp(x - np.max(x, axis, keepdims=True))
    return terms / np.sum(terms, axis, keepdims=True)


@traced("scipy.special.log_softmax")
def _log_softmax(x: Any, axis: Any = None) -> Any:
    return x - logsumexp(x, axis, keepdims=True)


@traced("scipy.special.eval_legendre")
def _eval_legendre(n: int, x: Any) -> Any:
    return np.polynomial.legendre.legval(x, [0] * n + [1])


@traced("scipy.optimize.rosen")
def _rosen(x: Any) -> Any:
    x = np.asarray(x)
    return np.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2, 0)


def _distance(u: Any, v: Any, metric: str, p: Any = 2) -> Any:
    if metric == "sqeuclidean":
        return np.sum((u - v) ** 2, -1)
    if metric == "cosine":
        return 1 - np.sum(u * v, -1) / np.sqrt(np.sum(u * u, -1) * np.sum(v * v, -1))
    return np.linalg.norm(u - v, {"euclidean": 2, "cityblock": 1, "chebyshev": np.inf, "minkowski": p}[metric], -1)


def _between(metric: str) -> Any:
    return lambda u, v: _distance(np.asarray(u), np.asarray(v), metric)


for _name in ("euclidean", "sqeuclidean", "cityblock", "chebyshev", "cosine"):
    traced(f"scipy.spatial.distance.{_name}")(_between(_name))


@traced("scipy.spatial.distance.cdist")
def _cdist(XA: Any, XB: Any, metric: str = "euclidean", *, p: Any = 2) -> Any:
    return _distance(np.asarray(XA, float)[:, None], np.asarray(XB)[None], metric, p)


@traced("scipy.spatial.distance_matrix")
def _distance_matrix(x: Any, y: Any, p: Any = 2) -> Any:
    return _cdist(x, y, "minkowski", p=p)


@traced("scipy.spatial.distance.pdist")
def _pdist(X: Any, metric: str = "euclidean", *, p: Any = 2) -> Any:
    points = np.asarray(X, float)
    i, j = np.triu_indices(len(points), 1)
    return _distance(points[i], points[j], metric, p)


@traced("scipy.spatial.distance.squareform")
def _squareform(X: Any) -> Any:
    if np.ndim(X) == 2:
        return X[np.triu_indices(len(X), 1)]
    n = int(np.ceil(np.sqrt(2 * len(X))))
    places = np.zeros((n, n), int)
    places[np.triu_indices(n, 1)] = np.arange(1, len(X) + 1)
    return np.append(0, X)[places + places.T]


@traced("scipy.integrate.cumulative_trapezoid")
def _cumulative_trapezoid(y: Any, x: Any = None, dx: Any = 1.0, axis: int = -1, initial: Any = None) -> Any:
    areas = np.cumsum(numeric.trapezoids(y, x, dx, axis), -1)
    if initial is not None:
        areas = np.concatenate([np.zeros((*areas.shape[:-1], 1)), areas], -1)
    return np.moveaxis(areas, -1, axis)


@traced("scipy.integrate.simpson")
def _simpson(y: Any, x: Any = None, *, dx: Any = 1.0, axis: int = -1) -> Any:
    y = np.moveaxis(np.asarray(y), axis, -1)
    n = y.shape[-1]
    h = np.full(n - 1, dx) if x is None else np.diff(np.reshape(x, n))
    if n == 2:
        return h[0] * (y[..., 0] + y[..., 1]) / 2
    last = n - 1 - (n + 1) % 2
    a, b = h[0:last:2], h[1:last:2]
    weighted = y[..., 0:last:2] * (2 - b / a) + y[..., 1:last:2] * (a + b) ** 2 / (a * b)
    total = np.sum((a + b) / 6 * (weighted + y[..., 2 : last + 1 : 2] * (2 - a / b)), -1)
    if n % 2:
        return total
    a, b = h[-2], h[-1]  # the odd interval, under the parabola through the last three points
    tail = y[..., -1] * (2 * b + 3 * a) / (a + b) + y[..., -2] * (b + 3 * a) / a - y[..., -3] * b * b / (a * (a + b))
    return total + b / 6 * tail


def _finite(a: Any, check: bool) -> Any:
    if check and not np.all(np.isfinite(a)):
        raise ValueError
    return np.asarray(a)


@traced("scipy.linalg.solve")
def _solve(a: Any, b: Any, lower: bool = False, *, check_finite: bool = True, assume_a: Any = None) -> Any:
    a, b = _finite(a, check_finite), _finite(b, check_finite)
    if assume_a in ("pos", "positive definite"):
        return _cho_solve(_cho_factor(a, lower, check_finite=False), b)
    if assume_a in ("sym", "symmetric"):
        return np.linalg.solve(np.tril(a) + np.tril(a, -1).T if lower else np.triu(a) + np.triu(a, 1).T, b)
    return np.linalg.solve(a, b) if assume_a in (None, "gen", "general") else decline(f"solve of kind {assume_a!r}")


@traced("scipy.linalg.lstsq")
def _lstsq(a: Any, b: Any, cond: Any = None, *, check_finite: bool = True) -> Any:
    found = linalg.lstsq(_finite(a, check_finite), _finite(b, check_finite), cond)
    return found[:1] + _NO_MISFIT + found[2:]


@traced("scipy.linalg.solve_banded")
def _solve_banded(l_and_u: Any, ab: Any, b: Any, *, check_finite: bool = True) -> Any:
    ab = _finite(ab, check_finite)
    rows, columns = np.indices((ab.shape[1],) * 2)
    band = l_and_u[1] + rows - columns
    whole = np.where((band >= 0) & (band < len(ab)), ab[np.clip(band, 0, len(ab) - 1), columns], 0)
    return np.linalg.solve(whole, _finite(b, check_finite)) if len(whole) <= WIDEST else decline("so large a band")


@traced("scipy.linalg.cholesky")
def _cholesky(a: Any, lower: bool = False, *, check_finite: bool = True) -> Any:
    a = _finite(a, check_finite)
    return np.linalg.cholesky(a) if lower else np.linalg.cholesky(a.T).T


@traced("scipy.linalg.cho_factor")
def _cho_factor(a: Any, lower: bool = False, *, check_finite: bool = True) -> Any:
    return _cholesky(a, lower, check_finite=check_finite), lower


@traced("scipy.linalg.solve_triangular")
def _solve_triangular(a: Any, b: Any, *, lower: bool = False, check_finite: bool = True) -> Any:
    a, b = np.asarray(a), np.asarray(b)
    return linalg.substitute(a[::-1, ::-1], b[::-1])[::-1] if lower else linalg.substitute(a, b)


@traced("scipy.linalg.cho_solve")
def _cho_solve(c_and_lower: Any, b: Any, *, check_finite: bool = True) -> Any:
    factor = c_and_lower[0] if c_and_lower[1] else c_and_lower[0].conj().T
    return _solve_triangular(factor.conj().T, _solve_triangular(factor, b, lower=True))


@traced("scipy.linalg.toeplitz")
def _toeplitz(c: Any) -> Any:
    steps = np.arange(len(c))
    return np.asarray(c, float)[np.abs(steps[:, None] - steps)]


@traced("scipy.linalg.expm")
def _expm(A: Any) -> Any:
    """Taylor's series of a scaled matrix, squared back up."""
    halvings = int(np.clip(np.nan_to_num(np.ceil(np.log2(np.linalg.norm(A, 1))) + 1), 0, 60))
    scaled, identity = np.asarray(A) / 2.0**halvings, np.eye(len(A))
    result = identity
    for k in range(14, 0, -1):
        result = identity + scaled @ result / k
    for _ in range(halvings):
        result = result @ result
    return result


@traced("scipy.linalg.block_diag")
def _block_diag(*arrs: Any) -> Any:
    blocks = [np.atleast_2d(block) for block in arrs]
    return np.block(
        [
            [a if i == j else np.zeros((len(a), b.shape[1]), a.dtype) for j, b in enumerate(blocks)]
            for i, a in enumerate(blocks)
        ]
    )


@traced("scipy.stats.zscore")
def _zscore(a: Any, axis: Any = 0, ddof: int = 0) -> Any:
    return (a - np.mean(a, axis, keepdims=True)) / np.std(a, axis, ddof=ddof, keepdims=True)


@traced("scipy.stats.skew")
def _skew(a: Any, axis: Any = 0) -> Any:
    return np.mean(_zscore(a, axis) ** 3, axis)


@traced("scipy.stats.kurtosis")
def _kurtosis(a: Any, axis: Any = 0, fisher: bool = True) -> Any:
    return np.mean(_zscore(a, axis) ** 4, axis) - 3 * fisher


@traced("scipy.stats.gmean")
def _gmean(a: Any, axis: Any = 0) -> Any:
    return np.exp(np.mean(np.log(a), axis))


def piecewise_polynomial(knots: Any, coefficients: Any, extrapolate: Any, x: Any, nu: int = 0) -> Any:
    """A call of `CubicSpline` or another `PPoly`."""
    x = np.asarray(x, float)
    if extrapolate == "periodic":
        x = knots[0] + (x - knots[0]) % (knots[-1] - knots[0])
    piece = np.clip(np.searchsorted(knots, x, "right") - 1, 0, len(knots) - 2)
    offset, value = x - knots[piece], 0.0
    for k in range(len(coefficients) - nu):
        value = value * offset + coefficients[k][piece] * math.perm(len(coefficients) - 1 - k, nu)
    return value if extrapolate else np.where((x < knots[0]) | (x > knots[-1]), np.nan, value)


def interpolated(knots: Any, inside: Any, outside: Any, x: Any) -> Any:
    """A call of `interp1d`. `outside` is "raise", "extrapolate" or the values below and above."""
    x = np.asarray(x, float)
    if outside == "raise" and np.any((x < knots[0]) | (x > knots[-1])):
        raise ValueError
    if isinstance(outside, str):
        return inside(x)
    return np.where(x < knots[0], outside[0], np.where(x > knots[-1], outside[1], inside(x)))


def series(evaluate: Any, polynomial: Any, x: Any) -> Any:
    """A call of one of `np.polynomial`'s classes."""
    (low, high), (left, right) = polynomial.domain, polynomial.window
    return evaluate(left + (np.asarray(x) - low) * ((right - left) / (high - low)), polynomial.coef)


def on_grid(axes: Any, values: Any, bounds_error: bool, fill: Any, xi: Any) -> Any:
    """A call of a linear `RegularGridInterpolator`."""
    if isinstance(xi, tuple) and len(xi) > 1:
        points = np.stack(np.broadcast_arrays(*xi), -1)
    else:
        points = np.asarray(xi).reshape(-1, len(axes)) if np.ndim(xi) == 1 else np.asarray(xi)
    corners: Any = [((), 1.0)]
    inside: Any = True
    for k in range(len(axes)):
        knots, x = axes[k], points[..., k]
        cell = np.clip(np.searchsorted(knots, x) - 1, 0, len(knots) - 2)
        part = (x - knots[cell]) / (knots[cell + 1] - knots[cell])
        corners = [((*at, cell + up), share * (part if up else 1 - part)) for at, share in corners for up in (0, 1)]
        inside = inside & (x >= knots[0]) & (x <= knots[-1])
    if bounds_error and not np.all(inside):
        raise ValueError
    value = sum(values[at] * share for at, share in corners)
    return value if bounds_error or fill is None else np.where(inside | np.isnan(points).any(-1), value, fill)
