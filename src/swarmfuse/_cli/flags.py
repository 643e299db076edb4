"""The flags that several commands share."""

import inspect
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from .variables import BOUND_FORMS

Seed = Annotated[int | None, Option(help="The same seed repeats a search exactly.")]
Device = Annotated[str, Option(metavar="NAME", help="auto, cpu, cuda, cuda:N, opencl or opencl:N.")]
Json = Annotated[bool, Option("--json", help="Print JSON in place of the table.")]
Csv = Annotated[Path | None, Option("--csv", metavar="FILE", help="Also write the results to a CSV file.")]
Bounds = Annotated[
    list[str] | None, Option("--bound", "--bounds", metavar="[NAME=]RANGE", help=f"One per variable: {BOUND_FORMS}.")
]
Starts = Annotated[
    list[str] | None, Option("--x0", metavar="A,B,...", help="A start, as values or NAME=VALUE; repeat for several.")
]
Objective = Annotated[
    str, Argument(metavar="FILE.py:FUNCTION", help="A function of the named variables, or of one array.")
]
Constraints = Annotated[list[str] | None, Option(metavar="FILE.py:FUNCTION", help="Require FUNCTION(x) <= 0.")]
Equalities = Annotated[list[str] | None, Option(metavar="FILE.py:FUNCTION", help="Require FUNCTION(x) == 0.")]
Dim = Annotated[int | None, Option(min=1, help="The number of variables, which one --bound then serves.")]

_Command = Callable[..., None]


@dataclass
class _SearchOptions:
    """The flags that go to a search unchanged."""

    method: Annotated[str, Option(metavar="NAME", help="A preset, such as auto, pso, de or cmaes.")] = "auto"
    runs: Annotated[int, Option(help="Independent runs, side by side.")] = 1
    max_iters: Annotated[float | None, Option(metavar="COUNT", help="Iterations per run.")] = None
    max_evals: Annotated[float | None, Option(metavar="COUNT", help="Evaluations per run, such as 3e6.")] = None
    max_time: Annotated[float | None, Option(metavar="SECONDS", help="Time to spend, not counting compilation.")] = None
    timeout: Annotated[float | None, Option(metavar="SECONDS", help="Stop by this time, if not before.")] = None
    target: Annotated[float | None, Option(help="Stop at a value this good.")] = None
    stall: Annotated[float | None, Option(metavar="COUNT", help="Stop after so many iterations with no gain.")] = None
    seed: Seed = None
    polish: Annotated[bool | None, Option("--polish/--no-polish", help="Refine the best point at the end.")] = None
    device: Device = "auto"
    dtype: Annotated[str, Option(metavar="NAME", help="float64 or float32.")] = "float64"
    fast_math: Annotated[bool, Option("--fast-math", help="Allow approximate functions and divisions.")] = False
    evaluate: Annotated[str, Option(metavar="MODE", help="auto, compiled, python, vectorized or device.")] = "auto"
    driver: Annotated[str, Option(metavar="NAME", help="auto, fused or staged.")] = "auto"
    rng: Annotated[str | None, Option(metavar="NAME", help="xoshiro, mwc64x or philox.")] = None
    workers: Annotated[int | None, Option(help="Processes to spread the work over; -1 for one per core.")] = None
    asynchronous: Annotated[bool, Option("--asynchronous", help="Give a free worker a new point at once.")] = False
    checkpoint: Annotated[Path | None, Option(metavar="FILE", help="Save the search here, and resume from it.")] = None
    trust_checkpoint: Annotated[bool, Option("--trust-checkpoint", help="Resume although the code differs.")] = False
    chunk_size: Annotated[float | None, Option(metavar="COUNT", help="Fits or runs in memory at a time.")] = None
    progress: Annotated[bool, Option("--progress/--no-progress", help="Show a bar, on a terminal.")] = True


def with_search_options(
    *, only: Collection[str] = (), without: Collection[str] = (), **defaults: Any
) -> Callable[[_Command], _Command]:
    """Give a command the flags of `_SearchOptions` as its `**options`. Typer reads them from the signature."""

    def extended(command: _Command) -> _Command:
        *own, _ = inspect.signature(command).parameters.values()
        shared = [
            flag.replace(default=defaults.get(name, flag.default))
            for name, flag in inspect.signature(_SearchOptions).parameters.items()
            if name not in without and (name in only or not only)
        ]
        vars(command)["__signature__"] = inspect.Signature([*own, *shared])
        return command

    return extended
