"""The state of basin hopping, with that of its L-BFGS descents."""

from __future__ import annotations

import math
from pathlib import Path

from ...._kernel.component import Component, StateVersion
from ...._kernel.fields import array, uniform
from ...._kernel.scheme import Task
from ...restarts.sizing import WIDEST_REGISTER

_VECTORS = 4  # of a particle, beside its pairs: see `descent.h`
_NUMBERS = 15  # the same, with those of `hopping.h`


def uses_hopping(task: Task) -> bool:
    """Whether there is an exact gradient to descend along."""
    return task.derivatives and not task.constrained


def chain_count(task: Task) -> int:
    """One where each evaluation is expensive, and otherwise as many as run side by side at no cost."""
    if not task.compiled:
        return 1
    if task.units:
        return 64 if task.dim <= 256 else 32
    return WIDEST_REGISTER // (2 if task.double else 1)


def _affordable_chains(task: Task, most: int) -> int:
    """Under a small budget, a few descents that finish are worth more than many that do not."""
    return min(max(task.max_evals // (1000 + 20 * task.dim), 1), most) if task.max_evals else most


def hopping_component(task: Task, population: int, sharing_chains: int = 0) -> Component:
    """For `hopping.h`, in a swarm of this `population`. It needs a `restart_component` beside it.

    Chains that share a base lose little by being many, so the owner may ask for more `sharing_chains`.
    """
    chains = min(chain_count(task), population)
    sharing_chains = min(sharing_chains, population)
    stride = max(chains, sharing_chains, 1 if task.units else WIDEST_REGISTER // (2 if task.double else 1))
    # The pairs (s, y) that are kept: as many as cost about what an evaluation does.
    # A power of two, so that a small change to the objective seldom calls for a new build of the method.
    by_cost = 2 ** round(math.log2(max(task.cost / (20 * task.dim), 1)))
    affordable = max(by_cost, 200 / task.dim) if task.compiled else 20_000 / task.dim
    m = int(min(max(affordable, 6 if task.dim <= 400 else 4), 20, 2 * task.dim + 2))
    fields = (
        array("hopping_vectors", (_VECTORS + 2 * m) * task.dim * stride, place="bulk"),
        array("hopping_numbers", (_NUMBERS + m) * stride, place="bulk"),
        array("hopping_inverse_widths", task.dim, place="bulk"),  # of the box; 0 for a fixed variable
        uniform("hopping_newest"),  # the place in the rings of the pair that this step writes
        uniform("hopping_has_begun"),  # whether there has been a round
        uniform("hopping_shares_base"),  # whether every chain hops from the prior
        # The round under way
        uniform("hopping_only_refines"),  # whether it is one descent from the incumbent
        uniform("hopping_outcome"),  # the best of its descents' OUTCOME_ constants
        uniform("hopping_particle"),  # the next one whose descent is looked at, after this step
        uniform("hopping_has_ends"),  # whether any descent ended in this step
        # What all descents have shown
        uniform("hopping_best_value", "scalar"),  # the lowest at which one ended
        uniform("hopping_independent"),  # those that began at random
        uniform("hopping_stationary"),  # of them, those that ended with no gradient left
        uniform("hopping_stuck"),  # those that could go no further for all their gradient
        uniform("hopping_at_prior"),  # and the stationary ones that ended where the best did
    )
    return Component(
        sources=(Path(__file__).with_suffix(".h"),),
        fields=fields,
        constants={"HOPPING_STRIDE": stride, "DESCENT_M": m},
        options={
            "hopping_is_continuous": int(task.continuous),
            "hopping_sums_data": int(task.terms > 0),
            "hopping_chains": _affordable_chains(task, chains),
            "hopping_sharing_chains": max(_affordable_chains(task, chains), sharing_chains),
        },
        team_random=True,
        requests=("gradient",),
        versions=(StateVersion("hopping"),),
    )
