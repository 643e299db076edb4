"""Lists, tuples, dictionaries and iterators."""

import collections
import copy
import dataclasses
import functools
import types
from collections.abc import Callable
from typing import Any

from ...arrays import indexing
from ...control import flow
from ...dispatch import attributes, calls, classes, folding, operators, sequences, subscripts
from ...dispatch.guards import CAPTURES, MISSING
from ...dispatch.registry import handles, method
from ...ir import ops
from ...ir.nodes import const
from ...program import Unsupported
from ...values import long_lists
from ...values.objects import Array, Dict, Instance, Iterator, List, Packed, View, is_number
from ...values.scalars import Scalar
from ...values.state import Box, Cell

handles(len, folds=False)(sequences.length)
handles(list, folds=False)(lambda values=(): sequences.to_list(values))
handles(iter, folds=False)(
    lambda values: values if isinstance(values, Iterator) else Iterator(sequences.sequence(values))
)
handles(types.SimpleNamespace, folds=False)(lambda **fields: Instance(fields, variety=types.SimpleNamespace))
method(List, "clear")(lambda owner: owner.write(()))
method(List, "copy")(lambda owner: List(owner.read(), variety=owner.variety))
method(Dict, "copy")(lambda owner: Dict(owner.read(), variety=owner.variety))
method(Dict, "keys")(lambda owner: View(owner, "keys"))
method(Dict, "values")(lambda owner: View(owner, "values"))
method(Dict, "items")(lambda owner: View(owner, "items"))
method(Dict, "clear")(lambda owner: owner.write({}))
method(Dict, "get")(lambda owner, key, default=None: subscripts.look_up(owner, key, lambda: default))
method(Dict, "update")(
    lambda owner, *args, **named: owner.write(owner.read() | calls.call(dict, *args, **named).read())
)
handles(collections.namedtuple, folds=False)(
    lambda *args, **options: folding.run(collections.namedtuple, *args, **options | {"module": "__main__"})
)
handles(dataclasses.fields, folds=False)(
    lambda value: dataclasses.fields(value if isinstance(value, type) else classes.class_of(value))
)
method(tuple, "_asdict")(lambda owner: Dict(owner._asdict()))
method(tuple, "_replace")(lambda owner, **fields: owner._replace(**fields))


@handles(tuple, folds=False)
def _tuple(values: Any = ()) -> tuple[Any, ...]:
    return sequences.items(values)


@handles(set, folds=False)
def _set(values: Any = ()) -> List:
    members = List((), variety=(set, None))
    sequences.each(values, functools.partial(_add, members))
    return members


@method(List, "add")
def _add(members: List, item: Any) -> None:
    flow.branch(
        operators.truth(operators.contains(members, item)), lambda: None, lambda: long_lists.append(members, item)
    )


@method(List, "discard")
def _discard(members: List, item: Any) -> None:
    flow.branch(operators.truth(operators.contains(members, item)), lambda: _remove(members, item))


method(List, "update")(lambda members, values: sequences.each(values, functools.partial(_add, members)))
method(dict, "fromkeys")(lambda keys, value=None: Dict(dict.fromkeys(subscripts.key_of(sequences.items(keys)), value)))


@handles(dict, collections.OrderedDict, folds=False)
def _dict(source: Any = (), /, **named: Any) -> Dict:
    if isinstance(source, Dict):
        return Dict(source.read() | named)
    built = Dict({})
    sequences.each(source, lambda pair: subscripts.setitem(built, *sequences.items(pair)))
    return Dict(built.read() | named)


@handles(collections.defaultdict, folds=False)
def _defaultdict(factory: Any = None, *args: Any) -> Dict:
    return Dict(_dict(*args).read(), variety=factory)


@handles(collections.deque, folds=False)
def _deque(iterable: Any = (), maxlen: int | None = None) -> List:
    return _trimmed(List(sequences.items(iterable), variety=(collections.deque, folding.fixed(maxlen))))


def _trimmed(owner: List, left: bool = False) -> List:
    """A deque drops what does not fit, from the end that did not grow."""
    if owner.variety and (room := owner.variety[1]) is not None:
        items = long_lists.items_of(owner.read())
        owner.write(items[:room] if left else items[max(len(items) - room, 0) :])
    return owner


@method(List, "append")
def _append(owner: List, item: Any) -> None:
    long_lists.append(owner, item)
    _trimmed(owner)


@method(List, "appendleft")
def _appendleft(owner: List, item: Any) -> None:
    _edit(owner, lambda items: items.insert(0, item))
    _trimmed(owner, left=True)


@method(List, "extend")
def _extend(owner: List, values: Any) -> None:
    _trimmed(operators.extend(owner, values))


@method(List, "pop")
def _pop(owner: List, index: Any = -1) -> Any:
    value, contents = sequences.get(owner, index), owner.read()
    if isinstance(contents, Packed) and isinstance(index, int) and index == -1:
        shorter = ops.clamp(ops.sub(contents.length, const(1)), 0, contents.length.high)
        owner.write(dataclasses.replace(contents, length=shorter))
    elif isinstance(index, Scalar):
        items = long_lists.items_of(contents)
        gone = indexing.checked_index(index, const(len(items)))
        after = (ops.select(ops.compare("lt", const(k), gone), const(0), const(1)) for k in range(len(items) - 1))
        owner.write(tuple(sequences.choose(items[k : k + 2], shift) for k, shift in enumerate(after)))
    else:
        _edit(owner, lambda items: items.pop(index))
    return value


