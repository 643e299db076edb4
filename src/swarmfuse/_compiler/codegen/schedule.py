"""Decide what each block of code computes, and in which order."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from ..ir.nodes import ARRAY, Node, reachable

Step = tuple[Node, ...]
"""One node, or reductions that share one loop."""


def _plain(nodes: Iterable[Node]) -> list[Node]:
    """A "fill" is no step of its own: whoever needs the array fills it."""
    return [arg for node in nodes for arg in (node.args if node.op == "fill" else (node,))]


class Scheduler:
    """Orders the live part of a graph."""

    def __init__(self, outputs: Sequence[Node]) -> None:
        self.live = set(reachable(outputs))
        self._needs: dict[Node, list[Node]] = {}

    def carries(self, loop: Node) -> list[Node]:
        return [node for node in loop.attr.carries if node in self.live]

    def needs(self, node: Node) -> list[Node]:
        """What must be computed before a node. For a loop, that includes the invariants of its body."""
        if node not in self._needs:
            if node.op == "reduce":
                needs = self._invariants(node.args[0], [node.args[1]])
            elif node.op == "loop":
                carries = self.carries(node)
                needs = _plain([*node.args, *(c.attr.init for c in carries)])
                needs += self._invariants(node.attr.index, [c.attr.next for c in carries])
            else:
                needs = _plain(node.args)
            self._needs[node] = needs
        return self._needs[node]

    def _body(self, bit: int, roots: Iterable[Node]) -> list[Node]:
        return reachable(_plain(roots), lambda node: self.needs(node) if not bit or node.free & bit else ())

    def _invariants(self, index: Node, roots: Iterable[Node]) -> list[Node]:
        return [node for node in self._body(index.free, roots) if not node.free & index.free]

    def block(self, index: Node | None, roots: Sequence[Node]) -> tuple[list[Step], Counter[Node]]:
        """The steps of a loop's body (of the function, for None), and the number of uses of each array it owns."""
        bit = index.free if index else 0
        nodes = [node for node in self._body(bit, roots) if not bit or node.free & bit]
        uses = Counter(arg for node in nodes for arg in self.needs(node) if arg.kind == ARRAY)
        uses.update(root for root in roots if root.kind == ARRAY)
        owned = Counter({node: uses[node] for node in nodes if node.kind == ARRAY})
        return self._order(self._fuse(self._order([(node,) for node in nodes]))), owned

    def _fuse(self, steps: list[Step]) -> list[Step]:
        """Reductions over one index, with equally many reductions before them, cannot depend on each other."""
        stage: dict[Node, int] = {}
        groups: dict[object, list[Node]] = defaultdict(list)
        for (node,) in steps:
            stage[node] = max((stage.get(arg, 0) for arg in self.needs(node)), default=0) + (node.op == "reduce")
            groups[(node.args[0], stage[node]) if node.op == "reduce" else node].append(node)
        return [tuple(group) for group in groups.values()]

    def _order(self, steps: list[Step]) -> list[Step]:
        """Oldest first, but steps that overwrite an array wait for its readers, which saves a copy."""
        number = {node: k for k, step in enumerate(steps) for node in step}
        users: dict[int, list[int]] = defaultdict(list)
        waiting = []
        for k, step in enumerate(steps):
            before = {number[arg] for node in step for arg in self.needs(node) if arg in number}
            waiting.append(len(before))
            for earlier in before:
                users[earlier].append(k)

        def priority(k: int) -> tuple[bool, int, int]:
            node = steps[k][0]
            writes = node.op == "store" or (node.op == "loop" and any(c.kind == ARRAY for c in self.carries(node)))
            return writes, node.serial, k

        ready = sorted(priority(k) for k, count in enumerate(waiting) if not count)
        ordered = []
        while ready:
            k = heapq.heappop(ready)[2]
            ordered.append(steps[k])
            for user in users[k]:
                waiting[user] -= 1
                if not waiting[user]:
                    heapq.heappush(ready, priority(user))
        assert len(ordered) == len(steps), "the graph has a cycle"
        return ordered
