"""Run a loop backwards. The forward loop is extended to tape what cannot be computed again from the index."""

from collections.abc import Sequence

from ..ir import loops, ops
from ..ir.nodes import Node, const, fresh_index, reachable
from ..ir.operations import ARRAY, BOOL, Op
from ..ir.rewrite import substitute
from ..ir.scopes import Scopes


class Tape:
    """What some nodes need of each iteration of a loop."""

    def __init__(self, loop: Node, nodes: Sequence[Node]) -> None:
        """Entries that the body loads are taped singly. An array is taped whole only if an inner loop reads it."""
        self.loop, self.nodes = loop, nodes
        self.index: Node = loop.attr.index
        self.length: int = self.index.high - self.index.low + 1
        scopes, bit = Scopes(), self.index.free
        body = scopes.body(self.index, [carry.attr.next for carry in loop.attr.carries])
        state = {*loop.attr.carries, *(node for node in body if node.op is Op.LOAD and node.args[0].free & bit)}
        needed = reachable(nodes, lambda node: scopes.needs(node) if node.free & bit and node not in state else ())
        self.taped = [node for node in needed if node in state]
        self.invariants = {node for node in needed if not node.free & bit}

    @property
    def size(self) -> int:
        return self.length * sum(map(_width, self.taped))

    def backwards(self, turn: Node) -> tuple[list[Node], tuple[Node, Node]]:
        """The nodes in a loop over `turn` that goes through the iterations from last to first, and that loop's span."""
        index, (start, stop) = self.index, self.loop.args
        tapes = [loops.carry_in(index, loops.fill(self.length * _width(node))) for node in self.taped]
        steps = [(tape, self._written(tape, node)) for tape, node in zip(tapes, self.taped, strict=True)]
        reached = loops.carry(start, varying=False, depth=index.attr[0])
        recording = loops.extended(self.loop, [*steps, (reached, ops.add(reached, const(1.0)))])
        if self.loop.attr.active is not None:
            stop = ops.clamp(loops.result(recording, reached), index.low, index.high + 1)
        now = ops.clamp(ops.linear([(start, 1), (stop, 1), (turn, -1)], -1), index.low, index.high)
        recorded = {
            node: self._read(loops.result(recording, tape), node, now)
            for tape, node in zip(tapes, self.taped, strict=True)
        }
        return substitute(self.nodes, {index: now, **recorded}, self.invariants), (start, stop)

    def _position(self, node: Node, iteration: Node, entry: Node) -> Node:
        return ops.linear([(iteration, _width(node)), (entry, 1)], -self.index.low * _width(node))

    def _written(self, tape: Node, node: Node) -> Node:
        if node.kind is not ARRAY:
            return loops.store(tape, self._position(node, self.index, const(0)), node)
        k = fresh_index(0, _width(node) - 1)
        return loops.over(k, tape, lambda a: loops.store(a, self._position(node, self.index, k), loops.load(node, k)))

    def _read(self, tape: Node, node: Node, iteration: Node) -> Node:
        if node.kind is ARRAY:
            return loops.tabulate(_width(node), lambda k: loops.load(tape, self._position(node, iteration, k)))
        value = loops.load(tape, self._position(node, iteration, const(0)))
        value = value if node.varying else ops.uniform(value)
        return ops.truth(value) if node.kind is BOOL else value


def _width(node: Node) -> int:
    return loops.size_of(node) if node.kind is ARRAY else 1
