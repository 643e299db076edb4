"""From a command's flags to a call of the library, for the commands that search a Python function."""

import sys
import time
from collections.abc import Callable
from contextlib import redirect_stdout
from typing import Any, NamedTuple

import typer

from .. import Equal, Result
from .loading import load_function
from .output import note
from .variables import find_bounds, parse_starts


class Searched(NamedTuple):
    result: Any
    names: list[str] | None
    """Those of `--bound`, where the function takes one array."""
    seconds: float

    def print_summary(self) -> None:
        result, how = self.result, "compiled" if self.result.compiled else "in Python"
        print(f"{result.message} {result.nfev:,} evaluations in {self.seconds:.2f} s on {result.device}, {how}.")
        print(f"Repeat it with --seed {result.seed}")

    def exit_unless_successful(self) -> None:
        if self.result.status == "interrupted":
            raise typer.Exit(130)
        if not self.result.success:
            note(f"error: {self.result.message}")
            raise typer.Exit(1)


def search(
    call: Callable[..., Result],
    objective: str,
    bound: list[str] | None,
    dim: int | None,
    inequalities: list[str] | None,
    equalities: list[str] | None,
    x0: list[str] | None,
) -> Searched:
    """Load the function and its constraints, and search. After Ctrl-C the result is the best so far."""
    with redirect_stdout(sys.stderr):  # what the user's code prints is no part of the result
        function, module = load_function(objective)
        bounds, names = find_bounds(bound, dim, function, module)
        starts = parse_starts(x0)
        starts = [_in_order(start, names) for start in starts] if starts and names else starts
        constraints = [
            *(load_function(name)[0] for name in inequalities or ()),
            *(Equal(load_function(name)[0]) for name in equalities or ()),
        ]
        started = time.perf_counter()
        try:
            result = call(function, bounds, x0=starts, constraints=constraints)
        except KeyboardInterrupt as interrupt:
            if getattr(interrupt, "result", None) is None:  # the search had not begun
                raise
            result = vars(interrupt)["result"]
    return Searched(result, names, time.perf_counter() - started)


def _in_order(start: Any, names: list[str]) -> Any:
    """A start for a function of one array."""
    if not isinstance(start, dict):
        return start
    if set(start) != set(names):
        raise ValueError(f"--x0 names {', '.join(start)}, but must name each of {', '.join(names)}")
    return [start[name] for name in names]
