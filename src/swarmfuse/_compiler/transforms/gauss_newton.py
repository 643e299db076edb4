"""The loss of a fit, its gradient and its Gauss-Newton matrix, from one loop over the data points."""

from collections.abc import Callable

from ..._problem.outputs import Part
from ..ir import loops, ops
from ..ir.nodes import Node, const, counter
from . import columns


def sums(terms_at: Callable[[Node], list[Node]], count: int, dim: int) -> dict[Part, list[Node]]:
    """Sum over `count` data points. Of the matrix, only the lower triangle is made.

    `terms_at(index)` gives the model's value, the loss, the loss's first and second derivatives with respect to the
    model's value, and then any further terms to sum.
    """
    with counter(0, count - 1) as index:
        model, loss, d_loss, d2_loss, *further = terms_at(index)
    (tangents,) = columns.unrolled([model], columns.Variables(dim), 10**6) or [[]]
    contributes = ops.logical_or(ops.truth(d2_loss), ops.truth(d_loss))
    zero = const(0.0)
    jacobian = [ops.select(contributes, tangent, zero) for tangent in tangents]

    def product(a: Node, b: Node) -> Node:
        return zero if zero in (a, b) else ops.mul(a, b)

    terms: dict[Part, list[Node]] = {
        "value": [loss],
        "gradient": [product(d_loss, column) for column in jacobian],
        "gauss_newton": [product(product(d2_loss, jacobian[j]), jacobian[k]) for j in range(dim) for k in range(j + 1)],
        "sums": further,
    }
    return {part: [loops.reduction("sum", index, term) for term in summed] for part, summed in terms.items()}
