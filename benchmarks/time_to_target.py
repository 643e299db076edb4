"""The time that the default method, SciPy, fcmaes and evosax take to come within 1e-8 of three known minima.

A peer restarts until it gets there or its time is up. The figure is the time spent over all trials divided by the
trials that got there. Builds and JIT compilation are not counted. On the CPU the clock is the process's.
"""

import functools
import importlib.util
import itertools
import time
from collections.abc import Callable
from typing import NamedTuple

import common
import numpy as np

import swarmfuse as sf

PRECISION = 1e-8
ROTATION = np.linalg.qr(np.random.default_rng(1).standard_normal((10, 10)))[0]
SHIFT = np.random.default_rng(2).uniform(-3, 3, 10)
FIRST, SECOND = np.triu_indices(13, 1)


def rotated_rastrigin(x, xp=np):
    z = (x - SHIFT) @ ROTATION
    return xp.sum(z * z - 10 * xp.cos(2 * np.pi * z) + 10, axis=-1)


def rosenbrock(x, xp=np):
    return xp.sum(100 * (x[..., 1:] - x[..., :-1] ** 2) ** 2 + (1 - x[..., :-1]) ** 2, axis=-1)


def lennard_jones(x, xp=np):
    atoms = x.reshape((*x.shape[:-1], 13, 3))
    inverse = 1 / xp.sum((atoms[..., FIRST, :] - atoms[..., SECOND, :]) ** 2, axis=-1) ** 3
    return 4 * xp.sum(inverse * (inverse - 1), axis=-1)


class Problem(NamedTuple):
    name: str
    fun: Callable
    dim: int
    half_width: float
    best: float
    population: int  # for the peers' CMA-ES: the size that suits the problem, which the default method is not told

    @property
    def bounds(self):
        return [(-self.half_width, self.half_width)] * self.dim

    @property
    def target(self):
        return self.best + PRECISION


PROBLEMS = (
    Problem("rotated Rastrigin, 10", rotated_rastrigin, 10, 5.12, 0.0, 400),
    Problem("Rosenbrock, 30", rosenbrock, 30, 5.0, 0.0, 16),
    Problem("Lennard-Jones, 39", lennard_jones, 39, 2.0, -44.326801419534, 16),
)


class Ended(Exception):
    """Raised through a SciPy optimiser, with whether it reached the target."""


def scipy_attempt(name, problem, seed, expired):
    from scipy import optimize

    def watched(x):
        value = problem.fun(x.T)
        if np.min(value) <= problem.target or expired():
            raise Ended(np.min(value) <= problem.target)
        return value

    rng, local = np.random.default_rng(seed), {"method": "L-BFGS-B", "options": {"ftol": 1e-13, "gtol": 1e-7}}
    try:
        if name == "differential_evolution":
            optimize.differential_evolution(
                watched, problem.bounds, tol=1e-9, maxiter=10**5, vectorized=True, updating="deferred", rng=rng
            )
        elif name == "dual_annealing":
            optimize.dual_annealing(
                watched, problem.bounds, rng=rng, minimizer_kwargs={**local, "bounds": problem.bounds}
            )
        else:
            start = rng.uniform(-problem.half_width, problem.half_width, problem.dim)
            optimize.basinhopping(watched, start, rng=rng, minimizer_kwargs={**local, "bounds": problem.bounds})
    except Ended as end:
        return end.args[0]
    return False


def fcmaes_attempt(name, problem, seed, expired):
    from scipy.optimize import Bounds

    sizes = {"cmaescpp": {"popsize": problem.population}}.get(name, {})
    search = importlib.import_module(f"fcmaes.{name}").minimize
    settings = {"max_evaluations": 200_000, "stop_fitness": problem.target, "rg": np.random.default_rng(seed)}
    return search(problem.fun, bounds=Bounds(*np.transpose(problem.bounds)), **settings, **sizes).fun <= problem.target


