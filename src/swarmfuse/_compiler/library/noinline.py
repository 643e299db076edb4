"""Trace a function once for all the calls whose arguments have the same shapes, and print it once."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ..control import flow
from ..control.flow import FLOW
from ..dispatch import calls
from ..ir import functions, ops
from ..ir.functions import Function
from ..ir.nodes import Node, const, counter
from ..program import Fatal, Flag, Unsupported
from ..values.kinds import dtype_of
from ..values.leaves import leaves, with_leaves
from ..values.objects import Array, List, is_number
from ..values.scalars import Scalar, lift, types_of
from ..values.state import STATE, Changes, as_of, changes_since, reading

SMALLEST = 40
"""A body with fewer nodes is traced into each caller."""
UNROLLED = 16
"""Longer arrays are passed as arrays."""


@dataclass(eq=False)
class _Body:
    """What tracing a call has given."""

    function: Function
    stands_for: list[Node]
    parameters: list[Node]
    """The nodes that stood for the path's condition and for the leaves of the arguments."""
    rebuild: Callable[[list[Node]], Any]
    """Makes what it returns from the first results. The rest say where flags are set, and where Python raises."""
    flags: list[Flag]
    errors: list[bool]
    """Which of `FLOW.errors` it can change."""
    read: Changes
    """The outer variables that it read, as they were."""
    args: Any
    """Kept so that the ids in the key stay their own."""


class Outlined:
    """Calls `f` through a function of the kernel, or traces it in place where that is not possible or does not pay."""

    def __init__(self, f: Any) -> None:
        self.f = f
        self.bodies: dict[object, _Body | None] = {}

    def __call__(self, *args: Any) -> Any:
        key = _structure(args)
        if any(target.catches for target in FLOW.join_points):
            return calls.call(self.f, *args)  # a raise may have to jump to the caller's handler
        body = self.bodies.get(key)
        if key not in self.bodies or (body and any(cell.value is not value for cell, value in body.read.items())):
            body = self.bodies[key] = self._traced(args)
        if body is None:
            return calls.call(self.f, *args)
        for cell in body.read:
            cell.note_read()
        running = ops.logical_and(*FLOW.path, ops.logical_not(FLOW.errors[0]))
        given = dict(zip(body.parameters, [running, *leaves(args, UNROLLED)], strict=True))
        results = functions.call(body.function, [given.get(node, node) for node in body.stands_for])
        raised = iter(results[len(results) - sum(body.errors) - len(body.flags) :])
        flow.add_flags({flag: ops.truth(next(raised)) for flag in body.flags})
        FLOW.errors = [
            ops.logical_or(before, ops.truth(next(raised))) if changes else before
            for before, changes in zip(FLOW.errors, body.errors, strict=True)
        ]
        return body.rebuild(results)

    def _traced(self, args: tuple[Any, ...]) -> _Body | None:
        savepoint, join_points, older = flow.Savepoint(), FLOW.join_points, STATE.cells
        like = [const(True), *leaves(args, UNROLLED)]
        try:
            with counter(0, 1, trips=1) as index, reading() as cells:
                parameters = [functions.parameter(node, free=index.free) for node in like]
                inner = with_leaves(args, parameters[1:], UNROLLED)
                mark, made = len(STATE.journal), STATE.cells
                FLOW.path, FLOW.join_points = (parameters[0],), []
                flow.forget_errors()
                value = calls.call(self.f, *inner)
                if any(cell.created < made for cell in changes_since(mark)) or not _is_plain(value):
                    return None
                results, errors, state = leaves(value, UNROLLED), FLOW.errors, changes_since(savepoint.mark)
                flags = FLOW.flags
        except Fatal:
            raise
        except (Unsupported, flow.Unreachable):
            return None
        finally:
            FLOW.join_points = join_points
            savepoint.restore()
        changes = [error is not const(False) for error in errors]
        results += [ops.real(error) for error in (*flags.values(), *errors) if error is not const(False)]
        function, stands_for = functions.lifted(index, parameters, results)
        if function.size < SMALLEST:
            return None
        read = {cell: cell.value for cell in cells if cell.created < older}

        def rebuild(nodes: list[Node]) -> Any:
            with as_of(state):  # the value's own arrays and lists have been undone
                return with_leaves(value, nodes, UNROLLED)

        return _Body(function, stands_for, parameters, rebuild, list(flags), changes, read, args)


def _is_plain(value: Any) -> bool:
    """Whether it holds only floats, so that other leaves can take the place of its own."""
    if isinstance(value, tuple | List):
        items = value.read() if isinstance(value, List) else value
        return isinstance(items, tuple) and all(map(_is_plain, items))
    return value.kind in "fc" if isinstance(value, Array | Scalar) else value is None or is_number(value)


def _structure(value: Any) -> object:
    """Equal for two values if they differ only in their leaves."""
    if isinstance(value, tuple) or (isinstance(value, List) and isinstance(value.read(), tuple)):
        return type(value), *map(_structure, value.read() if isinstance(value, List) else value)
    if isinstance(value, Array):
        return (value.shape, dtype_of(value.kind), id(value.labels)) if value.kind in "fc" else value.tensor
    if is_number(value):
        number = lift(value)
        return types_of(number), None if number.kind in "fc" else (number.node, number.wide)
    return id(value)
