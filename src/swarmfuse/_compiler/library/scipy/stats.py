"""`scipy.stats`: its distributions as objects, and its summaries. The formulas are in `distributions.py`."""

import functools
import sys
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...dispatch import calls, folding
from ...dispatch.guards import MISSING, read_attribute
from ...dispatch.registry import Builtin, Partial, fall_back, named_tuple, traced, traced_partial
from ...program import Unsupported
from ...values.objects import Dict
from . import distributions

_Pearson = named_tuple("PearsonRResult", "statistic pvalue")


@dataclass(eq=False)
class Frozen:
    """A distribution with its parameters."""

    name: str
    args: tuple[Any, ...]
    options: Dict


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
        raise calls.unsupported_call(sys.modules["scipy.stats"].norm.rvs)
    if cls.__name__.startswith("multivariate_normal") and method in ("pdf", "logpdf"):
        density = traced_partial(distributions.multivariate_normal, method == "logpdf")
        if cls.__name__.endswith("frozen"):
            return Partial(density, (), {"mean": read_attribute(owner, "mean"), "cov": read_attribute(owner, "cov")})
        return density
    if cls.__name__ in ("rv_continuous_frozen", "rv_discrete_frozen"):
        if not type(read_attribute(owner, "dist")).__module__.startswith("scipy.stats"):
            raise Unsupported("a distribution of your own class does not compile", "Write its formula out")
        owner = Frozen(
            type(read_attribute(owner, "dist")).__name__.removesuffix("_gen"),
            read_attribute(owner, "args"),
            read_attribute(owner, "kwds"),
        )
    name = owner.name if isinstance(owner, Frozen) else cls.__name__.removesuffix("_gen")
    if isinstance(owner, Frozen) and _known_method(name, method):
        return traced_partial(distributions.frozen, name, method, owner.args, owner.options)
    if not isinstance(owner, Frozen) and method == "__call__":
        return Builtin(lambda *args, **options: Frozen(name, args, Dict(options)))
    if not isinstance(owner, Frozen) and _known_method(name, method):
        return traced_partial(distributions.evaluate, name, method)
    law, title = getattr(sys.modules["scipy.stats"], name, None), f"scipy.stats.{name}.{method}"
    if method in (*distributions.METHODS, "mean", "var", "std", "median", "interval", "entropy"):
        if law is owner:
            return Builtin(functools.partial(_static_only, getattr(owner, method), title))
        if isinstance(owner, Frozen) and type(law).__name__ == f"{name}_gen":
            ask = functools.partial(_ask_frozen, law, method)
            return Builtin(functools.partial(_static_only, ask, title, owner.args, owner.options))
    raise Unsupported(f"scipy.stats.{name}.{method} does not compile", "Write its formula out")


def _ask_frozen(law: Any, method: str, args: tuple[Any, ...], options: dict[str, Any], *more: Any, **named: Any) -> Any:
    return getattr(law(*args, **options), method)(*more, **named)


def _static_only(function: Any, title: str, *args: Any, **options: Any) -> Any:
    try:
        return folding.run(function, *args, **options)
    except folding.NotStatic:
        raise Unsupported(f"{title} of a computed value does not compile", "Write its formula out") from None


calls.ATTRIBUTE_HOOKS.append(_distribution)


@traced("scipy.stats.entropy", folds=False)
def _entropy(pk: Any, qk: Any = None) -> Any:
    from scipy.special import entr, rel_entr

    shares = pk / np.sum(pk, 0)
    return np.sum(entr(shares) if qk is None else rel_entr(shares, qk / np.sum(qk, 0)), 0)


@traced("scipy.stats.pearsonr", folds=False)
def _pearsonr(x: Any, y: Any) -> Any:
    from scipy.special import betainc

    r = np.corrcoef(x, y)[0, 1] if np.ndim(x) == np.ndim(y) == 1 else fall_back("a correlation of matrices")
    return _Pearson(r, betainc(len(x) / 2 - 1, 0.5, 1 - r * r))


@traced("scipy.stats.rankdata")
def _rankdata(a: Any) -> Any:
    a = np.ravel(a)
    ranks = np.sum(a < a[:, None], 1) + (np.sum(a == a[:, None], 1) + 1) / 2
    return np.where(np.any(np.isnan(a)), np.nan, ranks)


@traced("scipy.stats.zscore")
def _zscore(a: Any, axis: Any = 0, ddof: int = 0) -> Any:
    return (a - np.mean(a, axis, keepdims=True)) / np.std(a, axis, ddof=ddof, keepdims=True)


@traced("scipy.stats.skew")
def _skew(a: Any, axis: Any = 0) -> Any:
    return np.mean(_zscore(a, axis) ** 3, axis)


@traced("scipy.stats.kurtosis")
def _kurtosis(a: Any, axis: Any = 0, fisher: bool = True) -> Any:
    return np.mean(_zscore(a, axis) ** 4, axis) - 3 * fisher


@traced("scipy.stats.gmean")
def _gmean(a: Any, axis: Any = 0) -> Any:
    return np.exp(np.mean(np.log(a), axis))
