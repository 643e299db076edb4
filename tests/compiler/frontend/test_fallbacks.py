"""What cannot be compiled falls back at the user's line, with a remedy, and without running its effects."""

import copy
import inspect
import logging
import random
import re
import time

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats

from swarmfuse._compiler import CompileError, Signature, translate
from tests.compiler.harness import agree, uniform
from tests.corpus import objectives_open as corpus
from tests.probe import evaluate

SIGNATURE = Signature(3, True)
WORLD = {"history": [], "cache": {}, "buffer": np.zeros(3), "seen": set()}
GENERATOR = np.random.default_rng(0)
CYCLE = iter(range(10))
SERIES = pd.Series([1.0, 2.0], name="load")


def appends(x):
    WORLD["history"].append(x[0])  # here
    return x[0]


def caches(x):
    WORLD["cache"]["last"] = x[0]  # here
    return x[0]


def memoises(x):
    if tuple(x) not in WORLD["cache"]:
        WORLD["cache"][tuple(x)] = x.sum()  # here
    return WORLD["cache"][tuple(x)]


def writes_through_a_view(x):
    view = np.asarray(WORLD["buffer"])[1:]
    view += 1  # here
    return x[0]


def writes_with_out(x):
    return np.add(np.ones(3), 1, out=WORLD["buffer"]) @ x  # here


def writes_with_a_positional_out(x):
    return np.cumsum(np.ones(3), 0, None, WORLD["buffer"]) @ x  # here


def may_write_outside(x):
    target = WORLD["buffer"] if x[0] > 0 else np.zeros(3)
    target[0] = 1  # here
    return x[0]


def adds_to_a_set(x):
    WORLD["seen"].add(1)  # here
    return x[0]


def prints_on_one_path(x):
    if x[0] > 100:
        print("far out")  # here
    return x[0]


def noisy_helper():
    return GENERATOR.normal()  # here


def changes_one_of_two_arrays(x):
    a, b = np.zeros(3), np.ones(3)
    chosen = a if x[0] > 0 else b
    a[0] = 5
    return chosen[0]  # here


def stores_a_changing_array(x):
    state, history = x.copy(), []
    for _ in range(30_000):
        history.append(state)
        state += 1
    return history[0][0]


def grows_the_list_it_walks(x):
    queue = [x[0]]
    for value in queue:  # here
        if len(queue) < 2:
            queue.append(value / 2)
    return sum(queue)


def traps_floating_point_errors(x):
    with np.errstate(all="raise"):  # here
        return np.log(x[0])


def reads_past_the_end(x):
    y = 2 * x
    return y[3]  # here


def recurses(x):
    return x[0] if x[0] < 0 else recurses(x - 1)  # here


def stores_too_much(x):
    path = np.zeros(100_000)
    for k in range(1, len(path)):
        path[k] = path[k - 1] * x[0] + 1
    return path.sum()


FALLBACKS = [
    *((f, "changes data from outside") for f in (appends, caches, memoises, writes_through_a_view, writes_with_out)),
    (writes_with_a_positional_out, "cannot run here"),
    (may_write_outside, "changes data from outside"),
    (adds_to_a_set, "changes a set"),
    (prints_on_one_path, "prints"),
    (changes_one_of_two_arrays, "may or may not refer"),
    (grows_the_list_it_walks, "changes its length"),
    (traps_floating_point_errors, "into errors"),
    (recurses, "nest too deeply"),
    (lambda x: x[0] + random.random(), "random numbers"),  # here
    (lambda x: x[0] + np.random.rand(), "random numbers"),  # here
    (lambda x: x[0] + np.random.default_rng().normal(), "random numbers"),  # here
    (lambda x: x[0] + stats.norm.rvs(), "random numbers"),  # here
    (lambda x: x[0] + time.time(), "clock"),  # here
    (lambda x: logging.getLogger().error(x), "logs"),  # here
    (lambda x: x[0] + np.loadtxt("absent.txt"), "loadtxt does not compile"),  # here
    (lambda x: x[0] + next(CYCLE), "range_iterator"),  # here
    (lambda x: integrate.quad_vec(np.exp, 0, x[0])[0], "quad_vec does not compile"),  # here
    (lambda x: np.zeros(int(x[0])).sum(), "shape depends on the point"),  # here
    (lambda x: np.linalg.eigh(np.diag(x))[1][0, 0], "eigenvectors"),  # here
    (lambda x: None, "NoneType is returned"),  # here
    (lambda x: x, r"shape \(3,\) is returned"),  # here
    (lambda x: x[0] * 1j, "complex"),  # here
    (lambda x: x[3], "raises IndexError"),  # here
    (lambda x: np.median(WORLD["buffer"], overwrite_input=True), "may overwrite"),  # here
    (reads_past_the_end, "raises IndexError"),
    (lambda x: np.sum(x * np.ones(4)), r"shapes \(3,\) and \(4,\) do not broadcast"),  # here
    (lambda x: np.arange(0, x[0], 0.1).sum(), "shape depends on the point"),  # here
    (lambda x: np.bincount(x > 0).max(), "only with the argument 'minlength'"),  # here
    (lambda x: np.random.default_rng(GENERATOR).normal(), "seed is or holds a Generator"),  # here
    (lambda x: np.set_printoptions(3), "settings"),  # here
    (lambda x: x[x > 0], "an array whose length depends on the point is returned"),  # here
    (lambda x: x[0] * SERIES.agg("sample").sum(), "may have effects"),  # here
    (lambda x: x[0] * (SERIES.name == "load"), "Series.name"),  # here
]


