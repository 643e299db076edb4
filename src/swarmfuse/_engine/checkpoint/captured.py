"""The code and the constants that the user's functions stand for.

An objective may share an object with settings that are not its own, such as the budget. Its other entries are left out
only if the code can reach no more than those that it names: that is, if each use of the object takes an attribute or a
constant key from it at once. Any other use lets it escape, and then it counts whole. Libraries' code counts by name.

A checkpoint stores a digest for each path, and compares those that it has. So a new fact must get a new path.
"""

from __future__ import annotations

import argparse
import array
import collections
import datetime
import enum
import functools
import inspect
import numbers
import operator
import os
import pathlib
import re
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
BYTECODE = "<bytecode"
THIS_BYTECODE = f"{BYTECODE} {sys.implementation.cache_tag}>"
_HOUSEKEEPING = re.compile(r"__(.*init|repr|str|eq|hash|[lg][te]|del|replace|(set|del)attr|.etstate|annotate.*)__")
_SHOWN_BY_REPR = (bytearray, array.array, re.Pattern, operator.itemgetter, operator.attrgetter)
_SEQUENCES = (list, collections.deque, set, frozenset)
_FUNCTIONS = (types.FunctionType, types.MethodType, types.BuiltinFunctionType, functools.partial, np.ufunc)
_NAMESPACES = (types.ModuleType, types.SimpleNamespace, argparse.Namespace)
_PLAIN = (str, int, float, complex, tuple, list, dict)
_SELF = "<self>"  # an object that is called, or whose method is
_A_PARAMETER = "<a parameter>"  # one of `args`, which has no name until it is passed
_PRINTABLE = (pathlib.PurePath, numbers.Number, datetime.date, datetime.time, datetime.timedelta, slice)
# Where SciPy's frozen distributions and its interpolators keep numbers other than in arrays of their own.
_PARAMETERS = ("args", "kwds", "_eval_args", "_delegate_to", "_grid")


class Code(str):
    """The text of a function, among the leaves."""


def is_detail(name: str) -> bool:
    """Whether a part of a path is a fact about a value, such as its length, and not an entry of it."""
    return name.startswith("<")


def captured(roots: Mapping[str, Any], objective: Any = None, by_name: bool = False) -> list[tuple[AccessPath, Any]]:
    """Numbers, texts and arrays, each with its path. The objective's package is the user's even if it is installed."""
    walk = _Walk(str(getattr(objective, "__module__", "")).partition(".")[0], by_name)
    while True:  # each function that is found may name more attributes, which may be methods
        known, walk.seen = (len(walk.read), len(walk.uses)), {}
        leaves = [leaf for name, root in roots.items() for leaf in walk.leaves(root, (name,), _known_as(name))]
        if known == (len(walk.read), len(walk.uses)):
            return leaves


def _known_as(root: str) -> str:
    return _A_PARAMETER if root.startswith("args[") else _SELF


def names_used(value: Any) -> set[str]:
    """The globals and attributes that the user's functions in a value read, with the true names of a library's."""
    walk = _Walk("")
    return {leaf for _, leaf in walk.leaves(value, ("",)) if isinstance(leaf, str)} | walk.read


