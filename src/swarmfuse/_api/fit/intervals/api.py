"""`FitResult.interval`: what all three methods share."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...._engine.warnings import warn
from ...._problem import checks
from ...._problem.space import Floats
from .bootstrap import bootstrap
from .fitted import Fitted
from .joint import JointFit
from .profile import profile

METHODS = ("profile", "bootstrap", "linear")
_MOST_SAMPLES = 10**6
_BLOCK = 1 << 22  # values in the data and covariances of one batch of refits


def checked_level(level: Any, name: str = "level") -> float:
    if not 0 < (share := checks.number(name, level)) < 1:
        raise ValueError(f"{name} is a probability between 0 and 1, such as 0.95, not {checks.quote(level)}")
    return share


def interval(fitted: Fitted, level: Any, method: Any, samples: Any) -> Floats:
    """The ends for each of the fitted curves, as `(curves, parameters, 2)`."""
    level, samples = checked_level(level), checks.whole("samples", samples, 1, _MOST_SAMPLES)
    if checks.choice("method", method, METHODS) == "bootstrap" and samples * (1 - level) < 9.999:
        raise ValueError(f"a bootstrap at the level {level} needs samples={10 / (1 - level):.0f} or more")
    parsed, bounds = fitted.parsed, fitted.bounds
    with np.errstate(all="ignore"):
        x, stderr, critical = fitted["x"], fitted["stderr"], fitted.critical(level)
        ends: Floats = x[..., None] + np.where(stderr == 0, 0, critical[:, None] * stderr)[..., None] * [-1, 1]
        # Refits would show only rounding where the model meets the data exactly.
        exact = ((stderr > 0) & (stderr < 100 * np.finfo(parsed.settings.dtype).eps * np.abs(x))).any(axis=1)
        exact |= fitted.variance == 0
        rows = np.flatnonzero((method != "linear") & (critical < np.inf) & (stderr > 0).any(axis=1) & ~exact)
        each = (samples if method == "bootstrap" else 2 * x.shape[1]) * (np.prod(parsed.curve_shape) + x.shape[1] ** 2)
        doubts: dict[str, Any] = {}
        if isinstance(fitted, JointFit) and len(rows) and not exact.any():
            ends, doubts = fitted.interval(ends, level, method, samples)
        rows = rows[:0] if parsed.shared else rows
        for some in np.array_split(rows, min(len(rows), 1 + len(rows) * each // _BLOCK)) if len(rows) else ():
            part = fitted.part(some)
            found, flagged = bootstrap(part, level, samples) if method == "bootstrap" else profile(part, level)
            ends[some] = np.where(stderr[some, :, None] > 0, found, ends[some])
            for remark, flags in flagged.items():
                doubts.setdefault(remark, np.zeros(x.shape, bool))[some] = flags
    ends = np.clip(ends, bounds[..., :1], bounds[..., 1:])
    reached = (ends == bounds) & (stderr > 0)[..., None]
    doubts["the interval does not close, so the data set no limit on that side"] = np.isinf(ends).any(axis=2)
    doubts["the interval ends at a bound, not where the data limit it"] = (reached & np.isfinite(ends)).any(axis=2)
    for remark, flags in doubts.items():
        if flags.any():
            names = ", ".join(name for name, flag in zip(parsed.names, flags.any(axis=0), strict=True) if flag)
            where = f" in {flags.any(axis=1).sum():,} of {len(x):,} curves" if parsed.problem.shape else ""
            warn(f"For {names}{where} {remark}.", RuntimeWarning)
    return ends
