"""The derivatives that a solver takes itself, and those that it holds back."""

from collections.abc import Callable
from typing import Any

from ....ir import loops
from ....ir.nodes import GRAPH, const
from ....ir.operations import Op
from ....transforms import columns
from ....transforms.chain_rule import zero_like
from ....transforms.forward import Forward
from ....values.scalars import Scalar
from ....values.tensors import Tensor, Unrolled
from ...intrinsics import stop_gradient
from .vectors import nodes_of, rebuilt


def held(value: Scalar) -> Scalar:
    return stop_gradient(value)  # type: ignore[no-any-return]


def tangent_square(value: Scalar) -> Scalar:
    """A number that serves only for its tangent, which is the square of the value's."""
    return Scalar("f", loops.mark(Op.TANGENT_SQUARE, value.node))


def with_tangent_error(error: Scalar, errors: Scalar, allowed: Scalar) -> Scalar:
    """`error`, or where derivatives are taken, the largest ratio of the tangents of the other two if that is more."""
    return Scalar("f", loops.mark(Op.TANGENT_ERROR, error.node, errors.node, allowed.node))


def directional(function: Callable[[Any], Tensor], point: Scalar | Tensor, direction: Scalar | Tensor) -> Tensor:
    """The derivative of a vector along one direction."""
    since = GRAPH.serial
    seeds = {loops.mark(Op.SEED, node): {0: d} for node, d in zip(nodes_of(point), nodes_of(direction), strict=True)}
    value = function(rebuilt(point, iter(seeds)))
    roots = nodes_of(value)
    found = Forward(roots, lambda node: seeds.get(node, {} if node.serial < since else None)).tangents()
    return rebuilt(value, (each.get(0) or zero_like(root) for root, each in zip(roots, found, strict=True)))  # type: ignore[no-any-return]


def sparse_jacobian(function: Callable[[Tensor], Tensor], point: Tensor) -> dict[tuple[int, int], Scalar] | None:
    """The entries that are not always zero, by row and column. None if that would be much code."""
    entries, since = point.elements(), GRAPH.serial
    seeds = [loops.mark(Op.SEED, entry.node) for entry in entries]
    roots = [entry.node for entry in function(Unrolled(point.shape, [Scalar("f", s) for s in seeds])).elements()]
    rows = columns.unrolled(roots, columns.Variables(nodes=seeds, is_constant=lambda node: node.serial < since))
    if rows is None:
        return None
    return {(i, j): Scalar("f", d) for i, row in enumerate(rows) for j, d in enumerate(row) if d is not const(0.0)}
