"""A translation is reused while nothing it read has changed, and never after."""

import functools
import sys
import types
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import OptimizeResult

from swarmfuse._compiler import CompileError, Signature, translate
from tests.compiler.harness import uniform
from tests.corpus.objectives_open import CASES
from tests.probe import evaluate

SIGNATURE = Signature(3, True)
POINTS = uniform(3, count=4)
SCALE = 2.0


def current(function, *args):
    """The program, checked against Python as it is now."""
    program = translate(function, args, SIGNATURE)
    np.testing.assert_allclose(evaluate(program, SIGNATURE, POINTS)[:, 0], [function(x, *args) for x in POINTS])
    return program


def helper(value, factor=2.0):
    return value * factor


@dataclass
class Model:
    gain: float
    shared = 1.5

    def __call__(self, x):
        return x[0] * (self.gain * self.shared)


def setting_global(monkeypatch):
    return (lambda x: x[0] * SCALE), lambda: monkeypatch.setattr(sys.modules[__name__], "SCALE", 3.0)


def setting_cell(monkeypatch):
    scale = 2.0

    def change():
        nonlocal scale
        scale = 0.0

    return (lambda x: x[0] * scale), change


def editing_array(monkeypatch):
    weights = np.ones((50, 3))
    return (lambda x: x[0] * weights.sum()), lambda: weights.__setitem__((17, 1), 5.0)


def editing_nested_containers(monkeypatch):
    config = {"stages": [{"weights": np.ones(3)}, [1.0, 2.0]]}
    return (lambda x: x[0] * config["stages"][1][0]), lambda: config["stages"][1].reverse()


def setting_attribute(monkeypatch):
    model = Model(2.0)
    return model, lambda: setattr(model, "gain", 5.0)


def setting_class_attribute(monkeypatch):
    return Model(2.0).__call__, lambda: monkeypatch.setattr(Model, "shared", 4.0)


def shadowing_class_attribute(monkeypatch):
    model = Model(2.0)
    return model, lambda: setattr(model, "shared", 5.0)


def setting_module_attribute(monkeypatch):
    config = types.ModuleType("config")
    config.scale = 2.0
    return (lambda x: x[0] * config.scale), lambda: setattr(config, "scale", 7.0)


def setting_default(monkeypatch):
    return (lambda x: helper(x[0])), lambda: monkeypatch.setattr(helper, "__defaults__", (9.0,))


def editing_partial(monkeypatch):
    bound = functools.partial(helper, factor=3.0)
    return (lambda x: bound(x[0])), lambda: bound.keywords.update(factor=4.0)


def editing_frame(monkeypatch):
    table = pd.DataFrame({"a": [1.0, 2.0]})
    return (lambda x: x[0] * table["a"].sum()), lambda: table.loc.__setitem__((1, "a"), 8.0)


def editing_frame_behind_a_method(monkeypatch):
    table = pd.DataFrame({"a": [1.0, 2.0], "site": ["u", "v"]})
    return (lambda x: x[0] * table.groupby("site")["a"].max().iloc[0]), lambda: table.loc.__setitem__((1, "site"), "u")


def editing_a_key(monkeypatch):
    class Material:
        def __init__(self):
            self.density = 2.0

    steel = Material()
    amounts = {steel: 3.0}
    return (lambda x: x[0] * sum(m.density * n for m, n in amounts.items())), lambda: setattr(steel, "density", 7.8)


def rebinding_a_fraction(monkeypatch):
    config = {"ratio": Fraction(2, 3)}
    return (lambda x: x[0] * float(config["ratio"])), lambda: config.update(ratio=Fraction(6))


def rebinding_the_limits_of_a_type(monkeypatch):
    config = {"limits": np.finfo(np.float32)}
    return (lambda x: x[0] * float(config["limits"].eps)), lambda: config.update(limits=np.finfo(np.float16))


def editing_the_attrs_of_a_frame(monkeypatch):
    table = pd.DataFrame({"a": [1.0]})
    table.attrs["scales"] = [2.0]
    return (lambda x: x[0] * table.attrs["scales"][0]), lambda: table.attrs["scales"].insert(0, 6.0)


