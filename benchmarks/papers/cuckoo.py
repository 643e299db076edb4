"""Jovanovic and Tuba's cuckoo search: their two tables, the choice of flight, and NiaPy's time."""

import itertools
import time
from functools import partial

import numpy as np

import swarmfuse as sf
from benchmarks.common import figure, fill_cache, main, print_table, timed_warm
from benchmarks.papers import sequential
from swarmfuse.functions import ackley, elliptic, griewank, rastrigin, rosenbrock, schwefel, schwefel_1_2, sphere

HALF_WIDTH = {sphere: 5.12, rastrigin: 5.12, schwefel: 500.0}
# Table 1's parallel and sequential averages, then Table 2's sequential and parallel times.
PAPER = {
    (sphere, 5): (3.54e-5, 9.67e-13, 15.32, 1.42),
    (sphere, 10): (0.0055, 5.34e-4, 20.52, 1.42),
    (sphere, 16): (0.0383, 0.1356, 27.34, 1.43),
    (rastrigin, 5): (0.7926, 2.8088, 17.44, 1.50),
    (rastrigin, 10): (2.787, 21.962, 22.21, 1.50),
    (rastrigin, 16): (6.526, 58.491, 33.50, 1.51),
    (schwefel, 5): (-2051.39, -1873.1, 19.43, 1.51),
    (schwefel, 10): (-3615.0, -3094.3, 24.45, 1.51),
    (schwefel, 16): (-5224.5, -4272.6, 35.67, 1.52),
}
METHODS = {"all": sf.Cuckoo(), "one": sf.Cuckoo(flight="one"), "yang": sf.Cuckoo(rule="yang")}
RUNS = 25


def search(function, dim, name, **options):
    bounds = [(-HALF_WIDTH[function], HALF_WIDTH[function])] * dim
    return partial(sf.minimize, function, bounds, method=METHODS[name], seed=0, evaluate="compiled", **options)


def baselines(form, cases, evals, real):
    return sequential.run_all(
        {(f, dim): sequential.cuckoo(form, f, dim, HALF_WIDTH[f], evals, real) for f, dim in cases}, RUNS
    )


def quality(options):
    """Table 1. Its 25 runs are repeated, to show how often chance would change the verdict."""
    cases, batches = ([(rastrigin, 5)], 2) if options.quick else (list(PAPER), 20)
    common = {"runs": RUNS * batches, "max_evals": 10_000, "device": options.devices[0]}
    searches = {(case, name): search(*case, name, **common) for case in cases for name in METHODS}
    fill_cache(searches.values())
    averages = {key: call().runs.fun.reshape(batches, RUNS).mean(axis=1) for key, call in searches.items()}
    in_c = [baselines(form, cases, 10_000, "double") for form in ("every_nest", "one_cuckoo")]
    rows = []
    for case in cases:
        one, every, yang = (averages[case, name][0] for name in ("one", "all", "yang"))
        every_in_c, one_cuckoo = (results[case][1].mean() for results in in_c)
        rows.append(
            [case[0].__name__, case[1], PAPER[case][0], one, every, every_in_c, PAPER[case][1], yang, one_cuckoo]
        )
    print_table(
        f"Average best value of {RUNS} runs of 10,000 evaluations, on {options.devices[0]}.",
        [
            "Function",
            "D",
            "Paper, parallel",
            '`flight="one"`',
            '`flight="all"`',
            "That in C",
            "Paper, sequential",
            '`rule="yang"`',
            "One cuckoo, C",
        ],
        rows,
    )
    for name in ("one", "all"):
        wins = np.array([averages[case, name] < PAPER[case][0] for case in cases]).sum(axis=0)
        print(f'\nflight="{name}" beats this many parallel averages, in {batches} batches of {RUNS} runs:', *wins)


def speed(options):
    """Table 2."""
    cases, evals = ([(rastrigin, 5)], 2000) if options.quick else (list(PAPER), 100_000)
    columns = [("all", "float32"), ("one", "float32"), ("all", "float64")]
    searches = {
        (device, case): [
            search(*case, name, runs=RUNS, max_evals=evals, device=device, dtype=dtype) for name, dtype in columns
        ]
        for device, case in itertools.product(options.devices, cases)
    }
    fill_cache(itertools.chain(*searches.values()))
    in_c = baselines("every_nest", cases, evals, "float")
    for device in options.devices:
        rows = []
        for case in cases:
            times, results = zip(*map(timed_warm, searches[device, case]), strict=True)
            baseline, values = RUNS * in_c[case][0], in_c[case][1]
            speed_ups = [PAPER[case][2] / PAPER[case][3], baseline / times[0]]
            best = f"{figure(results[0].runs.fun.mean())} / {figure(values.mean())}"
            rows.append([case[0].__name__, case[1], *(1e3 * t for t in (baseline, *times)), *speed_ups, best])
        print_table(
            f"Milliseconds for {RUNS} runs of {evals:,} evaluations on {device}; the rest is for the first form.",
            [
                "Function",
                "D",
                "Sequential C",
                *(f'`"{name}"`, {dtype}' for name, dtype in columns),
                "Paper's speed-up",
                "Ours",
                "Average best, ours / C",
            ],
            rows,
        )


def flights(options):
    """Each rule on functions whose optimum is moved off the centre, and whose axes are then turned."""
    functions = [rastrigin] if options.quick else [elliptic, rastrigin, rosenbrock, ackley, griewank, schwefel_1_2]
    dim, evals = (5, 2000) if options.quick else (16, 25_000)
    generator = np.random.default_rng(0)
    shift, rotation = generator.uniform(-0.6, 0.6, dim), np.linalg.qr(generator.normal(size=(dim, dim)))[0]
    common = {"runs": RUNS, "max_evals": evals, "seed": 0, "device": options.devices[0], "evaluate": "vectorized"}

    def moved(x, function, axes):
        return function((x - shift * function.box[1]) @ axes + function.x_opt(dim))

    def median(function, axes, method):
        return np.median(sf.minimize(moved, function.bounds(dim), (function, axes), method=method, **common).runs.fun)

    print_table(
        f"Median best value of {RUNS} runs of {evals:,} evaluations in {dim} dimensions; the least possible is 0.",
        ["Function", *(f'{kind}, `"{name}"`' for kind in ("Shifted", "Rotated") for name in METHODS)],
        [
            [f.__name__, *(median(f, axes, method) for axes in (np.eye(dim), rotation) for method in METHODS.values())]
            for f in functions
        ],
    )


def niapy(options):
    try:
        from niapy.algorithms.basic import CuckooSearch
        from niapy.task import Task
    except ImportError:
        print("\nNiaPy is not installed, so its comparison is skipped.")
        return
    dim, evals = 16, 1000 if options.quick else 10_000

    def theirs():
        return CuckooSearch(25, seed=0).run(Task("rastrigin", dimension=dim, max_evals=evals))[1]

    peer, best = timed_warm(theirs, 5, time.process_time)
    rows = [["NiaPy", 1e3 * peer, 1.0, best]]
    for name in METHODS:
        seconds, result = timed_warm(search(rastrigin, dim, name, max_evals=evals, device="cpu"), 25, time.process_time)
        rows.append([f'`"{name}"`', 1e3 * seconds, peer / seconds, result.fun])
    print_table(
        f"One run of {evals:,} evaluations on one core: Rastrigin, {dim} dimensions, float64.",
        ["Search", "CPU milliseconds", "Speed-up", "Best value"],
        rows,
    )


if __name__ == "__main__":
    main(__doc__, {"quality": quality, "speed": speed, "flights": flights, "niapy": niapy})
