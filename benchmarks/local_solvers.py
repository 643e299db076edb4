"""The default method where a specialist exists: large smooth problems beside L-BFGS-B, and constraints beside SLSQP.

Times are of warm calls: by the wall clock on a GPU, and otherwise the CPU time of the whole process.
"""

import contextlib
import functools
import itertools
import multiprocessing
import sys
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import common
import numpy as np
from auto_quality import installed
from scipy import optimize

import swarmfuse as sf

sys.path.insert(0, str(Path(__file__).parent.parent))
from tests.corpus import large

# The best known values of the CEC 2006 report, with equalities held to 1e-4. G20 and G22 are left out, as is usual.
CEC_BEST = {
    1: -15, 2: -0.8036191042, 3: -1.0005001, 4: -30665.5386717834, 5: 5126.4967140071, 6: -6961.8138755802,
    7: 24.3062090681, 8: -0.0958250415, 9: 680.6300573745, 10: 7049.2480205286, 11: 0.75, 12: -1,
    13: 0.053941514, 14: -47.7648884595, 15: 961.7150222899, 16: -1.9051552586, 17: 8853.5338748065,
    18: -0.8660254038, 19: 32.6555929502, 21: 193.72451007, 23: -400.0551, 24: -5.5080132716,
}  # fmt: skip
CEC_TOLERANCE = 1e-4
SIMULATIONS = 2000
TRUSS_BEST = 5060.85


def warm_runs(device, seeds, fun, bounds, **options):
    """The seconds and the result for each seed. A CPU gets one core."""
    search = functools.partial(sf.minimize, fun, bounds, device=device, progress=False, **options)
    search(seed=0, callback=lambda result: True)
    clock = time.process_time if device == "cpu" else time.perf_counter
    with common.on_cores(1):
        return [common.timed(functools.partial(search, seed=seed), clock) for seed in seeds]


def summary(runs, target):
    seconds, results = zip(*runs, strict=True)
    evals = int(np.median([result.nfev for result in results]))
    return sum(bool(result.fun <= target) for result in results), np.median(seconds), max(seconds), evals


def rosenbrock(options):
    seeds, bounds, rows = range(3 if options.quick else 15), large.ROSENBROCK_BOUNDS, []
    for device, given in itertools.product(options.devices, ({"target": 1e-8}, {"target": 1e-8, "max_time": 10}, {})):
        runs = warm_runs(device, seeds[:3] if device != "cpu" else seeds, large.rosenbrock, bounds, timeout=5, **given)
        rows.append((f"{device}, {given or 'no options'}", len(runs), *summary(runs, 1e-8)))
    limits = {"maxiter": 10**5, "maxfun": 10**5, "ftol": 1e-15}
    peer = functools.partial(optimize.minimize, jac=optimize.rosen_der, bounds=bounds, options=limits)
    starts = [np.random.default_rng(seed).uniform(-5, 10, len(bounds)) for seed in seeds]
    runs = [common.timed(functools.partial(peer, large.rosenbrock, x0), time.process_time) for x0 in starts]
    rows.append(("L-BFGS-B with the exact gradient", len(runs), *summary(runs, 1e-8)))
    header = ("", "seeds", "reach 1e-8", "median s", "longest s", "evaluations")
    common.print_table("Rosenbrock's function in 1,000 variables", header, rows)


def cluster(options):
    seeds, target, rows = range(2 if options.quick else 10), large.CLUSTER_BEST + 1e-4, []
    for device in options.devices:
        limit = 20 if device == "cpu" else 5
        runs = warm_runs(device, seeds, large.cluster, large.CLUSTER_BOUNDS, target=target, max_time=limit)
        rows.append((device, *summary(runs, target), " ".join(f"{seconds:.1f}" for seconds, _ in runs)))
    header = ("", f"found of {len(seeds)}", "median s", "longest s", "evaluations", "each")
    common.print_table("38 atoms to -173.928, within 20 s on one core or 5 s on a GPU", header, rows)


def cec_functions(number):
    """The bounds, the objective and the constraints of one of pymoo's problems, on plain NumPy."""
    from pymoo.problems.single import g

    g.anp = np
    problem = getattr(g, f"G{number}")()

    def part(name, x):
        outputs = {}
        problem._evaluate(x[None, :], outputs)
        return np.ravel(np.array(outputs[name]))

    inequalities = [lambda x: part("G", x)] * bool(problem.n_ieq_constr)
    equalities = [sf.Equal(lambda x: part("H", x), CEC_TOLERANCE)] * bool(problem.n_eq_constr)
    return np.column_stack([problem.xl, problem.xu]), lambda x: part("F", x)[0], inequalities + equalities


def slsqp_restarts(bounds, fun, constraints, budget, seed):
    """The least feasible value that SLSQP meets, on the unit box from random starts. A point counts only once."""
    low, high, rng, best = *bounds.T, np.random.default_rng(seed), [np.inf]

    @functools.cache
    def simulate(key):
        if simulate.cache_info().currsize >= budget:
            raise StopIteration
        x = low + np.clip(key, 0, 1) * (high - low)
        sides = [c(x) if callable(c) else np.r_[c.h(x), -c.h(x)] - c.tol for c in constraints]
        value, excess = fun(x), np.concatenate(sides)
        best.append(value if excess.max() <= 0 else np.inf)
        return value, -excess - 1e-9

    limits = {"type": "ineq", "fun": lambda z: simulate(tuple(z))[1]}
    peer = functools.partial(optimize.minimize, method="SLSQP", bounds=[(0, 1)] * len(low), constraints=limits)
    with contextlib.suppress(StopIteration):
        while True:
            z0 = rng.random(len(low))
            scale = max(1, abs(simulate(tuple(z0))[0]))
            peer(lambda z, scale=scale: simulate(tuple(z))[0] / scale, z0, options={"maxiter": 100, "ftol": 1e-12})
    return np.nanmin(best)


