"""Models with a solver inside: fits beside SciPy's `least_squares`, and single solves beside diffrax and SciPy."""

import bisect
import itertools
import os
import statistics
import sys
import tempfile
import time
import warnings
from functools import partial
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import common
import numpy as np
from scipy.integrate import odeint, solve_ivp
from scipy.optimize import least_squares

import swarmfuse as sf

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.corpus import solvers as corpus
from tests.corpus.solver_references import accurate_stderr

ONE_CORE = {"SWARMFUSE_THREADS": "1"}
TOLERANCES = 1e-6 * 2.0 ** np.arange(9, -7, -1)


def clock_for(device):
    """On the CPU, the time of all threads and of the C compiler, so that the figures are those of one core."""
    return (lambda: time.process_time() + sum(os.times()[2:4])) if device == "cpu" else time.perf_counter


def ten_starts(fit):
    """The sums of squares from ten random starts, searched in the logarithm where the bounds are."""
    logs = np.array([isinstance(bound, sf.Log) for bound in fit.bounds])
    box = np.array([np.log([b.low, b.high]) if log else b for b, log in zip(fit.bounds, logs, strict=True)]).T
    settings = {"bounds": box, "diff_step": 1e-4, "x_scale": box[1] - box[0], "max_nfev": 100}
    found = []
    for start in np.random.default_rng(0).uniform(*box, (10, len(logs))):
        try:
            with warnings.catch_warnings(action="ignore"):
                descent = least_squares(lambda u: fit.residuals(np.where(logs, np.exp(u), u)), start, **settings)
            found.append(2 * descent.cost)
        except ValueError:
            found.append(np.inf)
    return np.array(found)


def fits(options, with_peer=False):
    header = ["Fit", "Device", "Best fit", "Worst relative error of stderr", "First call, s", "Later calls, s"]
    header += ["Ten starts of `least_squares`, s", "Starts at the best fit", "Ratio"] * with_peer
    common.print_table("Fits from the bounds alone.", header, [])
    seeds = range(2 if options.quick else 10)
    for device in options.devices:
        clock = clock_for(device)
        for name, fit in corpus.FITS.items():
            call = partial(sf.fit, fit.model, fit.t, fit.y, fit.bounds, fit.sigma, device=device, evaluate="compiled")
            with tempfile.TemporaryDirectory() as empty, mock.patch.dict(os.environ, ONE_CORE, SWARMFUSE_CACHE=empty):
                first, _ = common.timed(partial(call, seed=0), clock)
                times, results = zip(*(common.timed(partial(call, seed=seed), clock) for seed in seeds), strict=True)
            solved = sum(result.rss <= 1.001 * fit.best_rss for result in results)
            best = min(results, key=lambda result: result.rss)
            error = np.abs(np.array([result.stderr for result in results]) / accurate_stderr(fit, best.x) - 1).max()
            row = [name, device, f"{solved} of {len(seeds)}", error, first, statistics.median(times)]
            if with_peer:
                seconds, found = common.timed(partial(ten_starts, fit), time.process_time)
                row += [seconds, f"{np.sum(found <= 1.001 * fit.best_rss)} of 10", seconds / row[-1]]
            common.print_row(row)


class System(NamedTuple):
    """A sum over the solution at `t`, for random parameters in a box."""

    rates: object
    start: object
    t: np.ndarray
    bounds: list
    method: str
    rivals: tuple
    """The solvers of diffrax that suit it best."""
    scale: object = 1.0

    def value(self, x, rtol=1e-6, method=None):
        options = {"t_eval": self.t, "args": (x,), "rtol": rtol, "atol": rtol * 1e-3 * np.min(self.scale)}
        sol = solve_ivp(self.rates, (0, self.t[-1]), self.start(x), method or self.method, **options)
        return np.sum((sol.y.T / self.scale) ** 2)

    def by_odeint(self, x):
        options = {"args": (x,), "rtol": 1e-6, "atol": 1e-9 * np.min(self.scale), "tfirst": True, "mxstep": 5000}
        return np.sum((odeint(self.rates, self.start(x), np.r_[0, self.t], **options)[1:] / self.scale) ** 2)


