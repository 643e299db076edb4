"""A fit as a text for people to read."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from ..._engine.display import entry_names, number
from ..._engine.result import Result
from ..._problem import checks

_PERCENTILES = (5, 50, 95)
_MOST_CORRELATIONS = 20


def report(result: Result, min_correlation: float) -> str:
    """The sections that apply, with an empty line between them."""
    least = checks.number("min_correlation", min_correlation, 0, 1)
    sections = _batch(result, least) if np.ndim(result.success) else _single(result, least)
    return "\n\n".join(filter(None, sections))


def _single(result: Result, least: float) -> Iterator[str]:
    if not result.success:
        yield f"The fit failed. {result.message}"
        return
    yield result.message
    yield _table([(name, str(value) if isinstance(value, int) else number(value)) for name, value in _goodness(result)])
    rows = [("parameter", "value", "stderr", "relative", "")]
    for name, value, error, at_bound in zip(entry_names(result), result.x, result.stderr, result.at_bound, strict=True):
        known = 0 < error < np.inf
        chosen = (result.get("params") or {}).get(name)
        remarks = {
            "held": error == 0 and result.fun > 0,
            "discrete": np.isnan(error),
            "not determined": error == np.inf,
            "at a bound": at_bound and not isinstance(chosen, str),
        }
        rows.append(
            (
                name,
                chosen if isinstance(chosen, str) else number(value, error),
                f"{error:.4g}" if error > 0 else "",
                f"{100 * error / abs(value):.3g}%" if known and value else "",
                ", ".join(remark for remark, applies in remarks.items() if applies),
            )
        )
    yield _table(rows)
    yield _correlations("correlation", entry_names(result), result.correlation, least)


def _batch(result: Result, least: float) -> Iterator[str]:
    good = result.success
    failures = Counter(result.message[~good].tolist())
    lines = [f"{good.sum():,} of {good.size:,} fits succeeded, and {result.converged.sum():,} converged."]
    yield "\n".join(lines + [f"{count:,} did not: {message}" for message, count in failures.most_common()])
    if not good.any():
        return
    header = ("5%", "median", "95%")
    if "shared" in result:
        names = ", ".join(name for name, shared in zip(entry_names(result), result.shared, strict=True) if shared)
        yield f"They are one fit, in which all curves share {names}."
        whole = ((name, values[good][0].item()) for name, values in _goodness(result))
        yield _table([(name, str(value) if isinstance(value, int) else number(value)) for name, value in whole])
    else:
        yield _table([("", *header), *((name, *_spread(values[good])) for name, values in _goodness(result))])
    rows: list[Sequence[str]] = [("parameter", *header, "median stderr", "at a bound", "not determined")]
    columns = (result[field][good].T for field in ("x", "stderr", "at_bound"))
    for name, values, errors, at_bound in zip(entry_names(result), *columns, strict=True):
        error = _percentiles(errors)[1]
        counts = (f"{count:,}" for count in (at_bound.sum(), np.isinf(errors).sum()))
        rows.append((name, *_spread(values, error), f"{error:.4g}", *counts))
    yield _table(rows)
    medians = np.apply_along_axis(lambda values: _percentiles(values)[1], 0, result.correlation[good])
    yield _correlations("median correlation", entry_names(result), medians, least)


def of_whole_fit(result: Result, field: str) -> Any:
    """`fun` or `rss`. Curves that share parameters are one fit, so each of them gets their sum."""
    if "shared" not in result:
        return result[field]
    return np.where(result.success, result[field][result.success].sum(), np.nan)


def _goodness(result: Result) -> list[tuple[str, Any]]:
    """A result that an earlier version saved has only some of these."""
    recent = "varied" in result
    rows = [("points", result.dof + result.varied), ("parameters varied", result.varied)] if recent else []
    rows.append(("degrees of freedom", result.dof))
    loss = result.get("loss", "linear")
    fun, rss = (of_whole_fit(result, name) for name in ("fun", "rss"))
    name, misfit = ("deviance", fun) if loss == "poisson" else ("chi-square", rss)
    rows += [(name, misfit), (f"reduced {name}", misfit / np.where(result.dof > 0, result.dof, np.nan))]
    if loss not in ("linear", "poisson"):
        rows.append((f"{loss} loss", fun))
    return [*rows, ("AIC", result.aic), ("BIC", result.bic)] if recent else rows


def _percentiles(values: Any) -> Any:
    known = values[~np.isnan(values)]
    return np.percentile(known, _PERCENTILES, method="nearest") if len(known) else np.full(len(_PERCENTILES), np.nan)


def _spread(values: Any, error: float = 0.0) -> list[str]:
    return [number(value, error) for value in _percentiles(values)]


def _correlations(title: str, names: list[str], matrix: Any, least: float) -> str:
    pairs = [pair for pair in combinations(range(len(names)), 2) if abs(matrix[pair]) >= least]
    pairs.sort(key=lambda pair: -abs(matrix[pair]))
    rows = [(f"{names[i]}, {names[k]}", f"{matrix[i, k]:+.4f}") for i, k in pairs[:_MOST_CORRELATIONS]]
    if len(pairs) > len(rows):
        rows.append((f"{len(pairs) - len(rows):,} weaker ones", ""))
    return _table([("parameters", title), *rows]) if rows else ""


def _table(rows: Sequence[Sequence[str]]) -> str:
    """The first column is aligned to the left, and the others to the right."""
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return "\n".join("  ".join([row[0].ljust(first), *map(str.rjust, row[1:], widths)]).rstrip() for row in rows)
