"""Elementwise operations, reductions and products on any values of the traced program."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..control import flow
from ..ir import ops
from ..ir.nodes import GRAPH, Node, const, counter
from ..ir.operations import Op
from ..program import Unsupported
from ..values import mixed, scalars, tensors
from ..values.conversions import as_array, as_result, as_tensor
from ..values.kinds import KINDS, Mixed, family, is_narrow, lowest, summed, widest
from ..values.objects import Array, List, MaskedArray, PackedList, is_number
from ..values.scalars import Scalar, apply, cast, fold, lift, where
from ..values.tensors import Constant, Index, Tensor, Unrolled
from . import numbers
from .totals import last_in_order, total

_CHEAP = {"add", "subtract", "multiply", "negative", "square", "absolute", "real", "imag", "conjugate", "equal"}
_CHEAP |= {"less", "greater", "less_equal", "greater_equal", "not_equal", "minimum", "maximum", "invert"}
UNROLLED_PRODUCT = 300
"""The most multiplications in a matrix product that is written out."""


def as_masked(value: Any) -> Any:
    """A list whose length depends on the point as an array; anything else as it is."""
    if isinstance(value, List) and isinstance(packed := value.read(), PackedList) and not packed.length.constant:
        return MaskedArray.prefix(mixed.of_items(packed.tensor, packed.types, packed.has_highest), packed.length)
    return value.checked() if isinstance(value, MaskedArray) else value


def same_rows(a: MaskedArray, b: MaskedArray) -> bool:
    if a.length or b.length:
        return a.length is b.length
    if a.mask.shape != b.mask.shape:
        return False
    with counter(0, a.mask.size - 1) as i:
        return a.mask is b.mask or a.mask.at((i,)).node is b.mask.at((i,)).node


def head(tensor: Tensor, rows: int) -> Tensor:
    """The first rows."""
    return Array.of(tensor).rearranged(lambda a: a[:rows]).tensor  # type: ignore[no-any-return]


def shared_labels(operands: tuple[Any, ...]) -> Any:
    found = [value.labels for value in operands if isinstance(value, Array) and value.labels is not None]
    if not all(found[0] is other or found[0].equals(other) for other in found[1:]):
        raise Unsupported("pandas would align Series with different indexes", "Use .to_numpy()")
    return found[0] if found else None


def pointwise(function: Callable[..., Scalar], *operands: Any, work: float = 1, like: Any = None) -> Any:
    """Apply a function of numbers, with broadcasting. `like` is NumPy's own, if the operands' types matter to it."""
    if all(map(is_number, operands)):
        given = list(map(lift, operands))
        if like is None:
            return fold(function(*given).as_python(False))
        return numbers.across_types(like, lambda *each: _checked(like, function, each).as_python(False), given)
    if any(map(is_number, operands)):  # as tensors, Python's numbers would no longer give way to an array's type
        return _with_numbers(function, tuple(map(as_masked, operands)), work, like)
    operands = tuple(map(as_masked, operands))
    selected = [value for value in operands if isinstance(value, MaskedArray)]
    if not selected:
        return as_result(tensors.elementwise(function, *map(as_tensor, operands), work=work), shared_labels(operands))
    rank = len(selected[0].tensor.shape)
    shapes = [as_tensor(value).shape for value in operands if not isinstance(value, MaskedArray)]
    rows = max((shape[0] for shape in shapes if len(shape) == rank), default=1)
    if rows > 1 and all(value.length and value.mask.size >= rows for value in selected):
        return pointwise(
            function, *(_exactly(v, rows) if isinstance(v, MaskedArray) else v for v in operands), work=work
        )
    first = min(selected, key=lambda value: value.mask.size)
    parts = [head(v.tensor, first.mask.size) if isinstance(v, MaskedArray) else as_tensor(v) for v in operands]
    for value, part in zip(operands, parts, strict=True):
        if isinstance(value, MaskedArray):
            fits = same_rows(first, value) and len(part.shape) == rank
        else:
            fits = len(part.shape) < rank or (len(part.shape) == rank and part.shape[0] == 1)
        if not fits:
            raise Unsupported("it combines arrays whose lengths depend on the point in different ways", "Use np.where")
    return MaskedArray(tensors.elementwise(function, *parts, work=work), first.mask, first.length)


def _checked(like: Any, function: Callable[..., Scalar], operands: Sequence[Scalar]) -> Scalar:
    numbers.check_operands(like.__name__, operands)
    return function(*operands)


def _with_numbers(function: Callable[..., Scalar], operands: tuple[Any, ...], work: float, like: Any) -> Any:
    arrays = {
        k: v if isinstance(v, Array | MaskedArray) else as_array(v) for k, v in enumerate(operands) if not is_number(v)
    }
    least = widest(*(lowest(array.tensor.kind) for array in arrays.values()))
    for k, v in enumerate(operands):  # one that is an int on some paths leaves an array of integers as it is there
        if isinstance(v, Scalar) and not is_narrow(least) and KINDS.index(least) < KINDS.index(v.kind):
            arrays |= {k: as_array(v)} if scalars.lower_kind(v.types, v.kind) else {}
    given = [tensors.sample(arrays[k].tensor.kind) if k in arrays else lift(v) for k, v in enumerate(operands)]
    if like is not None:
        given = numbers.beside_arrays(like, given)
        numbers.check_operands(like.__name__, given)

    def of_elements(*elements: Scalar) -> Scalar:
        own = dict(zip(arrays, elements, strict=True))
        return function(*(own.get(k, number) for k, number in enumerate(given)))

    return pointwise(of_elements, *arrays.values(), work=work)


def _exactly(value: MaskedArray, rows: int) -> Array:
    """An array that meets one of static length: NumPy raises unless their lengths agree."""
    flow.throw_if(ops.compare(Op.NE, value.count().node, const(rows)), ValueError, "the lengths differ")
    return Array.of(head(value.tensor, rows))


def single_element(value: Any) -> Any:
    """An array of at most one element, such as the misfit from `lstsq`, where one number is needed."""
    return _exactly(value, 1) if isinstance(value, MaskedArray) and value.tensor.size == 1 else value


def ufunc(name: str, *operands: Any) -> Any:
    """NumPy's ufunc of this name."""
    operands = tuple(map(as_masked, operands))
    if not any(isinstance(value, Scalar | MaskedArray) for value in operands):
        parts = [as_tensor(value) for value in operands]
        constants = [part for part in parts if isinstance(part, Constant)]
        if len(constants) == len(parts):
            plain = [v if is_number(v) else part.values for v, part in zip(operands, constants, strict=True)]
            try:
                values = np.array(getattr(np, name)(*plain))
            except OverflowError as error:
                flow.throw(OverflowError, str(error))
            return as_result(Constant(values, all(part.literal for part in constants)), shared_labels(operands))
    base = operands[0].tensor if name == "power" and isinstance(operands[0], Array) else None
    if isinstance(base, Constant) and base.kind == "c" and base.values.all():  # the logarithm is taken once, here
        return ufunc("exp", ufunc("multiply", operands[1], ufunc("log", operands[0])))
    simple = name in _CHEAP or (name == "power" and isinstance(operands[1], int))
    if name == "power" and all(_kind(each) in "bi" for each in operands) and not isinstance(operands[1], int):
        negative = scalars.truth(lift(reduce("sum", ufunc("less", operands[1], 0))))
        flow.throw_if(negative, ValueError, "an integer to a negative power")
    elif name == "power" and _kind(operands[0]) in "bi" and isinstance(operands[1], int) and operands[1] < 0:
        flow.throw(ValueError, "an integer to a negative power")
    value = pointwise(functools.partial(apply, name), *operands, work=1 if simple else 10, like=getattr(np, name))
    kind = value.tensor.kind if isinstance(value, Array | MaskedArray) else None
    if isinstance(kind, Mixed) and (kind.below != "i" or getattr(np, name) in numbers.MAY_LEAVE_INTEGERS):
        numbers.check_mixed(value.tensor)
    if not GRAPH.double and _kind(value) == "f" and numbers.rounds_integers(name, list(map(_kind, operands)), "f"):
        for each in (value, *operands):
            numbers.report_rounded(lift(reduce("sum", pointwise(numbers.is_rounded, each))))
    return value