class _Walk:
    def __init__(self, package: str, by_name: bool = False) -> None:
        self._package, self._by_name = package, by_name
        self.read = {"__call__"}
        self.uses = bytecode.Uses()
        self.seen: dict[tuple[int, bool], Any] = {}  # holds each object, so that its id is not given to another
        self._texts: dict[tuple[str, types.CodeType], Code] = {}  # slow to find, and needed in every round

    def leaves(self, value: Any, path: AccessPath, name: str | None = None) -> Leaves:
        """`name` is what the code knows the value by. Without one, it may be used in any way."""
        value = value.item() if isinstance(value, np.generic) else value
        if isinstance(value, enum.Enum):
            yield path, value.name
            yield from self.leaves(value.value, (*path, "<value>"))
        elif isinstance(value, str | bytes | int | float | complex | range | None):
            yield path, value
        elif isinstance(value, _PRINTABLE):
            yield path, str(value)
        elif isinstance(value, _SHOWN_BY_REPR):
            yield (*path, "<contents>"), repr(value)
        elif isinstance(value, tuple):
            yield from self._each(value, path)
        elif not isinstance(value, type) and hasattr(type(value), "__array__"):
            yield path, value
            if type(value).__module__.startswith("pandas"):
                labels = tuple(getattr(value, "axes", ())), getattr(value, "attrs", None)
                yield from self.leaves(labels, (*path, "<labels>"))
        elif (key := (id(value), whole := self._is_whole(value, name))) not in self.seen:
            self.seen[key] = value
            yield from self._inside(value, path, whole)

    def _is_whole(self, value: Any, name: str | None) -> bool:
        uses = self.uses
        if isinstance(value, dict | types.MappingProxyType):
            return name is None or name in uses.escaping or name in uses.dotted
        if isinstance(value, (*_SEQUENCES, *_FUNCTIONS)):
            return False  # their entries have no names
        escapes_itself = _SELF in uses.escaping and not isinstance(value, _NAMESPACES)
        return name is None or name in uses.escaping or name in uses.indexed or escapes_itself

    def _each(self, values: Iterable[Any], path: AccessPath) -> Leaves:
        for value in values:
            yield from self.leaves(value, path, _SELF if callable(value) else None)

    def _named(self, values: Mapping[str, Any], path: AccessPath, whole: bool = False) -> Leaves:
        for name in sorted(values):
            yield from self.leaves(values[name], (*path, name), None if whole else name)

    def _inside(self, value: Any, path: AccessPath, whole: bool) -> Leaves:
        if isinstance(value, _SEQUENCES):
            yield (*path, "<length>"), len(value)
            leaves = self._each(value, path)  # the order of a set differs between processes
            yield from sorted(leaves, key=repr) if isinstance(value, set | frozenset) else leaves
        elif isinstance(value, dict | types.MappingProxyType):  # of settings, if the code names keys; or else a table
            named = {key: item for key, item in value.items() if key in self.read}
            yield (*path, "<keys>"), len(value) if whole else sorted(named)
            if named and whole:
                named = {str(key): item for key, item in value.items()}
            yield from self._named(named, path, whole) if named else self._each(value.items(), path)
        elif isinstance(value, functools.partial):
            yield from self._each((value.func, value.args, *sorted(value.keywords.items())), path)
        elif isinstance(value, types.MethodType):
            yield from self.leaves(value.__func__, path)
            yield from self.leaves(value.__self__, path, _SELF)
        elif isinstance(value, property | functools.cached_property | staticmethod | classmethod):
            yield from self._each((getattr(value, name, None) for name in ("fget", "func", "__func__")), path)
        elif isinstance(value, types.FunctionType):
            yield from self._function(value, path)
        else:
            yield from self._object(value, path, whole)

    def _function(self, function: types.FunctionType, path: AccessPath) -> Leaves:
        module, variables = str(function.__globals__.get("__name__")), bytecode.variables(function)
        code = function.__code__
        if self._is_library(module):
            yield path, None if module.startswith("swarmfuse._") else function.__name__
            cells = map(variables.get, code.co_freevars)  # a decorator's wrapper holds the user's function
            yield from self._each((cell for cell in cells if isinstance(cell, types.FunctionType)), path)
            return
        self.read |= bytecode.names_read(code)
        if (key := (code.co_filename, code)) not in self._texts:
            self._texts[key] = Code(bytecode.text_of(code))
        yield path, self._texts[key]
        yield (*path, THIS_BYTECODE), Code(bytecode.exact_form(code))
        positional = code.co_varnames[: code.co_argcount]
        # Any parameter may be one of `args`, but for the point, which comes first unless the variables have names.
        selves = int(positional[:1] in (("self",), ("cls",)))
        points = int(len(positional) > selves and not self._by_name)
        count = code.co_argcount + code.co_kwonlyargcount + bool(code.co_flags & inspect.CO_VARARGS)
        others = dict.fromkeys(code.co_varnames[selves + points : count], _A_PARAMETER)
        self.uses.add(code, dict.fromkeys(positional[:selves], _SELF) | others)
        defaults = dict(zip(positional[::-1], (function.__defaults__ or ())[::-1], strict=False))
        yield from self._named(variables | defaults | (function.__kwdefaults__ or {}), path)
        yield from self._named({name: item for name, item in vars(function).items() if name in self.read}, path)
        if {"globals", "eval", "exec"} & variables.keys():
            yield from self.leaves(sys.modules.get(module), (*path, "<globals>"))

    def _object(self, value: Any, path: AccessPath, whole: bool) -> Leaves:
        """A module, a class or an instance."""
        kind = value if isinstance(value, type) else type(value)
        is_module = isinstance(value, types.ModuleType)
        if isinstance(value, types.SimpleNamespace | argparse.Namespace) or not self._is_library(
            value.__name__ if is_module else kind.__module__
        ):
            yield from self._of_the_user(value, kind, path, whole)
        elif is_module or value is kind or isinstance(value, np.ufunc | types.BuiltinFunctionType):
            yield path, value.__name__
            if isinstance(owner := getattr(value, "__self__", None), dict | list | np.ndarray):  # as in `table.get`
                yield from self.leaves(owner, (*path, "<owner>"))
        else:  # an interpolator's or a model's arrays, or the function in a wrapper
            slots = {name: _attribute(value, name) for name in getattr(kind, "__slots__", ())}
            attributes = (slots | dict(getattr(value, "__dict__", {}))).items()
            kept: dict[str, Any] = {
                name: item for name, item in attributes if isinstance(item, np.ndarray | types.FunctionType)
            }
            package = kind.__module__.partition(".")[0]
            if package == "scipy":
                kept |= {name: item for name, item in attributes if name in _PARAMETERS}
            if package == "swarmfuse":  # whose attributes may be renamed
                yield from self._each(kept.values(), path)
                return
            yield from self._named(kept, path, True)
            if package not in sys.stdlib_module_names:  # whose objects are files, locks and the like
                plain = {name: item for name, item in attributes if name[0] != "_" and isinstance(item, _PLAIN)}
                yield from self._named(plain, (*path, "<options>"), True)

    def _of_the_user(self, value: Any, kind: type, path: AccessPath, whole: bool) -> Leaves:
        classes = [base for base in kind.__mro__ if not self._is_library(base.__module__)]
        own = {name for owner in (value, *classes) for name in getattr(owner, "__dict__", ())}
        special = {name for name in own if name.startswith("__")}
        operators = {n for n in special if inspect.isfunction(_attribute(value, n)) and not _HOUSEKEEPING.fullmatch(n)}
        names = self.read.union(_SET_UP if value is kind else (), operators, own - special if whole else ())
        names.intersection_update(dir(value))
        yield from self._named({name: _attribute(value, name) for name in names}, path, whole)
        for base in classes[1:]:  # what `super()` may reach
            hidden = {name: item for name, item in vars(base).items() if name in names and inspect.isfunction(item)}
            yield from self._named(hidden, (*path, f"<{base.__name__}>"))

    def _is_library(self, module: str) -> bool:
        package = module.partition(".")[0]
        file = getattr(sys.modules.get(module), "__file__", None)
        if package in _LIBRARIES or (file is None and package in sys.stdlib_module_names):
            return True
        if file and ("site-packages" in file or "dist-packages" in file):
            return package not in (self._package, "__main__")
        return bool(file and file.startswith(os.path.dirname(os.__file__) + os.sep))


def _attribute(owner: Any, name: str) -> Any:
    """Its value, with none of the owner's code run."""
    found = inspect.getattr_static(owner, name, None)
    if isinstance(found, types.MemberDescriptorType) and not isinstance(owner, type):  # a slot
        return getattr(owner, name, None)
    cached = inspect.getattr_static(type(owner), name, None)
    return cached if isinstance(cached, functools.cached_property) else found
