"""Central differences in the kernel, for variables whose derivatives miss how the objective changes."""

from typing import Any

import numpy as np

from .intrinsics import stop_gradient


def with_differences(x: Any, *rest: Any) -> Any:
    """`fun(x, *rows, *args)`, whose derivative by each variable of `plan`, a tuple of `Differences`, is a difference.

    With `first_only`, that holds for just the first of the arrays that `fun` returns.
    """
    *rows, fun, plan, first_only, args = rest
    fixed, partly_fixed = stop_gradient(x), x.copy()
    for variable, *_ in plan:
        partly_fixed[variable] = fixed[variable]
    value = fun(partly_fixed, *rows, *args)
    changed = value[0] if first_only else value
    for variable, step, least, most, low, high in plan:
        centre = fixed[variable]
        h = step * np.minimum(np.maximum(np.abs(centre), least), most)
        ends = np.maximum(centre - h, low), np.minimum(centre + h, high)
        down, up = (fun(np.where(np.arange(len(x)) == variable, end, fixed), *rows, *args) for end in ends)
        down, up = (down[0], up[0]) if first_only else (down, up)
        changed = _with_slope(changed, down, up, ends[1] - ends[0], x[variable] - centre)
    return (changed, *value[1:]) if first_only else changed


def _with_slope(value: Any, down: Any, up: Any, span: Any, zero: Any) -> Any:
    """`zero` is the variable less its own value, so it adds nothing but a derivative."""
    if isinstance(value, tuple):
        return tuple(_with_slope(value[k], down[k], up[k], span, zero) for k in range(len(value)))
    slope = stop_gradient((1.0 * up - down) / span)
    return value + np.where(np.isfinite(slope), slope, 0.0) * zero
