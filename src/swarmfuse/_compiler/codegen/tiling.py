"""Register tiling of matrix products: a loop over the entries of a product computes several in each iteration.

The scheduler then fuses their sums into one inner loop, which loads the operand that they share only once. Each sum
keeps its terms and their order. A loop over data can likewise compute several terms at once, one in each SIMD lane.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from ..ir import ops
from ..ir.nodes import Node, Table, reachable
from ..ir.operations import INT, REAL, Op
from ..ir.rewrite import substitute
from ..ir.scopes import Scopes

TILE = 4
MOST_SUMS = 8
"""The running sums of a tile, which must fit in registers."""
LEAST_TERMS = 16
MOST_NODES = 120
"""In the body of a loop, which is printed again for each entry of a tile."""
LARGEST_TRANSPOSED = 1 << 20
"""Entries of a matrix, whose transposed copy is kept beside the original."""
_NEED_COMMON_INDEX = (Op.LOOP, Op.CALL, Op.STORE, Op.UNIFORM, Op.BIT, Op.POPCOUNT)


@dataclass(frozen=True)
class Tile:
    """Consecutive iterations of a loop, as one."""

    indices: list[Node]
    roots: list[list[Node]]
    """What each of them computes."""
    shared: set[Node]
    """The lane values that serve the sums of them all."""

    @property
    def size(self) -> int:
        return len(self.indices)


def tile_of(scopes: Scopes, index: Node, roots: Sequence[Node], carries: Sequence[Node] = ()) -> Tile | None:
    """The tile of a loop that has a matrix product. `roots` are its terms, or the next values of its `carries`."""
    body = _inside(index, roots)
    sums = [node for node in body if node.op is Op.REDUCE]
    if sum(node.args[0].high + 1 for node in sums) < LEAST_TERMS or not all(
        _matrix_entry(node, index) for node in sums
    ):
        return None
    size = min(TILE, MOST_SUMS // len(sums), index.high + 1)
    if size < 2 or len(body) > MOST_NODES or any(node.op in (Op.LOOP, Op.CALL) for node in body):
        return None
    if any(node.op is Op.CARRY for node in _inside(index, sums)):  # each entry needs the last, as in a triangular solve
        return None
    factors = {factor for node in sums for factor in node.args[1].args if not factor.free & index.free}
    shared = {factor for factor in factors if factor.varying and factor.kind is REAL}
    tile = Tile([_twin(index) for _ in range(size)], [], shared)
    for twin in tile.indices:
        handed_on = dict(zip(carries, tile.roots[-1], strict=False)) if tile.roots else {}
        tile.roots.append(substitute(roots, {**handed_on, index: twin}, _fixed(index, roots)))
    return tile if _has_invariants(scopes, index, roots, tile) else None


def lanes_of(scopes: Scopes, index: Node, terms: Sequence[Node]) -> Tile | None:
    """The terms of some reductions with another index in each SIMD lane, unless they need a common one."""
    if any(node.op in _NEED_COMMON_INDEX for node in _inside(index, terms)):
        return None
    twin = _twin(index)
    twin.varying = True
    tile = Tile([twin], [substitute(terms, {index: twin}, _fixed(index, terms))], set())
    return tile if _has_invariants(scopes, index, terms, tile) else None


def _has_invariants(scopes: Scopes, index: Node, roots: Sequence[Node], tile: Tile) -> bool:
    """Whether what the copies read from outside the loop is computed for the originals."""
    known = set(scopes.invariants(index, roots))
    needed = scopes.invariants(index, [root for roots in tile.roots for root in roots])
    return all(node in known or node.constant for node in needed)


def transposes(scopes: Scopes, index: Node, terms: Sequence[Node]) -> dict[Table, Table]:
    """A transposed copy of each constant matrix whose rows a team shares. In that its members read side by side."""
    entries = (_matrix_entry(node, index) for node in scopes.body(index, terms) if node.op is Op.REDUCE)
    strides = {e.attr: ops.terms_of(e.args[0])[0].get(index, 0) for e in entries if e and e.op is Op.DATA}
    rows = index.high + 1
    return {
        table: Table(table.values.reshape(rows, columns).T.ravel())
        for table, columns in strides.items()
        if columns >= LEAST_TERMS and rows * columns == table.values.size <= LARGEST_TRANSPOSED
    }


def _matrix_entry(total: Node, index: Node) -> Node | None:
    """If a reduction is an entry of a matrix product, the load that varies with `index`. The other factor does not."""
    k, term = total.args
    if total.attr != "sum" or term.op is not Op.MUL or not all(factor.free & k.free for factor in term.args):
        return None
    own = [factor for factor in term.args if factor.free & index.free]
    return own[0] if len(own) == 1 and own[0].op in (Op.DATA, Op.ROW, Op.X, Op.LOAD) else None


def _inside(index: Node, roots: Sequence[Node]) -> list[Node]:
    """All that one iteration computes, with the terms of its reductions."""
    reached = reachable(roots, lambda node: node.args if node.free & index.free else ())
    return [node for node in reached if node.free & index.free]


def _fixed(index: Node, roots: Sequence[Node]) -> set[Node]:
    """Where copying an iteration stops. An earlier loop may have had the same index."""
    inside = _inside(index, roots)
    carries = {node for node in inside if node.op is Op.CARRY}
    return carries | ({*roots, *(arg for node in inside for arg in node.args)} - set(inside))


def _twin(index: Node) -> Node:
    """Another index of the same loop."""
    twin = Node(Op.INDEX, INT, (), index.attr)
    twin.free, twin.low, twin.high = index.free, index.low, index.high
    return twin
