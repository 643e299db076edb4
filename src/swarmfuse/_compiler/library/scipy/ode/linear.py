"""The linear systems of a Rosenbrock step.

They are solved without pivoting, so that the order of the work is the same in every lane. A small pivot shows as a
large error, and the step is repeated shorter, which brings the matrix nearer to the identity.
"""

from collections.abc import Callable

from ....ir import ops
from ....ir.nodes import Node, const
from ....values.scalars import Scalar, apply, where
from ....values.tensors import Stored, Tensor, Unrolled
from . import vectors
from .callbacks import Callback
from .derivatives import directional, sparse_jacobian
from .vectors import for_range, real

Solver = Callable[[Tensor], Tensor]
Entries = dict[tuple[int, int], Scalar]

_SPARSE_STATES, _SPARSE_WORK = 48, 400
"""Up to this many states and multiplications, the factors are separate numbers, and zeros cost nothing."""


def linearised(f: Callback, t: Scalar, y: Tensor, scale: Scalar) -> tuple[Solver, Tensor | None]:
    """A solver for the matrix I - scale df/dy, and df/dt unless that is zero."""
    drift = None
    if f.reads_time:
        slopes = directional(lambda time: f(time, y), t, real(1))
        drift = vectors.vector(y.size, lambda i: _finite(slopes.flat(i)))
    return _sparse(f, t, y, scale) or _dense(f, t, y, scale), drift


def _finite(slope: Scalar) -> Scalar:
    """An infinite slope, as of a square root at 0, would freeze its state. Without it the step is an explicit one."""
    return where(apply("isfinite", slope), slope, 0.0)


def _sparse(f: Callback, t: Scalar, y: Tensor, scale: Scalar) -> Solver | None:
    n = y.size
    jacobian = sparse_jacobian(lambda point: f.lazily(t, point), y) if n <= _SPARSE_STATES else None
    if jacobian is None:
        return None
    w: Entries = {(i, i): real(1) for i in range(n)}
    for place, slope in jacobian.items():
        w[place] = w.get(place, real(0)) - scale * _finite(slope)
    left, work = list(range(n)), 0
    eliminations: list[tuple[int, list[int], list[int]]] = []

    def neighbours(k: int) -> tuple[int, list[int], list[int]]:
        others = [i for i in left if i != k]
        return k, [i for i in others if (i, k) in w], [j for j in others if (k, j) in w]

    while left:
        # Markowitz's rule: the pivot that can fill in the fewest entries.
        k, below, right = min(map(neighbours, left), key=lambda pivot: len(pivot[1]) * len(pivot[2]))
        left.remove(k)
        eliminations.append((k, below, right))
        w[k, k] = 1.0 / w[k, k]
        for i in below:
            w[i, k] = w[i, k] * w[k, k]
            for j in right:
                w[i, j] = w.get((i, j), real(0)) - w[i, k] * w[k, j]
        work += len(below) * len(right)
        if work > _SPARSE_WORK:
            return None

    def solve(b: Tensor) -> Tensor:
        x = b.elements()
        for k, below, _ in eliminations:
            for i in below:
                x[i] = x[i] - w[i, k] * x[k]
        for k, _, right in reversed(eliminations):
            for j in right:
                x[k] = x[k] - w[k, j] * x[j]
            x[k] = x[k] * w[k, k]
        return vectors.computed(Unrolled((n,), x))

    return solve


def _dense(f: Callback, t: Scalar, y: Tensor, scale: Scalar) -> Solver:
    n, zero, size = y.size, const(0), const(y.size)

    def place(i: Node, j: Node) -> Node:
        return ops.linear([(i, n), (j, 1)])

    def after(k: Node) -> Node:
        return ops.add(k, const(1))

    def column(j: Node, w: Stored) -> Stored:
        unit = vectors.vector(n, lambda i: where(Scalar("i", i).equals(Scalar("i", j)), 1.0, 0.0))
        slopes = directional(lambda point: f(t, point), y, unit)
        return w.scatter((n,), lambda i: (place(i[0], j), unit.at(i) - scale * _finite(slopes.at(i))))

    def eliminate(k: Node, w: Stored) -> Stored:
        inverse = 1.0 / w.at((k, k))

        def row(i: Node, w: Stored) -> Stored:
            factor = w.at((i, k)) * inverse
            w = for_range(after(k), size, w, lambda j, w: w.put(place(i, j), w.at((i, j)) - factor * w.at((k, j))))
            return w.put(place(i, k), factor)

        return for_range(after(k), size, w, row)

    w = for_range(zero, size, Stored.empty((n, n), "f"), column)
    w = for_range(zero, const(n - 1), w, eliminate)

    def remainder(i: Node, x: Stored, start: Node, stop: Node) -> Scalar:
        return for_range(start, stop, x.flat(i), lambda j, rest: rest - w.at((i, j)) * x.flat(j))

    def backward(count: Node, x: Stored) -> Stored:
        i = ops.sub(const(n - 1), count)
        return x.put(i, remainder(i, x, after(i), size) / w.at((i, i)))

    def solve(b: Tensor) -> Tensor:
        x = for_range(zero, size, b.stored(), lambda i, x: x.put(i, remainder(i, x, zero, i)))
        return vectors.computed(for_range(zero, size, x, backward))

    return solve
