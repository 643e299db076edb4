"""The loss of a fit, its gradient and its Gauss-Newton matrix, from one loop over the data points."""

import math
from collections.abc import Callable, Iterator, Sequence

from ..._problem.outputs import Part
from ..ir import loops, ops
from ..ir.nodes import Node, const, counter, fresh_index, reachable
from ..ir.operations import ARRAY, Op
from ..ir.rewrite import substitute
from ..ir.scopes import Scopes
from . import columns, jacobians, pointwise, reverse
from .chain_rule import smooth_inputs
from .columns import Rows, Variables

MOST_SUMMED_SINGLY = 20
"""Up to this many parameters, each entry of the matrix is a sum of its own."""
LARGEST_JACOBIAN = 24_000
"""The most entries of the Jacobian that are kept at once."""
NEGLIGIBLE = 1e-150
"""A smaller entry counts as zero, since its products would be subnormal, and those are slow."""

Row = Callable[[Node], Node]
"""The derivative of the model at one data point, by the parameter with this number."""


def sums(terms_at: Callable[[Node], list[Node]], count: int, dim: int) -> dict[Part, list[Node]]:
    """Sum over `count` data points. Of the matrix, only the lower triangle is made.

    `terms_at(index)` gives the model's value, the loss, the loss's first and second derivatives with respect to the
    model's value, and then any further terms to sum.
    """
    with counter(0, count - 1) as index:
        terms = terms_at(index)
    outputs = jacobians.cheapest(_candidates(index, terms, dim), [loops.reduction("sum", index, terms[1])])
    gradient_at = len(terms) - 3
    matrix_at = gradient_at + (dim if dim <= MOST_SUMMED_SINGLY else 1)
    return {
        "value": outputs[:1],
        "sums": outputs[1:gradient_at],
        "gradient": outputs[gradient_at:matrix_at],
        "gauss_newton": outputs[matrix_at:],
    }


def _candidates(index: Node, terms: list[Node], dim: int) -> Iterator[list[Node]]:
    """The outputs, with the Jacobian made in each way that may be the best."""
    if written_out := columns.unrolled(terms[:1], Variables(dim)):
        row = written_out[0]
        stored = _entries(loops.array_of(row))
        yield _summed(index, terms, lambda k: row[k.attr] if k.constant else stored(k), dim)
        if dim <= MOST_SUMMED_SINGLY:
            return
    else:
        yield _by_columns(index, terms, dim)
    if not any(node.op is Op.RESULT and node.args[0].attr.active for node in reachable(terms[:1], smooth_inputs)):
        index, terms = jacobians.on_fresh_index(index, terms)
        terms = pointwise.inlined(terms, index)
        yield _summed(index, terms, _entries(reverse.gradient(terms[0], dim)), dim)


def _by_columns(index: Node, terms: list[Node], dim: int) -> list[Node]:
    """Store the Jacobian, column by column. If it is too large, do that for one block of the data at a time."""
    count = index.high + 1
    block = fresh_index(0, math.ceil(count / max(LARGEST_JACOBIAN // dim, 1)) - 1)
    if block.high:
        i = fresh_index(0, math.ceil(count / (block.high + 1)) - 1)
        position = ops.linear([(block, i.high + 1), (i, 1)])
        moved = substitute(terms, {index: ops.clamp(position, 0, count - 1)}, set(Scopes().invariants(index, terms)))
        inside = ops.compare(Op.LT, position, const(count))
        index, terms = i, [moved[0], *(ops.select(inside, term, const(0.0)) for term in moved[1:])]
    matrix = columns.in_a_loop([Rows(terms[0], index)], Variables(dim))
    outputs = _summed(index, terms, lambda k: loops.load(matrix, ops.linear([(index, dim), (k, 1)])), dim)
    return loops.accumulate(block, [_total(block, node) for node in outputs]) if block.high else outputs


def _entries(array: Node) -> Row:
    return lambda k: loops.load(array, k)


def _total(index: Node, term: Node) -> tuple[Node, Node]:
    """A carry that adds up a number or an array, and its next value."""
    if term.kind is not ARRAY:
        total = loops.carry_in(index, const(0.0))
        return total, ops.add(total, term)
    total, k = (
        loops.carry_in(index, loops.fill(loops.size_of(term), const(0.0))),
        fresh_index(0, loops.size_of(term) - 1),
    )
    return total, loops.over(k, total, lambda array: loops.add_at(array, k, loops.load(term, k)))


def _summed(index: Node, terms: Sequence[Node], row: Row, dim: int) -> list[Node]:
    """The loss, the further sums, the gradient and the matrix. The last two are arrays if there are many parameters."""
    _, loss, d_loss, d2_loss, *further = terms
    contributes = ops.logical_or(ops.truth(d2_loss), ops.truth(d_loss))
    zero = const(0.0)

    def entry(k: Node) -> Node:
        return ops.select(contributes, row(k), zero)

    def product(a: Node, b: Node) -> Node:
        return zero if zero in (a, b) else ops.mul(a, b)

    if dim <= MOST_SUMMED_SINGLY:
        entries = [entry(const(k)) for k in range(dim)]
        gradient = [product(d_loss, each) for each in entries]
        matrix = [product(product(d2_loss, entries[j]), entries[k]) for j in range(dim) for k in range(j + 1)]
        return [loops.reduction("sum", index, term) for term in (loss, *further, *gradient, *matrix)]

    def significant(k: Node) -> Node:
        tiny = ops.compare(Op.LT, ops.call(Op.ABS, entry(k)), const(NEGLIGIBLE))
        return ops.select(tiny, zero, entry(k))

    stored = _entries(loops.tabulate(dim, significant))
    j, k = fresh_index(0, dim - 1), fresh_index(0, dim - 1)
    row_length = ops.add(j, const(1))
    place = ops.add(ops.split(ops.mul(j, row_length), 2)[0], k)
    weight = product(d2_loss, stored(j))

    def add_row(triangle: Node) -> Node:
        """A peak far from this data point adds nothing, so its rows are skipped."""
        array, needed = loops.carry_in(k, triangle), loops.carry_in(k, ops.truth(weight))
        step = array, loops.add_at(array, place, ops.scale(weight, stored(k)))
        return loops.close(k, [step], (const(0), row_length), (needed, const(True)), masked=True)[0]

    vector, triangle = (loops.carry_in(index, loops.fill(size, zero)) for size in (dim, dim * (dim + 1) // 2))
    steps = [_total(index, each) for each in (loss, *further)]
    steps.append((vector, loops.over(j, vector, lambda array: loops.add_at(array, j, product(d_loss, stored(j))))))
    steps.append((triangle, loops.over(j, triangle, add_row)))
    return loops.accumulate(index, steps)