def marked_line(function):
    lines, first = inspect.getsourcelines(function)
    return first + next(k for k, line in enumerate(lines) if "# here" in line)


def state():
    return repr(
        [
            WORLD,
            GENERATOR.bit_generator.state,
            random.getstate(),
            np.random.get_state(),
            copy.copy(CYCLE).__length_hint__(),
        ]
    )


@pytest.mark.parametrize(("function", "why"), FALLBACKS)
def test_fallbacks_name_the_line_and_have_no_effect(function, why, capsys):
    before = state()
    with pytest.raises(CompileError, match=why) as caught:
        translate(function, (), SIGNATURE)
    assert re.fullmatch(rf"{re.escape(__file__)}:{marked_line(function)}: .+\. [A-Z].+\.", str(caught.value))
    assert state() == before
    assert capsys.readouterr() == ("", "")


def test_the_innermost_line_of_the_users_code_is_named():
    with pytest.raises(CompileError, match=f":{marked_line(noisy_helper)}: "):
        translate(lambda x: np.mean([v + noisy_helper() for v in x]), (), SIGNATURE)


@pytest.mark.parametrize("case", [case for case in corpus.CASES if not case.compilable], ids=lambda case: case.name)
def test_the_corpus_cases_with_effects_fall_back(case):
    before = state(), corpus.epicentre_calls, dict(vars(case.fun))
    with pytest.raises(CompileError, match=r"objectives_open\.py:\d+: "):
        translate(case.fun, case.args, Signature(len(case.bounds), True))
    assert (state(), corpus.epicentre_calls, vars(case.fun)) == before


def test_limits_are_stated():
    with pytest.raises(CompileError, match="limit of 60,000 numbers"):
        translate(stores_too_much, (), SIGNATURE)


def test_a_long_loop_that_cannot_stay_a_loop_says_why():
    def function(x):
        path = x[:1]
        for _ in range(10_000):
            path = np.append(path, np.sin(path[-1]))
        return path.sum()

    with pytest.raises(CompileError, match="changes its type or shape"):
        translate(function, (), SIGNATURE)


def test_a_list_of_one_changing_array_is_not_taken_for_its_history():
    with pytest.raises(CompileError, match="may or may not refer"):
        translate(stores_a_changing_array, (), SIGNATURE)


def test_an_explicit_raise_is_flagged():
    def function(x):
        for v in np.tile(x[:1], 50):
            if v > 1:
                raise ValueError(f"{v} is too large")
        assert x[1] < 1
        return np.log(x[2])

    points = uniform(3)
    program = translate(function, (), SIGNATURE)
    values, flags = evaluate(program, SIGNATURE, points).T
    assert program.raises
    np.testing.assert_array_equal(flags, (points[:, 0] > 1) | (points[:, 1] >= 1))
    np.testing.assert_array_equal(np.isnan(values), (flags == 1) | (points[:, 2] < 0))


def test_implicit_errors_give_nan():
    def function(x):
        import math

        return max(0.0, math.sqrt(x[0]), 1 / int(x[1] * 2), [1, 2][int(x[2] * 2)])

    assert not agree(function, uniform(3)).raises


def test_an_endless_loop_gives_nan():
    def function(x):
        y = x[0]
        while y > 0:
            y += x[1]
        return y

    points = np.array([[1.0, -0.375, 0], [1.0, 0.0, 0]])
    np.testing.assert_array_equal(
        evaluate(translate(function, (), SIGNATURE), SIGNATURE, points)[:, 0], [-0.125, np.nan]
    )
