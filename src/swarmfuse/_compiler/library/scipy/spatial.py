"""The distances of `scipy.spatial`."""

from typing import Any

import numpy as np

from ...dispatch.registry import traced


def _distance(u: Any, v: Any, metric: str, p: Any = 2) -> Any:
    if metric == "sqeuclidean":
        return np.sum((u - v) ** 2, -1)
    if metric == "cosine":
        return 1 - np.sum(u * v, -1) / np.sqrt(np.sum(u * u, -1) * np.sum(v * v, -1))
    return np.linalg.norm(u - v, {"euclidean": 2, "cityblock": 1, "chebyshev": np.inf, "minkowski": p}[metric], -1)


def _between(metric: str) -> Any:
    return lambda u, v: _distance(np.asarray(u), np.asarray(v), metric)


for _name in ("euclidean", "sqeuclidean", "cityblock", "chebyshev", "cosine"):
    traced(f"scipy.spatial.distance.{_name}")(_between(_name))


@traced("scipy.spatial.distance.cdist")
def _cdist(XA: Any, XB: Any, metric: str = "euclidean", *, p: Any = 2) -> Any:
    return _distance(np.asarray(XA, float)[:, None], np.asarray(XB)[None], metric, p)


@traced("scipy.spatial.distance_matrix")
def _distance_matrix(x: Any, y: Any, p: Any = 2) -> Any:
    return _cdist(x, y, "minkowski", p=p)


@traced("scipy.spatial.distance.pdist")
def _pdist(X: Any, metric: str = "euclidean", *, p: Any = 2) -> Any:
    points = np.asarray(X, float)
    i, j = np.triu_indices(len(points), 1)
    return _distance(points[i], points[j], metric, p)


@traced("scipy.spatial.distance.squareform")
def _squareform(X: Any) -> Any:
    if np.ndim(X) == 2:
        return X[np.triu_indices(len(X), 1)]
    n = int(np.ceil(np.sqrt(2 * len(X))))
    places = np.zeros((n, n), int)
    places[np.triu_indices(n, 1)] = np.arange(1, len(X) + 1)
    return np.append(0, X)[places + places.T]
