"""`scipy.special`, from series, continued fractions and quadrature that need no tables."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ...arrays import ufuncs
from ...dispatch import folding
from ...dispatch.registry import handles, traced
from ...ir import loops, ops
from ...ir.nodes import GRAPH, counter
from ...ir.operations import Term, digamma
from ...program import Unsupported
from ...values import tensors
from ...values.complexes import im, pair, re
from ...values.scalars import Scalar, apply, cast, fn, literal, where
from ...values.tensors import Constant

NAN, INF = math.nan, math.inf
ROOT2, ROOT_PI = math.sqrt(2), math.sqrt(math.pi)
MAX_TERMS = 5000
exp, log, log1p, sqrt, sin, cos, lgamma = (
    functools.partial(fn, f) for f in ("exp", "log", "log1p", "sqrt", "sin", "cos", "lgamma")
)


def _repeat(count: int, state: Sequence[Any], step: Callable[..., Sequence[Scalar]]) -> list[Scalar]:
    """`step(k, *state)` for k from 1 to `count`."""
    return tensors.iterate(count, [literal(v) for v in state], lambda i, *values: step(Scalar("f", i) + 1, *values))


def _converge(wanted: Scalar, state: Sequence[Any], step: Callable[..., Sequence[Scalar]]) -> list[Scalar]:
    """Repeat `change, *state = step(k, *state)` until the relative change is rounding."""
    with counter(1, MAX_TERMS, 30) as k:
        carries, active = [loops.carry(literal(value).node) for value in state], loops.carry(wanted.node)
        change, *updated = step(Scalar("f", k), *(Scalar("f", carry) for carry in carries))
    goes_on = abs(change) > (4e-16 if GRAPH.double else 2e-7)
    steps = [(carry, value.node) for carry, value in zip(carries, updated, strict=True)]
    *finals, unfinished = loops.close(k, steps, active=(active, goes_on.node))
    return [where(unfinished, NAN, Scalar("f", final)) for final in finals]


@functools.cache
def _weideman(n: int = 40) -> tuple[float, np.ndarray]:
    """The scale and coefficients of Weideman's rational series for the Faddeeva function."""
    scale = math.sqrt(n / ROOT2)
    angles = np.arange(1 - 2 * n, 2 * n) * np.pi / (2 * n)
    t = scale * np.tan(angles / 2)
    return scale, np.cos(np.outer(np.arange(n, 0, -1), angles)) @ (np.exp(-t * t) * (scale**2 + t * t)) / (4 * n)


def _upper_faddeeva(minus_iz: Scalar) -> Scalar:
    scale, coefficients = _weideman()
    table, inverse = Constant(coefficients, True), 1 / (scale + minus_iz)
    ratio = (scale - minus_iz) * inverse
    (series,) = tensors.iterate(
        table.size, [cast(literal(0.0), minus_iz.kind)], lambda i, s: [s * ratio + table.flat(i)]
    )
    return (2 * series * inverse + 1 / ROOT_PI) * inverse


def _wofz(z: Scalar) -> Scalar:
    below = im(z) < 0
    w = _upper_faddeeva(pair(abs(im(z)), where(below, re(z), -re(z))))
    return where(below, 2 * apply("exp", -z * z) - w, w)


def _erfcx(x: Scalar) -> Scalar:
    tail = where(apply("isinf", x), 0.0, _upper_faddeeva(abs(x)))
    return where(x < 0, 2 * exp(x * x) - tail, tail)


def _voigt_profile(x: Scalar, sigma: Scalar, gamma: Scalar) -> Scalar:
    voigt = re(_wofz(pair(x, gamma) / (sigma * ROOT2))) / (sigma * ROOT2 * ROOT_PI)
    gauss = exp(-0.5 * (x / sigma) ** 2) / (sigma * ROOT2 * ROOT_PI)
    return where(sigma.equals(0), gamma / math.pi / (x * x + gamma * gamma), where(gamma.equals(0), gauss, voigt))


def _ndtr(x: Scalar) -> Scalar:
    return fn("erfc", -x / ROOT2) / 2