SYSTEMS = {
    "Lotka-Volterra": System(
        lambda t, y, p: [p[0] * y[0] - p[1] * y[0] * y[1], p[3] * y[0] * y[1] - p[2] * y[1]],
        lambda x: [x[4], x[5]],
        np.arange(21.0),
        [(0.1, 2), (0.005, 0.1), (0.1, 2), (0.005, 0.1), (10, 60), (1, 20)],
        "RK45",
        ("Dopri5", "Tsit5"),
    ),
    "Robertson (stiff)": System(
        lambda t, y, p: corpus.robertson_rates(t, y, p[0], p[1], p[2]),
        lambda x: [1.0, 0.0, 0.0],
        np.logspace(-3, 4, 15),
        [(0.01, 0.1), (1e7, 1e8), (3e3, 3e4)],
        "LSODA",
        ("Kvaerno5",),
        np.array([1, 1e-4, 1]),
    ),
}


def by_diffrax(system, solver, points, device):
    """Compiled functions of `rtol`, by how they go through the points."""
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    import diffrax
    import jax

    jax.config.update("jax_enable_x64", True)
    term = diffrax.ODETerm(lambda t, y, p: jax.numpy.array(system.rates(t, y, p)))

    def value(x, rtol):
        gains = {} if system.method == "RK45" else {"pcoeff": 0.4, "icoeff": 0.3}  # as its manual advises if stiff
        controller = diffrax.PIDController(rtol, rtol * 1e-3 * np.min(system.scale), **gains)
        options = {"saveat": diffrax.SaveAt(ts=system.t), "stepsize_controller": controller, "throw": False}
        y0 = jax.numpy.array(system.start(x))
        ys = diffrax.diffeqsolve(term, getattr(diffrax, solver)(), 0.0, system.t[-1], None, y0, x, **options).ys
        return jax.numpy.sum((ys / system.scale) ** 2)

    place = partial(jax.device_put, device=jax.devices("cpu" if device == "cpu" else "gpu")[0])
    calls = {"vmap": jax.jit(jax.vmap(value, (0, None)))}
    if device == "cpu":  # where solves need not wait for each other
        calls["lax.map"] = jax.jit(lambda points, rtol: jax.lax.map(partial(value, rtol=rtol), points))
    return {how: partial(finished, call, place(points)) for how, call in calls.items()}


def finished(call, *inputs):
    return call(*inputs).block_until_ready()


def loosest(is_accurate):
    """The loosest accurate tolerance of the form 1e-6 * 2**k, by bisection."""
    return TOLERANCES[min(bisect.bisect(TOLERANCES, False, key=is_accurate), len(TOLERANCES) - 1)]


def time_solves(system, device, count):
    """Rows of a name, the seconds for one solve, and the median relative error at 32 points. diffrax gets `count`."""
    clock = clock_for(device)
    points = np.random.default_rng(0).uniform(*np.transpose(system.bounds), (count, len(system.bounds)))
    checked = points[:32]
    exact = np.array([system.value(x, 1e-11, "LSODA") for x in checked])

    def error(values):
        return float(np.median(np.abs(np.asarray(values)[: len(exact)] / exact - 1)))

    def objective(x):
        return system.value(x)

    population, runs = (256, 64) if device == "cpu" else (4096, 2048)
    first_step = {"method": sf.PSO(population), "runs": runs, "max_iters": 0, "evaluate": "compiled", "seed": 0}
    search = partial(sf.minimize, objective, system.bounds, device=device, **first_step)
    seconds, result = common.timed_warm(search, clock=clock)
    # A batch reports the kernel's own values, where a single search reports Python's.
    at_rows = partial(sf.minimize_batch, lambda x, row: system.value(row) + x[0], [(0, 1e-300)], checked)
    ours = error(at_rows(method=sf.PSO(8), max_iters=0, device=device, evaluate="compiled", seed=0).fun)
    yield f"swarmfuse, `{system.method}`", seconds / result.nfev, ours
    for solver in system.rivals:
        for how, call in by_diffrax(system, solver, points, device).items():
            rtol = loosest(lambda rtol, call=call: error(call(rtol)) <= ours)
            repeats = 3 if device == "cpu" else 1  # the search for the tolerance has warmed it up
            seconds, values = min(
                (common.timed(partial(call, rtol), clock) for _ in range(repeats)), key=lambda r: r[0]
            )
            yield f"diffrax, `{solver}` under `{how}`, rtol {rtol:.2g}", seconds / count, error(values)
    for name, call in ((f"`solve_ivp`, `{system.method}`", system.value), ("`odeint` (LSODA)", system.by_odeint)):
        seconds, values = common.timed(lambda call=call: [call(x) for x in checked], time.process_time)
        yield f"{name}, one core", seconds / len(checked), error(values)


