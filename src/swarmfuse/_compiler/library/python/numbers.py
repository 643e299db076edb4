"""Python's numbers and types: conversions, `math`, `cmath`, `operator`, and questions about objects."""

import builtins
import cmath
import contextlib
import functools
import math
import operator
import typing
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from ...arrays import indexing, ufuncs
from ...control import flow
from ...dispatch import attributes, calls, classes, folding, operators, sequences, subscripts
from ...dispatch.guards import MISSING
from ...dispatch.registry import METHODS, Builtin, Closure, Partial, handles
from ...frontend.interpreter import QUIET, Suppress
from ...ir import ops
from ...program import Unsupported
from ...values import complexes
from ...values.objects import Array, Instance, as_scalar
from ...values.scalars import Scalar, apply, cast, fn, lift, settle, where


def _python(value: Scalar) -> Any:
    return settle(value.as_python())


def _number(value: Any) -> Scalar:
    """The argument of a function that takes one number."""
    if isinstance(value, Array) and value.shape:
        raise Unsupported("an array is passed where Python needs one number", "Index it, or use NumPy's function")
    if special := classes.special(value, "__float__"):
        value = calls.call(special)
    return as_scalar(value)


def _real(value: Any) -> Scalar:
    return cast(_number(value), "f")


def _to_whole(name: str, value: Any) -> Any:
    number = _number(value)
    if number.kind not in "bi":
        flow.throw_if(apply("isnan", number).node, ValueError)
        flow.throw_if(apply("isinf", number).node, OverflowError)
        number = fn(name, cast(number, "f"))
    return _python(cast(number, "i"))


handles(float)(lambda value: _python(_real(value)))
handles(bool, operator.truth, folds=False)(lambda value=False: operators.boolean(operators.truth(value)))
handles(operator.not_, folds=False)(lambda value: operators.boolean(ops.invert(operators.truth(value))))
handles(operator.index)(lambda value: sequences.integer(indexing.whole_number(value)))
handles(int, math.trunc)(functools.partial(_to_whole, "trunc"))
handles(math.floor)(functools.partial(_to_whole, "floor"))
handles(math.ceil)(functools.partial(_to_whole, "ceil"))
handles(abs, operator.abs, folds=False)(functools.partial(operators.unary, "abs"))
handles(pow, folds=False)(functools.partial(operators.binary, "pow"))
handles(divmod)(lambda a, b: (operators.binary("floordiv", a, b), operators.binary("mod", a, b)))
handles(operator.getitem, folds=False)(subscripts.getitem)
handles(str, repr, format)(lambda *args: calls.TEXT)
handles(typing.cast, folds=False)(lambda _, value: value)
handles(slice, folds=False)(slice)
handles(functools.partial, folds=False)(lambda function, /, *args, **options: Partial(function, args, options))
handles(functools.wraps, folds=False)(lambda _: Builtin(lambda function: function))
handles(functools.cache, folds=False)(lambda function: function)
handles(functools.lru_cache, folds=False)(
    lambda maxsize=None, typed=False: maxsize if isinstance(maxsize, Closure) else Builtin(lambda function: function)
)
handles(object.__init__, folds=False)(lambda instance: None)
handles(object.__setattr__, folds=False)(functools.partial(attributes.put, hooks=False))
handles(setattr, folds=False)(attributes.put)
handles(hasattr, folds=False)(lambda owner, name: attributes.find(owner, name) is not MISSING)
handles(type, folds=False)(classes.class_of)
handles(super, folds=False)(attributes.Super)
handles(issubclass, folds=False)(issubclass)
handles(np.isscalar, folds=False)(lambda value: isinstance(value, Scalar) or np.isscalar(value))
handles(np.iterable, folds=False)(
    lambda value: hasattr(classes.class_of(value), "__iter__") and getattr(value, "ndim", 1) > 0
)
for _name in operators.UFUNCS.keys() - {"abs"}:
    _apply = operators.unary if _name in ("neg", "pos", "invert") else operators.binary
    handles(getattr(operator, f"__{_name}__"), folds=False)(functools.partial(_apply, _name))