def _normal_quantile(tail: Scalar, centre: Scalar) -> Scalar:
    """The t >= 0 with `tail` above it, where `centre` is 1/2 - tail. Halley's method from a rational guess."""
    s = sqrt(-2 * log(tail))
    t = where(centre < 0.05, centre * ROOT2 * ROOT_PI, s - (2.30753 + 0.27061 * s) / (1 + s * (0.99229 + 0.04481 * s)))
    for _ in range(3):
        gap = where(centre < 0.25, centre - fn("erf", t / ROOT2) / 2, _ndtr(-t) - tail)
        newton = gap * ROOT2 * ROOT_PI * exp(t * t / 4) ** 2
        t = t + newton / (1 - t * newton / 2)
    return where(tail.equals(0), INF, t)


def _ndtri(p: Scalar) -> Scalar:
    return fn("copysign", _normal_quantile(apply("minimum", p, 1 - p), abs(p - 0.5)), p - 0.5)


def _gamma_sign(x: Scalar) -> Scalar:
    return where((x < 0) & (fn("floor", x) % 2).equals(1), -1.0, 1.0)


def _large() -> float:
    """From here on, asymptotic series in a shape parameter are more accurate than the direct formulas."""
    return 1e4 if GRAPH.double else 100.0


def _polynomial(x: Scalar, *coefficients: float) -> Scalar:
    """The constant term comes first."""
    return functools.reduce(lambda total, c: total * x + c, coefficients[-2::-1], literal(coefficients[-1]))


def _log_rising(x: Scalar, p: Scalar) -> Scalar:
    """lgamma(x + p) - lgamma(x). For a large x that would cancel, and Stirling's series takes its place."""

    def correction(z: Scalar) -> Scalar:
        return (1 / 12 - 1 / (360 * z * z)) / z

    stirling = (x - 0.5) * log1p(p / x) + p * (log(x + p) - 1) + (correction(x + p) - correction(x))
    return where((x > _large()) & (x + p > _large()) & (x < INF), stirling, lgamma(x + p) - lgamma(x))


def _betaln(a: Scalar, b: Scalar) -> Scalar:
    return lgamma(where(a < b, a, b)) - _log_rising(where(a < b, b, a), where(a < b, a, b))


def _binom(n: Scalar, k: Scalar) -> Scalar:
    fewer = where(k < n - k, k, n - k)
    value = (
        _gamma_sign(n + 1)
        * _gamma_sign(k + 1)
        * _gamma_sign(n - k + 1)
        * exp(_log_rising(n - fewer + 1, fewer) - lgamma(fewer + 1))
    )
    whole = n.equals(fn("floor", n)) & k.equals(fn("floor", k))
    return where((n < 0) & n.equals(fn("floor", n)), NAN, where(whole, fn("rint", value), value))


def _temme(upper: bool, a: Scalar, x: Scalar) -> Scalar:
    """Temme's uniform expansion of the incomplete gamma function for a large a (DLMF 8.12)."""
    mu = (x - a) / a
    near = mu * mu * _polynomial(-mu, *(1 / k for k in range(2, 14)))
    exponent = where(abs(mu) < (0.04 if GRAPH.double else 0.25), near, mu - log1p(mu))
    eta = fn("copysign", sqrt(2 * exponent), mu)
    held = apply("minimum", apply("maximum", eta, -2.0), 2.0)  # beyond, the remainder has underflowed
    c0 = _polynomial(held, -1 / 3, 1 / 12, -2 / 135, 1 / 864, 1 / 2835, -139 / 777600, 1 / 25515, -571 / 261273600)
    c1 = _polynomial(held, -1 / 540, -1 / 288, 1 / 378, -77 / 77760, 1 / 4860)
    remainder = exp(-a * exponent) / sqrt(2 * math.pi * a) * (c0 + (c1 + 25 / 6048 / a) / a)
    sign = 1.0 if upper else -1.0
    return fn("erfc", sign * eta * sqrt(a / 2)) / 2 + sign * remainder


