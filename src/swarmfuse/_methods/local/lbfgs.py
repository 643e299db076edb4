"""The state of limited-memory BFGS. Symbols are those of Nocedal and Wright's Numerical Optimization, chapter 7."""

from __future__ import annotations

from pathlib import Path

from ..._kernel.component import Component, StateVersion
from ..._kernel.fields import array, uniform
from ..._kernel.scheme import Task
from ..restarts.sizing import row_stride, saves_evaluations


def difference_component(task: Task) -> Component:
    """For `finite_differences.h`. It needs a `restart_component` beside it."""
    fields = (
        uniform("difference_is_central", stored="newton_central"),  # else they are forward differences
        uniform("difference_step_scale", "scalar", stored="newton_reach"),  # 1, until failures shorten the steps
        array("difference_probes", 2 * task.dim, place="bulk", stored="newton_sides"),  # each coordinate's two probes
    )
    return Component(fields=fields)


def lbfgs_component(task: Task) -> Component:
    """For `lbfgs.h`. It needs a `restart_component` and a `difference_component` beside it."""
    row = row_stride(task)
    m = min(2 * task.dim, 24) if task.dim <= 100 else 10  # the pairs (s, y) that are kept
    fields = (
        # The direction
        array("lbfgs_gradient", row, place="bulk", stored="newton_slope"),  # g at the iterate
        array("lbfgs_h0", row, place="bulk", stored="newton_metric"),  # diag(H_0) / gamma; 0 for a fixed variable
        array("lbfgs_direction", row, place="bulk", stored="newton_direction"),  # p
        array("lbfgs_s", m * row, place="bulk", stored="newton_moves"),  # a ring of the last m steps
        array("lbfgs_y", m * row, place="bulk", stored="newton_changes"),  # and of the changes of the gradient
        array("lbfgs_coefficients", 2 * m + 1, place="bulk", stored="newton_numbers"),  # m of rho, m of alpha, gamma
        uniform("lbfgs_pairs", stored="newton_pairs"),  # the pairs since the memory was last cleared
        uniform("lbfgs_has_new_s", stored="newton_moved"),  # whether the last iteration left an s, which awaits its y
        # The line search
        uniform("lbfgs_line_searches", stored="newton_ladder"),  # those of this iteration; 0 during the differences
        uniform("lbfgs_longest_step", "scalar", stored="newton_length"),  # the first step length of this one
        uniform("lbfgs_failures", stored="newton_failures"),  # iterations in a row that central differences failed
        uniform("lbfgs_neighbour", stored="newton_jump"),  # the best probe of a discrete variable, or 0 if none helps
        uniform("lbfgs_neighbour_value", "scalar", stored="newton_jump_value"),  # its score, or else the iterate's
        uniform("lbfgs_neighbour_violation", "scalar", stored="newton_jump_violation"),
    )
    return Component(
        sources=(Path(__file__).with_suffix(".h"),),
        fields=fields,
        constants={"LBFGS_M": m},
        options={"lbfgs_trial_steps": 4 if saves_evaluations(task) else 8},  # in one line search
        versions=(StateVersion("lbfgs"),),
    )
