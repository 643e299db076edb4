"""Debattisti and others' GA on OneMax, against sequential C and other libraries; and the defaults on a knapsack."""

import importlib.util
import itertools
import time
from functools import partial

import numpy as np

import swarmfuse as sf
from benchmarks.common import (
    BASELINES,
    build_c,
    call_c,
    fill_cache,
    main,
    print_table,
    timed,
    timed_in_parallel,
    timed_warm,
)

POPULATION, BITS = 512, 256  # the paper's largest size


def ones(x):
    return np.sum(x)


def onemax(population, bits, device, **options):
    method = sf.GA(population, tournament=2, crossover="two_point", elitism=False)
    fixed = {"method": method, "device": device, "dtype": "float32", "evaluate": "compiled", "seed": 0}
    return partial(sf.maximize, ones, sf.Bits(bits), **fixed, **options)


def per_generation(search, generations, clock=time.perf_counter):
    """Microseconds per generation of a whole warm call, and the median over its runs of their best."""
    seconds, result = timed_warm(partial(search, max_iters=generations), clock=clock)
    return 1e6 * seconds / generations, float(np.median(result.runs.fun))


def sizes(options):
    """The paper's Figures 1 and 3: time and speed-up by population and genome length."""
    cases = [(32, 64), (POPULATION, BITS)] if options.quick else [*itertools.product((32, 128, 512), (64, 256, 1024))]
    generations = 1000 if options.quick else 20_000
    fill_cache(onemax(*case, device) for case in cases for device in options.devices)
    in_c = []
    for packed in (0, 1):
        run = build_c(BASELINES / "sequential_ga.c", real="float", PACKED=packed).onemax
        in_c.append(timed_in_parallel([partial(call_c, run, *case, 1000, 0) for case in cases]))
    rows = []
    for case, (by_byte, best_by_byte), (by_word, best_by_word) in zip(cases, *in_c, strict=True):
        row = [*case, 1e3 * by_byte, 1e3 * by_word]
        bests = [best_by_byte, best_by_word]
        for device in options.devices:
            ours, _ = per_generation(onemax(*case, device), generations)
            row += [ours, f"{1e3 * by_byte / ours:.3g} / {1e3 * by_word / ours:.3g}"]
            bests.append(onemax(*case, device)(max_iters=1000).fun)
        rows.append([*row, " / ".join(f"{best:.0f}" for best in bests)])
    ours = [title for device in options.devices for title in (device, "Speed-up")]
    print_table(
        "One population, microseconds per generation. Speed-ups are over C with bytes / with packed words.",
        ["Population", "Bits", "C, bytes", "C, packed", *ours, "Best of each after 1,000 generations"],
        rows,
    )


def evosax_per_generation(runs, generations):
    """SimpleGA inside jit(vmap(scan)), on JAX's default device. Its genes are real: a positive one counts as 1."""
    import jax
    from evosax.algorithms import SimpleGA

    algorithm = SimpleGA(population_size=POPULATION, solution=jax.numpy.zeros(BITS))
    params = algorithm.default_params

    def loss(x):
        return -(x > 0).sum(axis=-1).astype("float32")

    def step(state, key):
        x, state = algorithm.ask(key, state, params)
        x = x.clip(-5.12, 5.12)
        return algorithm.tell(key, x, loss(x), state, params)[0], None

    def one_run(key):
        x = jax.random.uniform(key, (POPULATION, BITS), minval=-5.12, maxval=5.12)
        state = algorithm.init(key, x, loss(x), params)
        return jax.lax.scan(step, state, jax.random.split(key, generations))[0].best_fitness

    job, keys = jax.jit(jax.vmap(one_run)), jax.random.split(jax.random.key(0), runs)
    seconds, best = timed_warm(lambda: np.asarray(job(keys)))
    return 1e6 * seconds / generations, -float(np.median(best))


def populations(options):
    """Many populations in a launch, beside evosax."""
    work = [(1, [1000], 20), (4, [500], 5)] if options.quick else [(1, [10_000], 2000), (1024, [1000, 10_000], 100)]
    rows = []
    for runs, ours, theirs in work:
        for device, generations in itertools.product(options.devices, ours):
            search = onemax(POPULATION, BITS, device, runs=runs)
            rows.append([runs, f"swarmfuse, {device}", generations, *per_generation(search, generations)])
        if importlib.util.find_spec("evosax"):
            import jax

            name = f"evosax SimpleGA, {jax.default_backend()}"
            rows.append([runs, name, theirs, *evosax_per_generation(runs, theirs)])
    print_table(
        f"OneMax at {POPULATION} x {BITS}.", ["Populations", "Library", "Generations", "us each", "Median best"], rows
    )


def core(options):
    """One core, beside PyGAD."""
    rows = [["swarmfuse", *per_generation(onemax(POPULATION, BITS, "cpu"), 10_000, time.process_time)]]
    if importlib.util.find_spec("pygad"):
        import pygad

        generations = 3 if options.quick else 30
        peer = pygad.GA(
            num_generations=generations,
            num_parents_mating=POPULATION,
            sol_per_pop=POPULATION,
            num_genes=BITS,
            gene_type=int,
            gene_space=[0, 1],
            fitness_func=lambda ga, x, index: int(x.sum()),
            parent_selection_type="tournament",
            crossover_type="two_points",
            mutation_num_genes=1,
            suppress_warnings=True,
            random_seed=0,
        )
        seconds, _ = timed(peer.run, time.process_time)
        rows.append([f"PyGAD {pygad.__version__}", 1e6 * seconds / generations])
    print_table(
        f"OneMax at {POPULATION} x {BITS} on one core, by CPU time.",
        ["Library", "us per generation", "Times ours"],
        [[name, each, each / rows[0][1]] for name, each, *_ in rows],
    )


def exact_knapsack(weights, values, capacity):
    """The optimum, by dynamic programming over the capacity."""
    best = np.zeros(capacity + 1)
    for weight, value in zip(weights, values, strict=True):
        best[weight:] = np.maximum(best[weight:], best[:-weight] + value)
    return best[-1]


def worth(x, weights, values, capacity):
    return x @ values


def excess(x, weights, values, capacity):
    return x @ weights - capacity


def knapsack(options):
    """The default GA on 100 items, with the capacity as a constraint."""
    instances, runs = (2, 2) if options.quick else (10, 10)
    rng = np.random.default_rng(0)
    kinds = {
        "independent of weight": lambda weights: rng.integers(1, 101, 100),
        "weight + 10": lambda weights: weights + 10,
    }
    search = partial(sf.maximize, worth, sf.Bits(100), constraints=excess, method="ga", device=options.devices[0])
    rows = []
    for (kind, draw_values), share in itertools.product(kinds.items(), (0.5, 0.25)):
        gaps = []
        for seed in range(instances):
            weights = rng.integers(1, 101, 100)
            items = (weights, draw_values(weights), int(share * weights.sum()))
            found = search(args=items, max_evals=200_000, runs=runs, seed=seed).runs
            gaps += list(100 * (1 - np.where(found.violation == 0, found.fun, 0) / exact_knapsack(*items)))
        rows.append([kind, share, np.mean(gaps), np.max(gaps), f"{np.sum(np.array(gaps) <= 1)} of {len(gaps)}"])
    print_table(
        f"Per cent below the optimum after 200,000 evaluations: {instances} instances, {runs} runs of each.",
        ["Values", "Capacity / total weight", "Mean", "Worst", "Within 1%"],
        rows,
    )


if __name__ == "__main__":
    main(__doc__, {"sizes": sizes, "populations": populations, "core": core, "knapsack": knapsack})
