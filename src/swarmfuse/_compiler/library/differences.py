"""Central differences in the kernel, for variables whose derivatives miss how a model changes."""

from typing import Any

import numpy as np

from .intrinsics import stop_gradient


def with_differences(x: Any, *rest: Any) -> Any:
    """`terms(x, *rows, *args)` of a fit. The model's derivatives are differences for the variables in `plan`."""
    *rows, terms, plan, args = rest
    fixed, partly_fixed = stop_gradient(x), x.copy()
    for variable, *_ in plan:
        partly_fixed[variable] = fixed[variable]
    model, *others = terms(partly_fixed, *rows, *args)
    for variable, step, least, most, low, high in plan:
        centre = fixed[variable]
        h = step * np.minimum(np.maximum(np.abs(centre), least), most)
        ends = np.maximum(centre - h, low), np.minimum(centre + h, high)
        down, up = (terms(np.where(np.arange(len(x)) == variable, end, fixed), *rows, *args)[0] for end in ends)
        slope = stop_gradient((up - down) / (ends[1] - ends[0]))
        model = model + np.where(np.isfinite(slope), slope, 0.0) * (x[variable] - centre)  # it adds only a derivative
    return model, *others
