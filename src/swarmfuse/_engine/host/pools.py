"""What evaluates the points of the host's loop: this thread, or workers."""

from __future__ import annotations

import time
from collections.abc import Callable, Generator
from typing import NamedTuple

from ..._problem.problem import Problem
from ..._problem.space import Floats
from .evaluators import Evaluator
from .source import Points

COSTLY_SECONDS = 1e-3
"""For a point. Cheaper results can wait for the next save."""


class Answer(NamedTuple):
    points: Points
    outputs: Floats
    kept: int = 0
    """How many of the points the pool has passed to `keep`."""
    lost: int = 0
    """1 if its evaluation was given up, and counts as failed; -1 if one that was given up has returned after all."""


class Pool:
    """Evaluates in the calling thread."""

    keep: Callable[[Points, Floats], None] | None = None
    """What stores costly results as soon as they return. They are answered in that order."""

    def __init__(self, evaluator: Evaluator) -> None:
        self.evaluator = evaluator

    @property
    def idle(self) -> int | None:
        """How many points it can start now; None if it takes a whole step, and answers all of it."""
        return None

    def evaluate(self, problem: Problem, points: Points, runs: int) -> Generator[Answer, None, None]:
        """Results, as they come. Those that are done come before any error."""
        first, start = 0, time.monotonic()
        for outputs in self.evaluator(problem, points.x, points.searches // runs) if len(points) else ():
            some, kept = points if len(outputs) == len(points) else points[first : first + len(outputs)], 0
            if self.keep and time.monotonic() - start >= COSTLY_SECONDS * len(outputs):
                self.keep(some, outputs)
                kept = len(outputs)
            yield Answer(some, outputs, kept)
            first, start = first + len(outputs), time.monotonic()

    def close(self) -> None:
        """Drop the evaluations under way."""
