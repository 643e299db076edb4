"""What SciPy's solvers return."""

from typing import Any

import numpy as np


class Fields:
    """Stands for an `OptimizeResult`, whose fields are both attributes and items."""

    __module__ = "__main__"  # so that it is traced like a class of the user's

    def __init__(self, **fields: Any) -> None:
        for name, value in fields.items():
            setattr(self, name, value)

    def __getitem__(self, name: str) -> Any:
        return getattr(self, name)


def root_results(root: Any, iterations: Any, calls: Any, converged: Any, method: str) -> Fields:
    """A `RootResults`."""
    flag = "converged" if converged else "convergence error"
    return Fields(root=root, iterations=iterations, function_calls=calls, converged=converged, flag=flag, method=method)


def nan_unless(solved: Any, value: Any) -> Any:
    """For a solver that only sets a flag. Code that tests the flag can go on, and code that does not gives NaN."""
    return value + np.where(solved, 0.0, np.nan)
