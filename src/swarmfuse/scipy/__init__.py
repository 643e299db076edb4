"""swarmfuse behind SciPy's interfaces: a method for `minimize`, `differential_evolution` and `curve_fit`."""

from ._curve_fit import curve_fit
from ._minimizers import differential_evolution, method

__all__ = ["curve_fit", "differential_evolution", "method"]
