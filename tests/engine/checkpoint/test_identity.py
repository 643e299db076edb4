"""Which edits to a script make its checkpoint foreign."""

import collections
import dataclasses
import datetime
import decimal
import linecache
import operator
import pathlib
import sys
import types

import numpy as np
import pytest
from scipy import interpolate, stats

import swarmfuse as sf
from tests.objectives import BOX

HELPERS = """
def penalty(x):
    return 0.25 * x[0]
"""
SCRIPT = """
import argparse, functools, logging, time
import numpy as np, pandas as pd
import helpers

flags = argparse.Namespace(gain=1.5, hours=8.0)
config = {"mode": "fast", "budget": 100}
weights = [1, 2, 3]
table = pd.DataFrame({"name": ["a", "b"], "mass": [4.5, 6.5]})
calls, log, extra, counts = 0, [], [], {"all": 0}
shift = lambda x: x - np.array([7, 8, 9])

scratch, shared = np.empty(3), {"seen": 0}

def count(info):
    info["seen"] += 1

def note(notes, value):
    global calls
    calls += 1
    notes.append(value)

class Base:
    def __init__(self):
        self.best, self.order, self.began = np.inf, 4, time.perf_counter()

    def __call__(self, x):
        value = self.simulate(x) + calls * 0
        self.best = min(self.best, value)
        counts["all"] += 1
        log.append(value)
        np.abs(x, out=scratch)
        count(shared)
        note(extra, value)
        logging.getLogger("model").debug("done")
        return value

class Part:
    def size(self):
        return 11

@functools.lru_cache
def slow_constant():
    return 12

class Model(Base):
    @property
    def offset(self):
        return 13 + slow_constant() + Part().size() + table["mass"].sum()

    def simulate(self, x):
        scale = flags.gain * len(config["mode"])  # a comment
        return scale * np.dot(weights, shift(x) ** self.order) + helpers.penalty(x) + self.offset

fun = Model()
"""


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Runs the script with one edit, and gives its objective."""
    pytest.importorskip("pandas")

    def run(old="", new=""):
        for name, text in (("helpers", HELPERS), ("script", SCRIPT)):
            file, module = tmp_path / f"{name}.py", types.ModuleType(name)
            file.write_text(text.replace(old, new))
            linecache.clearcache()
            monkeypatch.setitem(sys.modules, name, module)
            exec(compile(file.read_text(), str(file), "exec"), vars(module))
        return module.fun

    return run


@pytest.fixture
def search(tmp_path):
    options = {"method": sf.PSO(20), "evaluate": "python", "checkpoint": tmp_path / "state"}
    return lambda fun, budget, **more: sf.minimize(fun, BOX, max_evals=budget, **options, **more)


@pytest.mark.parametrize(
    ("old", "new", "name"),
    [
        ("scale * np", "scale + np", "simulate"),
        ("np.inf, 4", "np.inf, 2", "order"),
        ("gain=1.5", "gain=2.5", "flags.gain"),
        ('"fast"', '"exact"', "config.mode"),
        ("[1, 2, 3]", "[1, 2, 4]", "weights"),
        ("[7, 8, 9]", "[7, 8, 0]", "shift"),
        ("6.5", "7.5", "table"),
        ("0.25", "0.5", "helpers.penalty"),
        ("return 11", "return 21", "Part.size"),
        ("return 12", "return 22", "slow_constant"),
        ("return 13", "return 23", "offset"),
    ],
)
def test_an_edit_is_refused_by_name_unless_it_is_trusted(old, new, name, load, search):
    search(load(), 20)
    with pytest.raises(ValueError, match=f"the objective's `[^`]*{name}.*trust_checkpoint"):
        search(load(old, new), 40)
    edited = load(old, new)
    assert search(edited, 40, trust_checkpoint=True).nfev == 40
    assert sys.modules["script"].calls == 20


@pytest.mark.parametrize(("old", "new"), [("hours=8.0", "hours=9.0"), ("100", "200"), ("a comment", "another")])
def test_what_the_objective_does_not_read_may_change(old, new, load, search):
    search(load(), 20)
    assert search(load(old, new), 40).nfev == 40
    assert sys.modules["script"].calls == 20


def test_counters_and_logs_do_not_block_a_resume(load, search):
    fun = load()
    assert [search(fun, budget).nfev for budget in (20, 40, 60)] == [20, 40, 60]
    assert sys.modules["script"].calls == 60


def test_trust_does_not_reach_the_shape_of_the_search(load, search):
    search(load(), 20)
    with pytest.raises(ValueError, match="runs"):
        search(load(), 40, runs=2, trust_checkpoint=True)


@dataclasses.dataclass
class Rates:
    named: float
    other: float


def total(named, other):
    return named + other


KNOTS = np.arange(6.0)
VALUES = {
    "path": lambda n: pathlib.Path(f"run{n}.csv"),
    "set": lambda n: {"a", "b", n},
    "deque": lambda n: collections.deque([n]),
    "decimal": decimal.Decimal,
    "date": lambda n: datetime.date(2020, 1, n),
    "slice": slice,
    "dates": lambda n: np.array([n], "M8[D]"),
    "records": lambda n: np.array([(b"a", n)], "S1,f8"),
    "mask": lambda n: np.ma.masked_equal([1, 2], n),
    "spline": lambda n: interpolate.CubicSpline(KNOTS, n * KNOTS),
    "smoothing spline": lambda n: interpolate.UnivariateSpline(KNOTS, n * KNOTS),
    "grid": lambda n: interpolate.RegularGridInterpolator((n * KNOTS,), KNOTS),
    "distribution": lambda n: stats.norm(scale=n),
}


def assert_noticed(search):
    search(1, 20)
    assert search(1, 40).nfev == 40
    with pytest.raises(ValueError, match="trust_checkpoint"):
        search(2, 60)


@pytest.mark.parametrize("kind", VALUES)
def test_another_value_in_args_is_noticed(kind, search):
    assert_noticed(lambda n, budget: search(lambda x, value: x[0], budget, args=(VALUES[kind](n),)))


@pytest.mark.parametrize("passed", [True, False])
@pytest.mark.parametrize(
    ("kind", "fun"),
    [
        (dict, lambda x, rates: rates["named"] + total(**rates)),
        (dict, lambda x, rates: rates["named"] + sum(rates.values())),
        (Rates, lambda x, rates: total(*dataclasses.astuple(rates))),
    ],
)
def test_settings_that_are_used_whole_count_whole(kind, fun, passed, search):
    def run(n, budget):
        rates = kind(named=0, other=n)
        return search(fun, budget, args=(rates,)) if passed else search(lambda x: fun(x, rates), budget)

    assert_noticed(run)


class Meter:
    def reset(self):
        self.offset = 0.0


def test_a_store_to_one_attribute_hides_no_other_of_that_name(search):
    meter, config = Meter(), types.SimpleNamespace(offset=0.2)

    def fun(x):
        meter.reset()
        return float(np.sum((x - config.offset) ** 2))

    assert [search(fun, budget).nfev for budget in (20, 40)] == [20, 40]
    config.offset = 0.8
    with pytest.raises(ValueError, match=r"config\.offset"):
        search(fun, 60)


def test_a_value_that_the_objective_could_change_but_does_not_is_compared(search):
    gains = {"first": 1.0}

    def fun(x):
        gains.setdefault("first", 5.0)
        return gains["first"] * x[0]

    search(fun, 20)
    gains["first"] = -1.0
    with pytest.raises(ValueError, match="gains"):
        search(fun, 40)


def test_an_attribute_whose_name_is_computed_is_compared(search):
    config = types.SimpleNamespace(w0=1.0, w1=2.0)

    def fun(x):
        return sum(getattr(config, f"w{k}") * x[k] for k in range(2))

    search(fun, 20)
    config.w1 = -2.0
    with pytest.raises(ValueError, match=r"config\.w1"):
        search(fun, 40)


def test_saving_keeps_the_files_mode(search, tmp_path):
    (tmp_path / "state").touch(0o600)
    search(np.sum, 20)
    assert (tmp_path / "state").stat().st_mode & 0o777 == 0o600


class Layer:
    def __init__(self, named, other):
        self.named, self.other = named, other

    def __getitem__(self, name):
        return vars(self)[name]


def pick(settings, name):
    return settings[name] if isinstance(settings, dict) else getattr(settings, name)


def passed_on(n):
    config = {"named": 0, "ot" + "her".lower(): n}
    return lambda x: config["named"] + pick(config, "OTHER".lower())


def aliased(n):
    config = types.SimpleNamespace(named=0, other=n)
    return lambda x: config.named + pick([config].pop(), "OTHER".lower())


def subscripted(n):
    layer = Layer(0, n)
    return lambda x: layer["OTHER".lower()]


def filled(n):
    terms = [5.0] * (n - 1)
    return lambda x: sum(terms)


def optional(n):
    config = {"named": 0} | ({"other": 1} if n > 1 else {})
    return lambda x: config["named"] + config.get("other", 0)


def attribute_of_a_function(n):
    def fun(x):
        return fun.weight

    fun.weight = n
    return fun


def option_of_a_library(n):
    curve = interpolate.CubicSpline(KNOTS, KNOTS, extrapolate=n > 1)
    return lambda x: curve(x[0])


def getter(n):
    part = operator.itemgetter(n)
    return lambda x: part(x)


EDITS = [
    *(passed_on, aliased, subscripted, filled, optional, attribute_of_a_function, option_of_a_library, getter),
    lambda n: [lambda x: x[:1].sum(), lambda x: x[:3].sum()][n - 1],
    lambda n: [lambda x: x[1:].sum(), lambda x: x[:1].sum()][n - 1],
    lambda n: [lambda x, a=1, b=2: a - b, lambda x, a=1, b=2: b - a][n - 1],
    lambda n: [lambda x: x[0] if x[1] else 0, lambda x: x[0] if not x[1] else 0][n - 1],
]


@pytest.mark.parametrize("make", EDITS)
def test_what_the_code_can_reach_without_naming_it_is_compared(make, search):
    assert_noticed(lambda n, budget: search(make(n), budget))


def test_an_object_that_is_only_called_or_read_by_name_may_hold_other_things(search):
    class Model:
        def __init__(self, began):
            self.began, self.gain = began, 2

        def __call__(self, x):
            return self.gain * x[0]

    def objective(model, config):
        return lambda x, flags: model(x) + config.get("offset", 0) + flags.gain

    for n in (1, 2):
        flags = types.SimpleNamespace(gain=1, hours=n)
        assert search(objective(Model(n), {"offset": 1, "budget": n}), 20 * n, args=(flags,)).nfev == 20 * n
