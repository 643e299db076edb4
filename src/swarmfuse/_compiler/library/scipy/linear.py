"""Functions that are linear in one vector. The library itself gives their matrix, from the unit vectors."""

import functools
import importlib
from collections.abc import Callable
from typing import Any

import numpy as np

from ...arrays import ufuncs
from ...dispatch import calls, folding
from ...dispatch.registry import Builtin, Partial, handles
from ...program import Unsupported
from ...values.objects import as_array
from . import scientific
from .objects import piecewise, spline_breaks, spline_pieces, straight

LONGEST = 512
_DEGREES = {"linear": 1, "quadratic": 2, "cubic": 3}


def _resolve(name: str) -> Any:
    module, _, attribute = name.rpartition(".")
    return getattr(importlib.import_module(module), attribute)


def linear_map(title: str, function: Callable[..., Any], vector: Any, *args: Any, **options: Any) -> Any:
    """`function(vector, *args, **options)`."""
    vector = as_array(vector)
    if vector.ndim != 1 or vector.size > LONGEST:
        raise Unsupported(f"{title} compiles only for a vector of up to {LONGEST} computed values")

    def matrix(*plain: Any, **named: Any) -> Any:
        at_zero = function(np.zeros(vector.size), *plain, **named)
        if isinstance(at_zero, tuple) or np.any(at_zero):
            raise Unsupported(f"{title} with these options does not compile")
        return np.stack([function(unit, *plain, **named) for unit in np.eye(vector.size)], axis=-1)

    try:
        return ufuncs.matmul(folding.run(matrix, *args, **options), vector)
    except folding.NotFixed:
        raise Unsupported(f"{title} compiles only when its other arguments are fixed") from None


def _linear_in(position: int, name: str, /, *args: Any, **options: Any) -> Any:
    def function(vector: Any, *others: Any, **named: Any) -> Any:
        return _resolve(name)(*others[:position], vector, *others[position:], **named)

    return linear_map(name, function, args[position], *args[:position], *args[position + 1 :], **options)


for _name, _position in {
    **{f"scipy.ndimage.{kind}_filter{suffix}": 0 for kind in ("gaussian", "uniform") for suffix in ("", "1d")},
    "scipy.signal.savgol_filter": 0,
    "scipy.signal.detrend": 0,
    "scipy.signal.hilbert": 0,
    "scipy.signal.sosfilt": 1,
    "scipy.signal.sosfiltfilt": 1,
    **{f"scipy.ndimage.{kind}1d": 0 for kind in ("convolve", "correlate")},
    **{f"scipy.fft.{kind}": 0 for kind in ("dct", "idct", "dst", "idst")},
    "scipy.signal.filtfilt": 2,
}.items():
    handles(_name)(functools.partial(_linear_in, _position, _name))


@handles("scipy.interpolate.CubicSpline")
def _cubic_spline(x: Any, y: Any, *, bc_type: Any = "not-a-knot", extrapolate: bool = True) -> Any:
    def coefficients(heights: Any, knots: Any, ends: Any) -> Any:
        return _resolve("scipy.interpolate.CubicSpline")(knots, heights, bc_type=ends).c

    if bc_type == "periodic":
        raise Unsupported("a periodic CubicSpline through computed points does not compile")
    return piecewise(
        calls.call(np.asarray, x, float), linear_map("CubicSpline", coefficients, y, x, bc_type), extrapolate
    )


@handles("scipy.interpolate.BSpline")
def _b_spline(t: Any, c: Any, k: int, extrapolate: Any = True) -> Any:
    pieces = linear_map("BSpline", spline_pieces, c, t, k)
    return piecewise(folding.run(spline_breaks, t, k), pieces, extrapolate)


@handles("scipy.interpolate.make_interp_spline")
def _interpolating_spline(x: Any, y: Any, k: int = 3, *, bc_type: Any = None) -> Any:
    def through(heights: Any, knots: Any, ends: Any) -> Any:
        return _resolve("scipy.interpolate.make_interp_spline")(knots, heights, k, bc_type=ends)

    if bc_type == "periodic":
        raise Unsupported("a periodic spline through computed points does not compile")
    coefficients = linear_map("make_interp_spline", lambda *plain: through(*plain).c, y, x, bc_type)
    return _b_spline(
        folding.run(lambda *plain: through(np.zeros(len(plain[0])), *plain).t, x, bc_type), coefficients, k
    )


@handles("scipy.interpolate.interp1d")
def _make_interp1d(x: Any, y: Any, kind: str = "linear", *, bounds_error: Any = None, fill_value: Any = np.nan) -> Any:
    if kind not in _DEGREES:
        raise Unsupported(f"interp1d of kind {kind!r} through computed points does not compile")
    order = calls.call(np.argsort, x)
    knots, heights = (calls.call(np.take, values, order) for values in (x, y))
    raises = bounds_error or (bounds_error is None and not isinstance(fill_value, str))
    outside = fill_value if isinstance(fill_value, str | tuple) else (fill_value, fill_value)
    inside = straight(knots, heights) if kind == "linear" else _interpolating_spline(knots, heights, _DEGREES[kind])
    return Partial(Builtin(scientific.interpolated, traced=True), (knots, inside, "raise" if raises else outside))
