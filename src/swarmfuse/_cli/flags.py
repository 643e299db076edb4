"""The flags that several commands share, and the small languages of their values."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from .. import Choice, Integer, Log, Step

BOUND_FORMS = "LOW:HIGH, LOW:HIGH:log, LOW:HIGH:int, LOW:HIGH:STEP or a list A,B,C"

Method = Annotated[str, Option(metavar="NAME", help="A preset, such as auto, pso, de or cmaes.")]
Runs = Annotated[int, Option(help="Independent runs, side by side.")]
MaxIters = Annotated[float | None, Option(metavar="COUNT", help="Iterations per run.")]
MaxEvals = Annotated[float | None, Option(metavar="COUNT", help="Evaluations per run, such as 3e6.")]
MaxTime = Annotated[float | None, Option(metavar="SECONDS", help="A time limit, not counting compilation.")]
Target = Annotated[float | None, Option(help="Stop at a value this good.")]
Stall = Annotated[float | None, Option(metavar="COUNT", help="Stop after this many iterations with no improvement.")]
Seed = Annotated[int | None, Option(help="The same seed repeats a search exactly.")]
Polish = Annotated[bool | None, Option("--polish/--no-polish", help="Refine the best point locally at the end.")]
Device = Annotated[str, Option(metavar="NAME", help="auto, cpu, cuda, cuda:N, opencl or opencl:N.")]
Dtype = Annotated[str, Option(metavar="NAME", help="float64 or float32.")]
FastMath = Annotated[bool, Option("--fast-math", help="Allow approximate sines, exponentials and divisions.")]
Evaluate = Annotated[str, Option(metavar="MODE", help="auto, compiled, python, vectorized or device.")]
Driver = Annotated[str, Option(metavar="NAME", help="auto, fused or staged.")]
Rng = Annotated[str | None, Option(metavar="NAME", help="xoshiro, mwc64x or philox.")]
Workers = Annotated[int | None, Option(help="Processes to spread the work over; -1 for one per core.")]
Checkpoint = Annotated[Path | None, Option(metavar="FILE", help="Save the search here, and resume from it.")]
TrustCheckpoint = Annotated[bool, Option("--trust-checkpoint", help="Resume although the code looks different.")]
ChunkSize = Annotated[float | None, Option(metavar="COUNT", help="Fits or runs in memory at a time.")]
Progress = Annotated[bool, Option("--progress/--no-progress", help="Show a bar, on a terminal.")]
Json = Annotated[bool, Option("--json", help="Print JSON in place of the table.")]
Csv = Annotated[Path | None, Option("--csv", metavar="FILE", help="Also write the results to a CSV file.")]
Bounds = Annotated[
    list[str] | None, Option("--bound", "--bounds", metavar="[NAME=]RANGE", help=f"One per variable: {BOUND_FORMS}.")
]
Starts = Annotated[list[str] | None, Option("--x0", metavar="A,B,...", help="A start point; repeat for several.")]
Dim = Annotated[int | None, Option(min=1, help="The number of variables, which one --bound then serves.")]

_OPTIONS = (
    *("method", "runs", "max_iters", "max_evals", "max_time", "target", "stall", "seed", "polish", "device", "dtype"),
    *("fast_math", "evaluate", "driver", "rng", "workers", "checkpoint", "trust_checkpoint", "chunk_size", "progress"),
)


def search_options(arguments: dict[str, Any]) -> dict[str, Any]:
    """Those of a command's arguments that go to the search unchanged."""
    return {name: arguments[name] for name in _OPTIONS if name in arguments}


def parse_bounds(texts: list[str]) -> dict[str, Any]:
    """The entries of `bounds` by name. A variable without one is called x[i]."""
    bounds: dict[str, Any] = {}
    for text in texts:
        name, _, values = text.rpartition("=")
        name = name.strip() or f"x[{len(bounds)}]"
        if name in bounds:
            raise ValueError(f"--bound gives {name} twice")
        try:
            bounds[name] = _parse_range(values)
        except (TypeError, ValueError) as error:
            raise ValueError(f"--bound {text}: {error}") from None
    return bounds


def _parse_range(text: str) -> Any:
    parts = [part.strip() for part in text.split(":")]
    if len(parts) == 1 and "," in text:
        values = parse_numbers(text)
        if len(values) == 2:  # far more often a mistyped range than a choice
            raise ValueError(f"write a range as {text.replace(',', ':')}, or a choice of two as {text},")
        return Choice(values)
    if len(parts) not in (2, 3):
        raise ValueError(f"write {BOUND_FORMS}" if len(parts) > 1 else f"write {BOUND_FORMS}; V:V holds a value fixed")
    low, high = map(_number, parts[:2])
    if low > high:
        raise ValueError(f"low {low:g} is above high {high:g}: swap them")
    if len(parts) == 2:
        return low, high
    if parts[2] == "log":
        return Log(low, high)
    return Integer(_whole(low), _whole(high)) if parts[2] == "int" else Step(low, high, _number(parts[2]))


def parse_numbers(text: str) -> list[float]:
    """Numbers between commas. After a trailing comma the last one repeats."""
    parts = text.split(",")
    return [_number(part) for part in (parts if parts[-1].strip() else [*parts[:-1], *parts[-2:-1]])]


def parse_starts(texts: list[str] | None) -> list[list[float]] | None:
    """The option `x0`."""
    try:
        points = [parse_numbers(text.rstrip(", ")) for text in texts or ()]
    except ValueError as error:
        raise ValueError(f"--x0: {error}") from None
    if len(set(map(len, points))) > 1:
        raise ValueError(f"each --x0 needs a value per variable, but they have {[len(point) for point in points]}")
    return points or None


def _number(text: str) -> float:
    try:
        value = float(text.replace("\u2212", "-"))
    except ValueError:
        hint = ": write a decimal point" if "," in text else ""
        raise ValueError(f"{text.strip()!r} is not a number{hint}") from None
    if value - value != 0:
        raise ValueError(f"{text.strip()!r} is not finite, as a global search needs")
    return value


def _whole(value: float) -> int:
    if not value.is_integer():
        raise ValueError(f"{value} is not a whole number")
    return int(value)


def find_bounds(texts: list[str] | None, dim: int | None, function: Any, module: Any) -> tuple[Any, list[str] | None]:
    """The bounds of an objective, from the flags or else from its own file, and the variables' names if known."""
    if texts:
        named = parse_bounds(texts)
        if dim is None or dim == len(named):
            return list(named.values()), list(named)
        if len(named) > 1:
            raise ValueError(f"--dim is {dim}, but there are {len(named)} --bound flags: give one, or one per variable")
        return list(named.values()) * dim, None
    for found in (getattr(function, "bounds", None), getattr(module, "bounds", None), getattr(module, "BOUNDS", None)):
        if callable(found):
            if dim is None:
                raise ValueError("this function takes any number of variables: choose it with --dim")
            return found(dim), None
        if found is not None:
            return found, None
    raise ValueError("give --bound LOW:HIGH for each variable (or once, with --dim), or define `bounds` in the file")
