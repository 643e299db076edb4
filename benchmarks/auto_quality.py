"""How often the default method finds the optimum: BBOB, the corpus, a vessel, CEC 2010, and 1,000 variables."""

import functools
import importlib.util
import statistics
import sys
import time
import warnings
from pathlib import Path

import common
import numpy as np

import swarmfuse as sf

sys.path.insert(0, str(Path(__file__).parent.parent))
from tests.corpus import large
from tests.corpus.objectives_open import CASES

PRECISION = 1e-8
BBOB_DIM, BBOB_EVALS, BBOB_INSTANCES = 10, 200_000, (1, 2, 3, 4, 5)
BBOB_UNIMODAL = (1, 2, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14)
VESSEL_BEST = 6059.714335
GROUPS_EVALS = 3_000_000


def installed(*names):
    """Whether these packages are there. Says so if not."""
    if missing := [name for name in names if not importlib.util.find_spec(name)]:
        print(f"\nskipped: {', '.join(missing)} is not installed")
    return not missing


def bbob_problem(function, instance):
    """A BBOB function for rows of points, and its least value."""
    import cocoex

    problem = cocoex.BareProblem("bbob", function, BBOB_DIM, instance)
    return lambda points: [problem(x) for x in points], problem.best_value()


def bbob_evaluations(method, function, instance, seed):
    """The evaluations that reach the target, or infinity."""
    fun, best = bbob_problem(function, instance)
    options = {"max_evals": BBOB_EVALS, "target": best + PRECISION, "seed": seed, "device": "cpu"}
    result = sf.minimize(fun, [(-5, 5)] * BBOB_DIM, method=method, evaluate="vectorized", **options)
    return result.nfev if result.status == "target" else np.inf


def bbob(options):
    if not installed("cocoex"):
        return
    instances, methods = BBOB_INSTANCES[: 1 if options.quick else None], ("auto", "cmaes", "de")
    runs = [(m, f, i, i) for f in range(1, 25) for m in methods for i in instances]
    evals = np.reshape(common.in_processes(bbob_evaluations, *zip(*runs, strict=True)), (24, len(methods), -1))
    solved = np.isfinite(evals).sum(axis=2)
    rows = [(f"f{f + 1}", *solved[f].tolist(), np.median(evals[f, 0])) for f in range(24)]
    rows.append(("mean of 24", *(solved.sum(axis=0) / len(instances)), ""))
    title = f"BBOB, {BBOB_DIM} variables, {BBOB_EVALS:,} evaluations: instances solved of {len(instances)}"
    common.print_table(title, ("function", *methods, "median evaluations of auto"), rows)


def pycma_evaluations(function, instance, seed):
    """With the same box and first deviation, and IPOP restarts."""
    import cma

    fun, best = bbob_problem(function, instance)
    rng, count, population = np.random.default_rng(seed), 0, 10
    while count < BBOB_EVALS:
        settings = {"bounds": [-5, 5], "popsize": population, "seed": int(rng.integers(1, 2**31)), "verbose": -9}
        search = cma.CMAEvolutionStrategy(rng.uniform(-4, 4, BBOB_DIM), 2.0, settings)
        while not search.stop():
            points = search.ask()
            values = fun(points)
            count += len(values)
            if min(values) <= best + PRECISION:
                return count
            search.tell(points, values)
        population *= 2
    return np.inf


def cmaes_row(function, instances):
    """The plateaus of f7 make evaluations come in whole restarts, so its median needs more runs to be steady."""
    runs = [(i, i + 100 * repeat) for i in instances for repeat in range(6 if function == 7 else 1)]
    ours = np.median([bbob_evaluations("cmaes", function, *run) for run in runs])
    theirs = np.median([pycma_evaluations(function, *run) for run in runs])
    return f"f{function}", len(runs), ours, theirs, ours / theirs


def cmaes(options):
    if not installed("cocoex", "cma"):
        return
    instances = range(1, 3 if options.quick else 16)
    rows = [cmaes_row(function, instances) for function in BBOB_UNIMODAL]
    title = f"Evaluations to {PRECISION:g} on BBOB's unimodal functions, median over {len(instances)} instances"
    common.print_table(title, ("function", "runs", '"cmaes"', "pycma", "ratio"), rows)


def is_optimal(value, best):
    return bool(value - best <= (1e-4 * abs(best) or PRECISION))


def corpus(options):
    """Defaults only. Times are those of the process's CPU clock, so one core's."""
    from scipy.optimize import differential_evolution

    seeds, rows = range(2 if options.quick else 10), []
    warnings.simplefilter("ignore", sf.CompileWarning)
    for case in (case for case in CASES[: 4 if options.quick else None] if case.best is not None):
        problem = (case.fun, case.bounds, case.args)
        sf.minimize(*problem, seed=0, device=options.devices[0])
        runs = [
            common.timed(
                lambda p=problem, s=seed: sf.minimize(*p, seed=s, device=options.devices[0]), time.process_time
            )
            for seed in seeds
        ]
        with np.errstate(all="ignore"):
            slow, theirs = common.timed(
                lambda p=problem: differential_evolution(*p, tol=1e-8, rng=0), time.process_time
            )
        ours = statistics.median(seconds for seconds, _ in runs)
        found = sum(is_optimal(result.fun, case.best) for _, result in runs)
        evals = statistics.median_low(result.nfev for _, result in runs)
        rows.append(
            (case.name, found, evals, 1e3 * ours, int(is_optimal(theirs.fun, case.best)), 1e3 * slow, slow / ours)
        )
    found, _, ours, theirs, slow, ratio = np.array([row[1:] for row in rows]).T
    rows.append(
        (
            f"of {len(rows)}; medians",
            found.sum() / len(seeds),
            "",
            np.median(ours),
            theirs.sum(),
            np.median(slow),
            np.median(ratio),
        )
    )
    header = ("problem", f"found of {len(seeds)}", "evaluations", "ms", "SciPy found", "SciPy ms", "ratio")
    common.print_table("The corpus with defaults, beside `differential_evolution(tol=1e-8)`", header, rows)


