"""`pareto` beside pymoo and EvoX: the hypervolume at equal evaluations, and the time of a generation.

The problems and the indicator are pymoo's own, and we compile its functions as they stand.
"""

import functools
import itertools
import statistics
import sys
import time

import common
import numpy as np
import peers
from loky import get_reusable_executor

import swarmfuse as sf

POINTS = 100
PROBLEMS = {
    **{name: (name, {}, 25_000) for name in ("zdt1", "zdt2", "zdt3", "zdt4", "zdt6")},
    "dtlz1": ("dtlz1", {}, 40_000),
    "dtlz2": ("dtlz2", {"n_var": 12}, 25_000),
    "dtlz3": ("dtlz3", {"n_var": 12}, 100_000),
    "dtlz4": ("dtlz4", {"n_var": 12}, 25_000),
    "dtlz7": ("dtlz7", {"n_var": 22}, 25_000),
    "dtlz2, 5 objectives": ("dtlz2", {"n_var": 14, "n_obj": 5}, 35_000),
    **{name: (name, {}, 25_000) for name in ("welded_beam", "truss2d", "carside")},
}


@functools.cache
def problem_of(title):
    from pymoo.problems import get_problem

    name, options, _ = PROBLEMS[title]
    problem = get_problem(name, **options)
    sys.modules[
        type(problem).__module__
    ].anp = np  # in place of a proxy that imports NumPy at every use, for both sides
    return problem


def output(x, problem, name="F"):
    out = {}
    problem._evaluate(x[None], out)
    return np.ravel(out[name])


def constraints(x, problem):
    return output(x, problem, "G")


def our_front(title, method, seed, evals=None):
    problem = problem_of(title)
    options = {"constraints": constraints if problem.n_ieq_constr else None, "max_evals": evals or PROBLEMS[title][2]}
    bounds = np.column_stack([problem.xl, problem.xu])
    front = sf.pareto(output, bounds, (problem,), POINTS, method=method, seed=seed, device="cpu", **options)
    return problem.evaluate(front.x[front.violation == 0], return_values_of=["F"])


def pymoo_front(title, method, seed, evals=None):
    from pymoo.algorithms.moo.nsga2 import NSGA2
    from pymoo.algorithms.moo.nsga3 import NSGA3
    from pymoo.optimize import minimize
    from pymoo.util.ref_dirs import get_reference_directions

    problem = problem_of(title)
    algorithm = NSGA2(POINTS)
    if method == "nsga3":
        grids = {2: [(99, 1)], 3: [(12, 1)], 5: [(4, 1), (2, 0.5)]}[problem.n_obj]
        layers = [get_reference_directions("das-dennis", problem.n_obj, n_partitions=p, scaling=s) for p, s in grids]
        algorithm = NSGA3(np.vstack(layers), POINTS)
    # Its whole population, since NSGA-III's own result leaves out the members that share a direction.
    members = minimize(problem, algorithm, ("n_eval", evals or PROBLEMS[title][2]), seed=seed).pop
    return members.get("F")[members.get("feas")]


def hypervolumes(fronts):
    """Up to 1.1, in units in which the best of all the fronts span 0 to 1."""
    from pymoo.indicators.hv import HV
    from pymoo.util.nds.non_dominated_sorting import find_non_dominated

    everything = np.vstack(fronts)
    best = everything[find_non_dominated(everything)]
    low, high = best.min(axis=0), np.quantile(best, 0.995, axis=0)
    indicator = HV(ref_point=np.full(len(low), 1.1))
    return [indicator((front - low) / (high - low)) if len(front) else 0.0 for front in fronts]


