"""The code and the constants that the user's functions stand for.

An objective may share an object with settings that are not its own, such as the budget. So only what its code names is
followed. Libraries count by name alone.
"""

from __future__ import annotations

import argparse
import collections
import datetime
import enum
import functools
import inspect
import itertools
import numbers
import os
import pathlib
import sys
import types
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from . import bytecode

AccessPath = tuple[str, ...]
"""A root's name, then the variables, attributes and keys that lead from it."""
Leaves = Iterator[tuple[AccessPath, Any]]

_LIBRARIES = ("numpy", "scipy", "swarmfuse")
_SET_UP = ("__init__", "__post_init__")
_A_PARAMETER = "<a parameter>"  # one of `args`, which has no name until it is passed
_PRINTABLE = (pathlib.PurePath, numbers.Number, datetime.date, datetime.time, datetime.timedelta, slice)
# Where SciPy's frozen distributions and its interpolators keep numbers other than in arrays of their own.
_PARAMETERS = ("args", "kwds", "_eval_args", "_delegate_to", "_grid")


class Code(str):
    """The text of a function, among the leaves."""


def captured(roots: Mapping[str, Any], objective: Any = None) -> list[tuple[AccessPath, Any]]:
    """Numbers, texts and arrays, each with its path. The objective's package is the user's even if it is installed."""
    walk = _Walk(str(getattr(objective, "__module__", "")).partition(".")[0])
    while True:  # each function that is found may name more attributes, which may be methods
        known, walk.seen = (len(walk.read), len(walk.whole)), {}
        leaves = [leaf for name, root in roots.items() for leaf in walk.leaves(root, (name,))]
        if known == (len(walk.read), len(walk.whole)):
            return leaves


def names_used(value: Any) -> set[str]:
    """The globals and attributes that the user's functions in a value read, with the true names of a library's."""
    walk = _Walk("")
    return {leaf for _, leaf in walk.leaves(value, ("",)) if isinstance(leaf, str)} | walk.read


