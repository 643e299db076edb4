"""`swarmfuse pareto`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from ..._api.pareto import api
from ..._api.pareto.front import Front, columns
from .. import flags, problems
from ..csv_output import write_csv
from ..output import check_destination, check_picture, print_json, print_table

_FIELDS = ("x", "fun", "violation", "success", "converged", "status", "message", "nfev", "nit", "seed", "device")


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
    runs: flags.Runs = 1,
    max_iters: flags.MaxIters = None,
    max_evals: flags.MaxEvals = None,
    max_time: flags.MaxTime = None,
    timeout: flags.Timeout = None,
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
    """Find the trade-offs between the values that a Python function returns, all of which are minimised.

    Example: swarmfuse pareto beam.py:cost_and_sag --bound width=1:5 --bound height=1:9 --output front.csv
    """
    given, source = dict(locals()), Path(objective.rpartition(":")[0])
    check_destination("--output", output, source, checkpoint)
    check_destination("--plot", plot, source, checkpoint, output)
    if plot:
        check_picture(plot)
    searched = problems.search(partial(api.pareto, points=points), given)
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
