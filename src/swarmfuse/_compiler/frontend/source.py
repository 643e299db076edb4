"""The syntax tree of a code object: from its source text if that still matches, else from its bytecode."""

from __future__ import annotations
import __future__

import ast
import functools
import linecache
import threading
import warnings
from collections.abc import Iterator
from types import CodeType
from typing import Any

from .decompile.blocks import decompile

Definition = ast.FunctionDef | ast.Lambda
_LOCK = threading.Lock()


def definition(code: CodeType, namespace: dict[str, Any]) -> Definition:
    """The tree of a function's code; `namespace` is its globals, which may know a loader."""
    key = code, code.co_filename
    if key not in _KNOWN:
        if len(_KNOWN) > 2048:
            _KNOWN.clear()
        found = _from_source(code, namespace) or decompile(code)
        _KNOWN[key] = found
        return found
    return _KNOWN.get(key) or definition(code, namespace)


_KNOWN: dict[tuple[CodeType, str], Definition] = {}


def _from_source(code: CodeType, namespace: dict[str, Any]) -> Definition | None:
    for _ in range(2):
        text = "".join(linecache.getlines(code.co_filename, namespace))
        if text and (found := _search(code, text)):
            return found
        linecache.checkcache(code.co_filename)
    return None


def _search(code: CodeType, text: str) -> Definition | None:
    flags = code.co_flags & __future__.annotations.compiler_flag
    module = _parse(text)
    if module is None:
        return None
    line = code.co_firstlineno
    statements = [node for node in module.body if _first_line(node) <= line <= (node.end_lineno or line)]
    imports = [node for node in module.body if isinstance(node, ast.Import | ast.ImportFrom)]
    # A notebook compiles a statement alone, and a module's imports change how its calls are compiled.
    for body in (imports + statements, statements, module.body):
        if any(other == code for other in _nested(_compile(body, flags))):
            candidates = [
                node
                for statement in statements
                for node in ast.walk(statement)
                if isinstance(node, Definition) and _first_line(node) == line and _name(node) == code.co_name
            ]
            return _by_position(code, candidates)
    return None


def _by_position(code: CodeType, candidates: list[Definition]) -> Definition | None:
    """Among several lambdas on one line, the innermost whose body spans all of the code."""
    if len(candidates) > 1:
        spans = [((a, c), (b, d)) for a, b, c, d in code.co_positions() if a and b and c is not None and d]
        candidates = [
            node
            for node in candidates
            if isinstance(node, ast.Lambda)
            and spans
            and min(start for start, _ in spans) >= (node.body.lineno, node.body.col_offset)
            and max(stop for _, stop in spans) == (node.body.end_lineno, node.body.end_col_offset)
            and not isinstance(node.body, ast.Lambda)
        ]
    return candidates[0] if len(candidates) == 1 else None


def _name(node: Definition) -> str:
    return node.name if isinstance(node, ast.FunctionDef) else "<lambda>"


def _first_line(node: ast.stmt | ast.expr) -> int:
    return int(min([node.lineno, *(decorator.lineno for decorator in getattr(node, "decorator_list", ()))]))


@functools.lru_cache(maxsize=32)
def _parse(text: str) -> ast.Module | None:
    try:
        with _LOCK, warnings.catch_warnings(action="ignore"):
            return ast.parse(text)
    except (SyntaxError, ValueError):
        return None


def _compile(body: list[ast.stmt], flags: int) -> CodeType | None:
    try:
        with _LOCK, warnings.catch_warnings(action="ignore"):
            code: CodeType = compile(ast.Module(body, []), "<check>", "exec", flags, dont_inherit=True)
            return code
    except (SyntaxError, ValueError):
        return None


def _nested(code: CodeType | None) -> Iterator[CodeType]:
    for constant in code.co_consts if code else ():
        if isinstance(constant, CodeType):
            yield constant
            yield from _nested(constant)
