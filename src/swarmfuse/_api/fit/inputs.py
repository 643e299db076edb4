"""Check the arguments of `fit`, and turn them into a problem for the engine."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ..._backends import adopt
from ..._engine.failed_solves import first_solved
from ..._engine.objective import quiet_arithmetic
from ..._engine.verify.samples import sample_points
from ..._engine.warnings import warn
from ..._problem import checks
from ..._problem.batch import as_rows
from ..._problem.bounds import looks_transposed
from ..._problem.problem import LeastSquares, Problem, check_calls, parse_problem
from ..._problem.settings import Settings
from ..._problem.space import Floats
from ..._problem.variables import PerProblem
from . import losses
from .losses import Curve
from .statistics import Statistics

_FLOAT32_DIFF_STEP = 1e-3


def parse_fit(curve: Curve, bounds: Any, settings: Settings, absolute_sigma: bool) -> Problem:
    """The problem of minimising the loss. `curve` holds the arguments as the user gave them."""
    ydata = _numbers("ydata", curve.ydata.array if isinstance(curve.ydata, PerProblem) else curve.ydata)
    *leading, points = ydata.shape
    shape = tuple(leading) or None
    if not math.prod(ydata.shape):
        raise ValueError(f"ydata is empty: its shape is {tuple(ydata.shape)}")
    given = {"ydata": PerProblem(ydata) if shape else ydata, "xdata": curve.xdata, "sigma": curve.sigma}
    own = {name: _rows(name, value.array, shape) for name, value in given.items() if isinstance(value, PerProblem)}
    curve = curve._replace(own=tuple(own), **dict.fromkeys(own))  # type: ignore[arg-type]
    if not shape:
        curve = curve._replace(ydata=_single_curve(ydata, curve.loss))
    if "xdata" not in own:
        curve = _with_shared_xdata(curve, points)
    if curve.loss == "poisson" and given["sigma"] is not None:
        raise ValueError("loss='poisson' takes the errors from the counts themselves: leave out sigma")
    if "sigma" in own and tuple(own["sigma"].shape[1:]) not in ((1,), (points,)):
        raise ValueError(
            f"PerProblem sigma must have shape {tuple(ydata.shape)} or {shape}, not {np.shape(given['sigma'].array)}"
        )
    if curve.sigma is not None:
        curve = _with_shared_sigma(curve, points)

    problem = parse_problem(losses.loss, bounds, (curve,), settings, tuple(own.values()), shape, names=())
    if _as_in_curve_fit(bounds):
        warn(
            f"bounds={checks.quote(bounds)} is read as a (low, high) for each parameter, not as curve_fit's"
            " (lows, highs). Pass list(zip(lows, highs)) for that, or a list of the pairs to silence this.",
            UserWarning,
        )
    free = int(np.not_equal(*problem.space.bounds()).sum(axis=-1).min())
    if (present := points if shape else int((~np.isnan(curve.ydata)).sum())) < max(free, 1):
        raise ValueError(f"ydata has {present} points along its last axis, too few to fit {free} parameters")
    least_squares = LeastSquares(losses.terms, losses.SUMS, Statistics(absolute_sigma))
    if _try_model(problem, curve, points) == np.float32:
        least_squares = replace(least_squares, diff_step=_FLOAT32_DIFF_STEP)
    # A constraint is a function of the parameters alone.
    constraints = tuple(constraint._replace(args=constraint.args or ()) for constraint in problem.constraints)
    identity = {**_identity(curve), "absolute_sigma": absolute_sigma}
    return check_calls(replace(problem, constraints=constraints, least_squares=least_squares, identity=identity))


def _as_in_curve_fit(bounds: Any) -> bool:
    """Two lists in a tuple, which for two parameters may be sound bounds whether read by rows or by columns."""
    if not isinstance(bounds, tuple) or not all(isinstance(side, list | np.ndarray) for side in bounds):
        return False
    return looks_transposed(bounds) and bool(bounds[0][1] != bounds[1][0])


def _identity(curve: Curve) -> dict[str, Any]:
    return {
        "xdata": curve.xdata if curve.numeric else None,
        "sigma": curve.sigma if curve.whitening is None else curve.whitening,
        **{name: getattr(curve, name) for name in ("ydata", "loss", "f_scale")},
    }


def _numbers(name: str, array: Any) -> Any:
    """An array with at least one axis. A masked entry is a missing one."""
    array = adopt(array)
    if isinstance(array, np.ma.MaskedArray):
        array = np.ma.filled(array.astype(np.float64), np.nan)
    if (
        np.isscalar(array)
        or array is None
        or getattr(array, "shape", None) in ((), (0,))
        or (isinstance(array, list) and not array)
    ):
        raise ValueError(f"{name} must be an array with a value per point, not {checks.quote(array)}")
    return as_rows(name, array)


def _rows(name: str, array: Any, shape: tuple[int, ...] | None) -> Any:
    """An argument with a row per problem, along one axis."""
    if shape is None:
        raise TypeError(f"PerProblem is for batches, but ydata is one curve: pass a plain {name}")
    rows = _numbers(name, array)
    if tuple(rows.shape[: len(shape)]) != shape:
        raise ValueError(
            f"PerProblem {name} must start with the batch's axes {shape}, but has shape {tuple(rows.shape)}"
        )
    if name == "sigma" and rows.ndim == len(shape):  # one error for all the points of a curve
        return rows.reshape(math.prod(shape), 1)
    if len(shape) == 1:
        return rows
    if isinstance(rows, np.ndarray) and not rows.flags.c_contiguous:
        return _Flattened(rows, shape)
    return rows.reshape((math.prod(shape), *rows.shape[len(shape) :]))


class _Flattened:
    """Several leading axes as one, where reshaping could copy an array that is larger than memory."""

    def __init__(self, array: Any, leading: tuple[int, ...]) -> None:
        self._array, self._leading = array, leading
        self.shape = (math.prod(leading), *array.shape[len(leading) :])
        self.dtype, self.size = array.dtype, array.size

    def __len__(self) -> int:
        return int(self.shape[0])

    def __getitem__(self, rows: Any) -> Any:
        numbers = np.arange(*rows.indices(len(self))) if isinstance(rows, slice) else rows
        return self._array[np.unravel_index(numbers, self._leading)]

    def __array__(self, dtype: Any = None, copy: Any = None) -> Any:
        return np.asarray(self[:], dtype)


def _single_curve(ydata: Any, loss: str) -> Floats:
    values = checks.floats("ydata", ydata)
    if np.isinf(values).any():
        raise ValueError(f"ydata[{np.isinf(values).argmax()}] is infinite: make it NaN, which marks a missing point")
    if loss == "poisson" and (values < 0).any():
        where = (values < 0).argmax()
        raise ValueError(f"loss='poisson' needs counts, but ydata[{where}] is {values[where]}")
    return values


def as_numbers(xdata: Any) -> Floats | None:
    """None for anything but an array of numbers. As in `curve_fit` that goes to the model as it is, a table too."""
    if hasattr(xdata, "columns") or not (isinstance(xdata, list | tuple | range) or hasattr(xdata, "__array__")):
        return None
    try:
        return checks.floats("xdata", adopt(xdata))
    except TypeError:
        return None


def _with_shared_xdata(curve: Curve, points: int) -> Curve:
    if (xdata := as_numbers(curve.xdata)) is None:
        return curve._replace(numeric=False)
    if curve.ydata is not None and xdata.shape[-1:] == (points,):
        unknown = np.isnan(xdata).reshape(-1, points).any(axis=0) & ~np.isnan(curve.ydata)
        if unknown.any():
            raise ValueError(
                f"xdata is NaN at point {unknown.argmax()}: to leave the point out, make its ydata NaN too"
            )
    return curve._replace(xdata=xdata)


def _with_shared_sigma(curve: Curve, points: int) -> Curve:
    sigma = checks.floats("sigma", adopt(curve.sigma))
    if sigma.shape == (points, points) and curve.ydata is not None:
        return curve._replace(sigma=None, whitening=_whitening(sigma, ~np.isnan(curve.ydata)))
    if sigma.shape not in ((), (1,), (points,)):
        hint = (
            ": for a row per problem pass PerProblem(sigma)" if curve.own else f", or a covariance of {(points,) * 2}"
        )
        raise ValueError(f"sigma has shape {sigma.shape}, but must be one number or have shape ({points},){hint}")
    sigma = np.broadcast_to(sigma, points).copy()
    wrong = ~(sigma > 0) if curve.ydata is None else ~(sigma > 0) & ~np.isnan(curve.ydata)
    if wrong.any():
        raise ValueError(f"sigma must be above 0, but is {sigma[wrong.argmax()]} at point {wrong.argmax()}")
    return curve._replace(sigma=sigma)


def _whitening(covariance: Floats, present: Any) -> Floats:
    used = np.ix_(present, present)
    whitening = np.zeros_like(covariance)
    try:
        whitening[used] = np.linalg.inv(np.linalg.cholesky(covariance[used]))
    except np.linalg.LinAlgError:
        whitening[...] = np.nan
    if not np.isfinite(whitening).all():
        raise ValueError("a 2-D sigma is the covariance of the errors, and must be positive definite")
    return whitening


def _try_model(problem: Problem, curve: Curve, points: int) -> np.dtype[Any]:
    """Call the model once, so that a wrong shape is not broadcast in silence. Gives the type of its values."""
    dim = problem.space.dim
    how = "it is called as model(xdata, *params), with one parameter for each (low, high) in bounds"
    checks.arity("the model", curve.model, dim + 1, f"bounds has {dim} entries: {how}")
    xdata = np.asarray(problem.rows[curve.own.index("xdata")][:1])[0] if "xdata" in curve.own else curve.xdata
    if curve.numeric and points not in np.shape(xdata) and np.ndim(xdata) == 1:
        sizes = f" xdata has {len(xdata)} points and ydata {points}, along its last axis."
    else:
        sizes = " If xdata has a row per problem, pass PerProblem(xdata)." * bool(curve.own and np.ndim(xdata) > 1)
    with quiet_arithmetic():
        values = first_solved(partial(losses.predict, curve, xdata), sample_points(problem), lambda v: v.size == points)
    if values is None:
        return np.dtype(np.float64)
    if values.dtype.kind == "c":
        raise TypeError("the model returns complex numbers: fit their abs(), or real and imaginary parts end to end")
    if values.dtype.kind not in "fiub":
        raise TypeError(f"the model returned {checks.quote(values.tolist())}: it must return an array of real numbers")
    if values.shape not in ((), (points,)):
        raise ValueError(f"the model returned shape {values.shape}, but a curve of ydata has shape ({points},).{sizes}")
    dtype: np.dtype[Any] = values.dtype
    return dtype
