"""Derivatives by the variables of the point, in whichever mode is cheapest."""

from collections.abc import Iterable, Iterator, Sequence

from ..ir import loops, ops
from ..ir.nodes import Node, fresh_index, reachable
from ..ir.operations import Op
from ..ir.rewrite import substitute
from ..ir.scopes import Scopes, cost_of
from ..program import Unsupported
from . import columns, reverse
from .chain_rule import smooth_inputs
from .columns import Rows, Variables

MOST_NODES = 6000
"""A larger graph is taken only if there is no smaller one, since it may not fit in a kernel."""
GOOD_ENOUGH = 3
"""Derivatives that cost no more than this many evaluations end the search for a cheaper way."""


def cheapest(candidates: Iterable[list[Node]], values: Sequence[Node]) -> list[Node]:
    """The candidate that costs least to compute together with the values."""
    enough, ranked = GOOD_ENOUGH * cost_of(values), []
    for nodes in candidates:
        both = [*values, *nodes]
        ranked.append(((max(len(reachable(both)), MOST_NODES), cost_of(both)), nodes))
        if ranked[-1][0] <= (MOST_NODES, enough):
            break
    return min(ranked, key=lambda pair: pair[0])[1]


def gradient(value: Node, dim: int) -> list[Node]:
    """The gradient of the objective, as numbers or an array of them."""
    reads = [any(node.op is Op.X for node in reachable([value], *how)) for how in ((), (smooth_inputs,))]
    if reads == [True, False]:
        raise Unsupported("it changes only in steps, so it has no gradient", "Use a method that needs none")
    return jacobian([Rows(value)], dim)


def jacobian(blocks: Sequence[Rows], dim: int) -> list[Node]:
    """The gradient of each row in turn, as numbers or arrays of them."""
    variables, roots = Variables(dim), [rows.node for rows in blocks]

    def candidates() -> Iterator[list[Node]]:
        written_out = None if any(rows.counter for rows in blocks) else columns.unrolled(roots, variables)
        if written_out:
            yield [entry for row in written_out for entry in row]
        if sum(len(reachable([root], smooth_inputs)) for root in roots) <= MOST_NODES or len(roots) == 1:
            yield [_by_rows(rows, dim) for rows in blocks]
        if not written_out:
            yield [columns.in_a_loop(blocks, variables)]

    return cheapest(candidates(), [rows.values() for rows in blocks])


def on_fresh_index(index: Node, nodes: Sequence[Node]) -> tuple[Node, list[Node]]:
    """The body of a loop, moved to an index that no loop outside the body has. Reverse mode needs that."""
    fresh = fresh_index(index.low, index.high)
    return fresh, substitute(nodes, {index: fresh}, set(Scopes().invariants(index, nodes)))


def _by_rows(rows: Rows, dim: int) -> Node:
    if not rows.counter:
        return reverse.gradient(rows.node, dim)
    i, (node,) = on_fresh_index(rows.counter, [rows.node])
    row, k = reverse.gradient(node, dim), fresh_index(0, dim - 1)

    def write(matrix: Node) -> Node:
        return loops.store(matrix, ops.linear([(i, dim), (k, 1)]), loops.load(row, k))

    return loops.over(i, loops.fill(rows.length * dim), lambda matrix: loops.over(k, matrix, write))
