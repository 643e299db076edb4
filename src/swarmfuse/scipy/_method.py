"""A method for `scipy.optimize.minimize`."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import fields
from functools import partial
from typing import Any

import numpy as np
from scipy import optimize

from .._api.minimize import minimize
from .._problem.bounds import parse_bounds
from .._problem.settings import Settings
from ._conventions import call_back, cannot_honour, our_constraints, scipy_result

_OPTIONS = {field.name for field in fields(Settings)} | {"errors"}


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
        cannot_honour(name, "it is ignored")
    for theirs, ours in (("maxiter", "max_iters"), ("maxfev", "max_evals")):
        if theirs in options:
            options[ours] = options.pop(theirs)
    options.setdefault("progress", bool(options.pop("disp", False)))
    for name in sorted(options.keys() - _OPTIONS):
        cannot_honour(f"the option {name!r}", "it is ignored")
        del options[name]
    if isinstance(bounds, optimize.Bounds) and np.size(bounds.lb) == np.size(bounds.ub) == 1:
        bounds = np.tile(np.ravel([bounds.lb, bounds.ub]), (len(x0), 1))
    bounds = list(bounds) if isinstance(bounds, Iterator) else bounds
    space = parse_bounds(bounds)
    start = np.clip(x0, *space.bounds()) if space.dim == len(x0) else x0
    report = None if callback is None else partial(call_back, callback, False)
    options["jac"] = jac
    result = minimize(fun, bounds, args, x0=start, constraints=our_constraints(constraints), callback=report, **options)
    return scipy_result(result, status=int(not result.success))
