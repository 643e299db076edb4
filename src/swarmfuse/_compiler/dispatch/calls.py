"""Decide what a call means: trace it, use the compiler's own version, run it now, or refuse it."""

from __future__ import annotations

import dataclasses
import enum
import functools
import inspect
import re
import sys
import types
from collections.abc import Callable
from typing import Any

import numpy as np

from ..control import flow
from ..frontend import interpreter, source
from ..frontend.guards import CAPTURES, MISSING, OUTSIDE, is_pandas, read_class
from ..program import COMPILER, SIMPLER, Refused, Unsupported
from ..values.objects import Array, Either, Instance, Selection
from ..values.scalars import NUMBERS
from ..values.state import usable
from . import attributes, folding, operators
from .registry import LIBRARY, METHODS, Builtin, Closure, Partial

PACKAGE = __name__.partition(".")[0]
ATTRIBUTE_HOOKS: list[Callable[[Any, str], Any]] = []
"""Give the compiler's version of an attribute of a library's object, or MISSING."""

_FOREIGN = {"numpy", "scipy", "pandas", "torch", "jax", "cupy", "sklearn", "matplotlib", *sys.stdlib_module_names}
_OVERWRITES = ("overwrite_a", "overwrite_b", "overwrite_ab", "overwrite_x", "overwrite_input")
_ADVICE = {
    "draws random numbers": "Draw the samples once, outside the function, and pass them in",
    "changes a library's settings": "Do that once, outside the function",
    "prints or logs": "Remove that, and follow the search with `callback`",
    "uses the clock, files or other programs": "Do that outside the function, and pass the results in",
}
_NOISE, _SETTINGS, _OUTPUT, _WORLD = _ADVICE
_EFFECTS = dict.fromkeys(("random", "_random", "secrets", "numpy.random"), _NOISE)
_EFFECTS |= dict.fromkeys(("builtins.print", "logging", "warnings", "_warnings", "pprint", "tqdm"), _OUTPUT)
_EFFECTS |= dict.fromkeys(("numpy.seterr", "numpy.set_printoptions"), _SETTINGS)
_EFFECTS |= dict.fromkeys(("time", "datetime", "os", "posix", "nt", "io", "_io", "subprocess", "pathlib"), _WORLD)


def _is_foreign(module: str | None) -> bool:
    """Whether a module is a library whose code is not worth tracing. The user's own may shadow a name of Python's."""
    root = (module or "").partition(".")[0]
    if root not in sys.stdlib_module_names:
        return root in _FOREIGN
    file = getattr(sys.modules.get(root), "__file__", None)
    return file is None or file.startswith((sys.base_prefix, sys.base_exec_prefix))


def is_user_object(value: Any) -> bool:
    cls = type(value)
    return cls is Instance or _is_user_class(cls)


def _is_user_class(cls: type) -> bool:
    if cls.__module__ == "builtins":  # as is a class made by `exec` with no module name
        return any(isinstance(member, types.FunctionType) for member in vars(cls).values())
    return not (cls.__module__.startswith(COMPILER) or _is_foreign(cls.__module__))


def is_frame(value: Any) -> bool:
    return is_pandas(value, "DataFrame")


def special(owner: Any, name: str) -> Partial | None:
    """A special method that the user's class defines in Python."""
    if isinstance(owner, NUMBERS) or not is_user_object(owner):
        return None
    found = attributes.class_attribute(attributes.class_of(owner), name)
    return Partial(found, (owner,)) if isinstance(found, types.FunctionType) else None


def library(function: Any) -> Builtin | None:
    entry = LIBRARY.get(id(function))
    return entry[1] if entry else None


def library_attribute(owner: Any, name: str) -> Any:
    return next((value for hook in ATTRIBUTE_HOOKS if (value := hook(owner, name)) is not MISSING), MISSING)


def array_method(owner: Any, name: str) -> Partial:
    """Most methods of an array are NumPy's function of that name."""
    if isinstance(owner, Array) and owner.labels is not None:
        if (value := library_attribute(owner, name)) is not MISSING:
            return value  # type: ignore[no-any-return]
        raise Unsupported(f"Series.{name} does not compile", "Use .to_numpy()")
    function = METHODS.get((Array, name)) or (
        None if name in ("resize", "put", "partition") else getattr(np, name, None)
    )
    if function is None or not callable(getattr(np.ndarray, name, getattr(float, name, None))):
        raise Unsupported(f"the attribute {name!r} of an array does not compile")
    return Partial(function, (owner,))


