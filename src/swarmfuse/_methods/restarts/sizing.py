"""The traits of a task by which methods with restarts size their state and their budgets."""

from __future__ import annotations

from ..._kernel.scheme import Task

WIDEST_REGISTER = 16
"""In SIMD lanes. Arrays have this much room to spare, since a register is written whole."""
_LARGE_BATCH = 1024  # searches


def is_large_batch(task: Task) -> bool:
    """Whether there are so many searches that each should keep its state and its work small."""
    return task.searches >= _LARGE_BATCH


def saves_evaluations(task: Task) -> bool:
    """Whether each search should make do with few evaluations: the objective is expensive, or the batch is large."""
    return not task.compiled or is_large_batch(task)


def row_stride(task: Task) -> int:
    """The distance between the rows of a matrix: on a CPU, whole registers."""
    lanes = 1 if task.units else WIDEST_REGISTER // (2 if task.double else 1)
    return -(-task.dim // lanes) * lanes
