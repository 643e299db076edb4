"""Python's functions that loop."""

import bisect
import functools
import heapq
import itertools
import math
import operator
import statistics
from collections.abc import Iterator
from typing import Any

import numpy as np

from ...dispatch.registry import traced

_NOTHING = object()


@traced(sum, folds=False)
def _sum(items: Any, start: Any = 0) -> Any:
    total = start
    for item in items:
        total = total + item
    return total


@traced(math.fsum, folds=False)
def _fsum(items: Any) -> Any:
    return float(sum(items))


@traced(math.prod, folds=False)
def _prod(items: Any, start: Any = 1) -> Any:
    total = start
    for item in items:
        total = total * item
    return total


def _best(beats: Any, args: tuple[Any, ...], key: Any, default: Any) -> Any:
    seen = False
    for item in args[0] if len(args) == 1 else args:
        score = item if key is None else key(item)
        if not seen or beats(score, top):  # type: ignore[has-type] # noqa: F821
            best, top = item, score  # noqa: F841
        seen = True
    if seen:
        return best
    if default is _NOTHING:
        raise ValueError
    return default


@traced(min, folds=False)
def _min(*args: Any, key: Any = None, default: Any = _NOTHING) -> Any:
    if len(args) == 2 and key is None:
        return args[1] if args[1] < args[0] else args[0]
    return _best(operator.lt, args, key, default)


@traced(max, folds=False)
def _max(*args: Any, key: Any = None, default: Any = _NOTHING) -> Any:
    if len(args) == 2 and key is None:
        return args[1] if args[1] > args[0] else args[0]
    return _best(operator.gt, args, key, default)


@traced(any, folds=False)
def _any(items: Any) -> bool:
    for item in items:  # noqa: SIM110
        if item:
            return True
    return False


@traced(all, folds=False)
def _all(items: Any) -> bool:
    for item in items:  # noqa: SIM110
        if not item:
            return False
    return True


def _ranks(column: list[Any]) -> list[Any]:
    """Numbers in the order of a column of sort keys. Python compares dictionaries only to raise, on a tie."""
    if isinstance(column[0], str):
        ordered = sorted(column)
        return [ordered.index(text) for text in column]
    return [0] * len(column) if isinstance(column[0], dict) else column


@traced(sorted)
def _sorted(items: Any, key: Any = None, reverse: bool = False) -> list[Any]:
    if key is None and isinstance(items, np.ndarray) and items.ndim == 1:
        return list(np.sort(items)[::-1] if reverse else np.sort(items))
    values = list(items)[::-1] if reverse else list(items)  # reversed twice, so that ties keep their order
    keys = values if key is None else [key(value) for value in values]
    if len(values) < 2:
        return values
    if isinstance(keys[0], (tuple, list)):
        columns = [[each[k] for each in keys] for k in range(len(keys[0]))]
        order = np.lexsort([_ranks(column) for column in reversed(columns)])
    elif not np.isscalar(keys[0]) and not isinstance(keys[0], np.ndarray):  # objects, which only have <
        order = np.argsort([sum([bool(other < own) for other in keys]) for own in keys], stable=True)
    elif key is None:
        ordered = np.sort(values).tolist() if type(values[0]) in (int, float) else list(np.sort(values))
        return ordered[::-1] if reverse else ordered
    else:
        order = np.argsort(keys)
    return [values[k] for k in (order[::-1] if reverse else order)]


@traced(heapq.nsmallest, folds=False)
def _nsmallest(n: int, iterable: Any, key: Any = None) -> Any:
    return sorted(iterable, key=key)[:n]


@traced(heapq.nlargest, folds=False)
def _nlargest(n: int, iterable: Any, key: Any = None) -> Any:
    return sorted(iterable, key=key, reverse=True)[:n]


def _sink(heap: list[Any], place: int, item: Any) -> None:
    """Put an item at a place in a heap or below it. Ties go as they do in `heapq`, and every index stays fixed."""
    left, right = 2 * place + 1, 2 * place + 2
    if right < len(heap) and not heap[left] < heap[right]:
        _sink_past(heap, place, right, item)
    elif left < len(heap):
        _sink_past(heap, place, left, item)
    else:
        heap[place] = item


def _sink_past(heap: list[Any], place: int, child: int, item: Any) -> None:
    if item < heap[child]:
        heap[place] = item
    else:
        heap[place] = heap[child]
        _sink(heap, child, item)


