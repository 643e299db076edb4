"""Products of vectors, matrices and tensors. `matmul` itself is among the ufuncs."""

import functools
import math
import string
from typing import Any

import numpy as np

from ...arrays import totals, ufuncs
from ...dispatch.registry import handles, traced
from ...values import tensors
from ...values.conversions import as_result, as_tensor
from ...values.kinds import widest
from ...values.objects import Array
from ...values.scalars import Scalar, cast
from ...values.tensors import Index, Unrolled


@traced(np.dot)
def _dot(a: Any, b: Any) -> Any:
    a, b = np.asarray(a), np.asarray(b)
    if np.ndim(a) == 0 or np.ndim(b) == 0:
        return np.multiply(a, b)
    return np.matmul(a, b) if np.ndim(b) <= 2 else np.tensordot(a, b, (-1, -2))


@traced(np.inner)
def _inner(a: Any, b: Any) -> Any:
    return np.tensordot(a, b, (-1, -1)) if np.ndim(b) > 1 else np.dot(a, b)


@traced(np.vdot)
def _vdot(a: Any, b: Any) -> Any:
    return np.conj(np.ravel(a)) @ np.ravel(b)


@traced(np.vecdot, np.linalg.vecdot)
def _vecdot(a: Any, b: Any, axis: int = -1) -> Any:
    return np.sum(np.conj(a) * b, axis)


@traced(np.outer, np.linalg.outer)
def _outer(a: Any, b: Any) -> Any:
    return np.ravel(a)[:, None] * np.ravel(b)


@traced(np.tensordot)
def _tensordot(a: Any, b: Any, axes: Any = 2) -> Any:
    left, right = (range(-axes, 0), range(axes)) if isinstance(axes, int) else axes
    n = np.size(left)
    a = np.moveaxis(a, np.ravel(left).tolist(), list(range(-n, 0)))
    b = np.moveaxis(b, np.ravel(right).tolist(), list(range(n)))
    size = math.prod(b.shape[:n])
    return (a.reshape(-1, size) @ b.reshape(size, -1)).reshape(a.shape[: a.ndim - n] + b.shape[n:])


@traced(np.kron)
def _kron(a: Any, b: Any) -> Any:
    if np.ndim(a) == np.ndim(b) == 1:
        return np.outer(a, b).ravel()
    a, b = np.atleast_2d(a), np.atleast_2d(b)
    (p, q), (r, s) = a.shape, b.shape
    return (a[:, None, :, None] * b[None, :, None, :]).reshape(p * r, q * s)


@traced(np.cross, np.linalg.cross)
def _cross(a: Any, b: Any) -> Any:
    p, q = np.moveaxis(np.asarray(a), -1, 0), np.moveaxis(np.asarray(b), -1, 0)
    if len(p) == len(q) == 2:
        return p[0] * q[1] - p[1] * q[0]
    return np.stack([p[1] * q[2] - p[2] * q[1], p[2] * q[0] - p[0] * q[2], p[0] * q[1] - p[1] * q[0]], -1)


@traced(np.trace)
def _trace(a: Any, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Any:
    return np.sum(np.diagonal(a, offset, axis1, axis2), -1)


@traced(np.linalg.multi_dot)
def _multi_dot(arrays: Any) -> Any:
    return arrays[0] if len(arrays) == 1 else arrays[0] @ _multi_dot(arrays[1:])


@traced(np.linalg.matrix_power)
def _matrix_power(a: Any, n: int) -> Any:
    a = np.linalg.inv(a) if n < 0 else np.asarray(a)
    result = np.eye(len(a), dtype=a.dtype)
    for _ in range(abs(n)):
        result = result @ a
    return result


def _subscripts(text: str, ranks: list[int]) -> tuple[list[str], str]:
    """The labels of each operand and of the result, with the ellipsis spelt out."""
    left, arrow, right = text.replace(" ", "").partition("->")
    terms = left.split(",")
    widths = [rank - len(term.replace("...", "")) for term, rank in zip(terms, ranks, strict=True)]
    spare = "".join(letter for letter in string.ascii_letters if letter not in text)[: max(widths)]
    once = "".join(sorted(letter for letter in set(left) if letter.isalpha() and left.count(letter) == 1))
    terms = [term.replace("...", spare[len(spare) - width :]) for term, width in zip(terms, widths, strict=True)]
    return terms, right.replace("...", spare) if arrow else spare + once


@handles(np.einsum)
def _einsum(subscripts: str, *operands: Any, optimize: Any = False) -> Any:
    parts = [as_tensor(operand) for operand in operands]
    terms, output = _subscripts(subscripts, [len(part.shape) for part in parts])
    sizes: dict[str, int] = {}
    for term, part in zip(terms, parts, strict=True):
        for label, n in zip(term, part.shape, strict=True):
            sizes[label] = np.broadcast_shapes((n,), (sizes.get(label, 1),))[0]
    summed = [label for label in sizes if label not in output]
    inner, kind = tuple(sizes[label] for label in summed), widest(*(part.kind for part in parts))
    unroll = any(isinstance(part, Unrolled) for part in parts) and math.prod(sizes.values()) <= ufuncs.UNROLLED_PRODUCT

    def entry(outer: Index) -> Scalar:
        def term_at(index: Index) -> Scalar:
            at = dict(zip([*output, *summed], outer + index, strict=True))
            factors = (
                part.broadcast_at(tuple(at[label] for label in term)) for term, part in zip(terms, parts, strict=True)
            )
            return functools.reduce(Scalar.__mul__, (cast(factor, kind) for factor in factors))

        return totals.total("sum", kind, inner, term_at, unroll)

    result = tensors.derived(tuple(sizes[label] for label in output), kind, entry, parts, math.prod(inner))
    if len(parts) == 1 and not summed and isinstance(operands[0], Array):
        return Array.of(result, "a view made by einsum")
    return as_result(result)
