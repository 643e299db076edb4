"""Names: which are local, how arguments bind to them, and where the others are found."""

from __future__ import annotations

import ast
import math
from collections.abc import Iterator
from typing import Any

from ..control import flow
from ..dispatch import outside
from ..dispatch.guards import CAPTURES, MISSING, read_cell, read_global
from ..dispatch.registry import Closure, Frame
from ..program import COMPILER, IF_IT_WORKS, SIMPLER, Unsupported, Variable
from ..values.objects import Dict
from ..values.state import UNSET, Cell, held, mark_literal

_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef)


class _Temporary(Cell):
    """A value on the bytecode's stack. It is used up before paths meet, so it need not be merged or carried."""

    def set(self, value: Any) -> None:
        self.value = value


def new_cell(name: str, value: Any) -> Cell:
    return _Temporary() if name.startswith(".t") else Cell(value)


def _own_nodes(node: ast.AST) -> Iterator[ast.AST]:
    """A node and those below it that run in the same scope."""
    yield node
    if not isinstance(node, _SCOPES):
        children = [node.iter, *node.ifs] if isinstance(node, ast.comprehension) else ast.iter_child_nodes(node)
        for child in children:
            yield from _own_nodes(child)


def survey(tree: ast.FunctionDef | ast.Lambda) -> tuple[frozenset[str], frozenset[str], bool]:
    """A function's local names, its names declared global, and whether it is a generator."""
    if (known := getattr(tree, "survey", None)) is None:
        nodes = [
            node for top in (tree.body if isinstance(tree.body, list) else [tree.body]) for node in _own_nodes(top)
        ]
        names = {node.id for node in nodes if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load)}
        names |= {node.asname or node.name.partition(".")[0] for node in nodes if isinstance(node, ast.alias)}
        named = (ast.FunctionDef, ast.ExceptHandler, ast.MatchAs, ast.MatchStar)
        names |= {node.name for node in nodes if isinstance(node, named) and node.name}
        names -= {name for node in nodes if isinstance(node, ast.Global | ast.Nonlocal) for name in node.names}
        outer = {name for node in nodes if isinstance(node, ast.Global) for name in node.names}
        known = frozenset(names), frozenset(outer), any(isinstance(node, ast.Yield | ast.YieldFrom) for node in nodes)
        tree.survey = known  # type: ignore[union-attr]
    return known


def bind(closure: Closure, args: tuple[Any, ...], options: dict[str, Any]) -> dict[str, Any]:
    """The value of each parameter."""
    spec = closure.tree.args
    names = [arg.arg for arg in (*spec.posonlyargs, *spec.args)]
    keywords = [arg.arg for arg in (*spec.args, *spec.kwonlyargs)]
    values = dict(zip(names, args, strict=False))
    extra = {name: value for name, value in options.items() if name not in keywords}
    title = getattr(closure.tree, "name", "the function").lstrip("_")
    ours = str(closure.function.__module__).startswith(COMPILER)
    if (
        (len(args) > len(names) and not spec.vararg)
        or (extra and not spec.kwarg)
        or (options.keys() - extra) & values.keys()
    ):
        which = f"the option {next(iter(extra))!r}" if extra else f"these {len(args)} arguments"
        if ours:
            raise Unsupported(f"{title} does not compile with {which}", SIMPLER)
        raise Unsupported(f"{title} does not take {which}", IF_IT_WORKS)
    defaults = dict(zip(reversed(names), reversed(closure.defaults), strict=False)) | closure.keyword_defaults
    values = defaults | values | {name: value for name, value in options.items() if name not in extra}
    if missing := [name for name in (*names, *keywords) if name not in values]:
        if ours:
            raise Unsupported(f"{title} compiles only with the argument {missing[0]!r}", "Pass it by name")
        raise Unsupported(f"{title} is called without its argument {missing[0]!r}", "Check the call and `args`")
    if spec.vararg:
        values[spec.vararg.arg] = tuple(args[len(names) :])
    if spec.kwarg:
        values[spec.kwarg.arg] = Dict(extra)
    return values


def _cell(frame: Frame | None, name: str) -> Cell | None:
    while frame is not None and name not in frame.outer:
        if name in frame.cells:
            return frame.cells[name]
        frame = frame.parent
    return None


def load(frame: Frame, name: str) -> Any:
    if cell := _cell(frame, name):
        if cell.value is UNSET:
            flow.throw(UnboundLocalError, f"{name!r} has no value yet")
        cell.note_read()
        return held(flow.on_this_path(cell.value))
    free = frame.function.__code__.co_freevars
    if name in free and name not in frame.outer:
        value = CAPTURES.read(frame.function, read_cell, free.index(name))
    else:
        value = CAPTURES.read(frame.function, read_global, name)
    if value is MISSING:
        if flow.is_caught(NameError):
            flow.throw(NameError)
        raise Unsupported(f"the name {name!r} is not defined at present", "Define it before the search")
    if isinstance(value, float) and name in ("pi", "e", "tau", "inf") and value == getattr(math, name):
        mark_literal(value)  # from math import pi
    return held(value)


def store(frame: Frame, name: str, value: Any) -> None:
    cell = _cell(frame, name)
    if cell is not None:
        return cell.set(value)
    free = frame.function.__code__.co_freevars
    if name in free and name not in frame.outer:
        variable = Variable((frame.function.__closure__ or ())[free.index(name)], "cell_contents")
        CAPTURES.read(frame.function, read_cell, free.index(name))  # for its guard
    else:
        variable = Variable(frame.function.__globals__, name)
        CAPTURES.read(frame.function, read_global, name)
    outside.assign(variable, value, f"it assigns {name!r}, a variable from outside the function")
