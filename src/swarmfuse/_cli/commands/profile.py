"""`swarmfuse profile`."""

import sys
from contextlib import redirect_stdout
from typing import Annotated, Any

import typer

from ..._api.minimize import minimize
from .. import flags
from ..loading import load_function
from ..output import print_json, print_table
from ..variables import find_bounds

_PHASES = {
    "search": "whole steps",
    "move": "propose and evaluate",
    "keep": "accept",
    "review": "keep the incumbent, and update",
    "meet": "synchronise the swarms",
    "ready": "start, or follow a synchronisation",
}
_RESOURCES = ("groups", "threads", "local_bytes", "registers", "spill_bytes", "occupancy")


def _phases(kernel: str) -> str:
    return _PHASES.get(kernel, "work that the whole device shares")


@flags.with_search_options(
    only=("method", "runs", "max_iters", "seed", "device", "dtype", "fast_math", "rng"), max_iters=200, seed=0
)
def profile(
    objective: Annotated[str, typer.Argument(metavar="FILE.py:FUNCTION", help="A function of one array, x.")],
    bound: flags.Bounds = None,
    dim: flags.Dim = None,
    json: flags.Json = False,
    **options: Any,
) -> None:
    """Time a search's kernels: fused, then staged, which shows each phase by itself.

    Example: swarmfuse profile problem.py:objective --bound -5:5 --dim 10 --method pso
    """
    options |= {"evaluate": "compiled", "progress": False}
    profiles: dict[str, Any] = {}
    with redirect_stdout(sys.stderr):
        function, module = load_function(objective)
        bounds = find_bounds(bound, dim, function, module)[0]
        for driver in ("fused", "staged"):
            result = minimize(function, bounds, **options, driver=driver, profile=True)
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
            (
                name,
                _phases(name),
                k.launches,
                per * k.seconds,
                100 * k.seconds / total,
                *map(k.get, shown),
            )
            for name, k in kernels.items()
        ]
        print_table(("kernel", "phases", "launches", "us per iteration", "%", *shown), rows, digits=4)
