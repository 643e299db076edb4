"""Confidence bands: the errors of the parameters, carried through the model to first order."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...._problem.space import Floats
from ...._problem.variables import PerProblem
from ...curvature import bases
from .api import checked_level
from .fitted import Fitted

_SHORTEST, _LONGEST = 1e-3, 0.3  # steps, in standard errors
_WORTH_BROADCASTING = 16  # curves


def predict(fitted: Fitted, xdata: Any, level: Any) -> tuple[NDArray[Any], ...]:
    """The model's values and the band's two edges, with a leading axis for the fitted curves."""
    critical, x = fitted.critical(checked_level(level)), fitted["x"].astype(np.float64)
    low, high = np.moveaxis(fitted.bounds, -1, 0)
    with np.errstate(all="ignore"):
        model, value = _model_for_rows(fitted, xdata, x)
        squares = np.zeros((2, *value.shape))
        columns = (-1,) + (1,) * (value.ndim - 1)
        for direction in np.moveaxis(_factor(fitted), -1, 0):
            if not direction.any():
                continue
            length = np.clip(bases.reach(direction[..., None], 0.01 * np.abs(x)), _SHORTEST, _LONGEST)
            ahead, behind = (
                np.minimum(length, bases.reach(direction[..., None], np.where(side > 0, high - x, x - low)))
                for side in (direction, -direction)
            )
            ahead[ahead + behind == 0] = _SHORTEST  # a corner, which either way is left
            slope = (model(x + ahead * direction) - model(x - behind * direction)) / (ahead + behind).reshape(columns)
            squares += np.square([slope.real, slope.imag])
        unlimited = (fitted["stderr"] == np.inf).any(axis=1).reshape(columns)
        real, imaginary = np.where(unlimited, np.inf, critical.reshape(columns) * np.sqrt(squares))
        width = real.astype(value.dtype)
        if value.dtype.kind == "c":
            width.imag = imaginary
        return value, value - width, value + width


def _factor(fitted: Fitted) -> Floats:
    """Directions of one standard error each, whose errors are independent."""
    errors = np.nan_to_num(fitted["stderr"], posinf=0)
    sizes, vectors = np.linalg.eigh(
        np.nan_to_num(fitted["cov"] / errors[:, None] / errors[..., None], posinf=0, neginf=0)
    )
    factor: Floats = errors[..., None] * vectors * np.sqrt(np.maximum(sizes, 0))[:, None]
    known = np.isin(fitted.curves, fitted.factors.curves)  # `cov` has too few digits for these
    factor[known] = fitted.factors.values[np.searchsorted(fitted.factors.curves, fitted.curves[known])]
    factor[known] *= fitted.widening[known, None, None]
    return factor


def _model_for_rows(fitted: Fitted, xdata: Any, x: Floats) -> tuple[Callable[[Floats], Any], NDArray[Any]]:
    """The model as a function of a row of parameters for each curve, and its values at `x`."""
    parsed, batch = fitted.parsed, fitted.parsed.problem.shape or ()
    each = isinstance(xdata, PerProblem)
    xdata = parsed.as_xdata(xdata.array if each else xdata)
    if each:
        if not batch or np.shape(xdata)[: len(batch)] != batch:
            raise ValueError(f"PerProblem xdata must start with the batch's axes {batch}, not {np.shape(xdata)}")
        xdata = np.reshape(xdata, (-1, *np.shape(xdata)[len(batch) :]))[fitted.curves]

    def call(given: Any, params: Any) -> NDArray[Any]:
        values = np.asarray(parsed.model(given.copy() if isinstance(given, np.ndarray) else given, *params))
        return values.astype(np.result_type(values, complex if parsed.is_complex else float))

    def one_by_one(points: Floats) -> NDArray[Any]:
        values = np.array([call(xdata[row] if each else xdata, params) for row, params in enumerate(points)])
        if values.ndim == 1 and parsed.curve.numeric:  # the model is a constant
            values = np.multiply.outer(values, np.ones(np.shape(xdata)[each:][-1:]))
        return values

    if len(x) >= _WORTH_BROADCASTING and not each:
        some = np.linspace(0, len(x) - 1, 8).astype(int)
        expected = one_by_one(x[some])

        def together(points: Floats) -> NDArray[Any]:
            return call(xdata, points.T.reshape(*points.T.shape, *(1,) * (expected.ndim - 1)))

        with contextlib.suppress(Exception):  # the model was written for one set of parameters
            values = together(x)
            if values.shape == (len(x), *expected.shape[1:]) and np.allclose(values[some], expected, 1e-12, 0, True):
                return together, values
    return one_by_one, one_by_one(x)
