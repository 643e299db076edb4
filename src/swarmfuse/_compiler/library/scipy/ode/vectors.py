"""The solvers' building blocks: vectors that are separate numbers if short and arrays if long, and loops over them."""

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from ....control.flow import FLOW
from ....control.looping import WHILE_LIMIT
from ....ir import loops, ops
from ....ir.nodes import Node, const, counter
from ....values import tensors
from ....values.scalars import Scalar, literal, where
from ....values.tensors import Lazy, Stored, Tensor, Unrolled

SHORT = 8
"""Vectors up to this length are kept in registers."""

State = TypeVar("State")
"""A number, a vector, None, or a tuple of states."""


def real(value: float) -> Scalar:
    return literal(float(value))


def least(a: Any, b: Any) -> Scalar:
    """The smaller number, or `a` if either is NaN."""
    return where(literal(b) < a, b, a)


def most(a: Any, b: Any) -> Scalar:
    """The larger number, or `a` if either is NaN."""
    return where(literal(b) > a, b, a)


def vector(n: int, entry: Callable[[Node], Scalar]) -> Tensor:
    if n <= SHORT:
        return Unrolled((n,), [entry(const(i)) for i in range(n)], "f")
    return Lazy((n,), "f", lambda index: entry(index[0])).stored()


def computed(source: Tensor) -> Tensor:
    """The elements of any real tensor as a vector."""
    source = tensors.converted(source, "f")
    if source.size <= SHORT:
        return vector(source.size, source.flat)
    return tensors.reshaped(source.stored(), (source.size,))


def chosen(condition: Scalar, a: Tensor, b: Tensor) -> Tensor:
    return vector(a.size, lambda i: where(condition, a.flat(i), b.flat(i)))


def total(n: int, term: Callable[[Node], Scalar]) -> Scalar:
    return Scalar("f", tensors.reduce_over("sum", (n,), lambda index: term(index[0]).node, n <= SHORT))


def mean_square(n: int, entry: Callable[[Node], Scalar]) -> Scalar:
    return total(n, lambda i: entry(i) ** 2) * (1 / n)


def weighted(weights: Sequence[float], vectors: Sequence[Tensor], i: Node) -> Scalar:
    """Entry `i` of a linear combination."""
    terms = [weight * each.flat(i) for weight, each in zip(weights, vectors, strict=False) if weight]
    return functools.reduce(Scalar.__add__, terms, real(0))


def nodes_of(state: Any) -> list[Node]:
    if isinstance(state, Scalar):
        return [state.node]
    if isinstance(state, Stored):
        return list(state.arrays)
    return [node for part in (state.items if isinstance(state, Unrolled) else state or ()) for node in nodes_of(part)]


def rebuilt(like: Any, nodes: Iterator[Node]) -> Any:
    """A state with the structure of another, from nodes in the order of `nodes_of`."""
    if isinstance(like, Scalar):
        return Scalar(like.kind, next(nodes))
    if isinstance(like, Stored):
        return Stored(like.shape, "f", (next(nodes),))
    if isinstance(like, Unrolled):
        return Unrolled(like.shape, [rebuilt(item, nodes) for item in like.items], "f")
    return like and tuple.__new__(type(like), [rebuilt(part, nodes) for part in like])


def for_range(start: Node, stop: Node, state: State, body: Callable[[Node, State], State]) -> State:
    """`for i in range(start, stop): state = body(i, state)`, where both ends are the same at every point."""
    with counter(start.low, stop.high - 1) as index:
        carries = [loops.carry(node) for node in nodes_of(state)]
        updated = nodes_of(body(index, rebuilt(state, iter(carries))))
    finals = loops.close(index, list(zip(carries, updated, strict=True)), (start, stop))
    return rebuilt(state, iter(finals))  # type: ignore[no-any-return]


def while_active(
    start: Scalar, state: State, body: Callable[[Scalar, Scalar, State], tuple[Scalar, State]], typical: float
) -> State:
    """Repeat `goes_on, state = body(iteration, active, state)` in the lanes where `start` holds.

    The body runs while any lane is active, and must itself keep the state of the others. `typical` is the usual number
    of iterations, for the planner.
    """
    path = FLOW.path
    with counter(0, WHILE_LIMIT - 1, 30) as index:
        active = loops.carry(ops.logical_and(*path, start.node))
        carries = [loops.carry(node) for node in nodes_of(state)]
        FLOW.path = (*path, active)  # so that the loops of the user's functions skip idle lanes too
        try:
            goes_on, updated = body(Scalar("i", index), Scalar("b", active), rebuilt(state, iter(carries)))
        finally:
            FLOW.path = path
    steps = list(zip(carries, nodes_of(updated), strict=True))
    finals = loops.close(index, steps, None, (active, goes_on.node), masked=True, typical=typical)
    return rebuilt(state, iter(finals))  # type: ignore[no-any-return]
