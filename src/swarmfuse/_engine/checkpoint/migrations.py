"""Bring the state that an earlier version of a method saved up to date."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from ..._kernel.component import StateVersion
from ..._kernel.scheme import Scheme
from ..device.snapshot import State, blank_state, swarm_shares
from ..plan.prepare import Setup
from ..results.outcome import Outcome
from ..status import Status
from .stored_names import arrays_from_stored, arrays_to_stored


def versions_of(scheme: Scheme) -> dict[str, int]:
    return {version.name: version.number for version in scheme.versions}


def outdated(scheme: Scheme, stored: Mapping[str, int]) -> list[StateVersion]:
    """The parts of the state that a file holds in an older version. Raises `ValueError` if it holds a newer one."""
    numbers = versions_of(scheme)
    for name, number in stored.items():
        if number > numbers.get(name, 1):
            raise ValueError(
                f"the checkpoint has version {number} of the state of {name!r}, and this code reads up to"
                f" {numbers.get(name, 1)}. It was left as it is: upgrade, or name another file"
            )
    return [version for version in scheme.versions if stored.get(version.name, 1) < version.number]


def must_restart(scheme: Scheme, stored: Mapping[str, int]) -> bool:
    return any(version.migrate is None for version in outdated(scheme, stored))


def current_state(arrays: State, stored: Mapping[str, int], setup: Setup, outcome: Outcome, rows: list[int]) -> State:
    """A snapshot for today's code, from a file's `arrays`. They hold the searches whose numbers are `rows`."""
    versions = outdated(setup.scheme, stored)
    if not versions:
        return arrays_from_stored(arrays, setup.layout)
    blank = blank_state(setup, len(rows))
    if must_restart(setup.scheme, stored):
        return _restarted(blank, arrays_from_stored(arrays, setup.layout), setup, outcome, rows)
    by_name = {name.rpartition(".")[2]: array for name, array in arrays.items()}
    for version in versions:
        assert version.migrate
        version.migrate(by_name, stored.get(version.name, 1))
    blank = arrays_to_stored(blank, setup.layout)
    migrated = {name: by_name.get(name.rpartition(".")[2], zeros) for name, zeros in blank.items()}
    return arrays_from_stored(migrated, setup.layout)


def _restarted(state: State, old: State, setup: Setup, outcome: Outcome, rows: list[int]) -> State:
    """Swarms that have not begun, but have their search's incumbent and counts, and its status if it has ended."""
    columns = {name: column[rows] for name, column in outcome.columns.items()}
    for name in ("incumbent_x", "incumbent_value", "incumbent_violation", "iteration", "improved_at"):
        state[f"head.{name}"][...] = columns[name][:, None]
    state["head.evals"][...] = swarm_shares(columns["evals"][:, None], setup.scheme)
    if "head.incumbent_outputs" in state and "head.incumbent_outputs" in old:
        state["head.incumbent_outputs"][...] = old["head.incumbent_outputs"][:, :1]
    ended = (columns["status"] > Status.RUNNING) & (columns["status"] < Status.MAX_TIME)
    state["head.run_ended"][ended] = 1
    state["head.status"][ended] = columns["status"][ended, None]
    for name, combined in setup.scheme.reports.items():
        if (head := state.get(f"head.{name}")) is not None:
            head[np.flatnonzero(ended), : 1 if combined == "sum" else None] = columns[name][ended, None]
    return state