def _incomplete_gamma(upper: bool, a: Scalar, x: Scalar) -> Scalar:
    def series(k: Scalar, term: Scalar, total: Scalar) -> list[Scalar]:
        term = term * x / (a + k)
        return [term / total, term, total + term]

    def fraction(k: Scalar, c: Scalar, d: Scalar, value: Scalar) -> list[Scalar]:  # by Lentz's method
        top, bottom = k * (a - k), x + 1 - a + 2 * k
        c, d = bottom + top / c, 1 / (bottom + top * d)
        return [c * d - 1, c, d, value * c * d]

    near, front, start = x < a + 1, exp(a * log(x) - x - lgamma(a)), 1 / (x + 1 - a)
    large = a > _large()
    below = _converge(near & ~large, [1 / a, 1 / a], series)[1]
    direct = front * where(near, below, _converge(~near & ~large, [INF, start, start], fraction)[2])
    value = where(large, _temme(upper, a, x), where(near.equals(upper), 1 - direct, direct))
    return where((a < 0) | (x < 0), NAN, where(x.equals(INF) | (a.equals(0) & (x > 0)), float(not upper), value))


def _betainc(a: Scalar, b: Scalar, x: Scalar, rest: Scalar | None = None) -> Scalar:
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
    direct = exp(p * log(y) + q * log1p(-y) - _betaln(p, q)) / p * _converge(valid, [1.0, start, start], fraction)[2]
    return where(valid, where(mirror, 1 - direct, direct), NAN)


def _stdtr(df: Scalar, t: Scalar) -> Scalar:
    tail = _betainc(df / 2, literal(0.5), df / (df + t * t), 1 / (1 + df / (t * t))) / 2
    # For many degrees of freedom, Hill's algorithm 395 gives the normal deviate with the same tail.
    b = 48 * (df - 0.5) ** 2
    y = apply("minimum", where(df < INF, (df - 0.5) * log1p(t * t / df), t * t), 2000.0)
    z = ((_polynomial(y, -85.5, -24.0, -3.3, -0.4) / (0.8 * y * y + 100 + b) + y + 3) / b + 1) * sqrt(y)
    tail = where(df > _large(), _ndtr(-z), tail)
    return where(t > 0, 1 - tail, tail)


def _asymptotic(n: int, step: Scalar) -> Scalar:
    """Hankel's series for Bessel functions of a large argument x; `step` is 1 / 8x times a unit."""

    def add(k: Scalar, term: Scalar, total: Scalar) -> list[Scalar]:
        term = term * step * ((4 * n * n - (2 * k - 1) ** 2) / k)
        return [term, total + term]

    return _repeat(22, [cast(literal(1.0), step.kind)] * 2, add)[1]


def _bessel_j(n: int, x: Scalar) -> Scalar:
    """Bessel's integral by the midpoint rule, which is exact to rounding below 25."""
    angles = (np.arange(18) + 0.5) * np.pi / 36
    sines, weights = Constant(np.sin(angles), True), Constant((np.sin if n % 2 else np.cos)(n * angles) / 18, True)
    near = tensors.reduce_over(
        "sum", sines.shape, lambda i: ((sin if n % 2 else cos)(x * sines.at(i)) * weights.at(i)).node
    )
    wave = pair(cos(x), sin(abs(x))) * complex(np.exp(-1j * np.pi * (n / 2 + 0.25)))
    far = re(_asymptotic(n, 0.125j / abs(x)) * wave) * sqrt(2 / math.pi / abs(x))
    return where(abs(x) < 25, Scalar("f", near), where(x < 0, (-1) ** n * far, far))


def _scaled_i(n: int, x: Scalar) -> Scalar:
    def add(k: Scalar, term: Scalar, total: Scalar) -> list[Scalar]:
        term = term * (x * x / 4) / (k * (k + n))
        return [term, total + term]

    near = _repeat(44, [(x / 2) ** n / math.factorial(n)] * 2, add)[1] * exp(-abs(x))
    far = _asymptotic(n, -0.125 / abs(x)) / sqrt(2 * math.pi * abs(x))
    return where(abs(x) < 22, near, where(x < 0, (-1) ** n * far, far))


def _scaled_k(n: Any, x: Scalar) -> Scalar:
    """The integral of exp(-x (cosh t - 1)) cosh(n t), by the midpoint rule."""
    width = fn("acosh", 1 + (45 + 5 * abs(n)) / x) / 96

    def add(k: Scalar, total: Scalar) -> list[Scalar]:
        t = (k - 0.5) * width
        return [total + exp(-2 * x * fn("sinh", t / 2) ** 2) * fn("cosh", n * t)]

    return where(x.equals(0), INF, where(x < 0, NAN, _repeat(96, [0.0], add)[0] * width))


