"""Forward mode. Tangents are new nodes beside the old, and a loop that has some is copied with more carries."""

from collections import defaultdict
from collections.abc import Callable, Sequence

from ..ir import functions, loops, ops
from ..ir.functions import Function
from ..ir.nodes import Node, const, reachable
from ..ir.operations import Op
from . import error_control
from .chain_rule import is_zero, partials, product, smooth_inputs, zero_like

Tangents = dict[int, Node]
"""The derivative along each direction; a missing one is structurally zero."""
Seeds = Callable[[Node], Tangents | None]
"""The given tangents of a node, or None if they follow from its arguments."""


class Forward:
    """Finds which nodes need a tangent in which direction. Only `tangents` builds them."""

    def __init__(self, roots: Sequence[Node], seeds: Seeds) -> None:
        self.roots = roots
        self.known: dict[Node, Tangents] = defaultdict(dict)
        self.extensions: dict[Node, Node] = {}
        self.calls: dict[Node, list[Node]] = {}
        self.seeds = seeds
        self.error_marks: dict[Node, list[Node]] = {}  # of each loop
        users = defaultdict(list)

        def follow(node: Node) -> tuple[Node, ...]:
            if (given := seeds(node)) is not None:
                self.known[node] = {k: tangent for k, tangent in given.items() if not is_zero(tangent)}
                return ()
            for arg in smooth_inputs(node):
                users[arg].append(node)
            if node.op is Op.RESULT and node.args[0] not in self.error_marks:
                marks = self.error_marks[node.args[0]] = error_control.marks_of(node.args[0])
                return (*smooth_inputs(node), *(arg for mark in marks for arg in mark.args[1:]))
            return smooth_inputs(node)

        nodes = reachable(roots, follow)
        self.directions: dict[Node, set[int]] = defaultdict(set, {n: set(t) for n, t in self.known.items()})
        stack = list(self.known)
        while stack:
            node = stack.pop()
            for user in users[node]:
                if not self.directions[node] <= self.directions[user]:
                    self.directions[user] |= self.directions[node]
                    stack.append(user)
        self.active = [node for node in nodes if self.directions[node] and node not in self.known]

    @property
    def size(self) -> int:
        """How many tangents it takes."""
        called: dict[Function, set[int]] = defaultdict(set)
        for node in (node for node in self.active if node.op is Op.OUTPUT):
            called[node.args[0].attr] |= self.directions[node]
        inside = sum(function.size * len(directions) for function, directions in called.items())
        return inside + sum(len(self.directions[node]) for node in self.active)

    @property
    def entries(self) -> int:
        """About how many numbers the tangents keep in arrays."""
        arrays = (node for node in self.active if node.op is Op.CARRY and node.attr.init.op in (Op.FILL, Op.STORE))
        return sum(node.attr.size * len(self.directions[node]) for node in arrays)

    def tangents(self) -> list[Tangents]:
        """Those of each root."""
        for node in self.active:
            self.known[node] = self._derive(node, sorted(self.directions[node]))
        found = [self.known[root] for root in self.roots]
        marks = [mark for loop in self.extensions for mark in self.error_marks[loop]]
        if not marks:
            return found
        errors = {mark: error_control.worst_error(mark, self.known) for mark in marks}
        flat = [tangent for each in found for tangent in each.values()]
        copies = iter(error_control.controlled(flat, errors, self.extensions, lambda n: self.seeds(n) is not None))
        return [{k: next(copies) for k in each} for each in found]

    def _of(self, node: Node, k: int) -> Node:
        unwritten = node.op is Op.FILL and not node.args
        return self.known[node].get(k) or (node if unwritten else zero_like(node))

    def _derive(self, node: Node, directions: list[int]) -> Tangents:
        if node.op.row.partials:
            return self._chain_rule(node)
        if node.op is Op.OUTPUT:
            return self._call(node.args[0])[int(node.attr)]
        if node.op is Op.REDUCE and node.attr != "sum":
            return self._reduction(node, directions)
        return {k: self._linear(node, k) for k in directions}

    def _linear(self, node: Node, k: int) -> Node:
        """The tangent of an operation that only moves or adds numbers is the same operation on tangents."""
        op, args = node.op, node.args
        if op is Op.SELECT:
            return ops.select(args[0], self._of(args[1], k), self._of(args[2], k))
        if op is Op.FILL:
            return loops.fill(node.attr, self._of(args[0], k))
        if op is Op.LOAD:
            return loops.load(self._of(args[0], k), args[1])
        if op is Op.STORE:
            return loops.store(self._of(args[0], k), args[1], self._of(args[2], k))
        if op is Op.REDUCE:
            return loops.reduction("sum", args[0], self._of(args[1], k))
        if op is Op.TANGENT_SQUARE:
            return ops.mul(self._of(args[0], k), self._of(args[0], k))
        if op is Op.CARRY:
            return loops.carry(self._of(node.attr.init, k), depth=node.free.bit_length() - 1)
        if op is Op.RESULT:
            return loops.result(self._extended(args[0]), self.known[node.attr][k])
        return self._of(smooth_inputs(node)[0], k)

    def _extended(self, loop: Node) -> Node:
        if loop not in self.extensions:
            carries = loop.attr.carries
            steps = [(tangent, self._of(c.attr.next, k)) for c in carries for k, tangent in self.known[c].items()]
            self.extensions[loop] = loops.extended(loop, steps)
        return self.extensions[loop]

    def _call(self, call: Node) -> list[Tangents]:
        """The tangents of each result, from a call that takes those of the arguments too."""
        given = tuple((j, k) for j, arg in enumerate(call.args) for k in self.known[arg])
        if given not in call.attr.derived:
            call.attr.derived[given] = _with_tangents(call.attr, given)
        function, places = call.attr.derived[given]
        if call not in self.calls:
            self.calls[call] = functions.call(function, [*call.args, *(self.known[call.args[j]][k] for j, k in given)])
        return [{k: self.calls[call][place] for k, place in each.items()} for each in places]

    def _chain_rule(self, node: Node) -> Tangents:
        """A zero tangent stays zero through an infinite partial, and a zero partial flattens an infinite tangent."""
        row, total = node.op.row, Tangents()
        for place, (arg, partial) in enumerate(zip(node.args, partials(node), strict=True)):
            flattens = place in row.flat or (node.op is Op.MUL and arg.op.row.steep)
            for k, tangent in self.known[arg].items():
                total[k] = ops.add(total.get(k, const(0.0)), product(partial, tangent, flattens, row.steep))
        return total

    def _reduction(self, node: Node, directions: list[int]) -> Tangents:
        index, term = node.args
        running = loops.carry_in(index, const(ops.NEUTRAL[node.attr]))
        carries = {k: loops.carry_in(index, const(0.0)) for k in directions}
        if node.attr == "product":
            steps = [(c, ops.add(ops.mul(c, term), ops.mul(running, self._of(term, k)))) for k, c in carries.items()]
            steps.append((running, ops.mul(running, term)))
        else:
            # A term computed twice may round differently, so the winner is found again with its tangent.
            wins = ops.compare(Op.LT, *((term, running) if node.attr == "min" else (running, term)))
            steps = [(c, ops.select(wins, self._of(term, k), c)) for k, c in carries.items()]
            steps.append((running, ops.select(wins, term, running)))
        return dict(zip(directions, loops.close(index, steps), strict=False))


def _with_tangents(function: Function, given: Sequence[tuple[int, int]]) -> tuple[Function, list[dict[int, int]]]:
    """Extend a function by a tangent for each (parameter, direction). Also tells where each result's tangents are."""
    seeds: dict[Node, Tangents] = {node: {} for node in function.parameters}
    parameters, results = list(function.parameters), list(function.results)
    for j, k in given:
        parameters.append(functions.parameter(parameters[j]))
        seeds[parameters[j]][k] = parameters[-1]
    places = []
    for tangents in Forward(function.results, seeds.get).tangents():
        places.append({k: len(results) + n for n, k in enumerate(tangents)})
        results += tangents.values()
    return Function(parameters, results, extends=function), places
