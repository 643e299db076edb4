"""Transformers of features."""

from typing import Any

import numpy as np

from ...dispatch.guards import read_attribute
from ...dispatch.registry import fall_back, handles
from .estimators import estimator, features, values_and_names


def _centre_and_scale(scaler: Any) -> tuple[Any, Any]:
    name = type(scaler).__name__
    if name == "StandardScaler":
        return scaler.mean_ if scaler.with_mean else 0.0, scaler.scale_ if scaler.with_std else 1.0
    if name == "RobustScaler":
        return scaler.center_ if scaler.with_centering else 0.0, scaler.scale_ if scaler.with_scaling else 1.0
    return 0.0, scaler.scale_


def _unnamed(X: Any) -> Any:
    """The input of an inverse transform, whose names are not checked."""
    X = np.asarray(values_and_names(X)[0], float)
    if X.ndim != 2 or np.any(np.isinf(X)):
        raise ValueError
    return X


def _copying(scaler: Any) -> None:
    if not scaler.copy:
        fall_back(f"{type(scaler).__name__} with copy=False")


@estimator("preprocessing", "StandardScaler RobustScaler MaxAbsScaler", "transform")
def _standardise(scaler: Any, X: Any) -> Any:
    _copying(scaler)
    centre, scale = _centre_and_scale(scaler)
    scaled = (features(scaler, X, allow_nan=True) - centre) / scale
    return np.clip(scaled, -1, 1) if getattr(scaler, "clip", False) else scaled


@estimator("preprocessing", "StandardScaler RobustScaler MaxAbsScaler", "inverse_transform")
def _unstandardise(scaler: Any, X: Any) -> Any:
    _copying(scaler)
    centre, scale = _centre_and_scale(scaler)
    return _unnamed(X) * scale + centre


@estimator("preprocessing", "MinMaxScaler", "transform")
def _to_range(scaler: Any, X: Any) -> Any:
    _copying(scaler)
    scaled = features(scaler, X, allow_nan=True) * scaler.scale_ + scaler.min_
    return np.clip(scaled, *scaler.feature_range) if scaler.clip else scaled


@estimator("preprocessing", "MinMaxScaler", "inverse_transform")
def _from_range(scaler: Any, X: Any) -> Any:
    _copying(scaler)
    return (_unnamed(X) - scaler.min_) / scaler.scale_


def _powers(expansion: Any) -> Any:
    return read_attribute(expansion, "powers_")


handles(_powers, folds=False)(_powers)


@estimator("preprocessing", "PolynomialFeatures", "transform")
def _polynomial(expansion: Any, X: Any) -> Any:
    """Each term is a product of `degree` factors, which are features or 1."""
    X, powers = features(expansion, X), _powers(expansion)
    padded, reach = np.hstack([X, np.ones((len(X), 1))]), np.cumsum(powers, 1)
    terms = np.ones((len(X), len(powers)))
    for k in range(int(reach.max())):
        terms = terms * padded[:, np.sum(reach <= k, 1)]
    return terms


@estimator("decomposition", "PCA", "transform")
def _principal_components(model: Any, X: Any) -> Any:
    scores = (features(model, X) - model.mean_) @ model.components_.T
    return scores / np.maximum(np.sqrt(model.explained_variance_), np.finfo(float).eps) if model.whiten else scores


def _apply(transformer: Any, function: Any, options: Any, X: Any) -> Any:
    if values_and_names(X)[0] is not X:
        fall_back("FunctionTransformer on a table")
    X = features(transformer, X) if transformer.validate else X
    return X if function is None else function(X, **(options or {}))


estimator("preprocessing", "FunctionTransformer", "transform")(lambda t, X: _apply(t, t.func, t.kw_args, X))
estimator("preprocessing", "FunctionTransformer", "inverse_transform")(
    lambda t, X: _apply(t, t.inverse_func, t.inv_kw_args, X)
)
