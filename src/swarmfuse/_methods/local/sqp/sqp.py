"""The state of sequential quadratic programming. Symbols are those of Nocedal and Wright, chapter 18."""

from __future__ import annotations

from pathlib import Path

from ...._kernel.component import Component, StateVersion
from ...._kernel.fields import array, uniform
from ...._kernel.scheme import Task
from ...restarts.sizing import WIDEST_REGISTER, row_stride, saves_evaluations

_MARGIN = 2e-8  # in box widths: steps keep this far inside the constraints, so that forward differences do too


def uses_sqp(task: Task) -> bool:
    """Whether there is a constraint vector, and few enough variables for dense algebra on one thread."""
    most = 300 if not task.compiled else 60 if task.units else 150
    return task.constraint_rows > 0 and task.discrete < task.dim <= most


def sqp_component(task: Task) -> Component:
    """For `sqp.h`. It needs a `restart_component` and a `difference_component` beside it."""
    n, m, row = task.dim, task.constraint_rows, row_stride(task)
    listed = 2 * n + 1 + WIDEST_REGISTER
    fields = (
        # The iterate
        array("sqp_values", m + 1, place="bulk"),  # the constraint vector c, and then the objective
        array("sqp_jacobian", (m + 1) * row, place="bulk"),  # their gradients
        array("sqp_norms", m, place="bulk"),  # the length of each constraint's gradient; 0 if it cannot be used
        array("sqp_listed", (m + 1) * listed, place="bulk"),  # the same values at the listed points
        uniform("sqp_is_differencing"),  # whether those are the probes of differences, or one trial point
        uniform("sqp_is_near_minimum"),  # whether the descent began at a good point
        uniform("sqp_iterations"),
        uniform("sqp_futile_iterations"),  # of them, those in a row that showed no hope
        uniform("sqp_restorations"),  # the steps that have tried to restore feasibility
        # The model
        array("sqp_hessian", n * row, place="bulk"),  # B, which stands for the Hessian of the Lagrangian
        uniform("sqp_has_hessian"),  # if not, B starts afresh
        array("sqp_s", row, place="bulk"),  # the last step
        array("sqp_y", row, place="bulk"),  # and the change in the Lagrangian's gradient
        uniform("sqp_has_step"),  # whether those two are new
        array("sqp_multipliers", m, place="bulk"),  # lambda
        # The line search
        array("sqp_penalties", m, place="bulk"),  # mu, each constraint's weight in the merit function
        array("sqp_direction", row, place="bulk"),  # p
        array("sqp_corrected", row, place="bulk"),  # p with its second-order correction, if there is one
        array("sqp_report", 3, place="bulk"),  # what the thread that found the step tells the others
        uniform("sqp_trial"),  # the kind of the trial point: an SQP_TRIAL_ constant
        uniform("sqp_trials"),  # the points that this line search has rejected
        uniform("sqp_alpha", "scalar"),  # the step length
        # The quadratic programme, in the symbols of Goldfarb and Idnani
        array("qp_offsets", m + 2 * n, place="bulk"),  # b
        array("qp_multipliers", m + 2 * n, place="bulk"),  # u, by constraint
        array("qp_active", n, "int", place="bulk"),  # the numbers of the active constraints
        array("qp_j", n * row, place="bulk"),  # the columns of J
        array("qp_r", n * row, place="bulk"),  # the columns of R
        array("qp_d", row, place="bulk"),  # J' times the normal that is being added
        array("qp_z", row, place="bulk"),  # the direction in p
        array("qp_dual_step", row, place="bulk"),  # r, the direction in the active multipliers
    )
    saves = saves_evaluations(task)
    return Component(
        sources=(Path(__file__).with_suffix(".h"),),
        fields=fields,
        constants={"SQP_ROWS": m, "SQP_LIST_CAPACITY": listed},
        options={
            "sqp_tol_x": 1e-7 if not task.double else 1e-9 if saves else 1e-12,  # in box widths: a step that ends it
            "sqp_margin": _MARGIN * task.is_screened,
            "sqp_refines": int(not saves),  # whether central differences follow where forward ones have converged
        },
        requests=("constraints", "gradient", "jacobian") if task.derivatives else ("constraints",),
        versions=(StateVersion("sqp"),),
    )
