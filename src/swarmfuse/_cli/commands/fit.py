"""`swarmfuse fit`."""

import re
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer
from typer import Option

from ..._api import fit as _fit
from ..._api.fit import FitResult
from ..._api.fit.intervals.api import METHODS, checked_level
from ..._api.fit.parameters import signature_of
from ..._problem import checks
from ..._tables.tables import read_table
from .. import flags
from ..formula import parse_formula
from ..loading import load_function
from ..output import check_destination, check_picture, note, print_json
from ..variables import parse_bounds, parse_starts
from . import fit_report
from .curves import Curve, as_arguments, check_counts, in_batches, split_curves

_REFERENCE = re.compile(r".*\.py(:\w*)?|[\w.]+:\w+")


@flags.with_search_options(without=("asynchronous",), seed=0)
def fit(
    data: Annotated[Path, typer.Argument(metavar="FILE", help="A table: delimited text or .xlsx.")],
    model: Annotated[
        str, Option(metavar="TEXT", help='A formula such as "a*exp(-k*t)+c", or FILE.py:FUNCTION for f(x, *params).')
    ],
    x: Annotated[list[str], Option("--x", metavar="COLUMN", help="By name or number. Repeat for several variables.")],
    y: Annotated[list[str], Option("--y", metavar="COLUMN", help="The data to fit; repeat for a fit of each.")],
    bound: flags.Bounds = None,
    group: Annotated[list[str] | None, Option(metavar="COLUMN", help="Fit each value's rows separately.")] = None,
    sigma: Annotated[list[str] | None, Option(metavar="COLUMN", help="Errors of y: one, or one per --y.")] = None,
    absolute_sigma: Annotated[bool, Option("--absolute-sigma", help="Take the errors at face value.")] = False,
    loss: Annotated[str, Option(metavar="NAME", help="linear, soft_l1, huber, cauchy, arctan or poisson.")] = "linear",
    f_scale: Annotated[float, Option(help="The residual beyond which a robust loss discounts a point.")] = 1.0,
    shared: Annotated[list[str] | None, Option(metavar="NAME", help="A parameter that all curves share.")] = None,
    interval: Annotated[str | None, Option(metavar="KIND", help="Intervals: profile, bootstrap or linear.")] = None,
    level: Annotated[float, Option(help="The confidence level of the intervals.")] = 0.95,
    json: flags.Json = False,
    csv: flags.Csv = None,
    plot: Annotated[Path | None, Option(metavar="FILE", help="Draw the fits: .png, .svg or .pdf.")] = None,
    rows: Annotated[str | None, Option(metavar="FIRST:LAST", help="The rows to fit, as the file numbers them.")] = None,
    sheet: Annotated[str | None, Option(metavar="NAME", help="A workbook's sheet, by name or number from 1.")] = None,
    decimal: Annotated[str | None, Option(metavar="MARK", help="The decimal mark: . or ,")] = None,
    delimiter: Annotated[str | None, Option(metavar="MARK", help="A character, tab or space.")] = None,
    encoding: Annotated[str | None, Option(metavar="NAME", help="The text's encoding, such as cp1252.")] = None,
    x0: flags.Starts = None,
    **options: Any,
) -> None:
    """Fit a model to the columns of a table, from bounds or from a start.

    Example: swarmfuse fit data.csv --model "a*exp(-k*t)+c" --x t --y signal --bound a=0:10 --bound k=0:5 --bound c=-1:1
    """
    options.update(absolute_sigma=absolute_sigma, loss=loss, f_scale=f_scale)
    group, sigma, checkpoint = group or [], sigma or [], options["checkpoint"]
    if len(sigma) not in (0, 1, len(y)):
        raise ValueError(f"there are {len(sigma)} --sigma columns for {len(y)} --y columns: give one, or one for each")
    if interval is not None:
        checks.choice("--interval", interval, METHODS)
    checked_level(level, "--level")
    starts = parse_starts(x0)
    source = Path(model.rpartition(":")[0]) if _REFERENCE.fullmatch(model) else None
    check_destination("--csv", csv, data, source, checkpoint)
    check_destination("--plot", plot, data, source, checkpoint, csv)
    if plot:
        check_picture(plot)
    with redirect_stdout(sys.stderr):  # what the user's code prints is no part of the result
        bound = _with_open_bounds(bound or [], starts)
        function, bounds = _from_file(model, bound) if source else _from_formula(model, x, bound)
        options |= _by_name(function, list(bounds), starts, shared)
        table = read_table(
            data,
            [*x, *y, *sigma],
            group,
            rows=rows,
            sheet=sheet,
            decimal=decimal,
            delimiter=delimiter,
            encoding=encoding,
        )
        for remark in table.notes:
            note(f"note: {remark}")
        if loss == "poisson":
            check_counts(table, y)
        curves = split_curves(table, x, y, sigma, group)
        # Shared parameters need one batch, and so does a checkpoint that was saved from one.
        is_whole = shared or (checkpoint and checkpoint.exists())
        described: dict[int, fit_report.Fit] = {}
        for places in [list(range(len(curves)))] if is_whole else in_batches(curves):
            batch = [curves[place] for place in places]
            own = options if len(batch) == len(curves) else _share_of(options, batch, curves)
            result = _fit.fit(function, bounds=list(bounds.values()), **own, **as_arguments(batch))
            ends = _intervals(result, level, interval) if interval else None
            described.update(zip(places, fit_report.describe(result, batch, list(bounds), ends), strict=True))

    groups = [table.titles[name] for name in group]
    fits = [described[place] for place in range(len(curves))]
    if json:
        facts = {name: result[name] for name in ("seed", "device", "compiled")} | {"shared": shared or []}
        facts |= {"interval": interval, "level": level} if interval else {}
        print_json({"model": model, "loss": loss, "parameters": list(bounds), **facts, "fits": fits})
    else:
        fit_report.show(fits, curves, groups)
    if csv:
        fit_report.write(csv, fits, curves, groups)
    if plot:
        with redirect_stdout(sys.stderr):
            fit_report.draw(plot, fits, curves, function, table.titles[x[0]] if len(x) == 1 else "point")
    fit_report.remark(fits, curves)
    if not all(found["success"] for found in fits):
        raise typer.Exit(1)


