"""A method for `scipy.optimize.minimize`, and `differential_evolution`."""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable, Iterator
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
from .._problem.constraints import Equal, as_list
from .._problem.settings import fresh_seed, parse_settings
from .._problem.variables import Step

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


def method(
    fun: Callable[..., Any],
    x0: Any,
    args: Any = (),
    *,
    jac: Any = None,
    hess: Any = None,
    hessp: Any = None,
    bounds: Any = None,
    constraints: Any = (),
    callback: Callable[..., Any] | None = None,
    **options: Any,
) -> optimize.OptimizeResult:
    """A global method for `scipy.optimize.minimize(fun, x0, bounds=..., method=swarmfuse.scipy.method)`.

    `options` takes those of `swarmfuse.minimize`, and SciPy's `maxiter`, `maxfev` and `disp`. Where a bound is
    missing or infinite, the search spreads from `x0`. If `bounds` is a dictionary, `fun` takes its names as keywords,
    and `x0` stays flat. `jac` is passed on.
    """
    if bounds is None:
        bounds = [(None, None)] * len(x0)
    unused = {"hess": hess, "hessp": hessp, "tol": options.pop("tol", None)}
    for name in (name for name, value in unused.items() if value is not None):
        _cannot_honour(name, "it is ignored")
    for theirs, ours in (("maxiter", "max_iters"), ("maxfev", "max_evals")):
        if theirs in options:
            options[ours] = options.pop(theirs)
    options.setdefault("progress", bool(options.pop("disp", False)))
    if isinstance(bounds, optimize.Bounds) and np.size(bounds.lb) == np.size(bounds.ub) == 1:
        bounds = np.tile(np.ravel([bounds.lb, bounds.ub]), (len(x0), 1))
    bounds = list(bounds) if isinstance(bounds, Iterator) else bounds
    space = parse_bounds(bounds)
    start = np.clip(x0, *space.bounds()) if space.dim == len(x0) else x0
    report = None if callback is None else partial(_call_back, callback, False)
    options["jac"] = jac
    result = minimize(fun, bounds, args, x0=start, constraints=_constraints(constraints), callback=report, **options)
    return _scipy_result(result, status=int(not result.success))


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
        _cannot_honour("updating='immediate'", "whole generations are evaluated together, as with 'deferred'")
    if callable(polish):
        _cannot_honour("a callable polish", "its own polish is used")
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
    if callable(workers):
        func, options["evaluate"] = partial(_mapped, workers, func), "vectorized"
    elif vectorized and workers == 1:
        func, options["evaluate"] = partial(_by_columns, func), "vectorized"
    else:
        options["workers"] = workers
    if callback is not None or disp:
        options |= {"callback": partial(_after_generation, callback, disp), "callback_every": 1}
    options = {"max_iters": 1000 if maxiter is None else maxiter, "progress": False, **options}
    options |= {"method": evolution, "x0": starts, "seed": seed, "polish": bool(polish)}
    args = () if args is None else tuple(args) if isinstance(args, list | np.ndarray) else args  # SciPy unpacks them
    result = minimize(func, variables, args, constraints=_constraints(constraints), **options)
    message = _MESSAGES.get(result.status, result.message) if result.success else result.message
    return _scipy_result(result, success=result.converged, message=message)


def _seed(given: Any, checkpoint: Any) -> int:
    """The first population is drawn here, so a resumed search needs its seed before `minimize` would look it up."""
    settings = parse_settings({"seed": given, "checkpoint": checkpoint})
    if settings.seed is not None:
        return settings.seed
    metadata = read_checkpoint(settings.checkpoint)[0] if settings.checkpoint else {}
    return int(metadata.get("seed", fresh_seed()))


def _cannot_honour(what: str, instead: str) -> None:
    warn(f"swarmfuse cannot honour {what}: {instead}.", optimize.OptimizeWarning)


def _scipy_result(result: Result, **changes: Any) -> optimize.OptimizeResult:
    fields = {name: result[name] for name in ("x", "fun", "success", "message", "nfev", "nit", "device", "compiled")}
    return optimize.OptimizeResult(fields | changes, maxcv=result.violation, constr_violation=result.violation)


def _constraints(constraints: Any) -> list[Any]:
    """SciPy's dictionaries ask for `fun(x) >= 0`, the opposite of a plain callable of ours."""
    ours = []
    for given in as_list(constraints):
        if callable(given):
            raise TypeError("SciPy takes no plain function as a constraint: use NonlinearConstraint(fun, lb, ub)")
        if isinstance(given, dict):
            equality = checks.choice("constraint type", str(given.get("type")).lower(), ("eq", "ineq")) == "eq"
            if not callable(given.get("fun")):
                raise ValueError(f"a constraint's dictionary needs a function under 'fun': {checks.quote(given)}")
            shortfall = partial(_negated, given["fun"], tuple(given.get("args", ())))
            given = Equal(shortfall) if equality else shortfall
        ours.append(given)
    return ours


def _negated(fun: Callable[..., Any], own_args: tuple[Any, ...], x: Any, *objective_args: Any) -> Any:
    value = np.asarray(fun(x, *own_args))
    if value.dtype.kind not in "fiu":
        raise TypeError(f"a constraint returned {checks.quote(value.tolist())}, not numbers: for a >= b return a - b")
    return -1.0 * value


def _call_back(callback: Callable[..., Any], evolution: bool, result: Result) -> bool:
    """Call a callback in whichever of SciPy's styles it has."""
    extra = {"convergence": result["convergence"]} if evolution else {}
    try:
        styled = set(inspect.signature(callback).parameters) == {"intermediate_result"}
    except ValueError:
        styled = False
    try:
        if styled:
            return bool(callback(intermediate_result=_scipy_result(result, **extra))) and evolution
        return bool(callback(result.x, *extra.values())) and evolution
    except StopIteration:
        return True


def _after_generation(callback: Callable[..., Any] | None, disp: bool, result: Result) -> bool:
    if disp:
        print(f"differential_evolution step {result.nit}: f(x)= {result.fun}")
    return callback is not None and _call_back(callback, True, result)


def _strategy(strategy: Any) -> str:
    if callable(strategy):
        _cannot_honour("a callable strategy", "best/1 is used")
        return "best/1"
    if checks.choice("strategy", strategy, [*_STRATEGIES, *_NEAREST]) in _NEAREST:
        _cannot_honour(f"strategy={strategy!r}", f"{_NEAREST[strategy]} with binomial crossover is used")
    return (_STRATEGIES | _NEAREST)[strategy]


def _variables(bounds: Any, integrality: Any) -> tuple[list[Any], Any, Any]:
    """Our bounds, and their limits. A whole variable is a `Step`, so that `x` stays a float array as in SciPy."""
    space = parse_bounds(bounds)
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
