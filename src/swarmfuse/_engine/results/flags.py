"""Tell the user of the flags that evaluations have set."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._compiler import FAILED_SOLVE, Flag
from ..plan.driver_state import flag_counts
from ..plan.prepare import Setup
from ..warnings import CompileWarning, warn
from .outcome import Outcome

_INEXACT = (
    " at some of the points tried. They counted as NaN, so a better point may lie among them."
    " Narrow the bounds, or pass evaluate='python'."
)


def counts_of(setup: Setup, outcome: Outcome) -> dict[Flag, NDArray[Any]]:
    """For each of the objective's flags, how many evaluations of each search have set it."""
    flags = setup.program.flags if setup.program else ()
    return {flag: outcome.columns[name] for flag, name in zip(flags, flag_counts(len(flags)), strict=True)}


def inexact_searches(setup: Setup, outcome: Outcome) -> NDArray[np.bool_] | None:
    """Which searches have met a point at which the kernel lacks Python's value; None if none has."""
    met = [counts > 0 for flag, counts in counts_of(setup, outcome).items() if flag.inexact and counts.any()]
    return np.any(met, axis=0) if met else None


def warn_of_flags(setup: Setup, outcome: Outcome, failed_in_python: int = 0) -> None:
    """Issue each flag's warning once. `failed_in_python` is the number of failed solves that the host saw."""
    totals = {flag: int(counts.sum()) for flag, counts in counts_of(setup, outcome).items()}
    totals[FAILED_SOLVE] = totals.get(FAILED_SOLVE, 0) + failed_in_python
    for flag, total in totals.items():
        if total and (share := total / max(int(outcome.columns["evals"].sum()), total)) > flag.tolerated:
            message = f"{share:.0%} {flag.message}" if flag.tolerated else flag.message + _INEXACT * flag.inexact
            warn(message, flag.category or CompileWarning, flag.place)
