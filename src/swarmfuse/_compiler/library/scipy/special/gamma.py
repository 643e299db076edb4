"""The beta function, binomial coefficients, and the incomplete gamma and beta functions."""

import math

from ....ir.nodes import GRAPH
from ....values.scalars import Scalar, apply, cast, fn, literal, where
from .series import (
    INF,
    NAN,
    converge,
    exp,
    lgamma,
    log,
    log1p,
    ndtr,
    polynomial,
    sqrt,
)


def gamma_sign(x: Scalar) -> Scalar:
    return where((x < 0) & (fn("floor", x) % 2).equals(1), -1.0, 1.0)


def _large() -> float:
    """From here on, asymptotic series in a shape parameter are more accurate than the direct formulas."""
    return 1e4 if GRAPH.double else 100.0


def _log_rising(x: Scalar, p: Scalar) -> Scalar:
    """lgamma(x + p) - lgamma(x). For a large x that would cancel, and Stirling's series takes its place."""

    def correction(z: Scalar) -> Scalar:
        return (1 / 12 - 1 / (360 * z * z)) / z

    stirling = (x - 0.5) * log1p(p / x) + p * (log(x + p) - 1) + (correction(x + p) - correction(x))
    return where((x > _large()) & (x + p > _large()) & (x < INF), stirling, lgamma(x + p) - lgamma(x))


def betaln(a: Scalar, b: Scalar) -> Scalar:
    return lgamma(where(a < b, a, b)) - _log_rising(where(a < b, b, a), where(a < b, a, b))


def _is_whole(x: Scalar) -> Scalar:
    return x.equals(fn("floor", x))


def signed_betaln(a: Scalar, b: Scalar) -> tuple[Scalar, Scalar]:
    """The sign of the beta function and the logarithm of its size, for any arguments.

    Where a pole of gamma(p) cancels one of gamma(p + q), SciPy takes the limit (-1)^q B(1 - p - q, q).
    """
    first = (a <= 0) & _is_whole(a)
    at_pole, p, q = first | ((b <= 0) & _is_whole(b)), where(first, a, b), where(first, b, a)
    cancels = at_pole & _is_whole(q) & (p + q <= 0)
    size = betaln(where(cancels, 1 - p - q, p), q)
    sign = where(
        at_pole, where(cancels & (q % 2).equals(1), -1.0, 1.0), gamma_sign(a) * gamma_sign(b) * gamma_sign(a + b)
    )
    return sign, where(at_pole & ~(cancels & (q > 0)), INF, size)


def beta(a: Scalar, b: Scalar) -> Scalar:
    sign, size = signed_betaln(a, b)
    return sign * exp(size)


def binom(n: Scalar, k: Scalar) -> Scalar:
    fewer = where(k < n - k, k, n - k)
    value = (
        gamma_sign(n + 1)
        * gamma_sign(k + 1)
        * gamma_sign(n - k + 1)
        * exp(_log_rising(n - fewer + 1, fewer) - lgamma(fewer + 1))
    )
    # Far outside 0..n, two of those logarithms would cancel. The reflection formula makes a ratio of them.
    sine = fn("sin", math.pi * (1 + where(k < n - k, k % 2, n % 2 - k % 2)))
    far = gamma_sign(n + 1) * exp(lgamma(n + 1) - _log_rising(-fewer, n + 1)) * sine / math.pi
    value = where((fewer < -_large()) & (n - fewer > _large()), far, value)
    return where((n < 0) & _is_whole(n), NAN, where(_is_whole(n) & _is_whole(k), fn("rint", value), value))


