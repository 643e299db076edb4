"""Objects of NumPy and SciPy that are called like functions: distributions, interpolators and polynomials."""

import copy
import functools
import importlib
import sys
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...control import flow
from ...dispatch import calls, folding, operators, sequences
from ...dispatch.guards import CAPTURES, MISSING
from ...dispatch.registry import Builtin, Partial, handles
from ...program import Unsupported
from ...values.objects import Dict, as_tensor
from ...values.state import Box
from ..numpy import numeric
from . import distributions, scientific

_SERIES = {
    "Polynomial": np.polynomial.polynomial.polyval,
    "Chebyshev": np.polynomial.chebyshev.chebval,
    "Legendre": np.polynomial.legendre.legval,
}
_POLYNOMIALS = (np.poly1d, *(getattr(np.polynomial, name) for name in _SERIES))
_PIECEWISE = ("PPoly", "CubicSpline", "CubicHermiteSpline", "PchipInterpolator", "Akima1DInterpolator")
_SPLINES = ("UnivariateSpline", "InterpolatedUnivariateSpline", "LSQUnivariateSpline")


@dataclass(eq=False)
class Frozen:
    """A distribution with its parameters."""

    name: str
    args: tuple[Any, ...]
    options: Dict


def _read(owner: Any, name: str) -> Any:
    return CAPTURES.read(owner, getattr, name)


def _traced(function: Any, *args: Any) -> Partial:
    return Partial(Builtin(function, traced=True), args)


def _known_method(name: str, method: str) -> bool:
    quantile = method not in ("ppf", "isf") or name in distributions.QUANTILES
    if name in distributions.DENSITY_ONLY:
        return method in ("pdf", "logpdf")
    return name in distributions.SHAPES and method in distributions.METHODS and quantile


def _distribution(owner: Any, method: str) -> Any:
    cls = type(owner)
    if cls is not Frozen and not cls.__module__.startswith("scipy.stats"):
        return MISSING
    if method == "rvs":
        raise calls.refusal(sys.modules["scipy.stats"].norm.rvs)
    if cls.__name__.startswith("multivariate_normal") and method in ("pdf", "logpdf"):
        density = _traced(distributions.multivariate_normal, method == "logpdf")
        if cls.__name__.endswith("frozen"):
            return Partial(density, (), {"mean": _read(owner, "mean"), "cov": _read(owner, "cov")})
        return density
    if cls.__name__ in ("rv_continuous_frozen", "rv_discrete_frozen"):
        if not type(_read(owner, "dist")).__module__.startswith("scipy.stats"):
            raise Unsupported("a distribution of your own class does not compile", "Write its formula out")
        owner = Frozen(
            type(_read(owner, "dist")).__name__.removesuffix("_gen"), _read(owner, "args"), _read(owner, "kwds")
        )
    name = owner.name if isinstance(owner, Frozen) else cls.__name__.removesuffix("_gen")
    if isinstance(owner, Frozen) and _known_method(name, method):
        return _traced(distributions.frozen, name, method, owner.args, owner.options)
    if not isinstance(owner, Frozen) and method == "__call__":
        return Builtin(lambda *args, **options: Frozen(name, args, Dict(options)))
    if not isinstance(owner, Frozen) and _known_method(name, method):
        return _traced(distributions.evaluate, name, method)
    law, title = getattr(sys.modules["scipy.stats"], name, None), f"scipy.stats.{name}.{method}"
    if method in (*distributions.METHODS, "mean", "var", "std", "median", "interval", "entropy"):
        if law is owner:
            return Builtin(functools.partial(_fixed_only, getattr(owner, method), title))
        if isinstance(owner, Frozen) and type(law).__name__ == f"{name}_gen":
            ask = functools.partial(_ask_frozen, law, method)
            return Builtin(functools.partial(_fixed_only, ask, title, owner.args, owner.options))
    raise Unsupported(f"scipy.stats.{name}.{method} does not compile", "Write its formula out")


def _ask_frozen(law: Any, method: str, args: tuple[Any, ...], options: dict[str, Any], *more: Any, **named: Any) -> Any:
    return getattr(law(*args, **options), method)(*more, **named)


def _fixed_only(function: Any, title: str, *args: Any, **options: Any) -> Any:
    try:
        return folding.run(function, *args, **options)
    except folding.NotFixed:
        raise Unsupported(f"{title} of a computed value does not compile", "Write its formula out") from None


def piecewise(knots: Any, coefficients: Any, extrapolate: Any) -> Partial:
    """A callable piecewise polynomial."""
    if coefficients.ndim != 2:
        raise Unsupported("an interpolator of several columns does not compile", "Make one for each column")
    return _traced(scientific.piecewise_polynomial, knots, coefficients, extrapolate)


def _spline(knots: Any, coefficients: Any, degree: int, extrapolate: Any) -> Partial:
    if calls.call(np.size, coefficients) != sequences.length(coefficients):
        raise Unsupported("an interpolator of several columns does not compile", "Make one for each column")
    breaks = folding.run(spline_breaks, knots, degree)
    return piecewise(breaks, folding.run(spline_pieces, coefficients, knots, degree), extrapolate)


def spline_breaks(knots: Any, degree: int) -> Any:
    return np.array(knots[degree : len(knots) - degree], float)


def spline_pieces(coefficients: Any, knots: Any, degree: int) -> Any:
    """A B-spline's polynomial between each two of its breaks."""
    padded = np.pad(np.ravel(coefficients).astype(float), (0, len(knots) - len(coefficients)))
    pieces = importlib.import_module("scipy.interpolate").PPoly.from_spline((np.asarray(knots, float), padded, degree))
    return pieces.c[:, degree : len(knots) - 1 - degree].copy()


