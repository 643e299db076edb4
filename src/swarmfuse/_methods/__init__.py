"""The optimisers, in a folder for each family.

The `.py` files declare a method's options and state, and the `.h` files hold its phases. What several methods use is a
`Component`: a header with its state, which `|` joins to a `Scheme`.
"""

from __future__ import annotations

from collections.abc import Callable

from .._kernel.scheme import Method
from .._problem import checks
from .auto.auto import Auto
from .cmaes.cmaes import CMAES
from .cuckoo.cuckoo import Cuckoo
from .de.de import DE
from .ga.ga import GA
from .islands.hybrid import Hybrid
from .islands.multiswarm import MultiSwarm, mpso_mcs
from .pso.pso import PSO, standard_2006

PRESETS: dict[str, Callable[[], Method]] = {
    "auto": Auto,
    "pso": PSO,
    "spso2006": standard_2006,
    "async-pso": lambda: PSO(asynchronous=True),
    "ga": GA,
    "mpso": MultiSwarm,
    "mpso-mcs": mpso_mcs,
    "hybrid": Hybrid,
    "cuckoo": Cuckoo,
    "de": DE,
    "cmaes": CMAES,
}


def resolve(method: object) -> Method:
    """The object behind the `method` option."""
    if isinstance(method, Method):
        return method
    if isinstance(method, type) and issubclass(method, Method):
        raise TypeError(f"method must be an object, not a class: write {method.__name__}()")
    if not isinstance(method, str):
        valid = checks.suggest("", list(PRESETS))
        raise TypeError(f"method must be a name or an object such as PSO(), not {checks.quote(method)}. {valid}")
    return PRESETS[checks.choice("method", method.lower(), PRESETS)]()
