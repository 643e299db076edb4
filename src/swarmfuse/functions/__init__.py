"""Test problems: plain NumPy callables that go through the compiler like anyone's."""

from ._cec2010 import cec2010
from ._classic import ackley, elliptic, griewank, rastrigin, rosenbrock, schwefel, schwefel_1_2, sphere

schwefel_2_26 = schwefel

__all__ = [
    "ackley",
    "cec2010",
    "elliptic",
    "griewank",
    "rastrigin",
    "rosenbrock",
    "schwefel",
    "schwefel_1_2",
    "schwefel_2_26",
    "sphere",
]
