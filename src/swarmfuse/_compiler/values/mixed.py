"""Arrays whose type depends on the path, like one made of `max(x[0], 0)`, which is a float or the int 0.

They are computed in the higher type. That gives Python's values for as long as those fit the lower type on its paths.
"""

import numpy as np

from ..ir import ops
from ..ir.nodes import Node, const
from . import tensors
from .kinds import Mixed, dtype_of, mixed
from .scalars import Paths, Scalar, fn, lower_kind, with_types
from .tensors import Tensor, Unrolled


def fits(number: Scalar, kind: str) -> Node:
    """Whether an array of a lower kind could hold it."""
    real, is_real = Scalar("f", number.node), Scalar("f", number.imag).equals(0)
    if kind == "f":
        return is_real.node
    if kind == "i":
        return ops.logical_and(is_real.node, real.equals(fn("floor", real)).node, (abs(real) < 2.0**63).node)
    return ops.logical_and(is_real.node, ops.logical_or(real.equals(0).node, real.equals(1).node))


def all_fit(tensor: Tensor, kind: str) -> Node:
    def misfit(index: tensors.Index) -> Node:
        return ops.real(ops.logical_not(fits(tensor.at(index), kind)))

    return ops.logical_not(ops.truth(tensors.reduce_over("sum", tensor.shape, misfit, isinstance(tensor, Unrolled))))


def array_kind(number: Scalar) -> str:
    """The kind of `np.array(number)`."""
    lower = lower_kind(number.types, number.kind)
    if lower is None:
        return number.kind
    return mixed(number.kind, lower, number.paths.lower if number.paths else fits(number, lower))


def array_types(kind: str) -> frozenset[type]:
    """The types that an element may have."""
    return frozenset(dtype_of(each).type for each in ((kind, kind.below) if isinstance(kind, Mixed) else (kind,)))


def as_element(number: Scalar, kind: str) -> Scalar:
    """A number from an array of this kind."""
    return with_types(number, array_types(kind), Paths(const(False), kind.where)) if isinstance(kind, Mixed) else number


def as_python(number: Scalar) -> Scalar:
    """`number.item()`."""
    return with_types(
        number.as_python(), frozenset(type(np.array(cls(0)).item()) for cls in number.types), number.paths
    )


def of_items(tensor: Tensor, types: frozenset[type], surely_higher: Node | None = None) -> Tensor:
    """An array of numbers that have these types. Which has which is not known, so only their values can tell."""
    lower = lower_kind(types, tensor.kind)
    if lower is None:
        return tensor
    where = ops.logical_and(ops.logical_not(surely_higher or const(False)), all_fit(tensor, lower))
    return tensors.with_kind(tensor, mixed(tensor.kind, lower, where))
