"""The axes of `ydata`: which of them a curve runs along, and the labels that xarray and pandas give the others."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._engine.warnings import warn
from ..._problem import checks
from ..._problem.variables import PerProblem
from .arrays import as_points


class Data(NamedTuple):
    """The arguments of a fit that hold its data."""

    xdata: Any
    ydata: Any
    sigma: Any = None
    mask: Any = None
    dim: Any = None


def is_data_array(value: Any) -> bool:
    """Whether it is xarray's. That package and pandas are optional, so their objects are known by their attributes."""
    return hasattr(value, "dims") and hasattr(value, "coords") and hasattr(value, "dtype")


def _is_frame(value: Any) -> bool:
    return hasattr(value, "columns") and hasattr(value, "iloc")


def _is_series(value: Any) -> bool:
    return hasattr(value, "iloc") and not hasattr(value, "columns")


class Axes:
    """`ydata` as an array of numbers whose curves run along its last axes, and the means to arrange others like it."""

    def __init__(self, data: Data, infer: bool = True) -> None:
        given = data.ydata.array if isinstance(data.ydata, PerProblem) else data.ydata
        if hasattr(given, "data_vars"):
            raise TypeError(f"ydata is a Dataset: pass one of its variables, {checks.quote(list(given.data_vars))}")
        self._given, self._indexes = given, dict[Hashable, Any]()
        values = as_points("ydata", _values(given))
        names: list[Hashable] = list(range(values.ndim))
        if is_data_array(given):
            names, self._indexes = list(given.dims), dict(given.indexes)
        elif _is_frame(given):
            self._indexes = {"index": given.index, "columns": given.columns}
            names = list(self._indexes)
        self._sizes = dict(zip(names, values.shape, strict=True))
        self.curve = self._named(data.dim) if data.dim is not None else self._inferred(data.xdata) if infer else []
        """The axes that are known to belong to a curve. Unless `dim` named them, the model may claim more."""
        self.names = [name for name in names if name not in self.curve] + self.curve
        self.values = values if self.names == names else np.transpose(values, list(map(names.index, self.names)))

    def ends_with(self, shape: tuple[int, ...]) -> tuple[bool, bool]:
        """Whether these are the last axes of ydata as it is arranged, and as it was given."""
        start = len(self.names) - len(shape)
        return tuple(self.values.shape[start:]) == shape, tuple(self._sizes.values())[start:] == shape

    def _named(self, dim: Any) -> list[Hashable]:
        names = list(self._sizes)
        aliases: dict[Any, Hashable] = {place: names[place] for place in range(-len(names), len(names))}
        if _is_frame(self._given):
            aliases |= {index.name: name for name, index in self._indexes.items() if index.name is not None}
        aliases |= {name: name for name in names}
        wanted = list(dim) if isinstance(dim, list | tuple) else [dim]
        chosen = [aliases.get(name) if isinstance(name, Hashable) else None for name in wanted]
        if None in chosen or not 0 < len(set(chosen)) == len(chosen):
            raise ValueError(f"dim must name axes of ydata, each once, but is {checks.quote(dim)}: ydata has {names}")
        return chosen

    def _inferred(self, xdata: Any) -> list[Hashable]:
        """The axes along which xdata runs, by its names, its labels, its values or its length."""
        if not (is_data_array(self._given) or _is_frame(self._given)) or isinstance(xdata, PerProblem):
            return []
        if parts := _data_arrays(xdata):
            order = parts[0].dims if len(parts) == 1 else self._sizes
            if common := [name for name in order if name in self._sizes and any(name in x.dims for x in parts)]:
                return common
        try:
            (length,) = (len(xdata),) if _is_frame(xdata) else np.shape(xdata)[-1:]
        except ValueError:
            return []
        last = list(self._sizes)[-1]
        fitting = [name for name, size in self._sizes.items() if size == length]
        if len(fitting) < 2:
            return fitting
        for clue in (xdata, xdata.index if hasattr(xdata, "iloc") else ()):
            matching = [name for name in fitting if _are_labels(clue, self._indexes.get(name))]
            if len(matching) == 1:
                return matching
        if last in fitting and np.ndim(xdata) == 1:
            warn(
                f"xdata could run along any of the axes {fitting} of ydata. The curves are taken along {last!r}:"
                " pass dim= to choose.",
                UserWarning,
            )
        return []

    def xdata(self, xdata: Any, batch_axes: int) -> Any:
        """xdata with its axes in the order of ydata's. If it runs along an axis of the batch, it is per problem."""
        parts, batch = _data_arrays(xdata), self.names[:batch_axes]
        if not parts or not is_data_array(self._given) or not any(name in self._sizes for name in parts[0].dims):
            nullable = _is_series(xdata) and xdata.dtype.kind in "fiu" and xdata.hasnans
            return _values(xdata) if nullable else self.per_problem(xdata, batch_axes)
        used = [name for name in self.names if any(name in part.dims for part in parts)]
        each = any(name in batch for name in used)
        along = [name for name in used if name not in batch]
        order: list[Any] = [..., *along]
        if is_data_array(xdata):  # the axes that ydata lacks keep their places
            order = [along.pop(0) if name in self._sizes else name for name in xdata.dims if name not in batch]
        arrays = [self._arranged("xdata", part, [*batch * each, *order]) for part in parts]
        array = arrays[0] if is_data_array(xdata) else np.stack(arrays, axis=batch_axes * each)
        return PerProblem(array) if each else array

    def sigma(self, sigma: Any, batch_axes: int) -> Any:
        """sigma with its axes in the order of ydata's. If it runs along an axis of the batch, it is per problem."""
        array = sigma.array if isinstance(sigma, PerProblem) else sigma
        if self._shares_axes(array):
            each = _is_frame(array) or any(name in self.names[:batch_axes] for name in array.dims)
            array = self._arranged("sigma", array, self.names if each else self.names[batch_axes:])
            return PerProblem(array) if each and batch_axes else array
        is_per_curve = isinstance(sigma, PerProblem) or not self._labels_axis(array, self.names[batch_axes:])
        if is_per_curve and _is_series(array) and self._labels_axis(array, self.names[:batch_axes]):
            return PerProblem(self.over_batch("sigma", array, batch_axes))
        if isinstance(sigma, PerProblem) and self.names != list(self._sizes):
            return self._moved(sigma)
        return _values(sigma)

    def per_problem(self, value: Any, batch_axes: int) -> Any:
        """Any argument, with the batch's axes first if it is marked as having them."""
        if not isinstance(value, PerProblem):
            return value
        if self._shares_axes(value.array) and is_data_array(value.array):
            known = [name for name in self.names[batch_axes:] if name in value.array.dims]
            return PerProblem(self._arranged("PerProblem", value.array, [*self.names[:batch_axes], ..., *known]))
        if self._shares_axes(value.array) and self._is_relabelled(value.array):
            return PerProblem(self._arranged("PerProblem", value.array, self.names))
        if self._labels_axis(value.array, batch := self.names[:batch_axes]):
            return PerProblem(
                _values(value.array.iloc[_order("PerProblem", value.array.index, self._indexes[batch[0]])])
            )
        return self._moved(value)

    def warn_of_other_order(self, name: str, value: Any) -> None:
        """Along a curve a Series is read by position, since one whose index was reset looks like one that was not."""
        labels = self._given.index if _is_series(self._given) else self._indexes.get(self.names[-1])
        if _is_series(value) and _are_same_labels(value.index, labels) and not value.index.equals(labels):
            warn(
                f"{name} has the labels of ydata in another order, but the points are paired by position. Reindex"
                f" {name} to pair them by label, or pass a plain array to silence this.",
                UserWarning,
            )

    def _labels_axis(self, value: Any, axes: list[Hashable]) -> bool:
        """Whether `axes` is one axis, and this is a pandas object whose rows have its labels, in any order."""
        return hasattr(value, "iloc") and len(axes) == 1 and _are_same_labels(value.index, self._indexes.get(axes[0]))

    def _is_relabelled(self, table: Any) -> bool:
        return all(map(_are_same_labels, table.axes, self._given.axes))

    def over_batch(self, name: str, value: Any, batch_axes: int) -> NDArray[Any]:
        """An array with a value for each curve, matched by its labels if it has any."""
        batch = self.names[:batch_axes]
        if is_data_array(value) and is_data_array(self._given):
            if not set(value.dims) <= set(batch):
                raise ValueError(f"{name} has the axes {list(value.dims)}, but the batch has {batch}")
            return self._arranged(name, value, batch)
        if _is_series(value) and len(batch) == 1 and batch[0] in self._indexes:
            value = value.iloc[_order(name, value.index, self._indexes[batch[0]])]
        return np.asarray(np.ma.filled(value, False) if np.ma.isMaskedArray(value) else value)

    def _moved(self, value: PerProblem) -> PerProblem:
        """An array that is laid out as ydata was follows it."""
        names = list(self._sizes)
        if self.names == names or np.shape(value.array) != tuple(self._sizes.values()):
            return value
        return PerProblem(np.transpose(_values(value.array), list(map(names.index, self.names))))

    def _shares_axes(self, value: Any) -> bool:
        if is_data_array(value) and is_data_array(self._given):
            return any(name in self._sizes for name in value.dims)
        return _is_frame(value) and _is_frame(self._given) and value.shape == self._given.shape

    def _arranged(self, name: str, value: Any, order: Sequence[Any]) -> NDArray[Any]:
        """The numbers of a labelled array, in the order of ydata's labels, repeated along the axes that it lacks."""
        if _is_frame(value):
            rows, columns = (_order(name, *pair) for pair in zip(value.axes, self._given.axes, strict=True))
            table: NDArray[Any] = _values(value.iloc[rows, :].iloc[:, columns])
            return table if order[0] == "index" else table.T
        for axis in value.dims:
            if value.sizes[axis] != self._sizes.get(axis, value.sizes[axis]):
                raise ValueError(
                    f"{name} has {value.sizes[axis]} entries along {axis!r}, and ydata {self._sizes[axis]}"
                )
            if axis in value.indexes and axis in self._indexes:
                value = value.isel({axis: _order(name, value.indexes[axis], self._indexes[axis])})
        lacking = {axis: self._sizes[axis] for axis in order if axis is not ... and axis not in value.dims}
        if ... not in order and (foreign := [axis for axis in value.dims if axis not in order]):
            raise ValueError(f"{name} has the axes {foreign}, which ydata lacks")
        return np.asarray(value.variable.set_dims({**lacking, **value.sizes}).transpose(*order))

    def labels(self, batch_axes: int) -> dict[str, Any] | None:
        """The batch's axes and their coordinates, as data that a result can save."""
        batch, given = self.names[:batch_axes], self._given
        if _is_frame(given) and batch:
            index = self._indexes[batch[0]]
            axis = index.name if isinstance(index.name, str) else batch[0]
            return {"dims": [axis], "coords": _numbered(_levels(axis, index))}
        if not is_data_array(given):
            return None
        coords = [level for axis in batch if axis in self._indexes for level in _levels(axis, self._indexes[axis])]
        for name, coord in given.coords.items():
            if set(coord.dims) <= set(batch) and name not in given.indexes:
                coords.append({"name": str(name), "dims": list(map(str, coord.dims)), "values": _plain(coord.values)})
        return {"dims": list(map(str, batch)), "coords": _numbered(coords)}


