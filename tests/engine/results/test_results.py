"""Results, methods and optimisers as Python objects, and results as files."""

import copy
import pickle

import numpy as np
import pytest

import swarmfuse as sf

BOX = [(-1, 1)] * 2
QUICK = {"method": "pso", "evaluate": "python", "device": "cpu", "max_evals": 100, "seed": 0}


@pytest.mark.parametrize("kind", [sf.PSO, sf.DE, sf.CMAES, sf.Cuckoo, sf.GA, sf.MultiSwarm, sf.Hybrid])
def test_methods_with_the_same_options_are_equal(kind):
    assert len({kind(16), kind(16), copy.deepcopy(kind(16)), pickle.loads(pickle.dumps(kind(16)))}) == 1
    assert kind(16) != kind(32)


def test_methods_differ_by_class_and_by_matrix():
    assert sf.MultiSwarm() != sf.Hybrid()
    assert sf.PSO(topology=np.eye(3)) == sf.PSO(topology=np.eye(3).tolist())
    assert sf.PSO(topology=np.eye(3)) not in (sf.PSO(topology=np.ones((3, 3))), sf.PSO(topology=np.eye(4)), sf.PSO())


@pytest.mark.parametrize(
    "search",
    [
        lambda **options: sf.minimize(lambda x: np.nan, BOX, **options),
        lambda **options: sf.minimize_batch(lambda x, a: a * x[0], BOX, [1, np.nan], history=True, runs=2, **options),
    ],
)
def test_results_compare_whole(search, tmp_path):
    result = search(**QUICK)
    result.save(tmp_path / "result")
    assert result == sf.Result.load(tmp_path / "result") == pickle.loads(pickle.dumps(result)) == search(**QUICK)
    changed = copy.deepcopy(result)
    changed.runs.x[..., 0] += 1
    assert changed != result
    shorter = result.copy()
    del shorter.history
    assert (type(shorter), shorter == result, "history" in result) == (sf.Result, False, True)


def test_saving_loses_no_file(tmp_path):
    result = sf.minimize(np.sum, BOX, checkpoint=tmp_path / "search", **QUICK)
    before = (tmp_path / "search").read_bytes()
    with pytest.raises(ValueError, match="holds a checkpoint"):
        result.save(tmp_path / "search")
    assert (tmp_path / "search").read_bytes() == before
    with pytest.raises(ValueError, match="does not exist"):
        result.save(tmp_path / "absent" / "result")
    (tmp_path / "link").symlink_to("target")
    result.save(tmp_path / "link")
    with pytest.raises(TypeError, match="cannot be saved"):
        sf.Result(result, folder=tmp_path).save(tmp_path / "link")
    assert sf.Result.load(tmp_path / "target") == result


def test_an_optimizer_shows_its_state():
    optimizer = sf.Optimizer(BOX, **QUICK)
    optimizer.tell(np.full(len(optimizer.ask()), 2.5))
    assert repr(optimizer) == "<Optimizer: PSO, dim=2, nfev=32, fun=2.5, status='running'>"


def test_a_callback_must_give_one_verdict():
    with pytest.raises(TypeError, match=r"callback returned 2 values.*all\(\)"):
        sf.minimize_batch(lambda x, a: a * x[0], BOX, [1, 2], callback=lambda r: r.fun < 0, **QUICK)


@pytest.mark.parametrize("bounds", [sf.Bits(40), [(-0.1, 0.3)] * 40], ids=["bits", "reals"])
def test_the_points_of_many_runs_have_their_values(device, bounds):
    options = {"method": sf.GA(8), "runs": 500, "max_iters": 2, "dtype": "float32", "seed": 0, "device": device}
    runs = sf.minimize(lambda x: np.sum(x), bounds, **options).runs
    assert runs.x.dtype == (np.int64 if isinstance(bounds, sf.Bits) else np.float64)
    np.testing.assert_allclose(runs.x.sum(axis=1), runs.fun, atol=1e-5)
