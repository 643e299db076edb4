"""The archive of evaluated points, as a checkpoint holds it."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..host.source import Points
from ..npz import Arrays
from ..run.host_runner import HostRunner
from ..run.runner import Runner
from .journal import read_journal


def stored_evaluations(runner: HostRunner) -> Arrays:
    archive, waiting = runner.outcome.archive, runner.waiting
    assert archive
    arrays = {"rows": archive.rows, "unabsorbed": archive.unabsorbed(), "waiting": np.c_[waiting.searches, waiting.x]}
    arrays |= {name: counts for name, counts in archive.tallies.items() if counts.any()}
    return {f"archive.{name}": array for name, array in arrays.items()}


def restore_evaluations(
    runner: HostRunner, path: Path, metadata: dict[str, Any], arrays: Arrays, changed: bool
) -> None:
    """`changed` says whether the stop rules differ from the stored ones, so that the method may take another course."""
    archive = runner.outcome.archive
    assert archive
    if "archive.rows" not in arrays:
        return
    rows, unabsorbed, waiting = (arrays[f"archive.{name}"] for name in ("rows", "unabsorbed", "waiting"))
    if metadata["journal"]:
        token, taken = metadata["journal"]
        unabsorbed = np.concatenate([unabsorbed, read_journal(path, token, taken, rows.shape[1])])
    archive.restore(rows, unabsorbed)
    archive.replay_is_exact = not changed
    for name, counts in archive.tallies.items():
        counts[:] = arrays.get(f"archive.{name}", 0)
    if changed and runner.setup.scheme.sampler:
        archive.tallies["out_of_step"][:] = 1
    runner.waiting = Points.unasked(runner.setup.problem.space, waiting[:, 0], waiting[:, 1:])


def forget(runner: Runner, searches: NDArray[np.bool_]) -> None:
    """Have some searches start again. A sampler that will be told its archive at once keeps its count of iterations."""
    outcome = runner.outcome
    iterations = outcome.columns["iteration"].copy()
    outcome.forget(searches)
    if outcome.archive and runner.setup.scheme.sampler:
        told = outcome.archive.tallies["out_of_step"] > 0
        outcome.columns["iteration"][told] = iterations[told]
