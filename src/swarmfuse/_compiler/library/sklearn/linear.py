"""Models that are linear in some features: linear models, kernel machines and multi-layer perceptrons."""

from typing import Any

import numpy as np

from ...dispatch.registry import fall_back
from .estimators import estimator, features, inverse_link, one_column_flat


@estimator(
    "linear_model",
    "LinearRegression Ridge RidgeCV Lasso LassoCV ElasticNet ElasticNetCV Lars LarsCV LassoLars LassoLarsCV LassoLarsIC"
    " MultiTaskLasso MultiTaskLassoCV MultiTaskElasticNet MultiTaskElasticNetCV OrthogonalMatchingPursuit"
    " OrthogonalMatchingPursuitCV HuberRegressor QuantileRegressor TheilSenRegressor SGDRegressor BayesianRidge"
    " ARDRegression",
)
@estimator("svm", "LinearSVR")
def _linear(model: Any, X: Any) -> Any:
    return features(model, X) @ np.transpose(model.coef_) + model.intercept_


@estimator("linear_model", "PoissonRegressor GammaRegressor TweedieRegressor")
def _generalised(model: Any, X: Any) -> Any:
    return inverse_link(model._base_loss, _linear(model, X))


@estimator("cross_decomposition", "PLSRegression")
def _partial_least_squares(model: Any, X: Any) -> Any:
    y = (features(model, X) - model._x_mean) @ model.coef_.T + model.intercept_
    return y.ravel() if model._predict_1d else y


@estimator("dummy", "DummyRegressor")
def _constant(model: Any, X: Any) -> Any:
    return one_column_flat(np.zeros((len(X), 1)) + np.ravel(model.constant_))


def squared_distances(X: Any, Y: Any) -> Any:
    return np.sum((X[:, None] - Y) ** 2, -1)


def _kernel(model: Any, gamma: Any, X: Any, Y: Any) -> Any:
    if model.kernel == "rbf":
        return np.exp(-gamma * squared_distances(X, Y))
    if model.kernel == "linear":
        return X @ Y.T
    if model.kernel in ("poly", "polynomial"):
        return (gamma * (X @ Y.T) + model.coef0) ** model.degree
    if model.kernel == "sigmoid":
        return np.tanh(gamma * (X @ Y.T) + model.coef0)
    if model.kernel == "laplacian":
        return np.exp(-gamma * np.sum(np.abs(X[:, None] - Y), -1))
    return fall_back(f"{type(model).__name__} with this kernel")


@estimator("svm", "SVR NuSVR")
def _support_vectors(model: Any, X: Any) -> Any:
    if model._sparse or not isinstance(model.kernel, str) or model.kernel == "precomputed":
        fall_back(f"{type(model).__name__} with sparse data or a kernel of your own")
    X = features(model, X)
    if not len(model.support_vectors_):
        return np.zeros(len(X)) + model._intercept_
    return _kernel(model, model._gamma, X, model.support_vectors_) @ model._dual_coef_[0] + model._intercept_


@estimator("kernel_ridge", "KernelRidge")
def _kernel_ridge(model: Any, X: Any) -> Any:
    if not isinstance(model.kernel, str):
        fall_back("KernelRidge with a kernel of your own")
    gamma = 1 / model.n_features_in_ if model.gamma is None else model.gamma
    return _kernel(model, gamma, features(model, X), np.asarray(model.X_fit_)) @ model.dual_coef_


def _activation(name: str, z: Any) -> Any:
    if name == "relu":
        return np.maximum(z, 0)
    if name == "tanh":
        return np.tanh(z)
    if name == "logistic":
        return 1 / (1 + np.exp(-z))
    if name == "exp":
        return np.exp(z)
    return z if name == "identity" else fall_back(f"the activation {name!r}")


@estimator("neural_network", "MLPRegressor")
def _perceptron(model: Any, X: Any) -> Any:
    return one_column_flat(_layers(model, features(model, X), 0))


def _layers(model: Any, a: Any, k: int) -> Any:
    z = a @ model.coefs_[k] + model.intercepts_[k]
    if k == len(model.coefs_) - 1:
        return _activation(model.out_activation_, z)
    return _layers(model, _activation(model.activation, z), k + 1)
