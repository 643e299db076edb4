"""What the default method finds within a few hundred evaluations of a Python objective, and what each point costs it.

"Portfolio" is what "auto" runs for larger budgets. It is reached here by a vectorised objective. Every search is a job
for a pool of all cores. The settings were tuned on BBOB's instances from 11 up, and on seeds from 10 up.
"""

import contextlib
import functools
import itertools
import multiprocessing
import os
import time
import warnings
from concurrent.futures import ProcessPoolExecutor

import common
import numpy as np
from auto_quality import installed
from local_solvers import CEC_BEST, CEC_TOLERANCE, TRUSS_BEST, cec_functions, truss
from scipy import optimize

import swarmfuse as sf

TARGETS = np.logspace(2, -8, 51)
DIMENSIONS = (5, 10)
PER_VARIABLE = (20, 100)

HARTMANN_DEPTHS = np.array([1, 1.2, 3, 3.2])
HARTMANN_SCALES = np.array(
    [[10, 3, 17, 3.5, 1.7, 8], [0.05, 10, 17, 0.1, 8, 14], [3, 3.5, 1.7, 10, 17, 8], [17, 8, 0.05, 10, 0.1, 14]]
)
HARTMANN_CENTRES = 1e-4 * np.array(
    [
        [1312, 1696, 5569, 124, 8283, 5886],
        [2329, 4135, 8307, 3736, 1004, 9991],
        [2348, 1451, 3522, 2883, 3047, 6650],
        [4047, 8828, 8732, 5743, 1091, 381],
    ]
)


def branin(x):
    valley = x[1] - 5.1 / (4 * np.pi**2) * x[0] ** 2 + 5 / np.pi * x[0] - 6
    return valley**2 + 10 * (1 - 1 / (8 * np.pi)) * np.cos(x[0]) + 10 - 0.39788735772973816


def hartmann(x):
    return 3.32236801141551 - HARTMANN_DEPTHS @ np.exp(-np.sum(HARTMANN_SCALES * (x - HARTMANN_CENTRES) ** 2, axis=1))


def on_all_cores(function, jobs):
    os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"
    with ProcessPoolExecutor(common.CORES, multiprocessing.get_context("spawn")) as pool:
        return list(pool.map(function, *zip(*jobs, strict=True)))


def for_rows(fun):
    return lambda points: np.array([fun(x) for x in points])


class Spent(Exception):
    """Ends a peer, which knows no budget."""


def run_peer(solver, fun, bounds, rng):
    """One search, from a random start and a fifth of the box where it takes those."""
    low, high = bounds.T
    start, radius = low + (high - low) * rng.uniform(0.1, 0.9, len(low)), 0.2 * np.min(high - low)
    if solver == "dual_annealing":
        optimize.dual_annealing(fun, bounds, rng=rng)
    elif solver == "COBYQA":
        radii = {"initial_tr_radius": radius, "final_tr_radius": 1e-8}
        optimize.minimize(fun, start, method="COBYQA", bounds=bounds, options=radii)
    else:
        import cma

        def inside(x):
            clipped = np.clip(x, low, high)
            return fun(clipped) + np.sum((x - clipped) ** 2)

        cma.fmin_lq_surr2(inside, start, radius, {"verbose": -9, "seed": int(rng.integers(1, 1e6))})


def best_values(solver, fun, bounds, budgets, seed):
    """The least value within each budget. The peers do not plan for a budget, so they run once."""
    warnings.simplefilter("ignore")
    search = functools.partial(sf.minimize, bounds=bounds, seed=seed, progress=False)
    if solver == "portfolio":
        return [search(for_rows(fun), evaluate="vectorized", max_evals=budget).fun for budget in budgets]
    if solver == "auto":
        return [search(fun, evaluate="python", max_evals=budget).fun for budget in budgets]
    values, rng = [], np.random.default_rng(seed)

    def counted(x):
        if len(values) == budgets[-1]:
            raise Spent
        values.append(float(fun(np.asarray(x, float))))
        return values[-1]

    with contextlib.suppress(Spent):
        while True:
            run_peer(solver, counted, bounds, rng)
    return [min(values[:budget]) for budget in budgets]


def share_of_targets(solver, dim, instance, function):
    import cocoex

    problem, budgets = cocoex.BareProblem("bbob", function, dim, instance), [dim * n for n in PER_VARIABLE]
    found = best_values(solver, problem, np.array([(-5.0, 5)] * dim), budgets, 100 * instance + function)
    return [np.mean(value - problem.best_value() <= TARGETS) for value in found]


