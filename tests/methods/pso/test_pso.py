import sys
from pathlib import Path

import numpy as np
import pytest

import swarmfuse as sf
from tests import state
from tests.corpus import objectives_open
from tests.objectives import Recorder

LOW, HIGH = np.array([-5.0, -1, 0, 2, -3]), np.array([5.0, 3, 1, 4, -2.5])
MATRIX = np.random.default_rng(0).random((11, 11)) < 0.3


def informants(method, swarms):
    """Entry [i, j]: particle j informs particle i."""
    if not isinstance(method.topology, str):
        return MATRIX
    index = np.arange(11)
    if method.topology == "ring":
        return np.isin((index[:, None] - index) % 11, (1, 10))
    informed_by = np.full((11, 11), method.topology == "global")
    if method.topology == "random":
        informed_by[state.field(swarms, "links"), index] = True
    return informed_by


@pytest.mark.parametrize(
    "options",
    [
        {"topology": "ring", "wall": "stop", "inertia": 1.1},
        {"topology": "global", "wall": "reflect", "velocity_cap": 0.3},
        {"topology": "random", "wall": "clip", "cognitive": 0.5, "social": 2.5},
        {"topology": MATRIX, "wall": "random"},
    ],
    ids=["ring", "global", "random", "matrix"],
)
def test_generations_match_a_plain_twin(options, quick_device):
    method = sf.PSO(11, **options)
    swarms = state.start(sf.functions.rastrigin, np.c_[LOW, HIGH], method=method, device=quick_device)
    team, outside = swarms.setup.layout.plan.team, 0
    state.step(swarms)
    for _ in range(12):
        x, v, best_x, best = (state.field(swarms, name) for name in ("x", "velocity", "best_x", "best_scores"))
        informant = np.where(informants(method, swarms) | np.eye(11, dtype=bool), best, np.inf).argmin(axis=1)
        stream, r1, r2, fresh = state.Stream(swarms), *np.zeros((3, 11, 5 + team))
        for first in range(0, 5, team):
            r1[:, first : first + team], r2[:, first : first + team] = (r.reshape(11, -1) for r in stream.unit_pair())
            if method.wall == "random":
                fresh[:, first : first + team] = stream.unit().reshape(11, -1)
        v = method.inertia * v + method.cognitive * r1[:, :5] * (best_x - x)
        v += method.social * r2[:, :5] * (best_x[informant] - x)
        if method.velocity_cap:
            v = np.clip(v, -0.3 * (HIGH - LOW), 0.3 * (HIGH - LOW))
        moved = x + v
        clipped = np.clip(moved, LOW, HIGH)
        repaired = {"reflect": 2 * clipped - moved, "random": LOW + (HIGH - LOW) * fresh[:, :5]}.get(
            method.wall, clipped
        )
        x = np.where(clipped == moved, moved, repaired)
        v = np.where(clipped == moved, v, {"clip": v, "reflect": -v}.get(method.wall, 0))
        outside += np.sum(clipped != moved)

        state.step(swarms)
        np.testing.assert_allclose(state.field(swarms, "x"), x, atol=1e-8)
        np.testing.assert_allclose(state.field(swarms, "velocity"), v, atol=1e-8)
        improved = sf.functions.rastrigin(x) < best
        np.testing.assert_allclose(state.field(swarms, "best_x"), np.where(improved[:, None], x, best_x), atol=1e-8)
    assert outside > 0


def test_links_are_redrawn_exactly_when_the_best_did_not_improve():
    swarms = state.start(sf.functions.rastrigin, np.c_[LOW, HIGH], method=sf.PSO(11, "random", wall="clip"))
    state.step(swarms)
    outcomes = set()
    for _ in range(60):
        links, incumbent = state.field(swarms, "links"), float(state.field(swarms, "incumbent_value"))
        state.step(swarms)
        improved = bool(state.field(swarms, "incumbent_value") < incumbent)
        assert np.array_equal(links, state.field(swarms, "links")) == improved
        outcomes.add(improved)
    assert outcomes == {True, False}


