"""Reverse mode: the gradient of one number by the whole point, at a few times the cost of the number.

Each block is swept from its last step to its first. The adjoint of a load is a scatter-add. A sum's body is computed
again beside its adjoint, and any other loop runs backwards over a tape. If that tape would be too long, as for any
`while` loop, the loop alone is differentiated in forward mode by all that it reads.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from ..codegen.schedule import Scheduler
from ..ir import functions, loops, ops
from ..ir.functions import Function
from ..ir.nodes import Loop, Node, const, fresh_index, reachable
from ..ir.operations import ARRAY, Op
from ..ir.rewrite import dependents
from . import columns, error_control
from .chain_rule import is_zero, partials, product, smooth_inputs, zero_like
from .tape import Tape

MOST_TAPED = 30_000
"""The most numbers on all tapes together."""


def gradient(root: Node, dim: int) -> Node:
    """An array of the derivatives of `root`. If it depends on an open loop, that loop's index must be a fresh one."""
    block = _Block(_Reverse([root], lambda node: node.op is Op.X, dim), None, None)
    block.sweep([(root, const(1.0))])
    return block.array(block.whole.point)


class _Reverse:
    """What all blocks share."""

    def __init__(self, roots: Sequence[Node], is_variable: Callable[[Node], bool], dim: int = 0) -> None:
        nodes = reachable(roots, smooth_inputs)
        self.active = dependents(nodes, filter(is_variable, nodes), smooth_inputs)
        steep = [arg for node in nodes if node.op.row.steep for arg in node.args]
        self.unbounded = set(reachable(steep, smooth_inputs))  # their adjoints may be infinite while all is finite
        self.scheduler = Scheduler(roots)
        self.point = Node(Op.FILL, ARRAY, (), dim)  # stands for the array that X reads
        self.dim = dim
        self.tape_room = MOST_TAPED


