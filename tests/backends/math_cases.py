"""Arguments that stress each `sf_` function, and reference values in higher precision."""

import ctypes
import ctypes.util
import functools

import numpy as np


def from_libm(name):
    """The C library's long double function, for those that NumPy lacks and SciPy has to fewer digits."""

    def reference(x):
        function = getattr(ctypes.CDLL(ctypes.util.find_library("m") or "ucrtbase"), name + "l")
        function.argtypes, function.restype = [ctypes.c_longdouble], ctypes.c_longdouble
        return np.array([function(float(value)) for value in x], np.longdouble)

    return reference


# The reference, and the error allowed on the CPU in ulps.
FUNCTIONS = {
    "abs": (np.abs, 0),
    "copysign": (np.copysign, 0),
    "floor": (np.floor, 0),
    "ceil": (np.ceil, 0),
    "trunc": (np.trunc, 0),
    "rint": (np.rint, 0),
    "fmod": (np.fmod, 0),
    "sqrt": (np.sqrt, 0.501),
    "cbrt": (np.cbrt, 1),
    "hypot": (np.hypot, 1.5),
    "pow": (np.power, 1.5),
    "exp": (np.exp, 1.5),
    "exp2": (np.exp2, 1.5),
    "expm1": (np.expm1, 2.5),
    "log": (np.log, 1.5),
    "log2": (np.log2, 2),
    "log10": (np.log10, 1),
    "log1p": (np.log1p, 1.5),
    "sin": (np.sin, 2.5),
    "cos": (np.cos, 2.5),
    "tan": (np.tan, 4.5),
    "asin": (np.arcsin, 2.5),
    "acos": (np.arccos, 1.5),
    "atan": (np.arctan, 2),
    "atan2": (np.arctan2, 3),
    "sinh": (np.sinh, 3.5),
    "cosh": (np.cosh, 3.5),
    "tanh": (np.tanh, 3),
    "asinh": (np.arcsinh, 2.5),
    "acosh": (np.arccosh, 2.5),
    "atanh": (np.arctanh, 2.5),
    "erf": (from_libm("erf"), 2),
    "erfc": (from_libm("erfc"), 5),
    "lgamma": (from_libm("lgamma"), 8),
    "tgamma": (from_libm("tgamma"), 10),
}
BINARY = ("copysign", "fmod", "hypot", "pow", "atan2")


def special_values(dtype):
    """Zeros, infinities, NaN, the ends of the type, and where routines switch form."""
    info = np.finfo(dtype)
    ends = [0, info.smallest_subnormal, info.tiny, info.eps, 1 / info.eps, 2 / info.eps, info.max, np.inf]
    seams = [0.25, 0.5, 1, 1.25, 1.5, 2, 2.25, 2.5, 3, 8.25, np.log(info.max), np.log(info.max) + np.log(2)]
    values = np.array(ends + seams, dtype)
    with np.errstate(over="ignore"):
        values = np.concatenate([values, np.nextafter(values, dtype(0)), np.nextafter(values, dtype(np.inf))])
    return np.concatenate([values, -values, [np.nan]], dtype=dtype)


def ordinary_values(rng, dtype, count):
    """Every magnitude, the usual ranges, the neighbours of 1, and the multiples of pi/2."""
    info = np.finfo(dtype)
    sizes = [
        np.exp2(rng.uniform(np.log2(info.smallest_subnormal), info.maxexp - 0.01, count)),
        np.exp2(rng.uniform(-30, 45, count)),
        *(rng.uniform(0, high, count) for high in (1, 3, 30, -1.02 * np.log(info.smallest_subnormal))),
        1 + rng.normal(size=count) * np.exp2(rng.uniform(-info.nmant, 0, count)),
        np.rint(np.exp2(rng.uniform(0, 0.8 * info.nmant, count))) * (np.pi / 2),
    ]
    values = rng.permutation(np.concatenate(sizes))
    return (values * rng.choice([-1, 1, 1], values.size)).astype(dtype)


def power_arguments(rng, dtype, count):
    """Powers that span the type, where an error in the logarithm grows most, and negative bases."""
    base = np.concatenate([rng.uniform(0.5, 2, count), np.abs(ordinary_values(rng, dtype, count // 4))]).astype(dtype)
    with np.errstate(divide="ignore"):
        exponent = rng.uniform(-1.05, 1.01, base.size) * np.finfo(dtype).maxexp / np.log2(base)
    return np.concatenate([base, -base]), np.concatenate([exponent, np.rint(exponent)]).astype(dtype)


@functools.cache
def cases(name, dtype, count=1000):
    """The two arguments, of which a unary function ignores the second, and the true values."""
    rng = np.random.default_rng(0)
    special = special_values(dtype)
    pairs = [(ordinary_values(rng, dtype, count), ordinary_values(rng, dtype, count))]
    pairs.append([grid.ravel() for grid in np.meshgrid(special, special if name in BINARY else special[:1])])
    if name == "pow":
        pairs.append(power_arguments(rng, dtype, count))
    if name == "fmod":  # quotients that round to an integer
        divisor = rng.uniform(0, 3, count).astype(dtype)
        pairs.append((divisor * rng.integers(0, 4000, count).astype(dtype), divisor))
    x, y = map(np.concatenate, zip(*pairs, strict=True))
    with np.errstate(all="ignore"):
        return x, y, FUNCTIONS[name][0](*(a.astype(np.longdouble) for a in ((x, y) if name in BINARY else (x,))))


def ulps(found, true):
    """The errors. A wrong NaN, infinity or sign of zero counts as infinite."""
    with np.errstate(all="ignore"):
        nearest = true.astype(found.dtype)
        spacing = np.spacing(np.minimum(np.abs(nearest), np.nextafter(np.finfo(found.dtype).max, 0)))
        errors = np.abs(found - true) / spacing
    same = ((found == nearest) & (np.signbit(found) == np.signbit(nearest))) | (np.isnan(found) & np.isnan(nearest))
    return np.where(np.isfinite(nearest) & np.isfinite(found) & (true != 0), errors, np.where(same, 0, np.inf))
