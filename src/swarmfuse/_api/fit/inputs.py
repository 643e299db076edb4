"""Check the arguments of `fit`, and turn them into a problem for the engine."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._compiler import Signature, translate
from ..._engine.effects import ledger
from ..._engine.failed_solves import first_solved
from ..._engine.objective import quiet_arithmetic
from ..._engine.verify.samples import sample_points
from ..._engine.warnings import warn
from ..._problem import checks
from ..._problem.bounds import looks_transposed
from ..._problem.names import label
from ..._problem.problem import LeastSquares, Problem, check_calls, check_objective, parse_problem
from ..._problem.settings import Settings
from ..._problem.variables import PerProblem
from . import losses
from .arrays import Shape, as_numbers, describe_unit, from_time_objects, time_type
from .curves import Curves
from .labels import Axes, Data
from .losses import Curve
from .parameters import Parameters, parse_parameters
from .parsed import ParsedFit
from .statistics import Statistics

_FLOAT32_NOISE = 1e-6
_FEW_POINTS = 61  # seldom the length of anything else


def parse_fit(
    model: Callable[..., Any],
    data: Data,
    bounds: Any,
    settings: Settings,
    *,
    absolute_sigma: bool = False,
    loss: str = "linear",
    f_scale: float = 1.0,
    shared: Any = None,
    diff_step: float | None = None,
) -> ParsedFit:
    """The arguments are those of `fit`."""
    check_objective(model, "the model")
    if diff_step is not None and (diff_step := checks.positive("diff_step", diff_step)) >= 1:
        raise ValueError(f"diff_step is relative to each parameter, so it must be below 1, not {diff_step}")
    if settings.evaluate == "device":
        raise ValueError("fit cannot use evaluate='device': use 'auto', 'compiled', 'python' or 'vectorized'")
    checks.choice("loss", loss, losses.LOSSES)
    f_scale = checks.positive("f_scale", f_scale)
    absolute_sigma = checks.flag("absolute_sigma", absolute_sigma) or loss == "poisson"
    axes = Axes(data)
    if not math.prod(axes.values.shape):
        raise ValueError(f"ydata is empty: its shape is {tuple(axes.values.shape)}")
    parameters = parse_parameters(model, bounds, settings.x0)
    common = parameters.places("shared", shared)
    may_compile = settings.evaluate in ("auto", "compiled")
    xdata, batch_axes, values = _find_curve(parameters, axes, data, may_compile)
    if data.dim is None and values is not None and axes.ends_with(values.shape) == (False, True):
        axes = Axes(data, infer=False)  # the model lays out its curve as ydata does
        xdata, batch_axes, values = _find_curve(parameters, axes, data, may_compile)
    common = common if batch_axes else ()  # one curve has nothing to share with
    if unit := time_type(xdata.array if isinstance(xdata, PerProblem) else xdata):
        warn(
            f"xdata holds times, which the model gets as {describe_unit(unit)}. To choose the unit and the origin,"
            " pass numbers, such as (t - t[0]) / np.timedelta64(1, 's').",
            UserWarning,
        )

    axes.warn_of_other_order("xdata", data.xdata)
    axes.warn_of_other_order("sigma", data.sigma)
    mask = None if data.mask is None else axes.over_batch("mask", data.mask, batch_axes)
    curves = Curves(axes.values, batch_axes, xdata, axes.sigma(data.sigma, batch_axes), mask, loss)
    flat_model = parameters.model
    if len(curves.shape) > 1 or curves.is_complex:
        flat_model = partial(losses.flat_values, flat_model, len(curves.shape), curves.is_complex)
    curve = Curve(flat_model, tuple(curves.rows), **curves.common, numeric=curves.numeric, loss=loss, f_scale=f_scale)
    bounds, x0 = parameters.for_batch(lambda value: curves.filled(axes.per_problem(value, batch_axes)), curves.batch)
    rows = tuple(curves.rows.values())
    shape = curves.batch or None
    problem = parse_problem(losses.loss, bounds, (curve,), replace(settings, x0=x0), rows, shape, parameters.names)
    in_pieces = partial(losses.loss_in_pieces, curves.shape) if losses.is_divisible(curve, curves.shape) else None
    problem = replace(problem, skipped=curves.skipped, in_pieces=in_pieces)
    if _as_in_curve_fit(bounds):
        warn(
            f"bounds={checks.quote(bounds)} is read as a (low, high) for each parameter, not as curve_fit's"
            " (lows, highs). Pass list(zip(lows, highs)) for that, or a list of the pairs to silence this.",
            UserWarning,
        )
    free = int(np.delete(np.not_equal(*problem.space.bounds()), common, axis=-1).sum(axis=-1).min())
    if curves.points < max(free, 1):
        raise ValueError(f"ydata has {curves.points} points along its last axis, too few to fit {free} parameters")
    first = problem.first()
    first_x = np.asarray(first.rows[curve.own.index("xdata")])[0] if "xdata" in curve.own else curve.xdata
    values = _try_model(parameters.model, first, first_x, curves.shape) if values is None else values
    if values is not None:
        _check_values(values, curves, first_x)
    least_squares = LeastSquares(losses.terms, losses.SUMS, Statistics(absolute_sigma), diff_step)
    if values is not None and values.dtype in (np.float32, np.complex64):
        problem = replace(problem, noise=_FLOAT32_NOISE)
    constraints = tuple(map(parameters.constraint, problem.constraints))
    identity = {**_identity(curve), "absolute_sigma": absolute_sigma, "mask": mask}
    return ParsedFit(
        problem=check_calls(replace(problem, constraints=constraints, least_squares=least_squares, identity=identity)),
        settings=settings,
        model=parameters.model,
        names=tuple(label(parameters.entries, place) for place in range(problem.space.dim)),
        curve_shape=curves.shape,
        is_complex=curves.is_complex,
        absolute_sigma=absolute_sigma,
        shared=common,
        labels=axes.labels(batch_axes),
        time_unit=unit,
    )


def _find_curve(
    parameters: Parameters, axes: Axes, data: Data, may_compile: bool
) -> tuple[Any, int, NDArray[Any] | None]:
    """Arranged xdata, the number of the batch's axes, and the model's values if a trial call gave a curve of ydata.

    Whatever fails here is left for the checks of the simplest reading to explain.
    """
    shape = tuple(axes.values.shape)
    most = len(shape) - max(len(axes.curve), 1)
    for given in _readings(data.xdata):
        for batch_axes in range(most, most - 1 if data.dim is not None else -1, -1):
            xdata = axes.xdata(given, batch_axes)
            values = None
            with contextlib.suppress(Exception):
                bounds, x0 = parameters.of_one_curve()
                problem = parse_problem(losses.loss, bounds, (), Settings(x0=x0), names=parameters.names)
                trial = parameters.model, problem, _of_one_curve(xdata, shape[:batch_axes], data.mask), shape
                values = _try_on_few_points(*trial) if may_compile else None
                values = _try_model(*trial) if values is None else values
            if values is None or values.dtype.kind not in "fiubc":
                continue
            if (values.shape or shape[most:]) == shape[batch_axes:]:
                return xdata, batch_axes, values
            claimed = len(shape) - values.ndim
            if not isinstance(xdata, PerProblem):
                if data.dim is None and 0 <= claimed < most and values.shape == shape[claimed:]:
                    return axes.xdata(given, claimed), claimed, values
                return xdata, most, values
    return axes.xdata(data.xdata, most), most, None


def _readings(xdata: Any) -> Iterator[Any]:
    """Times that are Python's objects become numbers only for a model that cannot work with the objects."""
    yield xdata
    if (times := from_time_objects(xdata)) is not None:
        yield times