@pytest.mark.parametrize("start", ["half", "zero", "uniform"])
def test_velocity_start(start):
    method = sf.PSO(11, inertia=1.1, velocity_start=start)
    swarms = state.start(sf.functions.rastrigin, np.c_[LOW, HIGH], method=method, runs=60, device="cpu")
    state.step(swarms)
    x, v = (np.concatenate([state.field(swarms, name, run) for run in range(60)]) for name in ("x", "velocity"))
    share = {"half": (x + 2 * v - LOW) / (HIGH - LOW), "uniform": v / (HIGH - LOW) + 0.5}.get(start)
    if share is None:
        assert not v.any()
    else:
        np.testing.assert_allclose(np.quantile(share, [0, 0.25, 0.5, 1]), [0, 0.25, 0.5, 1], atol=0.03)


@pytest.mark.parametrize("wall", ["stop", "clip", "reflect", "random"])
def test_an_unstable_swarm_stays_inside(wall):
    recorder = Recorder(np.sum)
    sf.minimize(recorder, [(1, 4)] * 3, method=sf.PSO(8, inertia=1.8, wall=wall), max_iters=1500, evaluate="python")
    assert np.all((np.array(recorder.points) >= 1) & (np.array(recorder.points) <= 4))


@pytest.mark.parametrize(
    ("name", "limit", "mean", "deviation"),
    [
        ("sphere", 100, 0, 1e-12),
        ("griewank", 600, 0.018, 0.024),
        ("rosenbrock", 30, 50.16, 36.9),
        ("rastrigin", 5.12, 48.35, 14.43),
        ("ackley", 32, 1.12, 0.85),
    ],
)
def test_standard_2006_matches_its_published_means(name, limit, mean, deviation, quick_device):
    options = {"method": "spso2006", "max_evals": 30_000, "runs": 100, "seed": 0, "device": quick_device}
    found = sf.minimize(getattr(sf.functions, name), [(-limit, limit)] * 30, **options).runs.fun
    assert abs(found.mean() - mean) < 3.5 * np.hypot(deviation / np.sqrt(50), found.std() / np.sqrt(100))


def solved(fun, bounds, args, best, device):
    options = {"method": sf.PSO(32, "ring"), "max_iters": 1000, "device": device, "evaluate": "compiled"}
    return sum(sf.minimize(fun, bounds, args, seed=seed, **options).fun <= best for seed in range(20))


@pytest.mark.parametrize("name", ["ring_down", "inverse_kinematics"])
def test_ring_solves_real_problems(name, quick_device):
    case = next(case for case in objectives_open.CASES if case.name == name)
    assert solved(case.fun, case.bounds, case.args, case.best * (1 + 1e-4) or 1e-6, quick_device) >= 19


def test_ring_reaches_the_certified_residual_of_chwirut1(quick_device, monkeypatch):
    folder = Path(__file__).parents[4] / "shared" / "corpus"
    if not (folder / "nist.py").exists():
        pytest.skip("NIST's files are not beside the checkout")
    monkeypatch.syspath_prepend(folder)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    problem = __import__("nist").load("Chwirut1")
    assert solved(problem.rss, problem.bounds, (), problem.certified_rss * (1 + 1e-4), quick_device) >= 19


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"population": 0}, "population must be at least 1, not 0"),
        ({"topology": "rings"}, "did you mean 'ring'"),
        ({"topology": np.ones((3, 4))}, r"\(3, 4\)"),
        ({"topology": MATRIX, "population": 5}, "11 rows, but population is 5"),
        ({"wall": "bounce"}, "'reflect'"),
        ({"inertia": np.nan}, "inertia must be finite"),
        ({"velocity_cap": 0}, "above 0"),
    ],
)
def test_bad_options(options, words):
    with pytest.raises(ValueError, match=words):
        sf.PSO(**options)
