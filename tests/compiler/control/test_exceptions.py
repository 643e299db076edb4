"""Where Python raises, a handler runs or the value is NaN; never a number that Python could not give."""

import contextlib
import math
import statistics

import numpy as np
import pytest

from swarmfuse._compiler import CompileError, Signature, translate
from tests.compiler.harness import agree, uniform, with_special_values
from tests.probe import evaluate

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


def mean_of_the_large(x):
    large = [value for value in x if value > 1]
    return sum(large) / len(large)


def passes_an_error_on(x):
    try:
        return math.log(x[0])
    except (ZeroDivisionError, ValueError):
        raise


def test_handlers_see_what_python_raises():
    functions = [
        guarded(mean_of_the_large, ZeroDivisionError),
        guarded(lambda x: mean_of_the_large(np.tile(x, 10)), ZeroDivisionError),
        guarded(passes_an_error_on, ValueError),
        guarded(lambda x: math.cos(x[0]), ValueError),
        guarded(lambda x: statistics.mean([value for value in x if 1 < value < 9]), statistics.StatisticsError),
        guarded(lambda x: np.int64(2) ** np.int64(np.sign(np.nan_to_num(x[0]))), ValueError),
    ]
    agree(functions, with_special_values(3))


def test_a_bare_raise_with_two_destinations_falls_back():
    def function(x):
        try:
            return math.log(x[0]) / int(x[1])
        except (ZeroDivisionError, ValueError):
            raise

    with pytest.raises(CompileError, match="bare raise"):
        translate(guarded(function, ValueError), (), Signature(2, True))


def test_an_integer_that_no_float_holds_is_exact():
    def function(x):
        return 1.0 if int(x[0]) * 3**30 % 1000 > 500 else 2.0

    signature, points = Signature(1, True), np.array([[7.0], [1001.0]])
    values = evaluate(translate(function, (), signature), signature, points)[:, 0]
    np.testing.assert_array_equal(values, [function(points[0]), function(points[1])])


def test_ties_masks_and_infinite_tables():
    functions = [
        lambda x: round(float(x[0]) * 0.005, 2),
        lambda x: round(float(x[0]) / 20, 1),
        lambda x: int(x[0]) * 2654435761 & 0xFFFFFFFF,
        lambda x: np.interp(x[0] / 100, [-3, -2, 0, 1, 2], [np.inf, np.inf, 1, 2, np.inf]),
    ]
    agree(functions, np.arange(-500.0, 500)[:, None], rtol=1e-13)


def test_suppress_is_not_ignored_without_source():
    namespace = {"suppress": contextlib.suppress, "log": math.log}
    exec("def f(x):\n    with suppress(ValueError):\n        return log(x[0])\n    return 0", namespace)
    with pytest.raises(CompileError, match="without source text"):
        translate(namespace["f"], (), Signature(1, True))