def _of_one_curve(xdata: Any, batch: Shape, mask: Any) -> Any:
    if isinstance(xdata, PerProblem):
        if np.shape(xdata.array)[: len(batch)] != batch:
            raise ValueError("xdata does not have the axes of this batch")
        xdata = xdata.array
        for place in np.unravel_index(np.argmax(mask) if np.shape(mask) == batch else 0, batch):
            xdata = xdata.iloc[place] if hasattr(xdata, "iloc") else xdata[place]
    return xdata if (numbers := as_numbers(xdata)) is None else numbers


def _try_model(model: Callable[..., Any], problem: Problem, xdata: Any, shape: Shape) -> NDArray[Any] | None:
    """Call the model once, so that a wrong shape is not broadcast in silence. It should be the end of `shape`.

    Where a solver in the model fails, other points are tried. If it fails at all of them, there is no value.
    """
    dim = problem.space.dim
    how = "it is called as model(xdata, *params), with one parameter for each (low, high) in bounds"
    checks.arity("the model", model, dim + 1, f"bounds has {dim} entries: {how}")
    numeric = isinstance(xdata, np.ndarray | np.generic) and xdata.dtype.kind in "fiub"

    def values_at(params: NDArray[Any]) -> NDArray[Any]:
        ledger().probes += 1
        return np.asarray(model(xdata.astype(np.float64) if numeric else xdata, *params))

    with quiet_arithmetic():
        return first_solved(values_at, sample_points(problem), lambda v: v.shape == shape[len(shape) - v.ndim :])


