"""The random draws that define the official CEC 2010 instances, in their official order."""

import math

import numpy as np
from numpy.typing import NDArray


class OfficialDraws:
    """The suite's 48-bit linear congruential generator, which starts at the function's number.

    Draw the shift, then the permutation, then the rotation: each continues the stream of the one before.
    """

    def __init__(self, number: int) -> None:
        self._state = number
        self._spare_normal: float | None = None

    def shift(self, dim: int, low: float, high: float) -> NDArray[np.float64]:
        """A point that is normal about the box's centre, redrawn until it is inside."""
        values: list[float] = []
        while len(values) < dim:
            value = (low + high) / 2 + self._normal() * (high - low) / 2
            if low <= value <= high:
                values.append(value)
        return np.array(values[::-1])

    def permutation(self, dim: int) -> NDArray[np.int64]:
        """The identity after 8 dim + 1 swaps of two different entries."""
        order = list(range(dim))
        for _ in range(8 * dim + 1 if dim > 1 else 0):
            first = second = self._below(dim)
            while second == first:
                second = self._below(dim)
            order[first], order[second] = order[second], order[first]
        return np.array(order, dtype=np.int64)

    def rotation(self, m: int) -> NDArray[np.float64]:
        """A normal matrix, filled backwards and made orthonormal from the last row to the first."""
        matrix = np.array([self._normal() for _ in range(m * m)][::-1]).reshape(m, m)
        for i in reversed(range(m)):
            matrix[i] /= np.linalg.norm(matrix[i])
            matrix[:i] -= np.outer(matrix[:i] @ matrix[i], matrix[i])
        return matrix

    def _bits(self, count: int) -> int:
        self._state = (self._state * 0x5DEECE66D + 11) % 2**48
        return self._state >> (48 - count)

    def _uniform(self) -> float:
        return (self._bits(26) * 2**27 + self._bits(27)) / 2**53

    def _below(self, n: int) -> int:
        if n.bit_count() == 1:
            return (n * self._bits(31)) >> 31
        while True:
            draw = self._bits(31)
            if draw - draw % n + n - 1 < 2**31:
                return draw % n

    def _normal(self) -> float:
        """The polar method, which makes two values at a time."""
        if self._spare_normal is not None:
            value, self._spare_normal = self._spare_normal, None
            return value
        while True:
            a, b = 2 * self._uniform() - 1, 2 * self._uniform() - 1
            square = a * a + b * b
            if 0 < square < 1:
                scale = math.sqrt(-2 * math.log(square) / square)
                self._spare_normal = b * scale
                return a * scale
