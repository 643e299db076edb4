"""Every method with its defaults on one budget, on the kinds of landscape that tell them apart."""

import time

import common
import numpy as np

import swarmfuse as sf
from swarmfuse.functions import elliptic, rastrigin, rosenbrock

DIM, EVALS = 16, 200_000
METHODS = ("auto", "cmaes", "de", "pso", "ga", "cuckoo", "mpso", "hybrid")
SHIFT = np.random.default_rng(3).uniform(-3, 3, DIM)
ROTATION = np.linalg.qr(np.random.default_rng(4).standard_normal((DIM, DIM)))[0]


def moved(x, base, shift, rotation):
    return base((x - shift) @ rotation)


def ridge(z):
    return np.max(np.abs(z))


LANDSCAPES = {
    "Ill-conditioned": (elliptic, ROTATION),
    "Curved valley": (rosenbrock, np.eye(DIM)),
    "Kinked": (ridge, ROTATION),
    "Rugged, separable": (rastrigin, np.eye(DIM)),
    "Rugged, rotated": (rastrigin, ROTATION),
}


def landscapes(options):
    runs, rows = 3 if options.quick else 15, []
    settings = {"runs": runs, "max_evals": EVALS, "seed": 0, "device": options.devices[0]}
    for method in METHODS:
        medians = []
        for base, rotation in LANDSCAPES.values():

            def search(args=(base, SHIFT, rotation), method=method):
                return sf.minimize(moved, [(-5, 5)] * DIM, args, method=method, **settings)

            seconds, result = common.timed_warm(search, 1, time.process_time)
            median = np.median(result.runs.fun)
            medians.append("solved" if median <= 1e-8 else median)
        rows.append((f'`"{method}"`', *medians, round(1e9 * seconds / result.nfev)))
    title = f"Median best value of {runs} runs of {EVALS:,} evaluations in {DIM} variables; the least is 0"
    common.print_table(title, ("Method", *LANDSCAPES, "CPU ns per evaluation, on the last"), rows)


if __name__ == "__main__":
    common.main(__doc__, {"landscapes": landscapes})
