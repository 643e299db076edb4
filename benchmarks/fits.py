"""Curve fitting: how often `fit` finds the best fit, and its speed beside a loop over SciPy's `curve_fit`."""

import sys
import time
import tracemalloc
import warnings
from functools import partial
from pathlib import Path

import common
import numpy as np
from scipy import sparse
from scipy.optimize import curve_fit, least_squares

import swarmfuse as sf

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.corpus import batches, strd


def fitting(batch, device, count=None, **options):
    """A call that fits the first `count` curves."""
    return partial(sf.fit, batch.model, batch.t, batch.y[:count], batch.bounds, device=device, **{"seed": 0} | options)


def timed_warm(call, clock=time.perf_counter):
    """The seconds and the result of one call, after one that only builds."""
    call(max_iters=0)
    return common.timed(call, clock)


def residuals(batch, params):
    """The sum of squares at a row of parameters for each of the first curves, by NumPy."""
    return ((batch.model(batch.t, *params.T[:, :, None]) - batch.y[: len(params)]) ** 2).sum(axis=1)


def curve_fit_loop(batch, count, bounded):
    """CPU seconds per fit, and the parameters, from the centre of the box. A failure leaves NaN."""
    box = np.transpose(batch.bounds)
    params = np.full((count, len(batch.bounds)), np.nan)
    start = time.thread_time()
    with warnings.catch_warnings(action="ignore"):
        for row in range(count):
            try:
                limits = box if bounded else (-np.inf, np.inf)
                params[row], _ = curve_fit(batch.model, batch.t, batch.y[row], box.mean(axis=0), bounds=limits)
            except RuntimeError:
                continue
    return (time.thread_time() - start) / count, params


