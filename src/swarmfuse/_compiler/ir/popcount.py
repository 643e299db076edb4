"""Sums over a packed genome, a word at a time."""

import itertools

import numpy as np

from . import ops
from .nodes import GRAPH, Node, Table, const, counter, make, outside, reachable
from .operations import Op


def _substitute(body: list[Node], known: dict[Node, Node]) -> Node | None:
    """The last node of `body` with some nodes replaced, or None if it holds more than arithmetic."""
    for node in body:
        if node in known:
            continue
        if node.op.row.fold is None and node.op not in (Op.LINEAR, Op.DATA, Op.ROW):
            return None
        known[node] = ops.rebuild(node, tuple(known.get(arg, arg) for arg in node.args))
    return known[body[-1]]


def _count(chosen: np.ndarray | None, depth: int) -> Node:
    """How many of the chosen bits (by default all) are set."""
    words = -(-GRAPH.bits // 32)
    with outside(depth), counter(0, words - 1) as k:
        if chosen is None:
            return ops.bind("sum", k, make(Op.POPCOUNT, (k,)))
        padded = np.zeros(32 * words, np.uint8)
        padded[: len(chosen)] = chosen
        table = Table(np.packbits(padded, bitorder="little").view("<i4").astype(np.int64), whole=True)
        return ops.bind("sum", k, make(Op.POPCOUNT, (k, make(Op.INTS, (k,), (table, 0, 0)))))


def _by_popcount(index: Node, body: list[Node], pattern: Node | None) -> Node | None:
    """A term that takes one finite value for each value of the bit, and of a captured 0/1 pattern, is counted."""
    values = {}
    for bit, mark in itertools.product((0.0, 1.0), repeat=2):
        known = {index: index, ops.variable(index): const(bit)} | ({pattern: const(mark)} if pattern else {})
        value = _substitute(body, known)
        if value is None or not value.constant or not np.isfinite(value.attr):
            return None
        values[bit, mark] = value.attr
    depth, total = index.attr[0], const(values[0, 0] * GRAPH.bits)
    gain = values[1, 0] - values[0, 0]
    if gain:
        total = ops.add(total, ops.mul(const(gain), _count(None, depth)))
    if pattern is not None:
        marks = pattern.attr.values[: GRAPH.bits]
        marked = ops.data(Table(np.array([marks.sum()])), const(0))
        total = ops.add(total, ops.mul(const(values[0, 1] - values[0, 0]), marked))
        total = ops.add(total, ops.mul(const(values[1, 1] - values[0, 1] - gain), _count(marks, depth)))
    return total


def _by_words(index: Node, body: list[Node]) -> Node | None:
    """Any other term is summed over the bits of each word in turn."""

    def word_sum(k: Node, width: int) -> Node | None:
        with counter(0, width - 1) as b:
            known = {index: ops.linear([(k, 32), (b, 1)]), ops.variable(index): make(Op.BIT, (k, b))}
            term = _substitute(body, known)
        return term and ops.bind("sum", b, term)

    full, rest = divmod(GRAPH.bits, 32)
    with outside(index.attr[0]):
        with counter(0, full - 1) as k:
            inner = word_sum(k, 32)
        tail = word_sum(const(full), rest) if rest else const(0.0)
    return ops.add(ops.bind("sum", k, inner), tail) if inner and tail else None


def packed_sum(index: Node, term: Node) -> Node | None:
    """The sum of `term` over all bits, or None if it has no faster form."""
    body = reachable([term], lambda node: [arg for arg in node.args if arg.free & index.free])
    if ops.variable(index) not in body:
        return None
    tables = [node for node in body if node.op is Op.DATA and node.args[0] is index]
    pattern = tables[0] if len(tables) == 1 and np.isin(tables[0].attr.values, (0, 1)).all() else None
    return _by_popcount(index, body, pattern) or (_by_words(index, body) if GRAPH.bits >= 64 else None)