@traced(heapq.heapify, folds=False)
def _heapify(heap: list[Any]) -> None:
    for place in reversed(range(len(heap) // 2)):
        _sink(heap, place, heap[place])


@traced(heapq.heapreplace, folds=False)
def _heapreplace(heap: list[Any], item: Any) -> Any:
    first = heap[0]
    _sink(heap, 0, item)
    return first


@traced(heapq.heappop, folds=False)
def _heappop(heap: list[Any]) -> Any:
    last = heap.pop()
    return heapq.heapreplace(heap, last) if heap else last


@traced(heapq.heappush, folds=False)
def _heappush(heap: list[Any], item: Any) -> None:
    heap.append(item)
    place = len(heap) - 1
    while place > 0 and item < heap[(place - 1) // 2]:
        heap[place], heap[(place - 1) // 2] = heap[(place - 1) // 2], item
        place = (place - 1) // 2


@traced(itertools.takewhile, folds=False)
def _takewhile(predicate: Any, items: Any) -> Iterator[Any]:
    for item in items:
        if not predicate(item):
            break
        yield item


@traced(itertools.zip_longest, folds=False)
def _zip_longest(*iterables: Any, fillvalue: Any = None) -> Iterator[Any]:
    columns = [list(items) for items in iterables]
    longest = max([len(column) for column in columns])
    return (tuple([column[k] if k < len(column) else fillvalue for column in columns]) for k in range(longest))


@traced(map, folds=False)
def _map(function: Any, *iterables: Any) -> Iterator[Any]:
    for items in zip(*iterables, strict=False) if len(iterables) > 1 else ((item,) for item in iterables[0]):
        yield function(*items)


@traced(filter, folds=False)
def _filter(function: Any, items: Any) -> Iterator[Any]:
    return (item for item in items if (item if function is None else function(item)))


@traced(itertools.starmap, folds=False)
def _starmap(function: Any, rows: Any) -> Iterator[Any]:
    return (function(*row) for row in rows)


@traced(itertools.chain, folds=False)
def _chain(*iterables: Any) -> Iterator[Any]:
    return (item for items in iterables for item in items)


@traced(itertools.compress, folds=False)
def _compress(items: Any, selectors: Any) -> Iterator[Any]:
    return (item for item, chosen in zip(items, selectors, strict=False) if chosen)


@traced(itertools.accumulate, folds=False)
def _accumulate(items: Any, func: Any = operator.add, initial: Any = None) -> Iterator[Any]:
    started, total = initial is not None, initial
    if started:
        yield total
    for item in items:
        total = func(total, item) if started else item
        started = True
        yield total


@traced(functools.reduce, folds=False)
def _reduce(function: Any, items: Any, initial: Any = _NOTHING) -> Any:
    values = list(items)
    total = values[0] if initial is _NOTHING else initial
    for value in values[1:] if initial is _NOTHING else values:
        total = function(total, value)
    return total


@traced(math.dist)
def _dist(p: Any, q: Any) -> float:
    return math.sqrt(sum((a - b) * (a - b) for a, b in zip(p, q, strict=True)))


@traced(getattr(math, "sumprod", None))
def _sumprod(p: Any, q: Any) -> Any:
    return sum(a * b for a, b in zip(p, q, strict=True))


@traced(math.factorial)
def _factorial(n: Any) -> int:
    return round(math.gamma(operator.index(n) + 1))


@traced(math.comb)
def _comb(n: Any, k: Any) -> int:
    if n < 0 or k < 0:
        raise ValueError
    total = 1.0
    for i in range(min(k, n - k)):
        total = total * (n - i) / (i + 1)
    return round(total) if k <= n else 0


@traced(math.gcd)
def _gcd(a: Any, b: Any) -> int:
    while b != 0:
        a, b = b, a % b
    return int(abs(a))


@traced(math.lcm)
def _lcm(a: Any, b: Any) -> int:
    return int(abs(a) // math.gcd(a, b) * abs(b)) if a != 0 else 0


@traced(math.isqrt)
def _isqrt(n: Any) -> int:
    root = int(math.sqrt(operator.index(n)))
    return root - 1 if root * root > n else root


@traced(bisect.bisect_left, folds=False)
def _bisect_left(a: Any, x: Any) -> int:
    return int(np.searchsorted(a, x))


@traced(bisect.bisect_right, folds=False)
def _bisect_right(a: Any, x: Any) -> int:
    return int(np.searchsorted(a, x, "right"))


def _statistic(function: Any, data: Any, **options: Any) -> float:
    values = list(data)
    if len(values) <= options.get("ddof", 0):
        raise statistics.StatisticsError
    return float(function(values, **options))


@traced(statistics.mean, statistics.fmean)
def _mean(data: Any) -> float:
    return _statistic(np.mean, data)


@traced(statistics.median)
def _median(data: Any) -> float:
    return _statistic(np.median, data)


@traced(statistics.variance)
def _variance(data: Any) -> float:
    return _statistic(np.var, data, ddof=1)


@traced(statistics.pvariance)
def _pvariance(data: Any) -> float:
    return _statistic(np.var, data)


@traced(statistics.stdev)
def _stdev(data: Any) -> float:
    return _statistic(np.std, data, ddof=1)


@traced(statistics.pstdev)
def _pstdev(data: Any) -> float:
    return _statistic(np.std, data)