def _share_of(options: dict[str, Any], batch: list[Curve], curves: list[Curve]) -> dict[str, Any]:
    """One of several batches has its part of the time, and a checkpoint of its own."""
    lengths = [len(curve.y) for curve in batch]
    share = sum(lengths) / sum(len(curve.y) for curve in curves)
    own = {name: options[name] * share for name in ("max_time", "timeout") if options.get(name)}
    if options.get("checkpoint"):
        own["checkpoint"] = f"{options['checkpoint']}.{max(lengths)}-{len(lengths)}"
    return options | own


def _with_open_bounds(bound: list[str], starts: list[Any] | None) -> list[str]:
    """A parameter that only `--x0` mentions has no limits."""
    if not starts:
        return bound
    if not isinstance(starts[0], dict):
        return bound or [":"] * len(starts[0])
    if not all("=" in entry for entry in bound):
        return bound
    known = parse_bounds(bound)
    return bound + [f"{name}=:" for name in starts[0] if name not in known]


def _by_name(function: Any, names: list[str], starts: list[Any] | None, shared: list[str] | None) -> dict[str, Any]:
    """The options `x0` and `shared`, under the names that `fit` gives the parameters."""
    inner = dict(zip(names, signature_of(function).names(len(names)), strict=False))

    def renamed(flag: str, name: str) -> str:
        return inner[checks.choice(f"parameter in {flag}", name, inner)]

    if starts and isinstance(starts[0], dict):
        starts = [{renamed("--x0", name): value for name, value in start.items()} for start in starts]
    return {"x0": starts, "shared": [renamed("--shared", name) for name in shared or ()]}


def _intervals(result: FitResult, level: float, method: Any) -> Any:
    return result.interval(level, method) if np.any(result.success) else np.full((*result.x.shape, 2), np.nan)


def _from_formula(text: str, variables: list[str], bound: list[str]) -> tuple[Callable[..., Any], dict[str, Any]]:
    if unnamed := [entry for entry in bound if "=" not in entry]:
        if unnamed[0] == ":":
            raise ValueError("a formula needs its parameters' names, as in --x0 a=1,k=2 or --bound a=0:10")
        raise ValueError(f"--bound {unnamed[0]} needs its parameter's name, as in --bound a={unnamed[0]}")
    bounds = parse_bounds(bound)
    return parse_formula(text, variables, list(bounds)), bounds


def _from_file(reference: str, bound: list[str]) -> tuple[Callable[..., Any], dict[str, Any]]:
    """The function, and its bounds in the order of its parameters. Bounds without names are in that order already."""
    function, _ = load_function(reference)
    bounds = parse_bounds(bound)
    signature = signature_of(function)
    if signature.rest is not None:
        return function, bounds
    needed = sum(name in signature.required for name in signature.positional)
    names = signature.positional[: max(needed, len(bounds))]
    if not any("=" in entry for entry in bound) and len(bounds) == len(names):
        return function, dict(zip(names, bounds.values(), strict=True))
    if set(bounds) != set(names):
        given = ", ".join(bounds) if all("=" in entry for entry in bound) else f"{len(bounds)} ranges"
        raise ValueError(f"{reference} needs a --bound for each of {', '.join(names)}, but got {given or 'none'}")
    return function, {name: bounds[name] for name in names}
