"""The compiler's versions of Python's, NumPy's and SciPy's functions. Importing this registers them.

Modules here either work on traced values directly, or are ordinary NumPy code that is traced like the user's. The
decorator of each function says which.
"""

from .numpy import elementwise, linalg, numeric, ordering, shapes, statistics  # noqa: F401
from .pandas import frames  # noqa: F401
from .python import containers, iterators, loops, numbers  # noqa: F401
from .scipy import linear, objects, scientific, signals, special  # noqa: F401
