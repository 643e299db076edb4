"""Franz and Thulasiraman's hybrids on CEC 2010: their Tables II to V, and the suite at its own size."""

from functools import cache, partial

import numpy as np

import swarmfuse as sf
from benchmarks.common import (
    BASELINES,
    build_c,
    call_c,
    fill_cache,
    in_parallel,
    main,
    print_table,
    timed,
    timed_in_parallel,
)

DIM, GROUP, PARTICLES = 16, 4, 128
# Table II's average value and solve count, then Table III's GA phases, MPSO phases and seconds. It omits F11 to F13.
PAPER = {
    1: (0.0, 20, 14.95, 15.55, 39.0),
    2: (8.12e-5, 19, 10.0, 10.55, 36.0),
    3: (9.54e-7, 0, 15.45, 16.1, 37.7),
    4: (1487.0, 0, 9.6, 9.95, 49.6),
    5: (0.0, 20, 13.9, 14.45, 46.0),
    6: (0.954, 0, 15.95, 16.7, 49.9),
    7: (0.0, 20, 14.8, 15.2, 41.0),
    8: (7.64e-5, 19, 8.7, 9.35, 40.1),
    9: (28.4, 0, 0.0, 1.0, 77.4),
    10: (1.98, 0, 2.6, 3.45, 58.2),
    11: (0.00544, 0, "-", "-", "-"),
    12: (0.0, 20, "-", "-", "-"),
    13: (1.09, 0, "-", "-", "-"),
    14: (2975.0, 0, 0.0, 1.0, 72.4),
    15: (8.45, 0, 0.9, 1.85, 68.4),
    16: (0.092, 0, 18.25, 18.55, 68.9),
    17: (0.0, 20, 14.5, 15.0, 48.1),
    18: (4.87, 0, 0.1, 1.1, 48.1),
    19: (0.0, 20, 13.35, 13.9, 40.5),
    20: (0.504, 1, 3.4, 4.2, 37.7),
}
TABLE_IV = {1: (379.4, 18.34), 4: (514.4, 28.86), 9: (742.7, 58.29), 14: (896.3, 52.93), 20: (304.1, 18.03)}
TABLE_V = {"MPSO-MCS": (692.3, 167), "static": (783.6, 139), "dynamic": (1012.1, 159)}
ACKLEY = (3, 6, 11, 16)  # the paper's form of it is not 0 at the optimum in float32, so it never counts as solved
SURPLUS = (4, 13, 20)
METHODS = {
    "MPSO": sf.MultiSwarm,
    "MPSO-MCS": partial(sf.MultiSwarm, mutation=True, crossover="next"),
    "static": partial(sf.Hybrid, form="static"),
    "dynamic": sf.Hybrid,
    "MPSO-MCS, own": partial(sf.MultiSwarm, mutation=True, crossover="own"),
    "mixed": partial(sf.Hybrid, form="mixed"),
}


def size(quick):
    """The functions, swarms, iterations and runs."""
    return ((1, 10), 4, 3000, 2) if quick else (tuple(PAPER), 64, 40_000, 20)


def instances(number, runs):
    rng = np.random.default_rng(number)
    return [sf.functions.cec2010(number, DIM, GROUP, rng, dtype="float32") for _ in range(runs)]


def search(name, number, swarms, runs, device):
    """A run on each of some fresh instances, as one batch."""
    fresh = instances(number, runs)
    rows = tuple(np.array([getattr(f, part) for f in fresh]) for part in ("shift", "permutation", "rotation"))
    options = {"method": METHODS[name](PARTICLES, swarms=swarms), "dtype": "float32", "evaluate": "compiled"}
    return partial(sf.minimize_batch, fresh[0].formula, fresh[0].bounds, rows, device=device, seed=number, **options)


@cache
def baseline(name):
    return getattr(build_c(BASELINES / f"sequential_{name}.c", real="float"), name)


def sequential(name, number, swarms, iterations, runs):
    """A call of a baseline in C for each of the instances that `search` uses."""
    for seed, f in enumerate(instances(number, runs)):
        data = (f.shift.astype(np.float32), f.permutation, f.rotation.astype(np.float32, order="C"))
        yield partial(call_c, baseline(name), number, f.formula.groups, *data, swarms, iterations, seed)


def timed_after_start(call, **budget):
    call(max_iters=0)
    return timed(partial(call, **budget))


@cache
def study(name, device, quick):
    """For each function, the seconds that all of its runs took, and their results."""
    numbers, swarms, iterations, runs = size(quick)
    searches = {number: search(name, number, swarms, runs, device) for number in numbers}
    fill_cache(searches.values())
    return {number: timed_after_start(call, max_iters=iterations) for number, call in searches.items()}


def mean_of(values):
    return float(np.mean(values)) if len(values) else "-"


def dynamic(options):
    """Tables II and III."""
    done = study("dynamic", options.devices[0], options.quick)
    quality, phases = [], []
    for number, (seconds, r) in done.items():
        value, count, ga_phases, pso_phases, their_seconds = PAPER[number]
        solved = r.fun == 0
        counts = (count, int(solved.sum()), int((r.fun <= 1e-8).sum()))
        flatlines = (mean_of(r.improved_at[solved]), mean_of(r.improved_at[~solved]))
        quality.append([f"F{number}", value, r.fun.mean(), *counts, *flatlines])
        mutations = r.mutations.mean() / size(options.quick)[1]
        ours = (r.ga_phases.mean(), r.pso_phases.mean(), seconds / len(r.fun))
        phases.append([f"F{number}", ga_phases, ours[0], pso_phases, ours[1], their_seconds, ours[2], mutations])
    _, swarms, iterations, runs = size(options.quick)
    print_table(
        f"Table II: {runs} runs of {iterations:,} iterations with {swarms} swarms, on {options.devices[0]}.",
        ["", "Mean, paper", "Mean", "Solved, paper", "Solved", "To 1e-8", "Last gain, solved", "Last gain, failed"],
        quality,
    )
    print_table(
        "Table III: means per run.",
        ["", "GA phases, paper", "Ours", "MPSO phases, paper", "Ours", "Seconds, paper", "Ours", "Mutations per swarm"],
        phases,
    )


