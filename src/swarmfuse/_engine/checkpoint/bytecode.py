"""What a function's code says and reads, found without running it."""

from __future__ import annotations

import dis
import inspect
import io
import textwrap
import tokenize
import types
from collections.abc import Iterator
from typing import Any

_LAYOUT_TOKENS = (tokenize.COMMENT, tokenize.NL, tokenize.ENDMARKER)
_ATTRIBUTE_LOADS = ("LOAD_ATTR", "LOAD_METHOD", "LOAD_SUPER_ATTR")


def instructions(code: types.CodeType) -> Iterator[dis.Instruction]:
    """Those of nested functions and comprehensions too."""
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from instructions(constant)


def variables(function: types.FunctionType) -> dict[str, Any]:
    """The globals and closure variables that a function refers to."""
    code = function.__code__
    found = {op.argval: function.__globals__.get(op.argval) for op in instructions(code) if op.opname == "LOAD_GLOBAL"}
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        try:
            found[name] = cell.cell_contents
        except ValueError:  # not assigned yet
            continue
    return found


def names_read(code: types.CodeType) -> set[str]:
    """The attributes that the code looks up, and its strings, which may be keys."""
    loads = (*_ATTRIBUTE_LOADS, "LOAD_CONST")
    return {op.argval for op in instructions(code) if op.opname in loads and isinstance(op.argval, str)}


def text_of(code: types.CodeType) -> str:
    """A function's source without comments and spacing or, for a lambda or where there is none, its operations."""
    if code.co_name != "<lambda>":  # whose line also holds the call, with budgets that may change
        try:
            tokens = tokenize.generate_tokens(io.StringIO(textwrap.dedent(inspect.getsource(code))).readline)
            return "".join(
                t.string.strip() or f"<{tokenize.tok_name[t.type]}>" for t in tokens if t.type not in _LAYOUT_TOKENS
            ).replace(" ", "")
        except (OSError, SyntaxError, tokenize.TokenError):
            pass
    return " ".join(filter(None, map(_operation, instructions(code))))


def _operation(op: dis.Instruction) -> str:
    """What an instruction means, in words that do not change between versions of Python."""
    if op.opname in ("LOAD_CONST", "LOAD_SMALL_INT", "RETURN_CONST"):
        return repr(op.argval) if isinstance(op.argval, int | float | complex | str) or _is_numbers(op.argval) else ""
    if op.opname in ("LOAD_GLOBAL", "LOAD_DEREF", "LOAD_ATTR", "LOAD_METHOD", "COMPARE_OP"):
        return str(op.argval)
    if op.opname == "BINARY_OP":
        return op.argrepr.strip("[]")
    return "neg" if op.opname == "UNARY_NEGATIVE" else ""


def _is_numbers(value: Any) -> bool:
    """A list such as `[1, 2, 3]` is stored as one constant."""
    return isinstance(value, tuple) and bool(value) and all(isinstance(item, int | float) for item in value)
