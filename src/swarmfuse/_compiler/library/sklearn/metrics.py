"""The regression metrics of `sklearn.metrics`."""

from typing import Any

import numpy as np

from ...dispatch.registry import fall_back, traced

_UNIFORM = "uniform_average"


def _columns(y_true: Any, y_pred: Any) -> tuple[Any, Any]:
    """Both as matrices with a column for each output."""
    true, predicted = np.asarray(y_true, float), np.asarray(y_pred, float)
    true, predicted = (y[:, None] if y.ndim == 1 else y for y in (true, predicted))
    if true.ndim != 2 or true.shape != predicted.shape or not np.all(np.isfinite(true) & np.isfinite(predicted)):
        raise ValueError
    return true, predicted


def _mean(values: Any, sample_weight: Any) -> Any:
    if sample_weight is None:
        return np.mean(values, 0)
    weights = np.asarray(sample_weight, float)
    return np.sum(values * weights[:, None], 0) / np.sum(weights)


def _combined(values: Any, multioutput: Any) -> Any:
    if not isinstance(multioutput, str):
        return float(np.average(values, weights=np.asarray(multioutput, float)))
    if multioutput not in ("raw_values", _UNIFORM):
        raise ValueError
    return values if multioutput == "raw_values" else float(np.mean(values))


def _averaged(name: str, loss: Any, root: bool = False) -> None:
    @traced(f"sklearn.metrics.{name}")
    def metric(y_true: Any, y_pred: Any, *, sample_weight: Any = None, multioutput: Any = _UNIFORM) -> Any:
        means = _mean(loss(*_columns(y_true, y_pred)), sample_weight)
        return _combined(np.sqrt(means) if root else means, multioutput)


def _squared_log(true: Any, predicted: Any) -> Any:
    if np.any((true <= -1) | (predicted <= -1)):
        raise ValueError
    return (np.log1p(true) - np.log1p(predicted)) ** 2


_averaged("mean_squared_error", lambda true, predicted: (true - predicted) ** 2)
_averaged("root_mean_squared_error", lambda true, predicted: (true - predicted) ** 2, root=True)
_averaged("mean_absolute_error", lambda true, predicted: np.abs(true - predicted))
_averaged("mean_squared_log_error", _squared_log)
_averaged("root_mean_squared_log_error", _squared_log, root=True)
_averaged(
    "mean_absolute_percentage_error",
    lambda true, predicted: np.abs(true - predicted) / np.maximum(np.abs(true), np.finfo(float).eps),
)


@traced("sklearn.metrics.mean_pinball_loss")
def _mean_pinball_loss(
    y_true: Any, y_pred: Any, *, sample_weight: Any = None, alpha: Any = 0.5, multioutput: Any = _UNIFORM
) -> Any:
    error = np.subtract(*_columns(y_true, y_pred))
    return _combined(_mean(np.where(error >= 0, alpha, alpha - 1) * error, sample_weight), multioutput)


@traced("sklearn.metrics.mean_tweedie_deviance")
def _tweedie_deviance(y_true: Any, y_pred: Any, *, sample_weight: Any = None, power: Any = 0) -> Any:
    y, mu = _columns(y_true, y_pred)
    if y.shape[1] > 1 or 0 < power < 1 or (power and np.any(mu <= 0)):
        raise ValueError
    if power >= 1 and np.any(y <= 0 if power >= 2 else y < 0):
        raise ValueError
    if power == 0:
        half = (y - mu) ** 2 / 2
    elif power == 1:
        half = np.where(y == 0, 0.0, y * np.log(y / mu)) - y + mu
    elif power == 2:
        half = np.log(mu / y) + y / mu - 1
    else:
        a, b = 1 - power, 2 - power
        half = np.maximum(y, 0) ** b / (a * b) - y * mu**a / a + mu**b / b
    return float(2 * _mean(half, sample_weight)[0])


@traced("sklearn.metrics.mean_poisson_deviance")
def _poisson_deviance(y_true: Any, y_pred: Any, *, sample_weight: Any = None) -> Any:
    return _tweedie_deviance(y_true, y_pred, sample_weight=sample_weight, power=1)


@traced("sklearn.metrics.mean_gamma_deviance")
def _gamma_deviance(y_true: Any, y_pred: Any, *, sample_weight: Any = None) -> Any:
    return _tweedie_deviance(y_true, y_pred, sample_weight=sample_weight, power=2)


@traced("sklearn.metrics.median_absolute_error")
def _median_absolute_error(y_true: Any, y_pred: Any, *, multioutput: Any = _UNIFORM) -> Any:
    return _combined(np.median(np.abs(np.subtract(*_columns(y_true, y_pred))), 0), multioutput)


@traced("sklearn.metrics.max_error")
def _max_error(y_true: Any, y_pred: Any) -> Any:
    error = np.subtract(*_columns(y_true, y_pred))
    if error.shape[1] > 1:
        raise ValueError
    return float(np.max(np.abs(error)))


def _explained(name: str, centred: bool) -> None:
    @traced(f"sklearn.metrics.{name}")
    def metric(
        y_true: Any, y_pred: Any, *, sample_weight: Any = None, multioutput: Any = _UNIFORM, force_finite: bool = True
    ) -> Any:
        true, predicted = _columns(y_true, y_pred)
        if len(true) < 2:
            fall_back("a score of one sample")
        error = true - predicted
        left = _mean((error - _mean(error, sample_weight) if centred else error) ** 2, sample_weight)
        variance = _mean((true - _mean(true, sample_weight)) ** 2, sample_weight)
        scores = 1 - left / variance
        if force_finite:
            scores = np.where(left == 0, 1.0, np.where(variance == 0, 0.0, scores))
        if isinstance(multioutput, str) and multioutput == "variance_weighted":
            return _combined(scores, np.where(np.any(variance != 0), variance, 1.0))
        return _combined(scores, multioutput)


_explained("r2_score", centred=False)
_explained("explained_variance_score", centred=True)
