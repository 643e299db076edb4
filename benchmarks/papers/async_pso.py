"""Nashed and others' asynchronous PSO: time and quality against dimension, for 32 particles on a ring in float32."""

import itertools
from functools import partial

import numpy as np
from scipy.stats import mannwhitneyu

import swarmfuse as sf
from benchmarks.common import figure, fill_cache, main, print_table, timed, timed_warm
from benchmarks.papers import sequential
from swarmfuse.functions import elliptic, griewank, rastrigin, rosenbrock, sphere

FUNCTIONS = (sphere, elliptic, rastrigin, rosenbrock, griewank)
DIMS = (2, 4, 8, 16, 32, 64, 128)
FORMS = {
    "staged": {"method": "pso", "driver": "staged"},
    "fused": {"method": "pso", "driver": "fused"},
    "asynchronous": {"method": "async-pso", "driver": "fused"},
}
SOLVED = 1e-6  # float32 rounding decides among lower values


def search(function, dim, form, device, **options):
    common = {"dtype": "float32", "rng": "mwc64x", "seed": 0, "evaluate": "compiled", "device": device}
    return partial(sf.minimize, function, function.bounds(dim), **(common | FORMS[form] | options))


def dimensions(options):
    cases = [(rastrigin, 8)] if options.quick else list(itertools.product(FUNCTIONS, DIMS))
    iterations, runs = (200, 5) if options.quick else (10_000, 20)
    fill_cache(
        search(*case, form, device, runs=count)
        for count, forms in ((1, FORMS), (runs, ["asynchronous"]))
        for case, form, device in itertools.product(cases, forms, options.devices)
    )
    in_c = sequential.run_all({case: sequential.pso(*case, sf.PSO(), 32, iterations) for case in cases}, runs)
    times = [_time_and_quality(device, in_c, iterations, runs) for device in options.devices]
    for device, later in zip(options.devices[1:], times[1:], strict=True):
        ratios = (later / times[0]).T
        print_table(
            f"Time on {device} over time on {options.devices[0]}, across those cases.",
            ["Form", "Least", "Median", "Greatest"],
            [[form, *np.quantile(column, [0, 0.5, 1])] for form, column in zip(FORMS, ratios, strict=True)],
        )


def _time_and_quality(device, in_c, iterations, runs):
    """Print one device's table, and return its seconds for each case and form."""
    rows, times = [], []
    for (function, dim), (baseline, sequential_values) in in_c.items():
        calls = {form: search(function, dim, form, device, max_iters=iterations) for form in FORMS}
        times.append([_seconds(call, 1 if form == "staged" else 3) for form, call in calls.items()])
        together = partial(calls["asynchronous"], runs=runs)
        together(max_iters=1)
        seconds, result = timed(together)
        ours, theirs = np.maximum(result.runs.fun, SOLVED), np.maximum(sequential_values, SOLVED)
        chance = mannwhitneyu(ours, theirs, alternative="greater").pvalue
        milliseconds = [1e3 * t for t in (baseline, *times[-1])]
        speed_ups = [baseline / times[-1][-1], runs * baseline / seconds]
        rows.append(
            [function.__name__, dim, *milliseconds, *speed_ups, np.median(theirs), np.median(ours), f"{chance:.3f}"]
        )
    print_table(
        f"On {device}, {iterations:,} generations: milliseconds for one run; the asynchronous speed-up for one run and"
        f" for {runs} at once; the median best values of those {runs}, raised to {SOLVED:g}; and p of a one-sided rank"
        " test that the asynchronous values are worse.",
        [
            "Function",
            "D",
            "Sequential C",
            *map(str.title, FORMS),
            "Speed-up",
            f"For {runs}",
            "Best, C",
            "Best, asynchronous",
            "p",
        ],
        rows,
    )
    return np.array(times)


def _seconds(call, repeats):
    call(max_iters=1)
    return np.median([timed(call)[0] for _ in range(repeats)])


def order(options):
    """What particles lose by moving at the same time, whether or not they then wait for each other."""
    dims, iterations, runs = ((8,), 200, 5) if options.quick else ((8, 16, 32), 10_000, 100)
    in_c = sequential.run_all({dim: sequential.pso(rosenbrock, dim, sf.PSO(), 32, iterations) for dim in dims}, runs)
    synchronous = partial(search, rosenbrock, form="fused", device=options.devices[0], runs=runs, max_iters=iterations)
    print_table(
        f"Median best value of {runs} runs on Rosenbrock, {iterations:,} generations, on {options.devices[0]}.",
        ["D", "Sequential C", "Synchronous"],
        [[dim, np.median(in_c[dim][1]), np.median(synchronous(dim)().runs.fun)] for dim in dims],
    )


def generation(options):
    """The time of one generation, in a run long enough to hide the cost of the call."""
    dims, iterations = ((8,), 200) if options.quick else ((32, 128), 50_000)
    columns = [(form, fast) for fast in (False, True) for form in ("fused", "asynchronous")]
    searches = {
        (device, dim): [
            search(rastrigin, dim, form, device, fast_math=fast, max_iters=iterations) for form, fast in columns
        ]
        for device, dim in itertools.product(options.devices, dims)
    }
    fill_cache(itertools.chain(*searches.values()))
    print_table(
        f"Microseconds per generation on Rastrigin, over {iterations:,} generations.",
        ["Device", "D", *(form.title() + ", `fast_math`" * fast for form, fast in columns)],
        [[*key, *(1e6 * timed_warm(call)[0] / iterations for call in calls)] for key, calls in searches.items()],
    )


def crowd(options):
    """More groups than a device holds at once, which the paper's kernel does not allow."""
    shapes = ((256, 1), (32, 8)) if options.quick else ((16_384, 1), (32, 1024))
    dim, iterations = (8, 100) if options.quick else (32, 1000)
    searches = {
        (device, population, runs): [
            search(sphere, dim, "fused", device, method=method, driver="auto", runs=runs, max_iters=iterations)
            for method in (sf.PSO(population), sf.PSO(population, asynchronous=True))
        ]
        for device in options.devices
        for population, runs in shapes
    }
    fill_cache(itertools.chain(*searches.values()))
    rows = []
    for (device, population, runs), calls in searches.items():
        rows.append([device, population, runs])
        for call in calls:
            call(max_iters=1)
            seconds, result = timed(call)
            assert result.nfev == runs * population * (iterations + 1), "a particle missed a turn"
            np.testing.assert_allclose(result.runs.fun, sphere(result.runs.x), rtol=1e-4, atol=1e-30)
            rows[-1].append(f"{figure(1e3 * seconds)} ({figure(np.median(result.runs.fun))})")
    print_table(
        f"Milliseconds (median best value) on the sphere: {dim} dimensions, {iterations:,} generations.",
        ["Device", "Particles", "Runs", "Synchronous", "Asynchronous"],
        rows,
    )


if __name__ == "__main__":
    main(__doc__, {"dimensions": dimensions, "order": order, "generation": generation, "crowd": crowd})
