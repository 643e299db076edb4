"""Lists, tuples, sets, dictionaries and `collections`, with their methods."""

import collections
import dataclasses
import functools
import types
from collections.abc import Callable
from typing import Any

from ...arrays import indexing
from ...control import flow
from ...dispatch import calls, choices, folding, operators, sequences, subscripts
from ...dispatch.guards import MISSING, entries_of
from ...dispatch.registry import handles, method
from ...ir import ops
from ...ir.nodes import const
from ...ir.operations import Op
from ...values import long_lists
from ...values.objects import Dict, Instance, Iterator, List, PackedList, View
from ...values.scalars import Scalar
from ...values.state import Cell

handles(dict.__getitem__, folds=False)(
    lambda owner, key: subscripts.getitem(owner if isinstance(owner, Dict) else entries_of(owner), key)
)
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
    return _trimmed(List(sequences.items(iterable), variety=(collections.deque, folding.static(maxlen))))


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
    if isinstance(contents, PackedList) and isinstance(index, int) and index == -1:
        shorter = ops.clamp(ops.sub(contents.length, const(1)), 0, contents.length.high)
        owner.write(dataclasses.replace(contents, length=shorter, has_highest=None))
    elif isinstance(index, Scalar):
        items = long_lists.items_of(contents)
        gone = indexing.checked_index(index, const(len(items)))
        after = (ops.select(ops.compare(Op.LT, const(k), gone), const(0), const(1)) for k in range(len(items) - 1))
        owner.write(tuple(choices.choose(items[k : k + 2], shift) for k, shift in enumerate(after)))
    else:
        _edit(owner, lambda items: items.pop(index))
    return value


def _edit(owner: List, change: Callable[[list[Any]], Any]) -> None:
    items = list(long_lists.items_of(owner.read()))
    change(items)
    owner.write(tuple(items))


method(List, "popleft")(lambda owner: _pop(owner, 0))
method(List, "insert")(lambda owner, k, item: _edit(owner, lambda items: items.insert(folding.static(k), item)))
method(List, "reverse")(lambda owner: owner.write(sequences.get(owner, slice(None, None, -1)).read()))
method(List, "sort")(lambda owner, **options: owner.write(calls.call(sorted, owner, **options).read()))


@method(List, "index")
@method(tuple, "index")
def _index(owner: Any, value: Any) -> Any:
    def search(found: flow.JoinPoint) -> Any:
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