def cec_row(compiled, seeds, number):
    bounds, fun, constraints = cec_functions(number)
    options = {"evaluate": "auto"} if compiled else {"evaluate": "python", "max_evals": SIMULATIONS}
    search = functools.partial(sf.minimize, fun, bounds, constraints=constraints, device="cpu", progress=False)
    target = CEC_BEST[number] + CEC_TOLERANCE
    warnings.simplefilter("ignore")
    results = [search(seed=seed, **options) for seed in seeds]
    solved = sum(bool(result.success and result.fun <= target) for result in results)
    if compiled:
        return f"G{number}", solved, sum(bool(result.converged and result.fun > target) for result in results)
    peers = [slsqp_restarts(bounds, fun, constraints, SIMULATIONS, seed) for seed in seeds]
    return f"G{number}", solved, sum(bool(value <= target) for value in peers)


def cec_table(options, compiled):
    if not installed("pymoo"):
        return
    seeds = range(1 if options.quick else 3)
    with ProcessPoolExecutor(common.CORES, multiprocessing.get_context("spawn")) as pool:
        rows = list(pool.map(functools.partial(cec_row, compiled, seeds), CEC_BEST))
    rows.append((f"of {len(rows) * len(seeds)}", *np.sum([row[1:] for row in rows], axis=0).tolist()))
    title = "compiled, with no options" if compiled else f"in Python, with {SIMULATIONS:,} simulations"
    header = ("problem", f"solved of {len(seeds)}", "converged elsewhere" if compiled else "SLSQP with restarts")
    common.print_table(f"CEC 2006, {title}", header, rows)


def truss():
    """The classic cantilever of ten bars: its weight, and its limits on stresses and displacements."""
    nodes = 360.0 * np.array([[2, 1], [2, 0], [1, 1], [1, 0], [0, 1], [0, 0]])
    bars = np.array([(4, 2), (2, 0), (5, 3), (3, 1), (2, 3), (0, 1), (4, 3), (5, 2), (2, 1), (3, 0)])
    spans = nodes[bars[:, 1]] - nodes[bars[:, 0]]
    lengths, loads = np.linalg.norm(spans, axis=1), np.array([0, 0, 0, -100.0, 0, 0, 0, -100])
    incidence = np.eye(6)[bars[:, 1]] - np.eye(6)[bars[:, 0]]
    elongation = (incidence[:, :4, None] * (spans / lengths[:, None])[:, None]).reshape(10, 8)

    def limits(areas):
        moves = np.linalg.solve(elongation.T @ ((1e4 * areas / lengths)[:, None] * elongation), loads)
        return np.r_[np.abs(1e4 * (elongation @ moves) / lengths) / 25, np.abs(moves) / 2] - 1

    return np.array([(0.1, 35)] * 10), lambda areas: 0.1 * areas @ lengths, [limits]


def portfolio():
    """Fifty weights that add up to 1, and the least value by SLSQP with the exact gradient."""
    rng = np.random.default_rng(0)
    factors = rng.normal(0, 0.1, (50, 5))
    risk, returns = factors @ factors.T + np.diag(rng.uniform(0.01, 0.09, 50)), rng.uniform(0.02, 0.15, 50)
    bounds, whole = np.array([(0.0, 1)] * 50), optimize.LinearConstraint(np.ones(50), 1, 1)

    def fun(w):
        return 3 * w @ risk @ w - returns @ w

    given = {"jac": lambda w: 6 * risk @ w - returns, "bounds": bounds, "constraints": whole, "tol": 1e-14}
    least = optimize.minimize(fun, np.full(50, 0.02), method="SLSQP", **given).fun
    return (bounds, fun, [sf.Equal(lambda w: np.sum(w, keepdims=True) - 1)]), least


def designs(options):
    seeds, (weights, least), rows = range(2 if options.quick else 10), portfolio(), []
    cases = (("Truss, within 0.1%", truss(), 1.001 * TRUSS_BEST, 500), ("Portfolio", weights, least + 1e-6, 5000))
    for name, (bounds, fun, constraints), target, budget in cases:
        given = {"constraints": constraints, "evaluate": "python", "max_evals": budget, "progress": False}
        ours = sum(bool(sf.minimize(fun, bounds, seed=seed, **given).fun <= target) for seed in seeds)
        theirs = sum(bool(slsqp_restarts(bounds, fun, constraints, budget, seed) <= target) for seed in seeds)
        rows.append((name, budget, ours, theirs))
    header = ("", "simulations", f"solved of {len(seeds)}", "SLSQP with restarts")
    common.print_table("Two designs in Python", header, rows)


if __name__ == "__main__":
    cec = {"cec": functools.partial(cec_table, compiled=False), "compiled": functools.partial(cec_table, compiled=True)}
    common.main(__doc__, {"rosenbrock": rosenbrock, "cluster": cluster, **cec, "designs": designs})
