"""The three hybrids against a NumPy twin that applies the switch rule in every iteration."""

import numpy as np
import pytest

import swarmfuse as sf
from tests.methods.islands.multiswarm_twin import follow, terraces

SMALL = {"swarms": 3, "migrants": 3, "exchange_interval": 10, "crossover_interval": 10, "unhealthy_iterations": 3}


def test_the_dynamic_form_switches_exactly_when_the_twin_does(device):
    swarms, twin = follow(sf.Hybrid(16, switch_after=7, **SMALL), 90, device=device, driver="fused")
    phases = np.diff([1, *twin.switched_at])
    assert len(phases) >= 5
    assert phases.min() == 7
    assert phases.max() > 14  # progress put this switch off more than once
    assert (swarms.heads["switches"] == len(phases)).all()
    assert swarms.heads["sync_count"].max() < 45


@pytest.mark.parametrize("switch_after", [1, 5, 10])
def test_a_switch_may_fall_on_an_exchange_or_a_crossover(switch_after):
    _, twin = follow(sf.Hybrid(16, switch_after=switch_after, **SMALL), 80, device="cpu", driver="staged")
    assert len(twin.switched_at) >= 3


def test_the_static_form_runs_the_ga_first_and_once():
    _, twin = follow(sf.Hybrid(16, form="static", ga_iterations=12, switch_after=2, **SMALL), 50, device="cpu")
    assert twin.switched_at == [13]


def test_the_mixed_form_exchanges_between_both_kinds():
    _, twin = follow(sf.Hybrid(16, form="mixed", switch_after=2, **SMALL), 40, device="cpu")
    assert (twin.runs_ga.tolist(), twin.exchanges, twin.switched_at) == ([False, True, False], 4, [])


def test_it_takes_other_genetic_operators():
    ga = sf.GA(crossover="sbx", mutation="polynomial", mutation_rate=0.2)
    _, twin = follow(sf.Hybrid(16, switch_after=4, ga=ga, **SMALL), 50, device="cpu")
    assert len(twin.switched_at) >= 2


def test_the_result_reports_the_phases_whatever_the_length_of_a_launch():
    method = sf.Hybrid(16, switch_after=7, **SMALL)
    swarms, twin = follow(method, 90, device="cpu")
    result = sf.minimize(terraces, [(-3, 4)] * 5, method=method, max_iters=90, seed=0, device="cpu")
    switches = len(twin.switched_at)
    assert (result.switches, result.ga_phases, result.pso_phases) == (switches, (switches + 1) // 2, switches // 2 + 1)
    assert (result.mutations, result.fun) == (twin.mutations, twin.swarm_best_f.min())
    assert result.improved_at == swarms.heads["improved_at"][swarms.heads["incumbent_value"] == result.fun].min()


@pytest.mark.parametrize("beyond", [-1, 0, 1])
def test_a_search_whose_budget_ends_at_a_synchronisation_can_be_extended(beyond, tmp_path):
    def search(max_evals, **options):
        method = sf.Hybrid(16, switch_after=7, **SMALL)
        return sf.minimize(terraces, [(-3, 4)] * 5, method=method, max_evals=max_evals, seed=0, device="cpu", **options)

    search(6 * 48 + beyond, checkpoint=tmp_path / "saved")  # the first exchange comes before iteration 6
    extended, fresh = search(3000, checkpoint=tmp_path / "saved"), search(3000)
    assert extended.x.tolist() == fresh.x.tolist()
    assert (extended.mutations, extended.switches) == (fresh.mutations, fresh.switches)


def test_the_mixed_form_runs_the_ga_in_the_chosen_swarms():
    method = sf.Hybrid(16, form="mixed", ga_swarms=[0, 1, 2], **SMALL)
    result = sf.minimize(terraces, [(-3, 4)] * 5, method=method, max_iters=30, seed=0, device="cpu")
    assert (result.ga_phases, result.pso_phases, result.mutations) == (1, 0, 0)


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"form": "dynamo"}, ValueError, "did you mean 'dynamic'"),
        ({"switch_after": 0}, ValueError, "switch_after must be at least 1"),
        ({"ga_swarms": [1]}, ValueError, "only to form='mixed'"),
        ({"form": "mixed", "ga_swarms": [8]}, ValueError, "ga_swarms must be at most 7"),
        ({"form": "mixed", "ga_swarms": 2}, TypeError, "list swarms by number"),
        ({"ga": "ga"}, TypeError, "must be a GA object"),
        ({"ga": sf.GA(50)}, ValueError, "a swarm has 32"),
    ],
)
def test_bad_options_are_refused(options, error, words):
    with pytest.raises(error, match=words):
        sf.Hybrid(**options)
