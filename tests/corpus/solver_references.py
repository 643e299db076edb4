"""Accurate standard errors for the fits of `solvers.py`, by SciPy alone."""

from unittest import mock

import numpy as np
from scipy.integrate import odeint, solve_ivp

from tests.corpus import solvers

_TIGHT = {"rtol": 1e-11, "atol": 1e-15}


def accurate_stderr(fit, x):
    """From central differences of the model, whose differential equations are solved to far tighter tolerances."""
    with (
        mock.patch.object(solvers, "solve_ivp", lambda *args, **options: solve_ivp(*args, **options | _TIGHT)),
        mock.patch.object(solvers, "odeint", lambda *args, **options: odeint(*args, **options | _TIGHT, mxstep=10**5)),
    ):
        residuals = fit.residuals(x)
        by_logs = np.transpose([(fit.residuals(x + h) - fit.residuals(x - h)) / 2e-4 for h in np.diag(1e-4 * x)])
    variance = residuals @ residuals / (len(residuals) - len(x))
    return np.abs(x) * np.sqrt(variance * np.diag(np.linalg.inv(by_logs.T @ by_logs)))
