"""The outputs of an objective that returns a vector.

To the drivers such a problem still has one value, a weighted sum of the objectives on a logarithmic scale. It guides no
search. It is NaN where any objective is, and comparing it with Python's checks them all.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from .._problem.checks import as_array, quote
from .._problem.space import Floats

_LARGEST = 1e30  # in place of infinity, so that two infinities do not cancel


def combined(objectives: Any) -> Any:
    """The one value of each row of objectives. The compiler traces this function too."""
    weights = np.sqrt(np.arange(1.0, objectives.shape[-1] + 1))
    return np.sum(weights * np.arcsinh(np.clip(objectives, -_LARGEST, _LARGEST)), axis=-1)


def as_vector(returned: Any, count: int | None) -> Floats:
    """What an objective returned for one point. `count` is the length that it must have, if that is known."""
    try:
        vector = as_array(returned)
    except ValueError:  # ragged, as where one of the numbers is an array of length 1
        is_flat = all(
            isinstance(item, int | float | np.generic | np.ndarray) and np.size(item) == 1 for item in returned
        )
        vector = np.hstack([np.ravel(item) for item in returned]) if is_flat else np.array(None)
    if vector.dtype.kind not in "fiub":
        raise TypeError(f"the objective returned {quote(returned)}: it must return a sequence of real numbers")
    vector = vector.astype(np.float64).ravel()
    if count is None or len(vector) == count:
        return vector
    if len(vector) == 1 and np.isnan(vector[0]):
        return np.full(count, np.nan)
    raise ValueError(f"the objective returned {quote(returned)}, where there are {count} objectives")


def as_rows(values: Any, points: int, count: int, source: str) -> Floats:
    """The objectives of several points."""
    array = as_array(values)
    if array.dtype.kind not in "fiub":
        raise TypeError(f"{source} {quote(values)}: it must be real numbers, with NaN for a failure")
    if array.shape != (points, count) and (points or array.size):
        raise ValueError(
            f"{source} an array of shape {array.shape}: it must have a row of {count} for each of {points} points"
        )
    return array.astype(np.float64).reshape(points, count)
