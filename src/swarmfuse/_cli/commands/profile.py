"""`swarmfuse profile`."""

import sys
from contextlib import redirect_stdout
from typing import Annotated, Any

import typer

from ..._api.minimize import minimize
from .. import flags
from ..loading import load_function
from ..output import print_json, print_table

_PHASES = {
    "search": "whole steps",
    "move": "propose and evaluate",
    "keep": "accept",
    "review": "record and update",
    "meet": "swarms meet",
    "ready": "start, or follow a meeting",
}
_RESOURCES = ("groups", "threads", "local_bytes", "registers", "spill_bytes", "occupancy")


def profile(
    objective: Annotated[str, typer.Argument(metavar="FILE.py:FUNCTION", help="A function of one array, x.")],
    bound: flags.Bounds = None,
    dim: flags.Dim = None,
    method: flags.Method = "auto",
    runs: flags.Runs = 1,
    max_iters: flags.MaxIters = 200,
    seed: flags.Seed = 0,
    device: flags.Device = "auto",
    dtype: flags.Dtype = "float64",
    fast_math: flags.FastMath = False,
    rng: flags.Rng = None,
    json: flags.Json = False,
) -> None:
    """Time a search's kernels: fused, then staged, which shows each phase by itself.

    Example: swarmfuse profile problem.py:objective --bound -5:5 --dim 10 --method pso
    """
    options = flags.search_options(locals()) | {"evaluate": "compiled", "progress": False}
    profiles: dict[str, Any] = {}
    with redirect_stdout(sys.stderr):
        function, module = load_function(objective)
        bounds = flags.find_bounds(bound, dim, function, module)[0]
        for driver in ("fused", "staged"):
            result = minimize(function, bounds, **options, driver=driver, profile=True)  # type: ignore[arg-type]
            profiles[driver] = result["profile"] | {"iterations": result.nit + 1, "device": result.device}
            options["device"] = result.device
    if json:
        print_json(profiles)
        return
    for driver, found in profiles.items():
        lanes = f"teams of {found['team']}" if found["device"] != "cpu" else f"{found['width']} SIMD lanes"
        print(f"\n{driver} on {found['device']}: {lanes}, own state in {found['state']}")
        kernels = found["kernels"]
        total, per = sum(kernel.seconds for kernel in kernels.values()), 1e6 / found["iterations"]
        shown = [name for name in _RESOURCES if all(name in kernel for kernel in kernels.values())]
        rows = [
            (name, _PHASES[name], k.launches, per * k.seconds, 100 * k.seconds / total, *map(k.get, shown))
            for name, k in kernels.items()
        ]
        print_table(("kernel", "phases", "launches", "us per iteration", "%", *shown), rows, digits=4)
