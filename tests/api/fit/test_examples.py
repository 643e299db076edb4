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


def test_i_beam(run):
    names = run("i_beam")
    front = names["front"]
    designs = [{name: values[k] for name, values in front.params.items()} for k in range(len(front.x))]
    assert front.compiled
    assert max(max(names["limits"](**design)) for design in designs) <= 1e-12
    np.testing.assert_allclose([names["cost_and_sag"](**design) for design in designs], front.fun)
    stiffest = names["cost_and_sag"]("steel", height=500, width=300, flange=30, web=16)
    np.testing.assert_allclose(front.fun[-1], stiffest, rtol=0.01)


def test_pelts(run):
    result = run("pelts")["result"]
    assert result.compiled
    assert result.rss == pytest.approx(594.744, rel=1e-4)
