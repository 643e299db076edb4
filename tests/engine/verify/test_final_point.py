"""The answers of a compiled search are compared with Python."""

import warnings

import numpy as np
import pytest

import swarmfuse as sf
from swarmfuse._compiler.dispatch.registry import handles

OPTIONS = {"method": "de", "seed": 0, "device": "cpu"}


def faulty(error):
    """Stands for a fault of the compiler, in whose kernel it is 0."""
    return error


handles(faulty, folds=False)(lambda error: 0.0)


def bowl(x, error):
    return (x[0] - 2) ** 2 + faulty(error * (abs(x[0] - 2) < 1e-3))


@pytest.mark.parametrize("width", [10, 1e7])
def test_a_wide_box_hides_no_difference(width):
    with pytest.warns(sf.CompileWarning, match="but Python gives 0.001"):
        result = sf.minimize(bowl, [(0, width)], (1e-3,), **OPTIONS)
    assert (result.status, result.converged) == ("inexact", False)
    assert result.fun == bowl(result.x, 1e-3)
    with warnings.catch_warnings(action="error"):
        assert sf.minimize(bowl, [(0, width)], (1e-14,), **OPTIONS).converged


def test_problems_beyond_the_first_of_a_batch_are_checked():
    with pytest.warns(sf.CompileWarning, match="problem 2 "):
        result = sf.minimize_batch(bowl, [(0, 10)], np.array([0, 0, 0.5]), **OPTIONS)
    assert result.status.tolist() == ["converged", "converged", "inexact"]
    assert result.converged.tolist() == [True, True, False]


def test_a_sample_that_sets_a_flag_names_its_cause():
    with pytest.raises(sf.CompileError, match="outgrew the 64 bits"):
        sf.minimize(lambda x: int(x[0]) ** 9 % 7, [(1000, 2000)], evaluate="compiled", **OPTIONS)


def test_a_subnormal_value_is_no_difference_from_python():
    """In float32 these values have hardly a digit."""
    options = {"method": "pso", "max_iters": 3, "dtype": "float32", "seed": 0}
    result = sf.minimize(lambda x: (7e-23 + 1e-24 * x[0]) ** 2, [(-1, 1)], **options)
    assert result.compiled
    assert result.success
