"""Word the reason why a function does not compile."""

import glob
import os
import sys
from typing import Any

from .control import flow
from .dispatch import calls
from .dispatch.guards import CAPTURES
from .program import CompileError, Remediable, Unsupported


def explained(failure: BaseException, root: tuple[Any, ...]) -> CompileError:
    """It starts with the innermost line that the user can change, and names a library's line too."""
    if isinstance(failure, flow.Unreachable):
        error = flow.always_raises("every call")
    elif isinstance(failure, Unsupported):
        error = failure
    else:
        error = Unsupported(f"it could not be traced ({type(failure).__name__}: {failure})")
    places = error.places or [_first_line(root)]
    inner, why, remedy = places[0], error.why, error.remedy
    own = next((place for place in places if not _package_of(place)), inner)
    if own != inner:
        why += f" (in {inner})"
    elif _file_of(places[-1]) != _file_of(inner):
        why += f" (called from {places[-1]})"
    if (package := _package_of(inner)) and not isinstance(error, Remediable):
        remedy = f"That is inside {package}: call a plainer function of it, or write its formula out"
    return CompileError(f"{own}: {why}. {remedy}.")


def _file_of(place: str) -> str:
    return place.rpartition(":")[0]


def _package_of(place: str) -> str | None:
    """The installed package that a line belongs to. Its folder on the import path holds the records of an installer."""
    file = _file_of(place)
    folder = max(
        (os.path.join(entry, "") for entry in sys.path if file.startswith(os.path.join(entry, ""))), key=len, default=""
    )
    if not folder or not glob.glob("*.dist-info", root_dir=folder):
        return None
    return file.removeprefix(folder).split(os.sep)[0].removesuffix(".py")


def _first_line(root: tuple[Any, ...]) -> str:
    """The first line of the user's first function."""
    for value in (*root, *CAPTURES.found):
        code = getattr(value, "__code__", None) if type(value).__name__ in ("function", "method") else None
        if code and not str(getattr(value, "__module__", "")).startswith(f"{calls.PACKAGE}._"):
            return f"{code.co_filename}:{code.co_firstlineno}"
    return "<objective>:0"