def solves(options, title):
    system = SYSTEMS[title]
    for device in options.devices:
        on_cpu, on_gpu = (1024, 2**20) if system.method == "RK45" else (64, 2**16)
        count = 64 if options.quick else on_cpu if device == "cpu" else on_gpu
        common.print_table(
            f"{title} on {device}. diffrax gets the loosest tolerance that is as accurate as ours at 1e-6.",
            ("", "µs a solve", "Times ours", "Median relative error"),
            [],
        )
        ours = None
        with mock.patch.dict(os.environ, ONE_CORE):
            for name, seconds, error in time_solves(system, device, count):
                ours = ours or seconds
                common.print_row((name, 1e6 * seconds, seconds / ours, f"{error:.1e}"))


def curves(options):
    fit, rng, rows = corpus.FITS["sir"], np.random.default_rng(0), []
    truths = rng.uniform([1.2, 0.3, 0.3], [2.2, 0.6, 3], (200, 3))
    clean = np.array([fit.model(fit.t, *truth) for truth in truths])
    for device in options.devices:
        expected = np.tile(clean, (1 if options.quick else 5 if device == "cpu" else 500, 1))
        y = expected + rng.normal(0, 5, expected.shape)
        call = partial(sf.fit, fit.model, fit.t, y, fit.bounds, device=device, seed=0, evaluate="compiled")
        seconds, result = common.timed_warm(call, 1, clock_for(device))
        good = np.sum(result.rss <= np.sum((y - expected) ** 2, axis=1))
        rows.append((device, len(y), seconds, int(result.nfev.mean()), f"{good:,} of {len(y):,}"))
    header = ("Device", "Curves", "Seconds", "Evaluations a curve", "No worse than the true parameters")
    common.print_table("SIR epidemics with 3 parameters and 14 points.", header, rows)


SPEEDS = np.geomspace(1e4, 1, 20)


def chain(t, *k):
    """Twenty saturable reactions in a row, whose speeds span four decades."""

    def rates(t, y):
        flows = SPEEDS * np.array(k) * y / (1 + y)
        return np.concatenate([[0.0], flows[:-1]]) - flows

    return solve_ivp(rates, (0, t[-1]), np.ones(20), "LSODA", t, rtol=1e-6, atol=1e-9).y.ravel()


def peaks(t, *p):
    heights, centres, widths = np.reshape(p, (3, -1, 1))
    return np.sum(heights * np.exp(-0.5 * ((t - centres) / widths) ** 2), axis=0)


def large(options):
    rng, centres = np.random.default_rng(0), np.arange(33.0)
    heights, widths = rng.uniform(1, 3, 33), rng.uniform(0.15, 0.3, 33)
    of_peaks = [(0.1, 5)] * 33 + [(centre - 0.4, centre + 0.4) for centre in centres] + [(0.1, 0.5)] * 33
    cases = {
        "A stiff chain of 20 states": (chain, np.geomspace(1e-4, 10, 12), np.linspace(0.7, 1.4, 20), [(0.2, 5)] * 20),
        "33 Gaussians": (peaks, np.linspace(-1, 33, 500), np.r_[heights, centres, widths], of_peaks),
    }
    header = ("Model", "Parameters", "Device", "First call, s", "Later calls, s", "Evaluations", "Worst miss / stderr")
    common.print_table("Fits with many parameters.", header, [])
    for (name, (model, t, truth, bounds)), device in itertools.product(cases.items(), options.devices):
        clean = model(t, *truth)
        y = clean + rng.normal(0, 1e-3, len(clean))
        call = partial(sf.fit, model, t, y, bounds, device=device, seed=0, evaluate="compiled")
        with tempfile.TemporaryDirectory() as empty, mock.patch.dict(os.environ, ONE_CORE, SWARMFUSE_CACHE=empty):
            (first, _), (seconds, result) = (common.timed(call, clock_for(device)) for _ in range(2))
        miss = float(np.abs((result.x - truth) / result.stderr).max())
        common.print_row((name, len(truth), device, first, seconds, int(result.nfev), miss))


if __name__ == "__main__":
    parts = {
        "fits": fits,
        "peers": partial(fits, with_peer=True),
        "solves": partial(solves, title="Lotka-Volterra"),
        "stiff": partial(solves, title="Robertson (stiff)"),
        "curves": curves,
        "large": large,
    }
    common.main(__doc__, parts)
