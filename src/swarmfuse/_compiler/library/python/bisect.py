"""`bisect`."""

import bisect
from typing import Any

import numpy as np

from ...dispatch.registry import traced


@traced(bisect.bisect_left, folds=False)
def _bisect_left(a: Any, x: Any) -> int:
    return int(np.searchsorted(a, x))


@traced(bisect.bisect_right, folds=False)
def _bisect_right(a: Any, x: Any) -> int:
    return int(np.searchsorted(a, x, "right"))
