"""Mussi and Cagnoni's CUDAPSO: Standard PSO 2006 against its published means, and its speed-up over sequential C."""

import math
from dataclasses import replace
from functools import partial

import numpy as np

import swarmfuse as sf
from benchmarks.common import figure, fill_cache, main, print_table, timed_warm
from benchmarks.papers import sequential
from swarmfuse.functions import ackley, griewank, rastrigin, rosenbrock, sphere

PULL = 0.5 + math.log(2)
STANDARD = sf.PSO(topology="random", inertia=1 / (2 * math.log(2)), cognitive=PULL, social=PULL)
# The header of Standard_PSO_2006.c: mean and standard deviation of 50 runs of 30,000 evaluations in 30 dimensions.
PUBLISHED = {
    sphere: (0.0, 0.0),
    griewank: (0.018, 0.024),
    rosenbrock: (50.16, 36.9),
    rastrigin: (48.35, 14.43),
    ackley: (1.12, 0.85),
}
PUBLISHED_RUNS = 50
PRINTED_ZERO = 1e-9


def swarm_size(dim):
    return 10 + int(2 * math.sqrt(dim))


def standard_errors(values, mean, deviation):
    """How far the mean of `values` lies from a published one."""
    error = math.sqrt(values.var(ddof=1) / len(values) + deviation**2 / PUBLISHED_RUNS)
    return (values.mean() - mean) / max(error, PRINTED_ZERO)


def means(options):
    """Fails if a mean is more than three standard errors from the published one."""
    runs, dim, evals, size = 30 if options.quick else 200, 30, 30_000, swarm_size(30)
    functions = [rastrigin] if options.quick else list(PUBLISHED)
    common = {"runs": runs, "max_evals": evals, "seed": 0, "device": options.devices[0], "evaluate": "compiled"}
    searches = {
        f: [
            partial(sf.minimize, f, f.bounds(dim), method=method, **common)
            for method in ("spso2006", replace(STANDARD, asynchronous=True))
        ]
        for f in functions
    }
    fill_cache(search for pair in searches.values() for search in pair)
    in_c = sequential.run_all(
        {f: sequential.pso(f, dim, STANDARD, size, evals // size - 1, "double") for f in functions}, runs
    )
    rows, worst = [], 0.0
    for f in functions:
        samples = [*(search().runs.fun for search in searches[f]), in_c[f][1]]
        gap = max(abs(standard_errors(values, *PUBLISHED[f])) for values in samples)
        cells = [f"{figure(np.mean(values))} ({figure(np.std(values, ddof=1))})" for values in samples]
        rows.append([f.__name__, "{:g} ({:g})".format(*PUBLISHED[f]), *cells, f"{gap:.1f}"])
        worst = max(worst, gap)
    print_table(
        f"Mean (standard deviation) of {runs} runs on {options.devices[0]}: {dim} dimensions, {evals:,} evaluations.",
        [
            "Function",
            "Published",
            '`"spso2006"`',
            "The same, asynchronous",
            "Sequential C",
            "Largest gap, in standard errors",
        ],
        rows,
    )
    if not worst <= 3:
        raise SystemExit(f"a mean is {worst:.1f} standard errors from the published one")


def speed(options):
    dims, iterations = ((10,), 200) if options.quick else ((2, 5, 10, 25, 50, 100), 10_000)
    forms = [(driver, swarms) for driver in ("staged", "fused") for swarms in (1, 3)]
    common = {"method": "spso2006", "max_iters": iterations, "dtype": "float32", "seed": 0, "evaluate": "compiled"}
    searches = {
        (device, dim, driver, swarms): partial(
            sf.minimize, rastrigin, rastrigin.bounds(dim), device=device, driver=driver, runs=swarms, **common
        )
        for device in options.devices
        for dim in dims
        for driver, swarms in forms
    }
    fill_cache(searches.values())
    in_c = sequential.run_all(
        {dim: sequential.pso(rastrigin, dim, STANDARD, swarm_size(dim), iterations) for dim in dims}, 2
    )
    for device in options.devices:
        rows = []
        for dim in dims:
            baseline = in_c[dim][0]
            rows.append([dim, swarm_size(dim), 1e3 * baseline])
            for driver, swarms in forms:
                seconds, _ = timed_warm(searches[device, dim, driver, swarms], 1 if driver == "staged" else 3)
                rows[-1].append(f"{figure(1e3 * seconds)} ({figure(swarms * baseline / seconds)}x)")
        print_table(
            f"Milliseconds (speed-up) on {device}: Rastrigin, float32, {iterations:,} generations.",
            ["D", "Particles", "Sequential C, 1 swarm", *(f"{driver.title()}, {swarms}" for driver, swarms in forms)],
            rows,
        )


if __name__ == "__main__":
    main(__doc__, {"means": means, "speed": speed})