def _edit(owner: List, change: Callable[[list[Any]], Any]) -> None:
    items = list(long_lists.items_of(owner.read()))
    change(items)
    owner.write(tuple(items))


method(List, "popleft")(lambda owner: _pop(owner, 0))
method(List, "insert")(lambda owner, k, item: _edit(owner, lambda items: items.insert(folding.fixed(k), item)))
method(List, "reverse")(lambda owner: owner.write(sequences.get(owner, slice(None, None, -1)).read()))
method(List, "sort")(lambda owner, **options: owner.write(calls.call(sorted, owner, **options).read()))


@method(List, "index")
@method(tuple, "index")
def _index(owner: Any, value: Any) -> Any:
    def search(found: flow.Target) -> Any:
        def look(pair: tuple[Any, Any]) -> None:
            flow.branch(operators.truth(operators.binary("eq", pair[1], value)), lambda: flow.leave(found, pair[0]))

        sequences.each(calls.call(enumerate, owner), look)
        flow.throw(ValueError, "the item is not in the list")

    return flow.scope(search)


@method(List, "remove")
def _remove(owner: List, item: Any) -> None:
    _pop(owner, _index(List(owner.read()), item))


@method(List, "count")
@method(tuple, "count")
def _occurrences(owner: Any, value: Any) -> Any:
    count = Cell(0)

    def look(item: Any) -> None:
        count.set(operators.binary("add", count.value, calls.call(bool, operators.binary("eq", item, value))))

    sequences.each(owner, look)
    return count.value


@method(Dict, "pop")
def _take(owner: Dict, key: Any, default: Any = MISSING) -> Any:
    value = subscripts.look_up(
        owner, subscripts.key_of(key), lambda: flow.throw(KeyError) if default is MISSING else default
    )
    owner.write({other: item for other, item in owner.read().items() if other != key})
    return value


@method(Dict, "setdefault")
def _setdefault(owner: Dict, key: Any, default: Any = None) -> Any:
    if subscripts.key_of(key) not in owner.read():
        subscripts.setitem(owner, key, default)
    return owner.read()[key]


def _fields(value: Any) -> dict[str, Any]:
    """The attributes of an instance."""
    if isinstance(value, Instance):
        return value.read()  # type: ignore[no-any-return]
    cls = type(value)
    if not (classes.is_user_object(value) or cls is types.SimpleNamespace) or hasattr(cls, "__slots__"):
        raise Unsupported(f"copying a {cls.__name__} does not compile")
    return CAPTURES.read(value, getattr, "__dict__").read()  # type: ignore[no-any-return]


def _copy(value: Any, deep: bool, seen: dict[int, Any] | None = None) -> Any:
    seen = {} if seen is None else seen
    if is_number(value) or value is None or isinstance(value, str | types.FunctionType):
        return value
    if id(value) not in seen:
        seen[id(value)] = _copied(value, (lambda part: _copy(part, True, seen)) if deep else (lambda part: part))
    return seen[id(value)]


def _copied(value: Any, part: Callable[[Any], Any]) -> Any:
    if isinstance(value, Array):
        return Array.of(value.tensor, labels=value.labels)
    if isinstance(value, tuple):
        return tuple.__new__(type(value), map(part, value))
    if isinstance(value, List):
        contents = value.read()
        return List(contents if isinstance(contents, Packed) else tuple(map(part, contents)), variety=value.variety)
    if any(classes.special(value, hook) for hook in ("__copy__", "__deepcopy__", "__getstate__", "__reduce__")):
        raise Unsupported("an object with its own way of copying does not compile")
    entries = {key: part(item) for key, item in (value.read() if isinstance(value, Box) else _fields(value)).items()}
    return (
        Dict(entries, variety=value.variety)
        if isinstance(value, Dict)
        else Instance(entries, variety=classes.class_of(value))
    )


handles(copy.copy, folds=False)(lambda value: _copy(value, False))
handles(copy.deepcopy, folds=False)(lambda value: _copy(value, True))
handles(vars, folds=False)(lambda value: Dict(_fields(value), "an object through vars()"))


def _declared(value: Any) -> dict[str, Any]:
    return {field.name: attributes.get(value, field.name) for field in dataclasses.fields(classes.class_of(value))}


@handles(dataclasses.replace, folds=False)
def _replace(value: Any, /, **changes: Any) -> Any:
    cls = classes.class_of(value)
    kept = {field.name: attributes.get(value, field.name) for field in dataclasses.fields(cls) if field.init}
    return calls.call(cls, **kept | changes)


handles(dataclasses.astuple, folds=False)(lambda value: _copy(tuple(_declared(value).values()), True))
handles(dataclasses.asdict, folds=False)(lambda value: _copy(Dict(_declared(value)), True))
