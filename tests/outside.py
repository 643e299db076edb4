"""Small methods as an outside author would write them, each with its header in a test's own folder."""

from dataclasses import dataclass

import swarmfuse as sf
from swarmfuse import extend
from tests.objectives import BOX, bowl, shape

RANDOM_SEARCH = """\
INLINE void m_begin(Swarm *s) {}
INLINE void m_propose(Swarm *s) { start_point(s, MY_NUMBER); }
INLINE void m_accept(Swarm *s) {}
"""


@dataclass(frozen=True)
class Outside(extend.Method):
    population: int = 8

    def scheme(self, task):
        return extend.Scheme(**{"prefix": "m", "lanes": self.population, "default_evals": 800, **self.entries})


def outside(header, update="return true;", text="", **entries):
    """A random search whose `update` has this body, followed by `text`."""
    header.write_text(f"{RANDOM_SEARCH}INLINE bool m_update(Swarm *s) {{ {update} }}\n{text}")
    method = Outside()
    object.__setattr__(method, "entries", {"sources": (header,), **entries})  # no option, so no part of its identity
    return method


def run(method, **options):
    return sf.minimize(bowl, BOX, shape(), method=method, **{"seed": 0, "device": "cpu", **options})
