"""The numbers in the picture of one fit."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._engine.display import entry_names, with_error
from ..._engine.objective import quiet_arithmetic
from ..._engine.result import Result
from ..._problem.variables import PerProblem
from . import intervals
from .arrays import as_numbers
from .labels import is_data_array
from .parameters import signature_of
from .result import FitResult

_MOST_SERIES = _MOST_NAMES = 8


class DrawnFit(NamedTuple):
    """Each array of values has a row for each series of points, or is an image."""

    y: NDArray[Any]
    errors: NDArray[Any] | None
    fitted: NDArray[Any]
    x: Any = None
    """None for an image."""
    x_label: str = ""
    line_x: Any = None
    line: Any = None
    band: Any = None
    caption: str = ""

    def series(self) -> Iterator[tuple[Any, ...]]:
        """The name, data, errors, fitted values, line and band of each real series. A lone one has no name."""
        parts = {"real": np.real, "imaginary": np.imag} if np.iscomplexobj(self.y) else {"": np.real}
        for row in range(len(self.y)):
            for name, part in parts.items():
                errors = None if self.errors is None else self.errors[row]
                yield (
                    f"row {row} {name}".strip() if len(self.y) > 1 else name,
                    part(self.y[row]),
                    part(errors) if errors is not None and np.iscomplexobj(errors) else errors,
                    part(self.fitted[row]),
                    part(self.line[row]),
                    None if self.band is None else part(self.band[:, row]),
                )


def drawn_fit(
    result: Result, model: Callable[..., Any], xdata: Any, ydata: Any, sigma: Any, index: Any, level: float | None
) -> DrawnFit:
    """The arguments are those of `plot.fit`."""
    batch = np.shape(result.x)[:-1]
    ydata = _batch_first(result, ydata.array if isinstance(ydata, PerProblem) else ydata)
    if np.size(index) != len(batch):
        held = f"a batch of shape {batch}: choose one fit with index=" if batch else "one fit: leave out index"
        raise ValueError(f"the result holds {held}")
    if np.shape(ydata)[: len(batch)] != batch or np.ndim(ydata) <= len(batch):
        raise ValueError(f"ydata has shape {np.shape(ydata)}, which is not the fit's: pass what fit was given")
    xdata, sigma = (np.asarray(v.array)[index] if isinstance(v, PerProblem) else v for v in (xdata, sigma))
    if (numbers := as_numbers(xdata)) is not None:
        xdata = numbers
    y = np.asanyarray(ydata)[index]
    y = np.ma.filled(np.ma.asarray(y, complex if np.iscomplexobj(y) else float), np.nan)
    errors = None
    if sigma is not None:
        errors = np.broadcast_to(np.sqrt(np.diag(sigma)) if np.ndim(sigma) == 2 > y.ndim else sigma, y.shape)
    curve = _at_best(result, model, index)
    if np.shape(fitted := curve(xdata)) not in ((), y.shape):
        raise ValueError(f"the model returned shape {np.shape(fitted)}, but ydata has {y.size} points")
    fitted = np.broadcast_to(fitted, y.shape)
    along_x = isinstance(xdata, np.ndarray) and xdata.shape == y.shape[-1:] and y.size <= _MOST_SERIES * len(xdata)
    if y.ndim == 2 and not along_x:
        return DrawnFit(y, errors, fitted)

    x = xdata if along_x else np.arange(y.size)
    grid, line = _line(curve, xdata, fitted) if along_x else (xdata, fitted)
    line_x = grid if along_x else x
    order, band = np.argsort(line_x), None
    if level is not None and isinstance(result, FitResult) and result._has_model and np.asarray(result.success)[index]:
        number = np.arange(np.size(result.success)).reshape(batch)[index]
        fitted_curves = result._fitted("a band")
        value, *edges = intervals.predict(fitted_curves.part(fitted_curves.curves == number), grid, level)
        if value.size == line.size and np.allclose(value[0], line, equal_nan=True):  # else `model` is not the fit's
            band = np.reshape(edges, (2, -1, len(line_x)))[..., order]
    y, fitted = y.reshape(-1, len(x)), fitted.reshape(-1, len(x))
    errors, line = None if errors is None else errors.reshape(y.shape), line.reshape(-1, len(line_x))[:, order]
    label = "x" if along_x else "point"
    return DrawnFit(y, errors, fitted, x, label, line_x[order], line, band, _caption(result, index))


def _batch_first(result: Result, ydata: Any) -> Any:
    """Labelled data may have the batch's axes anywhere."""
    axes = result.get("labels", {}).get("dims", [])
    if is_data_array(ydata):
        return ydata.transpose(*(axis for axis in ydata.dims if str(axis) in axes), ...)
    return ydata.T if hasattr(ydata, "columns") and axes in (["columns"], [ydata.columns.name]) else ydata


def _at_best(result: Result, model: Callable[..., Any], index: Any) -> Callable[[Any], Any]:
    """The model as a function of xdata. It gets the parameters by name where its signature has their names."""
    signature = signature_of(model)
    named = {name: np.asarray(value)[index] for name, value in (result.get("params") or {}).items()}
    by_name = named and (signature.any_keyword or set(named) <= {*signature.positional, *signature.keywords})
    in_place = tuple(named) == signature.positional[: len(named)]

    def curve(xdata: Any) -> Any:
        given = xdata.copy() if isinstance(xdata, np.ndarray) else xdata
        with quiet_arithmetic():
            if by_name:
                return model(given, *named.values()) if in_place else model(given, **named)
            return model(given, *np.asarray(result.x)[index])

    return curve


def _line(curve: Callable[[Any], Any], xdata: NDArray[Any], fitted: NDArray[Any]) -> tuple[Any, NDArray[Any]]:
    """A model that convolves, integrates or holds data of its own is right on the data's grid only."""
    known = ~np.isnan(xdata)
    dense = np.union1d(np.linspace(xdata[known].min(), xdata[known].max(), 600), xdata[known])
    with contextlib.suppress(ValueError, IndexError):
        smooth = np.broadcast_to(curve(dense), (*fitted.shape[:-1], len(dense)))
        if np.allclose(smooth[..., np.searchsorted(dense, xdata[known])], fitted[..., known], atol=0):
            return dense, smooth
    return xdata, fitted


def _caption(result: Result, index: Any) -> str:
    if "params" not in result or "stderr" not in result or len(names := entry_names(result)) > _MOST_NAMES:
        return ""
    rows = zip(names, result.x[index], result.stderr[index], strict=True)
    return "\n".join(f"{name} = {with_error(value, error, 3)}" for name, value, error in rows if error >= 0)
