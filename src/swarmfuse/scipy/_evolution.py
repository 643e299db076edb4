"""`differential_evolution`, with SciPy's arguments and result."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy import optimize

from .._api.minimize import minimize
from .._engine.checkpoint.checkpoint import read_checkpoint
from .._engine.result import Result
from .._engine.warnings import warn
from .._methods.de.scipy_de import SciPyDE
from .._problem import checks
from .._problem.bounds import parse_bounds
from .._problem.constraints import as_list, excesses, is_linear, parse_constraints, violation
from .._problem.settings import fresh_seed, parse_settings
from .._problem.variables import Step
from ._conventions import call_back, cannot_honour, our_constraints, scipy_result

_STRATEGIES = {"best1bin": "best/1", "rand1bin": "rand/1"}
_NEAREST = {
    **dict.fromkeys(("best1exp", "best2bin", "best2exp"), "best/1"),
    **dict.fromkeys(("rand1exp", "rand2bin", "rand2exp"), "rand/1"),
    **dict.fromkeys(
        ("randtobest1bin", "randtobest1exp", "currenttobest1bin", "currenttobest1exp"), "current-to-pbest/1"
    ),
}
_MESSAGES = {
    "converged": "Optimization terminated successfully.",
    "max_iters": "Maximum number of iterations has been exceeded.",
    "callback": "callback function requested stop early",
}
_SCALAR = "func(x, *args) must return a scalar value"


class _NotScalar(RuntimeError, ValueError):
    """SciPy's class of error for this mistake, and ours."""


class _NotBounds(ValueError, TypeError):
    """SciPy's class of error for this mistake, and ours."""


def differential_evolution(
    func: Callable[..., Any],
    bounds: Any,
    args: Any = (),
    strategy: Any = "best1bin",
    maxiter: int | None = 1000,
    popsize: int = 15,
    tol: float = 0.01,
    mutation: Any = (0.5, 1),
    recombination: float = 0.7,
    rng: Any = None,
    callback: Callable[..., Any] | None = None,
    disp: bool = False,
    polish: Any = True,
    init: Any = "latinhypercube",
    atol: float = 0,
    updating: str | None = None,
    workers: Any = 1,
    constraints: Any = (),
    x0: Any = None,
    *,
    integrality: Any = None,
    vectorized: bool = False,
    seed: Any = None,
    **options: Any,
) -> optimize.OptimizeResult:
    """SciPy's function of this name, compiled. An argument that it cannot honour gets a warning.

    As in SciPy, `success` says that the population converged within `maxiter` and that the constraints hold.
    Generations are always "deferred". Further keywords, such as `device`, go to `swarmfuse.minimize`.
    """
    if updating is not None and checks.choice("updating", updating, ("immediate", "deferred")) == "immediate":
        cannot_honour("updating='immediate'", "whole generations are evaluated together, as with 'deferred'")
    if vectorized and workers != 1:
        warn("differential_evolution: the 'workers' keyword overrides 'vectorized'.", optimize.OptimizeWarning)
    if "method" in options:
        raise TypeError("differential_evolution has no method: choose a strategy, or call swarmfuse.minimize")
    if np.size(mutation) not in (1, 2):
        raise ValueError(f"mutation must be a number or (least, most), not {checks.quote(mutation)}")
    if rng is not None and seed is not None:
        raise TypeError("differential_evolution got both rng and seed: pass one")
    seed = _seed(seed if rng is None else rng, options.get("checkpoint"))
    generator = np.random.default_rng(seed)
    variables, low, high = _variables(bounds, integrality)
    size = max(5, checks.whole("popsize", popsize) * max(1, int((low < high).sum())))
    starts = _starts(init, size, low, high, generator)
    if x0 is not None:
        if np.shape(x0) != low.shape:
            raise ValueError(f"x0 has {np.size(x0)} values, but bounds has {len(low)} variables")
        starts[0] = x0
    weights = sorted(checks.number("mutation", weight, 0, 2) for weight in np.ravel(mutation))
    evolution = SciPyDE(
        len(starts),
        _strategy(strategy),
        (weights[0], weights[-1]),
        checks.number("recombination", recombination, 0, 1),
        checks.number("tol", tol),
        checks.number("atol", atol),
    )
    given = func
    if callable(workers):
        func, options["evaluate"] = partial(_mapped, workers, func), "vectorized"
    elif vectorized and workers == 1:
        func, options["evaluate"] = partial(_by_columns, func), "vectorized"
    else:
        options["workers"] = workers
    if callback is not None or disp:
        options |= {"callback": partial(_after_generation, callback, disp), "callback_every": 1}
    options = {"max_iters": 1000 if maxiter is None else maxiter, "progress": False, **options}
    options |= {"method": evolution, "x0": starts, "seed": seed, "polish": bool(polish) and not callable(polish)}
    args = () if args is None else tuple(args) if isinstance(args, list | np.ndarray) else args  # SciPy unpacks them
    constraints = as_list(constraints)
    try:
        result = minimize(func, variables, args, constraints=_for_polish(constraints, len(low)), **options)
    except ValueError as error:
        if not str(error).startswith("the objective returned"):
            raise
        what = "The vectorized function must return a value per column" if vectorized else _SCALAR
        raise _NotScalar(f"{what}, but {error}") from None
    message = _MESSAGES.get(result.status, result.message) if result.success else result.message
    found = scipy_result(result, success=result.converged, message=message)
    if callable(polish) and not np.all(integrality):
        free = np.logical_not(integrality)
        box = optimize.Bounds(np.where(free, low, found.x), np.where(free, high, found.x))
        _polish(
            found, polish, partial(_with_args, given, args if isinstance(args, tuple) else (args,)), box, constraints
        )
    if constraints and all(hasattr(constraint, "lb") for constraint in constraints):
        found.constr = _violations(constraints, found.x)
        if found.maxcv > 0:
            found.maxcv = found.constr_violation = np.concatenate(found.constr).max()
            found.message = f"The solution does not satisfy the constraints, MAXCV = {found.maxcv}"
    return found


