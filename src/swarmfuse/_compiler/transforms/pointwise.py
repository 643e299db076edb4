"""Compute one entry of an array on its own, where a loop makes each entry from that entry alone.

A model that adds up its peaks with `y += ...` in a Python loop stores the whole curve. Seen one data point at a time it
is a sum of numbers, whose gradient reverse mode finds at the cost of a few evaluations.
"""

from collections.abc import Collection, Mapping, Sequence

from ..ir import loops
from ..ir.nodes import Node, const, fresh_index, operands, reachable
from ..ir.operations import Op
from ..ir.rewrite import rewrite


def inlined(nodes: Sequence[Node], index: Node) -> list[Node]:
    """The nodes, with such entries computed in place of the loads at positions that follow a fresh index."""

    def matches(node: Node) -> bool:
        return node.op is Op.LOAD and node.args[1].free == index.free and not node.args[0].free

    def rule(_: Node, args: tuple[Node, ...]) -> Node:
        entry = _entry(*args)
        return inlined([entry], index)[0] if entry else loops.load(*args)

    return rewrite(nodes, matches, rule, _is_outermost)


def _is_outermost(node: Node) -> bool:
    return not node.free


def _entry(array: Node, position: Node) -> Node | None:
    if table := _tabulated(array):
        return _replaced(table[1], {table[0]: position})
    if array.op is not Op.RESULT or array.args[0].attr.active or not (table := _tabulated(array.attr.attr.next)):
        return None
    (k, value), loop, carry = table, array.args[0], array.attr
    own = loops.load(carry, k)
    if _reads(value, loop.attr.carries, but=own):
        return None
    turn = fresh_index(loop.attr.index.low, loop.attr.index.high)
    new = {k: position, loop.attr.index: turn}
    return loops.over(
        turn, loops.load(carry.attr.init, position), lambda y: _replaced(value, {**new, own: y}), loop.args
    )


def _tabulated(array: Node) -> tuple[Node, Node] | None:
    """The index and the value, if a loop sets each entry of this array to a value that needs no other."""
    if array.op is not Op.RESULT:
        return None
    loop, store = array.args[0], array.attr.attr.next
    if loop.attr.active or loop.args != (const(0), const(loops.size_of(array))) or store.op is not Op.STORE:
        return None
    if store.args[:2] != (array.attr, loop.attr.index) or _reads(store.args[2], loop.attr.carries):
        return None
    return loop.attr.index, store.args[2]


def _reads(value: Node, carries: Collection[Node], but: Node | None = None) -> bool:
    found = reachable([value], lambda node: () if node is but or _is_outermost(node) else operands(node))
    return any(node in carries for node in found)


def _replaced(value: Node, new: Mapping[Node, Node]) -> Node:
    return rewrite([value], new.__contains__, lambda node, _: new[node], lambda n: n in new or _is_outermost(n))[0]
