"""Gaussian process regression, and its kernels between two sets of points."""

import math
import warnings
from typing import Any

import numpy as np

from ...dispatch.registry import fall_back
from .estimators import estimator, features, one_column_flat
from .linear import squared_distances

_KERNELS = "gaussian_process.kernels"


@estimator("gaussian_process", "GaussianProcessRegressor")
def _predict(model: Any, X: Any, return_std: bool = False) -> Any:
    from scipy.linalg import solve_triangular

    X = features(model, X)
    K = model.kernel_(X, model.X_train_)
    mean = one_column_flat(model._y_train_std * (K @ model.alpha_) + model._y_train_mean)
    if not return_std:
        return mean
    explained = np.array([np.sum(solve_triangular(model.L_, k, lower=True) ** 2) for k in K])
    variance = model.kernel_.diag(X) - explained
    if np.any(variance < 0):
        warnings.warn("Predicted variances smaller than 0. Setting those variances to 0.", stacklevel=2)
    return mean, np.sqrt(one_column_flat(np.outer(np.maximum(variance, 0), model._y_train_std**2)))


def _scaled(kernel: Any, X: Any, Y: Any) -> Any:
    """Squared distances, in length scales."""
    return squared_distances(X / np.asarray(kernel.length_scale), Y / np.asarray(kernel.length_scale))


@estimator(_KERNELS, "RBF", "__call__")
def _radial(kernel: Any, X: Any, Y: Any) -> Any:
    return np.exp(-_scaled(kernel, X, Y) / 2)


@estimator(_KERNELS, "Matern", "__call__")
def _matern(kernel: Any, X: Any, Y: Any) -> Any:
    from scipy.special import kv

    nu = kernel.nu
    if nu == np.inf:
        return _radial(kernel, X, Y)
    r = np.sqrt(2 * nu * _scaled(kernel, X, Y))
    if nu in (0.5, 1.5, 2.5):
        return (1 if nu == 0.5 else 1 + r if nu == 1.5 else 1 + r + r * r / 3) * np.exp(-r)
    return np.where(r == 0, 1.0, 2 ** (1 - nu) / math.gamma(nu) * r**nu * kv(nu, r))


@estimator(_KERNELS, "RationalQuadratic", "__call__")
def _rational_quadratic(kernel: Any, X: Any, Y: Any) -> Any:
    return (1 + _scaled(kernel, X, Y) / (2 * kernel.alpha)) ** -kernel.alpha


@estimator(_KERNELS, "ExpSineSquared", "__call__")
def _periodic(kernel: Any, X: Any, Y: Any) -> Any:
    phase = np.pi / kernel.periodicity * np.sqrt(squared_distances(X, Y))
    return np.exp(-2 * (np.sin(phase) / kernel.length_scale) ** 2)


@estimator(_KERNELS, "WhiteKernel", "__call__")
def _white(kernel: Any, X: Any, Y: Any) -> Any:
    return fall_back("a kernel of one set of points") if Y is None else np.zeros((len(X), len(Y)))


_BETWEEN: dict[str, Any] = {
    "ConstantKernel": lambda k, X, Y: np.full((len(X), len(Y)), k.constant_value),
    "DotProduct": lambda k, X, Y: X @ Y.T + k.sigma_0**2,
    "Sum": lambda k, X, Y: k.k1(X, Y) + k.k2(X, Y),
    "Product": lambda k, X, Y: k.k1(X, Y) * k.k2(X, Y),
    "Exponentiation": lambda k, X, Y: k.kernel(X, Y) ** k.exponent,
}
_DIAGONAL: dict[str, Any] = {
    "RBF Matern RationalQuadratic ExpSineSquared": lambda k, X: np.ones(len(X)),
    "ConstantKernel": lambda k, X: np.full(len(X), k.constant_value),
    "WhiteKernel": lambda k, X: np.full(len(X), k.noise_level),
    "DotProduct": lambda k, X: np.sum(X * X, 1) + k.sigma_0**2,
    "Sum": lambda k, X: k.k1.diag(X) + k.k2.diag(X),
    "Product": lambda k, X: k.k1.diag(X) * k.k2.diag(X),
    "Exponentiation": lambda k, X: k.kernel.diag(X) ** k.exponent,
}
for _method, _table in (("__call__", _BETWEEN), ("diag", _DIAGONAL)):
    for _names, _function in _table.items():
        estimator(_KERNELS, _names, _method)(_function)
