"""The option `jac`: the gradient of an objective that runs in Python."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from . import checks
from .space import Floats

Function = Callable[..., Any]


def parse_jac(name: str, value: Any) -> Any:
    """A callable, True, or None for False."""
    if callable(value):
        return value
    if isinstance(value, bool | np.bool_):
        return True if value else None
    raise TypeError(
        f"{name} must be a function that returns the gradient, or True if the objective returns (value, gradient),"
        f" not {checks.quote(value)}. Leave it out for finite differences"
    )


def with_gradient(fun: Function, jac: Function | bool) -> tuple[Function, Function]:
    """A function that gives the objective's value, and one that gives `(value, gradient)`."""
    if callable(jac):
        return fun, partial(_both, fun, jac)
    return partial(_value, fun), partial(_pair, fun)


def _both(fun: Function, jac: Function, x: Any, *args: Any) -> tuple[Any, Any]:
    return fun(x.copy(), *args), jac(x, *args)


def _pair(fun: Function, x: Any, *args: Any) -> tuple[Any, Any]:
    pair = fun(x, *args)
    if not isinstance(pair, tuple | list) or len(pair) != 2:
        raise TypeError(f"with jac=True the objective must return (value, gradient), not {checks.quote(pair)}")
    return pair[0], pair[1]


def _value(fun: Function, x: Any, *args: Any) -> Any:
    return _pair(fun, x, *args)[0]


def as_gradient(gradient: Any, shape: tuple[int, ...]) -> Floats:
    """What `jac` returned for points of this `shape`: one, or a row for each."""
    array = checks.as_array(gradient)
    if array.dtype.kind not in "fiu":
        raise TypeError(f"the gradient is {checks.quote(gradient)}: it must be real numbers, in the order of `x`")
    if np.squeeze(array).shape != tuple(size for size in shape if size != 1):
        raise ValueError(f"the gradient has shape {array.shape}, but it must have that of `x`, which is {shape}")
    return array.astype(np.float64).reshape(shape)
