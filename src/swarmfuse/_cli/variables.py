"""The small languages of `--bound` and `--x0`."""

import inspect
import math
from collections.abc import Mapping
from typing import Any

from .. import Bits, Choice, Integer, Log, Permutation, Step
from .._problem.names import Entry, mismatch

BOUND_FORMS = "LOW:HIGH, LOW:HIGH:log, LOW:HIGH:int, LOW:HIGH:STEP or a list A,B,C"
_WHOLE_ARRAYS = {"bits": Bits, "permutation": Permutation}


def parse_bounds(texts: list[str]) -> dict[str, Any]:
    """The entries of `bounds` by name. A variable without one is called x[i]."""
    bounds: dict[str, Any] = {}
    for text in texts:
        name, _, values = text.rpartition("=")
        name = name.strip() or f"x[{len(bounds)}]"
        if name in bounds:
            raise ValueError(f"--bound gives {name} twice")
        try:
            bounds[name] = _parse_range(values)
        except (TypeError, ValueError) as error:
            raise ValueError(f"--bound {text}: {error}") from None
    return bounds


def _parse_range(text: str) -> Any:
    parts = [part.strip() for part in text.split(":")]
    if len(parts) == 2 and parts[0] in _WHOLE_ARRAYS:
        return _WHOLE_ARRAYS[parts[0]](_whole(_number(parts[1])))
    if len(parts) == 1 and "," in text:
        words = [word.strip() for word in text.rstrip(", ").split(",")]
        if all(word[:1].isalpha() and word.lower() not in ("inf", "nan") for word in words):
            return Choice(words)
        values = _numbers(text)
        if len(values) == 2:  # far more often a mistyped range than a choice
            raise ValueError(f"write a range as {text.replace(',', ':')}, or a choice of two as {text},")
        return Choice(values)
    if len(parts) not in (2, 3):
        raise ValueError(f"write {BOUND_FORMS}" if len(parts) > 1 else f"write {BOUND_FORMS}; V:V holds a value fixed")
    low, high = _end(parts[0], -math.inf), _end(parts[1], math.inf)
    if low > high:
        raise ValueError(f"low {low:g} is above high {high:g}: swap them")
    if len(parts) == 2:
        return low, high
    if parts[2] == "log":
        return Log(None if low == -math.inf else low, high)
    return Integer(_whole(low), _whole(high)) if parts[2] == "int" else Step(low, high, _number(parts[2]))


def _end(text: str, open_end: float) -> float:
    """An end of a range. Nothing, or an infinity, leaves it open."""
    return open_end if text.replace("\u2212", "-").lstrip("+").lower() in ("", str(open_end)) else _number(text)


def _numbers(text: str) -> list[float]:
    """Numbers between commas. After a trailing comma the last one repeats."""
    parts = text.split(",")
    return [_number(part) for part in (parts if parts[-1].strip() else [*parts[:-1], *parts[-2:-1]])]


def parse_starts(texts: list[str] | None) -> list[Any] | None:
    """The option `x0`: lists of numbers, or dictionaries."""
    try:
        if any("=" in text for text in texts or ()):
            return [dict(map(_named_value, text.rstrip(", ").split(","))) for text in texts or ()]
        points = [_numbers(text.rstrip(", ")) for text in texts or ()]
    except ValueError as error:
        raise ValueError(f"--x0: {error}") from None
    if len(set(map(len, points))) > 1:
        raise ValueError(f"each --x0 needs a value per variable, but they have {[len(point) for point in points]}")
    return points or None


def _named_value(text: str) -> tuple[str, float | str]:
    name, _, value = (part.strip() for part in text.partition("="))
    if not value:
        raise ValueError(f"{name!r} is not NAME=VALUE: name all the values, or none")
    return name, value if value[0].isalpha() else _number(value)


def _number(text: str) -> float:
    try:
        value = float(text.replace("\u2212", "-"))
    except ValueError:
        hint = ": write a decimal point" if "," in text else ""
        raise ValueError(f"{text.strip()!r} is not a number{hint}") from None
    if value - value != 0:
        raise ValueError(f"{text.strip()!r} is not finite")
    return value


def _whole(value: float) -> int:
    if not value.is_integer():
        raise ValueError(f"{value} is not a whole number")
    return int(value)


def _takes_names(function: Any, bounds: Mapping[str, Any]) -> bool:
    """Whether the function wants the variables as keywords. Otherwise it gets one array, and the names label that."""
    if not inspect.isfunction(function) or not all(name.isidentifier() for name in bounds):
        return False
    takes_array = mismatch(function, 1, ()) is None
    has_words = any(isinstance(variable, Choice) and not variable.is_numeric for variable in bounds.values())
    fits = mismatch(function, 0, tuple(Entry(name, 0) for name in bounds)) is None
    return not takes_array or (fits and (len(bounds) > 1 or has_words) and _first_parameter(function) in bounds)


def _first_parameter(function: Any) -> str:
    return next(iter(inspect.signature(function).parameters))


def find_bounds(texts: list[str] | None, dim: int | None, function: Any, module: Any) -> tuple[Any, list[str] | None]:
    """The bounds of an objective, from the flags or else from its own file, and any labels for a plain array."""
    if texts:
        named = parse_bounds(texts)
        if dim in (None, len(named)) and _takes_names(function, named):
            return named, None
        if dim is None and len(named) == 1 and isinstance(whole := next(iter(named.values())), Bits | Permutation):
            return whole, None
        if dim is None or dim == len(named):
            return list(named.values()), list(named)
        if len(named) > 1:
            raise ValueError(f"--dim is {dim}, but there are {len(named)} --bound flags: give one, or one per variable")
        return list(named.values()) * dim, None
    for found in (getattr(function, "bounds", None), getattr(module, "bounds", None), getattr(module, "BOUNDS", None)):
        if callable(found):
            if dim is None:
                raise ValueError("this function takes any number of variables: choose it with --dim")
            return found(dim), None
        if found is not None:
            return found, None
    raise ValueError("give --bound LOW:HIGH for each variable (or once, with --dim), or define `bounds` in the file")
