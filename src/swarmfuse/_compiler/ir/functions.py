"""Functions and calls. A function's body is a graph of its own, which reads only its parameters and captured data."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from . import loops, ops
from .nodes import GRAPH, Node, make, parts, reachable
from .operations import ARRAY, Op
from .rewrite import rewrite
from .scopes import Scopes, cost_of


@dataclass(eq=False)
class Function:
    """The attribute of a CALL node. Each result is a REAL or an ARRAY."""

    parameters: list[Node]
    results: list[Node]
    extends: Function | None = None
    """A function whose parameters and results are the first of this one's."""
    derived: dict[object, Any] = field(default_factory=dict)
    """What the passes have made of it."""

    @cached_property
    def cost(self) -> float:
        return cost_of(self.results)

    @cached_property
    def size(self) -> int:
        return len(reachable(self.results))


def parameter(like: Node, varying: bool = True, free: int = 0) -> Node:
    """A new parameter that can stand for `like`."""
    node = Node(Op.PARAMETER, like.kind, (), loops.size_of(like) if like.kind is ARRAY else None)
    node.varying, node.free, node.low, node.high = varying or like.varying, free, like.low, like.high
    return node


def call(function: Function, args: Sequence[Node]) -> list[Node]:
    """The results of a call."""
    node = make(Op.CALL, tuple(args), function)
    return [make(Op.OUTPUT, (node,), k, kind=result.kind) for k, result in enumerate(function.results)]


def extended_call(node: Node) -> Node | None:
    """The call whose results this one also gives, if there is one."""
    base = node.attr.extends
    return GRAPH.nodes.get((Op.CALL, node.args[: len(base.parameters)], base)) if base else None


def lifted(index: Node, parameters: Sequence[Node], results: Sequence[Node]) -> tuple[Function, list[Node]]:
    """The function of a body that was traced as a loop's, on parameters that change with `index`.

    Whatever does not depend on them stays outside. Also gives the node that each of the function's parameters stands
    for: one of `parameters`, or a value to pass at every call.
    """
    outside = {node for node in Scopes().invariants(index, results) if not node.constant}
    nodes = reachable(results, lambda node: () if node in outside else parts(node))
    new = {node: parameter(node, varying=False) for node in nodes if node in outside or node in parameters}
    reads = {node for node in nodes if node.op is Op.X and node not in outside}
    if reads:
        point = loops.tabulate(max(node.args[0].high for node in reads) + 1, ops.variable)
        new[point] = parameter(point)

    def rule(node: Node, args: tuple[Node, ...]) -> Node:
        return new.get(node) or loops.load(new[point], args[0])

    body = rewrite(results, lambda node: node in new or node in reads, rule, new.__contains__)
    return Function(list(new.values()), body), list(new)