def _are_labels(clue: Any, index: Any) -> bool:
    """An array 0, 1, 2... may equal pandas's default index by chance, so only another index can match that one."""
    if index is None or (hasattr(index, "step") and not hasattr(clue, "nlevels")):
        return False
    return np.array_equal(index, clue)


def _are_same_labels(index: Any, other: Any) -> bool:
    """Whether two pandas indexes hold the same labels, each once."""
    return other is not None and len(index) == len(other) and index.is_unique and bool(index.isin(other).all())


def _data_arrays(xdata: Any) -> list[Any]:
    parts = list(xdata) if isinstance(xdata, list | tuple) else [xdata]
    return parts if all(map(is_data_array, parts)) else []


def _values(value: Any) -> Any:
    """The numbers in an object of xarray or pandas, where NA becomes NaN."""
    if is_data_array(value):
        return value.values
    if not hasattr(value, "iloc"):
        return value
    array = np.asarray(value)
    if array.dtype == object:
        array = np.where(np.asarray(value.isna()), np.nan, array)
    return array


def _order(name: str, index: Any, wanted: Any) -> Any:
    """The places in one pandas index of another's labels. With no label in common, the places are taken as they are."""
    if index.equals(wanted) or not index.isin(wanted).any():
        return slice(None)
    if not (index.is_unique and len(index) == len(wanted) and ((places := index.get_indexer(wanted)) >= 0).all()):
        raise ValueError(f"the labels of {name} differ from those of ydata: align the two, or pass a plain array")
    return places


def _levels(axis: Hashable, index: Any) -> list[dict[str, Any]]:
    """A pandas index as one coordinate for each of its levels."""
    levels = []
    for place in range(index.nlevels):
        level = index.get_level_values(place)
        name = axis if index.nlevels == 1 else f"{axis}_level_{place}" if level.name is None else level.name
        zone = getattr(level, "tz", None)
        values = _plain(np.asarray(level.tz_convert(None) if zone else level))
        levels.append(
            {"name": str(name), "dims": [str(axis)], "values": values, "indexes": True, "zone": zone and str(zone)}
        )
    return levels


def _plain(values: NDArray[Any]) -> NDArray[Any]:
    """A copy that can be saved. Labels that are neither numbers nor times become text."""
    if values.dtype != object:
        return values.copy()
    items = values.ravel().tolist()
    return np.array(items if all(isinstance(item, int | float) for item in items) else list(map(str, items))).reshape(
        values.shape
    )


def _numbered(coords: list[dict[str, Any]]) -> dict[str, Any]:
    return {str(place): coord for place, coord in enumerate(coords)}
