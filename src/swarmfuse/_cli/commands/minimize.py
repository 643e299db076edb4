"""`swarmfuse minimize`."""

from collections.abc import Iterator
from functools import partial
from typing import Annotated, Any

import numpy as np
import typer

from ..._api import minimize as _api
from .. import flags, problems
from ..output import print_json, print_table

_FIELDS = ("x", "fun", "success", "converged", "status", "message", "violation", "nfev", "nit", "seed", "device")


@flags.with_search_options()
def minimize(
    objective: flags.Objective,
    bound: flags.Bounds = None,
    dim: flags.Dim = None,
    maximize: Annotated[bool, typer.Option("--maximize", help="Find the maximum.")] = False,
    constraint: flags.Constraints = None,
    equal: flags.Equalities = None,
    x0: flags.Starts = None,
    json: flags.Json = False,
    **options: Any,
) -> None:
    """Find the global minimum of a Python function.

    Example: swarmfuse minimize problem.py:objective --bound -5:5 --dim 10
    """
    call = partial(_api.maximize if maximize else _api.minimize, **options)
    searched = problems.search(call, objective, bound, dim, constraint, equal, x0)
    _show(searched, json)
    searched.exit_unless_successful()


def _rows(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    """A row for each number of an array of floats. One of whole numbers, such as a permutation, stays together."""
    if not isinstance(value, np.ndarray):
        yield name, value
    elif value.dtype.kind == "i":
        yield name, value.tolist()
    else:
        yield from ((f"{name}{list(index)}", number) for index, number in np.ndenumerate(value))


def _show(searched: problems.Searched, json: bool) -> None:
    result, labels, seconds = searched
    names = labels or [f"x[{k}]" for k in range(len(result.x))]
    params = result.get("params") or dict(zip(names, result.x, strict=True))
    if json:
        document: dict[str, Any] = {name: result[name] for name in (*_FIELDS, "compiled")}
        runs = {name: result.runs[name] for name in ("fun", "nfev")}
        print_json(document | {"names": list(params), "params": params, "seconds": seconds, "runs": runs})
        return
    print_table(("variable", "value"), (row for item in params.items() for row in _rows(*item)), digits=10)
    print(f"\nfun = {result.fun:.10g}" + (f", violation = {result.violation:.3g}" if result.violation else ""))
    searched.print_summary()
