"""A Jacobian by forward mode: all columns side by side if that is little code, else a few at a time in a loop."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ..ir import loops, ops
from ..ir.nodes import Node, const, fresh_index
from ..ir.operations import ARRAY, Op
from .chain_rule import zero_like
from .forward import Forward, Tangents

MOST_TANGENTS = 1500
"""The most tangents that are written out. Each takes about two statements."""
MOST_ENTRIES = 40_000
"""The most numbers that written-out tangents keep in arrays. A loop takes half, since it also stores its result."""
MOST_UNROLLED = 64
"""The most columns that are written out."""
WIDEST_CHUNK = 4
"""The most columns in one turn of the loop, which computes the values of the inner loops again."""
MOST_SHARED_TURNS = 31
"""A team shares the turns of that loop if each runs a solver, and if they are too few to be divided among groups."""


class Rows(NamedTuple):
    """Numbers to differentiate: one, or one for each value of an index that starts at 0."""

    node: Node
    counter: Node | None = None

    @property
    def length(self) -> int:
        return self.counter.high + 1 if self.counter else 1

    @staticmethod
    def of(node: Node) -> "Rows":
        """A number, or the entries of an array."""
        if node.kind is not ARRAY:
            return Rows(node)
        index = fresh_index(0, loops.size_of(node) - 1)
        return Rows(loops.load(node, index), index)

    def values(self) -> Node:
        """The number, or an array of them."""
        if not self.counter:
            return self.node
        return self.each(loops.fill(self.length), lambda array, row: loops.store(array, row, self.node))

    def each(self, array: Node, write: Callable[[Node, Node], Node]) -> Node:
        """`array` after `write(array, row)` for each row's number."""
        index = self.counter
        return loops.over(index, array, lambda so_far: write(so_far, index)) if index else write(array, const(0))


class Variables:
    """What is differentiated by, laid end to end: the `dim` entries of the point, then numbers and arrays."""

    def __init__(self, dim: int = 0, nodes: Sequence[Node] = (), is_constant: Callable[[Node], bool] | None = None):
        """`is_constant` may tell nodes that do not depend on the variables, so that their inputs are left alone."""
        self.dim = self.count = dim
        self.is_constant = is_constant
        self.offsets: dict[Node, int] = {}
        for node in nodes:
            self.offsets[node] = self.count
            self.count += loops.size_of(node) if node.kind is ARRAY else 1

    def forward(self, roots: Sequence[Node], columns: Sequence[Node]) -> Forward:
        """Forward mode whose k-th direction is the variable with the number `columns[k]`."""

        def seeds(node: Node) -> Tangents | None:
            if node in self.offsets:
                return {k: _unit(node, ops.sub(column, const(self.offsets[node]))) for k, column in enumerate(columns)}
            if self.is_constant and self.is_constant(node):
                return {}
            if node.op is Op.X and self.dim:
                return {k: ops.real(ops.compare(Op.EQ, node.args[0], column)) for k, column in enumerate(columns)}
            return None

        return Forward(roots, seeds)


def _unit(like: Node, position: Node) -> Node:
    """Zeros, with a 1 at a position if there is such a one."""
    if like.kind is not ARRAY:
        return ops.real(ops.compare(Op.EQ, position, const(0)))
    inside = ops.clamp(position, 0, loops.size_of(like) - 1)
    one = ops.real(ops.compare(Op.EQ, position, inside))
    return zero_like(like) if one is const(0.0) else loops.store(zero_like(like), inside, one)


def unrolled(roots: Sequence[Node], variables: Variables, budget: int = MOST_TANGENTS) -> list[list[Node]] | None:
    """For each root, its derivative by each variable. None if that takes more tangents than the budget."""
    if variables.count > MOST_UNROLLED:
        return None
    forward = variables.forward(roots, [const(k) for k in range(variables.count)])
    if (forward.size > budget or forward.entries > MOST_ENTRIES) and variables.count > 1:
        return None
    pairs = zip(roots, forward.tangents(), strict=True)
    return [[tangents.get(k) or zero_like(root) for k in range(variables.count)] for root, tangents in pairs]


def in_a_loop(blocks: Sequence[Rows], variables: Variables) -> Node:
    """The Jacobian as an array, row by row. Its code does not grow with the number of variables."""
    count, roots = variables.count, [rows.node for rows in blocks]
    one_column = variables.forward(roots, [fresh_index(0, count - 1)])
    repeats = any(node.op in (Op.CARRY, Op.REDUCE) for node in one_column.active) or any(r.counter for r in blocks)
    room = min(MOST_TANGENTS // max(one_column.size, 1), MOST_ENTRIES // 2 // max(one_column.entries, 1))
    widest = min(max(room, 1), WIDEST_CHUNK) if repeats else 1
    turn = fresh_index(0, math.ceil(count / widest) - 1)
    width = math.ceil(count / (turn.high + 1))
    first = ops.clamp(ops.mul(turn, const(width)), 0, count - width)  # the last chunk may overlap the one before
    columns = [ops.add(first, const(k)) for k in range(width)]
    tangents = variables.forward(roots, columns).tangents()
    solves = any(node.op is Op.RESULT and node.args[0].attr.active for node in one_column.active)
    is_shared = solves and 0 < turn.high < MOST_SHARED_TURNS

    def write_entry(array: Node, position: Node, column: Node, entry: Node) -> Node:
        if not is_shared:
            return loops.store(array, position, entry)
        is_repeated = ops.compare(Op.LT, column, ops.mul(turn, const(width)))
        return loops.add_at(array, position, ops.select(is_repeated, const(0.0), entry))

    def write_chunk(matrix: Node) -> Node:
        start = 0
        for rows, known in zip(blocks, tangents, strict=True):

            def write(array: Node, row: Node, known: Tangents = known, start: int = start) -> Node:
                for k, column in enumerate(columns):
                    position = ops.linear([(row, count), (column, 1)], start)
                    array = write_entry(array, position, column, known.get(k, const(0.0)))
                return array

            matrix = rows.each(matrix, write)
            start += rows.length * count
        return matrix

    size = sum(rows.length for rows in blocks) * count
    if not is_shared:
        return loops.over(turn, loops.fill(size), write_chunk)
    matrix = loops.carry_in(turn, loops.fill(size, const(0.0)))
    return loops.accumulate(turn, [(matrix, write_chunk(matrix))])[0]