class _Block:
    """The adjoints in the body of one loop, or in the whole function."""

    def __init__(self, whole: _Reverse, outer: _Block | None, index: Node | None, turn: Node | None = None) -> None:
        """`index` is that of the loop that is differentiated, and `turn` that of the new loop if it differs."""
        self.whole, self.outer, self.index, self.turn = whole, outer, index, turn or index
        self.adjoints: dict[Node, Node] = {}
        self.accumulators: dict[Node, Node] = {}  # for an array from outside the loop, the carry of its adjoint
        self.results: dict[Node, list[tuple[Node, Node]]] = {}  # for a loop or a call, its results with their adjoints

    def is_outside(self, node: Node) -> bool:
        return self.index is not None and not node.free & self.index.free

    def array(self, node: Node) -> Node:
        """The adjoint of an array so far."""
        if node not in self.adjoints:
            if self.outer and self.turn and self.is_outside(node):
                self.accumulators[node] = loops.carry_in(self.turn, self.outer.array(node))
            self.adjoints[node] = self.accumulators.get(node) or zero_like(node)
        return self.adjoints[node]

    def add(self, node: Node, adjoint: Node) -> None:
        if node not in self.whole.active or is_zero(adjoint):
            return
        if node.kind is not ARRAY:
            self.adjoints[node] = ops.add(self.adjoints.get(node, const(0.0)), adjoint)
        elif node.op is Op.FILL:
            k = fresh_index(0, node.attr - 1)
            self.add(node.args[0], loops.reduction("sum", k, loops.load(adjoint, k)))
        elif node in self.adjoints or self.is_outside(node):
            self.add_each(node, lambda k: loops.load(adjoint, k))
        else:
            self.adjoints[node] = adjoint

    def add_each(self, node: Node, entry: Callable[[Node], Node]) -> None:
        k = fresh_index(0, loops.size_of(node) - 1)
        self.adjoints[node] = loops.over(k, self.array(node), lambda array: loops.add_at(array, k, entry(k)))

    def sweep(self, seeds: Sequence[tuple[Node, Node]]) -> None:
        """Pass the adjoints of the block's roots on to all that they depend on."""
        for node, adjoint in seeds:
            self.add(node, adjoint)
        scheduler = self.whole.scheduler
        nodes = scheduler.body(self.index, [node for node, _ in seeds])
        # In this order an array's adjoint is handed on whole before loads add to it, so it stays in place.
        for (node,) in reversed(scheduler.order([(node,) for node in nodes])):
            if node in self.results:
                (self._loop if node.op is Op.LOOP else self._call)(node, self.results[node])
            elif node in self.adjoints and node.op not in (Op.CARRY, Op.PARAMETER):
                self._step(node, self.adjoints[node])

    def _step(self, node: Node, adjoint: Node) -> None:
        op, args, zero = node.op, node.args, const(0.0)
        if op.row.partials:
            for arg, partial in zip(args, partials(node), strict=True):
                self.add(arg, product(adjoint, partial, True, node in self.whole.unbounded))
        elif op is Op.SELECT:
            self.add(args[1], ops.select(args[0], adjoint, zero))
            self.add(args[2], ops.select(args[0], zero, adjoint))
        elif op in (Op.X, Op.LOAD):
            array = args[0] if op is Op.LOAD else self.whole.point
            self.adjoints[array] = loops.add_at(self.array(array), args[-1], adjoint)
        elif op is Op.STORE:
            self.add(args[2], loops.load(adjoint, args[1]))
            self.add(args[0], loops.store(adjoint, args[1], zero))
        elif op is Op.REDUCE:
            self._sum(args[0], args[1], _term_adjoint(node, adjoint))
        elif op in (Op.RESULT, Op.OUTPUT):
            self.results.setdefault(args[0], []).append((node, adjoint))
        else:
            self.add(smooth_inputs(node)[0], adjoint)

    def _outer_numbers(self) -> dict[Node, Node]:
        return {node: each for node, each in self.adjoints.items() if node.kind is not ARRAY and self.is_outside(node)}

    def _sum(self, index: Node, term: Node, adjoint: Node) -> None:
        body = _Block(self.whole, self, index)
        body.sweep([(term, adjoint)])
        if body.accumulators:
            self._take(body, loops.accumulate(index, body._totals()))
        else:
            for node, each in body._outer_numbers().items():
                self.add(node, loops.reduction("sum", index, each))

    def _totals(self) -> list[tuple[Node, Node]]:
        """The carries that add up the adjoints of all that is outside the loop, with their next values."""
        assert self.turn
        steps = [(carry, self.adjoints[node]) for node, carry in self.accumulators.items()]
        for each in self._outer_numbers().values():
            total = loops.carry_in(self.turn, const(0.0))
            steps.append((total, ops.add(total, each)))
        return steps

    def _take(self, body: _Block, totals: Sequence[Node]) -> None:
        """Take over the final values of `body._totals()`."""
        for node, total in zip([*body.accumulators, *body._outer_numbers()], totals, strict=True):
            if node.kind is ARRAY:
                self.adjoints[node] = total
            else:
                self.add(node, total)

    def _call(self, call: Node, results: list[tuple[Node, Node]]) -> None:
        wanted = tuple(j for j, arg in enumerate(call.args) if arg in self.whole.active)
        key = "reverse", wanted, tuple(result.attr for result, _ in results)
        if key not in call.attr.derived:
            call.attr.derived[key] = _adjoint_function(call.attr, *key[1:])
        found = functions.call(call.attr.derived[key], [*call.args, *(adjoint for _, adjoint in results)])
        for j, adjoint in zip(wanted, found, strict=True):
            self.add(call.args[j], adjoint)

    def _loop(self, loop: Node, results: list[tuple[Node, Node]]) -> None:
        index, whole = loop.attr.index, self.whole
        if loop.attr.active and (index.high - index.low >= whole.tape_room or error_control.marks_of(loop)):
            return self._forward_inside(loop, results)
        turn, room = fresh_index(index.low, index.high), whole.tape_room
        finals = {result.attr: adjoint for result, adjoint in results}
        carries = [carry for carry in loop.attr.carries if carry in whole.active]
        adjoints = [loops.carry_in(turn, finals.get(carry) or zero_like(carry)) for carry in carries]
        body = _Block(whole, self, index, turn)
        body.sweep([(carry.attr.next, adjoint) for carry, adjoint in zip(carries, adjoints, strict=True)])
        steps = [(a, body.adjoints.get(c) or zero_like(c)) for c, a in zip(carries, adjoints, strict=True)]
        steps += body._totals()
        tape = Tape(loop, [updated for _, updated in steps])
        if tape.size > whole.tape_room:
            whole.tape_room = room
            return self._forward_inside(loop, results)
        whole.tape_room -= tape.size
        nexts, span = tape.backwards(turn)
        for (carry, _), updated in zip(steps, nexts, strict=True):
            carry.attr.next = updated
        backwards = loops.loop_node(span, Loop(turn, [carry for carry, _ in steps], None))
        ends = [loops.result(backwards, carry) for carry, _ in steps]
        self._take(body, ends[len(carries) :])
        for carry, end in zip(carries, ends, strict=False):
            self.add(carry.attr.init, end)

    def _forward_inside(self, loop: Node, results: list[tuple[Node, Node]]) -> None:
        whole = self.whole
        needs = dict.fromkeys(whole.scheduler.needs(loop))
        read = [node for node in needs if node in whole.active]
        inside = reachable([result for result, _ in results], lambda n: () if n in needs else smooth_inputs(n))
        dim = whole.dim if any(node.op is Op.X and node not in needs for node in inside) else 0
        weighted = const(0.0)
        for result, adjoint in results:
            weighted = ops.add(weighted, _dot(loops.mark(Op.STOP_GRADIENT, adjoint), result))
        variables = columns.Variables(dim, read, needs.__contains__)
        rows = columns.unrolled([weighted], variables)
        found = loops.array_of(rows[0]) if rows else columns.in_a_loop([columns.Rows(weighted)], variables)
        for node, offset in [*([(whole.point, 0)] if dim else []), *variables.offsets.items()]:
            if node.kind is ARRAY:
                self.add_each(node, lambda k, offset=offset: loops.load(found, ops.add(k, const(offset))))  # type: ignore[misc]
            else:
                self.add(node, loops.load(found, const(offset)))