def quality(options):
    """The median hypervolume over 11 seeds, and half its interquartile range."""
    seeds, rows = range(3 if options.quick else 11), []
    entries = [(pymoo_front, "nsga2"), (our_front, "nsga2"), (pymoo_front, "nsga3"), (our_front, "nsga3")]
    entries += [(our_front, "mopso"), (our_front, "auto")]
    pool = get_reusable_executor(common.CORES, env={"SWARMFUSE_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"})
    cases = list(itertools.product(seeds, PROBLEMS, entries))
    futures = {case: pool.submit(case[2][0], case[1], case[2][1], case[0]) for case in cases}
    for title in PROBLEMS:
        fronts = [futures[seed, title, entry].result() for entry in entries for seed in seeds]
        low, median, high = np.quantile(np.reshape(hypervolumes(fronts), (len(entries), -1)), (0.25, 0.5, 0.75), axis=1)
        rows.append(
            (title, PROBLEMS[title][2], *(f"{m:.4f} ± {s:.4f}" for m, s in zip(median, (high - low) / 2, strict=True)))
        )
    header = ("Problem", "Evaluations", "pymoo's NSGA-II", "NSGA2", "pymoo's NSGA-III", "NSGA3", "MOPSO", '"auto"')
    common.print_table("Hypervolume of 100 points.", header, rows)


def speed(options):
    """One core, and a population of 100."""
    rows = []
    for title, method in (("zdt1", "nsga2"), ("dtlz2", "nsga2"), ("dtlz2", "nsga3")):
        generations = PROBLEMS[title][2] // POINTS
        ours, auto = (
            common.timed_warm(functools.partial(our_front, title, name, 0), 9, time.process_time)[0]
            for name in (method, "auto")
        )
        theirs = statistics.median(
            common.timed(functools.partial(pymoo_front, title, method, seed), time.process_time)[0] for seed in range(3)
        )
        rows.append(
            (title, method, *(1e6 * t / generations for t in (ours, theirs)), theirs / ours, 1e6 * auto / generations)
        )
    header = ("Problem", "Method", "swarmfuse", "pymoo", "Ratio", '"auto"')
    common.print_table("CPU microseconds per generation, over a whole call.", header, rows)


def dtlz2(x):
    radius, angles = 1 + np.sum((x[2:] - 0.5) ** 2), x[:2] * np.pi / 2
    across = radius * np.cos(angles[0])
    return across * np.cos(angles[1]), across * np.sin(angles[1]), radius * np.sin(angles[0])


def evox_seconds(population, generations):
    """Per generation, for its compiled NSGA-II in its own precision, float32."""
    import torch
    from evox import algorithms, core, workflows
    from evox.problems.numerical import DTLZ2

    torch.set_default_device("cuda")
    algorithm = algorithms.NSGA2(pop_size=population, n_objs=3, lb=torch.zeros(12), ub=torch.ones(12))
    flow = workflows.StdWorkflow(algorithm, DTLZ2(d=12, m=3))
    flow.init_step()
    step = core.compile(flow.step)

    def run(count):
        for _ in range(count):
            step()
        torch.cuda.synchronize()

    run(2)
    return common.timed(lambda: run(generations))[0] / generations


def gpu(options):
    """NSGA-II on DTLZ2 with 3 objectives and 12 variables."""
    populations = (100, 1024) if options.quick else (100, 1024, 16_384, 65_536)
    for device in options.devices:
        generations = {population: 1000 if population <= 16_384 else 50 for population in populations}
        common_options = {"objectives": 3, "device": device, "seed": 0}
        calls = {
            (n, dtype): functools.partial(
                sf.pareto,
                dtlz2,
                [(0, 1)] * 12,
                method=sf.NSGA2(n),
                max_iters=generations[n],
                dtype=dtype,
                **common_options,
            )
            for n in populations
            for dtype in ("float32", "float64")
        }
        common.in_parallel([functools.partial(call, max_iters=1) for call in calls.values()])
        rows = []
        for n in populations:
            single, double = (
                1e6 * common.timed_warm(calls[n, dtype])[0] / generations[n] for dtype in ("float32", "float64")
            )
            has_peer = peers.installed("evox") and device.startswith("cuda") and n <= 16_384
            theirs = 1e6 * evox_seconds(n, 30) if has_peer else np.nan
            rows.append((n, single, double, theirs, theirs / single))
        header = ("Population", "swarmfuse, float32", "swarmfuse, float64", "EvoX, float32", "Ratio")
        common.print_table(f"Microseconds per generation on {device}, over a whole call.", header, rows)


if __name__ == "__main__":
    common.main(__doc__, {"quality": quality, "speed": speed, "gpu": gpu})
