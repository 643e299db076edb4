"""What it takes to add a method, or an operator for an existing one, outside the package. See `docs/extending.md`."""

from ._api.minimize import kernel_source
from ._kernel.component import Component, StateVersion, enum_constants
from ._kernel.fields import Field, array, own, own_score, own_vector, per_particle, rows, scores, uniform
from ._kernel.scheme import Method, Scheme, Task

__all__ = [
    "Component",
    "Field",
    "Method",
    "Scheme",
    "StateVersion",
    "Task",
    "array",
    "enum_constants",
    "kernel_source",
    "own",
    "own_score",
    "own_vector",
    "per_particle",
    "rows",
    "scores",
    "uniform",
]