def _exp1(x: Scalar) -> Scalar:
    series = _repeat(26, [-1.0, 0.0], lambda k, term, total: [-term * x / k, total - term * x / (k * k)])[1]
    fraction = _repeat(60, [0.0], lambda k, tail: [(61 - k) / (1 + (61 - k) / (x + tail))])[0]
    return where(x < 2, series - log(x) - np.euler_gamma, exp(-x) / (x + fraction))


def _elliptic(second: bool, m: Scalar) -> Scalar:
    """By the arithmetic-geometric mean."""
    mean, _, total, _ = _repeat(
        10,
        [1.0, sqrt(1 - m), 1 - m / 2, 1.0],
        lambda k, a, b, total, weight: [(a + b) / 2, sqrt(a * b), total - weight * ((a - b) / 2) ** 2, 2 * weight],
    )
    return where(m.equals(1), 1.0 if second else INF, math.pi / 2 / mean * (total if second else 1))


def _lambertw(x: Scalar) -> Scalar:
    """The principal branch at a real argument, by Halley's method."""
    p, logarithm = apply("sqrt", cast(2 * (math.e * x + 1), "c")), apply("log", cast(x, "c"))
    large = logarithm - apply("log", logarithm)
    start = where((x > 3) | (x < -1), large, where(x < -0.25, p - 1 - p * p / 3, log1p(x)))

    def halley(k: Scalar, w: Scalar) -> list[Scalar]:
        gap = w - x * apply("exp", -w)
        return [where(gap.equals(0), w, w - gap / (w + 1 - (w + 2) * gap / (2 * w + 2)))]

    return where(x.equals(INF), INF, _repeat(6, [start], halley)[0])


def _times_log(x: Scalar, logarithm: Scalar, y: Scalar) -> Scalar:
    return where(x.equals(0) & ~apply("isnan", y), 0.0, x * logarithm)


def _rel_entr(x: Scalar, y: Scalar) -> Scalar:
    return where((x < 0) | (y < 0), where(apply("isnan", x + y), NAN, INF), _times_log(x, log(x / y), y))


