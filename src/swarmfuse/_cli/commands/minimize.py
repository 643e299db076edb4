"""`swarmfuse minimize`."""

import sys
import time
from collections.abc import Iterator
from contextlib import redirect_stdout
from typing import Annotated, Any

import numpy as np
import typer

from ... import Equal, Result
from ..._api import minimize as _api
from .. import flags
from ..loading import load_function
from ..output import note, print_json, print_table

_FIELDS = ("x", "fun", "success", "converged", "status", "message", "violation", "nfev", "nit", "seed", "device")


def minimize(
    objective: Annotated[
        str, typer.Argument(metavar="FILE.py:FUNCTION", help="A function of the named variables, or of one array.")
    ],
    bound: flags.Bounds = None,
    dim: flags.Dim = None,
    maximize: Annotated[bool, typer.Option("--maximize", help="Find the maximum.")] = False,
    constraint: Annotated[
        list[str] | None, typer.Option(metavar="FILE.py:FUNCTION", help="Require FUNCTION(x) <= 0.")
    ] = None,
    equal: Annotated[
        list[str] | None, typer.Option(metavar="FILE.py:FUNCTION", help="Require FUNCTION(x) == 0.")
    ] = None,
    x0: flags.Starts = None,
    method: flags.Method = "auto",
    runs: flags.Runs = 1,
    max_iters: flags.MaxIters = None,
    max_evals: flags.MaxEvals = None,
    max_time: flags.MaxTime = None,
    timeout: flags.Timeout = None,
    target: flags.Target = None,
    stall: flags.Stall = None,
    seed: flags.Seed = None,
    polish: flags.Polish = None,
    device: flags.Device = "auto",
    dtype: flags.Dtype = "float64",
    fast_math: flags.FastMath = False,
    evaluate: flags.Evaluate = "auto",
    driver: flags.Driver = "auto",
    rng: flags.Rng = None,
    workers: flags.Workers = None,
    checkpoint: flags.Checkpoint = None,
    trust_checkpoint: flags.TrustCheckpoint = False,
    chunk_size: flags.ChunkSize = None,
    progress: flags.Progress = True,
    json: flags.Json = False,
) -> None:
    """Find the global minimum of a Python function.

    Example: swarmfuse minimize problem.py:objective --bound -5:5 --dim 10
    """
    options = flags.search_options(locals())
    with redirect_stdout(sys.stderr):  # what the user's code prints is no part of the result
        function, module = load_function(objective)
        bounds, names = flags.find_bounds(bound, dim, function, module)
        starts = flags.parse_starts(x0)
        options["x0"] = [_in_order(start, names) for start in starts] if starts and names else starts
        options["constraints"] = [
            *(load_function(name)[0] for name in constraint or ()),
            *(Equal(load_function(name)[0]) for name in equal or ()),
        ]
        started = time.perf_counter()
        try:
            result = (_api.maximize if maximize else _api.minimize)(function, bounds, **options)
        except KeyboardInterrupt as interrupt:
            if getattr(interrupt, "result", None) is None:  # the search had not begun
                raise
            result = vars(interrupt)["result"]
    _show(result, names, time.perf_counter() - started, json)
    if result.status == "interrupted":
        raise typer.Exit(130)
    if not result.success:
        note(f"error: {result.message}")
        raise typer.Exit(1)


def _in_order(start: Any, names: list[str]) -> Any:
    """A start for a function of one array."""
    if not isinstance(start, dict):
        return start
    if set(start) != set(names):
        raise ValueError(f"--x0 names {', '.join(start)}, but must name each of {', '.join(names)}")
    return [start[name] for name in names]


def _rows(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    """A row for each number of an array of floats. One of whole numbers, such as a permutation, stays together."""
    if not isinstance(value, np.ndarray):
        yield name, value
    elif value.dtype.kind == "i":
        yield name, value.tolist()
    else:
        yield from ((f"{name}{list(index)}", number) for index, number in np.ndenumerate(value))


def _show(result: Result, labels: list[str] | None, seconds: float, json: bool) -> None:
    names = labels or [f"x[{k}]" for k in range(len(result.x))]
    params = result.get("params") or dict(zip(names, result.x, strict=True))
    if json:
        document: dict[str, Any] = {name: result[name] for name in (*_FIELDS, "compiled")}
        runs = {name: result.runs[name] for name in ("fun", "nfev")}
        print_json(document | {"names": list(params), "params": params, "seconds": seconds, "runs": runs})
        return
    print_table(("variable", "value"), (row for item in params.items() for row in _rows(*item)), digits=10)
    print(f"\nfun = {result.fun:.10g}" + (f", violation = {result.violation:.3g}" if result.violation else ""))
    how = "compiled" if result.compiled else "in Python"
    print(f"{result.message} {result.nfev:,} evaluations in {seconds:.2f} s on {result.device}, {how}.")
    print(f"Repeat it with --seed {result.seed}")
