"""Files that earlier versions wrote still open, whole."""

import json
import shutil

import numpy as np
import pytest

import swarmfuse as sf
from swarmfuse._engine.npz import FORMAT
from tests.objectives import same_bits
from tests.stored.searches import BUDGET, EXTENDED_BUDGET, FOLDER, NAMES, search


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_a_checkpoint_gives_its_result_and_goes_on(version, name, tmp_path):
    stored = sf.Result.load(FOLDER / f"format{version}" / f"{name}.result.npz")
    path = shutil.copy(FOLDER / f"format{version}" / f"{name}.checkpoint.npz", tmp_path)
    resumed = search(name, max_evals=BUDGET, checkpoint=path)
    same_bits(resumed, stored)
    assert set(stored) <= set(resumed)
    for ours, theirs in zip(resumed.runs.history.flat, stored.runs.history.flat, strict=True):
        np.testing.assert_array_equal(ours, theirs)
    extended = search(name, max_evals=EXTENDED_BUDGET, checkpoint=path)
    assert np.all(extended.nfev >= stored.nfev)
    assert np.sum(extended.nfev) > np.sum(stored.nfev)
    assert np.all(extended.success)
    # Other compilers round differently, so this cannot ask for the same bits.
    released = json.loads((FOLDER / f"extended{version}.json").read_text())[name]
    np.testing.assert_allclose(extended.fun, released["fun"], rtol=1e-6, atol=1e-12)
    np.testing.assert_allclose(extended.x, released["x"], atol=1e-6)
    np.testing.assert_allclose(extended.nfev, released["nfev"], rtol=0.1)
