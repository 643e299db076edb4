"""One small model and its data. Tests that share them share their kernels too."""

import numpy as np
from scipy.optimize import curve_fit

T = np.linspace(0, 4, 24)
BOX = [(0, 10), (0, 5), (-1, 1)]
TRUTH = (3.0, 1.3, 0.4)


def decay(t, a, k, c):
    return a * np.exp(-k * t) + c


def noisy(*shape, seed=0):
    return decay(T, *TRUTH) + np.random.default_rng(seed).normal(0, 0.05, (*shape, len(T)))


def assert_as_scipy(params, cov, y, t=T, model=decay, start=TRUTH, **options):
    """`curve_fit`, started at the truth, finds the same parameters and covariance."""
    tight = {"method": "trf", "jac": "3-point", "xtol": 1e-15, "ftol": 1e-15, "gtol": 1e-15}
    expected, expected_cov = curve_fit(model, t, y, start, **tight, **options)
    errors = np.sqrt(np.diag(expected_cov))
    np.testing.assert_allclose(params / errors, expected / errors, rtol=0, atol=1e-4)
    np.testing.assert_allclose(cov / np.outer(errors, errors), expected_cov / np.outer(errors, errors), atol=1e-4)
