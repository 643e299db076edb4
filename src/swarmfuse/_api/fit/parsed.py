"""A checked call of `fit`: all that a search, a refit or a prediction needs."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..._problem.problem import Problem
from ..._problem.settings import Settings
from ..._problem.space import Bools, Floats, Space
from .arrays import as_numbers
from .losses import Curve


@dataclass(frozen=True, eq=False)
class ParsedFit:
    """The engine sees every curve as one axis of real numbers, in which NaN marks all the missing points."""

    problem: Problem
    """The least-squares problem. Its `skipped` marks the curves that are masked or empty."""
    settings: Settings
    model: Callable[..., Any]
    """Called as `model(xdata, *x)`, it gives a curve as the user knows it: of any shape, real or complex."""
    names: tuple[str, ...]
    """A name for each entry of `x`."""
    curve_shape: tuple[int, ...]
    is_complex: bool
    """If so, each point is two for the engine: its real part, then its imaginary part."""
    absolute_sigma: bool
    shared: tuple[int, ...] = ()
    """The entries of `x` that are common to all curves."""
    labels: Mapping[str, Any] | None = None
    """The names and coordinates of the batch's axes, as plain data."""
    time_unit: np.dtype[Any] | None = None
    """The type of `xdata`, if it held dates or durations."""

    @property
    def curve(self) -> Curve:
        """The loss, and the data that the curves share. Its `model` gives the engine's form of a curve."""
        curve: Curve = self.problem.args[0]
        return curve

    def as_xdata(self, xdata: Any) -> Any:
        """Other `xdata`, in the form in which the model got the fit's own."""
        numbers = as_numbers(xdata, self.time_unit) if self.curve.numeric else None
        return xdata if numbers is None else numbers


def holding(space: Space, held: Bools, x: Floats) -> Space:
    """A space for each row of `x`, in which its `held` variables cannot move."""
    point = np.clip(space.encode(x, "box"), space.low, space.high)
    codes = None
    if space.codes is not None:
        codes = np.broadcast_to(space.codes, (*x.shape, space.codes.shape[-1])).copy()
        codes[held & ~space.discrete, 1:3] = x[held & ~space.discrete, None]
    return replace(space, low=np.where(held, point, space.low), high=np.where(held, point, space.high), codes=codes)
