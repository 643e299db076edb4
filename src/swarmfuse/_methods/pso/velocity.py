"""The velocity update and the bound handling that every method with PSO in it shares."""

from __future__ import annotations

from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path

from ..._kernel.component import Component, enum_constants
from ..._problem import checks

_LARGEST_CAP = 16.0  # in box widths: of the bound rules, only STOP keeps an uncapped velocity finite by itself


class BoundRule(IntEnum):
    """What happens to a coordinate that would leave the box: the values of the option `wall`."""

    STOP = 0
    CLIP = 1
    REFLECT = 2
    RANDOM = 3


class VelocityStart(IntEnum):
    """The values of the option `velocity_start`."""

    HALF = 0
    ZERO = 1
    UNIFORM = 2


_ENUMS = enum_constants(BoundRule, "PSO_BOUND_RULE") | enum_constants(VelocityStart, "PSO_VELOCITY_START")


@dataclass(frozen=True, kw_only=True, eq=False)
class VelocityUpdate:
    """How a particle moves: the options of every method with PSO in it."""

    inertia: float = 0.729844
    """w, the share of its velocity that a particle keeps."""
    cognitive: float = 1.49618
    """c1, the acceleration coefficient towards the particle's personal best."""
    social: float = 1.49618
    """c2, the acceleration coefficient towards its neighbourhood best."""
    velocity_cap: float | None = None
    """The greatest speed along a coordinate, in box widths."""
    velocity_start: str = "half"
    """"half" the way to a random point, "zero", or "uniform" within half a box width."""
    wall: str = "stop"
    """At a bound a coordinate will "stop" there, "clip" and keep its speed, "reflect", or restart at "random"."""

    def __post_init__(self) -> None:
        checks.number("inertia", self.inertia, -10, 10)
        checks.number("cognitive", self.cognitive, 0, 100)
        checks.number("social", self.social, 0, 100)
        if self.velocity_cap is not None:
            checks.positive("velocity_cap", self.velocity_cap)
        checks.choice("velocity_start", self.velocity_start, map(str.lower, VelocityStart.__members__))
        checks.choice("wall", self.wall, map(str.lower, BoundRule.__members__))


def velocity_component(update: VelocityUpdate) -> Component:
    """`velocity.h`, which has no state of its own."""
    bound_rule = BoundRule[update.wall.upper()]
    return Component(
        sources=(Path(__file__).with_suffix(".h"),),
        constants={
            **_ENUMS,
            "PSO_BOUND_RULE": bound_rule,
            "PSO_CAPS_VELOCITY": update.velocity_cap is not None or bound_rule != BoundRule.STOP,
        },
        options={
            "inertia": float(update.inertia),
            "cognitive": float(update.cognitive),
            "social": float(update.social),
            "velocity_cap": float(min(update.velocity_cap or _LARGEST_CAP, _LARGEST_CAP)),
            "velocity_start": VelocityStart[update.velocity_start.upper()].value,
        },
    )
