"""The state that the headers of this folder work on."""

from __future__ import annotations

from pathlib import Path

from ..._kernel.component import Component, StateVersion
from ..._kernel.fields import array, uniform
from ..._kernel.scheme import Task
from .sizing import WIDEST_REGISTER, row_stride, saves_evaluations

_LONGEST_LINE_SEARCH = 8  # points


def point_list_capacity(task: Task, points: int) -> int:
    """Room to list that many `points`, or those of a central difference or a line search if they are more."""
    return max(points, 2 * task.dim + 1, _LONGEST_LINE_SEARCH) + WIDEST_REGISTER


def restart_component(task: Task, points: int) -> Component:
    """For solvers that list up to that many `points` at a time."""
    capacity = point_list_capacity(task, points)
    score_entries = capacity * (1 + task.constrained)
    loose = saves_evaluations(task) and not task.budgeted
    fields = (
        # The restart under way
        array("restart_x", task.dim, place="bulk", stored="search_x"),  # its start point, and later its iterate
        uniform("restart_best_value", "scalar", stored="search_top_value"),  # its best score
        uniform("restart_best_violation", "scalar", stored="search_top_violation"),
        uniform("restart_began_at", "i64", stored="search_began"),  # `evals` when it began
        array("restart_prior_x", task.dim, place="bulk", stored="search_rival_x"),  # the incumbent when it began
        uniform("restart_prior_value", "scalar", stored="search_rival_value"),  # and that incumbent's score
        uniform("restart_prior_violation", "scalar", stored="search_rival_violation"),
        # Its termination
        uniform("window_best_value", "scalar", stored="search_best_value"),  # the best score in this window
        uniform("window_best_violation", "scalar", stored="search_best_violation"),
        uniform("window_worst_value", "scalar", stored="search_worst_value"),  # the worst
        uniform("window_worst_violation", "scalar", stored="search_worst_violation"),
        uniform("last_window_value", "scalar", stored="search_former_value"),  # the best in the window before
        uniform("last_window_violation", "scalar", stored="search_former_violation"),
        uniform("window_generations", stored="search_age"),  # the generations in this window so far
        uniform("restart_windows", stored="search_windows"),  # completed windows
        uniform("restart_stagnant_windows", stored="search_idle"),  # of them, those in a row without progress
        uniform("restart_range", "scalar", stored="search_range"),  # the range of values in the last window
        uniform("restart_range_floor", "scalar", stored="search_floor"),  # a range below this counts as none
        uniform("restart_verdict", stored="search_verdict"),  # why it ended: a VERDICT_ constant
        # What the finished restarts say of the incumbent
        uniform("agreeing_restarts", stored="search_matches"),  # how many independent ones found it
        uniform("incumbent_is_converged", stored="search_resolved"),  # whether one of them converged on it
        uniform("incumbent_noise_floor", "scalar", stored="search_blur"),  # values this near to it count as equal
        # The list of points
        uniform("point_list_count", stored="search_count"),  # its length
        uniform("point_list_done", stored="search_done"),  # how many had scores before this step
        array("point_list_scores", score_entries, place="bulk", stored="search_scores"),  # values, then violations
    )
    return Component(
        sources=(Path(__file__).with_name("termination.h"),),
        fields=fields,
        constants={"POINT_LIST_CAPACITY": capacity, "STRIDE": row_stride(task)},
        options={
            "restart_tol_x": 1e-9 if loose else 1e-14,  # in box widths: the extent at which a restart has converged
            "restart_same_x": 1e-3 if loose else 1e-5,  # in box widths: points this close are the same minimum
            "restart_least_progress": 1e-3,  # a window's range, as a share of the gap to the prior incumbent
        },
        versions=(StateVersion("restarts"),),
    )
