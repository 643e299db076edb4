"""swarmfuse behind SciPy's interfaces: a method for `minimize`, `differential_evolution` and `curve_fit`."""

from ._curve_fit import curve_fit
from ._evolution import differential_evolution
from ._method import method

__all__ = ["curve_fit", "differential_evolution", "method"]
