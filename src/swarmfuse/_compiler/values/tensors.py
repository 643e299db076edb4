"""Immutable n-dimensional values: each is a function from an index to a number.

Large ones are lazy, so their elements are computed inside whichever loop consumes them; one that would be computed
many times over is stored instead. Small ones are tuples of numbers.
"""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..ir import loops, ops
from ..ir.nodes import GRAPH, INT_LIMIT, Node, const, counter, level, outside
from ..ir.operations import Op
from ..program import Fatal, Unsupported
from . import scalars
from .kinds import Mixed, definite, dtype_of, lowest, mixed, widest
from .scalars import Scalar, cast, from_parts, kind_of, width
from .state import LONG_TABLE

Index = tuple[Node, ...]
Shape = tuple[int, ...]

TINY = 4
"""Axes and arrays up to this length are always unrolled."""
SMALL = 36
"""Arrays of separately traced numbers stay that way up to this size."""
DEEPEST = 60
"""The longest chain of lazy arrays."""
LARGEST, LARGEST_IN_FLOAT32 = 2**27, 2**24
"""The most elements of an array. A real must hold each of its positions exactly."""


def strides_of(shape: Shape) -> Shape:
    return tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


def indices(shape: Shape) -> Iterator[Index]:
    return itertools.product(*([const(i) for i in range(n)] for n in shape))


class Tensor:
    """`cost` is the rough work per element, and `height` the length of the lazy chain behind it."""

    cost = 0.0
    height = 0

    def __init__(self, shape: Shape, kind: str) -> None:
        self.shape, self.kind, self.size = shape, kind, math.prod(shape)
        self._stored: Stored | None = None
        if self.size > (limit := LARGEST if GRAPH.double else LARGEST_IN_FLOAT32):
            raise Fatal(f"an array of shape {shape} is over the limit of {limit:,} elements", "Use less data")

    def at(self, index: Index) -> Scalar:
        return self.flat(ops.linear(zip(index, strides_of(self.shape), strict=True)))

    def flat(self, position: Node) -> Scalar:
        index = []
        for n in reversed(self.shape[1:]):
            position, rest = ops.split(position, n)
            index.append(rest)
        return self.at((position, *reversed(index)) if self.shape else ())

    def broadcast_at(self, index: Index) -> Scalar:
        """The element at an index of a shape that this one broadcasts to."""
        own = index[len(index) - len(self.shape) :]
        return self.at(tuple(const(0) if n == 1 else i for i, n in zip(own, self.shape, strict=True)))

    def elements(self) -> list[Scalar]:
        return [self.at(index) for index in indices(self.shape)]

    def stored(self) -> Stored:
        """The same values in a private array."""
        if self._stored is None:
            self._stored = self._store()
        return self._stored

    def _store(self) -> Stored:
        empty = Stored.empty(self.shape, self.kind)
        strides = strides_of(self.shape)
        return empty.scatter(self.shape, lambda index: (ops.linear(zip(index, strides, strict=True)), self.at(index)))


class Constant(Tensor):
    """Values that do not depend on the point. Literal ones follow from the source text alone."""

    def __init__(self, values: NDArray[Any], literal: bool) -> None:
        super().__init__(values.shape, kind_of(values))
        self.values = np.asarray(values, order="C").view()
        self.values.flags.writeable = False
        self.literal = literal

    @functools.cached_property
    def _read(self) -> Callable[[Node], Scalar]:
        return scalars.reader(self.values.ravel())

    @functools.cached_property
    def _step(self) -> int | None:
        """The step between literal elements, if they are all equal or count evenly."""
        flat = self.values.ravel()
        if not self.literal or not flat.size or (flat == flat[0]).all():
            return 0 if self.literal and flat.size else None
        if self.kind != "i" or max(int(flat.max()), -int(flat.min())) > INT_LIMIT // 4:
            return None
        steps = np.diff(flat.astype(np.int64))
        return int(steps[0]) if (steps == steps[0]).all() else None

    @functools.cached_property
    def _is_long_and_level(self) -> bool:
        """Whether it is a long mask, or a long array of ones, that is the same throughout. That is seldom chance."""
        flat = self.values.ravel()
        return self.size >= LONG_TABLE and bool((flat == 1).all() or (self.kind == "b" and not flat.any()))

    def flat(self, position: Node) -> Scalar:
        if self.literal and (position.constant or self._step == 0):
            return scalars.literal(self.values.flat[position.attr if position.constant else 0])
        if self._is_long_and_level:
            return scalars.literal(self.values.flat[0])
        if self._step:
            return Scalar(self.kind, ops.linear([(position, self._step)], int(self.values.flat[0])))
        return self._read(position)

    def _store(self) -> Stored:
        if self._step == 0:
            return Stored(self.shape, self.kind, tuple(loops.fill(self.size, n) for n in self.flat(const(0)).parts))
        return super()._store()


