"""Control flow on computed values.

Both arms of a branch are traced, and their states merged. `return`, `break`, `continue` and a caught `raise` all
leave for a *target*, which merges its arrivals when its scope ends; so paths are never enumerated.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NoReturn

from .. import context
from ..ir import ops
from ..ir.nodes import Node, const, reachable
from ..program import NotNumeric, Unsupported
from ..values.objects import Either
from ..values.state import STATE, Changes, changes_since, undo
from .merging import Merger

Path = tuple[Node, ...]
"""Conditions that all hold here."""


class Dead(BaseException):
    """No path goes on from here."""


@dataclass(eq=False)
class Arrival:
    path: Path
    changes: Changes | None
    """None if the state is still as it left it."""
    value: Any


@dataclass(eq=False)
class Target:
    """The end of a scope."""

    catches: tuple[type, ...] = ()
    intercept: Callable[[Target, Any], NoReturn] | None = None
    """Set on the body of a rolled loop, which no path can leave directly."""
    mark: int = field(default_factory=lambda: len(STATE.journal))
    arrivals: list[Arrival] = field(default_factory=list)
    thrown: list[type] = field(default_factory=list)
    """The exceptions that a handler has been sent."""


class Flow(context.TraceLocal):
    """Where this thread's trace stands."""

    def __init__(self) -> None:
        self.path: Path = ()
        self.targets: list[Target] = []
        self.errors = [const(False), const(False)]  # where Python raises: at all, and by a statement
        self.last_error = ""
        self.last_place: str | None = None


FLOW = context.register(Flow())


def leave(target: Target, value: Any = None, keep: bool = True) -> NoReturn:
    """End this path at a target. Without `keep`, other paths are traced before the target merges them."""
    for inner in reversed(FLOW.targets):
        if inner is target:
            break
        if inner.intercept:
            inner.intercept(target, value)
    direct = keep and FLOW.targets[-1] is target and not target.arrivals and not target.catches
    target.arrivals.append(Arrival(FLOW.path, None if direct else changes_since(target.mark), value))
    raise Dead


def pending() -> int:
    """How many paths have left for targets that are still open."""
    return sum(len(target.arrivals) for target in FLOW.targets)


def scope(body: Callable[[Target], Any], target: Target | None = None) -> Any:
    """Run `body`, then merge the paths that left for its target with the one that fell through."""
    target = target or Target()
    path, waiting = FLOW.path, pending()
    FLOW.targets.append(target)
    try:
        value = body(target)
        if not target.arrivals:
            return value
        leave(target, value)
    except Dead:
        pass
    finally:
        FLOW.targets.pop()
    return join(target, path if pending() == waiting else None)


def join(target: Target, path: Path | None) -> Any:
    """Go on from all arrivals at once. `path` is given if no path has gone elsewhere."""
    arrivals = target.arrivals
    if not arrivals:
        raise Dead
    paths = [arrival.path for arrival in arrivals]
    shared = next((k for k, nodes in enumerate(zip(*paths, strict=False)) if len(set(nodes)) > 1), min(map(len, paths)))
    conditions = [ops.both(*each[shared:]) for each in paths]
    FLOW.path = (*paths[0][:shared], ops.either(*conditions)) if path is None else path
    changes, value = arrivals[-1].changes, arrivals[-1].value
    if changes is not None:
        undo(target.mark)
        for arrival, condition in zip(arrivals[-2::-1], conditions[-2::-1], strict=True):
            assert arrival.changes is not None
            merger = Merger(condition, arrival.changes, changes, branch)
            changes, value = merger.state(), merger.value(arrival.value, value)
        for cell, contents in changes.items():
            cell.set(contents)
    return value


def branch(condition: Node, yes: Callable[[], Any], no: Callable[[], Any] = lambda: None) -> Any:
    """`yes() if condition else no()`."""
    path = FLOW.path
    if condition.constant or condition in path:
        return yes() if condition.attr or not condition.constant else no()
    if ops.invert(condition) in path:
        return no()

    def arms(target: Target) -> None:
        for test, arm in ((condition, yes), (ops.invert(condition), no)):
            FLOW.path = (*path, test)
            try:
                value = arm()
                target.arrivals.append(Arrival(FLOW.path, changes_since(target.mark), value))
            except Dead:
                pass
            undo(target.mark)
        raise Dead

    return scope(arms)


def on_this_path(value: Any) -> Any:
    """The side of an `Either` that an earlier test has settled on, as after `if result is None: return`."""
    while isinstance(value, Either) and {value.condition, ops.invert(value.condition)} & set(FLOW.path):
        value = value.yes if value.condition in FLOW.path else value.no
    return value


def _handler(error: type) -> Target | None:
    return next((target for target in reversed(FLOW.targets) if issubclass(error, target.catches)), None)


def is_caught(error: type) -> bool:
    return _handler(error) is not None


def rethrow(caught: Target) -> NoReturn:
    """A bare `raise` in a handler."""
    if len({_handler(error) for error in caught.thrown}) > 1:
        raise Unsupported("a bare raise passes on errors that go to different handlers", "Catch each type apart")
    if handler := _handler(caught.thrown[0]):
        handler.thrown += caught.thrown
    throw(caught.thrown[0], explicit=True)


def fail(condition: Node, explicit: bool = False) -> None:
    """The result is NaN where the condition holds on this path."""
    here = ops.both(*FLOW.path, condition)
    failed, raised = FLOW.errors
    FLOW.errors = [ops.either(failed, here), ops.either(raised, here) if explicit else raised]


def is_settled(condition: Node) -> bool:
    """Whether the condition holds here wherever the result is not NaN already."""
    if condition is const(True) or condition in FLOW.path:
        return True
    failures = set(reachable(FLOW.errors[:1], lambda node: node.args if node.op == "or" else ()))
    return any(ops.both(*FLOW.path[:k], ops.invert(condition)) in failures for k in range(len(FLOW.path) + 1))


def throw(error: type, message: str = "", explicit: bool = False) -> NoReturn:
    """Python raises an exception here."""
    if handler := _handler(error):
        handler.thrown.append(error)
        leave(handler)
    fail(const(True), explicit)
    FLOW.last_error = f"{error.__name__} ({message})" if message else error.__name__
    FLOW.last_place = None
    raise Dead


def throw_if(condition: Node, error: type, message: str = "") -> None:
    """Python raises an exception here where the condition holds."""
    if condition.constant or _handler(error):
        branch(condition, lambda: throw(error, message))
    else:
        fail(condition)


class Checkpoint:
    """A place that tracing can go back to."""

    def __init__(self) -> None:
        self.mark, self.path, self.errors = len(STATE.journal), FLOW.path, FLOW.errors
        self.arrivals = [(target, len(target.arrivals)) for target in FLOW.targets]

    def restore(self) -> None:
        undo(self.mark)
        FLOW.path, FLOW.errors = self.path, self.errors
        for target, count in self.arrivals:
            del target.arrivals[count:]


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
    """None where a number belongs is Python's TypeError on that path, and no reason to decline."""
    try:
        return operation()
    except NotNumeric as error:
        if error.value is None:
            throw(TypeError, error.why)
        raise
