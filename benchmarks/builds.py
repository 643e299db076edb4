"""The wait for a first result with an empty cache, the wait after editing the objective, and what linking costs."""

import os
import resource
import tempfile
import time
from functools import partial
from multiprocessing import get_context

import numpy as np
from common import fill_cache, main, print_table, timed, timed_warm

import swarmfuse as sf


def rastrigin(x):
    return np.sum(x * x + 10 * (1 - np.cos(2 * np.pi * x)))


def edited_rastrigin(x):
    return np.sum((x - 1) ** 2 + 9 * (1 - np.cos(2 * np.pi * (x - 1))))


def rosenbrock(x):
    return np.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2)


def edited_rosenbrock(x):
    return np.sum(80 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2) + 0.1 * x[0] ** 4


def in_ball(x):
    return np.sum(x * x) - 2


CASES = {
    "Rastrigin, 10": (rastrigin, edited_rastrigin, 10, {}),
    "Rosenbrock, 100": (rosenbrock, edited_rosenbrock, 100, {}),
    "Rosenbrock in a ball, 5": (rosenbrock, edited_rosenbrock, 5, {"constraints": in_ball}),
}


def cpu_seconds():
    """Of this process and the compilers that it has run."""
    return sum(sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))


def watch(module, name, spent):
    """Note the seconds of each call of one of swarmfuse's functions."""
    function = getattr(module, name)

    def watched(*arguments, **options):
        seconds, result = timed(partial(function, *arguments, **options))
        spent.setdefault(name, []).append(seconds)
        return result

    setattr(module, name, watched)


def two_calls(name, device):
    """In a new process: a row for the first call, and one for the call after the edit."""
    from swarmfuse import _backends
    from swarmfuse._engine.device import fallback, swarms

    start, spent, rows = time.perf_counter(), {}, []
    if device.startswith("cuda"):
        from swarmfuse._backends.cuda import nvrtc

        watch(nvrtc, "_compile", spent)
    else:
        from swarmfuse._backends.cpu import toolchain

        watch(toolchain, "compile_library", spent)
    watch(swarms, "build", spent)
    watch(fallback, "prepare", spent)
    _backends.open_device(device)
    opening = time.perf_counter() - start
    *objectives, dim, options = CASES[name]
    for call, objective in zip(("first", "edited"), objectives, strict=True):
        spent.clear()
        before = cpu_seconds()
        seconds, result = timed(partial(sf.minimize, objective, [(-5, 5)] * dim, seed=0, device=device, **options))
        translating, building = sum(spent["prepare"]), sum(spent["build"])
        units = " ".join(f"{unit:.2f}" for unit in spent.get("_compile") or spent.get("compile_library", []))
        parts = (opening, translating, building, seconds - translating - building)
        rows.append((name, call, sum(parts), *parts, cpu_seconds() - before, units, result.fun))
        opening = 0.0
    return rows


def first(options):
    for device in options.devices:
        rows = []
        for name in list(CASES)[: 1 if options.quick else None]:
            with tempfile.TemporaryDirectory() as cache:
                saved = os.environ.copy()
                os.environ.update(SWARMFUSE_CACHE=cache, POCL_CACHE_DIR=cache, CUDA_CACHE_DISABLE="1")
                with get_context("spawn").Pool(1) as pool:
                    rows += pool.apply(two_calls, (name, device))
                os.environ.clear()
                os.environ.update(saved)
        header = ("Problem", "Call", "Seconds", "Opening", "Translating", "Building", "Checks and search")
        print_table(f"The default method on {device}", (*header, "CPU seconds", "Each unit", "Value"), rows)


def speed(options):
    """On CUDA the default method is linked, unless a driver is named."""
    if "cuda" not in (device.partition(":")[0] for device in options.devices):
        return
    jobs = {
        "Rastrigin, 10": partial(sf.minimize, rastrigin, [(-5, 5)] * 10),
        "Rastrigin, 10, 1,000 runs": partial(sf.minimize, rastrigin, [(-5, 5)] * 10, runs=1000),
        "Rosenbrock, 100": partial(sf.minimize, rosenbrock, [(-5, 5)] * 100),
        "Rosenbrock in a ball, 5": partial(sf.minimize, rosenbrock, [(-5, 5)] * 5, constraints=in_ball),
    }
    searches = {
        (name, driver): partial(job, device="cuda", driver=driver, seed=0, max_iters=200 if options.quick else 2000)
        for name, job in jobs.items()
        for driver in ("auto", "fused")
    }
    fill_cache(list(searches.values()))
    rows = []
    for (name, driver), search in searches.items():
        seconds, result = timed_warm(search, repeats=1)
        form = "linked" if driver == "auto" else "whole"
        rows.append((name, form, seconds, int(np.sum(result.nfev)), float(np.min(result.fun))))
    print_table(
        "A warm call of a fixed number of steps", ("Problem", "Kernel", "Seconds", "Evaluations", "Value"), rows
    )


if __name__ == "__main__":
    main(__doc__, {"first": first, "speed": speed})