@handles("scipy.interpolate.splev")
def _splev(x: Any, tck: Any, der: int = 0) -> Any:
    knots, coefficients, degree = sequences.items(tck)
    return calls.call(_spline(knots, coefficients, degree, True), x, der)


def _grid(owner: Any) -> Partial:
    axes, values = _read(owner, "grid"), _read(owner, "values")
    if _read(owner, "method") != "linear" or values.ndim != len(axes):
        raise Unsupported("RegularGridInterpolator compiles only when linear, with one value at each node")
    return _traced(scientific.on_grid, axes, values, _read(owner, "bounds_error"), _read(owner, "fill_value"))


def straight(knots: Any, heights: Any) -> Partial:
    if heights.ndim != 1:
        raise Unsupported("an interpolator of several columns does not compile", "Make one for each column")
    slopes = calls.call(np.divide, calls.call(np.diff, heights), calls.call(np.diff, knots))
    return piecewise(knots, calls.call(np.stack, (slopes, heights.rearranged(lambda a: a[:-1]))), True)


def _interp1d(owner: Any) -> Any:
    knots, kind, fill = _read(owner, "x"), _read(owner, "_kind"), _read(owner, "fill_value")
    if kind not in ("linear", "spline"):
        raise Unsupported(f"interp1d of kind {kind!r} does not compile", "Use np.searchsorted")
    inside = straight(knots, _read(owner, "y")) if kind == "linear" else _callable(_read(owner, "_spline"), "__call__")
    outside = fill if isinstance(fill, str | tuple) else (fill, fill)
    return _traced(scientific.interpolated, knots, inside, "raise" if _read(owner, "bounds_error") else outside)


def _derived(polynomial: Any, name: str, args: tuple[Any, ...]) -> Any:
    for part in ("coeffs",) if isinstance(polynomial, np.poly1d) else ("coef", "domain", "window"):
        _read(polynomial, part)
    return getattr(polynomial, name)(*folding.fixed(args))


def _callable(owner: Any, name: str) -> Any:
    cls = type(owner)
    if cls in _POLYNOMIALS and name in ("deriv", "integ"):
        return Builtin(lambda *args: _derived(owner, name, args))
    if cls.__name__ in _PIECEWISE and cls.__module__.startswith("scipy") and name in ("derivative", "antiderivative"):
        for part in ("x", "c", "extrapolate"):
            _read(owner, part)
        return Builtin(lambda *args, **options: folding.run(getattr(owner, name), *args, **options))
    if name != "__call__" or not cls.__module__.startswith(("numpy", "scipy")):
        return MISSING
    if cls is np.vectorize and not (owner.excluded or owner.signature):
        return _vectorize(_read(owner, "pyfunc"), _read(owner, "otypes"))
    if cls is np.poly1d:
        return Partial(np.polyval, (_read(owner, "coeffs"),))
    if cls.__name__ in _SERIES:
        return _traced(scientific.series, _SERIES[cls.__name__], owner)
    if cls.__name__ in _PIECEWISE:
        return piecewise(*(_read(owner, part) for part in ("x", "c", "extrapolate")))
    if cls.__name__ == "BSpline":
        return _spline(*(_read(owner, part) for part in ("t", "c", "k", "extrapolate")))
    if cls.__name__ in _SPLINES and _read(owner, "ext") == 0:
        return _spline(*_read(owner, "_eval_args"), True)  # type: ignore[call-arg]
    if cls.__name__ == "RegularGridInterpolator":
        return _grid(owner)
    return _interp1d(owner) if cls.__name__ == "interp1d" else MISSING


@handles(np.vectorize, folds=False)
def _vectorize(pyfunc: Any, otypes: Any = None) -> Partial:
    return _traced(numeric.vectorized, pyfunc, otypes and folding.fixed(otypes)[0])


handles(np.poly1d)(lambda coefficients: Partial(np.polyval, (coefficients,)))
handles(np.polynomial.Polynomial)(lambda coef: Partial(np.polynomial.polynomial.polyval, (), {"c": coef}))


class Draws(Box):
    """A random generator made inside the function from a fixed seed, so that every call draws the same numbers."""


def _seeded(make: Any, seed: Any = None) -> Draws:
    if seed is None:
        raise calls.refusal(make)
    return Draws(make(folding.fixed(seed, "the seed")))


def _draw(owner: Draws, name: str, /, *args: Any, **options: Any) -> Any:
    generator = copy.deepcopy(owner.read())
    try:
        drawn = folding.run(getattr(generator, name), *args, **options)
    except folding.NotFixed:
        if name != "normal":
            raise Unsupported(f"{name} with computed parameters does not compile", "Scale fixed samples") from None
        given = {"loc": 0, "scale": 1} | dict(zip(("loc", "scale", "size"), args, strict=False)) | options
        shape = np.broadcast_shapes(*(as_tensor(given[key]).shape for key in ("loc", "scale")))
        flow.throw_if(operators.truth(calls.call(np.any, calls.call(np.less, given["scale"], 0))), ValueError)
        unit = folding.run(generator.standard_normal, given.get("size") or shape or None)
        drawn = calls.call(np.add, given["loc"], calls.call(np.multiply, given["scale"], unit))
    owner.write(generator)
    return drawn


def _generator_method(owner: Any, name: str) -> Any:
    return Partial(Builtin(_draw), (owner, name)) if isinstance(owner, Draws) and name != "shuffle" else MISSING


for _name in ("default_rng", "RandomState"):
    handles(f"numpy.random.{_name}", folds=False)(lambda seed=None, name=_name: _seeded(getattr(np.random, name), seed))
calls.ATTRIBUTE_HOOKS += [_distribution, _callable, _generator_method]
