"""A team shares the columns of a Jacobian that runs a solver for every few of them."""

import numpy as np
from scipy.optimize import curve_fit

import swarmfuse as sf
from swarmfuse._compiler.transforms import columns

T = np.array([0.5, 1, 2, 3.5])


def kepler(t, e, size, phase):
    anomaly, change = t + phase, 1.0
    while change > 1e-13:
        following = t + phase + e * np.sin(anomaly)
        anomaly, change = following, np.max(np.abs(following - anomaly))
    return size * np.cos(anomaly)


def test_the_errors_are_those_of_curve_fit(monkeypatch, quick_device):
    monkeypatch.setattr(columns, "MOST_UNROLLED", 0)
    monkeypatch.setattr(columns, "WIDEST_CHUNK", 2)  # so the second turn repeats a column
    y = kepler(T, 0.3, 2, 0.1) + np.array([0.01, -0.01, 0.02, 0.01])
    options = {"seed": 0, "device": quick_device, "max_iters": 12, "evaluate": "compiled", "profile": True}
    found = sf.fit(kepler, T, y, [(0.1, 0.5), (1, 3), (-0.5, 0.5)], **options)
    x, cov = curve_fit(kepler, T, y, [0.3, 2, 0.1], xtol=1e-13, ftol=1e-13)
    assert quick_device == "cpu" or found.profile.team > 1
    np.testing.assert_allclose(found.x, x, rtol=1e-5)
    np.testing.assert_allclose(found.cov, cov, rtol=1e-4)
