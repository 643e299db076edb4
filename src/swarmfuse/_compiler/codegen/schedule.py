"""Decide what each block of code computes, and in which order."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Sequence

from ..ir.nodes import Node, reachable
from ..ir.operations import ARRAY, Op
from ..ir.scopes import Scopes

Step = tuple[Node, ...]
"""One node, reductions that share one loop, or loops that run as one."""


class Scheduler(Scopes):
    """Orders the live part of a graph."""

    def __init__(self, outputs: Sequence[Node]) -> None:
        super().__init__(set(reachable(outputs)))

    def step_needs(self, step: Step) -> list[Node]:
        """What a step reads, once for each use."""
        if step[0].op is Op.LOOP and len(step) > 1:
            return self.loop_needs(*step)
        return [arg for node in step for arg in self.needs(node)]

    def block(self, index: Node | None, roots: Sequence[Node]) -> tuple[list[Step], Counter[Node]]:
        """The steps of a loop's body (of the function, for None), and the number of uses of each array it owns."""
        nodes = self.body(index, roots)
        steps = self.order(self._fuse_reductions(self.order(self._fuse_loops(nodes))))
        uses = Counter(arg for step in steps for arg in self.step_needs(step) if arg.kind == ARRAY)
        uses.update(root for root in roots if root.kind == ARRAY)
        return steps, Counter({node: uses[node] for node in nodes if node.kind == ARRAY})

    def _fuse_loops(self, nodes: list[Node]) -> list[Step]:
        """A loop runs as one with its extensions, unless one of them needs a result of the other."""
        inside = set(nodes)
        step_of = {node: (node,) for node in nodes}
        latest: dict[object, Node] = {}

        def before(step: Step) -> set[Node]:
            return set(reachable(step, lambda node: [*step_of[node], *self.needs(node)] if node in inside else ()))

        for node in (node for node in nodes if node.op is Op.LOOP):
            key = node.attr.family, node.args, node.attr.active
            if (earlier := latest.get(key)) and earlier not in before((node,)) and node not in before((earlier,)):
                fused = (*step_of[earlier], node)
                step_of.update(dict.fromkeys(fused, fused))  # type: ignore[arg-type]
            latest[key] = node
        return list(dict.fromkeys(step_of.values()))

    def _fuse_reductions(self, steps: list[Step]) -> list[Step]:
        """Reductions over one index, with equally many reductions before them, cannot depend on each other."""
        stage: dict[Node, int] = {}
        groups: dict[object, list[Node]] = defaultdict(list)
        for step in steps:
            node, reduces = step[0], step[0].op is Op.REDUCE
            reached = max((stage.get(arg, 0) for member in step for arg in self.needs(member)), default=0) + reduces
            stage.update(dict.fromkeys(step, reached))
            groups[(node.args[0], reached) if reduces else node].extend(step)
        return [tuple(group) for group in groups.values()]

    def order(self, steps: list[Step]) -> list[Step]:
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
            writes = node.op is Op.STORE or (
                node.op is Op.LOOP and any(c.kind == ARRAY for c in self.carries(*steps[k]))
            )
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
