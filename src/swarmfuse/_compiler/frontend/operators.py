"""Python's operators and subscripts, on any values of the traced program."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from ..ir import ops
from ..ir.nodes import INT, Node, const
from ..program import Unsupported
from ..values import flow, indexing, packing, scalars, tensors, ufuncs
from ..values.objects import Array, Dict, Either, Flat, List, Ragged, Sheet, as_scalar, as_tensor, is_number
from ..values.scalars import NUMBERS, Scalar, apply, cast, lift, settle, widest
from ..values.state import Cell, Poison, usable
from . import attributes, calls, natives, sequences
from .capture import CAPTURES, read_class

UFUNCS = {
    "add": "add",
    "sub": "subtract",
    "mul": "multiply",
    "truediv": "divide",
    "floordiv": "floor_divide",
    "mod": "remainder",
    "pow": "power",
    "lshift": "left_shift",
    "rshift": "right_shift",
    "matmul": "matmul",
    "and": "bitwise_and",
    "or": "bitwise_or",
    "xor": "bitwise_xor",
    "neg": "negative",
    "pos": "positive",
    "lt": "less",
    "le": "less_equal",
    "gt": "greater",
    "ge": "greater_equal",
    "eq": "equal",
    "ne": "not_equal",
    "invert": "invert",
    "abs": "absolute",
}
"""NumPy's ufunc for each operator, by the name of its special method."""
_MIRRORS = {"lt": "gt", "gt": "lt", "le": "ge", "ge": "le", "eq": "eq", "ne": "ne"}
TEXT = Poison("text made from a computed number is used", "Use the number itself")


def distributed(function: Callable[..., Any]) -> Callable[..., Any]:
    """Trace an operation once for each side of any `Either` among its arguments."""

    @functools.wraps(function)
    def wrapper(*args: Any) -> Any:
        for k, arg in enumerate(args):
            if isinstance(arg, Either):
                sides = [functools.partial(wrapper, *args[:k], side, *args[k + 1 :]) for side in (arg.yes, arg.no)]
                yes = functools.partial(_with_none, sides[0]) if arg.yes is None else sides[0]
                return flow.branch(arg.condition, yes, sides[1])
        return function(*args)

    return wrapper


def _with_none(operation: Callable[[], Any]) -> Any:
    """None where a number belongs is Python's TypeError on that path, and no reason to decline."""
    try:
        return operation()
    except Unsupported as error:
        if error.why.startswith("a NoneType is used"):
            flow.throw(TypeError, error.why)
        raise


def boolean(node: Node) -> Any:
    return settle(Scalar("b", node, python=True))


def truth(value: Any) -> Node:
    """`bool(value)`."""
    if isinstance(value, Either):
        return truth(flow.branch(value.condition, lambda: boolean(truth(value.yes)), lambda: boolean(truth(value.no))))
    if isinstance(value, Array) and value.size != 1:
        flow.throw(ValueError, "the truth value of an array is ambiguous")
    if isinstance(value, Scalar | Array | Ragged):
        return scalars.truth(as_scalar(value))
    if special := calls.special(value, "__bool__"):
        return truth(calls.call(special))
    if isinstance(value, List | Dict | sequences.Range) or calls.special(value, "__len__"):
        return ops.truth(lift(sequences.length(value)).node)
    if isinstance(value, sequences.Chosen) or calls.is_user_object(value):
        cls = type(value.items[0] if isinstance(value, sequences.Chosen) else value)
        if hasattr(cls, "__len__") or hasattr(cls, "__bool__"):
            raise Unsupported(f"the truth of a {cls.__name__} does not compile")
    return const(bool(usable(value)))


def _on_python_numbers(name: str, a: Scalar, b: Scalar) -> Scalar:
    if name not in ("and", "or", "xor"):
        a, b = (cast(v, widest(v.kind, "i")) for v in (a, b))
    if name in ("truediv", "floordiv", "mod"):
        flow.throw_if(ops.invert(scalars.truth(b)), ZeroDivisionError, "division by zero")
    if name != "pow" or "c" in (a.kind, b.kind):
        return apply(UFUNCS[name], a, b)
    flow.throw_if((a.equals(0) & (b < 0)).node, ZeroDivisionError, "zero to a negative power")
    if b.kind == "i" and b.node.kind == INT and b.node.low >= 0 and a.kind == "i":
        return a**b
    value = cast(a, "f") ** b
    if b.kind == "f":  # Python's answer is a complex number
        flow.fail(((a < 0) & (b > apply("floor", b))).node)
    flow.throw_if((apply("isinf", value) & apply("isfinite", a) & apply("isfinite", b)).node, OverflowError)
    return value


