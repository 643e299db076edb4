"""The test problems, against textbook formulas and the CEC 2010 suite's check values."""

import math
import pickle

import numpy as np
import pytest

from swarmfuse import functions
from swarmfuse._compiler import Signature, translate
from swarmfuse.functions import cec2010
from tests import probe

TEXTBOOK = {
    "sphere": lambda x: sum(v * v for v in x),
    "elliptic": lambda x: sum(1e6 ** (i / max(len(x) - 1, 1)) * v * v for i, v in enumerate(x)),
    "rastrigin": lambda x: 10 * len(x) + sum(v * v - 10 * math.cos(2 * math.pi * v) for v in x),
    "rosenbrock": lambda x: sum(100 * (x[i + 1] - x[i] ** 2) ** 2 + (1 - x[i]) ** 2 for i in range(len(x) - 1)),
    "griewank": lambda x: (
        1 + sum(v * v for v in x) / 4000 - math.prod(math.cos(v / math.sqrt(i)) for i, v in enumerate(x, 1))
    ),
    "ackley": lambda x: (
        20
        + math.e
        - 20 * math.exp(-0.2 * math.sqrt(sum(v * v for v in x) / len(x)))
        - math.exp(sum(math.cos(2 * math.pi * v) for v in x) / len(x))
    ),
    "schwefel": lambda x: -sum(v * math.sin(math.sqrt(abs(v))) for v in x),
    "schwefel_1_2": lambda x: sum(sum(x[: i + 1]) ** 2 for i in range(len(x))),
}

# For each official instance: the first entry of the shift, and the value at the origin.
CHECK_VALUES = {
    1: (-36.884289, 2.0001357e11),
    2: (-2.118269, 1.7053187e4),
    3: (22.939858, 2.1056673e1),
    4: (75.278278, 7.6880218e15),
    5: (-4.117409, 1.0100976e9),
    6: (19.771134, 2.0927445e7),
    7: (38.460110, 2.0462164e13),
    8: (56.815329, 6.7190633e16),
    9: (89.243165, 2.4085397e11),
    10: (4.011376, 1.7426671e4),
    11: (21.021812, 2.3168201e2),
    12: (-12.923382, 3.3824183e7),
    13: (-16.839990, 7.0123647e11),
    14: (60.399059, 2.7290054e11),
    15: (-0.605281, 1.7402179e4),
    16: (-5.441043, 4.1958943e2),
    17: (-54.295202, 7.6484602e7),
    18: (-83.176682, 1.4756405e12),
    19: (49.122067, 3.3478469e9),
    20: (-10.915745, 1.6567531e12),
}


@pytest.mark.parametrize("dim", [1, 2, 7])
@pytest.mark.parametrize("name", TEXTBOOK)
def test_classic_functions_match_the_textbook(name, dim):
    function = getattr(functions, name)
    points = np.random.default_rng(dim).uniform(*function.box, (50, dim))
    expected = [TEXTBOOK[name](list(point)) for point in points]
    np.testing.assert_allclose(function(points), expected, rtol=1e-12)
    np.testing.assert_allclose([function(point) for point in points], expected, rtol=1e-12)
    assert function.bounds(dim) == [function.box] * dim
    assert function(function.x_opt(dim)) == pytest.approx(function.minimum(dim), rel=1e-14, abs=0)
    assert min(expected) >= function.minimum(dim)


def test_schwefel_optimum_is_the_lowest_on_a_fine_grid():
    assert functions.schwefel_2_26 is functions.schwefel
    lowest = functions.schwefel(np.linspace(-500, 500, 100_001)[:, None]).min()
    assert 0 <= lowest - functions.schwefel.minimum(1) < 1e-5


@pytest.mark.parametrize("name", TEXTBOOK)
def test_classic_functions_pickle(name):
    assert pickle.loads(pickle.dumps(getattr(functions, name))) is getattr(functions, name)


