"""The classic test functions. Each takes one point, or points along the last axis."""

from collections.abc import Callable
from numbers import Integral
from typing import Any, Protocol, cast

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


class Benchmark(Protocol):
    """A function of any dimension, with its usual box and its optimum."""

    __name__: str
    box: tuple[float, float]

    def __call__(self, x: Array) -> Any:
        """The value at a point, or at each row of an array of points."""

    def bounds(self, dim: int) -> list[tuple[float, float]]:
        """The usual box, once per variable."""

    def minimum(self, dim: int) -> float:
        """The lowest value in the box."""

    def x_opt(self, dim: int) -> NDArray[np.float64]:
        """The point that has the lowest value."""


def checked_count(name: str, value: object) -> int:
    """`value` as a positive int, or an error that names it."""
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise TypeError(f"{name} must be an integer, not {value!r}")
    if int(value) < 1:
        raise ValueError(f"{name} must be at least 1, not {value}")
    return int(value)


def _benchmark(
    half_width: float, best_coordinate: float = 0.0, minimum_per_variable: float = 0.0
) -> Callable[[Callable[[Array], Any]], Benchmark]:
    """Attach a box and an optimum to a function, which stays an ordinary, picklable function."""
    box = (-half_width, half_width)

    def describe(function: Callable[[Array], Any]) -> Benchmark:
        vars(function).update(
            box=box,
            bounds=lambda dim: [box] * checked_count("dim", dim),
            minimum=lambda dim: minimum_per_variable * checked_count("dim", dim),
            x_opt=lambda dim: np.full(checked_count("dim", dim), best_coordinate),
        )
        return cast(Benchmark, function)

    return describe


@_benchmark(100.0)
def sphere(x: Array) -> Any:
    """A round bowl."""
    return np.sum(x**2, axis=-1)


@_benchmark(100.0)
def elliptic(x: Array) -> Any:
    """A bowl with a condition number of a million."""
    weights = 1e6 ** np.linspace(0.0, 1.0, x.shape[-1])
    return np.sum(weights * x**2, axis=-1)


@_benchmark(5.12)
def rastrigin(x: Array) -> Any:
    """A bowl with a local minimum near every point of the integer grid."""
    return np.sum(x**2 - 10 * np.cos(2 * np.pi * x) + 10, axis=-1)


@_benchmark(30.0, best_coordinate=1.0)
def rosenbrock(x: Array) -> Any:
    """A narrow, curved valley. Its terms link neighbours, so with one variable it is 0 everywhere."""
    head, tail = x[..., :-1], x[..., 1:]
    return np.sum(100 * (head**2 - tail) ** 2 + (head - 1) ** 2, axis=-1)


@_benchmark(600.0)
def griewank(x: Array) -> Any:
    """A wide bowl with ripples that couple all variables."""
    frequencies = 1 / np.sqrt(np.arange(1, x.shape[-1] + 1))
    return np.sum(x**2, axis=-1) / 4000 + (1 - np.prod(np.cos(frequencies * x), axis=-1))


@_benchmark(32.0)
def ackley(x: Array) -> Any:
    """A rippled plain with one deep funnel."""
    # The textbook's 20 + e - 20 exp(..) - exp(..), regrouped to be exactly 0 at the origin in any precision.
    radius = np.sqrt(np.mean(x**2, axis=-1))
    ripple = np.mean(np.cos(2 * np.pi * x) - 1, axis=-1)
    return 20 * (1 - np.exp(-0.2 * radius)) + np.e * (1 - np.exp(ripple))


@_benchmark(500.0, best_coordinate=420.96874635998205, minimum_per_variable=-418.9828872724337)
def schwefel(x: Array) -> Any:
    """Schwefel's problem 2.26, whose best minimum lies near a corner, far from the second best."""
    return -np.sum(x * np.sin(np.sqrt(np.abs(x))), axis=-1)


@_benchmark(100.0)
def schwefel_1_2(x: Array) -> Any:
    """Schwefel's problem 1.2: a bowl whose axes are not the variables."""
    return np.sum(np.cumsum(x, axis=-1) ** 2, axis=-1)
