"""Bases in which a curvature matrix is diagonal, so that inverting it loses no digits.

A basis is an array `(problems, variables, directions)`. A direction that is all zeros is not in use.
"""

from __future__ import annotations

import numpy as np

from ..._problem.space import Bools, Floats

_LEAST_SLOPE = 1e-6  # of a constraint, relative to what it was before others were eliminated
_LEAST_PART = 1e-3  # of a variable in a direction, relative to the largest


def along_axes(lengths: Floats) -> Floats:
    """A direction for each variable."""
    return lengths[:, None, :] * np.eye(lengths.shape[1])


def diagonal(matrices: Floats) -> Floats:
    return np.diagonal(matrices, axis1=-2, axis2=-1)


def in_use(basis: Floats) -> Bools:
    return np.asarray(basis.any(axis=1))


def _subtracted(matrices: Floats, pivots: Floats, shares: Floats) -> Floats:
    """Each column, less its share of the pivot column."""
    return matrices - pivots[:, :, None] * shares[:, None, :]


def tangent(basis: Floats, normals: Floats, preferred: Bools) -> Floats:
    """Give up a direction for each independent row of `normals`, and turn the others at right angles to that row.

    The directions that are given up are `preferred` ones where possible.
    """
    each = np.arange(len(basis))
    sizes = np.abs(normals @ basis).max(axis=2)
    for normal, size in zip(normals.swapaxes(0, 1), sizes.T, strict=True):
        slopes = (normal[:, None, :] @ basis)[:, 0]
        slopes[~(np.abs(slopes) > _LEAST_SLOPE * size[:, None])] = 0
        pivot = np.argmax(np.abs(slopes) * np.where(preferred, 1, _LEAST_SLOPE), axis=1)
        shares = np.divide(slopes, slopes[each, pivot, None], out=np.zeros_like(slopes), where=slopes != 0)
        basis = _subtracted(basis, basis[each, :, pivot], shares)
    return basis


def conjugated(basis: Floats, matrix: Floats, pivots: Bools, noise: Floats) -> tuple[Floats, Floats]:
    """Gram-Schmidt in the inner product `matrix`. Gives the new basis, and the matrix in it.

    Each of `pivots` in turn is taken out of all remaining directions, unless its curvature is within its `noise` of 0.
    """
    remaining = np.ones_like(pivots)
    for k in range(basis.shape[2]):
        used = pivots[:, k] & (np.abs(matrix[:, k, k]) > noise[:, k])
        remaining[:, k] = ~used
        shares = np.zeros_like(matrix[:, k])
        np.divide(matrix[:, k], matrix[:, k, k, None], out=shares, where=remaining & used[:, None])
        basis = _subtracted(basis, basis[:, :, k], shares)
        matrix = _subtracted(matrix, matrix[:, :, k], shares).swapaxes(1, 2)
        matrix = _subtracted(matrix, matrix[:, :, k], shares)
    return basis, matrix


def reach(basis: Floats, room: Floats) -> Floats:
    """The multiple of each direction that moves some variable by its `room`."""
    multiples = np.divide(room[:, :, None], np.abs(basis), out=np.full(basis.shape, np.inf), where=basis != 0)
    least: Floats = multiples.min(axis=1)
    return least


def involved(basis: Floats, directions: Bools, units: Floats) -> Bools:
    """The variables that move along any of some directions, each measured in its own unit."""
    parts = np.divide(np.abs(basis), units[:, :, None], out=np.zeros_like(basis), where=basis != 0)
    moving: Bools = ((parts > _LEAST_PART * parts.max(axis=1, keepdims=True)) & directions[:, None, :]).any(axis=2)
    return moving


def fill(cov: Floats, variables: Bools, value: float) -> None:
    """Set the rows and columns of some variables."""
    np.copyto(cov, value, where=variables[..., :, None] | variables[..., None, :])
