"""What a method tells the engine: its phases, its state and its options, for one task."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields, is_dataclass, replace
from pathlib import Path
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray

from .._problem.outputs import Part
from .._problem.space import Encoding, Space
from .component import Component, StateVersion, joined
from .fields import Field
from .former_names import accept_former_names


@dataclass(frozen=True)
class Task:
    """All that a method may know when it lays out a search. None of it identifies the objective."""

    dim: int
    family: Literal["box", "bits", "permutation"]
    discrete: int
    """How many variables take separate values."""
    constrained: bool
    compiled: bool
    """False when Python evaluates the points, so that each one is expensive."""
    cost: float
    """Rough operations per evaluation; 0 when not compiled."""
    double: bool
    units: int
    """The GPU's multiprocessors; 0 on a CPU, where no choice may depend on the number of cores."""
    searches: int
    """Problems times runs."""
    starts: int
    """How many points `x0` gives."""
    budgeted: bool
    """Whether the user gave a budget. If so, the method must not stop by itself."""
    max_evals: int | None
    max_iters: int | None
    side_by_side: int = 1
    """How many small groups can be counted on to run at the same time."""
    equalities: bool = False
    """Whether a constraint is limited on both sides, as an equality is."""
    is_screened: bool = False
    """Whether the host leaves out the points that break a linear constraint, which then have no value."""
    terms: int = 0
    """The length of the objective's longest reduction over data, if the whole device can share one evaluation."""
    has_solver: bool = False
    """Whether the compiled objective calls a solver, so that `cost` is only a guess."""
    constraint_rows: int = 0
    """The length of the constraint vector that a scheme may request. It is 0 unless the method or the call polishes."""
    objectives: int = 0
    """The length of the vector of objectives, or 0 for a single objective."""
    derivatives: bool = False
    """Whether it may also request the exact gradient, with the Jacobian of that vector."""
    continuous: bool = False
    """Whether that gradient tells the whole story: the compiled objective cannot jump, or the user gave `jac`."""
    allows_sampler: bool = False
    """Whether the method may run on the host, as `sampler.py` describes: Python evaluates one point at a time, and
    there is one objective, which is no fit and has no `jac`. It is false in checkpoints of searches that could not."""
    permutations: bool = False
    """Whether any of the variables make up a permutation."""
    asynchronous: bool = False
    """Whether points will be asked for while others are still out."""
    may_widen: bool = False
    """Whether a fit may take on more particles as it goes. It is false in checkpoints of searches that could not."""


@accept_former_names
@dataclass(frozen=True, eq=False)
class Scheme:
    """A method, laid out for one task. Only `options` and the contents of `tables` can change without a new build."""

    prefix: str
    """The phases are the C functions `<prefix>_begin`, `_propose`, `_accept` and `_update`."""
    sources: tuple[Path, ...]
    population: int
    """The most points that one swarm proposes in a step."""
    default_evals: int
    """A run's budget when the user gives none."""
    fields: tuple[Field, ...] = ()
    constants: Mapping[str, int] = field(default_factory=dict)
    options: Mapping[str, float | int] = field(default_factory=dict)
    """Read as `s->job.name`: a float is a `scalar`, an int an `int`."""
    tables: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    """Constant arrays, read as `s->name`: of `scalar` or of `int`."""
    swarms: int = 1
    synchronises: bool = False
    """Whether it has `_sync` and `_after_sync` phases. A method with several swarms must."""
    sync_interval: int = 50
    """The usual number of steps between synchronisations."""
    encoding: Encoding = "box"
    team_random: bool = False
    """Whether it draws from `s->team_rng`, which gives the same numbers to all threads of a team."""
    max_team: int = 32
    cost: float = 16.0
    """Rough operations per coordinate of a proposal."""
    busy: float = 1.0
    """The share of the population that a usual step wants."""
    steps_per_iteration: int = 1
    max_starts: int | None = None
    """How many points `x0` may give, if not `population * swarms`."""
    derivatives: bool = False
    """Whether it needs a least-squares gradient and Gauss-Newton matrix: see `outputs.h`."""
    converges: bool = False
    """Whether it usually ends well before its default budget."""
    polish_evals: int = 0
    """The most evaluations that the `polish_` phases may take; 0 when there are none."""
    reports: Mapping[str, Literal["sum", "max", "best"]] = field(default_factory=dict)
    """Uniform fields or arrays that the result shows, and how a run's swarms combine. "best" takes the best's."""
    versions: tuple[StateVersion, ...] = ()
    """The versions of its state, for checkpoints."""
    runs_polish: bool = False
    """Whether its own phases run the polish, while `s->polishing` is set. The constant `METHOD_POLISHES` sets it."""
    requests: tuple[Part, ...] = ()
    """The extra outputs that it reads, among those that the task offers: see `outputs.h`."""
    pass_units: int = 0
    """If it takes long to build: the units among which `IN_UNIT` divides `<prefix>_pass`. See `passes.h`."""
    sampler: Callable[[Any], Any] | None = None
    """If the method runs on the host and has no phases: what makes a `Sampler` from a `Search` (see `sampler.py`)."""
    adopt: Callable[[Mapping[str, Any], NDArray[np.intp], NDArray[Any], Space], None] | None = None
    """If the host may replace the points that a step has proposed by others that it has evaluated: what then brings the
    rest of a swarm's state in line. It gets the fields by name, the particles, their new `x` and the space. With it an
    asynchronous search need not wait for the slowest point of a step."""
    wide_items: tuple[int, ...] = ()
    """If it has a `_wide` phase, which the whole device shares: the most items in each of that phase's passes."""
    wide_steps: int = 0
    """The steps without points that usually follow one with points."""
    starts_narrow: bool = False
    """Whether the first swarm starts alone, with the whole budget. The `_sync` phase may then share it out."""

    @property
    def first_swarms(self) -> int:
        """How many swarms take the first step."""
        return 1 if self.starts_narrow else self.swarms

    def __post_init__(self) -> None:
        if self.constants.get("METHOD_POLISHES"):
            object.__setattr__(self, "runs_polish", True)

    def __or__(self, component: Component) -> Scheme:
        return replace(self, **joined(self, component))


def adopt_as_they_are(state: Mapping[str, Any], particles: NDArray[np.intp], x: NDArray[Any], space: Space) -> None:
    """`Scheme.adopt` for a method whose `accept` and `update` phases take a particle's point from `x` alone."""


class Method(ABC):
    """An optimiser's options. It holds no state, so one object can serve any number of searches."""

    polishes: ClassVar[bool] = False
    """The default of the `polish` option."""
    on_host: ClassVar[bool] = False
    """Whether it can only run on the host, so that `evaluate="auto"` means Python."""

    @abstractmethod
    def scheme(self, task: Task) -> Scheme:
        """Lay out a search. Raises `ValueError` for a task that the method cannot do."""

    def __eq__(self, other: object) -> bool:
        """Methods are equal when their options are. A dataclass's own comparison would fail on an array."""
        if type(other) is not type(self) or not is_dataclass(self):
            return NotImplemented
        return all(np.array_equal(getattr(self, option.name), getattr(other, option.name)) for option in fields(self))

    def __hash__(self) -> int:
        return hash(type(self))
