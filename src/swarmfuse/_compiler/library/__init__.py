"""The compiler's versions of Python's, NumPy's and SciPy's functions. Importing this registers them.

Modules here either work on traced values directly, or are ordinary NumPy code that is traced like the user's. The
decorator of each function says which.
"""

from . import intrinsics, numba, numpy, pandas, promotion, python, scipy, sklearn  # noqa: F401
