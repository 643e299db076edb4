"""A fit's result as an object of pandas or xarray, with the labels of its data."""

from __future__ import annotations

import importlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from ..._engine.result import Result
from ..._problem.names import Entry, label

_FIELDS = ("rss", "dof", "success", "converged", "status", "nfev")


def to_pandas(result: Result) -> Any:
    """A row for each curve, in C order."""
    pandas, batch = _imported("pandas"), np.shape(result.fun)
    columns: dict[str, Any] = {}
    for entry, values, errors in _parameters(result):
        values, errors = (array.reshape(np.size(result.fun), -1) for array in (values, errors))
        for place in range(values.shape[1]):
            name = label((entry,), place)
            columns |= {name: values[:, place], f"{name}_stderr": errors[:, place]}
    columns |= {_unused(name, columns): np.ravel(result[name]) for name in _FIELDS}
    dims, coords = _axes(result)
    places = np.indices(batch).reshape(len(batch), np.size(result.fun))
    levels = []
    for dim, along in zip(dims, places, strict=True):
        own = [_index(pandas, coord)[along] for coord in coords if coord.get("indexes") and coord["dims"] == [dim]]
        levels += own or [pandas.Index(along, name=dim if "labels" in result or len(dims) > 1 else None)]
    index = pandas.MultiIndex.from_arrays(levels) if len(levels) > 1 else levels[0] if levels else None
    return pandas.DataFrame(columns, index)


def to_xarray(result: Result) -> Any:
    """A variable for each parameter, each standard error and each field."""
    xarray, (dims, coords) = _imported("xarray"), _axes(result)
    variables: dict[str, Any] = {}
    for entry, values, errors in _parameters(result):
        axes = [*dims, *(f"{entry.name}_dim_{k}" for k in range(len(entry.shape)))]
        variables |= {entry.name: (axes, values), f"{entry.name}_stderr": (axes, errors)}
    labels = {c["name"]: (c["dims"], _index(_imported("pandas"), c) if c.get("zone") else c["values"]) for c in coords}
    if clashing := sorted(variables.keys() & {*dims, *labels}):
        raise ValueError(f"{clashing[0]!r} names both a parameter and a coordinate of ydata: rename one of them")
    variables |= {_unused(name, variables | labels): (dims, result[name]) for name in _FIELDS}
    dataset = xarray.Dataset(variables, labels)
    for dim in dims:
        if len(levels := [c["name"] for c in coords if c.get("indexes") and c["dims"] == [dim]]) > 1:
            dataset = dataset.set_index({dim: levels})
    return dataset


def _imported(package: str) -> Any:
    try:
        return importlib.import_module(package)
    except ImportError as error:
        raise ImportError(f"this needs {package}: pip install {package}") from error


def _parameters(result: Result) -> list[tuple[Entry, Any, Any]]:
    """Each name with its values and errors. A result that an earlier version saved has no names."""
    batch, start, found = np.shape(result.fun), 0, []
    for name, given in (result.get("params") or {"x": result.x}).items():
        values = np.fromiter([given], object).reshape(()) if isinstance(given, tuple) else np.asarray(given)
        entry = Entry(name, 0, values.shape[len(batch) :])
        stop = start + entry.places.stop
        found.append((entry, values, result.stderr[..., start:stop].reshape(values.shape)))
        start = stop
    return found


def _axes(result: Result) -> tuple[list[str], list[Mapping[str, Any]]]:
    if "labels" not in result:
        return [f"dim_{k}" for k in range(np.ndim(result.fun))], []
    return result.labels["dims"], list(result.labels["coords"].values())


def _index(pandas: Any, coord: Mapping[str, Any]) -> Any:
    index = pandas.Index(coord["values"], name=coord["name"])
    return index.tz_localize("UTC").tz_convert(coord["zone"]) if coord["zone"] else index


def _unused(name: str, taken: Mapping[str, Any]) -> str:
    return f"fit_{name}" if name in taken else name