def bbob(options, solvers):
    if not installed("cocoex", "cma"):
        return
    instances = range(1, 2 if options.quick else 6)
    jobs = itertools.product(solvers, DIMENSIONS, instances, range(1, 25))
    shares = np.reshape(on_all_cores(share_of_targets, jobs), (len(solvers), len(DIMENSIONS), -1, len(PER_VARIABLE)))
    rows = [(solver, *row.mean(axis=1).ravel()) for solver, row in zip(solvers, shares, strict=True)]
    header = ("variables, evaluations", *(f"{dim}, {dim * n:,}" for dim in DIMENSIONS for n in PER_VARIABLE))
    common.print_table(f"The share of BBOB's 51 targets reached, on {len(instances)} instances", header, rows)


def classic(options):
    solvers, seeds = ("auto", "portfolio", "dual_annealing"), range(3 if options.quick else 15)
    problems = ((branin, np.array([(-5.0, 10), (0, 15)]), [50]), (hartmann, np.array([(0.0, 1)] * 6), [150]))
    jobs = [(solver, *problem, seed) for solver in solvers for problem in problems for seed in seeds]
    medians = np.median(np.reshape(on_all_cores(best_values, jobs), (len(solvers), len(problems), -1)), axis=-1)
    rows = [(solver, *row) for solver, row in zip(solvers, medians, strict=True)]
    title = f"The distance from the least value, as the median of {len(seeds)} seeds"
    common.print_table(title, ("", "Branin, 50 evaluations", "Hartmann-6, 150 evaluations"), rows)


def is_solved(number, per_variable, is_model_based, seed):
    """Whether a problem of CEC 2006 is solved, or for the number 0 whether the truss is within 0.1%."""
    bounds, fun, constraints = cec_functions(number) if number else truss()
    warnings.simplefilter("ignore")
    given = {"max_evals": per_variable * len(bounds), "seed": seed, "progress": False}
    given["target"] = CEC_BEST[number] + CEC_TOLERANCE if number else 1.001 * TRUSS_BEST
    if is_model_based:
        result = sf.minimize(fun, bounds, constraints=constraints, method=sf.ModelBased(), **given)
    else:
        result = sf.minimize(for_rows(fun), bounds, constraints=constraints, evaluate="vectorized", **given)
    return result.status == "target"


def constrained(options):
    if not installed("pymoo"):
        return
    seeds, numbers, budgets = range(1 if options.quick else 3), (0, *CEC_BEST), (10, 15, 25)
    jobs = itertools.product(numbers, budgets, (True, False), seeds)
    solved = np.reshape(on_all_cores(is_solved, jobs), (len(numbers), len(budgets), 2, -1)).sum(axis=-1)
    rows = [(budget, *solved[1:, k].sum(axis=0).tolist(), *solved[0, k].tolist()) for k, budget in enumerate(budgets)]
    problems = f"CEC 2006, of {len(CEC_BEST) * len(seeds)}", f"truss, of {len(seeds)}"
    header = ("evaluations per variable", *(f"{p}: {name}" for p in problems for name in ("models", "portfolio")))
    common.print_table("Constrained problems solved", header, rows)


def cost(options):
    rows = []
    for fun, dim in itertools.product((sf.functions.rosenbrock, sf.functions.rastrigin), (2, 10, 30)):
        if options.quick and dim != 10:
            continue
        clock = []

        def clocked(x, fun=fun, clock=clock):
            clock.append(time.process_time())
            return fun(x - 1.234)

        sf.minimize(clocked, [(-5, 5)] * dim, method=sf.ModelBased(), max_evals=1000, seed=0, progress=False)
        rows.append((f"{fun.__name__}, {dim}", 1e3 * np.diff(clock).mean(), 1e3 * np.diff(clock)[-100:].mean()))
    common.print_table("CPU milliseconds a point", ("function, variables", "of 1,000 points", "of the last 100"), rows)


if __name__ == "__main__":
    ours = functools.partial(bbob, solvers=("auto", "portfolio", "dual_annealing"))
    peers = functools.partial(bbob, solvers=("COBYQA", "lq-CMA-ES"))
    common.main(__doc__, {"bbob": ours, "peers": peers, "classic": classic, "constrained": constrained, "cost": cost})
