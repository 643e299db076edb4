"""What a call of an interpolator of `scipy.interpolate` computes, in plain NumPy."""

import math
from typing import Any

import numpy as np

from ..intrinsics import stop_gradient


def piecewise_polynomial(knots: Any, coefficients: Any, extrapolate: Any, x: Any, nu: int = 0) -> Any:
    """A call of `CubicSpline` or another `PPoly`."""
    x = np.asarray(x, float)
    if extrapolate == "periodic":
        x = knots[0] + (x - knots[0]) % (knots[-1] - knots[0])
    place = stop_gradient(x) if len(coefficients) - nu > 2 else x  # an ODE solver need not stop at smooth joints
    piece = np.clip(np.searchsorted(knots, place, "right") - 1, 0, len(knots) - 2)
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
