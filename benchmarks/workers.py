"""How well many workers are used, and what a kill costs. The objective sleeps, so one core is enough.

`python benchmarks/workers.py busy` gives 32 threads Rosenbrock's function in 10 variables, with log-normal run times.
`python benchmarks/workers.py kill` kills searches of a 0.1 s objective at random moments, and resumes them.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

import swarmfuse as sf

BOUNDS, WORKERS, BUDGET, SIGMA = [(-5, 5)] * 10, 32, 640, 0.75
METHODS = {"auto": "auto", "cmaes": sf.CMAES(population=32), "pso": "pso", "async-pso": "async-pso", "de": "de"}
LEVELS = (1000, 100, 10)
KILL_BUDGET = 60


def rosenbrock(x):
    return float(np.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2))


def busy(method, asynchronous, median, seed):
    """The share of time used, in all and up to the last start; the seconds in all and to `LEVELS`; the best value."""
    rng, log = np.random.default_rng(seed), []

    def simulation(x):
        time.sleep(seconds := median * rng.lognormal(0, SIGMA))
        log.append((time.monotonic() - start, seconds, rosenbrock(x)))
        return rosenbrock(x)

    options = {"method": method, "evaluate": "python", "max_evals": BUDGET, "seed": seed}
    sf.minimize(rosenbrock, BOUNDS, **options, callback=lambda result: True)  # builds and imports
    with ThreadPoolExecutor(WORKERS) as pool:
        start = time.monotonic()
        result = sf.minimize(
            simulation, BOUNDS, workers=pool, **options, **{"asynchronous": True} if asynchronous else {}
        )
        wall = time.monotonic() - start
    ends, seconds, values = np.array(log).T
    last_start = (ends - seconds).max()  # after it the budget is all given out, and workers must fall idle
    while_there_is_work = (np.minimum(ends, last_start) - (ends - seconds)).sum() / WORKERS / last_start
    return (
        seconds.sum() / WORKERS / wall,
        while_there_is_work,
        wall,
        *(ends[values <= v].min(initial=np.inf) for v in LEVELS),
        result.fun,
    )


def killed_search(folder, method, mode):
    def simulation(x):
        time.sleep(0.1)
        with open(folder / "finished", "a") as log:
            print(*x.tolist(), file=log)
        return rosenbrock(x)

    options = {"serial": {}, "workers": {"workers": 4}, "asynchronous": {"workers": 4, "asynchronous": True}}[mode]
    path = folder / "search.npz"
    result = sf.minimize(
        simulation,
        BOUNDS,
        method=method,
        evaluate="python",
        max_evals=KILL_BUDGET,
        history=True,
        checkpoint=path,
        **options,
    )
    np.save(folder / "table.npy", result.evaluations.x)


def kill(method, mode, kills, rng):
    """The evaluations that finished, those beyond the budget, which were repeated, and those that the result lacks."""
    with tempfile.TemporaryDirectory() as name:
        log = Path(name) / "finished"
        log.touch()
        for remaining in range(kills, -1, -1):
            size = log.stat().st_size
            with subprocess.Popen([sys.executable, __file__, "search", name, method, mode]) as process:
                while remaining and process.poll() is None and log.stat().st_size == size:
                    time.sleep(0.01)
                if remaining:
                    time.sleep(rng.uniform(0, 0.3))
                    process.kill()
                    finished = len(log.read_text().splitlines())
                    time.sleep(0.5)  # orphaned workers end, and what they finish meanwhile was under way at the kill
                    log.write_text("".join(log.read_text().splitlines(keepends=True)[:finished]))
        finished, table = list(map(tuple, np.loadtxt(log))), set(map(tuple, np.load(Path(name) / "table.npy")))
    return len(finished), len(finished) - KILL_BUDGET, len(set(finished) - table)


def main():
    if sys.argv[1:2] == ["search"]:
        return killed_search(Path(sys.argv[2]), *sys.argv[3:])
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["busy", "kill"])
    parser.add_argument("--methods", nargs="+", default=["auto", "pso"], choices=METHODS)
    parser.add_argument("--modes", nargs="+", default=["serial", "workers", "asynchronous"])
    parser.add_argument("--median", type=float, default=0.5, help="seconds of an evaluation")
    parser.add_argument("--repeats", type=int, default=3, help="seeds, or kills")
    flags = parser.parse_args()
    for name in flags.methods:
        for mode in flags.modes:
            if flags.what == "kill":
                counts = kill(name, mode, flags.repeats, np.random.default_rng(0))
                print("{:10}{:14}{} finished, {} repeated, {} lost".format(name, mode, *counts), flush=True)
            elif mode != "serial":
                rows = [busy(METHODS[name], mode != "workers", flags.median, seed) for seed in range(flags.repeats)]
                share, early, wall, *times, best = np.median(rows, axis=0)
                reached = ", ".join(f"{level} after {t:.1f} s" for level, t in zip(LEVELS, times, strict=True))
                used = f"busy {share:.0%} ({early:.0%} up to the last start)"
                print(f"{name:10}{mode:14}{used}, {wall:.1f} s; {reached}; best {best:.3g}", flush=True)
    return None


if __name__ == "__main__":
    main()
