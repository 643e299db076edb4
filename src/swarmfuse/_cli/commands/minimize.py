"""`swarmfuse minimize`."""

import sys
import time
from contextlib import redirect_stdout
from typing import Annotated, Any

import typer

from ... import Equal, Result
from ..._api import minimize as _api
from .. import flags
from ..loading import load_function
from ..output import note, print_json, print_table

_FIELDS = ("x", "fun", "success", "converged", "status", "message", "violation", "nfev", "nit", "seed", "device")


def minimize(
    objective: Annotated[str, typer.Argument(metavar="FILE.py:FUNCTION", help="A function of one array, x.")],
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
        options["x0"] = flags.parse_starts(x0)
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
    _show(result, names or [f"x[{k}]" for k in range(len(result.x))], time.perf_counter() - started, json)
    if result.status == "interrupted":
        raise typer.Exit(130)
    if not result.success:
        note(f"error: {result.message}")
        raise typer.Exit(1)


def _show(result: Result, names: list[str], seconds: float, json: bool) -> None:
    if json:
        document: dict[str, Any] = {name: result[name] for name in (*_FIELDS, "compiled")}
        runs = {name: result.runs[name] for name in ("fun", "nfev")}
        print_json(document | {"names": names, "seconds": seconds, "runs": runs})
        return
    print_table(("variable", "value"), zip(names, result.x, strict=True), digits=10)
    print(f"\nfun = {result.fun:.10g}" + (f", violation = {result.violation:.3g}" if result.violation else ""))
    how = "compiled" if result.compiled else "in Python"
    print(f"{result.message} {result.nfev:,} evaluations in {seconds:.2f} s on {result.device}, {how}.")
    print(f"Repeat it with --seed {result.seed}")
