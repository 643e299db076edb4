"""Decide what each block of code computes, in which order, and what it may skip."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ..ir.functions import extended_call
from ..ir.nodes import Node, reachable
from ..ir.operations import ARRAY, Op
from ..ir.scopes import Scopes
from . import branches
from .branches import Guard, Step


@dataclass
class Block:
    """The body of a loop or of a function."""

    steps: list[Step]
    guards: dict[Step, Guard]
    uses: Counter[Node]
    """How often each array that it owns is read."""


class Scheduler(Scopes):
    """Orders the live part of a graph."""

    def __init__(self, outputs: Sequence[Node]) -> None:
        super().__init__(set(reachable(outputs)))

    def step_needs(self, step: Step) -> list[Node]:
        """What a step reads, once for each use."""
        if step[0].op is Op.LOOP and len(step) > 1:
            return self.loop_needs(*step)
        return [arg for node in step for arg in self.needs(node)]

    def block(self, index: Node | None, roots: Sequence[Node], active: Node | None = None) -> Block:
        """The body of the loop over `index`, which runs while a lane is `active`; of the function, for None."""
        nodes = self.body(index, roots)
        steps = self.order(self._fuse_reductions(self.order(self._fuse_extensions(nodes))))
        guards = branches.guards(steps, roots, self.step_needs, lambda step: max(map(self.cost, step)), active)
        uses = Counter(arg for step in steps for arg in self.step_needs(step) if arg.kind == ARRAY)
        uses.update(root for root in roots if root.kind == ARRAY)
        owned = Counter({node: uses[node] for node in nodes if node.kind == ARRAY and node.op is not Op.PARAMETER})
        return Block(self.order(steps, guards) if guards else steps, guards, owned)

    def _fuse_extensions(self, nodes: list[Node]) -> list[Step]:
        """A loop or a call runs as one with its extension, unless one of them needs a result of the other."""
        step_of: dict[Node, Step] = {node: (node,) for node in nodes}
        latest: dict[object, Node] = {}

        def before(node: Node) -> list[Node]:
            return reachable([node], lambda each: [*step_of[each], *self.needs(each)] if each in step_of else ())

        for node in nodes:
            earlier = None
            if node.op is Op.LOOP:
                key = node.attr.family, node.args, node.attr.active
                earlier, latest[key] = latest.get(key), node
            elif node.op is Op.CALL and (base := extended_call(node)) in step_of and step_of[base][-1] is base:
                earlier = base
            if earlier and earlier not in before(node) and node not in before(earlier):
                fused = (*step_of[earlier], node)
                step_of.update(dict.fromkeys(fused, fused))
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

    def order(self, steps: list[Step], guards: Mapping[Step, Guard] | None = None) -> list[Step]:
        """Oldest first, but steps that overwrite an array wait for its readers, which saves a copy.

        Steps with one guard wait for all else that is ready, and then stay together.
        """
        guard_of = [guards.get(step, ()) if guards else () for step in steps]
        number = {node: k for k, step in enumerate(steps) for node in step}
        users: dict[int, list[int]] = defaultdict(list)
        waiting = []
        for k, step in enumerate(steps):
            needs = [*(arg for node in step for arg in self.needs(node)), *(test for test, _ in guard_of[k])]
            before = {number[arg] for arg in needs if arg in number}
            waiting.append(len(before))
            for earlier in before:
                users[earlier].append(k)

        ready: dict[Guard, list[tuple[bool, int, int]]] = {}

        def release(k: int) -> None:
            node = steps[k][0]
            carries = self.carries(*steps[k]) if node.op is Op.LOOP else []
            writes = node.op is Op.STORE or any(carry.kind == ARRAY for carry in carries)
            heapq.heappush(ready.setdefault(guard_of[k], []), (writes, node.serial, k))

        for k in (k for k, count in enumerate(waiting) if not count):
            release(k)
        ordered, guard = list[Step](), Guard()
        while ready:
            guard = min(ready, key=lambda each: (ready[each][0][0], each != guard, len(each), ready[each][0][1]))
            k = heapq.heappop(ready[guard])[2]
            ordered.append(steps[k])
            for user in users[k]:
                waiting[user] -= 1
                if not waiting[user]:
                    release(user)
            if not ready[guard]:
                del ready[guard]
        assert len(ordered) == len(steps), "the graph has a cycle"
        return ordered