def renaming_an_index(monkeypatch):
    table = pd.DataFrame({"a": [1.0]}, pd.Index([3], name="ab"))
    return (lambda x: x[0] * float(len(table.index.name))), lambda: setattr(table.index, "name", "abc")


def reordering_categories(monkeypatch):
    table = pd.DataFrame({"site": pd.Categorical(["u", "v"]), "a": [1.0, 2.0]})

    def change():
        table["site"] = table["site"].cat.reorder_categories(["v", "u"])

    return (lambda x: x[0] * table.sort_values("site")["a"].iloc[0]), change


DATA_CHANGES = [
    editing_the_attrs_of_a_frame,
    editing_a_key,
    setting_global,
    setting_cell,
    editing_array,
    editing_nested_containers,
    setting_attribute,
]
DATA_CHANGES += [setting_class_attribute, shadowing_class_attribute, setting_module_attribute, setting_default]
DATA_CHANGES += [editing_partial, editing_frame, editing_frame_behind_a_method]


@pytest.mark.parametrize("scenario", DATA_CHANGES)
def test_new_values_are_used_with_the_same_source(scenario, monkeypatch):
    function, change = scenario(monkeypatch)
    before = current(function)
    assert translate(function, (), SIGNATURE) is before
    change()
    after = current(function)
    assert after.source == before.source
    assert not np.array_equal(after.data, before.data)


def test_new_code_is_used(monkeypatch):
    def function(x):
        return abs(helper(x[0]))

    sources = {current(function).source}
    monkeypatch.setattr(helper, "__code__", (lambda value, factor: value + factor).__code__)
    sources.add(current(function).source)
    monkeypatch.setitem(globals(), "abs", np.square)
    sources.add(current(function).source)
    assert len(sources) == 3


def test_arguments_are_compared_by_value():
    def function(x, weights, shift, scale):
        return weights @ (x - shift) * scale

    first = current(function, np.ones(3), 1.0, 1.0)
    assert translate(function, (np.ones(3), 1.0, 1.0), SIGNATURE) is first
    assert current(function, np.arange(3.0), 0.0, -2.5).source == first.source


def test_closures_of_one_factory_are_told_apart():
    def make(scale):
        return lambda x: x[0] * scale

    def both(x, f, g):
        return f(x) - 2 * g(x)

    one = make(1.0)
    current(both, one, one)
    current(both, one, make(2.0))


def test_a_fallback_ends_with_its_cause():
    options = {"verbose": True}

    def function(x):
        if options["verbose"]:
            print(x)
        return x[0] * SCALE

    for _ in range(2):
        with pytest.raises(CompileError, match="prints"):
            translate(function, (), SIGNATURE)
    options["verbose"] = False
    current(function)


def test_threads_trace_side_by_side():
    def sources(double):
        cases = [case for case in CASES if case.compilable]
        return [translate(lambda x, c=c: c.fun(x, *c.args), (), Signature(len(c.bounds), double)).source for c in cases]

    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(sources, [False] * 4))
    assert all(result == results[0] for result in results)


def test_dictionaries_of_other_classes_and_deques_are_followed():
    class Settings(dict):
        __getattr__ = dict.__getitem__

    settings, earlier, recent = Settings(gain=2.0), OptimizeResult(x=np.ones(3)), deque([1.0, 2.0], 2)

    def function(x):
        return settings.gain * x[0] + settings["gain"] + settings.get("bias", 0) + earlier.x @ x + sum(recent)

    current(function)
    for change in (lambda: settings.update(gain=3.0, bias=1.0), lambda: earlier.x.fill(2), lambda: recent.append(7.0)):
        change()
        current(function)


@pytest.mark.parametrize(
    "scenario", [rebinding_a_fraction, rebinding_the_limits_of_a_type, renaming_an_index, reordering_categories]
)
def test_objects_that_are_folded_whole_are_guarded_whole(scenario, monkeypatch):
    function, change = scenario(monkeypatch)
    before = current(function)
    change()
    assert current(function) is not before
