"""Imports inside a function. They are made while tracing, as its first call would make them."""

import importlib
import importlib.util
from typing import Any

from ..control import flow
from ..dispatch import attributes
from ..dispatch.guards import CAPTURES, MISSING
from ..dispatch.registry import register_imported
from ..program import Remediable


def _imported(_: object, name: str) -> Any:
    try:
        return importlib.import_module(name)
    except ImportError as error:
        return type(error)


def load(name: str, package: str | None = None) -> Any:
    """`importlib.import_module(name, package)`."""
    module = CAPTURES.read(CAPTURES.found[0], _imported, importlib.util.resolve_name(name, package))
    if isinstance(module, type) and issubclass(module, ImportError):
        if flow.is_caught(module):
            flow.throw(module)
        raise Remediable(f"it imports {name}, which is not available", "Install it")
    register_imported()
    return module


def member(name: str, package: str | None, wanted: str) -> Any:
    """`from name import wanted`, which may be a module that has not been imported yet."""
    name = importlib.util.resolve_name(name, package)
    value = attributes.find(load(name), wanted)
    return load(f"{name}.{wanted}") if value is MISSING else value
