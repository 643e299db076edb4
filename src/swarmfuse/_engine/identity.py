"""What makes a search the one that a checkpoint belongs to. All of it is independent of swarmfuse's version."""

from __future__ import annotations

import dataclasses
import dis
import functools
import hashlib
import inspect
import io
import sys
import textwrap
import tokenize
import types
from collections.abc import Iterator
from typing import Any

import numpy as np

from .._methods import resolve
from .._problem.problem import Problem
from .._problem.settings import Settings

_ROWS_AT_ONCE = 4096
_LAYOUT_TOKENS = (tokenize.COMMENT, tokenize.NL, tokenize.ENDMARKER)


def identify(problem: Problem, settings: Settings) -> dict[str, Any]:
    """Named facts, as JSON holds them. A later version may add names, so only stored ones are compared."""
    space, method = problem.space, resolve(settings.method)
    options = dataclasses.asdict(method) if dataclasses.is_dataclass(method) else vars(method)
    return {
        "the objective": _digest(problem.fun),
        "args": _digest(problem.args, follow_lists=True),
        "bounds": _digest((space.family, space.integer, space.low, space.high, space.codes, space.listed)),
        "constraints": _digest(tuple(map(tuple, problem.limits))),
        "data": _digest((problem.shape, *problem.rows)),
        "x0": _digest(problem.starts),
        "the direction": "minimize" if problem.sign > 0 else "maximize",
        "method": type(method).__name__,
        **{f"the method's {name}": _plain(value) for name, value in options.items()},
        "dtype": settings.dtype.name,
        **{name: getattr(settings, name) for name in ("runs", "rng", "fast_math", "history")},
        "polish": method.polishes if settings.polish is None else settings.polish,
    }


def _plain(value: Any) -> Any:
    value = value.item() if isinstance(value, np.generic) else value
    return value if isinstance(value, str | int | float | None) else _digest(value, follow_lists=True)


def _digest(value: Any, follow_lists: bool = False) -> str:
    digest = hashlib.sha256()
    for part in _parts(value, set(), follow_lists):
        digest.update(part.encode() + b"\0" if isinstance(part, str) else part)
    return "sha256:" + digest.hexdigest()[:32]


def _parts(value: Any, seen: set[int], follow_lists: bool) -> Iterator[str | bytes]:
    """The code and constants that a value stands for.

    An objective may keep counters and logs, which differ on resuming although the problem does not. So these are left
    out: variables that it assigns, captured lists and dictionaries, and attributes but floats, arrays and functions.
    """
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, str | bytes | int | float | complex | None):
        yield repr(value)
    elif isinstance(value, tuple) or (follow_lists and isinstance(value, list | dict)):
        for item in value.items() if isinstance(value, dict) else value:
            yield from _parts(item, seen, follow_lists)
    elif hasattr(value, "__array__") and not isinstance(value, type):
        yield from _array_parts(value)
    elif id(value) not in seen:
        seen.add(id(value))
        yield from _parts(_contents(value), seen, False)


def _array_parts(value: Any) -> Iterator[str | bytes]:
    """In pieces, because a batch's data may be larger than memory."""
    shape = tuple(getattr(value, "shape", ()))
    yield repr(shape)
    for first in range(0, shape[0] if shape else 1, _ROWS_AT_ONCE):
        try:
            piece = np.asarray(value[first : first + _ROWS_AT_ONCE] if shape else value)
        except (TypeError, RuntimeError):  # a GPU array among the args
            return
        if piece.dtype.kind in "biufc":
            yield piece.astype("<c16" if piece.dtype.kind == "c" else "<f8", order="C").tobytes()


def _contents(value: Any) -> tuple[Any, ...]:
    if isinstance(value, functools.partial):
        return value.func, value.args, tuple(sorted(value.keywords.items()))
    if isinstance(value, types.MethodType):
        return value.__func__, value.__self__
    if isinstance(value, types.FunctionType):
        return _function_contents(value)
    if isinstance(value, types.ModuleType | type | list | dict | set) or not hasattr(value, "__dict__"):
        return (getattr(value, "__name__", None),)
    call = inspect.getattr_static(type(value), "__call__", None)
    methods = [item for _, item in sorted(vars(type(value)).items()) if isinstance(item, types.FunctionType)]
    assigned = {name for f in methods if f.__name__ not in ("__init__", "__post_init__") for name in _assigned(f)}
    kept = [
        item
        for name, item in sorted(vars(value).items())
        if name not in assigned and isinstance(item, float | np.ndarray | types.FunctionType)
    ]
    return (call if isinstance(call, types.FunctionType) else getattr(value, "__name__", None), *kept)


def _function_contents(function: types.FunctionType) -> tuple[Any, ...]:
    package = (function.__module__ or "").partition(".")[0]
    if package in sys.stdlib_module_names or package in ("numpy", "scipy", "swarmfuse"):
        return (function.__name__ if package != "swarmfuse" or ".functions" in function.__module__ else None,)
    code, assigned = function.__code__, _assigned(function)
    captured = {
        op.argval: function.__globals__.get(op.argval) for op in _instructions(code) if op.opname == "LOAD_GLOBAL"
    }
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        try:
            captured[name] = cell.cell_contents
        except ValueError:  # not assigned yet
            continue
    defaults = (function.__defaults__, tuple(sorted((function.__kwdefaults__ or {}).items())))
    return _text(code), defaults, *(captured[name] for name in sorted(captured.keys() - assigned))


def _instructions(code: types.CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _instructions(constant)


def _assigned(function: types.FunctionType) -> set[str]:
    """The names of the globals, closure variables and attributes that a function may change."""
    steps = list(_instructions(function.__code__))
    names = {op.argval for op in steps if op.opname in ("STORE_GLOBAL", "STORE_DEREF", "STORE_ATTR")}
    for place, op in enumerate(steps):  # `log[i] = value` and `count[0] += 1` start with the name of what they change
        if op.opname in ("STORE_SUBSCR", "STORE_SLICE") and op.positions:
            target = op.positions
            names |= {
                before.argval
                for before in steps[:place]
                if before.opname in ("LOAD_GLOBAL", "LOAD_DEREF", "LOAD_ATTR")
                and before.positions
                and (before.positions.lineno, before.positions.col_offset) == (target.lineno, target.col_offset)
            }
    return names


def _text(code: types.CodeType) -> str:
    """A function's source without comments and spacing or, for a lambda or where there is none, its operations."""
    if code.co_name != "<lambda>":  # whose line also holds the call, with budgets that may change
        try:
            tokens = tokenize.generate_tokens(io.StringIO(textwrap.dedent(inspect.getsource(code))).readline)
            return "".join(
                t.string.strip() or f"<{tokenize.tok_name[t.type]}>" for t in tokens if t.type not in _LAYOUT_TOKENS
            ).replace(" ", "")
        except (OSError, SyntaxError, tokenize.TokenError):
            pass
    return " ".join(filter(None, map(_operation, _instructions(code))))


def _operation(op: dis.Instruction) -> str:
    """What an instruction means, in words that do not change between versions of Python."""
    if op.opname in ("LOAD_CONST", "LOAD_SMALL_INT", "RETURN_CONST"):
        return repr(op.argval) if isinstance(op.argval, int | float | complex | str) else ""
    if op.opname in ("LOAD_GLOBAL", "LOAD_DEREF", "LOAD_ATTR", "LOAD_METHOD", "COMPARE_OP"):
        return str(op.argval)
    if op.opname == "BINARY_OP":
        return op.argrepr.strip("[]")
    return "neg" if op.opname == "UNARY_NEGATIVE" else ""
