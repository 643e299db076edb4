"""The plain C baselines of the PSO and cuckoo papers, as Python calls."""

from functools import cache, partial

import numpy as np

from benchmarks.common import BASELINES, build_c, call_c, timed_in_parallel


@cache
def _library(name, function, real):
    return build_c(BASELINES / f"sequential_{name}.c", FUNCTION=function.__name__, real=real)


def pso(function, dim, method, population, iterations, real="float"):
    """A call that takes a seed and gives the best value of one run, with the topology and coefficients of `method`."""
    run = _library("pso", function, real).pso
    ring = int(method.topology == "ring")
    return partial(call_c, run, dim, function.box[1], population, ring, method.inertia, method.social, iterations)


def cuckoo(form, function, dim, half_width, evals, real="float"):
    """The same for "every_nest", the parallel algorithm, or "one_cuckoo"."""
    return partial(call_c, getattr(_library("cuckoo", function, real), form), dim, half_width, evals)


def run_all(baselines, runs):
    """For each key of a dict of baselines: the mean CPU seconds of one run, and the best value of each."""
    done = timed_in_parallel([partial(run, seed) for run in baselines.values() for seed in range(runs)])
    by_case = np.reshape(done, (len(baselines), runs, 2))
    return {key: (case[:, 0].mean(), case[:, 1]) for key, case in zip(baselines, by_case, strict=True)}
