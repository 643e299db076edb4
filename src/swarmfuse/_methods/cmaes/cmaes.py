"""The covariance matrix adaptation evolution strategy, with restarts.

Sources: Hansen's tutorial (2016) for the update, with negative weights; Auger and Hansen (2005) for IPOP and Hansen
(2009) for BIPOP; Ros and Hansen (2008) for the diagonal form; pycma for the fold at the bounds and for c_sigma.

Departures: samples come from a Cholesky factor, as in Krause, Arbonès and Igel (2016), which costs a small part of an
eigendecomposition. The rules that end a search are those of `search.h`.
"""

from __future__ import annotations

import math
from dataclasses import KW_ONLY, dataclass
from pathlib import Path

from ..._kernel import fields as state
from ..._kernel.scheme import Method, Scheme, Task
from ..._problem import checks
from ..restarts.restarts import WIDEST_REGISTER, Part, bulk, is_crowded, search_part, stride, uniforms

RESTARTS = (None, "ipop", "bipop")
FULL_UP_TO = 100
"""The most variables for which a full matrix is the default."""
_LARGEST_FULL = 4096
_LARGEST_POPULATION = 16_384


@dataclass(frozen=True)
class CMAES(Method):
    """An evolution strategy that learns the scales and the correlations of the variables."""

    population: int | None = None
    """Lambda, in the first search. By default 4 + 3 ln(dim)."""
    _: KW_ONLY
    sigma: float = 0.2
    """The first deviation, in box widths."""
    restarts: str | None = "ipop"
    """"ipop" doubles the population for each new search; "bipop" puts small searches between; None keeps the size."""
    diagonal: bool | None = None
    """Whether to learn the scales alone, at a cost linear in dim. By default, above 100 variables."""

    def __post_init__(self) -> None:
        if self.population is not None and checks.whole("population", self.population, 2) > _LARGEST_POPULATION:
            raise ValueError(
                f"CMAES ranks at most {_LARGEST_POPULATION:,} samples, not population={self.population}:"
                " use `runs` for more searches, or DE"
            )
        checks.number("sigma", checks.positive("sigma", self.sigma), most=1)
        if self.restarts is not None:
            checks.choice("restarts", self.restarts, ("ipop", "bipop"))
        if self.diagonal is not None:
            checks.flag("diagonal", self.diagonal)

    def scheme(self, task: Task) -> Scheme:
        full = task.dim <= FULL_UP_TO if self.diagonal is None else not self.diagonal
        if full and task.dim > _LARGEST_FULL:
            raise ValueError(
                f"a full covariance is limited to {_LARGEST_FULL:,} variables, not {task.dim:,}: pass diagonal=True"
            )
        size = int(self.population or usual_size(task.dim))
        room = max(size, largest_size(task)) if self.restarts else size
        lanes = max(size, task.starts, 0 if self.population or is_crowded(task) else min(room, 64))
        own = Part(
            (state.uniform("agreed"), state.uniform("cmaes_credit", "i64"), *uniforms("cmaes", "int", "large small")),
            options={"cmaes_sigma": float(self.sigma), "cmaes_restarts": RESTARTS.index(self.restarts)},
        )
        part = covariance_part(task, size, room, full) | own
        return Scheme(
            prefix="cmaes",
            sources=(Path(__file__).with_suffix(".h"),),
            population=lanes,
            default_evals=max(20_000 * task.dim, 1000 * size),
            fields=part.fields,
            constants=part.constants,
            options=part.options,
            team_random=full,
            max_team=max(1, 512 // lanes),
            cost=60.0 + 2 * task.dim * full,
            busy=size / lanes,
            converges=True,
            reports={"agreed": "best"},
        )


def usual_size(dim: int) -> int:
    """The population that suits a function with one minimum. An even number, which two workers can share."""
    return 4 + 2 * round(1.5 * math.log(dim))


def largest_size(task: Task) -> int:
    """The population at which restarts stop growing."""
    return max(4 * usual_size(task.dim), 0 if is_crowded(task) else min(128 * task.dim, 2048, 2**17 // task.dim))


def covariance_part(task: Task, first: int, room: int, full: bool) -> Part:
    """For `covariance.h` and `search.h`, with `room` for that many samples."""
    search, row = search_part(task, room), stride(task)
    samples = (room + (0 if task.units else WIDEST_REGISTER)) * row
    sizes = {f"cma_{name}": row for name in ("mean", "deviation", "path", "sigma_path", "shift", "rescale")}
    sizes |= {"cma_weights": 3 * search.constants["SEARCH_ROOM"], "cma_y": samples}
    if full:
        sizes |= {"cma_z": samples, "cma_correlation": task.dim * row, "cma_factor": (task.dim + 3) * row}
    fields = (
        *uniforms("cma", "int", "size generation laziness row tightened"),
        *uniforms("cma", "scalar", "sigma mu c1 cmu cc cs damping good bad kept decay unfilled slack least_slack"),
        *bulk(sizes),
    )
    options: dict[str, float | int] = {"cma_first_size": first, "cma_equalities": int(task.equalities)}
    return search | Part(fields, {"CMA_FULL": full, "CMA_ROOM": room}, options)
