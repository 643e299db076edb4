"""Two names for one object: a change through either shows through both, or the function is declined."""

import numpy as np
import pytest

from swarmfuse._compiler import CompileError, Signature, translate
from tests.compiler.harness import agree, uniform


def writes_through_flat(x):
    a = np.outer(x, x)
    before = a.flat[::5]
    a[:3, :3].flat[::4] += 1.0
    a.T.flat[1] = 7
    return a, before


def scales_a_selection(x):
    def halve(values):
        values /= 2

    chosen = x[x > 0]
    same, copied = chosen, chosen.copy()
    halve(chosen)
    np.sqrt(chosen, out=chosen)
    chosen[chosen > 0.8] = 0.8
    return same.sum(), copied.sum()


def test_arrays():
    agree([writes_through_flat, scales_a_selection], uniform(4))


def changes_a_view_of_a_selection(x):
    chosen = x[x > -1]
    tail = chosen[1:]
    tail *= 2
    return chosen.sum()


DECLINED = [
    (changes_a_view_of_a_selection, "may or may not refer"),
    (lambda x: (x.reshape(2, 2).T + 1).ravel("K")[1], "in memory"),
]


@pytest.mark.parametrize(("function", "why"), DECLINED)
def test_what_cannot_be_followed_is_declined(function, why):
    with pytest.raises(CompileError, match=why):
        translate(function, (), Signature(4, True))
