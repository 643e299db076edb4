"""`scipy.optimize`."""

from typing import Any

import numpy as np

from ...dispatch.registry import traced


@traced("scipy.optimize.rosen")
def _rosen(x: Any) -> Any:
    x = np.asarray(x)
    return np.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2, 0)
