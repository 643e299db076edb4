"""Refuse a method whose names clash with one another or with the drivers'. In C the last one would silently win."""

from __future__ import annotations

from collections.abc import Iterable

from ..._kernel.scheme import Scheme
from . import driver_state

# The members that `swarm.h` declares by hand, and the fields that only some kernels have.
_SWARM_MEMBERS = (
    *("job", "team", "index", "thread", "swarm", "key0", "key1", "starting", "heads", "body", "exchange", "row"),
    *("me", "my_row", "score", "rng", "team_rng", "my_low", "my_high"),
    driver_state.WANTS_DERIVATIVES.name,
    *("stream", "team_stream", "extra_outputs", driver_state.VARIABLES.name, driver_state.TEAM_COPY.name),
)
_STATE_NAMES = {*_SWARM_MEMBERS, *(f.name for f in driver_state.FIELDS), *driver_state.HEAD_ENTRIES}
_STORED_NAMES = {*(f.stored or f.name for f in driver_state.FIELDS), *driver_state.HEAD_ENTRIES.values()}


def check_names(scheme: Scheme) -> None:
    """Raises `ValueError`, naming the method and the name."""
    located = [f"{table}_{part}" for table in (*driver_state.TABLES, *scheme.tables) for part in ("at", "stride")]
    state = [*(field.name for field in scheme.fields), *scheme.tables]
    _check(scheme, "field or table", state, {*_STATE_NAMES, *driver_state.TABLES})
    _check(scheme, "option", scheme.options, {*driver_state.ARGUMENTS, *located})
    _check(scheme, "constant", scheme.constants, set())
    _check(scheme, "stored field", [field.stored or field.name for field in scheme.fields], _STORED_NAMES)
    places = ("uniform", "shared", "bulk") if scheme.swarms == 1 else ("uniform",)
    reportable = {field.name for field in (*scheme.fields, *driver_state.FIELDS) if field.place in places}
    for name in scheme.reports.keys() - reportable:
        raise ValueError(
            f"the method {scheme.prefix!r} reports {name!r}, which is no uniform field or array of its own"
        )


def _check(scheme: Scheme, kind: str, names: Iterable[str], reserved: set[str]) -> None:
    seen: set[str] = set()
    for name in names:
        if not (name.isascii() and name.isidentifier()):
            fault = "which is not a name in C"
        elif name in reserved:
            fault = "a name that the driver uses"
        elif name in seen:
            fault = "a name that it gives twice"
        else:
            seen.add(name)
            continue
        raise ValueError(f"the method {scheme.prefix!r} has a {kind} {name!r}, {fault}: rename it")
