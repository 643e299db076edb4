"""Objectives for the common tests. What varies between cases is data, so that one build serves them all."""

import numpy as np

BOX = [(-5.0, 5.0)] * 3
CENTRE = np.array([1.25, -0.75, 2.5])


def bowl(x, centre, scale, offset, nan_above, radius):
    """A bowl that is NaN where x[0] exceeds `nan_above`, and infinite further than `radius` from its centre."""
    squared = np.sum(((x - centre) * scale) ** 2)
    return np.where(x[0] > nan_above, np.nan, np.where(squared > radius**2, np.inf, squared + offset))


def shape(centre=CENTRE, scale=1.0, offset=0.0, nan_above=1e35, radius=1e15):
    """The args of `bowl`."""
    return np.array(centre, float), *map(np.array, (scale, offset, nan_above, radius))


class Recorder:
    """An objective that keeps every point and value."""

    def __init__(self, fun):
        self.fun, self.points, self.values = fun, [], []

    def __call__(self, x, *args):
        self.points.append(x.copy())
        self.values.append(float(self.fun(x, *args)))
        return self.values[-1]


def same_bits(a, b):
    """Assert that two results are the same search."""
    for name in ("x", "fun", "nfev", "nit", "status"):
        np.testing.assert_array_equal(a.runs[name], b.runs[name], name)
