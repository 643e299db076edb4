"""The twenty functions of the CEC 2010 suite for large-scale global optimisation."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ._classic import Array, Benchmark, ackley, checked_count, elliptic, rastrigin, rosenbrock, schwefel_1_2, sphere
from ._official import OfficialDraws

#: Which variables form groups of m: none, the first m, half of them or all.
Grouping = Literal["none", "one", "half", "all"]
_GROUPINGS: tuple[Grouping, ...] = ("none", "one", "half", "all")


class _Family(NamedTuple):
    """Four functions that share a base function."""

    numbers: tuple[int, int, int, int]  # in the order of _GROUPINGS
    base: Benchmark
    rest: Benchmark  # for the variables that the groups leave over
    rotated: bool
    half_width: float


_FAMILIES = (
    _Family((1, 4, 9, 14), elliptic, elliptic, True, 100.0),
    _Family((2, 5, 10, 15), rastrigin, rastrigin, True, 5.0),
    _Family((3, 6, 11, 16), ackley, ackley, True, 32.0),
    _Family((19, 7, 12, 17), schwefel_1_2, sphere, False, 100.0),
    _Family((20, 8, 13, 18), rosenbrock, sphere, False, 100.0),
)


@dataclass(frozen=True)
class Formula:
    """One of the twenty functions, with its instance passed as arguments."""

    base: Benchmark
    rest: Benchmark
    groups: int
    m: int
    weight: float
    rotated: bool

    def __call__(self, x: Array, shift: Array, permutation: Array, rotation: Array) -> Any:
        """The value at a point, or at each row of an array of points."""
        z = x - shift
        if self.groups == 0:
            return self.base(z)
        split = self.groups * self.m
        grouped = z[..., permutation[:split]].reshape((*z.shape[:-1], self.groups, self.m))
        if self.rotated:
            grouped = grouped @ rotation
        value = self.weight * np.sum(self.base(grouped), axis=-1)
        if split == z.shape[-1]:
            return value
        return value + self.rest(z[..., permutation[split:]])


@dataclass(frozen=True, eq=False)
class Instance:
    """A CEC 2010 function with its data. Its minimum is 0, at `x_opt`."""

    k: int
    dim: int
    m: int
    formula: Formula = field(repr=False)
    shift: NDArray[np.float64] = field(repr=False)
    permutation: NDArray[np.int64] = field(repr=False)
    rotation: NDArray[np.float64] = field(repr=False)
    bounds: list[tuple[float, float]] = field(repr=False)
    x_opt: NDArray[np.float64] = field(repr=False)

    def __call__(self, x: Array) -> Any:
        """The value at a point, or at each row of an array of points."""
        if x.shape[-1] != self.dim:
            raise ValueError(f"x has {x.shape[-1]} variables and this F{self.k} has {self.dim}: pass dim= to cec2010")
        return self.formula(x, self.shift, self.permutation, self.rotation)


class _FreshDraws:
    """Draws for a new instance: the shift is uniform in the box, the rotation uniform among all."""

    def __init__(self, seed: int | np.random.Generator) -> None:
        if not isinstance(seed, int | np.integer | np.random.Generator):
            raise TypeError(f"seed must be an integer, a NumPy Generator or None, not {seed!r}")
        if not isinstance(seed, np.random.Generator) and seed < 0:
            raise ValueError(f"seed must be at least 0, not {seed}")
        self._rng = np.random.default_rng(seed)

    def shift(self, dim: int, low: float, high: float) -> NDArray[np.float64]:
        return self._rng.uniform(low, high, dim)

    def permutation(self, dim: int) -> NDArray[np.int64]:
        return self._rng.permutation(dim).astype(np.int64)

    def rotation(self, m: int) -> NDArray[np.float64]:
        q, r = np.linalg.qr(self._rng.standard_normal((m, m)))
        return np.asarray(q * np.sign(np.diag(r)), dtype=np.float64)


def cec2010(
    k: int,
    dim: int = 1000,
    m: int = 50,
    seed: int | np.random.Generator | None = None,
    *,
    dtype: DTypeLike = "float64",
) -> Instance:
    """Function `k` (1 to 20) of the CEC 2010 suite, in `dim` variables with groups of `m`.

    The defaults give the official instance; `seed` draws a fresh shift, permutation and rotation.
    `dtype="float32"` rounds the shift, so that a search in that precision can reach exactly 0.
    The result is a callable with `bounds`, `x_opt`, `shift`, `permutation`, `rotation` and `formula`.
    """
    k, dim, m = checked_count("k", k), checked_count("dim", dim), checked_count("m", m)
    if k > 20:
        raise ValueError(f"k must be from 1 to 20, not {k}")
    if dtype not in ("float32", "float64", np.float32, np.float64):
        raise ValueError(f"dtype must be 'float32' or 'float64', not {dtype!r}")
    family = next(family for family in _FAMILIES if k in family.numbers)
    grouping = _GROUPINGS[family.numbers.index(k)]
    groups = _count_groups(k, grouping, dim, m)
    if family.base is rosenbrock and (m if groups else dim) < 2:
        raise ValueError(f"F{k} links neighbouring variables, so {'m' if groups else 'dim'} must be at least 2, not 1")
    rotated = family.rotated and groups > 0

    # Rosenbrock's optimum lies 1 above the shift, and must stay in the box.
    offset = float(family.base.x_opt(1)[0])
    draws = OfficialDraws(k) if seed is None else _FreshDraws(seed)
    shift = draws.shift(dim, -family.half_width, family.half_width - offset)
    permutation = draws.permutation(dim) if groups else np.arange(dim, dtype=np.int64)
    rotation = draws.rotation(m) if rotated else np.eye(m)

    offsets = np.zeros(dim)
    offsets[permutation[: groups * m or dim]] = offset
    if np.dtype(dtype) == np.float32:
        # Going by way of the optimum leaves both it and the shift exact in float32.
        shift = ((shift + offsets).astype(np.float32) - offsets.astype(np.float32)).astype(np.float64)

    formula = Formula(family.base, family.rest, groups, m, 1e6 if grouping == "one" else 1.0, rotated)
    bounds = [(-family.half_width, family.half_width)] * dim
    return Instance(k, dim, m, formula, shift, permutation, rotation, bounds, shift + offsets)


def _count_groups(k: int, grouping: Grouping, dim: int, m: int) -> int:
    """How many groups of `m` variables the function has."""
    if grouping == "none":
        return 0
    if grouping == "one":
        if m > dim:
            raise ValueError(f"F{k} has a group of m={m} variables, more than dim={dim}: pass a smaller m")
        return 1
    step, rule = (2 * m, "2 * m") if grouping == "half" else (m, "m")
    if dim % step:
        raise ValueError(f"F{k} needs dim to be a multiple of {rule}, but dim={dim} and m={m}: change either")
    return dim // step
