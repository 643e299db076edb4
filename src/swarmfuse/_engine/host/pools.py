"""What evaluates the points of the host's loop: this thread, or workers."""

from __future__ import annotations

from collections.abc import Callable, Generator
from typing import NamedTuple

from ..._problem.problem import Problem
from ..._problem.space import Floats
from .evaluators import Evaluator
from .source import Points


class Answer(NamedTuple):
    points: Points
    outputs: Floats
    is_kept: bool = False
    """Whether the pool has passed it to `keep`."""
    lost: int = 0
    """1 if its evaluation was given up, and counts as failed; -1 if one that was given up has returned after all."""


class Pool:
    """Evaluates in the calling thread."""

    keep: Callable[[Points, Floats], object] | None = None
    """For a pool whose results come while the caller is busy: what stores them meanwhile."""

    def __init__(self, evaluator: Evaluator) -> None:
        self.evaluator = evaluator

    @property
    def idle(self) -> int | None:
        """How many points it can start now; None if it takes a whole step, and answers all of it."""
        return None

    def evaluate(self, problem: Problem, points: Points, runs: int) -> Generator[Answer, None, None]:
        """Results, as they come. Those that are done come before any error."""
        first = 0
        for outputs in self.evaluator(problem, points.x, points.searches // runs) if len(points) else ():
            yield Answer(points if len(outputs) == len(points) else points[first : first + len(outputs)], outputs)
            first += len(outputs)

    def close(self) -> None:
        """Drop the evaluations under way."""