def text(function: Callable[..., str], *args: Any, **options: Any) -> Any:
    try:
        return folding.run(function, *args, **options)
    except folding.NotFixed:
        return operators.TEXT


def call(function: Any, /, *args: Any, **options: Any) -> Any:
    """`function(*args, **options)`."""
    if isinstance(function, Closure):
        return interpreter.invoke(function, args, options)
    if isinstance(function, Partial):
        return call(function.function, *function.args, *args, **function.options | options)
    if isinstance(function, Either):
        sides = (functools.partial(call, side, *args, **options) for side in (function.yes, function.no))
        return flow.branch(function.condition, *sides)
    builtin = function if isinstance(function, Builtin) else library(function)
    if options and folding.is_pure(function):  # leave to overwrite an argument need not be used
        if any(options.get(name) for name in _OVERWRITES) and any(map(_is_captured, args)):
            raise Refused(f"it may overwrite {OUTSIDE}", "Leave the overwrite option out")
        options = {name: value for name, value in options.items() if name not in _OVERWRITES}
    if plain := _without_labels(function, args):
        return call(*plain, **options)
    if (builtin.folds if builtin else folding.is_pure(function)) and "out" not in options:
        try:
            return folding.run(function, *args, **options)
        except folding.NotFixed:
            pass
    if builtin is None:
        return _call_object(function, args, options)
    if builtin.traced:
        return call(_closure(builtin.function), *args, **options)
    if any(isinstance(arg, Either) for arg in args):
        return flow.distributed(lambda *sides: call(function, *sides, **options))(*args)
    try:
        return builtin.function(*args, **options)
    except (TypeError, folding.NotFixed) as error:
        if isinstance(error, TypeError) and not re.search("(positional|keyword|for) argument", str(error)):
            raise
        name = getattr(function, "__name__", "a function")
        raise Unsupported(f"{name} does not compile with these arguments", SIMPLER) from None


def _is_captured(value: Any) -> bool:
    return isinstance(value, Array) and value.box.frozen == OUTSIDE


def _without_labels(function: Any, args: tuple[Any, ...]) -> tuple[Any, ...] | None:
    """NumPy treats a Series as an array, but for ufuncs and what it hands to the Series' own methods."""
    if args and isinstance(args[0], Selection):
        if not any(function is known for known in (np.sum, np.prod, np.mean, np.min, np.max, np.std, np.var)):
            return None
        args = (args[0].series, *args[1:])
    if not any(isinstance(arg, Array) and arg.labels is not None for arg in args) or is_user_object(function):
        return None
    name = getattr(function, "__name__", "")
    if isinstance(function, np.ufunc) or not str(getattr(function, "__module__", "")).startswith(("numpy", "scipy")):
        return None
    if name in ("clip", "round", "around"):
        return None
    if name in ("cumsum", "cumprod"):
        return attributes.get(args[0], name), *args[1:]
    if name in ("argmin", "argmax", "argsort", "take", "repeat"):
        raise Unsupported(f"np.{name} of a Series does not compile", "Use .to_numpy()")
    if name in ("sum", "prod", "mean", "min", "max", "amin", "amax", "std", "var"):
        function = getattr(np, f"nan{name.removeprefix('a')}")
    return function, *(attributes.unlabelled(arg) if isinstance(arg, Array) else arg for arg in args)


def _closure(function: Any) -> Closure:
    tree = source.definition(function.__code__, function.__globals__)
    defaults = CAPTURES.read(function, getattr, "__defaults__") or ()
    keywords = CAPTURES.read(function, getattr, "__kwdefaults__")
    return Closure(tree, None, function, defaults, keywords.read() if keywords else {})


