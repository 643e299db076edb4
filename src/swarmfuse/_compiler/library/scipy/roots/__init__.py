"""The root finders and the bounded minimiser of `scipy.optimize`, in plain NumPy.

Where there are several solutions, the steps decide which is found. So each takes the steps of SciPy's algorithm.
"""

from . import bounded, brackets, hybrid, newton, root_scalar  # noqa: F401
