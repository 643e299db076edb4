"""Which nodes make up the body of a loop, what the loop needs from outside, and what it all costs."""

from collections.abc import Iterable, Sequence

from .nodes import Node, reachable
from .operations import ARRAY, Op

TYPICAL_ITERATIONS = 30
"""The guessed length of a loop that ends on a condition."""


def trips(loop: Node) -> float:
    """How often a loop's body runs, roughly."""
    most: int = loop.attr.index.high - loop.attr.index.low + 1
    typical: float = loop.attr.typical or TYPICAL_ITERATIONS
    return most if loop.attr.active is None or most <= 20_000 else typical


def plain(nodes: Iterable[Node]) -> list[Node]:
    """A FILL is no step of its own: whoever needs the array fills it."""
    return [arg for node in nodes for arg in (node.args if node.op is Op.FILL else (node,))]


class Scopes:
    """Sees each loop and reduction as one node, which needs the invariants of its body."""

    def __init__(self, live: set[Node] | None = None) -> None:
        """Carries outside `live` are left out."""
        self.live = live
        self._needs: dict[Node, list[Node]] = {}
        self._costs: dict[Node, float] = {}

    def carries(self, *loops: Node) -> list[Node]:
        every = dict.fromkeys(node for loop in loops for node in loop.attr.carries)
        return [node for node in every if self.live is None or node in self.live]

    def needs(self, node: Node) -> list[Node]:
        """What must be computed before a node."""
        if node not in self._needs:
            if node.op is Op.REDUCE:
                self._needs[node] = self.invariants(node.args[0], [node.args[1]])
            else:
                self._needs[node] = self.loop_needs(node) if node.op is Op.LOOP else plain(node.args)
        return self._needs[node]

    def loop_needs(self, *loops: Node) -> list[Node]:
        """The needs of loops that run as one."""
        carries = self.carries(*loops)
        starts = plain([*loops[0].args, *(node.attr.init for node in carries)])
        return starts + self.invariants(loops[0].attr.index, [node.attr.next for node in carries])

    def _reached(self, bit: int, roots: Iterable[Node]) -> list[Node]:
        return reachable(plain(roots), lambda node: self.needs(node) if not bit or node.free & bit else ())

    def body(self, index: Node | None, roots: Iterable[Node]) -> list[Node]:
        """The nodes that the loop over `index` (the whole function, for None) computes for `roots`, oldest first."""
        bit = index.free if index else 0
        return [node for node in self._reached(bit, roots) if not bit or node.free & bit]

    def invariants(self, index: Node, roots: Iterable[Node]) -> list[Node]:
        return [node for node in self._reached(index.free, roots) if not node.free & index.free]

    def cost(self, node: Node) -> float:
        """Rough operations, with those of a loop's body."""
        if node.op is Op.CALL:
            return float(node.attr.cost)
        if node.op not in (Op.REDUCE, Op.LOOP):
            return node.op.row.cost
        if node not in self._costs:
            if node.op is Op.REDUCE:
                self._costs[node] = (node.args[0].high + 1) * (1 + self.total([node.args[1]], node.args[0]))
            else:
                carries = self.carries(node)
                fills = sum(c.attr.size for c in carries if c.kind is ARRAY and c.attr.init.op is Op.FILL)
                self._costs[node] = fills + trips(node) * self.total([c.attr.next for c in carries], node.attr.index)
        return self._costs[node]

    def total(self, roots: Sequence[Node], index: Node | None = None) -> float:
        """The cost of a block. Reductions over one index count as one loop, as the scheduler mostly makes them."""
        terms: dict[Node, list[Node]] = {}
        total = 0.0
        for node in self.body(index, roots):
            if node.op is Op.REDUCE:
                terms.setdefault(node.args[0], []).append(node.args[1])
            else:
                total += self.cost(node)
        return total + sum((i.high + 1) * (len(fused) + self.total(fused, i)) for i, fused in terms.items())


def cost_of(roots: Sequence[Node]) -> float:
    """Rough operations to compute these nodes."""
    return Scopes(set(reachable(roots))).total(roots)