class Unrolled(Tensor):
    """Separately traced numbers, in C order."""

    def __init__(self, shape: Shape, items: Sequence[Scalar], kind: str | None = None) -> None:
        super().__init__(shape, kind or widest(*(item.kind for item in items)))
        self.items = [cast(item, self.kind).as_python(False) for item in items]

    def flat(self, position: Node) -> Scalar:
        if position.constant:
            return self.items[int(position.attr)]
        if self.size > TINY:
            return self.stored().flat(position)
        value = self.items[-1]
        for k in range(self.size - 1):
            value = scalars.where(ops.compare(Op.EQ, position, const(k)), self.items[k], value)
        return value

    def _store(self) -> Stored:
        stored = Stored.empty(self.shape, self.kind)
        for k, item in enumerate(self.items):
            stored = stored.put(const(k), item)
        return stored


class Stored(Tensor):
    """Values in a private array of the kernel: one for each of a number's `parts`."""

    def __init__(self, shape: Shape, kind: str, arrays: tuple[Node, ...]) -> None:
        super().__init__(shape, kind)
        self.arrays = arrays

    @staticmethod
    def empty(shape: Shape, kind: str) -> Stored:
        return Stored(shape, kind, (loops.fill(math.prod(shape)),) * width(kind))

    def flat(self, position: Node) -> Scalar:
        return from_parts(self.kind, [loops.load(array, position) for array in self.arrays])

    def stored(self) -> Stored:
        return self

    def put(self, position: Node, value: Scalar) -> Stored:
        parts = zip(self.arrays, cast(value, self.kind).parts, strict=True)
        return Stored(self.shape, self.kind, tuple(loops.store(array, position, part) for array, part in parts))

    def scatter(
        self,
        shape: Shape,
        entry: Callable[[Index], tuple[Node, Scalar]],
        unroll: bool = False,
        mask: Callable[[Index], Node] | None = None,
    ) -> Stored:
        """Put `entry(index)`, a position and a value, for every index of a shape (where `mask` holds), in C order."""

        def nest(target: Stored, outer: Index) -> Stored:
            if len(outer) == len(shape):
                position, value = entry(outer)
                return target.put(position, scalars.where(mask(outer), value, target.flat(position)) if mask else value)
            n = shape[len(outer)]
            if unroll or math.prod(shape[len(outer) :]) <= TINY or n == 1:
                for i in range(n):
                    target = nest(target, (*outer, const(i)))
                return target
            with counter(0, n - 1) as index:
                carries = tuple(loops.carry(array) for array in target.arrays)
                updated = nest(Stored(self.shape, self.kind, carries), (*outer, index)).arrays
            return Stored(self.shape, self.kind, tuple(loops.close(index, list(zip(carries, updated, strict=True)))))

        return nest(self, ())


class Patched(Tensor):
    """A large array with a few elements replaced, at static positions."""

    def __init__(self, base: Tensor, patches: dict[int, Scalar]) -> None:
        super().__init__(base.shape, base.kind)
        self.base: Tensor = base.base if isinstance(base, Patched) else base
        self.patches: dict[int, Scalar] = base.patches | patches if isinstance(base, Patched) else patches
        self.cost, self.height = self.base.cost, self.base.height + 1

    def flat(self, position: Node) -> Scalar:
        if position.constant:
            return self.patches[position.attr] if position.attr in self.patches else self.base.flat(position)
        if len(self.patches) > TINY:
            return self.stored().flat(position)
        value = self.base.flat(position)
        for k, patch in self.patches.items():
            value = scalars.where(ops.compare(Op.EQ, position, const(k)), patch, value)
        return value

    def _store(self) -> Stored:
        stored = self.base.stored()
        for k, patch in self.patches.items():
            stored = stored.put(const(k), patch)
        return stored


