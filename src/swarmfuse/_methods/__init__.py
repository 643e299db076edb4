"""The optimisers, in a folder for each family.

The `.py` files declare a method's options and state, and the `.h` files hold its phases. What several methods use is a
`Component`: a header with its state, which `|` joins to a `Scheme`.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from .._kernel.scheme import Method
from .._problem import checks
from .auto.auto import Auto
from .cmaes.cmaes import CMAES
from .cuckoo.cuckoo import Cuckoo
from .de.de import DE
from .ga.ga import GA
from .islands.hybrid import Hybrid
from .islands.multiswarm import MultiSwarm, mpso_mcs
from .models.method import ModelBased
from .pareto.auto import AutoPareto
from .pareto.mopso import MOPSO
from .pareto.nsga import NSGA2, NSGA3
from .pareto.pool import ParetoMethod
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
    "model-based": ModelBased,
}
PARETO_PRESETS: dict[str, Callable[[], ParetoMethod]] = {
    "auto": AutoPareto,
    "nsga2": NSGA2,
    "nsga3": NSGA3,
    "mopso": MOPSO,
}
_LEAST_POPULATION = 32  # a smaller one would search badly, however few points are wanted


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


def resolve_pareto(method: object, points: int) -> ParetoMethod:
    """The same for several objectives. A population that is not given has a member for each of the front's `points`."""
    if isinstance(method, str):
        method = PARETO_PRESETS[checks.choice("method", method.lower(), PARETO_PRESETS)]()
    if not isinstance(chosen := resolve(method), ParetoMethod):
        raise TypeError(f"{type(chosen).__name__} is for one objective: use 'auto', NSGA2(), NSGA3() or MOPSO()")
    return chosen if chosen.population else replace(chosen, population=max(points, _LEAST_POPULATION))
