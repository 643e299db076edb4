"""What it takes to add a method, or an operator for an existing one, outside the package. See `docs/extending.md`."""

from ._api.minimize import kernel_source
from ._kernel.scheme import (
    Field,
    Method,
    Scheme,
    Task,
    array,
    own,
    own_score,
    own_vector,
    per_particle,
    rows,
    scores,
    uniform,
)

__all__ = [
    "Field",
    "Method",
    "Scheme",
    "Task",
    "array",
    "kernel_source",
    "own",
    "own_score",
    "own_vector",
    "per_particle",
    "rows",
    "scores",
    "uniform",
]
