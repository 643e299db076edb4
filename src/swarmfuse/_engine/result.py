"""The result of a search."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from . import display


class Record(dict[str, Any]):
    """A dictionary whose entries are attributes too."""

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(f"{type(self).__name__} has no {name!r}; it has {', '.join(self)}") from None

    def __setattr__(self, name: str, value: Any) -> None:
        self[name] = value

    def __delattr__(self, name: str) -> None:
        getattr(self, name)
        del self[name]

    def __eq__(self, other: object) -> bool:
        """Arrays are compared whole, and NaN equals NaN."""
        return _same(self, other) if isinstance(other, dict) else NotImplemented

    def __ne__(self, other: object) -> bool:
        return not self == other

    def copy(self) -> Self:
        return type(self)(self)

    def __dir__(self) -> list[str]:
        return [*self, *super().__dir__()]

    def __repr__(self) -> str:
        return display.as_text(self.items())


class Result(Record):
    """The outcome of a search, read like SciPy's: by attribute or by key.

    In a batch, each field but `seed`, `device` and `compiled` gains the batch's leading axes. Methods add fields of
    their own, such as `agreed`. Two results are equal when all their fields are, NaN included.

    If the variables have names, the dictionary `params` has their values, and `runs.params` those of each run. `x` is
    then a flat array of the same values, in which a `Choice` of strings is an index.

    With `history=True`, an objective that Python evaluates point by point also gives the table `evaluations`. It has a
    row for each evaluation in the columns `x`, `fun`, `violation` and `run`. Where they apply, there are also `params`,
    a batch's `problem`, and the `constraints` that the objective returned.

    Attributes:
        x: The best point of all runs.
        fun: Its value.
        success: Whether a feasible point was found whose value is usable: neither NaN nor infinitely bad.
        converged: Whether the search succeeded and `status` is "target", "converged" or "stall".
        status: Why the search ended: "target", "converged", "stall", "max_iters", "max_evals", "max_time", "callback"
            or "interrupted". Until then it is "running". A search that converged on a point that is no answer is
            "infeasible", "failed" (no usable value), "diverged" (a variable with an infinite bound ran away) or
            "inexact" (the compiled objective lacked Python's value at some points, as a warning explains).
        message: The same in words, or why the search failed.
        violation: The sum of the amounts by which `x` breaks the constraints.
        nfev: The number of points evaluated, in all runs together.
        nit: The number of iterations of the longest run.
        improved_at (Any): The iteration of the last improvement.
        runs: The fields `x`, `fun`, `violation`, `nfev`, `nit`, `status`, `improved_at` and `history`, and those of the
            method, with a row for each run.
        history: None, or with `history=True` the best run's rows of (evaluations, best value). There is a row for each
            improvement, and one for the end.
        seed: The seed that repeats the search.
        device: Where the search ran.
        compiled: Whether the objective was compiled.
    """

    if TYPE_CHECKING:
        x: Any
        fun: Any
        nfev: Any
        nit: Any
        success: Any
        status: Any
        message: Any
        converged: Any
        violation: Any
        runs: Record
        seed: int
        device: str
        compiled: bool
        history: Any

    _kinds: ClassVar[dict[str, type[Result]]] = {}
    """The subclasses that `load` makes, each under a field that only it has."""

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the result as plain data, atomically. It replaces any file at `path` but a checkpoint."""
        from .npz import save_result

        save_result(self, path)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read a result written by `save`."""
        from .npz import load_result

        fields = load_result(path, Record)
        kinds = (kind for field, kind in cls._kinds.items() if field in fields and issubclass(kind, cls))
        return next(kinds, cls)(fields)

    def __repr__(self) -> str:
        return display.as_text(display.summary(self))

    def _repr_html_(self) -> str:
        return display.as_html(display.summary(self))

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        """IPython would otherwise list all the fields, as it does for any dictionary."""
        printer.text(repr(self))


def _same(one: Any, other: Any) -> bool:
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(_same(value, other[name]) for name, value in one.items())
    if isinstance(one, float) and isinstance(other, float):
        one, other = np.array(one), np.array(other)
    if not (isinstance(one, np.ndarray) and isinstance(other, np.ndarray)):
        return np.array_equal(one, other)
    if one.dtype == object:  # messages, or histories of different lengths
        return one.shape == other.shape and all(map(_same, one.flat, other.flat))
    return np.array_equal(one, other, equal_nan=one.dtype.kind == other.dtype.kind == "f")
