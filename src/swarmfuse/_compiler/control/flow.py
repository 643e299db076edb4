"""Control flow on traced values.

Both arms of a branch are traced, and their states merged. `return`, `break`, `continue` and a caught `raise` all
jump to a *join point*, which merges its incoming edges when its scope ends; so paths are never enumerated.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NoReturn

from .. import context
from ..ir import ops
from ..ir.nodes import Node, const, reachable
from ..ir.operations import Op
from ..program import IF_IT_WORKS, Flag, NotNumeric, Unsupported
from ..values.objects import Either
from ..values.state import STATE, Changes, changes_since, undo
from .merging import Merger

PathCondition = tuple[Node, ...]
"""Conditions that all hold here."""


class Unreachable(BaseException):
    """No path goes on from here."""


@dataclass(eq=False)
class IncomingEdge:
    """One path into a join point, with the state and the value that it brings."""

    path: PathCondition
    changes: Changes | None
    """None if the state is still as it left it."""
    value: Any


@dataclass(eq=False)
class JoinPoint:
    """The end of a scope, where paths meet. As the destination of a jump it is called a target."""

    catches: tuple[type, ...] = ()
    intercept: Callable[[JoinPoint, Any], NoReturn] | None = None
    """Set on the body of a rolled loop, which no path can leave directly."""
    mark: int = field(default_factory=lambda: len(STATE.journal))
    incoming: list[IncomingEdge] = field(default_factory=list)
    thrown: list[type] = field(default_factory=list)
    """The exceptions that a handler has been sent."""


class Flow(context.TraceLocal):
    """Where this thread's trace stands."""

    def __init__(self) -> None:
        self.path: PathCondition = ()
        self.join_points: list[JoinPoint] = []
        self.errors = [const(False), const(False)]  # where Python raises: at all, and by a statement
        self.flags: dict[Flag, Node] = {}  # where each is set; replaced, never changed
        self.place: Callable[[], str | None] = lambda: None  # of the user's statement that is being traced
        self.filters: tuple[tuple[str, str, type], ...] = ()  # the action, message and category of warning filters
        self.numba: str | None = None  # in the code of a function that Numba compiles: its error model
        self.last_error = ""
        self.last_places: list[str] = []


FLOW = context.register(Flow())


def leave(target: JoinPoint, value: Any = None, keep: bool = True) -> NoReturn:
    """End this path at a target. Without `keep`, other paths are traced before the target merges them."""
    for inner in reversed(FLOW.join_points):
        if inner is target:
            break
        if inner.intercept:
            inner.intercept(target, value)
    direct = keep and FLOW.join_points[-1] is target and not target.incoming and not target.catches
    target.incoming.append(IncomingEdge(FLOW.path, None if direct else changes_since(target.mark), value))
    raise Unreachable


def pending() -> int:
    """How many paths have left for targets that are still open."""
    return sum(len(target.incoming) for target in FLOW.join_points)


def scope(body: Callable[[JoinPoint], Any], target: JoinPoint | None = None) -> Any:
    """Run `body`, then merge the paths that left for its target with the one that fell through."""
    target = target or JoinPoint()
    path, waiting = FLOW.path, pending()
    FLOW.join_points.append(target)
    try:
        value = body(target)
        if not target.incoming:
            return value
        leave(target, value)
    except Unreachable:
        pass
    finally:
        FLOW.join_points.pop()
    return join(target, path if pending() == waiting else None)


def join(target: JoinPoint, path: PathCondition | None) -> Any:
    """Go on from all incoming edges at once. `path` is given if no path has gone elsewhere."""
    incoming = target.incoming
    if not incoming:
        raise Unreachable
    paths = [edge.path for edge in incoming]
    shared = next((k for k, nodes in enumerate(zip(*paths, strict=False)) if len(set(nodes)) > 1), min(map(len, paths)))
    conditions = [ops.logical_and(*each[shared:]) for each in paths]
    FLOW.path = (*paths[0][:shared], ops.logical_or(*conditions)) if path is None else path
    changes, value = incoming[-1].changes, incoming[-1].value
    if changes is not None:
        undo(target.mark)
        for edge, condition in zip(incoming[-2::-1], conditions[-2::-1], strict=True):
            assert edge.changes is not None
            merger = Merger(condition, edge.changes, changes, branch)
            changes, value = merger.state(), merger.value(edge.value, value)
        for cell, contents in changes.items():
            cell.set(contents)
    return value


def branch(condition: Node, yes: Callable[[], Any], no: Callable[[], Any] = lambda: None) -> Any:
    """`yes() if condition else no()`."""
    path = FLOW.path
    if condition.constant or condition in path:
        return yes() if condition.attr or not condition.constant else no()
    if ops.logical_not(condition) in path:
        return no()

    def arms(target: JoinPoint) -> None:
        for test, arm in ((condition, yes), (ops.logical_not(condition), no)):
            FLOW.path = (*path, test)
            try:
                value = arm()
                target.incoming.append(IncomingEdge(FLOW.path, changes_since(target.mark), value))
            except Unreachable:
                pass
            undo(target.mark)
        raise Unreachable

    return scope(arms)


def on_this_path(value: Any) -> Any:
    """The side of an `Either` that an earlier test has decided on, as after `if result is None: return`."""
    while isinstance(value, Either) and {value.condition, ops.logical_not(value.condition)} & set(FLOW.path):
        value = value.yes if value.condition in FLOW.path else value.no
    return value


def _handler(error: type) -> JoinPoint | None:
    return next((target for target in reversed(FLOW.join_points) if issubclass(error, target.catches)), None)


