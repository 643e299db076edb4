"""Run, at compile time, the part of a loop that does not depend on the point, to learn a count."""

import itertools
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from .nodes import Node, const, inputs, reachable
from .operations import Op

MAX_WORK = 2_000_000
MAX_INNER_ITERATIONS = 10_000


def _is_counted(node: Node) -> bool:
    """Whether it is the result of an inner loop that always runs over the whole range of its index."""
    if node.op is not Op.RESULT:
        return False
    loop, index = node.args[0], node.args[0].attr.index
    return loop.attr.active is None and loop.args == (const(index.low), const(index.high + 1))


def _arguments(node: Node) -> tuple[Node, ...]:
    """For the result of a counted loop, what it needs from outside that loop."""
    if not _is_counted(node):
        return node.args
    bit = node.args[0].attr.index.free
    body = reachable([node.attr], lambda each: () if not each.free & bit else _arguments(each) or inputs(each))
    return tuple(each for each in body if not each.free & bit)


def _counted(node: Node) -> Callable[..., Any] | None:
    loop, outer = node.args[0].attr, _arguments(node)
    steps = [(carry, carry.attr.next) for carry in loop.carries]
    plan = _plan(loop.index, steps, node.attr.attr.next, outer)
    count = loop.index.high - loop.index.low + 1
    if plan is None or count > MAX_INNER_ITERATIONS:
        return None
    return lambda *values: next(itertools.islice(plan(dict(zip(outer, values, strict=True))), count - 1, None))


def _rule(node: Node) -> Callable[..., Any] | None:
    if _is_counted(node):
        return _counted(node)
    if node.constant:
        return lambda: node.attr
    if node.op is Op.LINEAR:
        return lambda *values: sum(map(operator.mul, node.attr[0], values)) + node.attr[1]
    if node.op in (Op.CLAMP, Op.TO_INT):
        return lambda value: int(min(value, node.high)) if value > node.low else node.low
    if node.op in (Op.DATA, Op.INTS):
        return (node.attr if node.op is Op.DATA else node.attr[0]).values.item  # type: ignore[no-any-return]
    return None if node.op in (Op.LGAMMA, Op.TGAMMA) else node.op.row.fold


def iterations(index: Node, steps: Sequence[tuple[Node, Node]], wanted: Node) -> Iterator[Any]:
    """The value of a node of a loop's body in each iteration, from the index's lowest value on.

    `steps` pairs each carry with its next value. Nothing comes if the node depends on the point, and the values
    end when they have taken too long.
    """
    plan = _plan(index, steps, wanted, ())
    return plan({}) if plan else iter(())


def _plan(
    index: Node, steps: Sequence[tuple[Node, Node]], wanted: Node, given: Sequence[Node]
) -> Callable[[dict[Node, Any]], Iterator[Any]] | None:
    """What `iterations` runs, from the values of the `given` nodes."""
    updated = dict(steps)

    def needs(node: Node) -> tuple[Node, ...]:
        return () if node in given else (node.attr.init, updated[node]) if node in updated else _arguments(node)

    nodes = reachable([wanted], needs)
    carries = [node for node in nodes if node in updated]
    rules = [(node, _rule(node)) for node in nodes if node is not index and node not in updated and node not in given]
    plan = [(node, rule, needs(node)) for node, rule in rules if rule]
    if len(plan) < len(rules):
        return None
    work = sum(node.args[0].attr.index.high * 10 if _is_counted(node) else 1 for node in nodes)

    def run(values: dict[Node, Any], inside: bool) -> None:
        for node, rule, args in plan:
            if bool(node.free) == inside:
                values[node] = rule(*[values[arg] for arg in args])

    def each_iteration(values: dict[Node, Any]) -> Iterator[Any]:
        run(values, False)
        values |= {node: values[node.attr.init] for node in carries}
        for iteration in itertools.count() if given else range(MAX_WORK // max(work, 1)):
            values[index] = index.low + iteration
            run(values, True)
            yield values[wanted]
            values |= {node: values[updated[node]] for node in carries}

    return each_iteration