for _pure in (np.dtype, np.finfo, np.iinfo, ord, chr, bin, frozenset):
    handles(_pure)(lambda *args: folding.fixed(args))


@handles(np.errstate, warnings.catch_warnings, folds=False)
def _quiet(**options: Any) -> object:
    if not set(options.values()) <= {"ignore", "warn"}:
        raise Unsupported("turning floating-point warnings into errors does not compile", "Test with np.isfinite")
    return QUIET


@handles(warnings.simplefilter, warnings.filterwarnings, folds=False)
def _filter_warnings(action: str, *args: Any, **options: Any) -> None:
    _quiet(action=action)


def _getter(get: Callable[[Any, Any], Any], *keys: Any) -> Builtin:
    return Builtin(lambda owner: tuple(get(owner, key) for key in keys) if len(keys) > 1 else get(owner, keys[0]))


handles(operator.itemgetter, folds=False)(functools.partial(_getter, subscripts.getitem))
handles(operator.attrgetter, folds=False)(
    functools.partial(_getter, lambda owner, name: functools.reduce(attributes.get, name.split("."), owner))
)
handles(contextlib.suppress, folds=False)(lambda *errors: Suppress(errors))


@handles(math.remainder)
def _remainder(a: Any, b: Any) -> Any:
    flow.throw_if(_real(b).equals(0).node, ValueError)
    return _python(_real(a) - fn("rint", _real(a) / _real(b)) * _real(b))


@handles(complex)
def _complex(real: Any = 0, imag: Any = 0) -> Any:
    return _python(_number(real) + _number(imag) * 1j)


def _decimal(number: Scalar, scale: float) -> Scalar:
    """Python rounds the exact product with the scale, so 2.675 goes down. It is formed here in two exact parts."""
    below, high = fn("floor", number * scale), fn("rint", number * 2.0**20) / 2.0**20
    past_half = (high * scale - (below + 0.5)) + (number - high) * scale
    rounded = where(past_half.equals(0), fn("rint", below + 0.5), below + (past_half > 0))
    return where(abs(number * scale) < 2.0**52, rounded / scale, number)


@handles(round)
def _round(number: Any, ndigits: Any = None) -> Any:
    if ndigits is None:
        return _to_whole("rint", number)
    if _number(number).python and _number(number).kind == "f" and isinstance(ndigits, int) and 0 < ndigits < 16:
        return _python(_decimal(_number(number), 10.0**ndigits))
    return settle(lift(calls.call(np.round, _number(number), ndigits)).as_python(_number(number).python))


@handles(getattr, folds=False)
def _getattr(owner: Any, name: str, default: Any = MISSING) -> Any:
    value = attributes.get(owner, name) if default is MISSING else attributes.find(owner, name)
    return default if value is MISSING else value


@handles(isinstance, folds=False)
def _isinstance(value: Any, wanted: Any) -> bool:
    return issubclass(classes.class_of(value), wanted)


@handles(callable, folds=False)
def _callable(value: Any) -> bool:
    if isinstance(value, Instance):
        return classes.special(value, "__call__") is not None
    return isinstance(value, Closure | Partial | Builtin) or (
        not isinstance(value, Scalar) and builtins.callable(value)
    )


def _finite(*numbers: Scalar) -> Scalar:
    return functools.reduce(operator.and_, (apply("isfinite", number) for number in numbers))


_DOMAIN_ERRORS: dict[str, Callable[..., Scalar]] = {
    # Where `math` raises ValueError.
    "sqrt": lambda a: a < 0,
    **dict.fromkeys(("log", "log2", "log10"), lambda a: a <= 0),
    **dict.fromkeys(("asin", "acos"), lambda a: abs(a) > 1),
    **dict.fromkeys(("gamma", "lgamma"), lambda a: (a <= 0) & a.equals(fn("floor", a))),
    "log1p": lambda a: a <= -1,
    "acosh": lambda a: a < 1,
    "atanh": lambda a: abs(a) >= 1,
    "fmod": lambda a, b: b.equals(0),
    "pow": lambda a, b: ((a < 0) & (b > fn("floor", b))) | (a.equals(0) & (b < 0)),
}
_OVERFLOWS = {"exp", "exp2", "expm1", "sinh", "cosh", "pow", "gamma", "ldexp"}
_UFUNC_NAMES = {"pow": "power", "gamma": "tgamma"}


