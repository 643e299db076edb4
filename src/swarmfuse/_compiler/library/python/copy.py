"""`copy`, and `vars`, which reads the same attributes."""

import copy
import types
from collections.abc import Callable
from typing import Any

from ...dispatch import attributes, classes
from ...dispatch.guards import CAPTURES
from ...dispatch.registry import handles
from ...program import Unsupported
from ...values.objects import Array, Dict, Instance, List, PackedList, is_number
from ...values.state import Box


def _fields(value: Any) -> dict[str, Any]:
    """The attributes of an instance."""
    if isinstance(value, Instance):
        return value.read()  # type: ignore[no-any-return]
    cls = type(value)
    if not (classes.is_user_object(value) or cls is types.SimpleNamespace) or hasattr(cls, "__slots__"):
        raise Unsupported(f"copying a {cls.__name__} does not compile")
    return CAPTURES.read(value, getattr, "__dict__").read()  # type: ignore[no-any-return]


def copy_of(value: Any, deep: bool, seen: dict[int, Any] | None = None) -> Any:
    seen = {} if seen is None else seen
    if is_number(value) or value is None or isinstance(value, str | types.FunctionType):
        return value
    if id(value) not in seen:
        seen[id(value)] = _copied(value, (lambda part: copy_of(part, True, seen)) if deep else (lambda part: part))
    return seen[id(value)]


def _copied(value: Any, part: Callable[[Any], Any]) -> Any:
    if isinstance(value, Array):
        return Array.of(value.tensor, labels=value.labels)
    if isinstance(value, tuple):
        return tuple.__new__(type(value), map(part, value))
    if isinstance(value, List):
        contents = value.read()
        return List(contents if isinstance(contents, PackedList) else tuple(map(part, contents)), variety=value.variety)
    if any(classes.special(value, hook) for hook in ("__copy__", "__deepcopy__", "__getstate__", "__reduce__")):
        raise Unsupported("an object with its own way of copying does not compile")
    entries = {key: part(item) for key, item in (value.read() if isinstance(value, Box) else _fields(value)).items()}
    return (
        Dict(entries, variety=value.variety)
        if isinstance(value, Dict)
        else Instance(entries, variety=classes.class_of(value))
    )


handles(copy.copy, folds=False)(lambda value: copy_of(value, False))
handles(copy.deepcopy, folds=False)(lambda value: copy_of(value, True))
handles(vars, folds=False)(lambda value: attributes.get(value, "__dict__"))
