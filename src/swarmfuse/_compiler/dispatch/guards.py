"""Everything that a trace reads from outside goes through here, and leaves a guard.

A guard repeats one read (a global, an attribute, an item) and compares a fingerprint of what it finds. If all guards
of a trace hold, tracing again would give the same program.
"""

from __future__ import annotations

import builtins
import collections
import enum
import hashlib
import marshal
import operator
import pickle
import types
import uuid
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np

from .. import context
from ..ir.nodes import digest_of
from ..values.objects import Array, Dict, List
from ..values.scalars import NUMBERS
from ..values.state import LONG_TABLE, STATE, Cell, mark_literal
from ..values.tensors import Constant
from .registry import LIBRARY, register_imported

OUTSIDE = "data from outside the function"
MISSING: Any = type("Missing", (), {})()

Reader = Callable[[Any, Any], Any]
Guard = tuple[int, Reader, Any, Callable[[Any], Any] | int, Any]
"""The slot read from, how, with which key; then a fingerprint and its value, or the slot of the same object."""

_PLAIN = (int, float, bool, str, complex, type(None))
_BY_IDENTITY = (types.ModuleType, type, np.ufunc, enum.Enum, type(np.sum))
_BY_VALUE = (str, bytes, range, np.dtype, type(None), type(...), slice)
_BY_TEXT = (Fraction, np.finfo, np.iinfo)
_BY_NAME = ("cython_function_or_method", "fused_cython_function", "MultiUFunc")
_DICTS = (dict, collections.OrderedDict, types.MappingProxyType)


def is_pandas(value: object, name: str) -> bool:
    return type(value).__name__ == name and type(value).__module__.startswith("pandas")


def _is_numba_type(value: object) -> bool:
    return type(value).__module__ == "numba.core.types.scalars" and hasattr(np, getattr(value, "name", ""))


def _array_print(array: Any) -> Any:
    if type(array) not in (np.ndarray, np.memmap, np.recarray):
        return type(array)
    return array.dtype, array.shape, array.flags.c_contiguous, _bytes_of(array)


def _is_plain(value: Any, depth: int = 0) -> bool:
    if type(value) in (list, tuple):
        return depth < 4 and all(_is_plain(item, depth + 1) for item in value)
    return type(value) in _PLAIN


def _plain_print(value: Any) -> Any:
    try:
        return marshal.dumps(value, 2)
    except ValueError:
        return None


def fingerprint(value: Any) -> Any:
    """What must stay equal. The parts of containers, functions and instances have guards of their own."""
    cls = type(value)
    if id(value) in LIBRARY:
        return id(value), value
    if cls is types.FunctionType:  # all that one decorator has wrapped share its code, and a library's are not read
        return value.__code__, value.__module__, value.__qualname__
    if cls is types.MethodType:
        return cls, getattr(value.__func__, "__name__", None)
    if cls.__name__ in _BY_NAME:
        return cls, value.__module__, value.__name__
    if _is_numba_type(value):
        return cls, value.name
    if isinstance(value, _BY_IDENTITY) or (cls is types.BuiltinFunctionType and not _is_method(value)):
        return id(value), value
    if isinstance(value, np.ndarray):
        return _array_print(value)
    if isinstance(value, NUMBERS):
        return cls, value.tobytes() if isinstance(value, np.generic) else repr(value)
    if isinstance(value, _BY_VALUE):
        return cls, value
    if isinstance(value, _BY_TEXT):
        return cls, repr(value)
    if isinstance(value, list | tuple | collections.deque):
        return cls, len(value)
    if isinstance(value, (*_DICTS, set, frozenset)):
        return cls, tuple(value), tuple(map(type, value))  # 1, 1.0 and True are equal
    if is_pandas(value, "Series") or is_pandas(value, "RangeIndex"):
        index = getattr(value, "index", value)
        labels = repr(index) if is_pandas(index, "RangeIndex") else read_contents(index, None)
        return cls, _array_print(value.to_numpy()), labels
    return (cls, value.__name__) if cls is types.BuiltinFunctionType else cls


def _is_method(function: Any) -> bool:
    return not isinstance(function.__self__, types.ModuleType | type | None)


def read_global(function: Any, name: str) -> Any:
    value = function.__globals__.get(name, MISSING)
    return getattr(builtins, name, MISSING) if value is MISSING else value


