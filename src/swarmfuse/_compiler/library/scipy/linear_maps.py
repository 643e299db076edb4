"""Functions that are linear in one vector. The library itself gives their matrix, from the unit vectors."""

import functools
import importlib
from collections.abc import Callable
from typing import Any

import numpy as np

from ...arrays import ufuncs
from ...dispatch import folding
from ...dispatch.registry import handles
from ...program import Unsupported
from ...values.conversions import as_array

LONGEST = 512


def resolve(name: str) -> Any:
    module, _, attribute = name.rpartition(".")
    return getattr(importlib.import_module(module), attribute)


def linear_map(title: str, function: Callable[..., Any], vector: Any, *args: Any, **options: Any) -> Any:
    """`function(vector, *args, **options)`."""
    vector = as_array(vector)
    if vector.ndim != 1 or vector.size > LONGEST:
        raise Unsupported(f"{title} compiles only for a vector of up to {LONGEST} computed values")

    def matrix(*plain: Any, **named: Any) -> Any:
        at_zero = function(np.zeros(vector.size), *plain, **named)
        if isinstance(at_zero, tuple) or np.any(at_zero):
            raise Unsupported(f"{title} with these options does not compile")
        return np.stack([function(unit, *plain, **named) for unit in np.eye(vector.size)], axis=-1)

    try:
        return ufuncs.matmul(folding.run(matrix, *args, **options), vector)
    except folding.NotStatic:
        raise Unsupported(f"{title} compiles only when its other arguments are fixed") from None


def _linear_in(position: int, name: str, /, *args: Any, **options: Any) -> Any:
    def function(vector: Any, *others: Any, **named: Any) -> Any:
        return resolve(name)(*others[:position], vector, *others[position:], **named)

    return linear_map(name, function, args[position], *args[:position], *args[position + 1 :], **options)


def handle_as_linear(name: str, position: int = 0) -> None:
    """Register the function of this full name, which is linear in the argument at `position`."""
    handles(name)(functools.partial(_linear_in, position, name))
