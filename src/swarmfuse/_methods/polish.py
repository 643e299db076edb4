"""The local refinement that may follow any method."""

from __future__ import annotations

from .scheme import Scheme, Task


def with_polish(scheme: Scheme, task: Task) -> Scheme:
    """The same scheme, with the `polish_` phases added."""
    raise ValueError("polish is not available yet")