def _for_polish(constraints: list[Any], dim: int) -> list[Any]:
    """The polish takes differences across an active constraint, so the objective must run beyond a linear one."""
    ours = our_constraints(constraints)
    for place, parsed in enumerate(parse_constraints(ours, dim)):
        if is_linear(parsed) and parsed.args:
            ours[place] = optimize.NonlinearConstraint(partial(np.matmul, *parsed.args), ours[place].lb, ours[place].ub)
    return ours


def _polish(
    found: optimize.OptimizeResult, polish: Any, func: Any, box: optimize.Bounds, constraints: list[Any]
) -> None:
    """Run the user's local solver, and take its point if that is better."""
    local = polish(func, found.x.copy(), bounds=box, constraints=constraints)
    if not isinstance(local, optimize.OptimizeResult):
        raise ValueError(
            f"The result from a user defined polishing function is no OptimizeResult: {checks.quote(local)}"
        )
    found.nfev += local.get("nfev", 0)
    broken = violation(parse_constraints(our_constraints(constraints), len(found.x)), np.asarray(local.x), ())
    if local.success and local.fun < found.fun and broken == 0 and np.all((box.lb <= local.x) & (local.x <= box.ub)):
        found.update(x=local.x, fun=local.fun, jac=local.get("jac"), maxcv=0.0, constr_violation=0.0)


def _violations(constraints: list[Any], x: Any) -> list[Any]:
    """For each of SciPy's constraint objects, how far each of its values is beyond its limits."""
    sides = (excesses((constraint,), x, ()) for constraint in parse_constraints(constraints, len(x)))
    return [np.atleast_1d(sum(np.maximum(side, 0.0) for side in each)) for each in sides]


