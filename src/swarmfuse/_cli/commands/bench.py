"""`swarmfuse bench`."""

import re
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import redirect_stdout
from itertools import product
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import numpy as np
import typer
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from ... import functions
from ..._api.minimize import minimize
from ..._methods import resolve
from ..._problem import checks
from .. import flags
from ..csv_output import write_csv
from ..loading import load_function
from ..output import check_destination, note, print_json, print_table
from ..variables import find_bounds

_CLASSIC = [name for name in functions.__all__ if name != "cec2010"]
_CEC = re.compile(r"(?:f|cec2010[:_-]?f?)(\d+)(?:-f?(\d+))?")
_COLUMNS = ("function", "method", "dim", "runs", "solved", "best", "median", "mean", "std", "worst", "nfev", "seconds")


class _Case(NamedTuple):
    name: str
    function: Callable[..., Any]
    bounds: Any
    minimum: float


@flags.with_search_options(
    without=("method", "asynchronous", "checkpoint", "trust_checkpoint", "chunk_size"), runs=20, seed=0
)
def bench(
    methods: Annotated[
        list[str] | None,
        typer.Option("--method", "--methods", metavar="NAMES", help="Presets, between commas.  [default: auto]"),
    ] = None,
    names: Annotated[
        list[str] | None,
        typer.Option(
            "--function",
            "--functions",
            metavar="NAMES",
            help="Between commas: a name from swarmfuse.functions, f1 to f20 of CEC 2010, a range such as f4-f8,"
            " cec2010 for all twenty, or FILE.py:FUNCTION.  [default: sphere,rastrigin,rosenbrock]",
        ),
    ] = None,
    dim: Annotated[int, typer.Option(min=1, help="The number of variables.")] = 16,
    m: Annotated[
        int | None, typer.Option("--m", min=1, help="The size of CEC 2010's groups.  [default: dim / 4, at most 50]")
    ] = None,
    bound: flags.Bounds = None,
    tolerance: Annotated[float, typer.Option(min=0, help="A run within this of the minimum counts as solved.")] = 1e-8,
    csv: flags.Csv = None,
    json: flags.Json = False,
    **options: Any,
) -> None:
    """Compare methods on test functions, over many runs.

    The table shows how far above the known minimum the runs ended. Times include any compilation.

    Example: swarmfuse bench --methods pso,de --functions rastrigin,f4-f8 --max-evals 1e5
    """
    progress, options["progress"] = options["progress"], False
    asked = _split(names or ["sphere,rastrigin,rosenbrock"])
    check_destination("--csv", csv, *(Path(name.rpartition(":")[0]) for name in asked if ".py:" in name))
    presets = _split(methods or ["auto"])
    for preset in presets:
        resolve(preset)
    rows, interrupted = [], False
    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    bar = Progress(*columns, console=console, transient=True, disable=not (progress and console.is_terminal))
    with redirect_stdout(sys.stderr), bar:
        group_size = m or min(max(dim // 4, 1), 50)
        cases = [case for name in asked for case in _cases(name, dim, group_size, bound, options["dtype"])]
        task = bar.add_task("", total=len(cases) * len(presets))
        try:
            for case, preset in product(cases, presets):
                bar.update(task, description=f"{preset} on {case.name}")
                rows.append(_measure(case, preset, tolerance, options))
                bar.advance(task)
        except KeyboardInterrupt:
            interrupted = True
    table = [[row[name] for name in _COLUMNS] for row in rows]
    if json:
        print_json({"seed": options["seed"], "tolerance": tolerance, "results": rows})
    else:
        print_table(_COLUMNS, table, digits=3)
    if csv:
        write_csv(csv, _COLUMNS, table)
    if interrupted:
        note("Interrupted: these are the comparisons that had finished.")
        raise typer.Exit(130)


def _split(texts: list[str]) -> list[str]:
    return list(dict.fromkeys(name.strip() for text in texts for name in text.split(",")))


def _cases(name: str, dim: int, m: int, bound: list[str] | None, dtype: str) -> Iterator[_Case]:
    """The problems that one name stands for."""
    if numbers := _CEC.fullmatch("f1-f20" if name.lower() == "cec2010" else name.lower()):
        first, last = sorted((int(numbers[1]), int(numbers[2] or numbers[1])))
        for k in range(first, last + 1):
            instance = functions.cec2010(k, dim, m, dtype=dtype)
            yield _Case(f"F{k}", instance, find_bounds(bound, dim, instance, None)[0], 0.0)
        return
    if ":" in name:
        function, module = load_function(name)
    elif name.lower() in _CLASSIC:
        function, module = getattr(functions, name.lower()), None
    else:
        raise ValueError(f"unknown function {name!r}: {checks.suggest(name, _CLASSIC)}, f1 to f20, or FILE.py:FUNCTION")
    bounds, _ = find_bounds(bound, None if bound and len(bound) > 1 else dim, function, module)
    minimum = getattr(function, "minimum", 0.0)
    yield _Case(name, function, bounds, minimum(len(bounds)) if callable(minimum) else minimum)


def _measure(case: _Case, method: str, tolerance: float, options: dict[str, Any]) -> dict[str, Any]:
    started = time.perf_counter()
    result = minimize(case.function, case.bounds, method=method, **options)
    seconds = time.perf_counter() - started
    errors = result.runs.fun - case.minimum
    with np.errstate(invalid="ignore", over="ignore"):
        spread = {"best": np.fmin.reduce(errors), "median": np.median(errors), "mean": errors.mean()}
        spread |= {"std": errors.std(ddof=min(len(errors) - 1, 1)), "worst": errors.max()}
    return {
        "function": case.name,
        "method": method,
        "dim": len(result.x),
        "runs": len(errors),
        "solved": int((errors <= tolerance).sum()),
        **spread,
        "nfev": round(result.runs.nfev.mean()),
        "seconds": seconds,
        "device": result.device,
        "minimum": case.minimum,
        "values": result.runs.fun,
    }