def _call_object(function: Any, args: tuple[Any, ...], options: dict[str, Any]) -> Any:
    def part(name: str) -> Any:
        return CAPTURES.read(function, getattr, name)

    if isinstance(function, types.FunctionType) and not _is_foreign(function.__globals__.get("__name__")):
        CAPTURES.pin(function)
        return call(_closure(function), *args, **options)
    if isinstance(function, types.MethodType):
        owner = part("__self__")
        if (known := library_attribute(owner, function.__name__)) is not MISSING:
            return call(known, *args, **options)
        return call(part("__func__"), owner, *args, **options)
    if type(function) is functools.partial:
        return call(part("func"), *part("args"), *args, **part("keywords").read() | options)
    if isinstance(function, types.BuiltinMethodType) and isinstance(
        function.__self__, list | dict | np.ndarray | np.ufunc
    ):
        return call(attributes.get(part("__self__"), function.__name__), *args, **options)
    if type(function).__name__ == "_lru_cache_wrapper":
        return call(part("__wrapped__"), *args, **options)
    if type(function).__module__.startswith("numba") and hasattr(function, "py_func"):
        return call(part("py_func"), *args, **options)
    if isinstance(function, type) and issubclass(function, BaseException):
        return function  # only its class matters
    if isinstance(function, type) and _is_user_class(function):
        return _construct(function, args, options)
    if (hook := special(function, "__call__") or library_attribute(function, "__call__")) is not MISSING:
        return call(hook, *args, **options)
    raise refusal(usable(function), args)


def refusal(function: Any, args: tuple[Any, ...] = ()) -> Unsupported:
    """Why a call of something unknown does not compile."""
    owner = getattr(function, "__self__", None) or getattr(function, "__objclass__", None)
    cls = owner if isinstance(owner, type) else type(owner if owner is not None else function)
    module = getattr(function, "__module__", None) or ("" if cls is np.ufunc else cls.__module__)
    name = getattr(function, "__name__", type(function).__name__)
    full = f"{module}.{name}"
    effect = next((why for prefix, why in _EFFECTS.items() if f"{full}.".startswith(f"{prefix}.")), None)
    effect = _NOISE if name == "rvs" else effect
    if effect:
        return Refused(f"it {effect} ({name})", _ADVICE[effect])
    if getattr(sys.modules.get("scipy.special"), name, None) is function:
        module = "scipy.special"
    qualified = getattr(function, "__qualname__", name).rpartition("<locals>.")[2]
    public = ".".join(
        part for part in f"{module}.{qualified}".split(".") if part and not part.startswith("_") and part != "builtins"
    )
    return Unsupported(f"{public or name} does not compile", SIMPLER)


def _construct(cls: type, args: tuple[Any, ...], options: dict[str, Any]) -> Any:
    if issubclass(cls, enum.Enum):
        return folding.run(cls, *args)
    if issubclass(cls, tuple) and str(getattr(cls.__new__, "__module__", "")).startswith("namedtuple_"):
        names: tuple[str, ...] = attributes.class_attribute(cls, "_fields")
        defaults = attributes.class_attribute(cls, "_field_defaults").read()
        return cls(*args, **{name: defaults[name] for name in names[len(args) :] if name in defaults} | options)
    if read_class(cls, "__new__") is not vars(object)["__new__"] or type(cls).__call__ is not type.__call__:
        raise Unsupported(f"making a {cls.__name__} does not compile")
    instance = Instance({}, variety=cls)
    start = attributes.class_attribute(cls, "__init__")
    if dataclasses.is_dataclass(cls) and start.__code__.co_filename == "<string>":
        fill_fields(instance, args, options)
    else:
        call(start, instance, *args, **options)
    return instance


def fill_fields(instance: Instance, args: tuple[Any, ...], options: dict[str, Any]) -> None:
    """What a dataclass's generated `__init__` does."""
    stored, start = dataclasses.fields(instance.cls), inspect.signature(read_class(instance.cls, "__init__"))
    try:
        given = start.bind(instance, *args, **options).arguments
    except TypeError as error:
        flow.throw(TypeError, f"{instance.cls.__name__}: {error}")
    passed_on = []  # the values of each InitVar
    for field in read_class(instance.cls, "__dataclass_fields__").values():
        if field not in stored and field.name not in start.parameters:
            continue  # a ClassVar
        CAPTURES.pin(field)
        if field.name in given:
            value = given[field.name]
        elif field.default is not dataclasses.MISSING:
            value = CAPTURES.read(field, getattr, "default")
        elif field.default_factory is not dataclasses.MISSING:
            value = call(CAPTURES.read(field, getattr, "default_factory"))
        else:
            continue
        if field in stored:
            attributes.put(instance, field.name, value, hooks=False)
        else:
            passed_on.append(value)
    if finish := special(instance, "__post_init__"):
        call(finish, *passed_on)
