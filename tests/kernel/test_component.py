"""Methods are composed from components."""

from pathlib import Path

import numpy as np
import pytest

from swarmfuse.extend import Component, Scheme, StateVersion, own, uniform

SHARED = Component((Path("shared.h"),), (uniform("count"),), {"SIZE": 4}, {"rate": 0.5}, {"weights": np.ones(3)})


def test_what_two_components_share_is_taken_once():
    first = SHARED | Component((Path("a.h"),), (own("a"),), team_random=True, versions=(StateVersion("a", 2),))
    second = Component(tables={"weights": np.ones(3)}) | SHARED | Component((Path("b.h"),), (own("b"),))
    scheme = Scheme("m", (Path("m.h"),), 8, 100) | first | second
    assert [path.name for path in scheme.sources] == ["m.h", "shared.h", "a.h", "b.h"]
    assert [field.name for field in scheme.fields] == ["count", "a", "b"]
    assert (scheme.constants, scheme.options, list(scheme.tables)) == ({"SIZE": 4}, {"rate": 0.5}, ["weights"])
    assert (scheme.team_random, scheme.versions, scheme.population) == (True, (StateVersion("a", 2),), 8)


@pytest.mark.parametrize(
    ("other", "name"),
    [
        (Component(fields=(uniform("count", "scalar"),)), "field 'count'"),
        (Component(constants={"SIZE": 5}), "constant 'SIZE'"),
        (Component(options={"rate": 0.25}), "option 'rate'"),
        (Component(tables={"weights": np.zeros(3)}), "table 'weights'"),
    ],
)
def test_one_name_cannot_have_two_meanings(other, name):
    with pytest.raises(ValueError, match=f"the {name} is declared both"):
        SHARED | other
