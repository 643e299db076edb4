"""Methods that were written with the words of a released manual keep working."""

from dataclasses import replace

import pytest

import swarmfuse as sf
from swarmfuse import extend
from tests.objectives import BOX, bowl, shape
from tests.outside import outside, run
from tests.released.own_method import Annealing, KickedPSO


@pytest.mark.parametrize(("method", "value"), [(Annealing(), 0.3258130062231245), (KickedPSO(), 0.00180772645440677)])
def test_the_released_example_gives_the_released_value(method, value):
    assert run(method, max_iters=20).fun == pytest.approx(value, rel=1e-9)


def test_a_scheme_takes_and_shows_its_former_entries():
    scheme = extend.Scheme(prefix="m", sources=(), lanes=8, default_evals=1, meets=True, meeting_steps=7, settles=True)
    assert (scheme.population, scheme.synchronises, scheme.sync_interval, scheme.converges) == (8, True, 7, True)
    changed = replace(scheme, lanes=2 * scheme.lanes, meets=False)
    assert (changed.lanes, changed.meets, changed.meeting_steps, changed.settles) == (16, False, 7, True)


SEVERAL_SWARMS = """\
#define m_starts_apart 0
APART scalar m_gap(Swarm *s) { return record_of(s).value - s->heads[s->swarm].record_value + 0 * s->record_x[0]; }
INLINE i64 m_meet(Swarm *s, int leader) {
  s->settled = s->job.may_settle && s->meetings >= 3;
  return s->iteration + s->job.due;
}
INLINE void m_after_meeting(Swarm *s) { s->count += LANES + POPULATION + (RARELY(s->record_violation > 0)); }
"""


def test_the_former_kernel_words(tmp_path, device):
    """`due` and `POPULATION` were free names for an option and a constant, so they stay the author's."""
    entries = {"swarms": 2, "meets": True, "options": {"due": 5}, "constants": {"POPULATION": 100}}
    entries |= {"fields": (extend.uniform("count"),), "reports": {"count": "sum"}}
    method = outside(tmp_path / "m.h", "if (s->due < 5) s->due = 5; return true;", SEVERAL_SWARMS, **entries)
    result = sf.minimize(bowl, BOX, shape(), method=method, seed=0, device=device)
    assert (result.status, result.nit, result.count) == ("converged", 14, 650)  # as the release gave