@distributed
def binary(name: str, a: Any, b: Any) -> Any:
    """An arithmetic or comparison operator."""
    if isinstance(a, NUMBERS) and isinstance(b, NUMBERS):
        return natives.run(getattr(operator, f"__{name}__"), a, b)
    if is_number(a) and is_number(b):
        p, q = lift(a), lift(b)
        if p.python and q.python:
            return settle(_on_python_numbers(name, p, q).as_python())
        return settle(apply(UFUNCS[name], p, q).as_python(False))
    for owner, other, hook in ((a, b, name), (b, a, _MIRRORS.get(name, f"r{name}"))):
        if (special := calls.special(owner, f"__{hook}__")) and (
            value := calls.call(special, other)
        ) is not NotImplemented:
            return value
    if natives.is_table(a) or natives.is_table(b):
        return _on_table(name, a, b)
    if any(isinstance(v, Array | Ragged) for v in (a, b)) or _numpy_number_with_list(name, a, b):
        return ufuncs.matmul(a, b) if name == "matmul" else ufuncs.ufunc(UFUNCS[name], a, b)
    if isinstance(a, tuple | List) or isinstance(b, tuple | List):
        if any(isinstance(v, List) and v.is_set for v in (a, b)):
            return natives.run(getattr(operator, f"__{name}__"), *natives.fixed((a, b), "a set"))
        return _on_sequences(name, a, b)
    if name == "or" and isinstance(a, Dict) and isinstance(b, Dict):
        return Dict(a.read() | b.read())
    if name in ("eq", "ne") and any(v is None or isinstance(v, str) for v in (a, b)) and (is_number(a) or is_number(b)):
        return name == "ne"
    if (a is None or b is None) and name not in ("eq", "ne"):
        flow.throw(TypeError, "None is used as a number")
    try:
        return natives.run(getattr(operator, f"__{name}__"), a, b)
    except natives.NotFixed:
        return _on_objects(name, usable(a), usable(b))


def _on_table(name: str, a: Any, b: Any) -> Any:
    try:
        return natives.run(getattr(operator, f"__{name}__"), a, b)
    except natives.NotFixed:
        frame, other = (b, a) if calls.is_frame(b) else (a, b)
    if not calls.is_frame(frame) or getattr(other, "labels", None) is not None or len(as_tensor(other).shape) > 1:
        raise Unsupported("a pandas table is combined with computed values", "Use .to_numpy()")
    result = binary(name, *(attributes.get(v, "values") if v is frame else v for v in (a, b)))
    index, columns = attributes.get(frame, "index"), attributes.get(frame, "columns")
    if name == "matmul":
        return Array.of(result.tensor, labels=index if frame is a else columns)
    return Sheet(result.tensor, index, columns)


def _numpy_number_with_list(name: str, a: Any, b: Any) -> bool:
    number, other = (a, b) if is_number(a) else (b, a)
    if not is_number(number) or not isinstance(other, tuple | List) or lift(number).python:
        return False
    return name != "mul"


def _on_objects(name: str, a: Any, b: Any) -> Any:
    if isinstance(a, str) and name == "mod":
        return TEXT
    plain = all(not isinstance(v, Cell | sequences.Chosen | sequences.Range) for v in (a, b))
    if (
        name in ("eq", "ne")
        and plain
        and all(read_class(type(v), "__eq__") is object.__eq__ or v is None for v in (a, b))
    ):
        return (a is b) == (name == "eq")
    if name == "ne" and calls.special(a, "__eq__"):
        return boolean(ops.invert(truth(binary("eq", a, b))))
    raise Unsupported(f"the operator {name!r} on {type(a).__name__} and {type(b).__name__} does not compile")


