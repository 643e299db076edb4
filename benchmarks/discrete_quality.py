"""The default method on permutations and bits: beside a plain annealer, and how often it claims convergence wrongly."""

import functools
import time

import common
import numpy as np

import swarmfuse as sf

# TSPLIB's berlin52, as x and y in turn
BERLIN = """
565 575 25 185 345 750 945 685 845 655 880 660 25 230 525 1000 580 1175 650 1130 1605 620 1220 580 1465 200 1530 5
845 680 725 370 145 665 415 635 510 875 560 365 300 465 520 585 480 415 835 625 975 580 1215 245 1320 315 1250 400
660 180 410 250 420 555 575 665 1150 1160 700 580 685 595 685 610 770 610 795 645 720 635 760 650 475 960 95 260 875
920 700 500 555 815 830 485 1170 65 830 610 605 625 595 360 1340 725 1740 245
"""
# Taillard's flow shops ta001 to ta010, of 20 jobs on 5 machines: the generator's seed, and the least makespan
SMALL_SHOPS = (
    (873654221, 1278), (379008056, 1359), (1866992158, 1081), (216771124, 1293), (495070989, 1235),
    (402959317, 1195), (1369363414, 1234), (2021925980, 1206), (573109518, 1230), (88325120, 1108),
)  # fmt: skip
UNUSED = np.zeros((1, 1))


def tour(order, distances, _):
    length = 0.0
    for i in range(len(order)):
        length += distances[order[i - 1], order[i]]
    return length


def makespan(order, times, _):
    end = np.zeros(times.shape[0])
    for job in order:
        end[0] += times[0, job]
        for machine in range(1, times.shape[0]):
            end[machine] = max(end[machine], end[machine - 1]) + times[machine, job]
    return end[-1]


def assignment(places, flows, distances):
    cost = 0.0
    for i in range(len(places)):
        for j in range(len(places)):
            cost += flows[i, j] * distances[places[i], places[j]]
    return cost


def taillard(seed, jobs, machines):
    times = np.zeros((machines, jobs))
    for index in np.ndindex(machines, jobs):
        seed = seed * 16807 % 2147483647
        times[index] = 1 + int(seed / 2147483647 * 99)
    return times


def rounded_distances(points):
    return np.rint(np.linalg.norm(points[:, None] - points, axis=-1))


def permutation_problems():
    """Each has an objective, its two arrays, a budget, and its published best value if it has one."""
    rng, grid = np.random.default_rng(0), np.array(list(np.ndindex(5, 6)), float)
    flows = np.triu(rng.integers(0, 10, (30, 30)) * (rng.random((30, 30)) < 0.6), 1).astype(float)
    return {
        "berlin52": (tour, rounded_distances(np.array(BERLIN.split(), float).reshape(-1, 2)), UNUSED, None, 7542),
        "100 cities": (tour, rounded_distances(rng.random((100, 2)) * 1e4), UNUSED, None, None),
        "ta001": (makespan, taillard(873654221, 20, 5), UNUSED, None, 1278),
        "ta031": (makespan, taillard(1328042058, 50, 5), UNUSED, 500_000, 2724),
        "ta051": (makespan, taillard(1539989115, 50, 20), UNUSED, 300_000, 3850),
        "ta051, no budget": (makespan, taillard(1539989115, 50, 20), UNUSED, None, 3850),
        "assignment of 30": (assignment, flows + flows.T, abs(grid[:, None] - grid).sum(-1), 500_000, None),
    }


def annealer_row(name, seeds):
    fun, a, b, budget, best = permutation_problems()[name]
    search = functools.partial(sf.minimize, fun, sf.Permutation(a.shape[1]), (a, b), device="cpu")
    search(max_evals=100)
    runs = [common.timed(functools.partial(search, max_evals=budget, seed=s), time.process_time) for s in range(seeds)]
    seconds, ours = np.mean([seconds for seconds, _ in runs]), [result.fun for _, result in runs]
    source = common.BASELINES / "plain_annealer.c"
    library = common.build_c(source, COST=fun.__name__, N=a.shape[1], ROWS=len(a))
    anneal = functools.partial(common.call_c, library.anneal, a, b)
    evals = int(seconds * 100_000 / common.timed(lambda: anneal(100_000, 0), time.process_time)[0])
    theirs = [anneal(evals, seed) for seed in range(seeds)]
    best = best or min(ours + theirs)
    gaps = [100 * (np.median(values) / best - 1) for values in (ours, theirs)]
    return name, int(best), seconds, int(np.mean([result.nfev for _, result in runs])), gaps[0], evals, gaps[1]


def annealer(options):
    """On the CPU. Where no best value is published, it is the best that either side found."""
    seeds = 3 if options.quick else 9
    rows = common.in_processes(functools.partial(annealer_row, seeds=seeds), permutation_problems())
    header = ("problem", "best", "CPU seconds", "our evaluations", "our gap, %", "its evaluations", "its gap, %")
    common.print_table(f"Beside a plain annealer in C with the same CPU time, medians of {seeds} seeds", header, rows)


def agreement_row(number, device, runs):
    seed, best = SMALL_SHOPS[number]
    problem = (makespan, sf.Permutation(20), (taillard(seed, 20, 5), UNUSED))
    results = [sf.minimize(*problem, seed=run, device=device) for run in range(runs)]
    claims = [result.fun > best for result in results if result.converged]
    found, evals = sum(result.fun == best for result in results), np.median([result.nfev for result in results])
    return f"ta{number + 1:03}", found, len(claims), sum(claims), int(evals)


def agreement(options):
    runs = 5 if options.quick else 20
    header = ("problem", "optimal", "converged", "converged above the optimum", "median evaluations")
    for device in options.devices:
        row = functools.partial(agreement_row, device=device, runs=runs)
        rows = (common.in_processes if device == "cpu" else map)(row, range(len(SMALL_SHOPS)))
        common.print_table(f"Flow shops with no budget, {runs} seeds, on {device}", header, rows)


def bit_problems():
    """Each has a value to maximise, a number of bits, and constraints."""
    rng = np.random.default_rng(1)
    weights = rng.integers(1, 1000, (5, 100)).astype(float)
    profits = weights.mean(0) + 500 * rng.random(100)
    ends, signs = rng.integers(0, 200, (2, 600)), rng.choice([-1.0, 1.0], 600)
    distances = rounded_distances(rng.random((60, 4)) * 1e3)
    return {
        "knapsack, 5 limits": (lambda x: x @ profits, 100, lambda x: weights @ x - weights.sum(1) / 4),
        "maximum cut": (lambda x: np.sum(signs * (x[ends[0]] != x[ends[1]])), 200, ()),
        "10 distant points of 60": (lambda x: x @ distances @ x, 60, lambda x: np.abs(np.sum(x) - 10)),
    }


def bits(options):
    runs, rows = 3 if options.quick else 15, []
    for name, (fun, dim, constraints) in bit_problems().items():
        settings = {"constraints": constraints, "max_evals": 200_000, "runs": runs, "device": options.devices[0]}
        values = [sf.maximize(fun, sf.Bits(dim), method=m, seed=0, **settings).runs.fun for m in ("auto", "ga")]
        rows.append((name, np.max(values), *(100 * (1 - np.median(each) / np.max(values)) for each in values)))
    header = ("problem", "best found", 'gap of "auto", %', 'gap of "ga", %')
    common.print_table(f"Bits, with 200,000 evaluations, medians of {runs} runs", header, rows)


if __name__ == "__main__":
    common.main(__doc__, {"annealer": annealer, "agreement": agreement, "bits": bits})
