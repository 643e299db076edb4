"""Parts of Python's standard library, against the originals."""

import collections
import contextlib
import dataclasses
import heapq
import itertools
import math
import operator

import numpy as np

from tests.compiler.harness import agree, uniform

Point = collections.namedtuple("Point", "a b")


@dataclasses.dataclass(order=True)
class Job:
    due: int
    size: float
    scale: dataclasses.InitVar[float] = 1.0

    def __post_init__(self, scale):
        self.size *= scale


def schedules_with_a_heap(x):
    plain, named = [round(x[0]), 1.0, 0.0, 1.0, -1.0], [(0.0, k) for k in range(3)]
    heapq.heapify(plain)
    for work in np.tile(np.abs(x).round(), 4):
        heapq.heappush(plain, heapq.heappop(plain) + work)
        free, machine = heapq.heappop(named)
        heapq.heappush(named, (free + work, machine))
    return plain, named


def sorts_objects(x):
    jobs = sorted(Job(int(value), k, 2.0) for k, value in enumerate(x))
    return [job.size for job in jobs], [getattr(jobs[0], field.name) for field in dataclasses.fields(Job)]


def suppresses(x):
    value = 7.0
    with contextlib.suppress(ValueError):
        value = math.log(x[0])
    return value


def test_heaps_records_and_iterators():
    functions = [
        lambda x: operator.attrgetter("b", "a")(Point._make(x[:2])) + operator.itemgetter(3, 0)(x),
        lambda x: collections.namedtuple("Pair", "low high")(*x[:2]).high,
        lambda x: [a * b for a, b in itertools.zip_longest(x, [1, 2], fillvalue=0.5)],
        lambda x: sum(itertools.takewhile(lambda value: value < 1, x)),
        lambda x: (math.lcm(int(5 * x[0]), int(5 * x[1])), math.isqrt(int(20 * x[2] ** 2))),
    ]
    agree([schedules_with_a_heap, sorts_objects, suppresses, *functions], uniform(4))


def test_a_union_of_several_types():
    agree(lambda x: x[0] ** 2 if isinstance(float(x[0]), int | float | complex) else x[1], uniform(2))
