"""The parts from which methods are composed."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from enum import IntEnum
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._problem.outputs import Part
from .fields import Field


@dataclass(frozen=True)
class StateVersion:
    """The version of what some fields hold. Raise it whenever an older checkpoint would no longer fit them."""

    name: str
    """The method or component, as checkpoints name it. A file that does not name it has version 1."""
    number: int = 1
    migrate: Callable[[dict[str, NDArray[Any]], int], None] | None = None
    """Called with a file's arrays, by their stored names, and with the file's version. It changes the dictionary to
    suit this version; a field that it leaves out starts as zeros. If there is no such function, the searches that were
    under way start again, and keep their best points, counts and history."""


@dataclass(frozen=True, eq=False)
class Component:
    """A kernel file with all that it needs. `a | b` joins two components, or adds one to a `Scheme`.

    The entries mean what they do in a `Scheme`. Joining raises `ValueError` if both sides give one name different
    meanings.
    """

    sources: tuple[Path, ...] = ()
    fields: tuple[Field, ...] = ()
    constants: Mapping[str, int] = field(default_factory=dict)
    options: Mapping[str, float | int] = field(default_factory=dict)
    tables: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    team_random: bool = False
    versions: tuple[StateVersion, ...] = ()
    requests: tuple[Part, ...] = ()

    def __or__(self, other: Component) -> Component:
        return replace(self, **joined(self, other))


def joined(left: Any, right: Component) -> dict[str, Any]:
    """The entries of a component or a scheme, followed by those of a component."""

    def by_name(kind: str, *sides: tuple[Any, ...]) -> tuple[Any, ...]:
        return tuple(_union(kind, *([(entry.name, entry) for entry in side] for side in sides)).values())

    return {
        "sources": tuple(dict.fromkeys((*left.sources, *right.sources))),
        "fields": by_name("field", left.fields, right.fields),
        "constants": _union("constant", left.constants.items(), right.constants.items()),
        "options": _union("option", left.options.items(), right.options.items()),
        "tables": _union("table", left.tables.items(), right.tables.items()),
        "team_random": left.team_random or right.team_random,
        "versions": by_name("state version", left.versions, right.versions),
        "requests": tuple(dict.fromkeys((*left.requests, *right.requests))),
    }


def _union(kind: str, *sides: Any) -> dict[str, Any]:
    entries: dict[str, Any] = {}
    for side in sides:
        for name, entry in side:
            first = entries.setdefault(name, entry)
            if first is not entry and not (np.array_equal(first, entry) if kind == "table" else first == entry):
                raise ValueError(f"the {kind} {name!r} is declared both as {first} and as {entry}: rename one")
    return entries


def enum_constants(enumeration: type[IntEnum], prefix: str | None = None) -> dict[str, int]:
    """A constant for each member, so that C and Python agree: `BoundRule.CLIP` becomes `BOUND_RULE_CLIP`."""
    prefix = prefix or re.sub(r"(?<=[a-z])(?=[A-Z])", "_", enumeration.__name__).upper()
    return {f"{prefix}_{member.name}": member.value for member in enumeration}