def _kind(value: Any) -> str:
    return (
        scalars.kind_of(value)
        if is_number(value)
        else (value.tensor if isinstance(value, MaskedArray) else as_tensor(value)).kind
    )


def axes_of(axis: Any, rank: int) -> tuple[int, ...]:
    if axis is None:
        return tuple(range(rank))
    return tuple(sorted(np.lib.array_utils.normalize_axis_tuple(axis, rank)))


def reduce(op: str, value: Any, axis: Any = None, keepdims: bool = False) -> Any:
    """`np.sum`, `np.prod`, `np.min` or `np.max`."""
    value = as_masked(value)
    source = value.tensor if isinstance(value, MaskedArray) else as_tensor(value)
    axes = axes_of(axis, len(source.shape))
    kept = [k for k in range(len(source.shape)) if k not in axes]
    inner = tuple(source.shape[k] for k in axes)
    masked = isinstance(value, MaskedArray) and 0 in axes
    if op in ("min", "max"):
        empty = ops.compare(Op.EQ, value.count().node, const(0)) if masked else const(0 in inner)
        flow.throw_if(empty, ValueError, f"{op} of an empty array")
    if masked and source.kind == "b" and op == "max":
        neutral = scalars.literal(False)
    elif masked:
        is_extreme = op in ("min", "max")
        neutral = last_in_order(source, op) if is_extreme else scalars.literal(int(ops.NEUTRAL[op]))

    def term(outer: Index, index: Index) -> Scalar:
        full = dict(zip(kept, outer, strict=True)) | dict(zip(axes, index, strict=True))
        item = source.at(tuple(full[k] for k in range(len(full))))
        return where(value.mask.at((full[0],)), item, neutral) if masked else item

    def entry(outer: Index) -> Scalar:
        return total(op, source.kind, inner, functools.partial(term, outer), isinstance(source, Unrolled))

    kind = source.kind if op in ("min", "max") else summed(source.kind)
    shape = tuple(source.shape[k] for k in kept)
    result = tensors.derived(shape, kind, entry, [source], math.prod(inner) * (source.cost + 1))
    if op == "product":
        numbers.check_mixed(result)
    if keepdims:
        result = tensors.reshaped(result, tuple(1 if k in axes else n for k, n in enumerate(source.shape)))
    return (
        MaskedArray(result, value.mask, value.length)
        if isinstance(value, MaskedArray) and not masked
        else as_result(result)
    )


