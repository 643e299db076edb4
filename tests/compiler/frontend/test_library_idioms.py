"""Code in the style of libraries: its values, and the reasons given where it does not compile."""

import contextlib
import functools
import importlib.util
import logging
import math
import re
import sys
from pathlib import Path

import numpy as np
import pytest

import swarmfuse as sf
from tests.compiler.frontend import library_idioms
from tests.compiler.frontend.library_idioms import GRID, IDIOMS, SWITCHED_OFF, Doubling
from tests.compiler.harness import agree, uniform

BOX = [(-2, 2)] * 6


def test_idioms():
    assert not agree(IDIOMS, uniform(6, count=32)).flags


def test_idioms_without_source():
    namespace = {"__name__": __name__}
    exec(compile(Path(library_idioms.__file__).read_text(), "<stdin>", "exec"), namespace)
    need_source = ("optional_import", "cleans_up", "own_context_manager", "names_a_series_if_it_is_one")
    functions = [function for function in namespace["IDIOMS"] if function.__name__ not in need_source]
    assert not agree(functions, uniform(6, count=32)).flags


def test_switching_a_logger_on_is_noticed():
    assert sf.explain(library_idioms.loggers, BOX).compiled
    SWITCHED_OFF.setLevel(logging.WARNING)
    try:
        assert "level of the logger 'tests.switched_off'" in sf.explain(library_idioms.loggers, BOX).reason
    finally:
        SWITCHED_OFF.setLevel(logging.ERROR)


def test_a_mask_that_is_no_longer_empty_is_noticed(monkeypatch):
    monkeypatch.setattr(library_idioms, "GRID", GRID - 1)
    assert "changes data from outside" in sf.explain(library_idioms.writes_through_empty_masks, BOX).reason


def test_a_context_manager_that_swallows_errors_is_declined():
    class Forgiving(Doubling):
        def __exit__(self, kind, *details):
            return True

    def function(x):
        with Forgiving({"factor": 1}):
            return 1 / int(x[0])
        return 0

    assert "swallows errors" in sf.explain(function, BOX).reason


def test_numba():
    numba = pytest.importorskip("numba")

    def total(x):
        value = 0.0
        for i in numba.prange(len(GRID)):
            value += (x[0] * GRID[i] - x[1]) ** 2
        return value

    lazy = numba.vectorize(lambda t, a: t - a if t > a else 0.0)
    truncating = numba.vectorize(["int64(float64)"])(lambda t: 3 * t)
    agree([total, lambda x: lazy(GRID, x[0]), lambda x: lazy(x[1], 1.0), truncating], uniform(6, count=8))


def test_numba_has_its_own_arithmetic():
    numba = pytest.importorskip("numba")
    pixels, single = np.array([200, 100], np.uint8), np.float32(0.1)

    @numba.njit("UniTuple(float64, 8)(int64, float64)")
    def machine(n, a):
        out = np.zeros(1, numba.float64)
        out[0] = n / 2
        hashed = (n * 6364136223846793005 + 1442695040888963407) % 1000
        rooted = math.isnan(math.sqrt(a))
        return out[0], pixels[0] + pixels[1], pixels[0] * n, hashed, 2**n, rooted + rooted, single * a, 1 / n

    agree(lambda x: machine(2 * x[0], float(x[1])), uniform(2, count=16))


def test_what_libraries_wrap_their_functions_in():
    @functools.singledispatch
    def size(value):
        return abs(value)

    size.register(np.ndarray, lambda values: np.sum(values**2))
    size.register(int, lambda value: -1)
    quiet = np.errstate(divide="ignore")(lambda x: 1 / x)

    def masks(x):
        logging.getLogger("optics").getChild("lens").debug("at %s", x)
        out = np.zeros(3, np.result_type(x, 1))
        np.place(out, x > 0, [2.0, 3.0])
        np.putmask(out, x < -1, x)
        return out, np.extract(x > 0, x).sum(), importlib.util.find_spec("no_such_module") is None

    agree([lambda x: size(x) + size(max(x[0], 0)), quiet, masks], uniform(3, count=16))
    managed = contextlib.contextmanager(lambda: iter([0]))
    assert "decorated with contextlib.contextmanager" in sf.explain(lambda x: managed(), BOX).reason


@pytest.fixture
def package(tmp_path, monkeypatch):
    """An installed package with two functions, of which one draws random numbers."""
    (tmp_path / "optics-1.0.dist-info").mkdir()
    (tmp_path / "optics").mkdir()
    (tmp_path / "optics" / "constants.py").write_text("INDEX = 1.5\n")
    (tmp_path / "optics" / "__init__.py").write_text(
        "import random\ndef noisy(v):\n    return v + random.random()\n"
        "def path(v):\n    from .constants import INDEX\n    return INDEX * v\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    yield importlib.import_module("optics")
    for name in ("optics", "optics.constants"):
        sys.modules.pop(name, None)


def test_a_relative_import(package):
    assert sf.explain(lambda x: package.path(x[0]), BOX).compiled


def test_a_reason_names_the_users_line_and_the_librarys(package):
    def helper(v):
        return package.noisy(v)

    reason, line = sf.explain(lambda x: helper(x[0]), BOX).reason, helper.__code__.co_firstlineno + 1
    assert reason.startswith(f"{__file__}:{line}: it draws random numbers")
    assert f"(in {package.__file__}:3). That is inside optics" in reason


def test_a_reason_in_another_file_of_the_users_names_the_caller_too():
    reason = sf.explain(lambda x: library_idioms.sinc("a"), BOX).reason
    assert re.match(rf"{re.escape(library_idioms.__file__)}:\d+: .*\(called from {re.escape(__file__)}:\d+\)", reason)


def test_a_function_is_not_said_to_be_broken():
    assert "If it works in Python" in sf.explain(lambda x: x.missing, BOX).reason
