"""The result of `fit`."""

from __future__ import annotations

import copy
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from ..._engine.result import Result
from ..._problem.space import Floats
from . import frames, intervals
from .errors import Factors
from .parsed import ParsedFit
from .report import of_whole_fit, report

_DERIVED = ("aic", "bic", "correlation")
_LEAST_MEAN_SQUARE = 1e-250  # keeps the criteria of an exact fit finite


class FitResult(Result):
    """A `Result` with the statistics of a fit. The manual's page on uncertainties explains them.

    `save` and `pickle` keep the fields, but neither the model nor the data, which `interval` and `predict` need.

    Attributes:
        rss: The sum of squared residuals, each divided by its `sigma`.
        cov: The covariance of the parameters, as `curve_fit` defines it.
        stderr: The square roots of its diagonal.
        at_bound: Which parameters ended on a bound.
        varied: The number of parameters that are not held, less the number of equality constraints.
        dof: The degrees of freedom: the number of points, less `varied`.
        loss: The name of the loss.
        absolute_sigma: Whether the errors of the data were taken at face value.
        shared: If there are shared parameters, which entries of `x` they are.
        labels: For labelled data, the names and coordinates of the batch's axes.
    """

    @classmethod
    def _of(cls, fields: Result, parsed: ParsedFit, factors: Factors) -> Self:
        result = cls(fields, loss=parsed.curve.loss, absolute_sigma=parsed.absolute_sigma)
        vars(result).update(_parsed=parsed, _factors=factors)
        return result

    @property
    def aic(self) -> Any:
        """Akaike's information criterion, `n * log(rss / n) + 2 * varied` for `n` points."""
        return self._criterion(2.0)

    @property
    def bic(self) -> Any:
        """The Bayesian information criterion, `n * log(rss / n) + log(n) * varied` for `n` points."""
        return self._criterion(None)

    def _criterion(self, price: float | None) -> Any:
        if "varied" not in self:
            raise ValueError("this result was saved by a version that did not keep what aic and bic need: fit again")
        with np.errstate(all="ignore"):
            n = np.asarray(self.dof + self.varied, float)
            fun, rss = (of_whole_fit(self, name) for name in ("fun", "rss"))
            misfit = fun if self.loss == "poisson" else n * np.log(np.maximum(rss / n, _LEAST_MEAN_SQUARE))
            return np.where(self.success, misfit + (price or np.log(n)) * self.varied, np.nan)[()]

    @property
    def correlation(self) -> Floats:
        """`cov` divided by the standard errors. It is NaN for a parameter whose error is 0, infinite or NaN."""
        with np.errstate(all="ignore"):
            correlation: Floats = np.clip(self.cov / self.stderr[..., :, None] / self.stderr[..., None, :], -1, 1)
        return correlation

    def report(self, min_correlation: float = 0.1) -> str:
        """A text with the goodness of fit, the parameters, their errors and correlations. It summarises a batch.

        Args:
            min_correlation: Weaker correlations are left out.
        """
        return report(self, min_correlation)

    def interval(
        self,
        level: float = 0.95,
        method: Literal["profile", "bootstrap", "linear"] = "profile",
        *,
        samples: int = 2000,
    ) -> Floats:
        """Confidence intervals, as an array `(..., parameters, 2)` of low and high ends in the order of `x`.

        An interval never passes a bound. One that reaches a bound, or that never closes and so has an infinite end,
        brings a `RuntimeWarning`. So does a profile that finds a better minimum, whose intervals are then NaN.

        Args:
            level: The probability that an interval holds the true value.
            method: "profile" moves each parameter, and refits the others, until the fit is significantly worse.
                "bootstrap" refits simulated data. "linear" takes a multiple of `stderr` to either side.
            samples: The number of refits of each curve in a bootstrap. Their data follow from the result's `seed`.
        """
        fitted = self._fitted("interval")
        return self._for_all_curves(fitted, intervals.interval(fitted, level, method, samples))

    def predict(self, xdata: Any, level: float = 0.95) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
        """The model at `xdata`, and the low and high edges of its confidence band.

        The band holds the true curve, not new data. For a complex model it bounds the real and imaginary parts.

        Args:
            xdata: Whatever the model takes. In a batch it is common to all curves, unless it is a `PerProblem`.
            level: The probability that the band holds the true value at any one point.
        """
        fitted = self._fitted("predict")
        value, low, high = (self._for_all_curves(fitted, part) for part in intervals.predict(fitted, xdata, level))
        return value, low, high

    @property
    def _has_model(self) -> bool:
        return "_parsed" in vars(self)

    def to_pandas(self) -> Any:
        """A DataFrame with a row for each curve: the parameters, their errors, and how the fit ended."""
        return frames.to_pandas(self)

    def to_xarray(self) -> Any:
        """The same as a Dataset, which has the batch's axes and their coordinates."""
        return frames.to_xarray(self)

    def _fitted(self, method: str) -> intervals.Fitted:
        if not self._has_model:
            raise ValueError(
                f"{method} needs the model and the data, which a loaded or unpickled result does not have: call it"
                " before saving, or fit again with x0=result.x"
            )
        if not np.any(self.success):
            raise ValueError(f"{method} needs a fit that succeeded. {np.ravel(self.message)[0]}")
        kind = intervals.JointFit if self._parsed.shared else intervals.Fitted
        return kind(self._parsed, self, self._factors, np.flatnonzero(self.success))

    def _for_all_curves(self, fitted: intervals.Fitted, values: NDArray[Any]) -> NDArray[Any]:
        """Rows for the fitted curves, in the shape of the batch. The other curves get NaN."""
        whole = np.full((np.size(self.success), *values.shape[1:]), np.nan, values.dtype)
        whole[fitted.curves] = values
        return whole.reshape((*np.shape(self.success), *values.shape[1:]))

    def __missing__(self, name: str) -> Any:
        if name not in _DERIVED:
            raise KeyError(name)
        return getattr(self, name)

    def __getattr__(self, name: str) -> Any:
        if name in _DERIVED:  # the property failed for lack of a field
            raise AttributeError(f"{name} needs fields that this result lacks; it has {', '.join(self)}")
        return super().__getattr__(name)

    def copy(self) -> Self:
        return self._with_fields(self)

    __copy__ = copy

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self._with_fields(copy.deepcopy(dict(self), memo))

    def _with_fields(self, fields: dict[str, Any]) -> Self:
        made = type(self)(fields)
        vars(made).update(vars(self))
        return made

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (dict(self),)


Result._kinds["dof"] = FitResult
