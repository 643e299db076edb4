"""Numbers and arrays whose type depends on the path give Python's values, or a report."""

import math

import numpy as np
import pytest

from swarmfuse._compiler import CompileError, Signature, translate
from tests.compiler.frontend.long_run import joined
from tests.compiler.harness import agree, describe, in_python
from tests.probe import flags_at, written

POINTS = np.random.default_rng(0).integers(-4, 5, (96, 3)) / 2
SIGNATURE = Signature(3, True)


def clipped(x):
    """Of integers if no entry is positive."""
    return np.array([max(0, value) for value in x])


def or_zero(function, error=ZeroDivisionError):
    def guarded(x):
        try:
            return function(x)
        except error:
            return 0.125

    return guarded


def sum_of_the_large(x, copies):
    total = 0
    for value in np.tile(x, copies):
        if value > 1:
            total += value - 1.5
    return total


def test_only_pythons_own_numbers_raise():
    functions = [
        or_zero(lambda x: 1 / max(x[0], 0.0)),  # NumPy's zero at 0, and Python's below it
        or_zero(lambda x: 1 / (2 * max(0, x[0]) - min(x[1], 1))),
        or_zero(lambda x: min(x[0], 1.0) % int(x[1])),
        or_zero(lambda x: max(x[0], 0.0) ** -2),
        or_zero(lambda x: max(x[0], 1.5) ** 2000, OverflowError),
        or_zero(lambda x: 1 / sum_of_the_large(x, 1)),
        or_zero(lambda x: 1 / sum_of_the_large(x, 10)),
        or_zero(lambda x: 1 / sum(np.tile(x, 10))),
    ]
    agree(functions, POINTS)


def test_questions_about_the_type_have_pythons_answers():
    functions = [
        lambda x: (isinstance(max(x[0], 0), int), isinstance(max(x[0], 0), (int, float))),
        lambda x: (isinstance(sum_of_the_large(x, 10) + 1, float), isinstance(min(x[0], 1.0), np.floating)),
        lambda x: (type(max(x[0], 0)) is int, type(2 * max(x[0], 0)) in (int, float)),
        lambda x: (isinstance(clipped(x)[1], np.integer), isinstance(clipped(x).tolist()[0], int)),
    ]
    agree(functions, POINTS)
    with pytest.raises(CompileError, match="type of a number"):
        translate(lambda x: isinstance([1, 2.0, 3][int(x[0])], int), (), SIGNATURE)


def test_an_operator_that_raises_for_some_of_the_types_falls_back():
    with pytest.raises(CompileError, match="TypeError"):
        translate(lambda x: (np.uint64(3) if x[0] > 0 else np.uint8(3)) ^ np.int64(x[1]), (), SIGNATURE)


def assigned(array, value=0.5):
    array[0] = value
    return array.sum()


def normalised(array):
    array /= array.sum() + 1
    return array[0]


def stepped(x):
    state = np.array([0, 1])
    for k in range(20):
        if x[0] > k / 10:
            state = state + x[1]
    return assigned(state)


DEPEND_ON_THE_TYPE = [
    lambda x: assigned(clipped(x)),
    lambda x: assigned(clipped(np.tile(x, 20))),
    lambda x: assigned(2 * clipped(x)[::-1] + np.arange(3), x[0]),
    lambda x: assigned(np.zeros_like(clipped(x))),
    lambda x: assigned(np.zeros(2, clipped(x).dtype)),
    lambda x: assigned(np.arange(50) * max(x[0], 1)),
    lambda x: assigned(np.arange(3) if x[0] > 0 else x.copy()),
    lambda x: assigned(np.array(sorted([max(0, x[0]), max(0, x[1])]))),
    lambda x: assigned(np.where(x > 0, max(x[0], 0), 1)),
    lambda x: np.insert(clipped(x), 0, 0.5).sum(),
    lambda x: np.reciprocal(clipped(x) + 2).sum(),
    lambda x: np.sum((clipped(x) + 10**10) ** 2),
    lambda x: (clipped(x).sum() + 10**10) ** 2,
    lambda x: np.sum(1 // clipped(x)),
    lambda x: assigned((x > 0) if x[2] > 0 else x),
    lambda x: np.vectorize(lambda value: 0 if value < 0 else value / 3)(x).sum(),
    stepped,
]
DO_NOT = [
    lambda x: math.exp(-1 / max(x[0], 0)),
    lambda x: np.sum(clipped(x) ** 2),
    lambda x: np.sum(clipped(np.tile(x, 20)) ** 2),
    lambda x: assigned(clipped(x), 3) + assigned(clipped(x) / 2) + assigned(np.asarray(clipped(x), float)),
    lambda x: normalised(np.array([max(0, value) for value in np.tile([*x, 1.0], 10)])),
    lambda x: normalised(np.array([sum(np.tile(x, 10) ** 2), 1])),
    lambda x: np.vectorize(lambda value: 0 if value < 0 else value / 3)(np.array([-1, *x])).sum(),
]


def test_an_array_that_is_sometimes_of_integers_is_right_or_reported():
    functions = [*DEPEND_ON_THE_TYPE, *DO_NOT]
    programs = [translate(function, (), SIGNATURE) for function in functions]
    rows = written(joined(programs), SIGNATURE, POINTS)
    for function, program in zip(functions, programs, strict=True):
        own, rows = rows[:, : program.written], rows[:, program.written :]
        told = np.any([np.zeros(len(POINTS), bool), *flags_at(program, own).values()], 0)
        assert told.any() == (function not in DO_NOT), describe(function)
        assert told.mean() < 0.8, describe(function)
        assert np.allclose(own[~told, :1], in_python(function, POINTS[~told]), equal_nan=True), describe(function)
