"""Calls of the user's classes, which make an instance during the trace."""

from __future__ import annotations

import dataclasses
import enum
import inspect
import types
from typing import Any

from ..control import flow
from ..program import Unsupported
from ..values.objects import Instance
from . import attributes, calls, classes, folding
from .guards import CAPTURES, read_class
from .registry import CALLERS


def _call_class(cls: type, args: tuple[Any, ...], options: dict[str, Any]) -> Any:
    if issubclass(cls, enum.Enum):
        return folding.run(cls, *args)
    if hook := classes.special(cls, "__call__"):  # of its metaclass
        return calls.call(hook, *args, **options)
    if type(cls).__call__ is not type.__call__:
        raise Unsupported(f"making a {cls.__name__} does not compile")
    return construct(cls, args, options)


def allocate(cls: type) -> Instance:
    """`object.__new__(cls)`."""
    native = (vars(base).get("__new__") for base in cls.__mro__[:-1])
    if any(isinstance(new, types.BuiltinFunctionType) for new in native):
        raise Unsupported(f"making a {cls.__name__} does not compile")
    return Instance({}, variety=cls)


def construct(cls: type, args: tuple[Any, ...], options: dict[str, Any]) -> Any:
    """`type.__call__(cls, *args, **options)`."""
    if issubclass(cls, tuple) and str(getattr(cls.__new__, "__module__", "")).startswith("namedtuple_"):
        names: tuple[str, ...] = classes.class_attribute(cls, "_fields")
        defaults = classes.class_attribute(cls, "_field_defaults").read()
        return cls(*args, **{name: defaults[name] for name in names[len(args) :] if name in defaults} | options)
    if isinstance(classes.class_attribute(cls, "__new__"), staticmethod):
        instance = calls.call(attributes.get(cls, "__new__"), cls, *args, **options)
        if not issubclass(made := classes.class_of(instance), cls):
            return instance
        cls = made
    else:
        instance = allocate(cls)
    start = classes.class_attribute(cls, "__init__")
    if start is object.__init__:
        return instance
    if dataclasses.is_dataclass(cls) and start.__code__.co_filename == "<string>":
        _fill_fields(instance, args, options)
    else:
        calls.call(start, instance, *args, **options)
    return instance


def _fill_fields(instance: Instance, args: tuple[Any, ...], options: dict[str, Any]) -> None:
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
            value = calls.call(CAPTURES.read(field, getattr, "default_factory"))
        else:
            continue
        if field in stored:
            attributes.put(instance, field.name, value)
        else:
            passed_on.append(value)
    if finish := classes.special(instance, "__post_init__"):
        calls.call(finish, *passed_on)


CALLERS[type] = _call_class
