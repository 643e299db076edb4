"""The names in a checkpoint, which never change, and those in the code, which may."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

from ..device.snapshot import State
from ..plan.layout import Layout, Plan

_PLAN_ENTRIES = {"min_groups": "crowd"}


def plan_to_stored(plan: Plan) -> dict[str, Any]:
    return {_PLAN_ENTRIES.get(name, name): value for name, value in asdict(plan).items()}


def plan_from_stored(stored: dict[str, Any]) -> Plan:
    names = {kept: name for name, kept in _PLAN_ENTRIES.items()}
    return Plan(**{names.get(name, name): value for name, value in stored.items()})


def arrays_to_stored(arrays: State, layout: Layout) -> State:
    """The arrays of a snapshot and of an outcome, whose names are `head.x`, `state.x` and `outcome.x`."""
    names = _array_names(layout)
    return {names.get(name, name): array for name, array in arrays.items()}


def arrays_from_stored(arrays: State, layout: Layout) -> State:
    """The inverse. A stored array that the code no longer has is left out, since its name may have a new meaning."""
    names = _array_names(layout)
    unnamed = {name: array for name, array in arrays.items() if name not in names and name not in names.values()}
    return unnamed | {name: arrays[stored] for name, stored in names.items() if stored in arrays}


def _array_names(layout: Layout) -> dict[str, str]:
    head, body = layout.stored_names
    parts = {"head": head, "outcome": head, "state": body}
    return {f"{part}.{name}": f"{part}.{stored}" for part, names in parts.items() for name, stored in names.items()}
