"""Levenberg-Marquardt from many starts, for losses that come with a gradient and a Gauss-Newton matrix.

Each lane descends from one start and then takes another. Marquardt's diagonal scales the damping, and the gain ratio
steers it by Nielsen's rule. A search settles when enough independent starts agree on its best value, or when many
starts in a row have failed to improve on it. `levenberg.h` is the descent, and `multistart.h` the rest.
"""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from ..._kernel import fields as state
from ..._kernel.scheme import Method, Scheme, Task

_SPARE_OPERATIONS = 4e6  # searches times cost, below which a job is so short that more care costs nothing noticeable
_MOST_EFFORT = 16
_EVALS_PER_START = 100  # several times the usual number, so that the budget rarely ends a search


@dataclass(frozen=True, kw_only=True)
class Levenberg(Method):
    """The method behind `fit`."""

    coded: bool = False
    """Whether the space has a table of codes."""
    local_evals: int | None = None
    """If given: descend from `x0` alone, with at most this many evaluations."""

    def scheme(self, task: Task) -> Scheme:
        effort = 1
        if task.compiled:
            effort = int(min(max(_SPARE_OPERATIONS / (task.searches * max(task.cost, 1.0)), 1), _MOST_EFFORT))
        # The fewer the lanes, the sooner an easy problem ends; eight doubles fill the widest SIMD register.
        lanes = max(32 if effort > 2 else 8 if task.double or task.units else 16, task.starts)
        patience = (40 + 16 * task.dim) * effort
        if self.local_evals:
            lanes, patience = 1, 0
        return Scheme(
            prefix="multistart",
            sources=(Path(__file__).with_name("multistart.h"),),
            population=lanes,
            default_evals=self.local_evals or _EVALS_PER_START * (2 * patience + lanes),
            fields=(
                *(state.own(name, task.dim) for name in ("here", "trial")),
                state.own("slopes", task.dim * (task.dim + 3) // 2),
                state.own_score("height"),
                *map(state.own, ("damping", "growth", "promised", "age", "milestone")),
                state.own("origin", type="int"),
                state.per_particle("endings", "int"),
                *map(state.per_particle, ("end_values", "end_blurs")),
                *(state.uniform(name, "scalar") for name in ("lowest", "level", "blur")),
                *map(state.uniform, ("pioneers", "voters", "agreed", "fruitless")),
            ),
            constants={"LEVENBERG_CODED": self.coded},
            options={"patience": patience, "quorum": 8.0 * effort, "haste": 0.1 / effort},
            team_random=True,
            cost=20.0 * task.dim,
            derivatives=True,
            converges=True,
            reports={"agreed": "best"},
        )
