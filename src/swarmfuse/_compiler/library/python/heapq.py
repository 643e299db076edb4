"""`heapq`."""

import heapq
from typing import Any

from ...dispatch.registry import traced


@traced(heapq.nsmallest, folds=False)
def _nsmallest(n: int, iterable: Any, key: Any = None) -> Any:
    return sorted(iterable, key=key)[:n]


@traced(heapq.nlargest, folds=False)
def _nlargest(n: int, iterable: Any, key: Any = None) -> Any:
    return sorted(iterable, key=key, reverse=True)[:n]


def _sink(heap: list[Any], place: int, item: Any) -> None:
    """Put an item at a place in a heap or below it. Ties go as they do in `heapq`, and every index stays static."""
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
