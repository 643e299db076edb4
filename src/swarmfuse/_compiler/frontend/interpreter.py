"""Execute statements: static values are folded now, and the rest become nodes of the graph."""

from __future__ import annotations

import ast
import functools
import types
from collections.abc import Callable
from typing import Any, NamedTuple

from ..control import flow, looping
from ..control.flow import FLOW, JoinPoint
from ..dispatch import attributes, calls, operators, sequences, subscripts
from ..dispatch.guards import CAPTURES
from ..dispatch.registry import CALLERS, Closure, Frame
from ..ir import ops
from ..ir.nodes import Node, const
from ..program import COMPILER, Unsupported
from ..values.objects import Array, Dict, Iterator, List, MaskedArray
from ..values.state import STATE, UNSET, Poison
from . import expressions, imports, managers, scopes, source
from .decompile.instructions import Block, Goto, Move

QUIET = object()
"""A context manager that changes nothing a kernel can see."""


class Suppress(NamedTuple):
    """`contextlib.suppress`."""

    errors: tuple[type, ...]


def invoke(closure: Closure, args: tuple[Any, ...], options: dict[str, Any]) -> Any:
    """Trace a call."""
    names, outer, generator = scopes.survey(closure.tree)
    values = scopes.bind(closure, args, options)

    def run(emit: Callable[[Any], None] | None) -> Any:
        cells = {name: scopes.new_cell(name, values.get(name, UNSET)) for name in sorted(names | values.keys())}
        first = closure.parent.first if closure.parent else args[0] if args else None
        interpreter = Interpreter(Frame(cells, closure.parent, closure.function, outer, first))
        interpreter.emit = emit
        filters, numba = FLOW.filters, FLOW.numba
        FLOW.numba = STATE.memo.get(("numba", id(closure.function)))
        try:
            if isinstance(closure.tree, ast.Lambda):
                return interpreter.value(closure.tree.body)
            return flow.scope(lambda _: interpreter.block(closure.tree.body), interpreter.end)  # type: ignore[arg-type]
        finally:
            FLOW.filters, FLOW.numba = filters, numba

    if generator and any(isinstance(node, ast.Try) for node in ast.walk(closure.tree)):
        raise Unsupported("a generator with a try statement does not compile")
    return Iterator(run) if generator else run(None)


def _invoke_function(function: Any, args: tuple[Any, ...], options: dict[str, Any]) -> Any:
    """Trace a call of a function that was defined before the trace."""
    tree = source.definition(function.__code__, function.__globals__)
    defaults = CAPTURES.read(function, getattr, "__defaults__") or ()
    keywords = CAPTURES.read(function, getattr, "__kwdefaults__")
    return invoke(Closure(tree, None, function, defaults, keywords.read() if keywords else {}), args, options)


CALLERS[Closure] = invoke
CALLERS[types.FunctionType] = _invoke_function


