"""Where Python raises, a handler runs or the value is NaN; never a number that Python could not give."""

import numpy as np

from tests.compiler.harness import agree, uniform

TABLE = np.array([3.0, 1, 4, 1, 5, 9, 2, 6])


def guarded(function, *errors):
    def attempt(x):
        try:
            return function(x)
        except errors:
            return 99.0

    return attempt


def test_an_index_array_out_of_range():
    def count(x):
        return np.sum(TABLE[(x * 3 + 3).astype(int)] > 2)

    def only_valid(x):
        places = (x * 3 + 3).astype(int)
        return TABLE[places[places < 8]].sum()

    agree(count, uniform(6))
    agree([guarded(count, IndexError), only_valid], uniform(6))