def read_cell(function: Any, k: int) -> Any:
    try:
        return function.__closure__[k].cell_contents
    except ValueError:
        return MISSING


def read_class(cls: type, name: str) -> Any:
    """An attribute as a class stores it."""
    for base in cls.__mro__:
        if name in base.__dict__:
            return base.__dict__[name]
    return MISSING


def read_own(value: Any, name: str) -> Any:
    """An attribute from an object's own dictionary, with no descriptor or hook run."""
    return (namespace_of(value) or {}).get(name, MISSING)


def read_contents(table: Any, _: None) -> Any:
    """A digest of all that a pandas object or a record holds, with its names, types and `attrs`."""
    try:
        return hashlib.blake2b(pickle.dumps(table, pickle.HIGHEST_PROTOCOL)).hexdigest()
    except (pickle.PicklingError, TypeError, AttributeError):
        return uuid.uuid4().hex  # it never holds, so the function is traced at every call


def _bytes_of(array: Any) -> bytes:
    """Its contents, or for a long array their digest, which is quicker to take than a copy and keeps no memory."""
    if array.dtype.hasobject:
        return repr(array.tolist()).encode()
    if array.size < LONG_TABLE:
        return bytes(array.tobytes())
    return digest_of(array)


def _holder(owner: Any, how_and_key: tuple[Reader, Any]) -> Any:
    """The object in which a read finds its value."""
    how, key = how_and_key
    if how is read_global:
        return owner.__globals__
    if how is read_cell:
        return owner.__closure__[key]
    if how is read_class:
        return next((b for b in owner.__mro__ if key in vars(b) or (id(b), key) in CAPTURES.variables), None)
    return namespace_of(owner) if how is read_own or isinstance(owner, types.ModuleType) else owner


def namespace_of(owner: Any) -> Any:
    try:
        return object.__getattribute__(owner, "__dict__")
    except AttributeError:
        return None


def read_type(value: Any, _: None) -> type:
    return type(value)


def holds(guards: list[Guard], root: object) -> bool:
    """Whether every read still finds the same."""
    found = [root]
    try:
        for slot, read, key, check, expected in guards:
            value = read(found[slot], key)
            if value is not found[check] if isinstance(check, int) else check(value) != expected:
                return False
            found.append(value)
    except Exception:  # whatever it was, it has changed
        return False
    return True


