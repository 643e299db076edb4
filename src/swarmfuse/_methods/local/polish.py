"""The local refinement that may follow any method.

In a box it is a quasi-Newton search and then, where slopes may not be enough, a narrow CMA-ES (`refine.h`). For packed
bits and for permutations it climbs through the record's neighbours (`neighbours.h`).
"""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from ..._kernel import fields
from ..._kernel.scheme import Scheme, Task
from ..cmaes.cmaes import FULL_UP_TO, covariance_part, usual_size
from ..restarts.restarts import Part, is_sparing, newton_part

_HERE = Path(__file__).parent
_MOST_NEIGHBOURS = 2**30


def with_polish(scheme: Scheme, task: Task) -> Scheme:
    """The same scheme, with the `polish_` phases added."""
    if scheme.constants.get("METHOD_POLISHES"):
        return replace(scheme, polish_evals=_box_evals(task))
    if scheme.encoding == "box" and task.family != "permutation":
        part, source, evals = refine_part(task, scheme.constants.get("CMA_ROOM", 0)), "polish.h", _box_evals(task)
    else:
        part, evals = _neighbours(scheme, task)
        source = "neighbourhood.h"
    constants = dict(scheme.constants)
    if task.constrained and part.constants.get("CMA_FULL") and not constants.get("CMA_FULL", True):
        constants |= {"CMA_FULL": True, "CMA_ONLY_POLISH_CORRELATES": True}  # no diagonal follows a slanted constraint
    part |= Part(scheme.fields, constants, dict(scheme.options))  # CMA-ES lends its own state
    return replace(
        scheme,
        sources=(*scheme.sources, _HERE / source),
        fields=part.fields,
        constants=part.constants,
        options=part.options,
        team_random=scheme.team_random or bool(part.constants.get("CMA_FULL")),
        polish_evals=evals,
    )


def refine_part(task: Task, room: int = 0) -> Part:
    """For `refine.h`, with `room` for that many samples of CMA-ES."""
    size = max(usual_size(task.dim), 8 if task.constrained else 6)
    widely = task.constrained or task.discrete > 0 or not is_sparing(task)
    own = Part((fields.uniform("refine_newton"),), options={"refine_widely": int(widely)})
    return covariance_part(task, size, max(size, room), task.dim <= FULL_UP_TO) | newton_part(task) | own


def _box_evals(task: Task) -> int:
    if is_sparing(task):
        return (1000 if task.constrained else 200) * (task.dim + 2)
    return (5000 if task.constrained else 1000) * (task.dim + 2)


def _neighbours(scheme: Scheme, task: Task) -> tuple[Part, int]:
    """The state of `neighbours.h`, and its most evaluations."""
    moves = 2 if scheme.encoding == "order" else 1  # a reversed stretch of random keys is no reversed stretch of a tour
    spans = max(1, min(task.dim // 2, _MOST_NEIGHBOURS // (moves * task.dim)))
    count = task.dim if scheme.encoding == "bits" else moves * task.dim * spans
    part = Part(
        (fields.uniform("polish_next"), fields.uniform("polish_left")),
        {"POLISH_MOVES": moves, "POLISH_SPANS": spans},
        {"polish_step": 8 if is_sparing(task) else 32},
    )
    return part, min(count * 10, 20_000) if is_sparing(task) else min(count * 50, 5_000_000)