def is_caught(error: type) -> bool:
    return _handler(error) is not None


def rethrow(caught: JoinPoint) -> NoReturn:
    """A bare `raise` in a handler."""
    if len({_handler(error) for error in caught.thrown}) > 1:
        raise Unsupported("a bare raise passes on errors that go to different handlers", "Catch each type apart")
    if handler := _handler(caught.thrown[0]):
        handler.thrown += caught.thrown
    throw(caught.thrown[0], explicit=True)


def fail(condition: Node, explicit: bool = False) -> None:
    """The result is NaN where the condition holds on this path."""
    here = ops.logical_and(*FLOW.path, condition)
    failed, raised = FLOW.errors
    FLOW.errors = [ops.logical_or(failed, here), ops.logical_or(raised, here) if explicit else raised]


def flag(what: Flag, condition: Node | None = None) -> None:
    """Tell the host of each evaluation that gets here, with the condition true. An inexact one's result is NaN."""
    condition = condition or const(True)
    add_flags({what: ops.logical_and(*FLOW.path, condition)})
    if what.inexact:
        fail(condition)


def add_flags(flags: dict[Flag, Node]) -> None:
    """Set flags under conditions that include the path. Python does not get here if it has raised before."""
    for what, condition in flags.items():
        here = ops.logical_and(condition, ops.logical_not(FLOW.errors[0]))
        if here is not const(False):
            FLOW.flags = FLOW.flags | {what: ops.logical_or(FLOW.flags.get(what, const(False)), here)}


def forget_errors() -> None:
    """Trace a body by itself, after a `Savepoint`: the errors and flags that follow are its own."""
    FLOW.errors, FLOW.flags = [const(False)] * len(FLOW.errors), {}


def is_implied(condition: Node) -> bool:
    """Whether the condition holds here wherever the result is not NaN already."""
    if condition is const(True) or condition in FLOW.path:
        return True
    failures = set(reachable(FLOW.errors[:1], lambda node: node.args if node.op is Op.OR else ()))
    return any(
        ops.logical_and(*FLOW.path[:k], ops.logical_not(condition)) in failures for k in range(len(FLOW.path) + 1)
    )


def throw(error: type, message: str = "", explicit: bool = False) -> NoReturn:
    """Python raises an exception here."""
    if handler := _handler(error):
        handler.thrown.append(error)
        leave(handler)
    fail(const(True), explicit)
    FLOW.last_error = f"{error.__name__} ({message})" if message else error.__name__
    FLOW.last_places = []
    raise Unreachable


def throw_if(condition: Node, error: type, message: str = "") -> None:
    """Python raises an exception here where the condition holds."""
    if condition.constant or _handler(error):
        branch(condition, lambda: throw(error, message))
    else:
        fail(condition)


def attempt(body: Callable[[], Any], error: type, otherwise: Callable[[], Any]) -> Any:
    """`body()`, or `otherwise()` on the paths where that raises the error."""

    def both(done: JoinPoint) -> Any:
        handler = JoinPoint(catches=(error,))
        FLOW.join_points.append(handler)
        try:
            value = body()
            if not handler.incoming:
                return value
            leave(done, value, keep=False)
        except Unreachable:
            pass
        finally:
            FLOW.join_points.pop()
        join(handler, None)
        leave(done, otherwise(), keep=False)

    return scope(both)


def always(body: Callable[[], Any], cleanup: Callable[[type | None], Any]) -> None:
    """`try: body() finally: cleanup(error)`. It is traced once for each way out, with the class of a caught error."""

    def on_the_way(target: JoinPoint, value: Any) -> NoReturn:
        inside, place = FLOW.join_points, FLOW.join_points.index(guard)
        FLOW.join_points = inside[:place]
        try:
            cleanup(target.thrown[-1] if target.thrown else None)
            leave(target, value, keep=False)
        finally:
            FLOW.join_points = inside

    guard = JoinPoint(intercept=on_the_way)
    scope(lambda _: body(), guard)
    cleanup(None)


def always_raises(what: str) -> Unsupported:
    """The trace has no path left. That may be the function's fault, or the compiler's."""
    error = Unsupported(f"as the compiler reads it, {what} raises {FLOW.last_error}", IF_IT_WORKS)
    error.places = FLOW.last_places
    return error


class Savepoint:
    """A place that tracing can go back to."""

    def __init__(self) -> None:
        self.mark, self.path, self.errors, self.flags = len(STATE.journal), FLOW.path, FLOW.errors, FLOW.flags
        self.incoming = [(target, len(target.incoming)) for target in FLOW.join_points]

    def restore(self) -> None:
        undo(self.mark)
        FLOW.path, FLOW.errors, FLOW.flags = self.path, self.errors, self.flags
        for target, count in self.incoming:
            del target.incoming[count:]


def distributed(function: Callable[..., Any]) -> Callable[..., Any]:
    """Trace an operation once for each side of any `Either` among its arguments."""

    @functools.wraps(function)
    def wrapper(*args: Any) -> Any:
        for k, arg in enumerate(args):
            if isinstance(arg, Either):
                sides = [functools.partial(wrapper, *args[:k], side, *args[k + 1 :]) for side in (arg.yes, arg.no)]
                yes = functools.partial(_with_none, sides[0]) if arg.yes is None else sides[0]
                return branch(arg.condition, yes, sides[1])
        return function(*args)

    return wrapper


def _with_none(operation: Callable[[], Any]) -> Any:
    """None where a number belongs is Python's TypeError on that path, and no reason to fall back."""
    try:
        return operation()
    except NotNumeric as error:
        if error.value is None:
            throw(TypeError, error.why)
        raise
