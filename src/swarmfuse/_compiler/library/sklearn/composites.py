"""Estimators that are made of others."""

from typing import Any

import numpy as np

from ...dispatch.registry import fall_back
from .estimators import estimator, features, one_column_flat, values_and_names


def _through(steps: Any, X: Any, method: str = "transform") -> Any:
    if not steps:
        return X
    step = steps[0][1]
    return _through(steps[1:], X if step is None or isinstance(step, str) else getattr(step, method)(X), method)


@estimator("pipeline", "Pipeline")
def _pipeline(model: Any, X: Any, **options: Any) -> Any:
    return model.steps[-1][1].predict(_through(model.steps[:-1], X), **options)


estimator("pipeline", "Pipeline", "transform")(lambda model, X: _through(model.steps, X))
estimator("pipeline", "Pipeline", "inverse_transform")(
    lambda model, X: _through(model.steps[::-1], X, "inverse_transform")
)
estimator("pipeline", "Pipeline", "score")(lambda m, X, y: m.steps[-1][1].score(_through(m.steps[:-1], X), y))
estimator("model_selection", "GridSearchCV RandomizedSearchCV")(lambda search, X: search.best_estimator_.predict(X))
estimator("multioutput", "MultiOutputRegressor")(lambda model, X: _predictions(model.estimators_, X))


def _predictions(models: Any, X: Any) -> Any:
    """A column for each model. They may be of different classes, so they are not looped over."""
    first = models[0].predict(X)[:, None]
    return first if len(models) == 1 else np.hstack([first, _predictions(models[1:], X)])


@estimator("ensemble", "VotingRegressor")
def _vote(model: Any, X: Any) -> Any:
    if len(model.estimators_) != len(model.estimators):
        fall_back("VotingRegressor with a dropped estimator")
    return np.average(_predictions(model.estimators_, X), 1, model.weights)


estimator("linear_model", "RANSACRegressor")(lambda model, X: model.estimator_.predict(features(model, X, True, True)))


@estimator("ensemble", "StackingRegressor")
def _stacked(model: Any, X: Any) -> Any:
    columns = _predictions(model.estimators_, X)
    inputs = np.hstack([columns, values_and_names(X)[0]]) if model.passthrough else columns
    return model.final_estimator_.predict(inputs)


@estimator("ensemble", "BaggingRegressor")
def _bagged(model: Any, X: Any) -> Any:
    X, members = features(model, X, True, True), zip(model.estimators_, model.estimators_features_, strict=True)
    return sum([member.predict(X[:, columns]) for member, columns in members]) / len(model.estimators_)


@estimator("ensemble", "AdaBoostRegressor")
def _weighted_median(model: Any, X: Any) -> Any:
    X = features(model, X)
    predictions = np.array([member.predict(X) for member in model.estimators_])
    weights = model.estimator_weights_[: len(predictions)]
    below = np.sum((predictions[:, None] <= predictions) * weights[:, None, None], 0)
    return np.min(np.where(below >= np.sum(weights) / 2, predictions, np.inf), 0)


@estimator("multioutput", "RegressorChain")
def _chained(model: Any, X: Any) -> Any:
    X = features(model, X, True)
    for member in model.estimators_:
        X = np.hstack([X, member.predict(X)[:, None]])
    return X[:, model.n_features_in_ :][:, np.argsort(model.order_)]


@estimator("pipeline", "FeatureUnion", "transform")
def _side_by_side(model: Any, X: Any) -> Any:
    weights, parts = model.transformer_weights or {}, []
    for title, step in model.transformer_list:
        if not isinstance(step, str) or step != "drop":
            parts.append(values_and_names(X if isinstance(step, str) else step.transform(X))[0] * weights.get(title, 1))
    return np.hstack(parts)


@estimator("compose", "TransformedTargetRegressor")
def _transformed_target(model: Any, X: Any) -> Any:
    y = model.regressor_.predict(X)
    y = model.transformer_.inverse_transform(y[:, None] if y.ndim == 1 else y)
    return one_column_flat(y) if model._training_dim == 1 else y


@estimator("compose", "ColumnTransformer", "transform")
def _by_columns(model: Any, X: Any) -> Any:
    names = values_and_names(X)[1]
    if model.sparse_output_ or model.transformer_weights or (hasattr(model, "feature_names_in_") and not names):
        fall_back("ColumnTransformer with sparse output, weights, or an array in place of a table")
    return np.hstack(_parts(model, model.transformers_, features(model, X, True, True), names))


def _parts(model: Any, transformers: Any, X: Any, names: Any) -> list[Any]:
    if not transformers:
        return []
    title, step, _ = transformers[0]
    rest, columns = _parts(model, transformers[1:], X, names), list(model._transformer_to_input_indices[title])
    if not columns or (isinstance(step, str) and step == "drop"):
        return rest
    part = X[:, columns]
    if isinstance(step, str) or (type(step).__name__ == "FunctionTransformer" and step.func is None):
        return [part, *rest]
    if names:
        from pandas import DataFrame

        part = DataFrame(part, columns=[names[k] for k in columns])
    return [values_and_names(step.transform(part))[0], *rest]