def _seed(given: Any, checkpoint: Any) -> int:
    """The first population is drawn here, so a resumed search needs its seed before `minimize` would look it up."""
    settings = parse_settings({"seed": given, "checkpoint": checkpoint})
    if settings.seed is not None:
        return settings.seed
    metadata = read_checkpoint(settings.checkpoint)[0] if settings.checkpoint else {}
    return int(metadata.get("seed", fresh_seed()))


def _after_generation(callback: Callable[..., Any] | None, disp: bool, result: Result) -> bool:
    if disp:
        print(f"differential_evolution step {result.nit}: f(x)= {result.fun}")
    return callback is not None and call_back(callback, True, result)


def _strategy(strategy: Any) -> str:
    if callable(strategy):
        cannot_honour("a callable strategy", "best/1 is used")
        return "best/1"
    if checks.choice("strategy", strategy, [*_STRATEGIES, *_NEAREST]) in _NEAREST:
        cannot_honour(f"strategy={strategy!r}", f"{_NEAREST[strategy]} with binomial crossover is used")
    return (_STRATEGIES | _NEAREST)[strategy]


def _variables(bounds: Any, integrality: Any) -> tuple[list[Any], Any, Any]:
    """Our bounds, and their limits. A whole variable is a `Step`, so that `x` stays a float array as in SciPy."""
    try:
        space = parse_bounds(bounds)
    except TypeError as error:
        raise _NotBounds(str(error)) from None
    if space.is_open:
        raise ValueError("differential_evolution needs finite limits: for open bounds call swarmfuse.minimize with x0")
    if space.codes is not None or space.family != "box" or space.entries:
        raise TypeError("differential_evolution takes plain (low, high) bounds: use integrality, or swarmfuse.minimize")
    if np.size(integrality) not in (1, space.dim):
        raise ValueError(f"integrality has {np.size(integrality)} values, but bounds has {space.dim} variables")
    low, high = np.array(space.bounds())
    variables: list[Any] = list(zip(low, high, strict=True))
    for d in np.flatnonzero(np.broadcast_to(False if integrality is None else integrality, low.shape)):
        if math.ceil(low[d]) > math.floor(high[d]):
            raise ValueError(f"variable {d} is to be an integer, but its bounds ({low[d]}, {high[d]}) hold none")
        low[d], high[d] = math.ceil(low[d]), math.floor(high[d])
        variables[d] = Step(low[d], high[d], 1)
    return variables, low, high


def _starts(init: Any, size: int, low: Any, high: Any, generator: np.random.Generator) -> Any:
    """The first population."""
    if not isinstance(init, str):
        points = checks.floats("init", init)
        if points.ndim != 2 or len(points) < 5 or points.shape[1] != len(low):
            raise ValueError(f"init must have shape (5 or more, {len(low)}), not {points.shape}")
        return np.clip(points, low, high)
    if checks.choice("init", init, ("latinhypercube", "random", "sobol", "halton")) in ("sobol", "halton"):
        from scipy.stats import qmc

        sequence = (qmc.Sobol if init == "sobol" else qmc.Halton)(len(low), seed=generator)
        shares = sequence.random(1 << (size - 1).bit_length() if init == "sobol" else size)
    else:
        shares = generator.random((size, len(low)))
        if init == "latinhypercube":
            shares = generator.permuted(shares + np.arange(size)[:, None], axis=0) / size
    return np.minimum(low + shares * (high - low), high)


def _by_columns(func: Callable[..., Any], points: Any, *args: Any) -> Any:
    return np.ravel(func(points.T, *args))


def _mapped(mapper: Callable[..., Any], func: Callable[..., Any], points: Any, *args: Any) -> Any:
    return np.ravel(list(mapper(partial(_with_args, func, args), points)))


def _with_args(func: Callable[..., Any], args: tuple[Any, ...], x: Any) -> Any:
    return func(x, *args)