def _on_sequences(name: str, a: Any, b: Any) -> Any:
    if isinstance(a, str) and name == "mod":
        return TEXT
    if any(isinstance(v, List) and v.variety for v in (a, b)):
        raise Unsupported(f"the operator {name!r} on a deque does not compile")
    if name == "mul":
        repeated, count = (a, b) if isinstance(a, tuple | List) else (b, a)
        items = natives.run(operator.index, natives.fixed(count, "the count")) * sequences.items(repeated)
        return List(items) if isinstance(repeated, List) else items
    if not (isinstance(a, tuple) and isinstance(b, tuple)) and not (isinstance(a, List) and isinstance(b, List)):
        if name in ("eq", "ne") and not any(map(calls.is_user_object, (a, b))):
            return name == "ne"
        raise Unsupported(f"the operator {name!r} on {type(a).__name__} and {type(b).__name__} does not compile")
    if name == "add" and isinstance(a, List):
        return extend(List(a.read()), b)
    p, q = sequences.items(a), sequences.items(b)
    if name == "add":
        return p + q
    if name not in _MIRRORS:
        flow.throw(TypeError, f"lists have no operator {name!r}")
    outcome = const(getattr(operator, name)(len(p), len(q)))
    for left, right in reversed(list(zip(p, q, strict=False))):
        if left is not right:
            decided = const(name == "ne") if name in ("eq", "ne") else truth(binary(name, left, right))
            outcome = ops.select(truth(binary("eq", left, right)), outcome, decided)
    return boolean(outcome)


def extend(owner: List, values: Any) -> List:
    values = List(owner.read()) if values is owner else values
    if isinstance(owner.read(), tuple) and isinstance(values, List) and isinstance(values.read(), tuple):
        owner.write(owner.read() + values.read())
    else:
        sequences.each(values, lambda item: packing.append(owner, item))
    return owner


@distributed
def in_place(name: str, a: Any, b: Any) -> Any:
    """The value that `a op= b` assigns."""
    if isinstance(a, Ragged):
        a.assign(binary(name, a, b))
        return a
    if isinstance(a, Array):
        new = as_tensor(binary(name, a, b))
        if widest(new.kind, a.kind) != a.kind:
            flow.throw(TypeError, "the result cannot be cast to the array's type")
        a.assign(new)
        return a
    if isinstance(a, List) and not a.variety and name in ("add", "mul") and not isinstance(b, Array):
        if name == "add":
            return extend(a, b)
        a.write(binary(name, a, b).read())
        return a
    if isinstance(a, List | Dict):
        raise Unsupported(f"the operator {name!r} in place on a {type(a).__name__.lower()} does not compile")
    special = calls.special(a, f"__i{name}__")
    return calls.call(special, b) if special else binary(name, a, b)


@distributed
def unary(name: str, a: Any) -> Any:
    if isinstance(a, Scalar):
        return settle(apply(UFUNCS[name], cast(a, widest(a.kind, "i")) if a.python else a).as_python(a.python))
    if isinstance(a, Array | Ragged):
        return ufuncs.ufunc(UFUNCS[name], a)
    if special := calls.special(a, f"__{name}__"):
        return calls.call(special)
    return natives.run(getattr(operator, name), natives.fixed(a) if not isinstance(a, NUMBERS) else a)


@distributed
def identical(a: Any, b: Any) -> Any:
    """`a is b`."""
    for value, other in ((a, b), (b, a)):
        if isinstance(value, Scalar) and isinstance(other, bool):
            return value.kind == "b" and value.python and boolean(value.equals(other).node)
    followed = [isinstance(usable(v), Scalar | Array | Cell | sequences.Chosen | Ragged) for v in (a, b)]
    if all(followed) and a is not b:
        raise Unsupported("`is` compares two computed objects", "Compare indices or values")
    return a is b


@distributed
def contains(owner: Any, value: Any) -> Any:
    """`value in owner`."""
    if isinstance(owner, Array):
        return boolean(truth(ufuncs.reduce("max", binary("eq", owner, value))))
    if special := calls.special(owner, "__contains__"):
        return boolean(truth(calls.call(special, value)))
    if isinstance(owner, str | range | set | frozenset | Dict):
        try:
            return natives.run(operator.contains, set(owner.read()) if isinstance(owner, Dict) else owner, value)
        except natives.NotFixed:
            pass
    found = Cell(False)

    def look(item: Any) -> None:
        match = const(True) if item is value and not isinstance(item, Scalar) else truth(binary("eq", item, value))
        found.set(boolean(ops.either(truth(found.value), match)))

    sequences.each(List(owner.read()) if isinstance(owner, List) and owner.is_set else owner, look)
    return found.value


def key_of(value: Any) -> Any:
    """A dictionary key, which must be fixed."""
    if isinstance(value, tuple):
        return tuple.__new__(type(value), map(key_of, value))
    if isinstance(usable(value), Scalar | Array | Cell | Either | sequences.Chosen):
        raise Unsupported("a dictionary's key depends on the point", "Use an array and a computed index")
    return value


