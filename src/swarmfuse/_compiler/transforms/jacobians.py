"""Derivatives by the variables of the point, in the cheapest way."""

from collections.abc import Sequence

from ..ir.nodes import Node
from . import columns
from .columns import Rows, Variables


def jacobian(blocks: Sequence[Rows], dim: int) -> list[Node]:
    """The gradient of each row in turn, as numbers or arrays of them."""
    variables = Variables(dim)
    small = not any(rows.counter for rows in blocks)
    written_out = columns.unrolled([rows.node for rows in blocks], variables) if small else None
    return [entry for row in written_out for entry in row] if written_out else [columns.in_a_loop(blocks, variables)]
