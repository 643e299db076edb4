"""Whole functions against Python: the corpus, the idioms and generated programs, with and without source text."""

import importlib.util
import sys
from pathlib import Path

import numpy as np
import pytest

import swarmfuse as sf
from swarmfuse._compiler import CompileError, Signature, translate
from tests.backends.cuda.test_nvrtc import compiles, nvrtc  # noqa: F401 (a fixture)
from tests.compiler import problems
from tests.compiler.frontend import idioms, long_run, programs, typed_programs
from tests.compiler.frontend.long_run import dyadic_points
from tests.compiler.harness import agree, in_python, team_on, uniform
from tests.corpus.objectives_open import CASES
from tests.probe import evaluate
from tests.registry import Call

COMPILABLE = [case for case in CASES if case.compilable]
DIM = max(len(case.bounds) for case in COMPILABLE)


def in_unit_box(case):
    low, high = np.array(case.bounds, float).T
    return lambda u: case.fun(low + u[: len(low)] * (high - low), *case.args)


def all_cases(u, functions):
    return tuple([function(u) for function in functions])


@pytest.fixture(scope="module")
def corpus():
    """The corpus as one function, with Python's values at 1,000 points."""
    functions, points = [in_unit_box(case) for case in COMPILABLE], uniform(DIM, 0, 1, 1000)
    return functions, points, in_python(all_cases, points, (functions,))


def test_corpus(corpus, device):
    functions, points, want = corpus
    signature = Signature(DIM, True)
    got = evaluate(translate(all_cases, (functions,), signature), signature, points, device, team_on(device))
    close = np.isclose(got, want, rtol=1e-7, equal_nan=True)
    assert [case.name for case, column in zip(COMPILABLE, close.T, strict=True) if not column.all()] == []


def test_corpus_in_float32(corpus):
    functions, points, want = corpus
    signature = Signature(DIM, False)
    got = evaluate(translate(all_cases, (functions,), signature), signature, points)
    assert np.isclose(got, want, rtol=1e-3, atol=1e-5, equal_nan=True).mean(axis=0).min() > 0.9


def groups(functions, size):
    return [functions[k : k + size] for k in range(0, len(functions), size)]


@pytest.mark.parametrize("functions", groups(idioms.IDIOMS, 8), ids=lambda functions: functions[0].__name__)
def test_idioms(functions):
    agree(functions, uniform(6, count=32))


@pytest.mark.parametrize("functions", groups(problems.PROBLEMS, 7), ids=lambda functions: functions[0].__name__)
def test_problems(functions):
    agree(functions, uniform(6, 0.1, 0.9, 32))


def test_idioms_on_each_device(device):
    chosen = [idioms.bisection, idioms.builtins, idioms.grows_lists, idioms.schedule, idioms.triangular_slices]
    agree(
        [*chosen, idioms.first_time_reached, idioms.raised_in_a_long_loop],
        uniform(6, count=32),
        device=device,
        team=team_on(device),
    )


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_the_generated_code_builds_for_cuda(nvrtc, dtype):  # noqa: F811
    functions = [in_unit_box(case) for case in COMPILABLE]
    arguments = lambda u: sum(all_cases(u, functions)), [(0, 1)] * DIM
    call = Call(sf.minimize, arguments, {"method": "pso", "dtype": dtype})
    assert compiles(nvrtc, call)


def without_source(text):
    namespace = {"__name__": __name__}
    exec(compile(text, "<stdin>", "exec"), namespace)
    return namespace


def test_idioms_without_source():
    need_source = ("caught_errors", "raised_in_a_long_loop", "matches")
    functions = without_source(Path(idioms.__file__).read_text())["IDIOMS"]
    for group in groups(functions, 8):  # those of `test_idioms`, whose builds serve if the C is the same
        agree([function for function in group if function.__name__ not in need_source], uniform(6, count=16))


def load(path, text):
    path.write_text(text)
    spec = importlib.util.spec_from_file_location(path.stem, path)
    module = importlib.util.module_from_spec(spec)
    exec(compile(text, str(path), "exec"), vars(module))
    return module


def translates(function):
    """Whether it compiles, to a program small enough to build quickly."""
    try:
        return translate(function, (), Signature(6, True)).source.count("\n") < 700
    except CompileError as error:
        assert "could not be traced" not in str(error)  # noqa: PT017
        return False


def check_generated(namespace, seeds, size, **where):
    functions = [namespace[f"f{seed}"] for seed in seeds if translates(namespace[f"f{seed}"])]
    assert len(functions) >= len(seeds) / 2
    for group in groups(functions, size):
        agree(group, dyadic_points(), **where)


def test_generated_programs(device, tmp_path):
    seeds = range(24 if device == "cpu" else 4)
    check_generated(
        vars(load(tmp_path / "generated.py", programs.source(seeds))), seeds, 4, device=device, team=team_on(device)
    )


@pytest.mark.parametrize("double", [True, False])
def test_generated_programs_on_integers_and_float32(device, double):
    seeds = [seed for seed in range(32 if device == "cpu" else 16) if typed_programs.is_double(seed) == double]
    counts, wrong = long_run.check(typed_programs, seeds[:: 1 if device == "cpu" else 3], double, device)
    assert wrong == []
    assert counts["agree"] > counts.total() / 2


def test_generated_programs_without_source():
    seeds = range(100, 112)
    check_generated(without_source(programs.source(seeds, with_try=False)), seeds, 4)


def test_lambdas_on_one_line():
    agree([lambda x: x[0] + 1, lambda x: x[0] * 2, (lambda k: lambda x: x[0] ** k)(3), lambda x: 7.5], uniform(1))


def test_a_file_edited_after_import_is_not_believed(tmp_path):
    module = load(tmp_path / "edited.py", "def f(x):\n    return x[0] + 1\n")
    (tmp_path / "edited.py").write_text("def f(x):\n    return x[0] + 2\n")
    agree(module.f, uniform(1))


def test_a_notebook_cell_is_read_from_the_line_cache(monkeypatch):
    text = "import math\ndef f(x):\n    try:\n        return math.log(x[0])\n    except ValueError:\n        return 0\n"
    monkeypatch.setitem(sys.modules["linecache"].cache, "<cell>", (len(text), None, text.splitlines(True), "<cell>"))
    namespace = without_source("import math")
    exec(compile(text.replace("import math", ""), "<cell>", "exec"), namespace)
    agree(namespace["f"], uniform(1))