def summarise(names, options):
    done = {name: study(name, options.devices[0], options.quick) for name in names}
    rows = []
    for name, results in done.items():
        their_seconds, their_count = TABLE_V.get(name, ("-", "-"))
        values = {number: r.fun for number, (_, r) in results.items()}
        solved = {number: int((found == 0).sum()) for number, found in values.items()}
        comparable = sum(count for number, count in solved.items() if number not in ACKLEY)
        near = int(sum((found <= 1e-8).sum() for found in values.values()))
        seconds = sum(seconds for seconds, _ in results.values())
        per_run = seconds / size(options.quick)[3]
        rows.append([name, their_count, comparable, sum(solved.values()), near, their_seconds, per_run, seconds])
    solves = ["Solved, paper", "Solved, without Ackley", "Solved", "To 1e-8"]
    print_table(
        f"Table V, on {options.devices[0]}. Times are summed over the functions.",
        ["Method", *solves, "Seconds per run, paper", "Ours", "Seconds for all runs"],
        rows,
    )
    print_table(
        "Solved runs and seconds by function.",
        ["Method", *(f"F{number}" for number in size(options.quick)[0])],
        [[name, *(f"{(r.fun == 0).sum()}, {s:.2f}" for s, r in results.values())] for name, results in done.items()],
    )


def compare(options):
    """Table V."""
    summarise(TABLE_V, options)


def variants(options):
    """Table V for crossover within a swarm, which is the other reading of the paper, and for the mixed form."""
    summarise(["MPSO-MCS, own", "mixed"], options)


def surplus(options):
    """The functions that we solve and the paper does not, by a baseline in C without our departures."""
    _, swarms, iterations, runs = size(options.quick)
    rows = []
    for number in SURPLUS:
        in_c = np.array(in_parallel(list(sequential("hybrid", number, swarms, iterations, runs))))
        ours = search("dynamic", number, swarms, runs, options.devices[0])(max_iters=iterations).fun
        found = [figure for values in (in_c, ours) for figure in (values.mean(), int((values == 0).sum()))]
        rows.append([f"F{number}", *PAPER[number][:2], *found])
    print_table(
        f"The dynamic form: {runs} runs, ours on {options.devices[0]}.",
        ["", "Mean, paper", "Solved", "Mean, C", "Solved", "Mean, ours", "Solved"],
        rows,
    )


def speedup(options):
    """Table IV, from shorter runs: plain MPSO, one run at a time."""
    numbers, swarms, iterations = ((1, 9), 4, 200) if options.quick else (TABLE_IV, 64, 2000)
    devices = list(dict.fromkeys(["cpu", *options.devices]))
    searches = {(number, device): search("MPSO", number, swarms, 1, device) for number in numbers for device in devices}
    fill_cache(searches.values())
    baselines = [call for number in numbers for call in sequential("mpso", number, swarms, iterations, 1)]
    rows = []
    for number, (in_c, best_in_c) in zip(numbers, timed_in_parallel(baselines), strict=True):
        ours = [timed_after_start(searches[number, device], max_iters=iterations) for device in devices]
        seconds = [in_c, *(each for each, _ in ours)]
        paper = TABLE_IV[number]
        times = [40_000 / iterations * each for each in seconds]
        speedups = (paper[0] / paper[1], seconds[0] / seconds[-1], seconds[1] / seconds[-1])
        rows.append([f"F{number}", *paper, *times, *speedups, best_in_c, float(ours[-1][1].fun[0])])
    speedups = ["Speed-up, paper", f"{devices[-1]} over C", f"{devices[-1]} over cpu"]
    print_table(
        f"Table IV: seconds for 40,000 iterations of {swarms} swarms, scaled from {iterations:,}.",
        ["", "CPU, paper", "GPU, paper", "Sequential C", *devices, *speedups, "Best, C", f"Best, {devices[-1]}"],
        rows,
    )


def large(options):
    """The official instances, in 1,000 dimensions. With an empty cache the first call shows the time to compile."""
    numbers, evals = ((2, 14), 30_000) if options.quick else (PAPER, 3_000_000)
    rows = []
    for number in numbers:
        f = sf.functions.cec2010(number)
        call = partial(
            sf.minimize, f, f.bounds, method="hybrid", device=options.devices[0], evaluate="compiled", seed=0
        )
        first, start = timed(partial(call, max_iters=0))
        seconds, result = timed(partial(call, max_evals=evals))
        rows.append([f"F{number}", first, seconds, start.fun, result.fun])
    print_table(
        f'"hybrid" for {evals:,} evaluations in float64, on {options.devices[0]}.',
        ["", "First call, seconds", "Search, seconds", "Best at the start", "Best"],
        rows,
    )


if __name__ == "__main__":
    main(__doc__, {part.__name__: part for part in (dynamic, compare, surplus, speedup, variants, large)})