def _temme(upper: bool, a: Scalar, x: Scalar) -> Scalar:
    """Temme's uniform expansion of the incomplete gamma function for a large a (DLMF 8.12)."""
    mu = (x - a) / a
    near = mu * mu * polynomial(-mu, *(1 / k for k in range(2, 14)))
    exponent = where(abs(mu) < (0.04 if GRAPH.double else 0.25), near, mu - log1p(mu))
    eta = fn("copysign", sqrt(2 * exponent), mu)
    held = apply("minimum", apply("maximum", eta, -2.0), 2.0)  # beyond, the remainder has underflowed
    c0 = polynomial(held, -1 / 3, 1 / 12, -2 / 135, 1 / 864, 1 / 2835, -139 / 777600, 1 / 25515, -571 / 261273600)
    c1 = polynomial(held, -1 / 540, -1 / 288, 1 / 378, -77 / 77760, 1 / 4860)
    remainder = exp(-a * exponent) / sqrt(2 * math.pi * a) * (c0 + (c1 + 25 / 6048 / a) / a)
    sign = 1.0 if upper else -1.0
    return fn("erfc", sign * eta * sqrt(a / 2)) / 2 + sign * remainder


def incomplete_gamma(upper: bool, a: Scalar, x: Scalar) -> Scalar:
    def series(k: Scalar, term: Scalar, total: Scalar) -> list[Scalar]:
        term = term * x / (a + k)
        return [term / total, term, total + term]

    def fraction(k: Scalar, c: Scalar, d: Scalar, value: Scalar) -> list[Scalar]:  # by Lentz's method
        top, bottom = k * (a - k), x + 1 - a + 2 * k
        c, d = bottom + top / c, 1 / (bottom + top * d)
        return [c * d - 1, c, d, value * c * d]

    near, front, start = x < a + 1, exp(a * log(x) - x - lgamma(a)), 1 / (x + 1 - a)
    large = a > _large()
    below = converge(near & ~large, [1 / a, 1 / a], series)[1]
    direct = front * where(near, below, converge(~near & ~large, [INF, start, start], fraction)[2])
    value = where(large, _temme(upper, a, x), where(near.equals(upper), 1 - direct, direct))
    return where((a < 0) | (x < 0), NAN, where(x.equals(INF) | (a.equals(0) & (x > 0)), float(not upper), value))


def betainc(a: Scalar, b: Scalar, x: Scalar, rest: Scalar | None = None) -> Scalar:
    """`rest` is 1 - x, if that is known more accurately."""
    rest = 1 - x if rest is None else rest
    mirror = x > (a + 1) / (a + b + 2)
    p, q, y = where(mirror, b, a), where(mirror, a, b), where(mirror, rest, x)

    def fraction(m: Scalar, c: Scalar, d: Scalar, value: Scalar) -> list[Scalar]:
        for top in (m * (q - m) / (p + 2 * m - 1), -(p + m) * (p + q + m) / (p + 2 * m + 1)):
            c, d = 1 + top * y / (p + 2 * m) / c, 1 / (1 + top * y / (p + 2 * m) * d)
            value = value * c * d
        return [c * d - 1, c, d, value]

    start = 1 / (1 - (p + q) * y / (p + 1))
    valid = (a > 0) & (b > 0) & (x >= 0) & (x <= 1)
    direct = exp(p * log(y) + q * log1p(-y) - betaln(p, q)) / p * converge(valid, [1.0, start, start], fraction)[2]
    limit = where(a.equals(0), cast(x > 0, "f"), cast(x >= 1, "f"))  # all the mass is at one end
    has_limit = (a >= 0) & (b >= 0) & (a + b > 0) & (x >= 0) & (x <= 1)
    return where(valid, where(mirror, 1 - direct, direct), where(has_limit, limit, NAN))


def stdtr(df: Scalar, t: Scalar) -> Scalar:
    tail = betainc(df / 2, literal(0.5), df / (df + t * t), 1 / (1 + df / (t * t))) / 2
    # For many degrees of freedom, Hill's algorithm 395 gives the normal deviate with the same tail.
    b = 48 * (df - 0.5) ** 2
    y = apply("minimum", where(df < INF, (df - 0.5) * log1p(t * t / df), t * t), 2000.0)
    z = ((polynomial(y, -85.5, -24.0, -3.3, -0.4) / (0.8 * y * y + 100 + b) + y + 3) / b + 1) * sqrt(y)
    tail = where(df > _large(), ndtr(-z), tail)
    return where(t > 0, 1 - tail, tail)
