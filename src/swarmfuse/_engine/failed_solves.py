"""Recognise, in Python, that one of SciPy's solvers has failed. That point is then NaN, as it is in a kernel."""

from __future__ import annotations

import contextlib
import functools
import re
import sys
import threading
import traceback
import warnings
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any, TypeVar

_T = TypeVar("_T")
_ROOT_FINDERS = "scipy.optimize._zeros_py"
_NO_ROOT = re.compile(r"different signs|converge|is NaN|Derivative was zero|Tolerance of|Invalid function value")
_TOO_SHORT = re.compile(r"shape|broadcast|dimension|size|length|index|unpack", re.IGNORECASE)
_FLAGGING = {("scipy.integrate._ivp.ivp", "solve_ivp"), ("scipy.optimize._root", "root")}


class _Tally(threading.local):
    count = 0


TALLY = _Tally()
"""How many errors this thread has put down to a failed solve."""


def caused(error: Exception, repeat: Callable[[], Any]) -> bool:
    """Whether a failed solve is behind an error.

    A root finder raises it itself. `solve_ivp` returns fewer points instead, which trips the code that follows. Only a
    second call, `repeat`, can show that.
    """
    *_, (innermost, _) = traceback.walk_tb(error.__traceback__)
    if innermost.f_globals.get("__name__") == _ROOT_FINDERS:
        failed = bool(_NO_ROOT.search(str(error)))
    else:
        suspect = isinstance(error, ValueError | IndexError) and bool(_TOO_SHORT.search(str(error)))
        failed = suspect and "scipy.integrate" in sys.modules and flags_failure(repeat)
    TALLY.count += failed
    return failed


def flags_failure(call: Callable[[], Any]) -> bool:
    """Whether a solver returns `success=False` during a call. It makes the call several times slower."""
    failures = []

    def watch(frame: FrameType, event: str, returned: Any) -> None:
        if event == "return" and (frame.f_globals.get("__name__"), frame.f_code.co_name) in _FLAGGING:
            failures.append(not getattr(returned, "success", True))

    if sys.getprofile() is not None:  # a profiler's hook could not be put back
        return False
    sys.setprofile(watch)
    try:
        with contextlib.suppress(Exception), solver_warnings():
            call()
    finally:
        sys.setprofile(None)
    return any(failures)


def first_solved(function: Callable[[Any], _T], points: Any, is_whole: Callable[[_T], bool]) -> _T | None:
    """The function's value at the first point where no solve fails, or None. A failure may cut a value short."""
    for point in points:
        call = functools.partial(function, point)
        try:
            with solver_warnings():
                value = call()
        except Exception as error:
            if not caused(error, call):
                raise
        else:
            if is_whole(value) or "scipy.integrate" not in sys.modules or not flags_failure(call):
                return value
    return None


@contextlib.contextmanager
def solver_warnings() -> Iterator[list[warnings.WarningMessage]]:
    """Keep from the user the warnings of a call that they did not ask for, and list those that tell of a failure."""
    with warnings.catch_warnings(record=True) as told:
        warnings.simplefilter("ignore")
        warnings.simplefilter("always", RuntimeWarning)
        if integrate := sys.modules.get("scipy.integrate"):
            warnings.simplefilter("always", integrate.IntegrationWarning)
            warnings.simplefilter("always", getattr(integrate, "ODEintWarning", RuntimeWarning))
        yield told
