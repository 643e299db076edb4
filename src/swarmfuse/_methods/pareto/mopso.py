"""A particle swarm for several objectives.

Source: SMPSO, by Nebro, Durillo, García-Nieto, Coello Coello, Luna and Alba (2009).

Departures: the archive takes a whole generation at once, and is then cut to size by crowding distance in one step.
"""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass

from ..._kernel.component import Component, StateVersion
from ..._kernel.fields import own, own_vector
from ..._kernel.scheme import Scheme, Task
from ..._problem import checks
from .pool import HERE, ParetoMethod, mutation_rate, pool_scheme


@dataclass(frozen=True)
class MOPSO(ParetoMethod):
    """A particle swarm whose leaders come from an archive of non-dominated points, as large as the swarm."""

    _: KW_ONLY
    inertia: float = 0.1
    """The share of its velocity that a particle keeps."""
    mutation_rate: float | None = None
    """The chance that a variable mutates, in every sixth particle. By default it is 1 / dim, and at most a half."""
    mutation_eta: float = 20.0
    """The polynomial mutation's distribution index. A higher one makes smaller steps."""

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.number("inertia", self.inertia, 0, 1)
        checks.number("mutation_eta", self.mutation_eta, 0, 1000)
        if self.mutation_rate is not None:
            checks.number("mutation_rate", self.mutation_rate, 0, 1)

    def scheme(self, task: Task) -> Scheme:
        return pool_scheme(self, task, "mopso") | Component(
            sources=(HERE / "mopso.h",),
            fields=(
                own_vector("mopso_velocity"),
                own_vector("mopso_best_x"),  # the particle's best point
                own("mopso_best_f", task.objectives),  # its objectives
                own("mopso_best_violation"),  # and its violation, or infinity for NaN
            ),
            options={
                "mopso_inertia": float(self.inertia),
                "mopso_mutation_rate": mutation_rate(self.mutation_rate, task),
                "mopso_mutation_eta": float(self.mutation_eta),
            },
            versions=(StateVersion("mopso"),),
        )
