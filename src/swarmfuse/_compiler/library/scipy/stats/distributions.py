"""The distributions of `scipy.stats` as objects.

A method is run by SciPy if nothing depends on the point. Otherwise it is taken from `formulas.py`, which has the most
common laws and those that SciPy computes in C, or else from `continuous.py`.
"""

import functools
import operator
import sys
from dataclasses import dataclass
from typing import Any

from ....dispatch import attributes, calls, classes, folding
from ....dispatch.guards import CAPTURES, MISSING, read_attribute, read_own
from ....dispatch.registry import Builtin, Partial, handles, traced_partial
from ....program import Unsupported
from . import continuous, formulas

_SUMMARIES = ("mean", "var", "std", "median", "interval", "entropy", "support")
_OLD_NAMES = {"ccdf": "sf", "logccdf": "logsf", "icdf": "ppf", "iccdf": "isf"}
_REMEDY = "Write its formula out"


@dataclass(eq=False)
class Frozen:
    """A distribution with its parameters."""

    law: Any
    args: tuple[Any, ...]
    options: dict[str, Any]


@dataclass(eq=False)
class FrozenNormal:
    """`multivariate_normal(mean, cov)`."""

    options: dict[str, Any]


def _stats() -> Any:
    return sys.modules["scipy.stats"]


def _standard_name(law: Any) -> str | None:
    """Its name, if it is one of SciPy's own, or the copy of one that a frozen distribution holds."""
    original = vars(_stats()).get(name := str(read_attribute(law, "name")))
    alike = type(original) is type(law) and all(read_attribute(law, end) == getattr(original, end) for end in "ab")
    return name if alike else None


def _call(law: Any, method: str, /, *args: Any, **options: Any) -> Any:
    """`law.method(*args, **options)`."""
    name = _standard_name(law)
    if name:
        try:
            return folding.run(getattr(law, method), *args, **options)
        except folding.NotStatic:
            pass
    options = dict(options)
    args = args or tuple(options.pop(key) for key in ("x", "k", "q") if key in options and method != "nnlf")
    is_continuous = isinstance(law, _stats().rv_continuous)
    if name and formulas.has(name, method):
        version = traced_partial(formulas.evaluate, name, method)
    elif is_continuous and method == "nnlf":
        version = traced_partial(continuous.negative_log_likelihood, law)
    elif is_continuous and method in formulas.METHODS:
        version = traced_partial(continuous.evaluate, law, method)
    elif is_continuous and method in _SUMMARIES:
        version = traced_partial(continuous.summary, law, method)
    else:
        raise Unsupported(f"{name or type(law).__name__}.{method} of computed values does not compile", _REMEDY)
    return calls.call(version, *args, **options)


def _of_law(law: Any, method: str) -> Any:
    CAPTURES.pin(law)
    found = classes.class_attribute(type(law), method)
    ours = callable(found) and found.__module__.startswith("scipy.") and CAPTURES.read(law, read_own, method) is MISSING
    if not ours or (method.startswith("_") and method != "__call__"):
        return MISSING
    if method in ("__call__", "freeze"):
        return Builtin(lambda *args, **options: Frozen(law, args, options))
    if method not in (*formulas.METHODS, *_SUMMARIES, "nnlf"):
        raise Unsupported(f"a distribution's {method} does not compile", _REMEDY)
    return Builtin(functools.partial(_call, law, method))


def _of_frozen(frozen: Frozen, method: str) -> Any:
    if method == "dist":
        return frozen.law
    if method not in (*formulas.METHODS, *_SUMMARIES, *_OLD_NAMES):
        raise Unsupported(f"a distribution's {method} does not compile", _REMEDY)
    unbound = attributes.get(frozen.law, _OLD_NAMES.get(method, method))
    return Builtin(lambda *first: calls.call(unbound, *first, *frozen.args, **frozen.options))


@handles("scipy.stats.Normal", folds=False)
def _normal(*, mu: Any = 0.0, sigma: Any = 1.0) -> Frozen:
    return Frozen(_stats().norm, (mu, sigma), {})


@handles("scipy.stats.Uniform", folds=False)
def _uniform(*, a: Any, b: Any) -> Frozen:
    return Frozen(_stats().uniform, (a, calls.call(operator.sub, b, a)), {})


def _distribution(owner: Any, method: str) -> Any:
    cls = type(owner)
    if cls is FrozenNormal and method in ("pdf", "logpdf"):
        return Partial(traced_partial(formulas.multivariate_normal, method == "logpdf"), (), owner.options)
    if cls is not Frozen and not any(base.__module__.startswith("scipy.stats") for base in cls.__mro__):
        return MISSING
    if method in ("rvs", "sample"):
        raise calls.unsupported_call(_stats().norm.rvs)
    if isinstance(owner, _stats().rv_continuous | _stats().rv_discrete):
        return _of_law(owner, method)
    if isinstance(owner, Frozen):
        return _of_frozen(owner, method)
    if not cls.__module__.startswith("scipy.stats"):
        return MISSING
    CAPTURES.pin(owner)
    if cls.__name__ == "multivariate_normal_gen" and method == "__call__":
        return Builtin(lambda mean=None, cov=1: FrozenNormal({"mean": mean, "cov": cov}))
    if cls.__name__.startswith("multivariate_normal") and method in ("pdf", "logpdf"):
        density = traced_partial(formulas.multivariate_normal, method == "logpdf")
        if cls.__name__.endswith("frozen"):
            return Partial(density, (), {"mean": read_attribute(owner, "mean"), "cov": read_attribute(owner, "cov")})
        return density
    if cls.__name__ in ("rv_continuous_frozen", "rv_discrete_frozen"):
        law, args, options = (read_attribute(owner, part) for part in ("dist", "args", "kwds"))
        return _of_frozen(Frozen(law, args, options.read()), method)
    if cls.__name__ in ("Normal", "StandardNormal"):
        return _of_frozen(_normal(mu=read_attribute(owner, "mu"), sigma=read_attribute(owner, "sigma")), method)
    if cls.__name__ == "Uniform":
        return _of_frozen(_uniform(a=read_attribute(owner, "a"), b=read_attribute(owner, "b")), method)
    raise Unsupported(f"scipy.stats.{cls.__name__.removesuffix('_gen')}.{method} does not compile", _REMEDY)


calls.ATTRIBUTE_HOOKS.append(_distribution)
