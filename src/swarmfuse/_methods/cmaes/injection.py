"""Let CMA-ES learn from points that it did not draw, after Hansen, "Injecting External Solutions into CMA-ES", 2011."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._problem.space import Floats, Space

_MARGIN = 0.01  # `CMA_MARGIN` of `bounds.h`


def adopt_samples(
    stride: int, capacity: int, state: Mapping[str, Any], particles: NDArray[np.intp], x: Floats, space: Space
) -> None:
    """For `Scheme.adopt`: store the steps y and z that lead to the points, shortened to a length that is plausible.

    `stride` is that of a row, and `capacity` that of the list of points.
    """
    n, rows = space.dim, state["point_list_done"] + particles
    m, deviation = state["cma_mean"][:n], state["cma_deviation"][:n]
    y = np.divide(_nearest_image(x, m, space) - m, deviation, out=np.zeros(x.shape), where=deviation > 0)
    z = y
    if "cma_factor" in state:
        u = state["cma_factor"][: n * stride].reshape(n, stride)[:, :n]
        z = np.linalg.lstsq(np.triu(u).T, y.T)[0].T
    c_y = np.sqrt(n) + 2 * n / (n + 2)
    length = np.linalg.norm(z, axis=1, keepdims=True)
    shrink = c_y / np.maximum(length, c_y)
    places = rows[:, None] * stride + np.arange(n)
    state["cma_y"][places] = shrink * y
    if "cma_z" in state:
        state["cma_z"][places] = shrink * z
        state["cma_weights"][2 * capacity + rows] = np.minimum(length[:, 0], c_y) ** 2


def _nearest_image(x: Floats, mean: Floats, space: Space) -> Floats:
    """Of the coordinates that the boundary transform maps to `x`, those nearest to the mean."""
    margin = _MARGIN * (space.high - space.low)
    first, last = space.low - margin, space.high + margin
    inside = np.maximum(np.minimum(x - space.low, space.high - x), 0)
    depth = np.where(inside < margin, 2 * np.sqrt(inside * margin) - margin, inside)
    unfolded = np.where(x - space.low < space.high - x, space.low + depth, space.high - depth)
    period = np.where(margin > 0, 2 * (last - first), 1.0)
    one, other = (image + period * np.rint((mean - image) / period) for image in (unfolded, 2 * first - unfolded))
    nearest: Floats = np.where(np.abs(one - mean) <= np.abs(other - mean), one, other)
    return nearest
