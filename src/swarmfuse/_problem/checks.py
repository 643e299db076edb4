"""Checks of single arguments. Each error quotes the value and says what would do."""

from __future__ import annotations

import inspect
import math
import numbers
import os
import reprlib
import sys
from collections.abc import Iterable, Iterator, ValuesView
from pathlib import Path
from types import FunctionType, MethodType
from typing import Any

import numpy as np
from numpy.typing import NDArray


def quote(value: object) -> str:
    """A value as an error message shows it: short, and without NumPy's wrappers."""
    return reprlib.repr(value.item() if isinstance(value, np.generic) else value)


def whole(name: str, value: Any, least: int | None = 1, most: int | None = None) -> int:
    """An integer within limits. A float such as `1e6` is taken too."""
    if not is_number(value := _unwrapped(value)):
        raise TypeError(f"{name} must be a whole number, not {quote(value)}")
    if not isinstance(value, int) and not (math.isfinite(value) and value == math.floor(value)):
        raise ValueError(f"{name} must be a whole number, not {quote(value)}")
    _within(name, value, least, most)
    return int(value)


def number(name: str, value: Any, least: float | None = None, most: float | None = None) -> float:
    """A finite real number within limits."""
    if not is_number(value := _unwrapped(value)):
        raise TypeError(f"{name} must be a number, not {quote(value)}")
    if not abs(value) <= sys.float_info.max:
        raise ValueError(f"{name} must be finite, not {quote(value)}")
    _within(name, value, least, most)
    return float(value)


def bound(name: str, value: Any, open_end: float) -> float:
    """A finite number, or `open_end`, for which None may stand."""
    return open_end if value is None or (is_number(value) and value == open_end) else number(name, value)


def positive(name: str, value: Any) -> float:
    """A finite number above zero."""
    if (checked := number(name, value)) <= 0:
        raise ValueError(f"{name} must be above 0, not {quote(value)}")
    return checked


def flag(name: str, value: Any) -> bool:
    """True or False."""
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False, not {quote(value)}")
    return bool(value)


def choice(name: str, value: Any, valid: Iterable[str]) -> str:
    """One of some names."""
    valid = list(valid)
    if not isinstance(value, str) or value not in valid:
        raise ValueError(f"unknown {name} {quote(value)}: {suggest(value, valid)}")
    return value


def suggest(value: object, valid: list[str]) -> str:
    """The valid names, after the nearest one if any is near."""
    import difflib

    near = difflib.get_close_matches(str(value).lower(), valid, 1)
    return (f"did you mean {near[0]!r}? Use" if near else "use") + " one of " + ", ".join(map(repr, valid))


def arity(name: str, function: Any, count: int, how: str) -> None:
    """A function that takes `count` arguments. Other callables need not tell the truth about theirs, so they pass."""
    if not isinstance(function, FunctionType | MethodType):
        return
    if isinstance(function, FunctionType) and function.__code__.co_argcount == count:
        return
    try:
        (signature := inspect.signature(function, follow_wrapped=False)).bind(*range(count))
    except ValueError:  # it has no signature
        return
    except TypeError:
        raise TypeError(f"{name} takes {signature}, but {how}") from None


def destination(name: str, value: Any) -> Path:
    """A file to write, in a folder that exists."""
    if not isinstance(value, str | os.PathLike):
        raise TypeError(f"{name} must be a path, not {quote(value)}")
    path = Path(value).expanduser().absolute()
    if path.is_dir():
        raise ValueError(f"{name} {str(value)!r} is a folder: name a file in it")
    if not path.parent.is_dir():
        raise ValueError(f"the folder of {name} {str(value)!r} does not exist: create it first")
    return path


def floats(name: str, value: Any) -> NDArray[np.float64]:
    """An array of real numbers. It may share memory with `value`."""
    try:
        array = as_array(value)
        if array.dtype.kind not in "cSU":
            return array.astype(np.float64, copy=False)
    except (TypeError, ValueError):
        pass
    raise TypeError(f"{name} must be an array of real numbers, not {quote(value)}")


def as_array(value: Any) -> NDArray[Any]:
    """Like `np.asarray`, but an iterator is read, and masked entries become NaN instead of what lies under the mask."""
    if isinstance(value, Iterator | ValuesView):
        value = list(value)
    if isinstance(value, np.ndarray) and hasattr(value, "mask") and np.ma.is_masked(value):
        value = np.where(value.mask, np.nan, value.data)
    return np.asarray(value)


def _unwrapped(value: Any) -> Any:
    """The Python number in a NumPy scalar or an array with no axes: narrow types would overflow in sums."""
    return value.item() if getattr(value, "shape", None) == () else value


def is_number(value: object) -> bool:
    """Whether this is a real number, and not True or False."""
    # The abstract class covers the other two, but is slow to test.
    return isinstance(value, (float, int, numbers.Real)) and not isinstance(value, bool)


def _within(name: str, value: Any, least: float | None, most: float | None) -> None:
    if least is not None and value < least:
        raise ValueError(f"{name} must be at least {least}, not {quote(value)}")
    if most is not None and value > most:
        raise ValueError(f"{name} must be at most {most}, not {quote(value)}")
