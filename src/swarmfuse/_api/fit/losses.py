"""How far a model is from the data. The compiler traces these functions, and the host calls them when it cannot.

For each point they give what to differentiate, its loss, and half of that loss's first and second derivatives. So the
loss near a point is loss + 2 g.d + d.H d, and for plain least squares H is the inverse of the covariance.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from .arrays import flat_curves

ROBUST = ("soft_l1", "huber", "cauchy", "arctan")
LOSSES = ("linear", *ROBUST, "poisson")
SUMS = 2
"""The arrays that `terms` adds: whether a point is present, and its squared residual."""

LONG_CURVE = 1 << 17
"""From this many points on, the host avoids calls of the model on all of them."""

_PIECE = 1 << 13  # points, whose temporary arrays stay in the cache
_EPSILON = float(np.finfo(np.float64).eps)
_FEWEST_COUNTS = 1e-30


class Curve(NamedTuple):
    """All that the problems of a fit share. The data that `own` names comes as rows of a batch, in that order.

    Checkpoints hold a digest of these fields, so a new one needs a migration.
    """

    model: Callable[..., Any]
    own: tuple[str, ...]
    ydata: Any
    xdata: Any
    sigma: Any
    whitening: Any
    """For correlated errors, the inverse of their covariance's Cholesky factor."""
    numeric: bool
    """Whether xdata is an array, and not some object that only the model understands."""
    loss: str
    f_scale: float
    bend: float = 0.0
    """1 for a robust loss's true curvature, as covariances need; 0 for reweighting, which descends from afar."""


def loss(params: Any, *data: Any) -> Any:
    """The objective of a fit."""
    return np.sum(terms(params, *data)[1], axis=-1)


def terms(params: Any, *data: Any) -> tuple[Any, ...]:
    """Per point: what to differentiate, the loss, half its first and second derivatives, and the arrays of `SUMS`."""
    *rows, curve = data
    observed = rows.pop(0) if "ydata" in curve.own else curve.ydata
    xdata = rows.pop(0) if "xdata" in curve.own else curve.xdata
    sigma = rows.pop(0) if "sigma" in curve.own else curve.sigma
    predicted = predict(curve, xdata, params)
    missing = np.isnan(observed)
    present = np.where(missing, 0.0, 1.0)
    residual = predicted - observed
    if sigma is not None:
        residual = residual * (1.0 / sigma)
    residual = np.where(missing, 0.0, residual)
    if curve.whitening is not None:
        residual = residual @ curve.whitening.T
    square = residual * residual
    if curve.loss == "linear":
        return residual, square, residual, 1.0, present, square
    if curve.loss == "poisson":
        return (*_poisson(np.where(missing, 1.0, predicted), np.where(missing, 1.0, observed)), present, square)
    scale = curve.f_scale * curve.f_scale
    rho, weight, bending = robust(curve.loss, square / scale)
    curvature = np.maximum(weight + curve.bend * bending, _EPSILON)
    return residual, scale * rho, weight * residual, curvature, present, square


def is_divisible(curve: Curve, shape: tuple[int, ...]) -> bool:
    """Whether it is one long, real curve of this `shape`, with independent errors and `xdata` for every point."""
    is_long = not curve.own and np.size(curve.ydata) == math.prod(shape) >= LONG_CURVE
    return is_long and curve.numeric and curve.whitening is None and curve.xdata.shape[-len(shape) :] == shape


def parts_of(curve: Curve, shape: tuple[int, ...], choices: Iterable[Any]) -> Iterator[Curve]:
    """A curve that `is_divisible`, cut down to each choice of its points."""
    leading = curve.xdata.shape[: -len(shape)]
    xdata = curve.xdata.reshape(*leading, -1, *[1] * (len(shape) - 1))
    for chosen in choices:
        sigma = None if curve.sigma is None else np.broadcast_to(curve.sigma, curve.ydata.shape)[chosen]
        yield curve._replace(
            xdata=xdata[(*[slice(None)] * len(leading), chosen)], ydata=curve.ydata[chosen], sigma=sigma
        )


def terms_in_pieces(shape: tuple[int, ...], params: Any, curve: Curve) -> Iterator[tuple[Any, ...]]:
    """The `terms` of each stretch in turn. They are the whole curve's only if the model treats each point by itself."""
    stretches = (slice(start, start + _PIECE) for start in range(0, len(curve.ydata), _PIECE))
    return (terms(params, piece) for piece in parts_of(curve, shape, stretches))


def loss_in_pieces(shape: tuple[int, ...], params: Any, curve: Curve) -> float:
    """For `Problem.in_pieces`."""
    return math.fsum(np.sum(piece[1]) for piece in terms_in_pieces(shape, params, curve))


def observations(curve: Curve, rows: Sequence[Any]) -> tuple[Any, Any]:
    """On the host: the `ydata` of the curves with these rows, a row each, and their `sigma` in the same shape."""
    data = curve._replace(**dict(zip(curve.own, rows, strict=True)))
    y = np.atleast_2d(np.asarray(data.ydata, np.float64))
    return y, np.broadcast_to(1.0 if data.sigma is None else np.asarray(data.sigma), y.shape)


def predict(curve: Curve, xdata: Any, params: Any) -> Any:
    """The model's values. For several points at once each parameter is a column."""
    # The model gets a copy, which it may change.
    given = xdata.astype(np.float64) if curve.numeric else xdata
    return np.asarray(curve.model(given, *(params if params.ndim == 1 else params.T[:, :, None])))


def flat_values(model: Callable[..., Any], axes: int, paired: bool, xdata: Any, *params: Any) -> Any:
    """A model whose curve is complex or has several axes, as one whose curve is one axis of real numbers."""
    if np.ndim(params[0]):
        params = tuple(column.reshape((-1,) + (1,) * axes) for column in params)
    return flat_curves(np.asarray(model(xdata, *params)), axes, paired)


def robust(name: str, z: Any) -> tuple[Any, Any, Any]:
    """rho(z), rho'(z) and 2 z rho''(z), for SciPy's losses of the scaled square z."""
    if name == "soft_l1":
        root = np.sqrt(1.0 + z)
        return 2.0 * z / (root + 1.0), 1.0 / root, -z / (root * (1.0 + z))
    if name == "huber":
        root = np.sqrt(np.maximum(z, 1.0))
        return np.where(z <= 1.0, z, 2.0 * root - 1.0), 1.0 / root, np.where(z <= 1.0, 0.0, -1.0 / root)
    if name == "cauchy":
        weight = 1.0 / (1.0 + z)
        return np.log1p(z), weight, -2.0 * (1.0 - weight) * weight
    weight = 1.0 / (1.0 + z * z)
    return np.arctan(z), weight, -4.0 * (1.0 - weight) * weight


def _poisson(expected: Any, counts: Any) -> tuple[Any, Any, Any, Any]:
    """The deviance, with Fisher's information as its curvature. A negative count, seen or expected, is NaN."""
    ratio = np.where(counts == 0, 0.0, counts / expected)
    deviance = 2.0 * (expected - counts + np.where(counts == 0, 0.0, counts * np.log(ratio)))
    possible = (expected >= 0) & (counts >= 0)
    return expected, np.where(possible, deviance, np.nan), 1.0 - ratio, 1.0 / np.maximum(expected, _FEWEST_COUNTS)
