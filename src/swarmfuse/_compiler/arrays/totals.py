"""The sum, product, minimum or maximum of the numbers over a shape, in the type that NumPy gives it."""

from __future__ import annotations

import math
from collections.abc import Callable

from ..ir import integers, longs, ops, ranges
from ..ir.nodes import GRAPH, Node, const, counter
from ..ir.operations import INT
from ..program import Unsupported
from ..values import complexes, scalars, tensors
from ..values.kinds import family, limits, summed
from ..values.scalars import Scalar, apply, cast
from ..values.tensors import Index, Shape, Tensor


def total(op: str, kind: str, shape: Shape, term: Callable[[Index], Scalar], unroll: bool) -> Scalar:
    """A "sum", "product", "min" or "max" of numbers of a kind."""
    result = kind if op in ("min", "max") else summed(kind)
    if kind == "i":
        return _of_integers(op, result, shape, term, unroll)
    if kind != "c":
        node = tensors.reduce_over(op, shape, lambda index: cast(term(index), summed(kind)).node, unroll)
        return cast(scalars.from_parts(family(result), [node]), result)
    if op == "sum":
        parts = [tensors.reduce_over(op, shape, lambda i, k=k: cast(term(i), "c").parts[k], unroll) for k in (0, 1)]  # type: ignore[misc]
        return cast(scalars.from_parts("c", parts), kind)
    if op != "product":
        raise Unsupported("complex numbers have no order")
    flat = tensors.Lazy(shape, "c", term)
    one = complexes.pair(scalars.literal(1.0), scalars.literal(0.0))
    return cast(tensors.iterate(flat.size, [one], lambda i, product: [product * flat.flat(i)])[0], kind)


def _of_integers(op: str, kind: str, shape: Shape, term: Callable[[Index], Scalar], unroll: bool) -> Scalar:
    """In reals, which a team can share, as far as the terms' ranges allow."""
    terms: list[integers.Whole] = []

    def near(index: Index) -> Node:
        terms.append(cast(term(index), kind).whole)
        return terms[-1].node

    node, count = tensors.reduce_over(op, shape, near, unroll), math.prod(shape)
    span, exact = ranges.hull(*(each.span for each in terms)), not any(each.bits for each in terms)
    flat = tensors.Lazy(shape, kind, term)
    if not terms or (exact and op in ("min", "max")):
        return Scalar(kind, node)
    if op in ("min", "max"):
        name = f"{op}imum"
        return tensors.iterate(count, [flat.flat(const(0))], lambda i, best: [apply(name, best, flat.flat(i))], unroll)[
            0
        ]
    span = ranges.times(span, ranges.Span(0, count)) if op == "sum" else ranges.power(span, count)
    whole = integers.Whole(node, None, span)
    if node.kind is INT or (exact and whole.is_small):
        return scalars.integer(integers.of(node) if node.kind is INT else whole, kind)
    if exact and whole.is_open:
        return Scalar(kind, ranges.assumed(node))
    bits = longs.total(op, count, lambda i: flat.flat(i).whole.low_bits)
    if span.within(*limits(kind)) and (span.low >= 0 or op == "product"):  # nothing cancels
        return scalars.integer(integers.Whole(ops.real(node), bits, span._replace(stored=False)), kind)
    return scalars.integer(
        integers.of_bits(bits, span if span.within(*limits(kind)) else ranges.Span(*limits(kind))), kind
    )


def last_in_order(source: Tensor, op: str) -> Scalar:
    """What every element beats in a "min" or a "max"."""
    if source.kind == "i":
        with counter(0, max(source.size, 1) - 1) as i:
            if GRAPH.wide or (source.size and source.flat(i).whole.bits):
                return scalars.integer(integers.literal(limits(source.kind)[op == "min"]), source.kind)
    return Scalar("i" if source.kind == "b" else source.kind, const(ops.NEUTRAL[op]))