_REAL: dict[str, Callable[..., Scalar]] = {
    **{name: functools.partial(fn, name) for name in ("erf", "erfc", "cbrt", "exp2", "expm1", "log1p")},
    "gammaln": lambda x: where(apply("isinf", x), x, lgamma(x)),
    "loggamma": lambda x: where(x < 0, NAN, lgamma(x)),
    "gamma": lambda x: fn("tgamma", x),
    "rgamma": lambda x: where((x <= 0) & x.equals(fn("floor", x)), 0.0, 1 / fn("tgamma", x)),
    "factorial": lambda n: where(n < 0, 0.0, fn("tgamma", n + 1)),
    "digamma": lambda x: Scalar("f", digamma(Term(ops.real(x.node), ops.build)).node),
    "betaln": _betaln,
    "beta": lambda a, b: _gamma_sign(a) * _gamma_sign(b) * _gamma_sign(a + b) * exp(_betaln(a, b)),
    "binom": _binom,
    "comb": lambda n, k: where((k <= n) & (n >= 0) & (k >= 0), _binom(n, k), 0.0),
    "gammainc": functools.partial(_incomplete_gamma, False),
    "gammaincc": functools.partial(_incomplete_gamma, True),
    "betainc": _betainc,
    "stdtr": _stdtr,
    "erfcx": _erfcx,
    "dawsn": lambda x: im(_wofz(x)) * (ROOT_PI / 2),
    "voigt_profile": _voigt_profile,
    "ndtr": _ndtr,
    "log_ndtr": lambda x: where(x < -1, log(_erfcx(-x / ROOT2) / 2) - x * x / 2, log1p(-_ndtr(-x))),
    "ndtri": _ndtri,
    "erfinv": lambda y: fn("copysign", _normal_quantile((1 - abs(y)) / 2, abs(y) / 2), y) / ROOT2,
    "erfcinv": lambda y: -_ndtri(y / 2) / ROOT2,
    "expit": lambda x: 1 / (1 + exp(-x)),
    "log_expit": lambda x: -apply("logaddexp", 0.0, -x),
    "softplus": lambda x: apply("logaddexp", 0.0, x),
    "logit": lambda p: log(p / (1 - p)),
    "exp10": lambda x: fn("pow", 10.0, x),
    "exprel": lambda x: where(x.equals(0), 1.0, where(x.equals(INF), x, fn("expm1", x) / x)),
    "boxcox": lambda x, power: where(power.equals(0), log(x), fn("expm1", power * log(x)) / power),
    "xlogy": lambda x, y: _times_log(x, log(y), y),
    "xlog1py": lambda x, y: _times_log(x, log1p(y), y),
    "entr": lambda x: where(x < 0, -INF, -_times_log(x, log(x), x)),
    "rel_entr": _rel_entr,
    "kl_div": lambda x, y: _rel_entr(x, y) - x + y,
    "huber": lambda d, r: where(d < 0, INF, where(abs(r) <= d, r * r / 2, d * (abs(r) - d / 2))),
    "pseudo_huber": lambda d, r: where(d < 0, INF, where(d.equals(0), 0.0, r * r / (1 + fn("hypot", 1.0, r / d)))),
    "exp1": _exp1,
    "ellipk": functools.partial(_elliptic, False),
    "ellipe": functools.partial(_elliptic, True),
    "lambertw": _lambertw,
    "kv": lambda n, x: _scaled_k(n, x) * exp(-x),
    "kn": lambda n, x: _scaled_k(fn("trunc", n), x) * exp(-x),
    "kve": _scaled_k,
}
_BY_ORDER: dict[str, Callable[[int, Scalar], Scalar]] = {
    "j{}": _bessel_j,
    "i{}e": _scaled_i,
    "i{}": lambda n, x: _scaled_i(n, x) * exp(abs(x)),
    "k{}e": _scaled_k,
    "k{}": lambda n, x: _scaled_k(n, x) * exp(-x),
}
_REAL |= {name.format(n): functools.partial(function, n) for name, function in _BY_ORDER.items() for n in (0, 1)}
HIGHEST_ORDER = 6


def _evaluate(function: Callable[..., Scalar], *operands: Any) -> Any:
    return ufuncs.pointwise(lambda *args: function(*(cast(arg, "f") for arg in args)), *operands, work=40)


def _of_order(function: Callable[[int, Scalar], Scalar], order: Any, x: Any) -> Any:
    order = folding.static(order, "the order of a Bessel function")
    if np.ndim(order) or order not in range(HIGHEST_ORDER + 1):
        raise Unsupported(f"Bessel functions compile for one whole order from 0 to {HIGHEST_ORDER}")
    return _evaluate(functools.partial(function, int(order)), x)


for _name, _function in _REAL.items():
    handles(f"scipy.special.{_name}")(functools.partial(_evaluate, _function))
for _name, _function in _BY_ORDER.items():
    if _name[0] != "k":
        handles(f"scipy.special.{_name.format('v')}")(functools.partial(_of_order, _function))
handles("scipy.special.wofz")(lambda z: ufuncs.pointwise(lambda value: _wofz(cast(value, "c")), z, work=200))
handles(np.i0)(functools.partial(_evaluate, _REAL["i0"]))


@traced("scipy.special.logsumexp")
def logsumexp(a: Any, axis: Any = None, b: Any = None, keepdims: bool = False) -> Any:
    top = np.max(a, axis, keepdims=axis is not None)
    top = np.where(np.isfinite(top), top, 0)
    terms = np.exp(a - top)
    total = np.log(np.sum(terms if b is None else b * terms, axis, keepdims=keepdims))
    return total + (top if keepdims or axis is None else np.squeeze(top, axis))


@traced("scipy.special.softmax")
def _softmax(x: Any, axis: Any = None) -> Any:
    terms = np.exp(x - np.max(x, axis, keepdims=True))
    return terms / np.sum(terms, axis, keepdims=True)


@traced("scipy.special.log_softmax")
def _log_softmax(x: Any, axis: Any = None) -> Any:
    return x - logsumexp(x, axis, keepdims=True)


@traced("scipy.special.eval_legendre")
def _eval_legendre(n: int, x: Any) -> Any:
    return np.polynomial.legendre.legval(x, [0] * n + [1])
