"""Copy a graph with some nodes replaced. Whatever does not depend on them is shared with the original."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace

from . import loops, ops
from .nodes import GRAPH, Node, parts, reachable
from .operations import MARKS, Op

Rule = Callable[[Node, tuple[Node, ...]], Node]
"""From a node and its new arguments, the node that takes its place."""


def dependents(nodes: Iterable[Node], sources: Iterable[Node], follow: Callable[[Node], Iterable[Node]]) -> set[Node]:
    """The sources, and those of `nodes` that lead to one."""
    users = defaultdict(list)
    for node in nodes:
        for arg in follow(node):
            users[arg].append(node)
    return set(reachable(sources, lambda node: users[node]))


def substitute(roots: Sequence[Node], new: Mapping[Node, Node], kept: Collection[Node] = ()) -> list[Node]:
    """The roots with each key of `new` replaced by its value. Nothing behind the `kept` nodes is looked at."""
    return rewrite(roots, new.__contains__, lambda node, _: new[node], lambda node: node in new or node in kept)


def rewrite(
    roots: Sequence[Node],
    matches: Callable[[Node], bool],
    rule: Rule,
    is_leaf: Callable[[Node], bool] = lambda _: False,
) -> list[Node]:
    """The roots with a rule applied to each node that matches."""

    def follow(node: Node) -> tuple[Node, ...]:
        return () if is_leaf(node) else parts(node)

    nodes = reachable(roots, follow)
    changed = dependents(nodes, filter(matches, nodes), follow)
    copies: dict[Node, Node] = {}
    families: dict[object, object] = defaultdict(object)

    def copy(node: Node) -> Node:
        return copies.get(node, node)

    for node in filter(changed.__contains__, nodes):
        args = tuple(map(copy, node.args))
        if matches(node):
            copies[node] = rule(node, args)
        elif node.op is Op.CARRY:
            copies[node] = loops.carry(copy(node.attr.init), node.varying, node.free.bit_length() - 1)
        elif node.op is Op.LOOP:
            old = node.attr
            for carry in filter(changed.__contains__, old.carries):
                copies[carry].attr.next = copy(carry.attr.next)
            carries, active = list(map(copy, old.carries)), old.active and copy(old.active)
            copies[node] = loops.loop_node(
                args, replace(old, carries=carries, active=active, family=families[old.family])
            )
        elif node.op is Op.RESULT:
            copies[node] = loops.result(args[0], copy(node.attr))
        else:
            copies[node] = _rebuilt(node, args)
    return list(map(copy, roots))


def _rebuilt(node: Node, args: tuple[Node, ...]) -> Node:
    if node.op is Op.REDUCE:
        return ops.bind(node.attr, *args)
    if node.op is Op.LOAD:
        return loops.load(*args)
    return loops.store(*args) if node.op is Op.STORE else ops.rebuild(node, args)


def without_marks(roots: Sequence[Node]) -> list[Node]:
    """The same values, once nothing more is to be differentiated."""
    return rewrite(roots, lambda node: node.op in MARKS, lambda _, args: args[0]) if GRAPH.marked else list(roots)
