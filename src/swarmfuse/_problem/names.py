"""Named variables: where each lies in the flat array `x`, and the calls that pass them as keywords."""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable
from functools import partial
from types import FunctionType, MethodType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class Entry(NamedTuple):
    """One name of `bounds`. It stands for consecutive places of `x`."""

    name: str
    start: int
    shape: tuple[int, ...] = ()
    integer: bool = False
    options: tuple[tuple[Any, ...], ...] = ()
    """For each of its places, the values of a `Choice` that are not numbers. `x` holds an index into them."""
    held: float | None = None
    """The number that stood in `bounds`. It is passed as it is, so that a whole number can size an array."""

    @property
    def places(self) -> slice:
        return slice(self.start, self.start + math.prod(self.shape))


def label(entries: tuple[Entry, ...], place: int) -> str:
    """The name of a place of `x`, such as `weights[3]`."""
    entry = next(entry for entry in entries if place < entry.places.stop)
    index = np.unravel_index(place - entry.start, entry.shape)
    return entry.name + (f"[{', '.join(map(str, index))}]" if index else "")


def argument(entry: Entry, x: Any) -> Any:
    """An entry's value at one point. The compiler traces this function too."""
    _, start, shape, integer, options, held = entry
    if held is not None:
        return held
    if options:
        return _nested([values[int(x[start + k])] for k, values in enumerate(options)], shape)
    if not shape:
        return int(x[start]) if integer else x[start]
    array = x[start : start + math.prod(shape)].reshape(shape)
    return array.astype(np.int64) if integer else array


def _nested(items: list[Any], shape: tuple[int, ...]) -> Any:
    if not shape:
        return items[0]
    size = len(items) // shape[0]
    return [_nested(items[k * size : (k + 1) * size], shape[1:]) for k in range(shape[0])]


def _column(entry: Entry, x: NDArray[Any]) -> NDArray[Any]:
    """An entry's values at several points, with their leading axes. Floats share the memory of `x`."""
    values = x[..., entry.places]
    if entry.options:
        chosen = [_as_array(options)[values[..., k].astype(np.intp)] for k, options in enumerate(entry.options)]
        values = np.stack(chosen, axis=-1, dtype=None if len({c.dtype.kind for c in chosen}) == 1 else object)
    elif entry.integer:
        values = values.astype(np.int64, copy=False)
    return values.reshape((*x.shape[:-1], *entry.shape))


def _as_array(options: tuple[Any, ...]) -> NDArray[Any]:
    alike = {type(value) for value in options} in ({str}, {bool})
    return np.array(options) if alike else np.fromiter(options, object, len(options))


def params_at(entries: tuple[Entry, ...], x: NDArray[Any]) -> dict[str, Any]:
    """The values by name: Python's own numbers for one point, and arrays with the leading axes of several."""
    if x.ndim > 1:
        return {entry.name: _column(entry, x) for entry in entries}
    x = x.copy()
    values = {entry.name: argument(entry, x) for entry in entries}
    return {name: value.item() if isinstance(value, np.generic) else value for name, value in values.items()}


def _call_by_name(fun: Callable[..., Any], entries: tuple[Entry, ...], x: Any, *args: Any) -> Any:
    if x.ndim > 1:
        return fun(*args, **params_at(entries, x))
    return fun(*args, **{entry.name: argument(entry, x) for entry in entries})


def by_name(fun: Callable[..., Any], entries: tuple[Entry, ...]) -> Callable[..., Any]:
    """A function of `(x, *args)` that calls `fun(*args, **params)`."""
    adapter = partial(_call_by_name, fun, entries)
    vars(adapter)["__wrapped__"] = fun
    return adapter


def mismatch(fun: Any, positional: int, entries: tuple[Entry, ...]) -> str | None:
    """Why a function cannot take these names after so many other arguments. Other callables need not tell the truth."""
    if not isinstance(fun, FunctionType | MethodType):
        return None
    names = tuple(entry.name for entry in entries)
    code = fun.__code__
    if isinstance(fun, FunctionType) and code.co_varnames[positional : code.co_argcount] == names:
        return None  # the usual case, without the cost of a signature
    signature = inspect.signature(fun, follow_wrapped=False)
    try:
        signature.bind_partial(*range(positional), **dict.fromkeys(names))  # a misspelt name says more than a lost one
        signature.bind(*range(positional), **dict.fromkeys(names))
    except TypeError as error:
        return f"takes {signature} ({error})"
    return None