def _adjoint_function(function: Function, wanted: Sequence[int], given: Sequence[int]) -> Function:
    """From the parameters and the adjoints of the `given` results, it gives those of the `wanted` parameters."""
    variables = [function.parameters[j] for j in wanted]
    seeds = [(function.results[k], functions.parameter(function.results[k])) for k in given]
    block = _Block(_Reverse([result for result, _ in seeds], variables.__contains__), None, None)
    block.sweep(seeds)
    adjoints = [block.adjoints.get(node) or zero_like(node) for node in variables]
    return Function([*function.parameters, *(adjoint for _, adjoint in seeds)], adjoints)


def _dot(weights: Node, values: Node) -> Node:
    if values.kind is not ARRAY:
        return ops.scale(weights, values)
    k = fresh_index(0, loops.size_of(values) - 1)
    return ops.bind("sum", k, ops.scale(loops.load(weights, k), loops.load(values, k)))


def _term_adjoint(node: Node, adjoint: Node) -> Node:
    """The adjoint of a reduction's term, at the reduction's index."""
    (index, term), zero = node.args, const(0.0)
    if node.attr == "sum":
        return adjoint
    if node.attr == "product":
        vanishes = ops.compare(Op.EQ, term, zero)
        factor = ops.select(vanishes, const(1.0), term)
        other_zeros = ops.sub(ops.bind("sum", index, ops.real(vanishes)), vanishes)
        others = ops.div(ops.bind("product", index, factor), factor)
        return ops.select(ops.truth(other_zeros), zero, ops.scale(adjoint, others))
    best, place = loops.carry_in(index, const(ops.NEUTRAL[node.attr])), loops.carry_in(index, const(-1.0))
    wins = ops.compare(Op.LT, *((term, best) if node.attr == "min" else (best, term)))
    winner, _ = loops.close(index, [(place, ops.select(wins, index, place)), (best, ops.select(wins, term, best))])
    return ops.select(ops.compare(Op.EQ, index, winner), adjoint, zero)