def look_up(owner: Dict, key: Any, missing: Callable[[], Any]) -> Any:
    entries = owner.read()
    try:
        key = key_of(key)
    except Unsupported:
        keys = tuple(entries)
        position = const(len(keys))
        for k, candidate in enumerate(keys):
            position = ops.select(truth(binary("eq", candidate, key)), const(k), position)
        chosen = functools.partial(sequences.choose, tuple(entries.values()), ops.clamp(position, 0, len(keys) - 1))
        return flow.branch(ops.compare("lt", position, const(len(keys))), chosen, missing)
    return entries[key] if key in entries else missing()


def _by_label(series: Array, key: Any) -> Any:
    """pandas reads a number as a label, and keeps the labels of a selection."""
    plain = attributes.unlabelled(series)
    labels = series.labels
    if isinstance(key, slice) or (isinstance(key, Array) and key.kind == "b"):
        ufuncs.pointwise(lambda a, *_: a, series, *([key] if isinstance(key, Array) else []))
        part = indexing.get(plain, key)
        if isinstance(part, Ragged):
            raise Unsupported("a computed mask selects from a Series", "Use .to_numpy()")
        where = natives.fixed(attributes.unlabelled(key) if isinstance(key, Array) else key, "the selection")
        return Array(part.box, part.shape, part.strides, part.offset, labels[where])
    if isinstance(key, Scalar) and labels.equals(type(labels)(range(len(labels)))):
        flow.throw_if((key < 0).node, KeyError)
        return indexing.get(plain, key)
    found = labels.get_loc(natives.fixed(key, "the label"))
    if not isinstance(found, int | np.integer):
        raise Unsupported("this subscript of a Series does not compile", "Use .to_numpy()")
    return indexing.get(plain, found)


@distributed
def getitem(owner: Any, key: Any) -> Any:
    if isinstance(owner, Flat) and isinstance(key, slice):
        return calls.call(np.copy, indexing.get(owner, key))
    if isinstance(owner, Array):
        return indexing.get(owner, key) if owner.labels is None else _by_label(owner, key)
    if special := calls.special(owner, "__getitem__"):
        return calls.call(special, key)
    if isinstance(owner, tuple | List):
        return sequences.get(owner, key)
    if isinstance(owner, Dict):
        if owner.variety and key_of(key) not in owner.read():
            setitem(owner, key, calls.call(owner.variety))
        return look_up(owner, key, lambda: flow.throw(KeyError))
    if isinstance(owner, Ragged):
        return sequences.ragged_get(owner, key)
    if isinstance(owner, range | str) and isinstance(key, Scalar):
        found = sequences.sequence(owner)
        return found.item(indexing.checked_index(key, found.length))
    if isinstance(owner, sequences.Chosen):
        return sequences.choose(tuple(getitem(item, key) for item in owner.items), owner.position)
    if (calls.is_frame(owner) and isinstance(key, str)) or type(owner) in (np.ndarray, np.recarray):
        plain = natives.fixed(key, "the subscript")
        return CAPTURES.read(
            owner, *((operator.getitem, plain) if isinstance(plain, str) else (_read_columns, _Columns(plain)))
        )
    if handler := calls.library(type(owner)) if type(owner).__module__.startswith("numpy") else None:
        return calls.call(handler, owner, key)
    if owner is None or is_number(owner):
        flow.throw(TypeError if owner is None or lift(owner).python else IndexError, "it cannot be subscripted")
    try:
        return natives.run(operator.getitem, owner, key)
    except natives.NotFixed:
        raise Unsupported(f"a subscript of a {type(usable(owner)).__name__} does not compile") from None


class _Columns:
    """Makes a list of names usable as a key."""

    def __init__(self, key: Any) -> None:
        self.key = key


def _read_columns(table: Any, columns: _Columns) -> Any:
    return table[columns.key]


@distributed
def setitem(owner: Any, key: Any, value: Any) -> None:
    if isinstance(owner, Flat) and owner.box is not owner.owner.box:
        changed = Array.of(owner.tensor)
        indexing.put(changed, key, value)
        owner.owner.assign(tensors.reshaped(changed.tensor, owner.owner.shape))
    elif isinstance(owner, Ragged):
        sequences.ragged_put(owner, key, value)
    elif isinstance(owner, Array) and (owner.labels is None or owner.box.frozen or isinstance(key, Array)):
        indexing.put(owner, key, value)
    elif isinstance(owner, List):
        sequences.put(owner, key, value)
    elif isinstance(owner, Dict):
        owner.write(owner.read() | {key_of(key): value})
    elif special := calls.special(owner, "__setitem__"):
        calls.call(special, key, value)
    else:
        raise Unsupported(
            f"it assigns to an item of a {type(usable(owner)).__name__}", "Change a NumPy array or a list"
        )
