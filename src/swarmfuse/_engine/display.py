"""How a result is shown in brief, as text and in a notebook."""

from __future__ import annotations

import html
import math
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

Rows = list[tuple[str, Any]]

_BEFORE = ("message", "success", "status", "converged", "fun")
_AFTER = ("violation", "nfev", "nit", "device", "seed")
_MOST_NAMES = 30
_MOST_VALUES = 40


def entry_names(result: Mapping[str, Any]) -> list[str]:
    """A name for each entry of `x`."""
    *batch, dim = np.shape(result["x"])
    names = [
        f"{name}[{', '.join(map(str, index))}]" if index else str(name)
        for name, value in (result.get("params") or {}).items()
        for index in np.ndindex(np.shape(value)[len(batch) :])
    ]
    return names if len(names) == dim else [f"x[{k}]" for k in range(dim)]


def summary(result: Mapping[str, Any]) -> Rows:
    """The fields that most readers want, with the variables by name if they have names."""
    shown = {name: result[name] for name in (*_BEFORE, *_AFTER) if name in result}
    if isinstance(result.get("success"), np.ndarray):
        names, counts = np.unique(result["status"], return_counts=True)
        del shown["message"]
        shown["status"] = ", ".join(f"{count:,} {name}" for name, count in zip(names, counts, strict=True))
        shown |= {name: f"{result[name].sum():,} of {result[name].size:,}" for name in ("success", "converged")}
    if not np.any(shown.get("violation")):
        shown.pop("violation", None)
    if "device" in shown:
        shown["device"] += ", compiled" if result.get("compiled") else ", evaluated in Python"
    before, after = ([(name, shown[name]) for name in names if name in shown] for names in (_BEFORE, _AFTER))
    if "runs" in result and (runs := np.shape(result["runs"]["fun"])[-1]) > 1:
        after.append(("runs", runs))
    return [*before, *_variables(result), *after]


def _variables(result: Mapping[str, Any]) -> Rows:
    if not result.get("params"):
        return [(name, result[name]) for name in ("x", "stderr") if name in result]
    rows: Rows = []
    alone, first = np.ndim(result["x"]) == 1, 0
    for name, value in result["params"].items():
        if alone and isinstance(value, float):
            error = result["stderr"][first] if "stderr" in result else 0
            rows.append((name, with_error(value, error)))
        else:
            rows.append((name, value))
        first += np.size(value)
    return rows if len(rows) <= _MOST_NAMES else [*rows[:_MOST_NAMES], ("...", f"{len(rows) - _MOST_NAMES:,} more")]


def number(value: float, error: float = 0.0, digits: int = 7) -> str:
    """So many digits, or as many more as reach the second digit of the error."""
    if 0 < error < abs(value) < math.inf:
        digits = min(max(digits, math.floor(math.log10(abs(value))) - math.floor(math.log10(error)) + 2), 17)
    return f"{value:.{digits}g}"


def with_error(value: float, error: float, digits: int = 7) -> str:
    return f"{number(value, error, digits)} +/- {error:.3g}" if error else number(value)


def as_text(rows: Iterable[tuple[str, Any]]) -> str:
    rows = list(rows)
    width = max((len(name) for name, _ in rows), default=0)
    return "\n".join(f"{name:>{width}}: {_cell(value, width + 2)}" for name, value in rows)


def as_html(rows: Rows) -> str:
    """Names and values may be the user's own text, so all are escaped. A `pre` keeps MathJax from reading them."""
    cell = '<td style="text-align: {}"><pre style="margin: 0; white-space: pre-wrap">{}</pre></td>'
    lines = (
        f"<tr>{cell.format('right', html.escape(name))}{cell.format('left', html.escape(_cell(value)))}</tr>"
        for name, value in rows
    )
    return f"<table>{''.join(lines)}</table>"


def _cell(value: Any, indent: int = 0) -> str:
    if not isinstance(value, np.ndarray):
        return str(value)
    if value.ndim < 2 or value.size <= _MOST_VALUES:
        return np.array2string(value, 100, 6, prefix=" " * indent, threshold=_MOST_VALUES)
    if value.dtype.kind not in "fiu" or not len(known := value[~np.isnan(value)]):
        return f"shape {value.shape}"
    return f"shape {value.shape}, from {number(known.min())} to {number(known.max())}"
