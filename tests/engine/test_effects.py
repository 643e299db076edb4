"""Call counters, lazy initialisation and warnings of compiled objectives."""

import collections
import functools
import types
import warnings

import numpy as np
import pytest

import swarmfuse as sf
from swarmfuse.scipy import differential_evolution

BOX = [(-2, 2)] * 2
QUICK = {"method": "pso", "max_iters": 12, "seed": 0, "evaluate": "compiled", "device": "cpu"}
calls = 0


def bowl(x):
    return np.sum((x - 0.5) ** 2)


class Benchmark:
    def __init__(self):
        self.nfev = 0

    def fun(self, x, *args):
        self.nfev += 1
        return bowl(x)


def in_a_global():
    def fun(x):
        global calls
        calls += 1
        return bowl(x)

    start = calls
    return fun, lambda: calls - start


def in_a_closure():
    count = 0

    def fun(x):
        nonlocal count
        count = 1 + count
        return bowl(x)

    return fun, lambda: count


def in_an_item(holder, key):
    def fun(x):
        holder[key] += 1
        return bowl(x)

    return fun, lambda: holder[key]


def in_an_attribute(owner):
    def fun(x):
        owner.count = getattr(owner, "count", 0) + 1
        return bowl(x)

    return fun, lambda: owner.count


def in_a_loop_without_source():
    namespace = {"bowl": bowl, "state": types.SimpleNamespace(n=0)}
    exec("def fun(x):\n    for _ in range(300):\n        state.n += 1\n    return bowl(x)", namespace)
    return namespace["fun"], lambda: namespace["state"].n / 300


COUNTERS = {
    "global": in_a_global,
    "closure": in_a_closure,
    "list": lambda: in_an_item([7, 0], -1),
    "dict": lambda: in_an_item({"calls": 0}, "calls"),
    "Counter": lambda: in_an_item(collections.Counter(), "calls"),
    "new attribute": lambda: in_an_attribute(types.SimpleNamespace()),
    "function": lambda: in_an_attribute(lambda: None),
    "class": lambda: in_an_attribute(type("Problem", (), {"count": 0})),
    "class default": lambda: in_an_attribute(type("Problem", (), {"count": 0})()),
    "slot": lambda: in_an_attribute(type("Problem", (), {"__slots__": ("count",)})()),
    "loop": in_a_loop_without_source,
}


@pytest.mark.parametrize("kind", COUNTERS)
def test_a_counter_equals_nfev(kind):
    for _ in range(2):  # the second function has the same code, and a counter of its own
        fun, count = COUNTERS[kind]()
        total = sf.minimize(fun, BOX, **QUICK).nfev
        assert count() == total
        total += sf.minimize(fun, BOX, runs=3, **QUICK).nfev
        assert count() == total


def test_a_callback_sees_the_count_and_its_own_calls_are_added():
    problem, seen = Benchmark(), []

    def callback(result):
        seen.append(problem.nfev - result.nfev)
        problem.fun(result.x)

    result = sf.minimize(problem.fun, BOX, callback=callback, callback_every=3, **QUICK)
    assert len(seen) > 2
    assert seen == list(range(len(seen)))
    assert problem.nfev == result.nfev + len(seen)


def test_the_count_is_right_after_an_error():
    problem = Benchmark()
    with pytest.raises(ZeroDivisionError) as caught:
        sf.minimize(problem.fun, BOX, callback=lambda result: 1 / 0, callback_every=3, **QUICK)
    assert problem.nfev == caught.value.result.nfev > 0


def test_a_resumed_search_adds_only_its_own_evaluations(tmp_path):
    problem = Benchmark()
    sf.minimize(problem.fun, BOX, checkpoint=tmp_path / "search", **QUICK)
    result = sf.minimize(problem.fun, BOX, checkpoint=tmp_path / "search", **QUICK | {"max_iters": 20})
    assert problem.nfev == result.nfev


T = np.linspace(0, 1, 9)
ENTRY_POINTS = {
    "errors": lambda fun: sf.minimize(fun, BOX, errors=True, **QUICK | {"max_iters": 300}),
    "batch": lambda fun: sf.minimize_batch(fun, BOX, np.zeros(5), **QUICK),
    "fit": lambda fun: sf.fit(lambda t, a, b: a * t + fun(b), T, 2 * T + 1, BOX, seed=0),
    "scipy": lambda fun: differential_evolution(fun, BOX, seed=0, polish=False),
}


@pytest.mark.parametrize("name", ENTRY_POINTS)
def test_other_entry_points(name):
    problem = Benchmark()
    assert np.sum(ENTRY_POINTS[name](problem.fun).nfev) == problem.nfev


class Stateful(Benchmark):
    table = best = None

    def uses_the_count(self, x):
        return self.fun(x) / self.nfev

    def stops_by_the_count(self, x):
        return 0.0 if self.nfev > 100 else self.fun(x)

    def counts_some_points(self, x):
        return 0.0 if x[0] > 0 else self.fun(x)

    def counts_iterations(self, x):
        while self.fun(x) > 1:
            x = x / 2
        return x[0]

    def reads_it_by_name(self, x):
        return self.fun(x) + vars(self)["nfev"]

    def counts_under_a_cache(self, x):
        return x[0] + cached(self)

    def keeps_the_first(self, x):
        if self.best is None:
            self.best = x[0]
        return self.best

    def alternates(self, x):
        self.best = not self.best
        return x[0] * self.best

    def changes_its_buffer(self, x):
        if self.table is None:
            self.table = np.zeros(2)
        self.table += 1
        return x @ self.table

    def sets_itself_up(self, x):
        if self.table is None:
            self.table, type(self).root = np.arange(2.0) / 2, np.sqrt
            return 100.0
        return bowl(x + self.table) + type(self).root(4.0)


@functools.cache
def cached(problem):
    return problem.fun(1.0)


@pytest.mark.parametrize("name", [name for name in vars(Stateful) if name[0] != "_"][2:-1])
def test_state_that_matters_means_python(name):
    problem = Stateful()
    assert not sf.explain(getattr(problem, name), BOX).compiled
    assert vars(problem) == {"nfev": 0}


def test_lazy_initialisation():
    result = sf.minimize(Stateful().sets_itself_up, BOX, **QUICK | {"max_iters": 200})
    np.testing.assert_allclose([*result.x, result.fun], [0.5, 0, 2], atol=1e-4)


def warns_far_out(x, limit):
    if x[0] > limit:
        warnings.warn(f"{x[0]:.2f} is beyond the table", RuntimeWarning, stacklevel=2)
    return bowl(x)


def test_a_warning_is_issued_once_if_the_search_got_there():
    start = {"x0": [0.5, 0.5], "max_evals": 1}
    assert sf.minimize(warns_far_out, BOX, (1.0,), **QUICK | start).compiled  # though the checks get there
    with pytest.warns(RuntimeWarning, match="is beyond the table") as told:
        sf.minimize(warns_far_out, BOX, (0.0,), **QUICK)
    assert [(each.filename, each.lineno) for each in told] == [(__file__, warns_far_out.__code__.co_firstlineno + 2)]
