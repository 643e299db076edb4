"""Bessel functions of a real argument."""

import functools
import math
from typing import Any

import numpy as np

from ....values import tensors
from ....values.complexes import pair, re
from ....values.scalars import Scalar, cast, fn, literal, where
from ....values.tensors import Constant
from .series import (
    INF,
    NAN,
    cos,
    exp,
    lgamma,
    log,
    polynomial,
    repeat,
    sin,
    sqrt,
)

_DEBYE = (
    (24, (3, -5)),
    (1152, (81, -462, 385)),
    (414720, (30375, -369603, 765765, -425425)),
    (39813120, (4465125, -94121676, 349922430, -446185740, 185910725)),
)


def _asymptotic(n: int, step: Scalar) -> Scalar:
    """Hankel's series for Bessel functions of a large argument x; `step` is 1 / 8x times a unit."""

    def add(k: Scalar, term: Scalar, total: Scalar) -> list[Scalar]:
        term = term * step * ((4 * n * n - (2 * k - 1) ** 2) / k)
        return [term, total + term]

    return repeat(22, [cast(literal(1.0), step.kind)] * 2, add)[1]


def bessel_j(n: int, x: Scalar) -> Scalar:
    """Bessel's integral by the midpoint rule, which is exact to rounding below 25."""
    angles = (np.arange(18) + 0.5) * np.pi / 36
    sines, weights = Constant(np.sin(angles), True), Constant((np.sin if n % 2 else np.cos)(n * angles) / 18, True)
    near = tensors.reduce_over(
        "sum", sines.shape, lambda i: ((sin if n % 2 else cos)(x * sines.at(i)) * weights.at(i)).node
    )
    wave = pair(cos(x), sin(abs(x))) * complex(np.exp(-1j * np.pi * (n / 2 + 0.25)))
    far = re(_asymptotic(n, 0.125j / abs(x)) * wave) * sqrt(2 / math.pi / abs(x))
    return where(abs(x) < 25, Scalar("f", near), where(x < 0, (-1) ** n * far, far))


def scaled_i(n: int, x: Scalar) -> Scalar:
    def add(k: Scalar, term: Scalar, total: Scalar) -> list[Scalar]:
        term = term * (x * x / 4) / (k * (k + n))
        return [term, total + term]

    near = repeat(44, [(x / 2) ** n / math.factorial(n)] * 2, add)[1] * exp(-abs(x))
    far = _asymptotic(n, -0.125 / abs(x)) / sqrt(2 * math.pi * abs(x))
    return where(abs(x) < 22, near, where(x < 0, (-1) ** n * far, far))


def bessel_k(n: Any, x: Scalar, scaled: bool = False) -> Scalar:
    """The integral of exp(-x cosh t) cosh(n t) by the midpoint rule; series for a tiny x and for a large order."""
    n, shift = abs(cast(literal(n), "f")), 0.0 if scaled else -x
    width = fn("asinh", sqrt((45 + 5 * n) / (2 * x))) / 48

    def add(k: Scalar, total: Scalar) -> list[Scalar]:
        t = (k - 0.5) * width
        return [total + exp(-2 * x * fn("sinh", t / 2) ** 2) * fn("cosh", n * t)]

    value = repeat(96, [0.0], add)[0] * width * exp(shift)
    half = log(x / 2)
    leading = exp(lgamma(n) - n * half) / 2 + where(n < 1, fn("tgamma", -n) * exp(n * half) / 2, 0.0)
    leading = where(n < 1e-7, -half - np.euler_gamma, leading) * exp(x + shift)
    value = where(x < where(n < 2, 1e-10, 1e-6), leading, value)
    root = fn("hypot", n, x)  # Debye's expansion (DLMF 10.41.4)
    p2 = (n / root) ** 2
    terms = polynomial(-1 / root, 1.0, *(polynomial(p2, *row) / scale for scale, row in _DEBYE))
    debye = sqrt(math.pi / 2 / root) * exp(n * fn("asinh", n / x) - n * n / (root + x) + shift) * terms
    return where(x.equals(0), INF, where(x < 0, NAN, where(x.equals(INF), 0.0, where(n > 20, debye, value))))


scaled_k = functools.partial(bessel_k, scaled=True)
