"""Warnings, attributed to the user's own line."""

from __future__ import annotations

import os
import sys
import warnings
from types import FrameType

_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep


class CompileWarning(UserWarning):
    """The objective runs in Python because it cannot be compiled, or its compiled form disagrees with Python."""


def warn(message: str, category: type[Warning] = CompileWarning, place: str | None = None) -> None:
    """Warn at a place, which reads ``file:line``, or else at the first caller outside the package."""
    if place:
        file, _, line = place.rpartition(":")
        return warnings.warn_explicit(message, category, file, int(line))
    level = 1
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_code.co_filename.startswith(_PACKAGE):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