def vessel_cost(x):
    shell, head, radius, length = x
    return (
        0.6224 * shell * radius * length
        + 1.7781 * head * radius**2
        + 3.1661 * shell**2 * length
        + 19.84 * shell**2 * radius
    )


def vessel_limits(x):
    shell, head, radius, length = x
    volume = np.pi * radius**2 * length + 4 / 3 * np.pi * radius**3
    return np.array([0.0193 * radius - shell, 0.00954 * radius - head, 1_296_000 - volume])


def vessel(options):
    plate, rows = sf.Step(0.0625, 6.1875, 0.0625), []
    problem = {"bounds": [plate, plate, (10, 200), (10, 200)], "constraints": vessel_limits}
    for device in options.devices:
        results = [sf.minimize(vessel_cost, **problem, seed=seed, device=device) for seed in range(20)]
        found = sum(result.success and result.fun <= VESSEL_BEST + 1e-3 for result in results)
        rows.append(
            (device, found, f"{max(r.fun for r in results):.6f}", statistics.median_low(r.nfev for r in results))
        )
    common.print_table("The mixed-integer pressure vessel", ("device", "found of 20", "worst", "evaluations"), rows)


def cec(options):
    runs, rows = 2 if options.quick else 20, []
    settings = {"runs": runs, "max_evals": 3_000_000, "target": PRECISION, "seed": 0, "device": options.devices[0]}
    for k in range(1, 21):
        fun = sf.functions.cec2010(k, dim=16, m=4)
        each = sf.minimize(fun, fun.bounds, **settings).runs
        rows.append((f"F{k}", int((each.fun <= PRECISION).sum()), np.median(each.nfev)))
    rows.append(("all", sum(row[1] for row in rows), ""))
    title = "CEC 2010, 16 variables in groups of 4, 3e6 evaluations"
    common.print_table(title, ("function", f"runs of {runs} that reach {PRECISION:g}", "median evaluations"), rows)


def groups_run(method, seed, device):
    """The seconds of a warm call, by the wall clock on a GPU, and its value."""
    options = {"method": method, "max_evals": GROUPS_EVALS, "seed": seed, "device": device, "progress": False}
    search = functools.partial(sf.minimize, large.groups, large.GROUPS_BOUNDS, **options)
    search(callback=lambda result: True)
    seconds, result = common.timed(search, time.process_time if device == "cpu" else time.perf_counter)
    return seconds, result.fun


def print_groups(runs_by_method):
    rows = []
    for name, runs in runs_by_method.items():
        seconds, values = np.transpose(runs)
        rows.append((name, len(runs), np.median(values), min(values), max(values), np.median(seconds)))
    title = f"Rastrigin in 1,000 variables, half of them in rotated groups: {GROUPS_EVALS:,} evaluations"
    common.print_table(title, ("method", "seeds", "median value", "least", "greatest", "seconds"), rows)


def groups(options):
    seeds, device = 1 if options.quick else 3, options.devices[0]
    each = common.in_processes if device == "cpu" else map
    methods = {'"auto"': "auto", "CMAES(2048)": sf.CMAES(2048)}
    print_groups({k: list(each(groups_run, [m] * seeds, range(seeds), [device] * seeds)) for k, m in methods.items()})


def groups_peer(options):
    """evosax has no bounds. It starts in the middle of the box, with our first step size."""
    if not installed("evosax"):
        return
    import jax
    from evosax.algorithms import Sep_CMA_ES

    jax.config.update("jax_enable_x64", True)
    peer, values = Sep_CMA_ES(2048, jax.numpy.zeros(1000)), jax.vmap(lambda x: large.groups(x, jax.numpy))
    params = peer.default_params.replace(std_init=2.0)

    def generation(state, key):
        points, state = peer.ask(key, state, params)
        return peer.tell(key, points, values(points), state, params)[0], None

    @jax.jit
    def search(key):
        state = peer.init(key, jax.numpy.zeros(1000), params)
        return jax.lax.scan(generation, state, jax.random.split(key, GROUPS_EVALS // 2048))[0].best_fitness

    built = search.lower(jax.random.key(0)).compile()
    runs = [common.timed(lambda s=s: float(built(jax.random.key(s)))) for s in range(1 if options.quick else 3)]
    print_groups({"evosax's Sep_CMA_ES(2048)": runs})


if __name__ == "__main__":
    common.main(__doc__, {part.__name__: part for part in (bbob, cmaes, corpus, vessel, cec, groups, groups_peer)})
