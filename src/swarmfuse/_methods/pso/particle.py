"""The particles of a synchronous swarm, each with a velocity and a personal best."""

from __future__ import annotations

from pathlib import Path

from ..._kernel.component import Component, StateVersion
from ..._kernel.fields import own_score, own_vector, rows, scores

PARTICLES = Component(
    sources=(Path(__file__).with_suffix(".h"),),
    fields=(
        own_vector("velocity"),  # v
        own_score("pso_my_best_score", stored="my_best"),  # the particle's own copy of its entry of `best_scores`
        rows("best_x"),  # p, each particle's personal best
        scores("best_scores"),  # the scores of the personal bests
    ),
    versions=(StateVersion("pso particles"),),
)