class Lazy(Tensor):
    """Elements computed on demand."""

    def __init__(
        self, shape: Shape, kind: str, element: Callable[[Index], Scalar], cost: float = 0, height: int = 0
    ) -> None:
        super().__init__(shape, kind)
        self.element, self.cost, self.height = element, cost, height
        self.depth = len(GRAPH.trips)
        self._seen: dict[Index, Scalar] = {}
        self._computed = 0  # how many elements the kernel would compute for the reads so far
        self._storing = False

    def at(self, index: Index) -> Scalar:
        if index not in self._seen:
            if not self._storing:
                self._computed += math.prod(GRAPH.trips[self.depth : level(index)])
            if not self._storing and self.cost > 2 and self._computed > 3 * self.size:
                return self.stored().at(index)
            self._seen[index] = cast(self.element(index), self.kind).as_python(False)
        return self._seen[index]

    def _store(self) -> Stored:
        self._storing = True
        with outside(self.depth):
            stored = super()._store()
        self._storing = False
        return stored


def derived(
    shape: Shape, kind: str, element: Callable[[Index], Scalar], sources: Sequence[Tensor], work: float = 1
) -> Tensor:
    """A tensor made from others, unrolled if it is tiny or they are."""
    size = math.prod(shape)
    if size <= TINY or (size <= SMALL and any(isinstance(t, Unrolled) and t.size > 1 for t in sources)):
        return Unrolled(shape, [element(index) for index in indices(shape)], kind)
    height = 1 + max((t.height for t in sources), default=0)
    lazy = Lazy(shape, kind, element, min(work + sum(t.cost for t in sources), 1e6), height)
    return lazy.stored() if height > DEEPEST else lazy


def single(value: Scalar, kind: str | None = None) -> Tensor:
    return Unrolled((), [value], kind)


def zeros(shape: Shape, kind: str) -> Constant:
    return Constant(np.zeros(shape, dtype_of(kind)), True)


def sample(kind: str) -> Scalar:
    """Some number of a kind, for learning which kind an operation gives."""
    node = ops.variable(const(0))
    return from_parts(kind, [node] * (2 if kind == "c" else 1))


def elementwise(function: Callable[..., Scalar], *sources: Tensor, work: float = 1) -> Tensor:
    try:
        shape = np.broadcast_shapes(*(t.shape for t in sources))
    except ValueError:
        shapes = " and ".join(str(t.shape) for t in sources)
        raise Unsupported(f"arrays of shapes {shapes} do not broadcast", "Check the shapes and the bounds") from None
    kind = _result_kind(function, sources)
    return derived(shape, kind, lambda index: function(*(t.broadcast_at(index) for t in sources)), sources, work)


def _result_kind(function: Callable[..., Scalar], sources: Sequence[Tensor]) -> str:
    def given(lowered: set[int]) -> str:
        kinds = (lowest(t.kind) if k in lowered else t.kind for k, t in enumerate(sources))
        pairs = zip(sources, kinds, strict=True)
        return function(*(sample(kind) if t.shape or kind is not t.kind else t.at(()) for t, kind in pairs)).kind

    kind = given(set())
    paths = {k: t.kind.where for k, t in enumerate(sources) if isinstance(t.kind, Mixed)}
    if not paths:
        return kind
    try:
        needed = [where for k, where in paths.items() if given(paths.keys() - {k}) == kind]
        return mixed(kind, given(set(paths)), ops.logical_and(*needed))
    except Unsupported:  # NumPy has no such operation on the lower type, as for the negative of booleans
        return kind


def with_kind(source: Tensor, kind: str) -> Tensor:
    """The same values, under a kind that differs only in being `Mixed` or not."""
    if source.kind is kind:
        return source
    if isinstance(source, Stored):
        return Stored(source.shape, kind, source.arrays)
    return derived(source.shape, kind, source.at, [source], 0)


def converted(source: Tensor, kind: str) -> Tensor:
    if definite(source.kind) is definite(kind):
        return with_kind(source, kind)
    if isinstance(kind, Mixed):
        return with_kind(converted(source, definite(kind)), kind)
    if isinstance(source, Constant) and (source.kind != "c" or kind == "c"):
        return Constant(source.values.astype(dtype_of(kind)), source.literal)
    return elementwise(lambda a: cast(a, kind), source, work=0)