def accumulate(name: str, value: Any, axis: int) -> Any:
    """`ufunc.accumulate`."""
    array = Array.of(as_tensor(value)).rearranged(lambda a: np.moveaxis(a, axis, -1))
    source = array.tensor
    kind = summed(source.kind) if name in ("add", "multiply") else source.kind
    n = source.shape[-1]

    def row(leading: Index) -> Tensor:
        def item(i: Node) -> Scalar:
            return cast(source.at((*leading, i)), kind)

        if n <= tensors.TINY or isinstance(source, Unrolled):
            items = [item(const(i)) for i in range(n)]
            for i in range(1, n):
                items[i] = apply(name, items[i - 1], items[i])
            return Unrolled((n,), items, kind)
        return tensors.scan(n, item, functools.partial(apply, name), kind)

    result = tensors.by_rows(source.shape, kind, row, 0) if len(source.shape) > 1 else row(())
    return Array.of(result).rearranged(lambda a: np.moveaxis(a, -1, axis))


def matmul(left: Any, right: Any) -> Any:
    """`left @ right`."""
    left, right = as_masked(left), as_masked(right)
    if isinstance(left, MaskedArray) or isinstance(right, MaskedArray):
        return _masked_product(left, right)
    shared_labels((left, right))
    a, b = as_tensor(left), as_tensor(right)
    if isinstance(a, Constant) and isinstance(b, Constant):
        return as_result(Constant(np.asarray(a.values @ b.values), a.literal and b.literal))
    if not a.shape or not b.shape or a.shape[-1] != b.shape[-2:][0]:
        raise Unsupported(
            f"shapes {a.shape} and {b.shape} do not fit a matrix product", "Check the shapes and the bounds"
        )
    n, kind = a.shape[-1], widest(a.kind, b.kind)
    wide = kind if kind == "b" else family(kind) if kind in "fc" else summed(kind)  # rounded or wrapped at the end
    batch = np.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    shape = (*batch, *a.shape[-2:-1], *(b.shape[-1:] if len(b.shape) > 1 else ()))
    small = math.prod(shape) <= tensors.SMALL and math.prod(shape) * n <= UNROLLED_PRODUCT
    unroll = small and (isinstance(a, Unrolled) or isinstance(b, Unrolled))

    # Several running sums in one loop: with one, each addition waits for the last.
    accumulators = (
        4 if n >= 32 and math.prod(shape) > tensors.TINY and b.cost <= 2 and (a.cost <= 2 or len(b.shape) > 1) else 1
    )

    def dot(row: Callable[[Node], Scalar], stack: Index, column: Index) -> Scalar:
        def term(k: Node) -> Scalar:
            return cast(row(k), wide) * cast(b.broadcast_at((*stack, k, *column)), wide)

        def strand(first: int) -> Scalar:
            return total(
                "sum", wide, (n // accumulators,), lambda k: term(ops.linear([(k[0], accumulators)], first)), unroll
            )

        rest = [cast(term(const(k)), summed(wide)) for k in range(n - n % accumulators, n)]
        return cast(functools.reduce(Scalar.__add__, [*map(strand, range(accumulators)), *rest]), kind)

    def entry(index: Index) -> Scalar:
        split = len(index) - (len(b.shape) > 1)
        return dot(lambda k: a.broadcast_at((*index[:split], k)), index[: len(batch)], index[split:])

    work = n * (1 + a.cost + b.cost)
    if unroll:
        return as_result(Unrolled(shape, [entry(index) for index in tensors.indices(shape)], kind))
    if len(b.shape) > 1 and a.cost > 0 and min(n, shape[-1]) > tensors.TINY:

        def row(leading: Index) -> Tensor:
            # Each row of the left side is used by every column, so it is computed once and kept.
            kept = tensors.Lazy((n,), a.kind, lambda k: a.broadcast_at((*leading, *k))).stored()
            return tensors.Lazy(shape[-1:], kind, lambda j: dot(kept.flat, leading[: len(batch)], j))

        return as_result(tensors.by_rows(shape, kind, row, n))
    return as_result(tensors.derived(shape, kind, entry, [a, b], work))


def _masked_product(left: Any, right: Any) -> Any:
    ranks = [len((v.tensor if isinstance(v, MaskedArray) else as_tensor(v)).shape) for v in (left, right)]
    if ranks == [1, 1]:
        return reduce("sum", ufunc("multiply", left, right))
    if ranks[0] == 2 and not isinstance(right, MaskedArray):
        return MaskedArray(as_tensor(matmul(Array.of(left.tensor), right)), left.mask, left.length)
    raise Unsupported("a matrix product of arrays whose length depends on the point", "Use np.where")
