"""The compiler's versions of Python's, NumPy's and SciPy's functions. Importing this registers them.

Modules here work on stand-ins. Those in `plain` are ordinary NumPy code, traced like the user's.
"""

from . import containers, elementwise, frames, iterators, linear, objects, ordering, python, shapes, special
from .plain import algebra, builtin, numeric, scientific, signals, summaries

__all__ = [
    "algebra",
    "builtin",
    "containers",
    "elementwise",
    "frames",
    "iterators",
    "linear",
    "numeric",
    "objects",
    "ordering",
    "python",
    "scientific",
    "shapes",
    "signals",
    "special",
    "summaries",
]
