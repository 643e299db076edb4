"""What `swarmfuse fit` prints, writes and draws."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from ... import Result
from ..csv_output import write_csv
from ..output import note, print_table
from .curves import Curve

Fit = dict[str, Any]

_FIELDS = ("x", "stderr", "at_bound", "cov", "rss", "fun", "dof", "success", "converged", "status", "message", "nfev")
_MOST_PANELS = 12
_MOST_REMARKS = 10


def describe(result: Result, curves: list[Curve], names: list[str], intervals: Any = None) -> list[Fit]:
    """An item of the JSON list `fits` for each curve. A failed fit has no parameters."""
    columns = {name: np.asarray(result[name] if len(curves) > 1 else [result[name]]).tolist() for name in _FIELDS}
    fits = []
    for place, curve in enumerate(curves):
        row = {name: column[place] for name, column in columns.items()}
        x, stderr, at_bound = row.pop("x"), row.pop("stderr"), row.pop("at_bound")
        fits.append(
            {
                "group": curve.group[0] if len(curve.group) == 1 else list(curve.group) or None,
                "y": curve.column,
                "params": dict(zip(names, x if row["success"] else [math.nan] * len(names), strict=True)),
                "stderr": dict(zip(names, stderr, strict=True)),
                "at_bound": [name for name, flag in zip(names, at_bound, strict=True) if flag and row["success"]],
                "points": int((~np.isnan(curve.y)).sum()),
                **row,
            }
        )
        if intervals is not None:
            fits[-1]["interval"] = dict(zip(names, intervals.reshape(len(curves), -1, 2)[place].tolist(), strict=True))
    return fits


def _columns(fit: Fit, name: str) -> dict[str, float]:
    """What is known of one parameter."""
    ends = zip(("low", "high"), fit["interval"][name], strict=True) if "interval" in fit else ()
    return {"value": fit["params"][name], "stderr": fit["stderr"][name], **dict(ends)}


def _wide(fits: list[Fit], curves: list[Curve], groups: list[str]) -> tuple[list[str], list[list[Any]]]:
    """A row per fit."""
    names = list(fits[0]["params"])
    titles = (name if kind == "value" else f"{name}_{kind}" for name in names for kind in _columns(fits[0], name))
    header = [*groups, "y", *titles, "rss", "points"]
    rows = []
    for fit, curve in zip(fits, curves, strict=True):
        values = (value for name in names for value in _columns(fit, name).values())
        status = fit["status"] if fit["success"] else "failed"
        rows.append([*curve.group, curve.column, *values, fit["rss"], fit["points"], status, " ".join(fit["at_bound"])])
    return [*header, "status", "at_bound"], rows


def show(fits: list[Fit], curves: list[Curve], groups: list[str]) -> None:
    """A line per parameter for one fit, and a line per fit for several."""
    if len(fits) > 1:
        print_table(*_wide(fits, curves, groups))
        return
    (fit,) = fits
    rows = [(name, *_columns(fit, name).values()) for name in fit["params"]]
    print_table(("parameter", *_columns(fit, next(iter(fit["params"])))), rows, digits=8)
    print(f"\n{curves[0].title}: rss = {fit['rss']:.8g} from {fit['points']} points. {fit['message']}")


def write(path: Path, fits: list[Fit], curves: list[Curve], groups: list[str]) -> None:
    """A CSV file with a row per fit."""
    write_csv(path, *_wide(fits, curves, groups))


def remark(fits: list[Fit], curves: list[Curve]) -> None:
    """Point out the fits that failed, and those that should not be trusted as they stand."""
    errors, warnings = [], []
    for fit, curve in zip(fits, curves, strict=True):
        if not fit["success"]:
            errors.append(f"error: {curve.title!r} was not fitted. {fit['message']}")
        elif fit["at_bound"]:
            warnings.append(
                f"warning: {curve.title!r} has {', '.join(fit['at_bound'])} at a bound, which may be too tight"
            )
        elif loose := [name for name, error in fit["stderr"].items() if error == math.inf]:
            warnings.append(f"warning: the points of {curve.title!r} give no standard error for {', '.join(loose)}")
    for lines in (warnings, errors):
        for line in lines[:_MOST_REMARKS]:
            note(line)
        if len(lines) > _MOST_REMARKS:
            note(f"... and {len(lines) - _MOST_REMARKS:,} more")


def draw(path: Path, fits: list[Fit], curves: list[Curve], model: Callable[..., Any], x_title: str) -> None:
    """A panel with residuals for each of the first fits."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    from ... import plot

    good = [(fit, curve) for fit, curve in zip(fits, curves, strict=True) if fit["success"]]
    if len(good) > _MOST_PANELS:
        note(f"note: {path} shows the first {_MOST_PANELS} of {len(good):,} fits")
    if not (good := good[:_MOST_PANELS]):
        return
    across = math.ceil(math.sqrt(len(good)))
    down = math.ceil(len(good) / across)
    with rc_context({"text.parse_math": False}):  # a $ in a column's name is only a $
        figure = Figure(figsize=(2 + 4 * across, 1 + 3.2 * down), layout="constrained")
        for (fit, curve), panel in zip(good, figure.subfigures(down, across, squeeze=False).flat, strict=False):
            found = Result(x=np.array(list(fit["params"].values())))
            plot.fit(found, model, curve.xdata, curve.y, curve.sigma, figure=panel)
            panel.axes[0].set(ylabel=curve.column, title=", ".join(curve.group))
            panel.axes[1].set(xlabel=x_title)
        figure.savefig(path, dpi=110)
