"""SciPy's own tests of the public `differential_evolution`, run on ours."""

import inspect
import os

import pytest

from swarmfuse.scipy import differential_evolution

theirs = pytest.importorskip("scipy.optimize.tests.test__differential_evolution")  # some distributions leave them out

DOCUMENTED_DIFFERENCES = {
    "test_intermediate_result": "the result has no population",
    "test_vectorized": "nfev counts points, and `updating` is always deferred, with no warning",
    "test_strategy_fn": "a callable strategy is replaced, with a warning",
}
# These repeat the kind of problem of test_L3 and test_L4, and each would take a build of its own.
ALIKE = {"test_L1", "test_L2", "test_L5", "test_L6", "test_L7", "test_L8", "test_L9"}
PUBLIC = [
    name
    for name, test in vars(theirs.TestDifferentialEvolutionSolver).items()
    if name.startswith("test") and "differential_evolution" in inspect.unwrap(test).__code__.co_names
]


def cases():
    for name in PUBLIC:
        if name in DOCUMENTED_DIFFERENCES:
            yield pytest.param(name, marks=pytest.mark.xfail(reason=DOCUMENTED_DIFFERENCES[name], strict=True))
        elif name not in ALIKE or os.environ.get("SWARMFUSE_TEST_ALL"):
            yield name


@pytest.mark.filterwarnings("ignore::swarmfuse.CompileWarning", "ignore:swarmfuse cannot honour")
@pytest.mark.parametrize("name", list(cases()))
def test_as_scipy(name, monkeypatch):
    monkeypatch.setattr(theirs, "differential_evolution", differential_evolution)
    suite = theirs.TestDifferentialEvolutionSolver()
    suite.setup_method()
    try:
        getattr(suite, name)()
    finally:
        suite.teardown_method()
