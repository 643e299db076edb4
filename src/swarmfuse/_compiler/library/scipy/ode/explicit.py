"""Explicit Runge-Kutta pairs whose last stage is the first of the next step."""

from dataclasses import dataclass

from ....values.scalars import Scalar, where
from ....values.tensors import Tensor
from . import vectors
from .callbacks import Callback
from .steps import Rows, Stage, Step, stages
from .vectors import vector, weighted

_UNROLLED_WORK = 150
"""A right-hand side that asks for more nodes is printed once, in a loop over the stages."""
_STIFF = 2.0
"""h |lambda| above which a step counts as held back by stability. Dormand and Prince's pair is stable up to 3.3."""


@dataclass(frozen=True)
class RungeKutta:
    order: int
    """The error estimate grows with this power of the step."""
    c: tuple[float, ...]
    a: Rows
    """The last row gives the solution."""
    e: tuple[float, ...]
    """The weights of the error estimate."""
    d: tuple[float, ...] = ()
    """The weights of the quartic term that is added to Hermite's interpolant."""

    def step(self, f: Callback, t: Scalar, end: Scalar, y: Tensor, rate: Tensor | None) -> Step:
        assert rate is not None
        n, h = y.size, end - t

        def stage(s: Stage) -> Tensor:
            c, slope = s.coefficient(self.c), s.combination(self.a)
            return f(where(c.equals(1.0), end, t + c * h), vector(n, lambda i: y.flat(i) + h * slope(i)))

        k = stages(len(self.c), n, [rate], stage, n > vectors.SHORT or f.work > _UNROLLED_WORK)
        before, y1 = (vector(n, lambda i, a=a: y.flat(i) + h * weighted(a, k, i)) for a in self.a[-2:])  # type: ignore[misc]
        quartic = vector(n, lambda i: h * weighted([-d for d in self.d], k, i))
        first = vector(n, lambda i: h * k[0].flat(i) - (y1.flat(i) - y.flat(i)))
        second = vector(n, lambda i: y1.flat(i) - y.flat(i) - h * k[-1].flat(i) - first.flat(i) - quartic.flat(i))
        # Hairer's test: the last two stages are taken at one time, so their ratio estimates the largest eigenvalue.
        rise = vectors.total(n, lambda i: (k[-1].flat(i) - k[-2].flat(i)) ** 2)
        run = vectors.total(n, lambda i: (y1.flat(i) - before.flat(i)) ** 2)
        error = vector(n, lambda i: h * weighted(self.e, k, i))
        return Step(y, y1, (first, second, quartic), (error,), k[-1], h * h * rise > _STIFF**2 * run)


BOGACKI_SHAMPINE = RungeKutta(
    order=3,
    c=(0, 1 / 2, 3 / 4, 1),
    a=((), (1 / 2,), (0, 3 / 4), (2 / 9, 1 / 3, 4 / 9)),
    e=(5 / 72, -1 / 12, -1 / 9, 1 / 8),
)
DORMAND_PRINCE = RungeKutta(
    order=5,
    c=(0, 1 / 5, 3 / 10, 4 / 5, 8 / 9, 1, 1),
    a=(
        (),
        (1 / 5,),
        (3 / 40, 9 / 40),
        (44 / 45, -56 / 15, 32 / 9),
        (19372 / 6561, -25360 / 2187, 64448 / 6561, -212 / 729),
        (9017 / 3168, -355 / 33, 46732 / 5247, 49 / 176, -5103 / 18656),
        (35 / 384, 0, 500 / 1113, 125 / 192, -2187 / 6784, 11 / 84),
    ),
    e=(71 / 57600, 0, -71 / 16695, 71 / 1920, -17253 / 339200, 22 / 525, -1 / 40),
    d=(
        -12715105075 / 11282082432,
        0,
        87487479700 / 32700410799,
        -10690763975 / 1880347072,
        701980252875 / 199316789632,
        -1453857185 / 822651844,
        69997945 / 29380423,
    ),
)