class Interpreter(expressions.Evaluator):
    """Executes the statements of one call."""

    def __init__(self, frame: Frame) -> None:
        super().__init__(frame)
        self.end = JoinPoint()
        self.breaks: list[JoinPoint] = []
        self.continues: list[JoinPoint] = []
        self.handling: list[JoinPoint] = []
        self.labels: dict[int, JoinPoint] = {}
        self.package = frame.function.__globals__.get("__package__")

    def block(self, statements: list[ast.stmt]) -> None:
        outer = FLOW.place
        for node in statements:
            FLOW.place = lambda node=node: self.place(node) or outer()  # type: ignore[misc]
            try:
                self.visitor(node)(node)
            except flow.Unreachable:
                FLOW.last_places += filter(None, [self.place(node)])
                raise
            except Exception as error:
                raise self.placed(error, node) from error.__cause__
            finally:
                FLOW.place = outer

    def _within(self, stack: list[Any], entry: Any, body: Callable[[], Any]) -> None:
        stack.append(entry)
        try:
            body()
        finally:
            stack.pop()

    def _pass(self, node: ast.stmt) -> None:
        pass

    _global = _nonlocal = _pass

    def _expr(self, node: ast.Expr) -> None:
        self.value(node.value)

    def _assign(self, node: ast.Assign) -> None:
        value = self.value(node.value)
        for target in node.targets:
            self.assign(target, value)

    def _annassign(self, node: ast.AnnAssign) -> None:
        if node.value:
            self.assign(node.target, self.value(node.value))

    def _augassign(self, node: ast.AugAssign) -> None:
        target, name = node.target, expressions.OPERATORS[type(node.op)]
        if isinstance(target, ast.Name):
            self.assign(target, operators.in_place(name, self._name(target), self.value(node.value)))
        elif isinstance(target, ast.Attribute):
            owner, attribute = self.value(target.value), self.mangled(target.attr)
            attributes.put(
                owner, attribute, operators.in_place(name, attributes.get(owner, attribute), self.value(node.value))
            )
        else:
            owner, key = self.value(target.value), self.value(target.slice)
            old = subscripts.getitem(owner, key)
            selected = isinstance(old, MaskedArray) and isinstance(owner, Array | MaskedArray)
            update = operators.binary if selected else operators.in_place
            subscripts.setitem(owner, key, update(name, old, self.value(node.value)))

    def _delete(self, node: ast.Delete) -> None:
        for target in node.targets:
            if isinstance(target, ast.Subscript) and isinstance(owner := self.value(target.value), List | Dict):
                calls.call(attributes.get(owner, "pop"), self.value(target.slice))
            elif isinstance(target, ast.Name):
                self.assign(target, Poison(f"{target.id!r} may have been deleted", "Leave the del statement out"))
            else:
                raise Unsupported("this del statement does not compile")

    def _return(self, node: ast.Return) -> None:
        flow.leave(self.end, self.value(node.value) if node.value else None)

    def _block(self, node: Block) -> None:
        self.labels[node.label] = JoinPoint()
        flow.scope(lambda _: self.block(node.body), self.labels[node.label])

    def _goto(self, node: Goto) -> None:
        flow.leave(self.labels[node.label])

    def _move(self, node: Move) -> None:
        cells = self.frame.cells
        values = [
            cells[v.id].value if isinstance(v, ast.Name) and v.id in cells else self.value(v) for v in node.values
        ]
        for target, value in zip(node.targets, values, strict=True):
            self.assign(target, value)

    def _if(self, node: ast.If) -> None:
        flow.branch(self.test(node.test), lambda: self.block(node.body), lambda: self.block(node.orelse))

    def _break(self, node: ast.Break) -> None:
        flow.leave(self.breaks[-1])

    def _continue(self, node: ast.Continue) -> None:
        flow.leave(self.continues[-1])

    def _loop(self, node: ast.For | ast.While, iterations: Callable[[Callable[[], None]], Any]) -> None:
        def iteration() -> None:
            flow.scope(lambda end: self._within(self.continues, end, lambda: self.block(node.body)))

        def whole(end: JoinPoint) -> None:
            self._within(self.breaks, end, lambda: iterations(iteration))
            self.block(node.orelse)

        flow.scope(whole)

    def _for(self, node: ast.For) -> None:
        iterable = self.value(node.iter)

        def step(iteration: Callable[[], None], item: Any) -> None:
            self.assign(node.target, item)
            iteration()

        self._loop(node, lambda iteration: sequences.each(iterable, functools.partial(step, iteration)))

    def _while(self, node: ast.While) -> None:
        def step(iteration: Callable[[], None], done: JoinPoint, _: Any) -> None:
            flow.branch(self.test(node.test), iteration, lambda: flow.leave(done))

        self._loop(
            node, lambda iteration: flow.scope(lambda done: looping.repeat(functools.partial(step, iteration, done)))
        )

    def _functiondef(self, node: ast.FunctionDef) -> None:
        decorators = [self.value(decorator) for decorator in node.decorator_list]
        function = self.closure(node)
        for decorator in reversed(decorators):
            function = calls.call(decorator, function)
        scopes.store(self.frame, node.name, function)

    def _raise(self, node: ast.Raise) -> None:
        # The message is never built: Python raises it itself, if the search reaches this line.
        if node.exc is None:
            flow.rethrow(self.handling[-1])
        error = self.value(node.exc.func if isinstance(node.exc, ast.Call) else node.exc)
        error = error.cls if isinstance(error, calls.Raised) else error
        if not (isinstance(error, type) and issubclass(error, BaseException)):
            raise Unsupported("it raises something other than an exception class", "Write raise SomeError(...)")
        ours = self.frame.function.__globals__.get("__name__", "").startswith(COMPILER)
        flow.throw(error, explicit=not ours)

    def _assert(self, node: ast.Assert) -> None:
        if __debug__:
            flow.branch(ops.logical_not(self.test(node.test)), lambda: flow.throw(AssertionError, explicit=True))

    def _try(self, node: ast.Try) -> None:
        def attempt(done: JoinPoint) -> None:
            path, handlers = FLOW.path, [JoinPoint(catches=self._caught(handler)) for handler in node.handlers]
            FLOW.join_points += reversed(handlers)
            try:
                try:
                    self.block(node.body)
                finally:
                    del FLOW.join_points[len(FLOW.join_points) - len(handlers) :]
                self.block(node.orelse)
                if not any(target.incoming for target in handlers):
                    return
                flow.leave(done, keep=False)
            except flow.Unreachable:
                pass
            for handler, target in zip(node.handlers, handlers, strict=True):
                FLOW.path = path
                self._handle(handler, target, done)
            raise flow.Unreachable

        if any(isinstance(inner, ast.Break | ast.Continue) for last in node.finalbody for inner in ast.walk(last)):
            raise Unsupported("break or continue in a finally block does not compile")
        if node.finalbody:
            flow.always(lambda: flow.scope(attempt), lambda _: self.block(node.finalbody))
        else:
            flow.scope(attempt)

    def _caught(self, handler: ast.ExceptHandler) -> tuple[type, ...]:
        caught = self.value(handler.type) if handler.type else BaseException
        return caught if isinstance(caught, tuple) else (caught,)

    def _handle(self, handler: ast.ExceptHandler, target: JoinPoint, done: JoinPoint) -> None:
        try:
            flow.join(target, None)
            if handler.name:
                scopes.store(self.frame, handler.name, Poison("an exception object is used", "Catch it without a name"))
            self._within(self.handling, target, lambda: self.block(handler.body))
            flow.leave(done, keep=False)
        except flow.Unreachable:
            pass

    def _with(self, node: ast.With) -> None:
        filters = FLOW.filters
        try:
            self._managed(node)
        finally:
            FLOW.filters = filters if node.body else FLOW.filters  # bytecode's block ends with the function

    def _managed(self, node: ast.With) -> None:
        item, *others = node.items
        body: list[ast.stmt] = [ast.copy_location(ast.With(others, node.body), node)] if others else node.body
        manager = self.value(item.context_expr)
        if manager is QUIET and not item.optional_vars:
            return self.block(body)
        if self.emit or not body:  # bytecode does not show where the block ends
            raise Unsupported("this with statement does not compile in a generator, or without source text")
        if isinstance(manager, Suppress) and not item.optional_vars:
            caught = ast.copy_location(ast.Constant(manager.errors), node)  # type: ignore[arg-type]
            return self._try(ast.Try(body, [ast.ExceptHandler(caught, None, [])], [], []))

        def block(value: Any) -> None:
            if item.optional_vars:
                self.assign(item.optional_vars, value)
            self.block(body)

        managers.run(manager, block)

    def _import(self, node: ast.Import) -> None:
        for alias in node.names:
            module, root = imports.load(alias.name, self.package), alias.name.partition(".")[0]
            scopes.store(self.frame, alias.asname or root, module if alias.asname else imports.load(root))

    def _importfrom(self, node: ast.ImportFrom) -> None:
        name = "." * node.level + (node.module or "")
        for alias in node.names:
            value = imports.member(name, self.package, alias.name)
            scopes.store(self.frame, alias.asname or alias.name, value)

    def _match(self, node: ast.Match) -> None:
        subject = self.value(node.subject)

        def attempt(cases: list[ast.match_case]) -> None:
            if cases:
                case, fits = cases[0], self._fits(cases[0].pattern, subject)
                if (guard := case.guard) is not None:
                    fits = operators.truth(flow.branch(fits, lambda: self._truth(guard), lambda: False))
                flow.branch(fits, lambda: self.block(case.body), lambda: attempt(cases[1:]))

        attempt(node.cases)

    def _fits(self, pattern: ast.pattern, value: Any) -> Node:
        if isinstance(pattern, ast.MatchValue):
            return operators.truth(operators.binary("eq", value, self.value(pattern.value)))
        if isinstance(pattern, ast.MatchSingleton):
            return operators.truth(operators.identical(value, pattern.value))
        if isinstance(pattern, ast.MatchOr) and not any(getattr(n, "name", None) for n in ast.walk(pattern)):
            return ops.logical_or(*(self._fits(option, value) for option in pattern.patterns))
        if isinstance(pattern, ast.MatchAs):
            fits = self._fits(pattern.pattern, value) if pattern.pattern else const(True)
            if name := pattern.name:
                flow.branch(fits, lambda: scopes.store(self.frame, name, value))
            return fits
        parts = pattern.patterns if isinstance(pattern, ast.MatchSequence) else None
        if parts is not None and isinstance(value, tuple | List) and ast.MatchStar not in map(type, parts):
            items = sequences.items(value)
            return ops.logical_and(*map(self._fits, parts, items)) if len(items) == len(parts) else const(False)
        raise Unsupported("this pattern of a match statement does not compile", "Use if and elif")
