"""Ranges, and the iterators of Python and `itertools` that give random access."""

import dataclasses
import functools
import itertools
from collections.abc import Callable
from typing import Any

import numpy as np

from ...arrays import indexing
from ...control import flow, looping
from ...dispatch import folding, operators, sequences
from ...dispatch.guards import MISSING
from ...dispatch.registry import handles
from ...dispatch.sequences import dense, node_of
from ...ir import ops
from ...ir.nodes import Node, const
from ...program import Refused, Unsupported
from ...values.objects import Iterator, Range, Sequence, described, element
from ...values.tensors import Known

MOST_COMBINATIONS = 200_000


@handles(range)
def _range(*args: Any) -> Range:
    start, stop, step = (0, args[0], 1) if len(args) == 1 else (*args, 1)[:3]
    first, last = indexing.whole_number(start), indexing.whole_number(stop)
    return Range(sequences.counting(first, last, int(folding.fixed(step, "the step of a range"))))


@handles(enumerate, folds=False)
def _enumerate(iterable: Any, start: Any = 0) -> Iterator:
    found = dense(iterable)

    def item(k: Any) -> tuple[Any, Any]:
        return operators.binary("add", sequences.integer(node_of(k)), start), found.item(k)

    return Iterator(dataclasses.replace(found, item=item))


@dataclasses.dataclass(frozen=True)
class _Endless:
    """What an iterator with no end holds. A loop takes its items until it breaks; `zip` and `islice` take a few."""

    item: Callable[[Any], Any]

    def __call__(self, emit: Callable[[Any], None]) -> None:
        looping.repeat(lambda k: emit(self.item(k)))


def _endless(values: Any) -> _Endless | None:
    """An endless iterator's items. It is then spent, because how many were taken is not kept."""
    if not (isinstance(values, Iterator) and isinstance(feed := values.read(), _Endless)):
        return None
    values.write(_spent)
    return feed


def _spent(emit: Callable[[Any], None]) -> None:
    raise Unsupported("an endless iterator is used a second time", "Make a new one for each use")


@handles(zip, folds=False)
def _zip(*iterables: Any, strict: bool = False) -> Iterator:
    parts = [_endless(values) or dense(values) for values in iterables]
    lengths = [part.length for part in parts if isinstance(part, Sequence)]
    if len(lengths) < len(parts) and (strict or not lengths):
        raise Unsupported("zip() of endless iterators does not compile", "Give one of them an end")
    length = functools.reduce(functools.partial(ops.extreme, "min"), lengths) if parts else const(0)
    if strict:
        flow.throw_if(ops.either(*(ops.compare("ne", other, length) for other in lengths)), ValueError, "zip()")
    return Iterator(Sequence(length, lambda k: tuple(part.item(k) for part in parts)))


@handles(reversed, folds=False)
def _reversed(values: Any) -> Iterator:
    found = dense(values)
    last = ops.sub(found.length, const(1))
    return Iterator(Sequence(found.length, lambda k: found.item(ops.clamp(ops.sub(last, node_of(k)), 0, last.high))))


def _skipping(found: Sequence, start: Node, count: Node, step: int = 1) -> Sequence:
    return Sequence(count, lambda k: found.item(ops.add(start, ops.mul(node_of(k), const(step)))))


@handles(next, folds=False)
def _next(iterator: Iterator, default: Any = MISSING) -> Any:
    if not isinstance(iterator, Iterator):
        raise Refused(f"it advances {described(iterator)} from outside the function", "Keep no state between calls")
    left = iterator.read()
    if isinstance(left, Sequence) and left.length.constant and left.length.attr and not left.mask:
        iterator.write(_skipping(left, const(1), const(left.length.attr - 1)))
        return left.item(0)

    def search(found: flow.Target) -> Any:
        sequences.each(iterator, lambda item: flow.leave(found, item))
        return flow.throw(StopIteration) if default is MISSING else default

    return flow.scope(search)


@handles(itertools.islice, folds=False)
def _islice(values: Any, *ends: Any) -> Iterator:
    stop = slice(*folding.fixed(ends)).stop
    endless = None if stop is None else _endless(values)
    found = Sequence(const(stop), endless.item) if endless else dense(values)
    chosen = range(folding.fixed(sequences.integer(found.length), "the length"))[slice(*folding.fixed(ends))]
    return Iterator(_skipping(found, const(chosen.start), const(len(chosen)), chosen.step))


@handles(itertools.pairwise, folds=False)
def _pairwise(values: Any) -> Iterator:
    found = dense(values)
    count = ops.clamp(ops.sub(found.length, const(1)), 0, found.length.high)
    return Iterator(Sequence(count, lambda k: (found.item(k), found.item(ops.add(node_of(k), const(1))))))


@handles(itertools.count, folds=False)
def _count(start: Any = 0, step: Any = 1) -> Iterator:
    def item(k: Any) -> Any:
        return operators.binary("add", start, operators.binary("mul", sequences.integer(node_of(k)), step))

    return Iterator(_Endless(item))


@handles(itertools.repeat, folds=False)
def _repeat(item: Any, times: Any = None) -> Iterator:
    return Iterator(
        _Endless(lambda k: item) if times is None else Sequence(const(folding.fixed(times)), lambda k: item)
    )


@handles(itertools.cycle, folds=False)
def _cycle(values: Any) -> Iterator:
    found = dense(values)
    period = folding.fixed(sequences.integer(found.length), "the length")
    return Iterator(_Endless(lambda k: found.item(ops.split(node_of(k), period)[1])) if period else found)


def _combinatoric(pools: list[Sequence], choices: Any) -> Iterator:
    """Tuples of items, from tuples of their positions."""
    table = np.array(list(itertools.islice(choices, MOST_COMBINATIONS + 1)), np.int64).reshape(-1, len(pools))
    if len(table) > MOST_COMBINATIONS:
        raise Refused(f"a loop has more than the limit of {MOST_COMBINATIONS:,} combinations", "Use nested loops")
    columns = [Known(column, True) for column in table.T]

    def item(k: Any) -> tuple[Any, ...]:
        places = (indexing.whole_number(element(column, node_of(k))) for column in columns)
        return tuple(pool.item(ops.clamp(at, 0, pool.length.high - 1)) for pool, at in zip(pools, places, strict=True))

    return Iterator(Sequence(const(len(table)), item))


def _positions(pool: Sequence) -> range:
    return range(folding.fixed(sequences.integer(pool.length), "the length"))


@handles(itertools.product, folds=False)
def _product(*iterables: Any, repeat: int = 1) -> Iterator:
    pools = [dense(values) for values in iterables] * repeat
    return _combinatoric(pools, itertools.product(*map(_positions, pools)))


def _selections(function: Callable[..., Any], iterable: Any, r: int | None = None) -> Iterator:
    pool = dense(iterable)
    width = len(_positions(pool)) if r is None else r
    return _combinatoric([pool] * width, function(_positions(pool), width))


for _function in (itertools.combinations, itertools.permutations, itertools.combinations_with_replacement):
    handles(_function, folds=False)(functools.partial(_selections, _function))
handles(np.ndindex, folds=False)(
    lambda *shape: _product(*map(range, shape[0] if isinstance(shape[0], tuple) else shape))
)
