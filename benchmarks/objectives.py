"""Compile time, and evaluations per second against Python, for the corpus of objectives."""

import functools
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

import common
import numpy as np

import swarmfuse as sf

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.corpus.objectives_open import CASES

POPULATION = 64


def python_rate(case, seconds):
    low, high = np.array(case.bounds, float).T
    points, calls = np.random.default_rng(0).uniform(low, high, (20, len(low))), 0
    start = time.process_time()
    with np.errstate(all="ignore"):
        while time.process_time() - start < seconds:
            for x in points:
                case.fun(x, *case.args)
            calls += len(points)
    return calls / (time.process_time() - start)


def compiled_rate(search, clock, seconds):
    """Evaluations per second of a whole search, the optimiser's own work included."""
    iterations = 50
    while True:
        taken, result = common.timed(functools.partial(search, max_iters=iterations), clock)
        if taken > seconds:
            return result.nfev / taken
        iterations *= 4


def measure(case, device, seconds):
    on_cpu = device == "cpu"
    options = {"method": sf.PSO(POPULATION), "device": device, "runs": 1 if on_cpu else 1024, "seed": 0}
    search = functools.partial(sf.minimize, case.fun, case.bounds, case.args, evaluate="compiled", **options)
    first_call, _ = common.timed(functools.partial(search, max_iters=50))
    python = python_rate(case, seconds)
    compiled = compiled_rate(search, time.process_time if on_cpu else time.perf_counter, seconds)
    return case.name, first_call, python, compiled, compiled / python


def corpus(options):
    cases = [case for case in CASES if case.compilable][:: 6 if options.quick else 1]
    for device in options.devices:
        rows = [measure(case, device, 0.02 if options.quick else 0.2) for case in cases]
        rows.append(("median", *map(statistics.median, list(zip(*rows, strict=True))[1:])))
        header = "objective", "first call, s", "Python, evaluations/s", "compiled, evaluations/s", "ratio"
        common.print_table(f"PSO in float64 on {device}, with an empty cache; one core on the CPU", header, rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as cache:
        os.environ |= {"SWARMFUSE_CACHE": cache, "SWARMFUSE_THREADS": "1"}
        common.main(__doc__, {"corpus": corpus})
