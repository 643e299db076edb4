"""Warnings, attributed to the user's own line."""

from __future__ import annotations

import os
import sys
import warnings
from types import FrameType

_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep


class CompileWarning(UserWarning):
    """The objective runs in Python because it cannot be compiled, or its compiled form disagrees with Python."""


def warn(message: str, category: type[Warning] = CompileWarning) -> None:
    """Warn at the first caller outside the package."""
    level = 1
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_code.co_filename.startswith(_PACKAGE):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
