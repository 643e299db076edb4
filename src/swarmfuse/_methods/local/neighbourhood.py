"""The state and the budget of the neighbourhood search, which is the polish for bits and permutations."""

from __future__ import annotations

from pathlib import Path

from ..._kernel.component import Component, StateVersion
from ..._kernel.fields import uniform
from ..._kernel.scheme import Task
from ..._problem.space import Encoding
from ..restarts.sizing import saves_evaluations

_MOST_NEIGHBOURS = 2**30


def neighbourhood_component(task: Task, encoding: Encoding) -> Component:
    """For `neighbourhood.h`."""
    moves, distances = _moves_and_distances(task, encoding)
    return Component(
        sources=(Path(__file__).with_suffix(".h"),),
        fields=(
            uniform("neighbourhood_next", stored="polish_next"),  # the number of this step's first neighbour
            uniform("neighbourhood_untried", stored="polish_left"),  # neighbours of this incumbent still to try
        ),
        constants={"NEIGHBOURHOOD_MOVES": moves, "NEIGHBOURHOOD_DISTANCES": distances},
        options={"neighbourhood_per_step": 8 if saves_evaluations(task) else 32},
        versions=(StateVersion("neighbourhood"),),
    )


def neighbourhood_evals(task: Task, encoding: Encoding) -> int:
    """The most evaluations that it may take."""
    moves, distances = _moves_and_distances(task, encoding)
    neighbours = task.dim if encoding == "bits" else moves * task.dim * distances
    return min(neighbours * 10, 20_000) if saves_evaluations(task) else min(neighbours * 50, 5_000_000)


def _moves_and_distances(task: Task, encoding: Encoding) -> tuple[int, int]:
    """For a permutation: the kinds of move (a swap, and a reversal), and how far apart their two places may be."""
    moves = 2 if encoding == "order" else 1  # a reversed stretch of random keys is no reversed stretch of a tour
    return moves, max(1, min(task.dim // 2, _MOST_NEIGHBOURS // (moves * task.dim)))