class _Walk:
    def __init__(self, package: str) -> None:
        self._package = package
        self.read = {"__call__"}
        self.whole = set[str]()  # the variables whose every entry is used
        self.seen: dict[int, Any] = {}  # holds each object, so that its id is not given to another

    def leaves(self, value: Any, path: AccessPath) -> Leaves:
        """An empty list or dictionary has none, so a log that was empty at first is never compared."""
        value = value.item() if isinstance(value, np.generic) else value
        if isinstance(value, enum.Enum):
            yield path, value.name
        elif isinstance(value, str | bytes | int | float | complex | range | None):
            yield path, value
        elif isinstance(value, _PRINTABLE):
            yield path, str(value)
        elif isinstance(value, tuple):
            yield from self._each(value, path)
        elif not isinstance(value, type) and hasattr(type(value), "__array__"):
            yield path, value
        elif id(value) not in self.seen:
            self.seen[id(value)] = value
            yield from self._inside(value, path)

    def _each(self, values: Iterable[Any], path: AccessPath) -> Leaves:
        for value in values:
            yield from self.leaves(value, path)

    def _named(self, values: Mapping[str, Any], path: AccessPath) -> Leaves:
        for name in sorted(values):
            yield from self.leaves(values[name], (*path, name))

    def _inside(self, value: Any, path: AccessPath) -> Leaves:
        if isinstance(value, list | collections.deque):
            return self._each(value, path)
        if isinstance(value, set | frozenset):  # whose order differs between processes
            return iter(sorted(self._each(value, path), key=repr))
        if isinstance(value, dict | types.MappingProxyType):  # of settings, if the code names keys; or else a table
            named = {key: item for key, item in value.items() if key in self.read}
            if named and self._is_whole(path):
                named = {str(key): item for key, item in value.items()}
            return self._named(named, path) if named else self._each(value.items(), path)
        if isinstance(value, functools.partial):
            return self._each((value.func, value.args, *sorted(value.keywords.items())), path)
        if isinstance(value, types.MethodType):
            return self._each((value.__func__, value.__self__), path)
        if isinstance(value, property | functools.cached_property | staticmethod | classmethod):
            return self._each((getattr(value, name, None) for name in ("fget", "func", "__func__")), path)
        if isinstance(value, types.FunctionType):
            return self._function(value, path)
        return self._object(value, path)

    def _is_whole(self, path: AccessPath) -> bool:
        return path[-1] in self.whole or (path[-1].startswith("args[") and _A_PARAMETER in self.whole)

    def _function(self, function: types.FunctionType, path: AccessPath) -> Leaves:
        module, variables = str(function.__globals__.get("__name__")), bytecode.variables(function)
        code = function.__code__
        if self._is_library(module):
            yield path, None if module.startswith("swarmfuse._") else function.__name__
            cells = map(variables.get, code.co_freevars)  # a decorator's wrapper holds the user's function
            yield from self._each((cell for cell in cells if isinstance(cell, types.FunctionType)), path)
            return
        self.read |= bytecode.names_read(code)
        yield path, Code(bytecode.text_of(code))
        positional = code.co_varnames[: code.co_argcount]
        whole = set(_names_used_whole(code))
        self.whole |= whole | ({_A_PARAMETER} if whole.intersection(positional[1:]) else set())
        defaults = dict(zip(positional[::-1], (function.__defaults__ or ())[::-1], strict=False))
        yield from self._named(variables | defaults | (function.__kwdefaults__ or {}), path)

    def _object(self, value: Any, path: AccessPath) -> Leaves:
        """A module, a class or an instance."""
        kind = value if isinstance(value, type) else type(value)
        is_module = isinstance(value, types.ModuleType)
        if isinstance(value, types.SimpleNamespace | argparse.Namespace) or not self._is_library(
            value.__name__ if is_module else kind.__module__
        ):
            names = self.read.union(_SET_UP) if value is kind else self.read
            if self._is_whole(path) and not (is_module or value is kind):
                names = names.union(getattr(value, "__dict__", ()))
            yield from self._named({name: _attribute(value, name) for name in names.intersection(dir(value))}, path)
        elif is_module or value is kind or isinstance(value, np.ufunc | types.BuiltinFunctionType):
            yield path, value.__name__
        else:  # an interpolator's or a model's arrays, or the function in a wrapper
            slots = {name: _attribute(value, name) for name in getattr(kind, "__slots__", ())}
            attributes = (slots | dict(getattr(value, "__dict__", {}))).items()
            kept: dict[str, Any] = {
                name: item for name, item in attributes if isinstance(item, np.ndarray | types.FunctionType)
            }
            if kind.__module__.startswith("scipy."):
                kept |= {name: item for name, item in attributes if name in _PARAMETERS}
            if kind.__module__.startswith("swarmfuse."):  # whose attributes may be renamed
                yield from self._each(kept.values(), path)
            else:
                yield from self._named(kept, path)

    def _is_library(self, module: str) -> bool:
        package = module.partition(".")[0]
        file = getattr(sys.modules.get(module), "__file__", None)
        if package in _LIBRARIES or (file is None and package in sys.stdlib_module_names):
            return True
        if file and ("site-packages" in file or "dist-packages" in file):
            return package not in (self._package, "__main__")
        return bool(file and file.startswith(os.path.dirname(os.__file__) + os.sep))


def _names_used_whole(code: types.CodeType) -> Iterator[str]:
    """The variables and attributes that the code unpacks, as in `f(**config)`, `config.items()` or `asdict(config)`."""
    steps = [op for op in bytecode.instructions(code) if op.opname != "PUSH_NULL"]
    for place, op in enumerate(steps):
        attribute = op.argval if op.opname in ("LOAD_ATTR", "LOAD_METHOD") else None
        if op.opname in ("DICT_MERGE", "DICT_UPDATE") or attribute in ("items", "values", "__dict__"):
            loads = steps[place - 1 : place]
        elif op.argval in ("asdict", "astuple", "vars"):
            loads = list(itertools.takewhile(lambda step: step.opname.startswith("LOAD_"), steps[place + 1 :]))
        elif op.argval == "getattr":  # whose second argument may be any name
            following = itertools.takewhile(lambda step: step.opname == "LOAD_ATTR", steps[place + 2 :])
            loads = [steps[place + 1], *following]
        else:
            continue
        yield from (load.argval for load in loads[-1:] if isinstance(load.argval, str))


def _attribute(owner: Any, name: str) -> Any:
    """Its value, with none of the owner's code run."""
    found = inspect.getattr_static(owner, name, None)
    if isinstance(found, types.MemberDescriptorType) and not isinstance(owner, type):  # a slot
        return getattr(owner, name, None)
    cached = inspect.getattr_static(type(owner), name, None)
    return cached if isinstance(cached, functools.cached_property) else found
