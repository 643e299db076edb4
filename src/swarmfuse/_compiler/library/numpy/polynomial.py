"""NumPy's polynomials: the functions, and objects such as `poly1d`."""

from typing import Any

import numpy as np

from ...dispatch import calls, folding
from ...dispatch.guards import MISSING, read_attribute
from ...dispatch.registry import Builtin, Partial, handles, traced, traced_partial
from .linalg import least_squares

_SERIES = {
    "Polynomial": np.polynomial.polynomial.polyval,
    "Chebyshev": np.polynomial.chebyshev.chebval,
    "Legendre": np.polynomial.legendre.legval,
}
_POLYNOMIALS = (np.poly1d, *(getattr(np.polynomial, name) for name in _SERIES))


@traced(np.polyval)
def polyval(p: Any, x: Any) -> Any:
    x = np.asarray(x)
    value = np.zeros_like(x)
    for coefficient in p:
        value = value * x + coefficient
    return value


@traced(np.polynomial.polynomial.polyval)
def _power_series(x: Any, c: Any) -> Any:
    return np.polyval(c[::-1], x)


@traced(np.polynomial.chebyshev.chebval)
def _chebyshev_series(x: Any, c: Any) -> Any:
    x = np.asarray(x)
    near = far = np.zeros_like(x)
    for coefficient in c[:0:-1]:
        near, far = coefficient + 2 * x * near - far, near
    return c[0] + x * near - far


@traced(np.polynomial.legendre.legval)
def _legendre_series(x: Any, c: Any) -> Any:
    x = np.asarray(x)
    near = far = np.zeros_like(x)
    for k in range(len(c) - 1, -1, -1):
        near, far = c[k] + (2 * k + 1) / (k + 1) * x * near - (k + 1) / (k + 2) * far, near
    return near


@traced(np.polyder)
def _polyder(p: Any, m: int = 1) -> Any:
    p = np.asarray(p)
    for _ in range(m):
        p = p[:-1] * np.arange(len(p) - 1, 0, -1)
    return p


@traced(np.polyadd)
def _polyadd(a1: Any, a2: Any) -> Any:
    n = max(len(a1), len(a2))
    return np.pad(a1, (n - len(a1), 0)) + np.pad(a2, (n - len(a2), 0))


@traced(np.vander)
def _vander(x: Any, N: Any = None, increasing: bool = False) -> Any:
    n = len(x) if N is None else N
    return np.stack([np.asarray(x) ** (k if increasing else n - 1 - k) for k in range(n)], 1)


@traced(np.polyfit)
def _polyfit(x: Any, y: Any, deg: int, *, w: Any = None) -> Any:
    powers = np.vander(x, deg + 1)
    if w is not None:
        powers, y = (powers.T * w).T, (np.transpose(y) * w).T
    sizes = np.linalg.norm(powers, axis=0)  # the rank is judged after scaling
    return (least_squares(powers / sizes, y, None)[0].T / sizes).T


@traced(np.polyint)
def _polyint(p: Any) -> Any:
    return np.append(np.divide(p, np.arange(len(p), 0, -1)), 0)


def series(evaluate: Any, polynomial: Any, x: Any) -> Any:
    """A call of one of `np.polynomial`'s classes."""
    (low, high), (left, right) = polynomial.domain, polynomial.window
    return evaluate(left + (np.asarray(x) - low) * ((right - left) / (high - low)), polynomial.coef)


def _derived(polynomial: Any, name: str, args: tuple[Any, ...]) -> Any:
    for part in ("coeffs",) if isinstance(polynomial, np.poly1d) else ("coef", "domain", "window"):
        read_attribute(polynomial, part)
    return getattr(polynomial, name)(*folding.static(args))


handles(np.poly1d)(lambda coefficients: Partial(np.polyval, (coefficients,)))
handles(np.polynomial.Polynomial)(lambda coef: Partial(np.polynomial.polynomial.polyval, (), {"c": coef}))


def _attribute(owner: Any, name: str) -> Any:
    cls = type(owner)
    if cls in _POLYNOMIALS and name in ("deriv", "integ"):
        return Builtin(lambda *args: _derived(owner, name, args))
    if cls not in _POLYNOMIALS or name != "__call__":
        return MISSING
    if cls is np.poly1d:
        return Partial(np.polyval, (read_attribute(owner, "coeffs"),))
    return traced_partial(series, _SERIES[cls.__name__], owner)


calls.ATTRIBUTE_HOOKS.append(_attribute)
