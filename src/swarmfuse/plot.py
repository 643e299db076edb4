"""Pictures of searches and fits. Each function returns its Matplotlib object, for you to show, change or save."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from ._api.fit.drawing import DrawnFit, drawn_fit
from ._api.optimizer import Optimizer
from ._api.options import Options
from ._api.pareto.front import Front
from ._engine.display import entry_names
from ._engine.objective import as_number, quiet_arithmetic
from ._engine.result import Result
from ._problem import checks
from ._problem.bounds import parse_bounds
from ._problem.names import by_name, label
from ._problem.space import Floats, Space
from ._problem.starts import parse_starts

try:
    from matplotlib import animation, colors
except ImportError as error:
    raise ImportError("plots need Matplotlib: install it, or swarmfuse with its `plot` extra") from error

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure, SubFigure

__all__ = ["animate", "convergence", "fit", "front", "landscape", "maps"]

_SWARM: dict[str, Any] = {"s": 22, "color": "white", "edgecolors": "black", "linewidths": 0.6, "zorder": 2}
_BEST: dict[str, Any] = {"s": 170, "marker": "*", "color": "red", "edgecolors": "white", "zorder": 3}


def _new_figure(width: float = 6.4, height: float = 4.4) -> Figure:
    from matplotlib import pyplot  # which chooses a window system, so only when it is needed

    return pyplot.figure(figsize=(width, height), layout="constrained")


def convergence(
    results: Result | Mapping[str, Result], *, optimum: float | None = None, ax: Axes | None = None
) -> Axes:
    """The best value by evaluations: the median run, a band for the middle half, and a faint one for all.

    `results` is a result with a history, or several by label. With `optimum`, the distance to it is drawn.
    """
    labelled = {"": results} if isinstance(results, Result) else results
    if not isinstance(labelled, Mapping) or not labelled:
        raise TypeError(f"results must be a Result, or a dictionary of them by label, not {checks.quote(results)}")
    bands = {name: _quantiles(result, optimum) for name, result in labelled.items()}
    ax = ax or _new_figure().add_subplot()
    for name, (evals, (least, lower, median, upper, most)) in bands.items():
        (line,) = ax.step(evals, median, where="post", label=name)
        for edges, alpha in (((lower, upper), 0.3), ((least, most), 0.1)):
            ax.fill_between(evals, *edges, step="post", color=line.get_color(), alpha=alpha, linewidth=0)
    values = np.concatenate([quantiles[np.isfinite(quantiles)] for _, quantiles in bands.values()])
    if (values >= 0).all() and len(positive := values[values > 0]) and positive.max() > 100 * positive.min():
        ax.set_yscale("log")  # an exact 0 runs off the bottom
    ax.set(xlabel="evaluations per run", ylabel="best value" if optimum is None else "distance to the optimum")
    ax.grid(alpha=0.3)
    if any(bands):
        ax.legend()
    return ax


def _quantiles(result: Result, optimum: float | None) -> tuple[Floats, Floats]:
    """All runs at common counts of evaluations. A run that has ended keeps its last value."""
    if result.get("history") is None:
        raise ValueError("the result has no history: pass history=True to the search")
    histories = np.ravel(result.runs.history)
    first, last = max(history[0, 0] for history in histories), max(history[-1, 0] for history in histories)
    evals = np.union1d(np.linspace(first, last, 300), np.geomspace(max(first, 1), max(last, 1), 200).clip(first, last))
    values = np.array([rows[np.searchsorted(rows[:, 0], evals, "right") - 1, 1] for rows in histories])
    values = np.sort(values if optimum is None else np.abs(values - optimum), axis=0)
    return evals, values[np.rint(np.linspace(0, len(values) - 1, 5)).astype(int)]


def landscape(
    fun: Callable[..., Any],
    bounds: Any,
    args: Any = (),
    *,
    points: ArrayLike | None = None,
    result: Result | None = None,
    resolution: int = 120,
    ax: Axes | None = None,
) -> Axes:
    """A function of two variables, with `points` (as `Optimizer.ask` gives them) and a result's best.

    A dictionary of bounds labels the axes, and may hold further variables at a number.
    """
    space, axes = _plane(bounds)
    marks = [(_pairs("points", points, space, axes), _SWARM)] if points is not None else []
    marks += [(_pairs("the result's x", result.x, space, axes), _BEST)] if result is not None else []
    ticks = np.linspace(space.low[axes], space.high[axes], checks.whole("resolution", resolution, 2))
    coordinates = np.tile(space.low, (len(ticks), len(ticks), 1))
    coordinates[..., axes] = np.stack(np.meshgrid(*ticks.T), axis=-1)
    grid = space.decode(coordinates, "box")
    flat = by_name(fun, space.entries) if space.entries else fun
    values = _evaluate(flat, grid.reshape(-1, space.dim), args).reshape(grid.shape[:2])
    grid = grid[..., axes]
    if not len(finite := values[np.isfinite(values)]):
        raise ValueError("the function is NaN or infinite all over these bounds")
    # Colours by rank show a narrow valley and a high plateau equally well.
    levels = np.unique(np.quantile(finite, np.linspace(0, 1, 25)))
    levels = levels if len(levels) > 1 else levels + np.array([-0.5, 0.5]) * max(abs(levels[0]), 1)
    ax = ax or _new_figure(5.8, 4.6).add_subplot()
    shades = ax.contourf(grid[..., 0], grid[..., 1], values, levels, norm=colors.BoundaryNorm(levels, 256))
    ax.figure.colorbar(shades, ax=ax, format="%.3g")
    xscale, yscale = np.where(space.logarithmic[axes], "log", "linear").tolist()
    xlim, ylim = np.transpose(space.bounds())[axes]
    xlabel, ylabel = (label(space.entries, d) if space.entries else f"x[{d}]" for d in axes)
    ax.set(xlabel=xlabel, ylabel=ylabel, xscale=xscale, yscale=yscale, xlim=xlim, ylim=ylim)
    options = {entry.start + k: values for entry in space.entries for k, values in enumerate(entry.options)}
    for axis, d in zip((ax.xaxis, ax.yaxis), axes, strict=True):
        if d in options:
            axis.set_ticks(range(len(options[d])), list(map(str, options[d])))
    for pairs, style in marks:
        ax.scatter(*pairs.T, **style)
    return ax


def _plane(bounds: Any) -> tuple[Space, list[int]]:
    """The space, and the places of the two variables to draw."""
    space = parse_bounds(bounds)
    if space.family != "box" or space.permutations:
        raise ValueError(f"a landscape needs two ranges, not {bounds}")
    if space.is_open:
        raise ValueError(f"a landscape needs finite limits, which {space.describe(int(space.open.argmax()))} lacks")
    axes = [0, 1] if space.dim == 2 else np.flatnonzero(np.not_equal(*space.bounds())).tolist()
    if len(axes) != 2:
        remedy = "hold the others at a number" if space.entries else "fix the others in a lambda"
        raise ValueError(f"a landscape needs bounds for 2 variables, not {len(axes)}: {remedy}")
    return space, axes


def _rows(points: Any, space: Space) -> Any:
    """Points that are dictionaries, as rows of `x`."""
    is_named = isinstance(points, list) and points and isinstance(points[0], Mapping)
    return np.squeeze(parse_starts(points, space, None), 0) if is_named else points  # type: ignore[arg-type]


def _pairs(name: str, points: Any, space: Space, axes: list[int]) -> Floats:
    array = checks.floats(name, _rows(points, space))
    if array.size and array.shape[-1:] != (space.dim,):
        raise ValueError(
            f"{name} must have {space.dim} values per point, as the landscape has, not shape {array.shape}"
        )
    return array.reshape(-1, space.dim)[:, axes]


def _evaluate(fun: Callable[..., Any], points: Any, args: Any) -> Floats:
    with quiet_arithmetic():
        return np.array([as_number(fun(x.copy(), *(args if isinstance(args, tuple) else (args,)))) for x in points])


def animate(
    fun: Callable[..., Any],
    bounds: Any,
    args: Any = (),
    *,
    frames: int = 60,
    ax: Axes | None = None,
    **options: Unpack[Options],
) -> animation.FuncAnimation:
    """Minimise a function of two variables, with a frame for each step of the swarm. `method` is "pso" by default."""
    space, axes = _plane(bounds)
    flat = by_name(fun, space.entries) if space.entries else fun
    optimizer = Optimizer(bounds, **({"method": "pso"} | options))
    if optimizer.done:
        raise ValueError("the search in this checkpoint has ended: raise its budget, or name another file")
    steps = []
    for _ in range(checks.whole("frames", frames)):
        if optimizer.done:
            break
        points = _rows(optimizer.ask(), space)
        optimizer.tell(_evaluate(flat, points, args))
        steps.append((points, optimizer.result))
    ax = landscape(fun, bounds, args, points=steps[0][0], result=steps[0][1], ax=ax)
    swarm, best = ax.collections[-2:]

    def draw(step: tuple[Any, Result]) -> list[Any]:
        points, so_far = step
        swarm.set_offsets(points[:, axes])
        best.set_offsets([so_far.x[axes]])
        return [swarm, best, ax.set_title(f"{so_far.nfev:,} evaluations, best {so_far.fun:.4g}")]

    draw(steps[0])
    figure = ax.figure.figure
    figure.draw_without_rendering()
    figure.set_layout_engine("none")  # or the frames would shift with their titles
    return animation.FuncAnimation(figure, draw, steps, interval=120)


def fit(
    result: Result,
    model: Callable[..., Any],
    xdata: Any,
    ydata: Any,
    sigma: Any = None,
    *,
    index: int | tuple[int, ...] = (),
    level: float | None = 0.95,
    figure: Figure | SubFigure | None = None,
) -> Figure | SubFigure:
    """The data and the fitted curve, above the residuals. The arguments are `fit`'s; `index` chooses from a batch.

    The curve has its confidence band at `level`, unless that is None or the result was loaded from a file. Complex data
    are drawn as their real and imaginary parts, and an image beside its fit and its residuals.
    """
    drawn = drawn_fit(result, model, xdata, ydata, sigma, index, level)
    if drawn.x is None:
        return _images(drawn, figure or _new_figure(10, 3))
    figure = figure or _new_figure()
    above, below = figure.subplots(2, sharex=True, height_ratios=(3, 1))
    below.axhline(0, color="C3", linewidth=1)
    for place, (name, y, errors, fitted, line, band) in enumerate(drawn.series()):
        dots, stroke = (f"C{place}",) * 2 if name else ("C0", "C3")
        above.errorbar(drawn.x, y, errors, fmt="o", color=dots, markersize=3.5, elinewidth=0.7, label=name or "data")
        above.plot(drawn.line_x, line, color=stroke, label=None if name else "fit", zorder=3)
        if band is not None and level:
            label = None if place else f"{100 * level:g}% band"
            above.fill_between(drawn.line_x, *band, color=stroke, alpha=0.25, linewidth=0, label=label)
        below.plot(drawn.x, (y - fitted) / (1 if errors is None else errors), "o", color=dots, markersize=3)
    above.set(ylabel="y")
    above.legend(title=drawn.caption or None).get_title().set_parse_math(False)
    below.set(xlabel=drawn.x_label, ylabel="residual" if sigma is None else "residual / sigma")
    return figure


def _images(drawn: DrawnFit, figure: Figure | SubFigure) -> Figure | SubFigure:
    images = {"data": drawn.y, "fit": drawn.fitted, "residual": drawn.y - drawn.fitted}
    for ax, (title, image) in zip(figure.subplots(1, 3), images.items(), strict=True):
        is_complex = np.iscomplexobj(image)
        figure.colorbar(ax.imshow(np.abs(image) if is_complex else image, interpolation="nearest"), ax=ax, shrink=0.9)
        ax.set_title(f"abs({title})" if is_complex else title)
    return figure


def maps(
    result: Result, names: Sequence[str] | None = None, *, field: str = "x", figure: Figure | SubFigure | None = None
) -> Figure | SubFigure:
    """An image per parameter of a batch with two axes, or of another `field` such as "stderr" or "rss".

    Failed fits are grey, and the colours span all but the extreme 1% at each end.
    """
    shape = np.shape(result.success)
    if len(shape) != 2:
        raise ValueError(f"maps need a batch with two axes, from ydata of shape (rows, columns, n), not {shape}")
    fields = [name for name, v in result.items() if np.shape(v)[:2] == shape and v.ndim < 4 and v.dtype.kind in "fiub"]
    values = result[checks.choice("field", field, fields)]
    images = np.moveaxis(np.atleast_3d(values), -1, 0)
    if names is None:
        names = [field] if values.ndim == 2 else [f"{field}[{k}]" for k in range(len(images))]
        if values.ndim == 3 and result.get("params"):
            names = [name if field == "x" else f"{field} of {name}" for name in entry_names(result)]
    names = [names] if isinstance(names, str) else names
    if len(names) != len(images):
        raise ValueError(f"there are {len(names)} names for {len(images)} maps")
    down = math.ceil(len(images) / 3) if len(images) != 4 else 2
    across = math.ceil(len(images) / down)
    figure = figure or _new_figure(3.5 * across, 2.9 * down)
    for place, (name, image) in enumerate(zip(names, images, strict=True)):
        shown = np.ma.masked_invalid(np.where(result.success, image, np.nan))
        low, high = np.quantile(shown.compressed(), (0.01, 0.99)) if shown.count() else (0, 1)
        ax = figure.add_subplot(down, across, place + 1, title=name, facecolor="0.8")
        limits: dict[str, Any] = {"vmin": low, "vmax": high} if low < high else {}
        figure.colorbar(ax.imshow(shown, interpolation="nearest", **limits), ax=ax, shrink=0.9)
    return figure


def front(fronts: Result | Mapping[str, Result], names: Sequence[str] | None = None, *, ax: Axes | None = None) -> Axes:
    """A Pareto front, or several by label. `names` are the titles of the objectives.

    Two objectives are drawn in the plane, and three in space. More are drawn in parallel coordinates, where each point
    is a line that crosses a scale for each objective.
    """
    labelled = {"": fronts} if isinstance(fronts, Result) else fronts
    if not (isinstance(labelled, Mapping) and labelled and all(isinstance(f, Front) for f in labelled.values())):
        raise TypeError(f"fronts must be a result of pareto, or a dictionary of them, not {checks.quote(fronts)}")
    values = {title: np.where(np.isfinite(f.fun), f.fun, np.nan) for title, f in labelled.items()}
    if len(counts := {f.shape[1] for f in values.values()}) > 1:
        raise ValueError(f"the fronts have different numbers of objectives: {sorted(counts)}")
    count = counts.pop()
    names = [f"fun[{k}]" for k in range(count)] if names is None else list(names)
    if len(names) != count:
        raise ValueError(f"there are {len(names)} names for {count} objectives")
    ax = ax or _new_figure().add_subplot(projection="3d" if count == 3 else None)
    if count > 3 or (count == 3 and ax.name != "3d"):
        _parallel_coordinates(ax, values, names)
    else:
        for title, f in values.items():
            ax.scatter(*f.T, s=16, label=title)  # type: ignore[misc]
        ax.set(**dict(zip(("xlabel", "ylabel", "zlabel"), names, strict=False)))
        ax.grid(alpha=0.3)
    if any(values):
        ax.legend()
    return ax


def _parallel_coordinates(ax: Axes, values: Mapping[str, Floats], names: list[str]) -> None:
    everything = np.ma.masked_invalid(np.vstack(list(values.values())))
    low, high = (np.ma.filled(end, 0.0) for end in (everything.min(axis=0), everything.max(axis=0)))
    for number, (title, f) in enumerate(values.items()):
        lines = ax.plot(((f - low) / np.where(high > low, high - low, 1)).T, color=f"C{number}", alpha=0.4, linewidth=1)
        for line in lines[:1]:
            line.set_label(title)
    for k in range(len(names)):
        ax.axvline(k, color="0.3", linewidth=0.8)
        for height, value, side in ((-0.01, low[k], "top"), (1.01, high[k], "bottom")):
            ax.text(k, height, f"{value:.3g}", ha="center", va=side, backgroundcolor="white", fontsize="small")
    ax.set(xticks=range(len(names)), xticklabels=names, yticks=[], ylim=(-0.1, 1.1))