def reshaped(source: Tensor, shape: Shape) -> Tensor:
    if source.shape == shape:
        return source
    if isinstance(source, Constant):
        return Constant(source.values.reshape(shape), source.literal)
    if isinstance(source, Stored):
        return Stored(shape, source.kind, source.arrays)
    strides = strides_of(shape)
    return gathered(source, shape, lambda index: ops.linear(zip(index, strides, strict=True)))


def gathered(source: Tensor, shape: Shape, position: Callable[[Index], Node], work: float = 0) -> Tensor:
    """The elements at flat positions."""
    size = math.prod(shape)
    # A short row of a stored array is read at once, before later stores make it an old copy.
    if (isinstance(source, Stored) and size <= 2 * TINY) or (isinstance(source, Patched) and size <= SMALL):
        return Unrolled(shape, [source.flat(position(index)) for index in indices(shape)], source.kind)
    return derived(shape, source.kind, lambda index: source.flat(position(index)), [source], work)


def broadcast(source: Tensor, shape: Shape) -> Tensor:
    if source.shape == shape:
        return source
    if isinstance(source, Constant):
        return Constant(np.broadcast_to(source.values, shape), source.literal)
    if np.broadcast_shapes(source.shape, shape) != shape:
        raise ValueError(f"shape {source.shape} does not fit into shape {shape}")
    return derived(shape, source.kind, source.broadcast_at, [source], 0)


def by_rows(shape: Shape, kind: str, row: Callable[[Index], Tensor], cost: float) -> Tensor:
    """A tensor whose last axis is made at once by `row(leading index)`, inside the consumer's loop over rows."""
    depth = len(GRAPH.trips)
    rows: dict[Index, Tensor] = {}

    def element(index: Index) -> Scalar:
        leading = index[:-1]
        if level(leading) >= max(level(index[-1:]), depth + 1) and not index[-1].constant and not lazy._storing:
            return lazy.stored().at(index)  # the consumer's loops run the other way round
        if leading not in rows:
            with outside(max(depth, level(leading))):
                rows[leading] = row(leading)
        return rows[leading].at(index[-1:])

    lazy = Lazy(shape, kind, element, cost, 1)
    return lazy


def reduce_over(op: str, shape: Shape, term: Callable[[Index], Node], unroll: bool = False) -> Node:
    """The "sum", "product", "min" or "max" of `term(index)` over a shape."""

    def nest(outer: Index, copies: int) -> Node:
        if len(outer) == len(shape):
            return term(outer)
        n = shape[len(outer)]
        if unroll or n <= 1 or (n <= TINY and copies * n <= TINY**2):
            terms = [nest((*outer, const(i)), copies * n) for i in range(n)]
            return functools.reduce(functools.partial(ops.combine, op), terms) if terms else const(ops.NEUTRAL[op])
        return loops.reduce(op, n, lambda i: nest((*outer, i), copies))

    return nest((), 1)


def scan(n: int, item: Callable[[Node], Scalar], step: Callable[[Scalar, Scalar], Scalar], kind: str) -> Stored:
    """The running results of `step` over n items."""
    first = item(const(0))
    start = Stored.empty((n,), kind).put(const(0), first)
    with counter(1, n - 1) as i:
        running = [loops.carry(part) for part in first.parts]
        arrays = tuple(loops.carry(array) for array in start.arrays)
        value = cast(step(from_parts(kind, running), item(i)), kind)
        ends = (*Stored((n,), kind, arrays).put(i, value).arrays, *value.parts)
    finals = loops.close(i, list(zip((*arrays, *running), ends, strict=True)))
    return Stored((n,), kind, tuple(finals[: len(arrays)]))


def iterate(
    count: int, state: Sequence[Scalar], step: Callable[..., Sequence[Scalar]], unroll: bool = False
) -> list[Scalar]:
    """Apply `step(i, *state)` for each i below `count`. The state keeps its kinds."""
    if unroll or count <= TINY:
        for i in range(count):
            state = step(const(i), *state)
        return list(state)
    with counter(0, count - 1) as index:
        carries = [[loops.carry(part) for part in value.parts] for value in state]
        updated = step(index, *(from_parts(v.kind, parts) for v, parts in zip(state, carries, strict=True)))
        ends = [part for old, new in zip(state, updated, strict=True) for part in cast(new, old.kind).parts]
    finals = iter(loops.close(index, list(zip(itertools.chain(*carries), ends, strict=True))))
    return [from_parts(value.kind, [next(finals) for _ in range(width(value.kind))]) for value in state]