class Captures(context.TraceLocal):
    """The reads of this thread's trace."""

    def __init__(self) -> None:
        self.start(None)

    def start(self, root: object) -> None:
        self.guards: list[Guard] = []
        self.found: list[Any] = [root]
        self.slots: dict[int, int] = {id(root): 0}
        self.proxies: dict[int, tuple[Any, Any]] = {}
        self.reads: dict[tuple[int, Reader, Any], tuple[Any, Any]] = {}
        self.variables: dict[tuple[int, Any], Cell] = {}
        """Those that the function assigns, by the id of their holder and their key: see `outside.py`."""

    def read(self, owner: Any, how: Reader, key: Any) -> Any:
        """The proxy for `how(owner, key)`."""
        if self.variables:
            holder = _holder(owner, (how, key))
            if cell := self.variables.get((id(holder), "cell_contents" if how is read_cell else key)):
                if holder is not owner and how is not read_class and (id(owner), _holder, key) not in self.reads:
                    self.reads[id(owner), _holder, key] = owner, holder
                    self._guard(owner, _holder, (how, key), holder)
                cell.note_read()
                return cell.value
        known = id(owner), how, key
        if known not in self.reads:
            try:
                value = how(owner, key)
            except Exception:
                self.guards.append((0, read_type, None, fingerprint, MISSING))  # never holds: the user may mend it
                raise
            self._guard(owner, how, key, value)
            self.reads[known] = owner, self.proxy(value)
        return self.reads[known][1]

    def _guard(self, owner: Any, how: Reader, key: Any, value: Any) -> None:
        slot = self.slots.get(id(owner))
        if slot is None:
            return  # made during the trace, from values that have guards
        if isinstance(value, (*NUMBERS, *_BY_VALUE)) or value is MISSING:
            self.guards.append((slot, how, key, fingerprint, fingerprint(value)))
        elif id(value) in self.slots:
            self.guards.append((slot, how, key, self.slots[id(value)], None))
        elif _is_plain(value):
            self.guards.append((slot, how, key, _plain_print, _plain_print(value)))
        else:
            self.slots[id(value)] = len(self.found)
            self.guards.append((slot, how, key, fingerprint, fingerprint(value)))
        self.found.append(value)

    def pin(self, value: Any) -> None:
        """Guard the reads from an object that was itself reached by no read: an import, a class, a dictionary's key."""
        if id(value) not in self.slots:
            self._guard(self.found[0], lambda _root, _key: value, None, value)

    def pin_identity(self, value: Any) -> None:
        """Have every later read of this object guard that it finds the very same one."""
        if id(value) not in self.slots:
            self.slots[id(value)] = len(self.found)
            self.guards.append((0, lambda _root, _key: value, None, fingerprint, fingerprint(value)))
            self.found.append(value)

    def proxy(self, value: Any) -> Any:
        """A read-only proxy for arrays and containers; other objects stand for themselves."""
        if isinstance(value, float | complex | np.number):
            # A new object: equal constants of a module share one, but each needs its own place in the data.
            return value.copy() if isinstance(value, np.generic) else -operator.neg(value)
        if isinstance(value, (*NUMBERS, *_BY_VALUE)):
            return value
        if id(value) not in self.proxies:
            self.proxies[id(value)] = value, value
            self.proxies[id(value)] = value, self._convert(value)
        return self.proxies[id(value)][1]

    def _convert(self, value: Any) -> Any:
        if type(value) in (np.ndarray, np.memmap) and value.dtype.kind in "biufc":
            STATE.reordered |= value.ndim > 1 and not value.flags.c_contiguous
            return Array.of(Constant(value, False), OUTSIDE)  # no copy, since the program gets one
        if is_pandas(value, "Series") and value.to_numpy().dtype.kind in "biufc":
            return Array.of(Constant(np.array(value.to_numpy()), False), OUTSIDE, value.index)
        if type(value) is list or (isinstance(value, tuple) and not hasattr(value, "n_fields")):  # not sys.float_info
            if id(value) in self.slots:
                items = [self.read(value, operator.getitem, k) for k in range(len(value))]
            else:
                items = [self.proxy(item) for item in value]
            return tuple.__new__(type(value), items) if isinstance(value, tuple) else List(tuple(items), OUTSIDE)
        if _is_numba_type(value):
            return getattr(np, value.name)
        if type(value) is collections.deque:
            queued = tuple(self.read(value, operator.getitem, k) for k in range(len(value)))
            return List(queued, OUTSIDE, (collections.deque, self.read(value, getattr, "maxlen")))
        if type(value) in (*_DICTS, collections.Counter, collections.defaultdict):
            # A missing key of a Counter or a defaultdict is no KeyError; the attempt to add it falls back.
            entries = {key: self.read(value, operator.getitem, key) for key in value}
            return Dict(entries, OUTSIDE, None if type(value) in _DICTS else int)
        return value


CAPTURES = context.register(Captures())


def _read_member(module: types.ModuleType, name: str) -> Any:
    return getattr(module, name, MISSING)


def module_attribute(module: types.ModuleType, name: str) -> Any:
    """Constants of NumPy and `math` are literals; those of the user's modules are data."""
    CAPTURES.pin(module)
    value = CAPTURES.read(module, _read_member, name)
    if isinstance(value, types.ModuleType):
        register_imported()  # SciPy imports its parts on first use
    trusted = module.__name__.partition(".")[0] in ("numpy", "math", "cmath", "scipy")
    return mark_literal(value) if trusted and isinstance(value, NUMBERS) else value


def entries_of(value: dict[Any, Any]) -> Dict:
    """The entries of an object of a subclass of `dict`, with none of its own methods run."""
    CAPTURES.pin(value)
    keys = (collections.OrderedDict if isinstance(value, collections.OrderedDict) else dict).keys(value)
    return Dict({key: CAPTURES.read(value, dict.__getitem__, key) for key in keys}, OUTSIDE)


def read_attribute(owner: Any, name: str) -> Any:
    """A guarded `getattr`, for a library's object, whose descriptors may run."""
    return CAPTURES.read(owner, getattr, name)
