"""The methods that the common suite runs over, and calls that reach every form of kernel.

A new method adds its lines to `METHODS`. Only the public interface is used here, so that `tools/compare_revisions.py`
can make the same calls with an earlier revision.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.integrate import odeint, quad
from scipy.optimize import brentq, fsolve

import swarmfuse as sf

# Each takes a population and gives a method of about that many points per iteration.
METHODS = {
    "pso": lambda population: sf.PSO(population=population),
    "pso-random": lambda population: sf.PSO(population=population, topology="random"),
    "async-pso": lambda population: sf.PSO(population=population, asynchronous=True),
    "ga": lambda population: sf.GA(population=population),
    "mpso": lambda population: sf.MultiSwarm(population=max(population // 2, 1), swarms=2, exchange_interval=4),
    "hybrid": lambda population: sf.Hybrid(
        population=max(population // 2, 1),
        swarms=2,
        exchange_interval=4,
        crossover_interval=6,
        unhealthy_iterations=3,
        switch_after=4,
    ),
    "de": lambda population: sf.DE(population=max(population, 4)),
    "de-rand": lambda population: sf.DE(max(population, 4), "rand/1", mutation=0.8, crossover=0.9),
    "cmaes": lambda population: sf.CMAES(population=max(population, 2)),
    "cmaes-diagonal": lambda population: sf.CMAES(population=max(population, 2), sigma=0.4, diagonal=True),
    "auto": lambda population: "auto",
    "cuckoo": lambda population: sf.Cuckoo(population=population),
    "cuckoo-one": lambda population: sf.Cuckoo(population=population, flight="one"),
    "cuckoo-yang": lambda population: sf.Cuckoo(population=population, rule="yang"),
}


class Call(NamedTuple):
    function: Callable
    arguments: tuple
    options: dict


def ripple(x):
    return np.sum(x[1:] * np.cos(x[:-1]))


def ends(x):
    return x[0], x[1], ripple(x)


def below_nine(x):
    return x[0] - 9


def named(level, rate, side, order, weights):
    return (level - 2) ** 2 + np.log(rate) ** 2 + (side == "left") + np.sum((weights - order) ** 2)


def peaks(t, *params):
    y = 0
    for height, centre in zip(params[::2], params[1::2], strict=True):
        y = y + height * np.exp(-((t - centre) ** 2))
    return y


def decay(t, height, rate):
    return height * np.exp(-rate * t)


def two_phases(t, *, k):
    return np.exp(1j * k * np.array([t, 2 * t]))


def implicit(t, height, rate):
    area = quad(lambda z: np.exp(-rate * z * z), 0, height)[0]
    base = fsolve(lambda z: z + z[::-1] ** 3 - [area, rate], [0, 0])[0]
    return np.array([brentq(lambda y, t: y + y**3 - base * np.exp(-rate * t), -9, 9, (each,)) for each in t])


def saturating(t, height, rate):
    return odeint(lambda y, t: -rate * y / (1 + y), height, t)[:, 0]


_MIXED = [sf.Integer(0, 12), sf.Log(0.01, 10), sf.Choice([1, 2, 5]), sf.Step(0, 1, 0.25), (-2, 2)]
_NAMED = {
    "level": (0, None),
    "rate": sf.Log(None, None),
    "side": sf.Choice(["left", "right"]),
    "order": sf.Permutation(5),
    "weights": [(None, None)] * 5,
}
_NAMED_START = {"level": 1, "rate": 1, "weights": 0}
_TIMES = np.arange(32) / 8
_CURVES = 2 * np.exp(-np.outer(np.linspace(0.5, 2, 40), _TIMES)) + np.sin(40 * _TIMES) / 50
_FORMS = {
    "bits": (sf.Bits(70), {"method": "ga", "polish": True}),
    "bits-auto": (sf.Bits(70), {}),
    "permutation": (sf.Permutation(9), {"method": "ga", "polish": True}),
    "permutation-auto": (sf.Permutation(9), {}),
    "random-keys": (sf.Permutation(9), {"method": "pso", "rng": "philox"}),
    "python": ([(0, 1)] * 3, {"method": "pso", "evaluate": "python", "polish": True, "rng": "xoshiro"}),
    "python-auto": ([(-3, 3)] * 3, {"evaluate": "python"}),
    "long-auto": ([(-9, 9)] * 2, {"max_evals": 2_000_000}),
    "unbudgeted-auto": ([(-9, 9)] * 8, {"max_evals": None}),
    "hopping": ([(-9, 9)] * 40, {"max_evals": 10**8, "target": 0}),
    "jacobian": ([(-9, 9)] * 12, {"constraints": below_nine}),
    "wide": ([(0, 1)] * 300, {"method": sf.PSO(999, "global"), "driver": "fused", "fast_math": True, "dtype": "f4"}),
    "wide-cmaes": ([(0, 1)] * 120, {"method": sf.CMAES(600), "polish": True}),
    "adjacency": ([(0, 1)] * 3, {"method": sf.PSO(topology=np.eye(5), wall="reflect")}),
}

CALLS = {
    **{
        f"{name}-fused": Call(
            sf.minimize,
            (sf.functions.rosenbrock, [(-5, 5)] * 6),
            {"method": method(20), "driver": "fused", "dtype": "float32"},
        )
        for name, method in METHODS.items()
    },
    **{
        f"{name}-staged": Call(
            sf.minimize, (ripple, _MIXED), {"method": method(200), "driver": "staged", "constraints": below_nine}
        )
        for name, method in METHODS.items()
    },
    **{name: Call(sf.minimize, (ripple, bounds), options) for name, (bounds, options) in _FORMS.items()},
    "named-open": Call(sf.minimize, (named, _NAMED), {"x0": _NAMED_START}),
    "fit-open": Call(sf.fit, (decay, _TIMES, _CURVES, [(0, None)] * 2), {"x0": sf.PerProblem(_CURVES[:, :2])}),
    **{
        f"fit-{driver}": Call(sf.fit, (decay, _TIMES, _CURVES, [(0, 5)] * 2), {"driver": driver})
        for driver in ("fused", "staged")
    },
    "nsga2": Call(sf.pareto, (ends, _MIXED), {"method": sf.NSGA2(40), "driver": "fused", "constraints": below_nine}),
    "nsga3": Call(sf.pareto, (ends, [(0, 1)] * 4), {"method": sf.NSGA3(600), "driver": "staged", "dtype": "float32"}),
    "mopso": Call(sf.pareto, (ends, [(0, 1)] * 4), {"method": sf.MOPSO(40)}),
    "pareto-auto": Call(sf.pareto, (ends, [(0, 1)] * 4), {}),
    "fit-complex": Call(sf.fit, (two_phases, _TIMES, np.exp(1j * _CURVES[:, None] * [[1], [2]]), {"k": (0, 5)}), {}),
    "fit-roots": Call(sf.fit, (implicit, _TIMES, _CURVES, [(0, 5)] * 2), {}),
    "fit-wide": Call(sf.fit, (peaks, np.linspace(0, 1, 300), np.zeros(300), [(0, 1)] * 70), {}),
    "fit-ode": Call(sf.fit, (saturating, _TIMES, _CURVES, [(0, 5)] * 2), {}),
}
