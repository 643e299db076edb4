"""The result of `fit`."""

from __future__ import annotations

import copy
from typing import Any, Self

import numpy as np

from ..._engine.result import Result
from ..._problem.problem import Problem
from ..._problem.space import Floats
from .report import report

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
    """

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
            misfit = self.fun if self.loss == "poisson" else n * np.log(np.maximum(self.rss / n, _LEAST_MEAN_SQUARE))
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


def fit_result(found: Result, problem: Problem, absolute_sigma: bool) -> FitResult:
    """The result of a search, with what the statistics need to know about the fit."""
    varied = np.not_equal(*problem.space.bounds()).sum(axis=-1)
    varied = np.broadcast_to(varied, problem.count).reshape(problem.shape) if problem.shape else int(varied)
    return FitResult(found, varied=varied, loss=problem.args[0].loss, absolute_sigma=absolute_sigma)
