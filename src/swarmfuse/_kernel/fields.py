"""The state that a method declares."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

Type = Literal["scalar", "whole", "int", "u32", "i64", "gene"]
Place = Literal["shared", "bulk", "run"]


@dataclass(frozen=True)
class Field:
    """A piece of state, named `s->name` in the phases. It starts as zeros. `uniform`, `own` and others make one."""

    name: str
    place: Literal["uniform", "own"] | Place
    type: Type
    count: int = 1
    unit: Literal["entry", "coordinate", "particle", "score", "row"] = "entry"
    stored: str | None = None
    """Its name in checkpoints, if that is not `name`. Give the old name here when you rename a field."""


def uniform(name: str, type: Type = "int", *, stored: str | None = None) -> Field:
    """One value per swarm, of which every thread holds a copy. Only swarm phases may change it."""
    return Field(name, "uniform", type, stored=stored)


def own(name: str, count: int = 1, type: Type = "scalar", *, stored: str | None = None) -> Field:
    """`count` values that only their particle sees, with a copy in each thread of its team."""
    return Field(name, "own", type, count, stored=stored)


def own_vector(name: str, *, stored: str | None = None) -> Field:
    """A value per coordinate that only its particle sees."""
    return Field(name, "own", "gene", unit="coordinate", stored=stored)


def own_score(name: str, *, stored: str | None = None) -> Field:
    """A score that only its particle sees."""
    return Field(name, "own", "scalar", unit="score", stored=stored)


def rows(name: str, count: int = 0, place: Place = "shared", *, stored: str | None = None) -> Field:
    """`count` points, by default one per particle, that the whole swarm sees."""
    return Field(name, place, "gene", count, "row", stored)


def scores(name: str, *, stored: str | None = None) -> Field:
    """A score per particle that the whole swarm sees."""
    return Field(name, "shared", "scalar", unit="score", stored=stored)


def per_particle(name: str, type: Type = "scalar", count: int = 1, *, stored: str | None = None) -> Field:
    """`count` arrays, `PADDED` apart, of a value per particle that the whole swarm sees."""
    return Field(name, "shared", type, count, "particle", stored)


def array(name: str, count: int, type: Type = "scalar", place: Place = "shared", *, stored: str | None = None) -> Field:
    """A plain array: in the swarm's fast memory, in its global memory ("bulk"), or common to the swarms of a run."""
    return Field(name, place, type, count, stored=stored)