def _try_on_few_points(model: Callable[..., Any], problem: Problem, xdata: Any, shape: Shape) -> NDArray[Any] | None:
    """For a long curve: an array like that of `_try_model`, if the start of xdata's last axis shows it to fit `shape`.

    A model might keep something from its first call, so the compiler must first find that this one does not.
    """
    if not isinstance(xdata, np.ndarray) or xdata.dtype.kind != "f":
        return None
    if min(math.prod(shape), xdata.size) < losses.LONG_CURVE or not xdata.shape[-1] == shape[-1] > _FEW_POINTS:
        return None
    few, short = xdata[..., :_FEW_POINTS].astype(np.float64), (*shape[:-1], _FEW_POINTS)
    with contextlib.suppress(Exception):
        if not translate(_total, (model, few), Signature(problem.space.dim, True)).assigns:
            values = _try_model(model, problem, few, short)
            if values is not None and values.ndim and values.shape == short[-values.ndim :]:
                return np.broadcast_to(values[..., :1], shape[-values.ndim :])
    return None


def _total(params: Any, model: Callable[..., Any], xdata: Any) -> Any:
    return np.sum(np.abs(model(xdata.copy(), *params)))


def _check_values(values: NDArray[Any], curves: Curves, xdata: Any) -> None:
    if values.dtype.kind not in "fiubc":
        raise TypeError(f"the model returned {checks.quote(values.tolist())}: it must return an array of numbers")
    if values.dtype.kind == "c" and not curves.is_complex:
        raise TypeError("the model returns complex numbers, but ydata is real: return their abs() or their real part")
    if curves.is_complex and values.dtype.kind != "c":
        raise TypeError("ydata is complex, but the model returns real numbers: pass abs(ydata) or its real part")
    if values.shape == curves.shape or (not values.shape and len(curves.shape) == 1 and not curves.is_complex):
        return
    if curves.numeric and np.ndim(xdata) == 1 and len(xdata) != curves.shape[-1]:
        hint = f" xdata has {len(xdata)} points and ydata {curves.shape[-1]}, along its last axis."
        hint += " If the curves run along another axis, name it with dim=." * (len(xdata) in curves.batch)
    else:
        hint = " If xdata has a row per problem, pass PerProblem(xdata)." * bool(curves.batch and np.ndim(xdata) > 1)
    raise ValueError(f"the model returned shape {values.shape}, but a curve of ydata has shape {curves.shape}.{hint}")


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