@pytest.mark.parametrize("k", CHECK_VALUES)
def test_official_instances_match_the_check_values(k):
    f = cec2010(k)
    first_shift, at_origin = CHECK_VALUES[k]
    assert f.shift[0] == pytest.approx(first_shift, abs=1e-6)
    assert f(np.zeros(1000)) == pytest.approx(at_origin, rel=1e-7)
    assert 0 <= f(f.x_opt) < 1e-8


@pytest.mark.parametrize("numbers", [range(first, first + 5) for first in (1, 6, 11, 16)], ids=str)
def test_they_match_them_compiled_too(numbers, device):
    """Five functions share a build."""
    instances, signature = tuple(map(cec2010, numbers)), Signature(1000, double=True)
    program = translate(lambda x, instances: tuple(f(x) for f in instances), (instances,), signature)
    points = np.array([np.zeros(1000), *(f.x_opt for f in instances)])
    at_origin, *at_optima = probe.evaluate(program, signature, points, device, team=32 if device == "cuda" else 1)
    np.testing.assert_allclose(at_origin, [CHECK_VALUES[k][1] for k in numbers], rtol=1e-7)
    np.testing.assert_allclose(np.diag(at_optima), 0, atol=1e-8)


@pytest.mark.parametrize("k", CHECK_VALUES)
def test_fresh_instances(k):
    f, again, other = (cec2010(k, dim=16, m=4, seed=seed) for seed in (1, 1, 2))
    low, high = np.array(f.bounds).T
    points = np.random.default_rng(k).uniform(low, high, (5, 16))
    assert np.all((low <= f.x_opt) & (f.x_opt <= high))
    assert sorted(f.permutation) == list(range(16))
    np.testing.assert_allclose(f.rotation @ f.rotation.T, np.eye(4), atol=1e-14)
    np.testing.assert_allclose(f(points), [f(point) for point in points], rtol=1e-12)
    np.testing.assert_array_equal(f(points), again(points))
    np.testing.assert_array_equal(f(points), pickle.loads(pickle.dumps(f))(points))
    np.testing.assert_array_equal(other(points), f.formula(points, other.shift, other.permutation, other.rotation))
    assert np.all(f(points) != other(points))


@pytest.mark.parametrize("k", CHECK_VALUES)
def test_float32_instances_reach_exactly_zero(k):
    f = cec2010(k, dim=600, m=3, seed=k, dtype="float32")
    x, shift, rotation = (array.astype(np.float32) for array in (f.x_opt, f.shift, f.rotation))
    np.testing.assert_array_equal(shift, f.shift)
    assert f.formula(x, shift, f.permutation, rotation) == 0


@pytest.mark.parametrize(("k", "dim", "m"), [(1, 1, 50), (4, 1, 1), (6, 4, 4), (8, 3, 2), (10, 2, 1), (16, 8, 8)])
def test_smallest_sizes(k, dim, m):
    f = cec2010(k, dim, m)
    assert f(f.x_opt) < 1e-8 < f(f.x_opt - 0.3)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"k": 0}, ValueError, "k must be at least 1, not 0"),
        ({"k": 21}, ValueError, "1 to 20, not 21"),
        ({"k": "F1"}, TypeError, "'F1'"),
        ({"k": 1, "dim": 2.5}, TypeError, "dim must be an integer"),
        ({"k": 4, "dim": 16}, ValueError, "m=50 variables, more than dim=16"),
        ({"k": 9, "dim": 12, "m": 4}, ValueError, r"multiple of 2 \* m"),
        ({"k": 14, "dim": 10, "m": 4}, ValueError, "multiple of m"),
        ({"k": 18, "dim": 4, "m": 1}, ValueError, "m must be at least 2"),
        ({"k": 1, "dtype": "int32"}, ValueError, "'int32'"),
        ({"k": 1, "seed": -1}, ValueError, "seed must be at least 0"),
        ({"k": 1, "seed": 0.5}, TypeError, "0.5"),
    ],
)
def test_bad_arguments(arguments, error, message):
    with pytest.raises(error, match=message):
        cec2010(**arguments)


def test_a_point_of_the_wrong_length():
    with pytest.raises(ValueError, match="x has 1 variables and this F1 has 8"):
        cec2010(1, dim=8)(np.zeros(1))
