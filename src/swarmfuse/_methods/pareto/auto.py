"""The default method for several objectives."""

from __future__ import annotations

from dataclasses import dataclass

from ..._kernel.component import Component, StateVersion
from ..._kernel.fields import array, own, uniform
from ..._kernel.scheme import Scheme, Task
from .pool import HERE, ParetoMethod, mutation_rate, place_of_lists, pool_scheme, stride_of

_MOST_THREADS = 64


@dataclass(frozen=True)
class AutoPareto(ParetoMethod):
    """The method behind the name "auto" in `pareto`."""

    def scheme(self, task: Task) -> Scheme:
        scheme = pool_scheme(self, task, "adaptive", needs_ranges=True)
        return scheme | truncation_component(task, scheme.population) | adaptive_component(task, scheme.population)


def adaptive_component(task: Task, population: int) -> Component:
    """For `adaptive.h`."""
    return Component(
        sources=(HERE / "adaptive.h",),
        fields=(
            own("adaptive_operator", type="int"),  # the operator that bred this particle's point
            array("adaptive_origin", 2 * population, "int", "bulk"),  # by place: 1 + a new point's operator, or 0
            array("adaptive_success", 4),  # each operator's recent share of points that reached the first front
        ),
        options={"adaptive_mutation_rate": mutation_rate(None, task)},
        versions=(StateVersion("adaptive"),),
    )


def truncation_component(task: Task, population: int) -> Component:
    """For `truncation.h`."""
    n, near = stride_of(population), place_of_lists(task, population)
    return Component(
        sources=(HERE / "truncation.h",),
        fields=(
            array("truncation_f", task.objectives * n, place=near),  # the last front's scaled objectives
            array("truncation_box", task.objectives * n, place=near)  # the sides of the box that each point dominates
            if task.objectives <= 3
            else array("truncation_nearest", n, place=near),  # the position of each point's nearest
            array("truncation_dropped_f", task.objectives),  # the scaled objectives of the point that was dropped last
            array("truncation_least", _MOST_THREADS),  # the least key among each thread's points
            array("truncation_candidate", _MOST_THREADS, "int"),  # and its position
            uniform("truncation_dropped"),  # the position that was dropped last, or -1
            uniform("truncation_surplus"),  # how many are still to drop
        ),
        constants={"TRUNCATION_MOST_THREADS": _MOST_THREADS},
        versions=(StateVersion("truncation"),),
    )
