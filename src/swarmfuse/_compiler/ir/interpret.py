"""Run, at compile time, the part of a loop that does not depend on the point, to learn a count."""

import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from .nodes import Node, reachable
from .operations import Op

MAX_WORK = 2_000_000


def _rule(node: Node) -> Callable[..., Any] | None:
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
    updated = dict(steps)
    nodes = reachable([wanted], lambda node: (node.attr.init, updated[node]) if node in updated else node.args)
    carries = [node for node in nodes if node in updated]
    rules = [(node, _rule(node)) for node in nodes if node is not index and node not in updated]
    plan = [(node, rule) for node, rule in rules if rule]
    if len(plan) < len(rules):
        return
    values: dict[Node, Any] = {}

    def run(inside: bool) -> None:
        for node, rule in plan:
            if bool(node.free) == inside:
                values[node] = rule(*[values[arg] for arg in node.args])

    run(False)
    values |= {node: values[node.attr.init] for node in carries}
    for iteration in range(MAX_WORK // len(nodes)):
        values[index] = index.low + iteration
        run(True)
        yield values[wanted]
        values |= {node: values[updated[node]] for node in carries}
