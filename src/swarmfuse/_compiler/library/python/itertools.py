"""`itertools`."""

import functools
import itertools
import operator
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from ...arrays import indexing
from ...dispatch import folding, operators, sequences
from ...dispatch.choices import node_of
from ...dispatch.registry import handles, traced
from ...dispatch.sequences import dense
from ...ir import ops
from ...ir.nodes import const
from ...program import Fatal
from ...values.conversions import element
from ...values.objects import Iterator, Sequence
from ...values.tensors import Constant
from .iterators import Endless, endless_items, skipping

MAX_COMBINATIONS = 200_000


@handles(itertools.islice, folds=False)
def _islice(values: Any, *ends: Any) -> Iterator:
    stop = slice(*folding.static(ends)).stop
    endless = None if stop is None else endless_items(values)
    found = Sequence(const(stop), endless.item) if endless else dense(values)
    chosen = range(folding.static(sequences.integer(found.length), "the length"))[slice(*folding.static(ends))]
    return Iterator(skipping(found, const(chosen.start), const(len(chosen)), chosen.step))


@handles(itertools.pairwise, folds=False)
def _pairwise(values: Any) -> Iterator:
    found = dense(values)
    count = ops.clamp(ops.sub(found.length, const(1)), 0, found.length.high)
    return Iterator(Sequence(count, lambda k: (found.item(k), found.item(ops.add(node_of(k), const(1))))))


@handles(itertools.count, folds=False)
def _count(start: Any = 0, step: Any = 1) -> Iterator:
    def item(k: Any) -> Any:
        return operators.binary("add", start, operators.binary("mul", sequences.integer(node_of(k)), step))

    return Iterator(Endless(item))


@handles(itertools.repeat, folds=False)
def _repeat(item: Any, times: Any = None) -> Iterator:
    return Iterator(
        Endless(lambda k: item) if times is None else Sequence(const(folding.static(times)), lambda k: item)
    )


@handles(itertools.cycle, folds=False)
def _cycle(values: Any) -> Iterator:
    found = dense(values)
    period = folding.static(sequences.integer(found.length), "the length")
    return Iterator(Endless(lambda k: found.item(ops.split(node_of(k), period)[1])) if period else found)


def _combinatoric(pools: list[Sequence], choices: Any) -> Iterator:
    """Tuples of items, from tuples of their positions."""
    table = np.array(list(itertools.islice(choices, MAX_COMBINATIONS + 1)), np.int64).reshape(-1, len(pools))
    if len(table) > MAX_COMBINATIONS:
        raise Fatal(f"a loop has more than the limit of {MAX_COMBINATIONS:,} combinations", "Use nested loops")
    columns = [Constant(column, True) for column in table.T]

    def item(k: Any) -> tuple[Any, ...]:
        places = (indexing.as_index(element(column, node_of(k))) for column in columns)
        return tuple(pool.item(ops.clamp(at, 0, pool.length.high - 1)) for pool, at in zip(pools, places, strict=True))

    return Iterator(Sequence(const(len(table)), item))


def _positions(pool: Sequence) -> range:
    return range(folding.static(sequences.integer(pool.length), "the length"))


@handles(itertools.product, folds=False)
def product(*iterables: Any, repeat: int = 1) -> Iterator:
    pools = [dense(values) for values in iterables] * repeat
    return _combinatoric(pools, itertools.product(*map(_positions, pools)))


def _selections(function: Callable[..., Any], iterable: Any, r: int | None = None) -> Iterator:
    pool = dense(iterable)
    width = len(_positions(pool)) if r is None else r
    return _combinatoric([pool] * width, function(_positions(pool), width))


for _function in (itertools.combinations, itertools.permutations, itertools.combinations_with_replacement):
    handles(_function, folds=False)(functools.partial(_selections, _function))


@traced(itertools.takewhile, folds=False)
def _takewhile(predicate: Any, items: Any) -> Iterable[Any]:
    for item in items:
        if not predicate(item):
            break
        yield item


@traced(itertools.zip_longest, folds=False)
def _zip_longest(*iterables: Any, fillvalue: Any = None) -> Iterable[Any]:
    columns = [list(items) for items in iterables]
    longest = max([len(column) for column in columns])
    return (tuple([column[k] if k < len(column) else fillvalue for column in columns]) for k in range(longest))


@traced(itertools.starmap, folds=False)
def _starmap(function: Any, rows: Any) -> Iterable[Any]:
    return (function(*row) for row in rows)


@traced(itertools.chain, folds=False)
def _chain(*iterables: Any) -> Iterable[Any]:
    return (item for items in iterables for item in items)


@traced(itertools.compress, folds=False)
def _compress(items: Any, selectors: Any) -> Iterable[Any]:
    return (item for item, chosen in zip(items, selectors, strict=False) if chosen)


@traced(itertools.accumulate, folds=False)
def _accumulate(items: Any, func: Any = operator.add, initial: Any = None) -> Iterable[Any]:
    started, total = initial is not None, initial
    if started:
        yield total
    for item in items:
        total = func(total, item) if started else item
        started = True
        yield total
