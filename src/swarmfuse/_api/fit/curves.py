"""The data of a fit, checked: what each curve has to itself, and what all have in common."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._backends import adopt
from ..._problem import checks
from ..._problem.space import Bools, Floats, Indices
from ..._problem.variables import PerProblem
from . import arrays
from .arrays import Rows, Shape


class Curves:
    """Each curve becomes one axis of real numbers, which is NaN wherever x or y is missing."""

    def __init__(self, ydata: Any, batch_axes: int, xdata: Any, sigma: Any, mask: Any, loss: str) -> None:
        self.batch: Shape = tuple(ydata.shape[:batch_axes])
        self.shape: Shape = tuple(ydata.shape[batch_axes:])
        self.is_complex: bool = ydata.dtype.kind == "c"
        self.points = math.prod(self.shape) * (1 + self.is_complex)
        """The real numbers in a curve. For a single curve, only those that are present."""
        self.rows: dict[str, Any] = {"ydata": None} if self.batch else {}
        """Arrays with a row per curve."""
        self.common: dict[str, Any] = dict.fromkeys(("ydata", "xdata", "sigma", "whitening"))
        self.numeric = True
        """Whether xdata is an array, and not some object that only the model understands."""
        if loss == "poisson" and sigma is not None:
            raise ValueError("loss='poisson' takes the errors from the counts themselves: leave out sigma")
        if loss == "poisson" and self.is_complex:
            raise TypeError("loss='poisson' needs counts, but ydata is complex")
        self._take_xdata(xdata)
        if self.batch:
            self.rows["ydata"] = self._batch_of(ydata)
        else:
            self._take_single(np.asarray(ydata), loss)
        if isinstance(sigma, PerProblem):
            self._take_own_sigma(sigma.array)
        elif sigma is not None:
            self._take_common_sigma(sigma)
        self.skipped = self._skipped(mask)
        """The curves that are masked or empty, if there are any."""

    def filled(self, value: Any) -> Any:
        """A skipped curve needs no bounds and no start, so it gets those of the first curve that does."""
        if not isinstance(value, PerProblem) or self.skipped is None:
            return value
        array = checks.floats("PerProblem", value.array)
        if array.shape[: len(self.batch)] != self.batch:
            return value
        rows = array.reshape(len(self.skipped), -1).copy()
        rows[self.skipped] = rows[self.skipped.argmin()]
        return PerProblem(rows.reshape(array.shape))

    def _own(self, name: str, array: Any) -> Any:
        if not self.batch:
            raise TypeError(f"PerProblem is for batches, but ydata is one curve: pass a plain {name}")
        values = arrays.as_points(name, array)
        if tuple(values.shape[: len(self.batch)]) != self.batch:
            raise ValueError(
                f"PerProblem {name} must start with the batch's axes {self.batch}, but has shape {tuple(values.shape)}"
            )
        return arrays.along_one_axis(values, self.batch)

    def _take_xdata(self, xdata: Any) -> None:
        if isinstance(xdata, PerProblem):
            self.rows["xdata"] = self._own("xdata", xdata.array)
            return
        numbers = arrays.as_numbers(xdata)
        self.numeric = numbers is not None
        self.common["xdata"] = numbers if self.numeric else xdata

    def _common_gaps(self) -> Bools | None:
        xdata = self.common["xdata"]
        if xdata is None or not self.numeric or not np.isnan(xdata).any():
            return None
        return arrays.gaps_in(xdata[None], self.shape)

    def _batch_of(self, ydata: Any) -> Any:
        rows, gaps, own = arrays.along_one_axis(ydata, self.batch), self._common_gaps(), self.rows.get("xdata")
        uneven = isinstance(own, np.ndarray | Rows) and any(np.isnan(own[some]).any() for some in arrays.blocks(own))
        if gaps is None and not uneven and not self.is_complex and not isinstance(rows, Rows):
            if len(self.shape) == 1:
                return rows
            if not isinstance(rows, np.ndarray) or rows.flags.c_contiguous:
                return rows.reshape((len(rows), self.points))
        shape, xdata = self.shape, own if uneven else None

        def read(some: Indices) -> Any:
            missing = gaps if xdata is None else arrays.gaps_in(xdata[some], shape)
            return arrays.flat_data(np.asarray(rows[some]), len(shape), missing)

        return Rows(len(rows), read)

    def _take_single(self, ydata: NDArray[Any], loss: str) -> None:
        values = arrays.flat_data(ydata[None], ydata.ndim, self._common_gaps())[0].astype(np.float64)
        if (wrong := np.isinf(values)).any():
            raise ValueError(f"ydata[{self._first(wrong)}] is infinite: make it NaN, which marks a missing point")
        if loss == "poisson" and (wrong := values < 0).any():
            raise ValueError(f"loss='poisson' needs counts, but ydata[{self._first(wrong)}] is {values[wrong][0]}")
        self.common["ydata"], self.points = values, int((~np.isnan(values)).sum())

    def _first(self, marks: Bools) -> str:
        """The index of the first marked point, in the user's shape."""
        return ", ".join(map(str, np.unravel_index(marks.argmax() // (1 + self.is_complex), self.shape)))

    def _flat_errors(self, sigma: NDArray[Any]) -> Any:
        """For rows of errors."""
        if sigma.dtype.kind == "c" and not self.is_complex:
            raise TypeError("sigma is complex, but ydata is real: sigma must be an array of real numbers")
        lacking = (1,) * (1 + len(self.shape) - sigma.ndim)
        spread = np.broadcast_to(sigma.reshape(len(sigma), *lacking, *sigma.shape[1:]), (len(sigma), *self.shape))
        return arrays.flat_errors(spread, len(self.shape), self.is_complex)

    def _broadcasts(self, shape: Shape) -> bool:
        pairs = zip(shape[::-1], self.shape[::-1], strict=False)
        return len(shape) <= len(self.shape) and all(size in (1, wanted) for size, wanted in pairs)

    def _take_own_sigma(self, sigma: Any) -> None:
        rows = self._own("sigma", sigma)
        if not self._broadcasts(shape := tuple(rows.shape[1:])):
            whole = self.batch + self.shape
            raise ValueError(f"PerProblem sigma must have shape {whole} or {self.batch}, not {np.shape(sigma)}")
        if rows.dtype.kind != "c" and not shape:  # one error for all the points of a curve
            self.rows["sigma"] = (rows[:] if isinstance(rows, Rows) else rows).reshape(len(rows), 1)
        elif rows.dtype.kind != "c" and len(self.shape) == 1 and not self.is_complex:
            self.rows["sigma"] = rows
        else:
            self.rows["sigma"] = Rows(len(rows), lambda some: self._flat_errors(np.asarray(rows[some])))

    def _take_common_sigma(self, given: Any) -> None:
        given = adopt(given)
        sigma = checks.floats("sigma", given) if not np.iscomplexobj(given) else checks.as_array(given)
        ydata, size = self.common["ydata"], math.prod(self.shape)
        correlated = not self.batch and not self.is_complex
        if correlated and sigma.shape == (size, size):
            self.common["whitening"] = _whitening(checks.floats("sigma", sigma), ~np.isnan(ydata))
            return
        if not self._broadcasts(sigma.shape):
            hint = ": for a row per problem pass PerProblem(sigma)" * bool(self.batch)
            hint += f", or a covariance of {(size, size)}" * correlated
            raise ValueError(f"sigma has shape {sigma.shape}, but must be one number or have shape {self.shape}{hint}")
        errors = np.array(self._flat_errors(sigma[None])[0], np.float64)
        if self.batch:  # only a point that lacks its x is missing from every curve
            blank = np.zeros((1, *self.shape), complex if self.is_complex else float)
            ydata = arrays.flat_data(blank, len(self.shape), self._common_gaps())[0]
        if (wrong := ~(errors > 0) & ~np.isnan(ydata)).any():
            raise ValueError(f"sigma must be above 0, but is {errors[wrong][0]} at point {self._first(wrong)}")
        self.common["sigma"] = errors

    def _skipped(self, mask: NDArray[Any] | None) -> Bools | None:
        if mask is not None:
            if not self.batch:
                raise ValueError("mask chooses the curves of a batch, but ydata is one curve: make a missing point NaN")
            if mask.shape != self.batch:
                raise ValueError(f"mask has shape {mask.shape}, but must have the batch's, {self.batch}")
            if mask.dtype != bool and not np.isin(mask, (0, 1)).all():
                raise TypeError(f"mask must be True for the curves to fit and False for the rest, not {mask.dtype}")
        empty = arrays.empty_curves(self.rows["ydata"]) if self.batch else None
        if mask is None or mask.all():
            return empty
        masked: Bools = ~mask.astype(bool).ravel()
        return masked if empty is None else masked | empty


def _whitening(covariance: Floats, present: Bools) -> Floats:
    used = np.ix_(present, present)
    whitening = np.zeros_like(covariance)
    try:
        whitening[used] = np.linalg.inv(np.linalg.cholesky(covariance[used]))
    except np.linalg.LinAlgError:
        whitening[...] = np.nan
    if not np.isfinite(whitening).all():
        raise ValueError("a 2-D sigma is the covariance of the errors, and must be positive definite")
    return whitening