@functools.cache
def evosax_search(problem, platform):
    """One CMA-ES run as a single compiled loop, which ends at the target or when its values no longer differ."""
    import jax
    import jax.numpy as jnp
    from evosax.algorithms import CMA_ES

    jax.config.update("jax_enable_x64", True)
    width = problem.half_width
    strategy = CMA_ES(population_size=problem.population, solution=jnp.zeros(problem.dim))
    params = strategy.default_params.replace(std_init=jnp.asarray(0.4 * width))

    def going(carry):
        _, state, spread = carry
        return (state.best_fitness > problem.target) & (spread > 1e-10) & (state.generation_counter < 10_000)

    def generation(carry):
        key, drawn = jax.random.split(carry[0])
        points, state = strategy.ask(drawn, carry[1], params)
        inside = jnp.clip(points, -width, width)
        values = problem.fun(inside, jnp) + jnp.sum((points - inside) ** 2, axis=-1)
        return key, strategy.tell(drawn, points, values, state, params)[0], jnp.ptp(values)

    def run(seed):
        key, drawn = jax.random.split(jax.random.key(seed))
        state = strategy.init(key, jax.random.uniform(drawn, (problem.dim,), minval=-0.8, maxval=0.8) * width, params)
        return jax.lax.while_loop(going, generation, (key, state, jnp.inf))[1].best_fitness

    with jax.default_device(jax.devices(platform)[0]):
        return jax.jit(run).lower(0).compile()


def evosax_attempt(platform, problem, seed, expired):
    return float(evosax_search(problem, platform)(seed)) <= problem.target


def our_attempt(device, problem, seed, expired):
    return sf.minimize(problem.fun, problem.bounds, target=problem.target, seed=seed, device=device).status == "target"


def seconds_per_success(attempt, problem, trials, limit, clock):
    """As a table cell, and as a number. With no success the number is the time spent, a lower bound."""
    start, successes, seeds = clock(), 0, itertools.count(1)
    while successes < trials and clock() - start < limit:
        successes += bool(attempt(problem, next(seeds), lambda: clock() - start > limit))
    seconds = (clock() - start) / max(successes, 1)
    return (f"{common.figure(1e3 * seconds)} ({successes})" if successes else f"over {1e3 * seconds:,.0f}"), seconds


def contenders(device):
    """The peers that are installed: name, attempt, and whether it needs a call to warm up."""
    if importlib.util.find_spec("scipy"):
        for name in ("differential_evolution", "dual_annealing", "basinhopping"):
            yield f"SciPy {name}", functools.partial(scipy_attempt, name), False
    if importlib.util.find_spec("fcmaes"):
        for name in ("cmaescpp", "decpp", "bitecpp"):
            yield f"fcmaes {name}", functools.partial(fcmaes_attempt, name), False
    if importlib.util.find_spec("evosax"):
        import jax

        for platform in sorted({"cpu", "cpu" if device == "cpu" else jax.default_backend()}):
            yield f"evosax CMA_ES on the {platform}", functools.partial(evosax_attempt, platform), True


def measure(attempt, warm, trials, limit, clock):
    cells = []
    for problem in PROBLEMS:
        if warm:
            attempt(problem, 0, None)
        with np.errstate(all="ignore"):
            cells.append(seconds_per_success(attempt, problem, trials, limit, clock))
    return zip(*cells, strict=True)


def ours(options, peers=()):
    trials, limit = (2, 0.5) if options.quick else (50, 4.0)
    clock = time.process_time if options.devices == ["cpu"] else time.perf_counter
    rows, fastest = [], np.full(len(PROBLEMS), np.inf)
    for name, attempt, warm in peers:
        cells, seconds = measure(attempt, warm, trials, limit, clock)
        rows.append((name, *cells))
        fastest = np.minimum(fastest, seconds)
    for device in options.devices:
        cells, seconds = measure(functools.partial(our_attempt, device), True, 5 * trials, limit, clock)
        rows.append((f'"auto" on {device}', *cells))
        if np.isfinite(fastest).all():
            rows.append(("the fastest peer's time, divided by that", *(fastest / seconds)))
    title = f"Milliseconds to {PRECISION:g} (successes); at most {limit:g} s for each"
    common.print_table(title, ("", *(problem.name for problem in PROBLEMS)), rows)


def compare(options):
    ours(options, contenders(options.devices[0]))


def evosax(options):
    """Beside the one peer that can use the first device."""
    ours(options, [peer for peer in contenders(options.devices[0]) if peer[0].startswith("evosax")][-1:])


if __name__ == "__main__":
    common.main(__doc__, {"compare": compare, "evosax": evosax, "ours": ours})
