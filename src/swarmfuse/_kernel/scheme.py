"""What a method tells the engine: its phases, its state and its options, for one task."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, is_dataclass
from pathlib import Path
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray

from .._problem.space import Encoding

Type = Literal["scalar", "whole", "int", "u32", "i64", "gene"]
Place = Literal["shared", "bulk", "run"]


@dataclass(frozen=True)
class Task:
    """All that a method may know when it lays out a search. None of it identifies the objective."""

    dim: int
    family: Literal["box", "bits", "permutation"]
    discrete: int
    """How many variables take separate values."""
    constrained: bool
    compiled: bool
    """False when Python evaluates the points, so that each one is dear."""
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


@dataclass(frozen=True)
class Field:
    """A piece of state, named `s->name` in the phases. It starts as zeros. Make one with the functions below."""

    name: str
    place: Literal["uniform", "own"] | Place
    type: Type
    count: int = 1
    unit: Literal["entry", "coordinate", "particle", "score", "row"] = "entry"


def uniform(name: str, type: Type = "int") -> Field:
    """One value per swarm, of which every thread holds a copy. Only swarm phases may change it."""
    return Field(name, "uniform", type)


def own(name: str, count: int = 1, type: Type = "scalar") -> Field:
    """`count` values that only their particle sees, with a copy in each thread of its team."""
    return Field(name, "own", type, count)


def own_vector(name: str) -> Field:
    """A value per coordinate that only its particle sees."""
    return Field(name, "own", "gene", unit="coordinate")


def own_score(name: str) -> Field:
    """A score that only its particle sees."""
    return Field(name, "own", "scalar", unit="score")


def rows(name: str, count: int = 0, place: Place = "shared") -> Field:
    """`count` points, by default one per lane, that the whole swarm sees."""
    return Field(name, place, "gene", count, "row")


def scores(name: str) -> Field:
    """A score per lane that the whole swarm sees."""
    return Field(name, "shared", "scalar", unit="score")


def per_particle(name: str, type: Type = "scalar", count: int = 1) -> Field:
    """`count` arrays, `PADDED` apart, of a value per lane that the whole swarm sees."""
    return Field(name, "shared", type, count, "particle")


def array(name: str, count: int, type: Type = "scalar", place: Place = "shared") -> Field:
    """A plain array: in the swarm's fast memory, in its global memory ("bulk"), or common to the swarms of a run."""
    return Field(name, place, type, count)


@dataclass(frozen=True, eq=False)
class Scheme:
    """A method, laid out for one task. Only `options` and the contents of `tables` can change without a new build."""

    prefix: str
    """The phases are the C functions `<prefix>_begin`, `_propose`, `_accept` and `_update`."""
    sources: tuple[Path, ...]
    lanes: int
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
    meets: bool = False
    """Whether it has `_meet` and `_after_meeting` phases. A method with several swarms must."""
    meeting_steps: int = 50
    """The usual number of steps between meetings."""
    encoding: Encoding = "box"
    team_random: bool = False
    """Whether it draws from `s->team_rng`, which gives the same numbers to all threads of a team."""
    max_team: int = 32
    cost: float = 16.0
    """Rough operations per coordinate of a proposal."""
    busy: float = 1.0
    """The share of the lanes that a usual step wants."""
    steps_per_iteration: int = 1
    max_starts: int | None = None
    """How many points `x0` may give, if not `lanes * swarms`."""
    derivatives: bool = False
    """Whether it needs a least-squares gradient and curvature in `s->extras`."""
    settles: bool = False
    """Whether it usually ends well before its default budget."""
    polish_evals: int = 0
    """The most evaluations that the `polish_` phases may take; 0 when there are none."""
    reports: Mapping[str, Literal["sum", "max", "best"]] = field(default_factory=dict)
    """Uniform fields that the result shows, and how a run's swarms combine: "best" takes the leader's."""


class Method(ABC):
    """An optimiser's options. It holds no state, so one object can serve any number of searches."""

    polishes: ClassVar[bool] = False
    """The default of the `polish` option."""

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
