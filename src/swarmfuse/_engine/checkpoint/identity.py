"""What makes a search the one that a checkpoint belongs to. All of it is independent of swarmfuse's version."""

from __future__ import annotations

import dataclasses
import hashlib
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._methods import resolve
from ..._problem.checks import as_array
from ..._problem.names import Entry
from ..._problem.problem import Problem
from ..._problem.settings import Settings
from .captured import BYTECODE, THIS_BYTECODE, AccessPath, Code, captured, is_detail

_ROWS_AT_ONCE = 4096


def identify(problem: Problem, settings: Settings) -> dict[str, Any]:
    """Named facts, as JSON holds them. A later version may add names, so only stored ones are compared."""
    space, method = problem.space, resolve(settings.method)
    options = dataclasses.asdict(method) if dataclasses.is_dataclass(method) else vars(method)
    return {
        "bounds": _digest((space.family, space.integer, space.low, space.high, space.codes, space.listed)),
        **({"the variables' names or choices": _digest(map(_described, space.entries))} if space.entries else {}),
        "the number of objectives": problem.objectives or 1,
        "the number of constraints": len(problem.constraints),
        "data": _digest((problem.shape, *problem.rows)),
        **{name: _plain(value) for name, value in problem.identity.items()},
        "jac": problem.with_gradient is not None,
        "x0": _digest([problem.starts]),
        "the direction": "minimize" if problem.sign > 0 else "maximize",
        "method": type(method).__name__,
        **{f"the method's {name}": _plain(value) for name, value in options.items()},
        "dtype": settings.dtype.name,
        **{name: getattr(settings, name) for name in ("runs", "rng", "fast_math", "history")},
        "polish": method.polishes if settings.polish is None else settings.polish,
    }


def identify_code(problem: Problem, data_only: bool = False) -> dict[str, str]:
    """A digest for the user's functions, and one for each thing that they read, by a name that the user knows."""
    roots = {
        "the objective": problem.fun,
        "the number of args": len(problem.args),
        **{f"args[{place}]": value for place, value in enumerate(problem.args)},
        **{f"constraints[{place}]": tuple(constraint) for place, constraint in enumerate(problem.constraints)},
    }
    named = bool(problem.space.entries)
    objective = getattr(problem.fun, "__wrapped__", problem.fun) if named or problem.simulation else problem.fun
    groups: dict[AccessPath, list[Any]] = {}
    for path, value in captured(roots, objective, named):
        groups.setdefault(path, []).append(value)
    return {
        f"{root}'s `{'.'.join(names)}`" if names else root: _digest(values)
        for (root, *names), values in groups.items()
        if not (data_only and any(isinstance(value, Code) for value in values))
    }


def differs(name: str, then: str, now: dict[str, str]) -> bool:
    """Whether an entry of `identify_code` has changed. Another version of Python has other bytecode for one source."""
    return then != now.get(name) and (BYTECODE not in name or THIS_BYTECODE in name)


def _described(entry: Entry) -> tuple[Any, ...]:
    return entry.name, entry.shape, entry.options


def _plain(value: Any) -> Any:
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, str | int | float | None):
        return value
    return _digest(leaf for path, leaf in captured({"": value}) if not any(map(is_detail, path)))


def _digest(values: Iterable[Any]) -> str:
    digest = hashlib.sha256()
    for value in values:
        for part in _array_parts(value) if hasattr(value, "__array__") else [repr(value).encode()]:
            digest.update(part)
        digest.update(b"\0")
    return "sha256:" + digest.hexdigest()[:32]


def _array_parts(value: Any) -> Iterator[bytes]:
    """In pieces, because a batch's data may be larger than memory."""
    shape = tuple(getattr(value, "shape", ()))
    yield repr(shape).encode()
    for first in range(0, shape[0] if shape else 1, _ROWS_AT_ONCE):
        try:
            piece = as_array(value[first : first + _ROWS_AT_ONCE] if shape else value)
        except (TypeError, RuntimeError):  # a GPU array among the args
            return
        yield from _contents(piece)


def _contents(array: NDArray[Any]) -> Iterator[bytes]:
    if array.dtype.names:
        for name in array.dtype.names:
            yield from _contents(array[name])
    elif array.dtype.kind in "biufcmM":
        yield array.astype("<c16" if array.dtype.kind == "c" else "<f8", order="C").tobytes()
    else:  # a table with text among its numbers
        yield repr([item for item in array.ravel().tolist() if type(item) in (str, bytes, int, float)]).encode()
