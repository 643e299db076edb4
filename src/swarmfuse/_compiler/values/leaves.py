"""Take the floats out of numbers, arrays and tuples or lists of them as nodes, and put other nodes in their place."""

from collections.abc import Callable
from typing import Any

from ..ir.nodes import Node
from . import tensors
from .kinds import definite
from .objects import Array, List, is_number
from .scalars import Scalar, from_parts, lift
from .tensors import Stored, Tensor, Unrolled

Change = Callable[[Node], Node]


def mapped(value: Any, change: Change, unrolled: int = tensors.SMALL) -> Any:
    """A like value with each node changed, in a fixed order. Whatever is not floating-point stays as it is.

    An array of up to `unrolled` numbers has a REAL node for each, and a longer one is an ARRAY node.
    """
    if isinstance(value, tuple):
        return tuple.__new__(type(value), [mapped(part, change, unrolled) for part in value])
    if isinstance(value, List) and isinstance(value.read(), tuple):
        return List(mapped(value.read(), change, unrolled), variety=value.variety)
    if isinstance(value, Array) and value.kind in "fc":
        return Array.of(_tensor(value.tensor, change, unrolled), labels=value.labels)
    return _number(lift(value), change) if is_number(value) and lift(value).kind in "fc" else value


def _number(number: Scalar, change: Change) -> Scalar:
    return from_parts(number.kind, list(map(change, number.parts)), number.python)


def _tensor(tensor: Tensor, change: Change, unrolled: int) -> Tensor:
    kind = definite(tensor.kind)  # the condition of a mixed one is no leaf
    if tensor.size <= unrolled:
        return Unrolled(tensor.shape, [_number(item, change) for item in tensor.elements()], kind)
    return Stored(tensor.shape, kind, tuple(map(change, tensor.stored().arrays)))


def leaves(value: Any, unrolled: int = tensors.SMALL) -> list[Node]:
    """The nodes that `mapped` changes."""
    found: list[Node] = []

    def note(node: Node) -> Node:
        found.append(node)
        return node

    mapped(value, note, unrolled)
    return found


def with_leaves(value: Any, nodes: list[Node], unrolled: int = tensors.SMALL) -> Any:
    """A like value whose `leaves` are these."""
    source = iter(nodes)
    return mapped(value, lambda _: next(source), unrolled)
