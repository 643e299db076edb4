"""The examples with pictures run, compile, and reach their answers."""

import runpy
from pathlib import Path

import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot

matplotlib.use("agg")


@pytest.fixture
def run(tmp_path, monkeypatch):
    def run(name):
        monkeypatch.chdir(tmp_path)
        names = runpy.run_path(str(Path(__file__).parents[3] / "examples" / f"{name}.py"))
        assert (tmp_path / f"{name}.png").exists()
        return names

    yield run
    pyplot.close("all")


def test_oscillation(run):
    names = run("oscillation")
    assert (abs(names["result"].x - names["truth"]) < 3 * names["result"].stderr).all()


def test_parameter_map(run):
    names = run("parameter_map")
    np.testing.assert_array_equal(names["result"].success, names["cell"])
    assert names["covered"] == pytest.approx(0.954, abs=0.01)


def test_coating(run):
    result = run("coating")["result"]
    assert result.x.sum() <= 240
    assert result.fun < 0.11
