"""Copy a graph with some nodes replaced. Whatever does not depend on them is shared with the original."""

import heapq
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from graphlib import TopologicalSorter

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
    copies = _copies(nodes, changed, matches, lambda node, copy: rule(node, tuple(map(copy, node.args))))
    return [copies.get(root, root) for root in roots]


def redirected(
    roots: Sequence[Node], targets: Mapping[Node, Node], is_leaf: Callable[[Node], bool] = lambda _: False
) -> dict[Node, Node]:
    """The copy of each node that changes when the keys of `targets` give way to their values.

    Unlike those of `substitute`, the values are rewritten too, and may lead back to their keys through a carry.
    """

    def follow(node: Node) -> tuple[Node, ...]:
        return (targets[node],) if node in targets else () if is_leaf(node) else parts(node)

    def before(node: Node) -> tuple[Node, ...]:
        needs = follow(node)
        if needs and node.op is Op.LOOP and node not in targets:
            return (*needs, *(carry.attr.next for carry in node.attr.carries))
        return needs[:1] if node.op is Op.CARRY else needs

    graph = TopologicalSorter({node: before(node) for node in reachable(roots, follow)})
    graph.prepare()
    nodes, ready = list[Node](), list[tuple[int, Node]]()
    while graph.is_active():  # as near to their old order as can be
        for node in graph.get_ready():
            heapq.heappush(ready, (node.serial, node))
        nodes.append(heapq.heappop(ready)[1])
        graph.done(nodes[-1])
    changed = dependents(nodes, filter(targets.__contains__, nodes), follow)
    return _copies(nodes, changed, targets.__contains__, lambda node, copy: copy(targets[node]))


def _copies(
    nodes: Sequence[Node],
    changed: set[Node],
    matches: Callable[[Node], bool],
    rule: Callable[[Node, Callable[[Node], Node]], Node],
) -> dict[Node, Node]:
    copies: dict[Node, Node] = {}
    families: dict[object, object] = defaultdict(object)

    def copy(node: Node) -> Node:
        return copies.get(node, node)

    for node in filter(changed.__contains__, nodes):
        args = tuple(map(copy, node.args))
        if matches(node):
            copies[node] = rule(node, copy)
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
    return copies


def _rebuilt(node: Node, args: tuple[Node, ...]) -> Node:
    if node.op is Op.REDUCE:
        return ops.bind(node.attr, *args)
    if node.op is Op.LOAD:
        return loops.load(*args)
    return loops.store(*args) if node.op is Op.STORE else ops.rebuild(node, args)


def without_marks(roots: Sequence[Node]) -> list[Node]:
    """The same values, once nothing more is to be differentiated."""
    if not GRAPH.marked:
        return list(roots)
    if GRAPH.stand_ins:
        live = set(reachable(roots))
        results = {old: new for loop, pairs in GRAPH.stand_ins if loop in live for old, new in pairs.items()}
        copies = redirected(roots, results)
        roots = [copies.get(root, root) for root in roots]
    return rewrite(roots, lambda node: node.op in MARKS, lambda _, args: args[0])
