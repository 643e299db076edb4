"""`swarmfuse pareto`."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from ..._api.pareto import api
from ..._api.pareto.front import Front, columns
from .. import flags, problems
from ..csv_output import write_csv
from ..output import check_destination, check_picture, print_json, print_table

_FIELDS = ("x", "fun", "violation", "success", "converged", "status", "message", "nfev", "nit", "seed", "device")


@flags.with_search_options(without=("method", "target"))
def pareto(
    objective: flags.Objective,
    bound: flags.Bounds = None,
    dim: flags.Dim = None,
    points: Annotated[int, typer.Option(help="The most points in the front.")] = 100,
    output: Annotated[Path | None, typer.Option(metavar="FILE.csv", help="Write a row for each point.")] = None,
    plot: Annotated[Path | None, typer.Option(metavar="FILE.png", help="Draw the front.")] = None,
    constraint: flags.Constraints = None,
    equal: flags.Equalities = None,
    x0: flags.Starts = None,
    method: Annotated[str, typer.Option(help="auto, nsga2, nsga3 or mopso.")] = "auto",
    json: flags.Json = False,
    **options: Any,
) -> None:
    """Find the trade-offs between the values that a Python function returns, all of which are minimised.

    Example: swarmfuse pareto beam.py:cost_and_sag --bound width=1:5 --bound height=1:9 --output front.csv
    """
    source, checkpoint = Path(objective.rpartition(":")[0]), options["checkpoint"]
    check_destination("--output", output, source, checkpoint)
    check_destination("--plot", plot, source, checkpoint, output)
    if plot:
        check_picture(plot)
    call = partial(api.pareto, points=points, method=method, **options)
    searched = problems.search(call, objective, bound, dim, constraint, equal, x0)
    front = searched.result
    titles, values = (list(part) for part in zip(*columns(front), strict=True))
    titles[: len(searched.names or ())] = searched.names or ()
    rows = list(zip(*values, strict=True))
    if json:
        document = {name: front[name] for name in (*_FIELDS, "compiled")}
        print_json(document | {"names": titles[: front.x.shape[1]], "seconds": searched.seconds})
    else:
        shown = slice(-1 if front.success else None)  # the violation says nothing where it is 0
        print_table(titles[shown], (row[shown] for row in rows))
        print()
        searched.print_summary()
    if output:
        write_csv(output, titles, rows)
    if plot:
        _draw(plot, front)
    searched.exit_unless_successful()


def _draw(path: Path, front: Front) -> None:
    from matplotlib.figure import Figure

    from ... import plot

    figure = Figure(figsize=(6.4, 4.4), layout="constrained")
    plot.front(front, ax=figure.add_subplot(projection="3d" if front.objectives == 3 else None))
    figure.savefig(path, dpi=110)
