"""The parent generation, which the GA breeds from and in which MPSO saves its particles."""

from __future__ import annotations

from pathlib import Path

from ..._kernel.component import Component, StateVersion
from ..._kernel.fields import Place, own_score, rows, scores


def parents_component(place: Place) -> Component:
    """`parents.h`, with the points in that kind of memory."""
    return Component(
        sources=(Path(__file__).with_suffix(".h"),),
        fields=(
            rows("parents", place=place),  # the points that the next step starts from
            scores("parent_scores"),  # their scores
            own_score("parent_score"),  # the individual's own copy of its entry of `parent_scores`
        ),
        versions=(StateVersion("parents"),),
    )
