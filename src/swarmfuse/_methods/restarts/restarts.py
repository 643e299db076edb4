"""The state of `search.h`, for methods that run one search after another, and of the quasi-Newton search `newton.h`."""

from __future__ import annotations

from dataclasses import dataclass, field

from ..._kernel import fields as state
from ..._kernel.fields import Field
from ..._kernel.scheme import Task

WIDEST_REGISTER = 16
"""Lanes. A list of points has this much room to spare, since a register is written whole."""
_MANY_SEARCHES = 1024


@dataclass(frozen=True)
class Part:
    """What a kernel file needs of a `Scheme`. Parts join with `|`; where names repeat, the right one counts."""

    fields: tuple[Field, ...] = ()
    constants: dict[str, int] = field(default_factory=dict)
    options: dict[str, float | int] = field(default_factory=dict)

    def __or__(self, other: Part) -> Part:
        fields = {entry.name: entry for entry in (*self.fields, *other.fields)}
        return Part(tuple(fields.values()), self.constants | other.constants, self.options | other.options)


def is_crowded(task: Task) -> bool:
    """Whether there are so many searches that each should keep its state and its work small."""
    return task.searches >= _MANY_SEARCHES


def is_sparing(task: Task) -> bool:
    """Whether evaluations are dear."""
    return not task.compiled or is_crowded(task)


def stride(task: Task) -> int:
    """The distance between the rows of a matrix: on a CPU, whole registers."""
    lanes = 1 if task.units else WIDEST_REGISTER // (2 if task.double else 1)
    return -(-task.dim // lanes) * lanes


def bulk(sizes: dict[str, int]) -> tuple[Field, ...]:
    """Arrays of numbers in global memory."""
    return tuple(state.array(name, size, place="bulk") for name, size in sizes.items())


def uniforms(prefix: str, kind: state.Type, names: str) -> tuple[Field, ...]:
    """A uniform field for each word of `names`."""
    return tuple(state.uniform(f"{prefix}_{name}", kind) for name in names.split())


def search_part(task: Task, points: int) -> Part:
    """For `search.h`, with room for a list of `points`, and for the differences that `newton.h` takes."""
    room = max(points, 2 * task.dim + 1, 8) + WIDEST_REGISTER
    scores = " ".join(f"{name}_value {name}_violation" for name in ("top", "rival", "best", "worst", "former"))
    hasty = is_sparing(task) and not task.budgeted
    return Part(
        (
            *uniforms("search", "scalar", f"{scores} range floor blur"),
            *uniforms("search", "int", "done count age idle windows verdict resolved matches"),
            *uniforms("search", "i64", "began"),
            *bulk({"search_x": task.dim, "search_rival_x": task.dim, "search_scores": room * (1 + task.constrained)}),
        ),
        {
            "SEARCH_ROOM": room,
            "SEARCH_DISCRETE": task.discrete > 0 and task.family != "permutation",
            "STRIDE": stride(task),
        },
        {"search_tolerance": 1e-9 if hasty else 1e-14, "search_near": 1e-3 if hasty else 1e-5, "search_hope": 1e-3},
    )


def newton_part(task: Task) -> Part:
    """For `newton.h`."""
    row = stride(task)
    pairs = min(2 * task.dim, 24) if task.dim <= 100 else 10
    vectors = {f"newton_{name}": row for name in ("slope", "metric", "direction")}
    history = {"newton_moves": pairs * row, "newton_changes": pairs * row, "newton_numbers": 2 * pairs + 1}
    return Part(
        (
            *uniforms("newton", "int", "ladder central failures pairs moved jump"),
            *uniforms("newton", "scalar", "reach length jump_value jump_violation"),
            *bulk({**vectors, **history, "newton_sides": 2 * task.dim}),
        ),
        {"NEWTON_PAIRS": pairs},
        {"newton_rungs": 4 if is_sparing(task) else 8},
    )
