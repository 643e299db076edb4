"""The built-in iterators: `range`, `enumerate`, `zip`, `reversed`, `map` and `filter`, and `next`."""

import dataclasses
import functools
from collections.abc import Callable, Iterable
from typing import Any

from ...arrays import indexing
from ...control import flow, looping
from ...dispatch import folding, operators, sequences
from ...dispatch.choices import node_of
from ...dispatch.guards import MISSING
from ...dispatch.registry import handles, traced
from ...dispatch.sequences import dense
from ...ir import ops
from ...ir.nodes import Node, const
from ...ir.operations import Op
from ...program import Fatal, Unsupported
from ...values.objects import Iterator, Range, Sequence, described


@handles(range)
def _range(*args: Any) -> Range:
    start, stop, step = (0, args[0], 1) if len(args) == 1 else (*args, 1)[:3]
    first, last = indexing.as_index(start), indexing.as_index(stop)
    return Range(sequences.counting(first, last, int(folding.static(step, "the step of a range"))))


@handles(enumerate, folds=False)
def _enumerate(iterable: Any, start: Any = 0) -> Iterator:
    found = dense(iterable)

    def item(k: Any) -> tuple[Any, Any]:
        return operators.binary("add", sequences.integer(node_of(k)), start), found.item(k)

    return Iterator(dataclasses.replace(found, item=item))


@dataclasses.dataclass(frozen=True)
class Endless:
    """What an iterator with no end holds. A loop takes its items until it breaks; `zip` and `islice` take a few."""

    item: Callable[[Any], Any]

    def __call__(self, emit: Callable[[Any], None]) -> None:
        looping.repeat(lambda k: emit(self.item(k)))


def endless_items(values: Any) -> Endless | None:
    """An endless iterator's items. It is then spent, because how many were taken is not kept."""
    if not (isinstance(values, Iterator) and isinstance(feed := values.read(), Endless)):
        return None
    values.write(_spent)
    return feed


def _spent(emit: Callable[[Any], None]) -> None:
    raise Unsupported("an endless iterator is used a second time", "Make a new one for each use")


@handles(zip, folds=False)
def _zip(*iterables: Any, strict: bool = False) -> Iterator:
    parts = [endless_items(values) or dense(values) for values in iterables]
    lengths = [part.length for part in parts if isinstance(part, Sequence)]
    if len(lengths) < len(parts) and (strict or not lengths):
        raise Unsupported("zip() of endless iterators does not compile", "Give one of them an end")
    length = functools.reduce(functools.partial(ops.extreme, "min"), lengths) if parts else const(0)
    if strict:
        flow.throw_if(ops.logical_or(*(ops.compare(Op.NE, other, length) for other in lengths)), ValueError, "zip()")
    return Iterator(Sequence(length, lambda k: tuple(part.item(k) for part in parts)))


@handles(reversed, folds=False)
def _reversed(values: Any) -> Iterator:
    found = dense(values)
    last = ops.sub(found.length, const(1))
    return Iterator(Sequence(found.length, lambda k: found.item(ops.clamp(ops.sub(last, node_of(k)), 0, last.high))))


def skipping(found: Sequence, start: Node, count: Node, step: int = 1) -> Sequence:
    return Sequence(count, lambda k: found.item(ops.add(start, ops.mul(node_of(k), const(step)))))


@handles(next, folds=False)
def _next(iterator: Iterator, default: Any = MISSING) -> Any:
    if not isinstance(iterator, Iterator):
        raise Fatal(f"it advances {described(iterator)} from outside the function", "Keep no state between calls")
    left = iterator.read()
    if isinstance(left, Sequence) and left.length.constant and left.length.attr and not left.mask:
        iterator.write(skipping(left, const(1), const(left.length.attr - 1)))
        return left.item(0)

    def search(found: flow.JoinPoint) -> Any:
        sequences.each(iterator, lambda item: flow.leave(found, item))
        return flow.throw(StopIteration) if default is MISSING else default

    return flow.scope(search)


@traced(map, folds=False)
def _map(function: Any, *iterables: Any) -> Iterable[Any]:
    for items in zip(*iterables, strict=False) if len(iterables) > 1 else ((item,) for item in iterables[0]):
        yield function(*items)


@traced(filter, folds=False)
def _filter(function: Any, items: Any) -> Iterable[Any]:
    return (item for item in items if (item if function is None else function(item)))
