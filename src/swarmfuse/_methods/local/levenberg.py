"""Levenberg-Marquardt from many starts, for losses that come with a gradient and a Gauss-Newton matrix.

Each particle descends from one start and then takes another. Marquardt's diagonal scales the damping, and the gain
ratio steers it by Nielsen's rule. A search ends when enough independent starts agree on its best value, or when
many starts in a row have failed to improve on it. A search that leaves the device idle takes on more particles once
it is clear that it needs many starts. `levenberg.h` is the descent, and `multistart.h` the rest.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path

from ..._kernel.component import Component, StateVersion
from ..._kernel.fields import own, own_score, per_particle, uniform
from ..._kernel.scheme import Method, Scheme, Task

_SPARE_OPERATIONS = 4e6  # searches times cost, below which a job is so short that more care costs nothing noticeable
_MOST_EFFORT = 16
_MOST_EFFORT_WITH_SOLVER = 4  # whose cost is a guess, and far higher at poor starts
_EVALS_PER_START = 100  # several times the usual number, so that the budget rarely ends a search

_LEAST_COST_TO_WIDEN = 1e4  # below it, a step is too short to share among cores
_WIDEST_ON_CPU = 128
_WIDEST_ON_GPU = 1024
_CPU_WIDTH_SHARE = 0.2  # of the descents to come; a single core loses about two thirds of it
_GPU_PARTICLES_PER_GROUP = 4  # few, since the threads of a warp wait for each other's solvers

_MULTISTART_FIELDS = (
    # A particle's descent
    own("start_kind", type="int", stored="origin"),  # where it began: a START_ constant
    own("window_start_loss", stored="milestone"),  # its loss when this window of iterations began
    # What a particle reports in the step in which its descent ends
    per_particle("end_flags", "int", stored="endings"),  # END_ bits, or 0 while it goes on
    per_particle("end_losses", stored="end_values"),  # its last loss
    per_particle("end_noise_floors", stored="end_blurs"),  # losses this near to that one count as equal
    # The search
    uniform("best_loss", "scalar", stored="lowest"),  # the incumbent's, as of the last step
    uniform("best_end_loss", "scalar", stored="level"),  # the lowest at which a descent has ended
    uniform("best_end_noise_floor", "scalar", stored="blur"),  # that descent's noise floor
    uniform("first_starts_running", stored="pioneers"),  # particles that are still in their first descent
    uniform("completed_starts", stored="voters"),  # independent descents that have ended at a finite loss
    uniform("agreed"),  # of them, those that ended at `best_end_loss`
    uniform("starts_without_improvement", stored="fruitless"),  # descents ended since that loss last fell clearly
)


@dataclass(frozen=True, kw_only=True)
class Levenberg(Method):
    """The method behind `fit`."""

    coded: bool = False
    """Whether any variable is coded. Checkpoints record it, but the kernel has it from the driver."""
    local_evals: int | None = None
    """If given: descend from `x0` alone, with at most this many evaluations."""

    def scheme(self, task: Task) -> Scheme:
        effort = 1
        if task.compiled:
            most = _MOST_EFFORT_WITH_SOLVER if task.has_solver else _MOST_EFFORT
            # A solver's derivatives cost an evaluation for every two parameters, at the least.
            multiple = max(task.searches, (1 + task.dim) / 2 if task.has_solver else 1)
            effort = int(min(max(_SPARE_OPERATIONS / (multiple * max(task.cost, 1.0)), 1), most))
        # The fewer the particles, the sooner an easy problem ends; eight doubles fill the widest SIMD register.
        first = max(32 if effort > 2 else 8 if task.double or task.units else 16, task.starts)
        patience = (40 + 16 * task.dim) * effort
        if self.local_evals:
            first, patience = 1, 0
        population = max(first, _widest(task, patience))
        on_gpu = task.side_by_side > 1
        if on_gpu and population > first:
            first = min(max(first, 32), population)
        scheme = Scheme(
            prefix="multistart",
            sources=(Path(__file__).with_name("multistart.h"),),
            population=population,
            default_evals=self.local_evals or _EVALS_PER_START * (2 * patience + 2 * population - first),
            fields=_MULTISTART_FIELDS,
            constants={"MULTISTART_FIRST_WIDTH": first},
            options={
                "patience": patience,  # the starts without improvement that end a search
                "agreement_threshold": 8.0 * effort,  # for agreed^2 / completed_starts
                "least_progress": 0.1 / effort,  # of a descent in a window, as a share of its gap to the incumbent
                "width_share": float(population) if on_gpu else _CPU_WIDTH_SHARE,  # a GPU widens all at once
            },
            team_random=True,
            cost=20.0 * task.dim,
            derivatives=True,
            converges=True,
            reports={"agreed": "best"},
            versions=(StateVersion("multistart"),),
        )
        return scheme | levenberg_component(task)


def _widest(task: Task, patience: int) -> int:
    """The most particles that a search may take on, where the job leaves the device idle. A power of two, or 0."""
    is_costly = task.has_solver or task.cost >= _LEAST_COST_TO_WIDEN
    if not (task.may_widen and is_costly) or task.budgeted or task.terms:  # a long sum is divided instead
        return 0
    if task.side_by_side > 1:
        most = min(patience, _WIDEST_ON_GPU, _GPU_PARTICLES_PER_GROUP * task.side_by_side // task.searches)
    else:
        most = min(int(2 * _CPU_WIDTH_SHARE * patience), _WIDEST_ON_CPU, 2 * _WIDEST_ON_CPU // task.searches)
    return 1 << most.bit_length() >> 1


class Screening(Levenberg):
    """The same, on a subsample of the data. It also reports the best loss that does not agree with the result."""

    def scheme(self, task: Task) -> Scheme:
        scheme = super().scheme(replace(task, cost=_SPARE_OPERATIONS))  # as many starts as all the data would get
        runner_up = Component(
            fields=(uniform("runner_up_loss", "scalar"),), constants={"MULTISTART_NOTES_RUNNER_UP": 1}
        )
        return replace(scheme | runner_up, reports={**scheme.reports, "runner_up_loss": "best"})


def levenberg_component(task: Task) -> Component:
    """For `levenberg.h`. Symbols are those of Nielsen's "Damping Parameter in Marquardt's Method" (1999)."""
    derivatives = task.dim * (task.dim + 3) // 2
    fields = (
        own("levenberg_x", task.dim, stored="here"),  # the iterate
        own("levenberg_trial_x", task.dim, stored="trial"),  # the point to evaluate next
        own("levenberg_derivatives", derivatives, stored="slopes"),  # at the iterate: g, then A's lower triangle
        own_score("levenberg_loss", stored="height"),  # F at the iterate
        own("levenberg_mu", stored="damping"),  # the damping parameter
        own("levenberg_nu", stored="growth"),  # the factor by which a rejected step raises mu
        own("levenberg_predicted_reduction", stored="promised"),  # of F by the trial step, in the quadratic model
        own("levenberg_iterations", stored="age"),  # the points evaluated in this descent
    )
    return Component(sources=(Path(__file__).with_suffix(".h"),), fields=fields, versions=(StateVersion("levenberg"),))
