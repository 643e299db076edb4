"""SciPy's signatures and checks, in traced NumPy."""

from typing import Any

import numpy as np

from ....dispatch.registry import fall_back, traced
from ...solver_status import solver_failed
from .results import odeint_report, solve
from .setup import pose

_ODEINT_TOLERANCE = 1.49012e-8
_ODEINT_STEPS = 500
_SPARE_STEPS = 4
"""How many steps are allowed for each that `odeint` would allow itself."""


@traced("scipy.integrate.solve_ivp", folds=False)
def _solve_ivp(
    fun: Any,
    t_span: Any,
    y0: Any,
    method: Any = "RK45",
    t_eval: Any = None,
    dense_output: bool = False,
    events: Any = None,
    vectorized: bool = False,
    args: Any = None,
    *,
    rtol: Any = 1e-3,
    atol: Any = 1e-6,
    first_step: Any = None,
    max_step: Any = np.inf,
    min_step: Any = None,
    jac: Any = None,
    jac_sparsity: Any = None,
    lband: Any = None,
    uband: Any = None,
) -> Any:
    t0, t1 = t_span
    t0, t1, y0 = float(t0), float(t1), np.asarray(y0)
    extra = () if args is None else tuple(args)
    if y0.ndim != 1 or not np.all(np.isfinite(y0)) or np.any(np.asarray(atol) < 0) or max_step <= 0:
        raise ValueError
    if first_step is not None and not 0 < first_step <= abs(t1 - t0):
        raise ValueError
    if t_eval is not None:
        t_eval = np.asarray(t_eval)
        if t_eval.ndim != 1 or np.any(t_eval < min(t0, t1)) or np.any(t_eval > max(t0, t1)):
            raise ValueError

    def rates(t: Any, y: Any) -> Any:
        return fun(t, y[:, None] if vectorized else y, *extra)

    watched = () if events is None else (events,) if callable(events) else tuple(events)
    problem = pose(
        rates, t0, t1, y0, method, rtol, atol, first_step=first_step, max_step=max_step, events=watched, args=extra
    )
    return solve(problem, t_eval, has_events=events is not None, dense=dense_output)


@traced("scipy.integrate.odeint", folds=False)
def _odeint(
    func: Any,
    y0: Any,
    t: Any,
    args: Any = (),
    Dfun: Any = None,
    col_deriv: Any = 0,
    full_output: Any = 0,
    ml: Any = None,
    mu: Any = None,
    rtol: Any = None,
    atol: Any = None,
    tcrit: Any = None,
    h0: Any = 0.0,
    hmax: Any = 0.0,
    hmin: Any = 0.0,
    ixpr: Any = 0,
    mxstep: Any = 0,
    mxhnil: Any = 0,
    mxordn: Any = 12,
    mxords: Any = 5,
    printmessg: Any = 0,
    tfirst: bool = False,
) -> Any:
    if printmessg or ixpr:
        fall_back("odeint that prints messages")
    y0, t = np.atleast_1d(np.asarray(y0, float)), np.asarray(t, float)
    gaps = np.diff(t)
    if y0.ndim != 1 or t.ndim != 1 or not (np.all(gaps >= 0) or np.all(gaps <= 0)) or not isinstance(args, tuple):
        raise ValueError

    def rates(t: Any, y: Any) -> Any:
        return func(t, y, *args) if tfirst else func(y, t, *args)

    problem = pose(
        rates,
        t[0],
        t[-1],
        y0,
        "LSODA",
        _ODEINT_TOLERANCE if rtol is None else rtol,
        _ODEINT_TOLERANCE if atol is None else atol,
        first_step=abs(h0) if h0 else None,
        max_step=hmax if hmax else np.inf,
        critical=tcrit,
        most_steps=_SPARE_STEPS * max(mxstep, _ODEINT_STEPS) * max(len(gaps), 1),
    )
    sol = solve(problem, t, repeats=True)
    # After a failure SciPy's rows hold whatever was in memory, so there is nothing to imitate.
    solver_failed(sol.code < 0)
    return (sol.y.T, odeint_report()) if full_output else sol.y.T
