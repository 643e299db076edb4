"""The pictures of a front, and `swarmfuse pareto`."""

import csv
import json

import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot

import swarmfuse as sf
from swarmfuse._cli import main

matplotlib.use("agg")


@pytest.fixture(autouse=True)
def closed():
    yield
    pyplot.close("all")


def front_of(objectives):
    return sf.Front(fun=np.random.default_rng(0).random((7, objectives)) * 10 ** np.arange(objectives))


def test_two_objectives_are_points_in_the_plane():
    ax = sf.plot.front({"a": front_of(2), "b": front_of(2)}, ["cost", "sag"])
    np.testing.assert_array_equal(ax.collections[1].get_offsets(), front_of(2).fun)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("cost", "sag")
    assert [text.get_text() for text in ax.get_legend().texts] == ["a", "b"]


def test_three_are_points_in_space_and_more_are_lines():
    assert sf.plot.front(front_of(3)).get_zlabel() == "fun[2]"
    f = front_of(5).fun
    drawn = [line.get_ydata() for line in sf.plot.front(front_of(5)).lines[:7]]
    np.testing.assert_allclose(drawn, (f - f.min(axis=0)) / np.ptp(f, axis=0))
    with pytest.raises(ValueError, match="2 names for 5 objectives"):
        sf.plot.front(front_of(5), ["a", "b"])


def test_the_command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "rod.py").write_text("def both(radius):\n    return radius**2, 1 / radius\n")
    command = ["pareto", "rod.py:both", "--bound", "radius=1:3", "--points", "9", "--max-iters", "30", "--seed", "0"]
    with pytest.raises(SystemExit, match="0"):
        main([*command, "--json", "--output", "front.csv", "--plot", "front.png"])
    document = json.loads(capsys.readouterr().out)
    header, *rows = csv.reader((tmp_path / "front.csv").read_text().splitlines())
    radius, area, sag, _ = np.array(rows, float).T
    assert (header, document["names"]) == (["radius", "fun[0]", "fun[1]", "violation"], ["radius"])
    np.testing.assert_allclose([area, sag], [radius**2, 1 / radius])
    np.testing.assert_array_equal(document["fun"], np.column_stack([area, sag]))
    assert (len(radius), radius[0] < 1.01, radius[-1] > 2.99) == (9, True, True)
    assert pyplot.imread(tmp_path / "front.png").std() > 0
    with pytest.raises(SystemExit, match="1"):
        main([*command, "--output", "rod.py"])
    assert "would overwrite rod.py" in capsys.readouterr().err
