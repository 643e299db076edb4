"""Where a solve keeps its results. Each lane fills them at its own pace."""

from __future__ import annotations

import math
from typing import NamedTuple

from ....ir import loops, ops
from ....ir.nodes import const
from ....values import tensors
from ....values.scalars import Scalar, where
from ....values.tensors import Lazy, Stored, Tensor, Unrolled
from . import vectors


class Record(NamedTuple):
    """Rows of numbers, which are NaN until they are written. A spare last row takes the writes of idle lanes.

    The entries of short rows go to separate arrays, so that those which nobody reads are never computed.
    """

    length: Scalar
    arrays: tuple[Stored, ...]

    @staticmethod
    def empty(rows: int, n: int) -> Record:
        shape = (rows + 1, 1 if n <= vectors.SHORT else n)
        blank = Stored(shape, "f", (loops.fill(math.prod(shape), const(math.nan)),))
        return Record(vectors.real(0), (blank,) * (n // shape[1]))

    def appended(self, active: Scalar, row: Tensor) -> Record:
        spare, width = self.arrays[0].shape[0] - 1, self.arrays[0].shape[1]
        place = ops.clamp(where(active, self.length, float(spare)).node, 0, spare)
        if width == 1:
            arrays = tuple(array.put(place, value) for array, value in zip(self.arrays, row.elements(), strict=True))
        else:
            arrays = (self.arrays[0].scatter((width,), lambda i: (ops.linear([(place, width), (i[0], 1)]), row.at(i))),)
        return Record(where(active, self.length + 1.0, self.length), arrays)

    def rows(self) -> Tensor:
        arrays, (rows, width) = self.arrays, self.arrays[0].shape

        def entry(index: tensors.Index) -> Scalar:
            if width > 1:
                return arrays[0].at(index)
            value = arrays[-1].flat(index[0])
            for k in range(len(arrays) - 1):
                value = where(Scalar("i", index[1]).equals(k), arrays[k].flat(index[0]), value)
            return value

        return Lazy((rows - 1, width * len(arrays)), "f", entry)


def single(value: Scalar) -> Tensor:
    return Unrolled((1,), [value])
