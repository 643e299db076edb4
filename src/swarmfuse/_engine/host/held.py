"""What the outcome must show beyond the swarms' heads."""

from __future__ import annotations

import numpy as np

from ..device.swarms import Swarms
from ..results.outcome import Outcome
from .pending import Pending, Standing
from .screen import Screen
from .source import coordinates, scores_of, space_of


def add_held_results(outcome: Outcome, swarms: Swarms, pending: Pending) -> None:
    """Count the results that wait for earlier ones. They may include a search's best point."""
    setup, columns, archive = swarms.setup, outcome.columns, outcome.archive
    assert archive
    held = pending.standing == Standing.EVALUATED
    if not held.any():
        archive.held = archive.held[:0]
        return
    points, outputs = pending.points[held], pending.outputs[held]
    archive.held = archive.as_rows(points.searches, points.x, outputs)
    np.add.at(columns["evals"], points.searches, 1)
    for k, x, violation, value in zip(points.searches, points.x, *scores_of(setup, outputs), strict=True):
        least = columns["incumbent_violation"][k] if setup.problem.constraints else 0
        if (violation, value) < (least, columns["incumbent_value"][k]):
            columns["incumbent_violation"][k], columns["incumbent_value"][k] = violation, value
            columns["incumbent_x"][k] = coordinates(setup, k, x[None])[0]


def show_true_violations(outcome: Outcome, swarms: Swarms, screen: Screen) -> None:
    """A best point that was never evaluated has the violation by which the screen ranked it."""
    setup, columns = swarms.setup, outcome.columns
    is_infinite = columns["incumbent_value"][swarms.first : swarms.stop] == np.finfo(setup.settings.dtype).max
    for k in (swarms.first + np.flatnonzero(is_infinite)).tolist():
        x = space_of(setup, k).decode(columns["incumbent_x"][k : k + 1], setup.scheme.encoding)
        columns["incumbent_violation"][k] = screen.violation(x)[0] or columns["incumbent_violation"][k]
