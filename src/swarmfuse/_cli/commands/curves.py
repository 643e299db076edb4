"""From the columns of a table to the curves of a batch: one for each group and y column."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ... import PerProblem
from ..._tables.tables import Table

_FREE_PADDING = 200_000  # missing points, which cost less than the build of another batch


@dataclass(frozen=True)
class Curve:
    """The points of one fit. `x` has a row per variable."""

    group: tuple[str, ...]
    column: str
    x: NDArray[np.float64]
    y: NDArray[np.float64]
    sigma: NDArray[np.float64] | None

    @property
    def title(self) -> str:
        return ", ".join((*self.group, self.column))

    @property
    def xdata(self) -> NDArray[np.float64]:
        """`x` as the model takes it."""
        return self.x[0] if len(self.x) == 1 else self.x


def split_curves(
    table: Table, xs: Sequence[str], ys: Sequence[str], sigmas: Sequence[str], groups: Sequence[str]
) -> list[Curve]:
    """Groups come in the order of their first rows. A row without an x is left out."""
    x = np.array([table.numbers[name] for name in xs])
    members: dict[tuple[str, ...], list[int]] = {}
    for place in np.flatnonzero(~np.isnan(x).any(axis=0)).tolist():
        key = tuple(table.texts[name][place] for name in groups)
        members.setdefault(key, []).append(place)
    if not members:
        raise ValueError(f"no row has a value for {' and '.join(xs)}")
    errors = [*sigmas] * (len(ys) // len(sigmas)) if sigmas else [None] * len(ys)
    return [
        Curve(key, table.titles[y], x[:, rows], table.numbers[y][rows], _errors(table, sigma, y, rows))
        for key, rows in members.items()
        for y, sigma in zip(ys, errors, strict=True)
    ]


def _errors(table: Table, name: str | None, y: str, rows: list[int]) -> NDArray[np.float64] | None:
    if name is None:
        return None
    sigma = table.numbers[name][rows]
    if (wrong := ~(sigma > 0) & ~np.isnan(table.numbers[y][rows])).any():
        first = wrong.argmax()
        found = "empty" if np.isnan(sigma[first]) else f"{sigma[first]:g}"
        raise ValueError(
            f"row {table.rows[rows[first]]}: the error {table.titles[name]!r} must be above 0, not {found}"
        )
    return sigma


def check_counts(table: Table, ys: Sequence[str]) -> None:
    """Refuse a negative count."""
    for name in ys:
        for place in np.flatnonzero(table.numbers[name] < 0):
            found = f"{table.titles[name]!r} is {table.numbers[name][place]:g}"
            raise ValueError(f"row {table.rows[place]}: --loss poisson needs counts, but {found}")


def in_batches(curves: list[Curve]) -> list[list[int]]:
    """The curves' places, divided by length so that padding at most doubles the size of a large batch."""
    batches: list[list[int]] = []
    longest = points = 0
    for place in sorted(range(len(curves)), key=lambda place: -len(curves[place].y)):
        points += (length := len(curves[place].y))
        if not batches or (len(batches[-1]) + 1) * longest > 2 * points + _FREE_PADDING:
            batches.append([])
            longest = points = length
        batches[-1].append(place)
    return [sorted(batch) for batch in batches]


def as_arguments(curves: list[Curve]) -> dict[str, Any]:
    """The `xdata`, `ydata` and `sigma` of `fit`. A short curve is padded with missing points."""
    first, longest = curves[0], max(len(curve.y) for curve in curves)
    if len(curves) == 1:
        return {"xdata": first.xdata, "ydata": first.y, "sigma": first.sigma}

    def stacked(arrays: list[Any], missing: bool = False) -> NDArray[np.float64]:
        padded = np.full((len(arrays), *arrays[0].shape[:-1], longest), np.nan)
        for row, array in zip(padded, arrays, strict=True):
            row[...] = np.nan if missing else array[..., -1:]
            row[..., : array.shape[-1]] = array
        return padded

    shared = all(np.array_equal(curve.x, first.x) for curve in curves)
    return {
        "xdata": first.xdata if shared else PerProblem(stacked([curve.xdata for curve in curves])),
        "ydata": stacked([curve.y for curve in curves], missing=True),
        "sigma": None if first.sigma is None else PerProblem(stacked([curve.sigma for curve in curves])),
    }
