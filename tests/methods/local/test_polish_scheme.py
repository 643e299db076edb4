"""How the polish joins a method's scheme. Nothing here is built."""

from dataclasses import replace

import pytest

import swarmfuse as sf
from swarmfuse._kernel.component import Component
from swarmfuse._kernel.fields import uniform
from swarmfuse._kernel.scheme import Task
from swarmfuse._methods.local.polish import with_polish

TASK = Task(6, "box", 0, False, True, 300.0, True, 0, 1, 0, False, None, None)


@pytest.mark.parametrize("entries", [{"runs_polish": True}, {"constants": {"METHOD_POLISHES": 1}}])
def test_a_method_that_runs_the_polish_gets_only_its_budget(entries):
    scheme = replace(sf.DE().scheme(TASK), **entries)
    polished = with_polish(scheme, TASK)
    assert (polished.sources, polished.fields) == (scheme.sources, scheme.fields)
    assert polished.constants["METHOD_POLISHES"]
    assert polished.polish_evals == 1000 * (TASK.dim + 2)


@pytest.mark.parametrize("constrained", [False, True])
def test_a_diagonal_cmaes_lends_its_state_and_gains_correlations_under_constraints(constrained):
    task = replace(TASK, constrained=constrained)
    scheme = sf.CMAES(50, diagonal=True).scheme(task)
    polished = with_polish(scheme, task)
    assert set(scheme.fields) < set(polished.fields)
    assert polished.options["cma_first_lambda"] == 50
    assert ("cma_correlation" in {field.name for field in polished.fields}) == constrained


def test_a_field_that_clashes_with_the_polish_is_refused():
    scheme = sf.DE().scheme(TASK) | Component(fields=(uniform("lbfgs_pairs", "scalar"),))
    with pytest.raises(ValueError, match="lbfgs_pairs"):
        with_polish(scheme, TASK)
