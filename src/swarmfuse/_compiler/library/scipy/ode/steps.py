"""What the explicit and the Rosenbrock methods share: their stages, and the polynomial that spans a step."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ....ir import ops
from ....ir.nodes import Node, const
from ....values.scalars import Scalar
from ....values.tensors import Constant, Stored, Tensor
from . import vectors

Rows = Sequence[Sequence[float]]
"""A weight for each earlier stage, in a row for each stage."""


class Step(NamedTuple):
    """One attempt to go from `y0` to `y1`."""

    y0: Tensor
    y1: Tensor
    bends: tuple[Tensor, ...]
    """The three coefficients of the interpolant's departure from a straight line."""
    errors: tuple[Tensor, ...]
    """Estimates of the error, each of which must meet the tolerance."""
    rate: Tensor | None = None
    """The right-hand side at the end, if the next step can start from it."""
    is_stiff: Scalar | None = None
    """Whether the step's length is near the limit of stability."""

    def at(self, theta: Scalar) -> Tensor:
        """The solution after the share `theta` of the step."""

        def entry(i: Node) -> Scalar:
            y0, y1, a, b, c = (each.flat(i) for each in (self.y0, self.y1, *self.bends))
            return y0 + theta * (y1 - y0 + (1.0 - theta) * (a + theta * (b + theta * c)))

        return vectors.vector(self.y0.size, entry)


class Stage:
    """Gives one stage its coefficients, and its combinations of the earlier stages."""

    def __init__(self, number: Node, n: int, earlier: Sequence[Tensor] | Stored) -> None:
        self.number, self.n, self.earlier = number, n, earlier

    def coefficient(self, column: Sequence[float]) -> Scalar:
        return Constant(np.array(column, float), True).flat(self.number)

    def combination(self, rows: Rows) -> Callable[[Node], Scalar]:
        earlier, n = self.earlier, self.n
        if not isinstance(earlier, Stored):
            return lambda i: vectors.weighted(rows[self.number.attr], earlier, i)
        table = Constant(np.array([[*row, *[0.0] * (len(rows) - len(row))] for row in rows]), True)

        def term(j: Node, i: Node) -> Scalar:
            return table.at((self.number, j)) * earlier.at((j, i))

        if n > vectors.SHORT:
            return lambda i: vectors.for_range(
                const(0), self.number, vectors.real(0), lambda j, sum_: sum_ + term(j, i)
            )
        zeros = vectors.vector(n, lambda _: vectors.real(0))
        return vectors.for_range(
            const(0), self.number, zeros, lambda j, sums: vectors.vector(n, lambda i: sums.flat(i) + term(j, i))
        ).flat


class _Row(Tensor):
    def __init__(self, matrix: Stored, row: int) -> None:
        super().__init__(matrix.shape[1:], "f")
        self.matrix, self.row = matrix, const(row)

    def flat(self, position: Node) -> Scalar:
        return self.matrix.at((self.row, position))


def stages(count: int, n: int, known: Sequence[Tensor], stage: Callable[[Stage], Tensor], rolled: bool) -> list[Tensor]:
    """All stages, of which the first are `known`. If `rolled`, the code for a stage is printed once, in a loop."""
    if not rolled:
        found = list(known)
        for number in range(len(known), count):
            found.append(stage(Stage(const(number), n, found)))
        return found

    def with_row(matrix: Stored, number: Node, row: Tensor) -> Stored:
        return matrix.scatter(
            (n,), lambda i: (ops.linear([(number, n), (i[0], 1)]), row.flat(i[0])), n <= vectors.SHORT
        )

    matrix = Stored.empty((count, n), "f")
    for number, row in enumerate(known):
        matrix = with_row(matrix, const(number), row)
    matrix = vectors.for_range(
        const(len(known)), const(count), matrix, lambda s, rows: with_row(rows, s, stage(Stage(s, n, rows)))
    )
    return [*known, *(_Row(matrix, number) for number in range(len(known), count))]