def compare(title, batch, options, limits, loops):
    """A row for `fit` on each device and on one core, and for each loop. A fit is good within its entry of `limits`."""
    runs = []
    for device in options.devices:
        seconds, result = timed_warm(fitting(batch, device))
        runs.append((f"`fit` on {device}", seconds / len(batch.y), result.x))
    with common.on_cores(1):
        seconds, result = timed_warm(fitting(batch, "cpu", len(batch.y) // 20), time.process_time)
        runs.append(("`fit` on one core", seconds / len(result.x), result.x))
    for bounded, count in loops.items():
        runs.append(
            (f"`curve_fit` loop, {'bounded' if bounded else 'unbounded'}", *curve_fit_loop(batch, count, bounded))
        )
    bounded_seconds = runs[-len(loops)][1]
    rows = []
    for name, seconds, params in runs:
        judged = params[: len(limits)]
        good = residuals(batch, judged) <= limits[: len(judged)]
        rows.append(
            (name, len(params), round(1 / seconds), bounded_seconds / seconds, f"{good.sum():,} of {len(good):,}")
        )
    common.print_table(title, ("", "Fits", "Fits a second", "Times the bounded loop", "Good fits"), rows)


def oscillations(options):
    batch = batches.oscillations(10_000 if options.quick else 100_000)
    title = "Damped oscillations, 5 parameters and 64 points. Good: no worse than the true parameters."
    compare(title, batch, options, residuals(batch, batch.truth), {True: 200})


def decays(options):
    batch = batches.decays(100_000 if options.quick else 1_000_000)
    longer = fitting(batch, options.devices[0], 5000, max_evals=10_000, seed=1)()
    title = "Two decays, 4 parameters and 32 points. Good: within 0.1% of a search with 10,000 evaluations."
    compare(title, batch, options, 1.001 * residuals(batch, longer.x), {True: 500, False: 500})


def scaling(options):
    small = 10_000 if options.quick else 100_000
    batch, rows = batches.decays(10 * small), []
    for device in options.devices:
        for count in (small, 10 * small):
            call = fitting(batch, device, count)
            call(max_iters=0)
            cpu_seconds, (seconds, _) = common.timed(partial(common.timed, call), time.process_time)
            tracemalloc.start()
            result = call()
            kept, peak = tracemalloc.get_traced_memory()
            tracemalloc.stop()
            rows.append((device, len(result.x), seconds, cpu_seconds, kept / 1e6, (peak - kept) / 1e6))
    header = ("Device", "Fits", "Seconds", "CPU seconds", "Result, MB", "Peak host memory beyond it, MB")
    common.print_table("Ten times as many decays.", header, rows)


def two_rates(t, fast, slow, a, b, offset):
    return a * np.exp(-fast * t) + b * np.exp(-slow * t) + offset


def sparse_least_squares(t, y, start):
    """SciPy on all the curves at once, with the exact Jacobian as a sparse matrix. Gives the sum of squares."""
    count, points = y.shape
    columns = np.column_stack([np.tile([0, 1], (count, 1)), 2 + np.arange(3 * count).reshape(count, 3)])
    layout = np.repeat(columns, points, axis=0).ravel(), np.arange(0, 5 * y.size + 1, 5)

    def residuals(p):
        return (two_rates(t, *p[columns].T[:, :, None]) - y).ravel()

    def jacobian(p):
        fast, slow, (a, b, _) = np.exp(-p[0] * t), np.exp(-p[1] * t), p[columns].T[2:, :, None]
        slopes = np.stack(np.broadcast_arrays(-a * t * fast, -b * t * slow, fast, slow, 1.0), axis=-1)
        return sparse.csr_matrix((slopes.ravel(), *layout))

    return 2 * least_squares(residuals, np.r_[start[:2], np.tile(start[2:], count)], jacobian, x_scale="jac").cost


def shared(options):
    t, bounds, rows = np.linspace(0, 8, 50), [(0, 10), (0, 10), (0, 10), (0, 10), (-1, 1)], []
    for count in (100, 1000) if options.quick else (1000, 10_000):
        rng = np.random.default_rng(0)
        own = rng.uniform([1, 1, -0.5], [5, 5, 0.5], (count, 3))
        y = two_rates(t, 2.5, 0.4, *own.T[:, :, None]) + rng.normal(0, 0.05, (count, len(t)))
        call = partial(sf.fit, two_rates, t, y, bounds, shared=["fast", "slow"], seed=0)
        with common.on_cores(1):
            seconds, result = common.timed_warm(partial(call, device="cpu"), clock=time.process_time)
        rows.append((count, "`fit` on one core, from the bounds alone", seconds, f"{result.rss.sum():.6f}"))
        for device in (device for device in options.devices if device != "cpu"):
            seconds, result = common.timed_warm(partial(call, device=device))
            rows.append((count, f"`fit` on {device}", seconds, f"{result.rss.sum():.6f}"))
        peer = partial(sparse_least_squares, t, y, np.array([2, 0.5, 3, 3, 0]))
        seconds, rss = common.timed_warm(peer, clock=time.thread_time)
        rows.append((count, "`least_squares`, from a start near the answer", seconds, f"{rss:.6f}"))
    title = "Two shared rates, three own parameters and 50 points."
    common.print_table(title, ("Curves", "", "Seconds", "Sum of squares"), rows)


def nist(options, bounded=True):
    if not strd.NAMES:
        print(f"\nNIST's problems are skipped: {strd.FOLDER} is missing.")
        return
    problems, rows = [strd.load(name) for name in strd.NAMES], []
    for device in options.devices:
        given = [{"bounds": p.bounds} if bounded else {"x0": p.starts[0]} for p in problems]
        calls = [partial(sf.fit, p.model, p.x, p.y, device=device, **g) for p, g in zip(problems, given, strict=True)]
        common.in_parallel([partial(call, max_iters=0) for call in calls])
        for problem, call in zip(problems, calls, strict=True):
            times, results = zip(*(common.timed(partial(call, seed=seed)) for seed in range(10)), strict=True)
            solved = sum(strd.is_certified(problem, result.rss) for result in results)
            error = max(np.abs(strd.stderr_errors(problem, result)).max() for result in results)
            evals = int(np.median([result.nfev for result in results]))
            rows.append((problem.name, device, f"{solved} of 10", error, evals, 1000 * np.median(times)))
    header = ("Problem", "Device", "Certified residual", "Worst relative error of stderr", "Evaluations", "ms")
    source = "the box alone" if bounded else "the first start, with no bounds"
    common.print_table(f"NIST's nonlinear regressions, from {source}, on ten seeds.", header, rows)


if __name__ == "__main__":
    parts = {"decays": decays, "oscillations": oscillations, "scaling": scaling, "shared": shared, "nist": nist}
    common.main(__doc__, parts | {"nist-open": partial(nist, bounded=False)})
