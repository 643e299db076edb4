"""What a method that runs in Python, on the host, is written against.

Its `Method.scheme` returns `sampler_scheme(...)` where `Task.allows_sampler` is true. Nothing is built for it. The
engine makes one `Sampler` for each search, and keeps the incumbent, the counts, the history and the user's stop rules.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._problem.space import Floats, Space
from .fields import uniform
from .scheme import Scheme


@dataclass(frozen=True, eq=False)
class Search:
    """All that a sampler is told about its search."""

    space: Space
    """Of this problem alone. `space.decode(coordinates, "box")` makes points, and `space.encode` undoes it."""
    starts: Floats
    """The points of `x0`, shape (points, dim). There may be none. The sampler proposes them first."""
    constrained: bool
    linear: tuple[Floats, Floats]
    """`(A, b)`: the constraints `A @ x <= b` on a point, which are known beforehand. There may be no rows. An equality
    is two rows, which lie its tolerance apart."""
    max_evals: int | None
    """The evaluations that it may plan for; None if the budget is one of time or of iterations."""
    budgeted: bool
    """Whether the user gave a budget. If so, `converged` must stay false."""
    rng: np.random.Generator
    """The only source of random numbers."""


class Sampler(ABC):
    """One search. A point is a row of the user's variables, as the objective gets it.

    It has no state to save. A checkpoint holds the evaluated points, and a resumed search replays them into a fresh
    sampler: those that it asks for again are answered from the file, and the rest are told unasked. So the same calls
    must always give the same points.
    """

    converged: bool = False
    """Set this to end the search with the status "converged", which must be earned by searches that agree."""

    @abstractmethod
    def ask(self, count: int | None) -> NDArray[Any]:
        """New points, shape (points, dim), although earlier ones may still be out.

        With a `count`, workers are waiting, so it gives that many. It may give fewer if it has no use for more, and the
        engine then finds other points for the idle workers. With None it gives as many as it can choose well without
        further results, and at least one. The engine drops those that the budget does not cover.
        """

    @abstractmethod
    def tell(self, points: NDArray[Any], values: Floats, constraints: Floats) -> None:
        """Results, in any order. A point that was asked for comes back bit for bit, and others may come too.

        `values` are to be minimised, and are NaN or infinite where a point failed. `constraints` has a row for each
        point, whose entries are all at most 0 if it is feasible. An equality has an entry for each side. Their number
        is fixed by the first point that does not fail; until then there may be none.

        A point that was evaluated before is answered at no cost. One that breaks `Search.linear` is not evaluated: its
        value is NaN, and its row means nothing.
        """

    def report(self) -> dict[str, int]:
        """The values of the result's fields that `sampler_scheme` named."""
        return {}


def sampler_scheme(make: Callable[[Search], Sampler], default_evals: int, reports: tuple[str, ...] = ()) -> Scheme:
    """The scheme of a method that runs on the host. `default_evals` is a run's budget when the user gives none."""
    return Scheme(
        prefix="host",
        sources=(),
        population=1,
        default_evals=default_evals,
        fields=tuple(uniform(name) for name in reports),
        max_starts=2**31,
        reports=dict.fromkeys(reports, "best"),
        sampler=make,
    )