def _math(name: str, *values: Any) -> Any:
    args = [_real(value) for value in values]
    if name in _DOMAIN_ERRORS:
        flow.throw_if(_DOMAIN_ERRORS[name](*args).node, ValueError, "math domain error")
    if name in ("sin", "cos", "tan", "fmod") and flow.is_caught(ValueError):  # otherwise their own NaN serves
        flow.throw_if(apply("isinf", args[0]).node, ValueError)
    result = apply(_UFUNC_NAMES.get(name, name), *args)
    if name in _OVERFLOWS:
        flow.throw_if((apply("isinf", result) & _finite(*args)).node, OverflowError, "math range error")
    return _python(result)


for _name in ops.FUNCTIONS.keys() | {"fabs", "gamma", "isnan", "isinf", "isfinite", "degrees", "radians", "ldexp"}:
    if _name not in ("floor", "ceil", "trunc") and hasattr(math, _name):
        handles(getattr(math, _name))(functools.partial(_math, _name))


@handles(math.log)
def _log(value: Any, base: Any = None) -> Any:
    return _math("log", value) if base is None else operators.binary("truediv", _log(value), _math("log", base))


@handles(math.hypot)
def _hypot(*values: Any) -> Any:
    return _python(functools.reduce(functools.partial(fn, "hypot"), map(_real, values[1:]), abs(_real(values[0]))))


@handles(math.modf)
def _modf(value: Any) -> tuple[Any, Any]:
    whole = fn("trunc", _real(value))
    return _python(where(apply("isinf", whole), 0.0, _real(value) - whole)), _python(whole)


@handles(math.isclose, cmath.isclose)
def _isclose(a: Any, b: Any, *, rel_tol: Any = 1e-9, abs_tol: Any = 0.0) -> Any:
    a, b = _number(a), _number(b)
    allowed = apply("maximum", lift(rel_tol) * apply("maximum", abs(a), abs(b)), lift(abs_tol))
    return _python(a.equals(b) | (_finite(a, b) & (abs(a - b) <= allowed)))


def _cmath(name: str, value: Any) -> Any:
    return _python(apply(name, cast(_number(value), "c")))


for _name in ("sqrt", "exp", "log", "log10", "sin", "cos", "tan", "sinh", "cosh", "tanh", "isnan", "isinf", "isfinite"):
    handles(getattr(cmath, _name))(functools.partial(_cmath, _name))
for _name in ("sin", "cos", "tan", "tanh"):
    handles(getattr(cmath, f"a{_name}"))(functools.partial(_cmath, f"arc{_name}"))
handles(cmath.polar)(lambda z: (_python(abs(cast(_number(z), "c"))), calls.call(cmath.phase, z)))
handles(cmath.rect)(
    lambda r, phi: _python(complexes.pair(_real(r) * fn("cos", _real(phi)), _real(r) * fn("sin", _real(phi))))
)


@handles(cmath.phase)
def _phase(z: Any) -> Any:
    return _python(fn("atan2", complexes.im(_number(z)), complexes.re(_number(z))))


def _conjugate(value: Any) -> Any:
    result = ufuncs.ufunc("conjugate", value)
    return (
        settle(result.as_python(value.python)) if isinstance(value, Scalar) and isinstance(result, Scalar) else result
    )


METHODS[Array, "conj"] = METHODS[Array, "conjugate"] = Builtin(_conjugate)
METHODS[Array, "is_integer"] = Builtin(lambda a: _python(_finite(a) & a.equals(apply("floor", a))))
