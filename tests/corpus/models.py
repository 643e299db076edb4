"""Ten well-posed fits, with simulated data and lmfit's answers, for the tests and the benchmark of uncertainties."""

import inspect
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

import swarmfuse as sf


class Case(NamedTuple):
    model: Callable
    x: np.ndarray
    truth: tuple
    bounds: list
    noise: float | np.ndarray
    """An array is passed as `sigma`."""

    @property
    def sigma(self):
        return self.noise if np.ndim(self.noise) else None

    def data(self, *batch, seed=0):
        clean = self.model(self.x, *self.truth)
        real, imaginary = np.random.default_rng(seed).normal(size=(2, *batch, *clean.shape)) * self.noise
        return clean + (real + 1j * imaginary if np.iscomplexobj(clean) else real)

    def fit(self, y, **options):
        return sf.fit(self.model, self.x, y, self.bounds, self.sigma, **{"seed": 0, "device": "cpu"} | options)

    def by_lmfit(self, y):
        """The minimiser and its result, from a start at the truth and with no bounds."""
        import lmfit

        def residuals(params):
            misfit = (self.model(self.x, *params.valuesdict().values()) - y) / (
                self.noise if self.sigma is not None else 1
            )
            return misfit.ravel().view(float)

        names = list(inspect.signature(self.model).parameters)[1:]
        minimizer = lmfit.Minimizer(residuals, lmfit.create_params(**dict(zip(names, self.truth, strict=True))))
        return minimizer, minimizer.leastsq()


def lmfit_profile(minimizer, result):
    import lmfit

    found = lmfit.conf_interval(minimizer, result, sigmas=[0.95])
    return np.array([(ends[0][1], ends[-1][1]) for ends in found.values()])


def differences(ours, minimizer, theirs):
    """The largest of each kind. Values count in standard errors, and an end in its distance from the value."""
    x, stderr = np.transpose([(parameter.value, parameter.stderr) for parameter in theirs.params.values()])
    ends = lmfit_profile(minimizer, theirs)
    return {
        "values": np.abs((ours.x - x) / stderr).max(),
        "errors": np.abs(ours.stderr / stderr - 1).max(),
        "AIC": abs(ours.aic / theirs.aic - 1),
        "BIC": abs(ours.bic / theirs.bic - 1),
        "profile": np.abs((ours.interval() - ends) / (ends - x[:, None])).max(),
    }


def decay(t, amplitude, rate, offset):
    return amplitude * np.exp(-rate * t) + offset


def two_decays(t, slow, slow_rate, fast, fast_rate):
    return slow * np.exp(-slow_rate * t) + fast * np.exp(-fast_rate * t)


def gaussian(x, height, centre, width, base):
    return height * np.exp(-0.5 * ((x - centre) / width) ** 2) + base


def lorentzian(x, height, centre, width, base, slope):
    return height / (1 + ((x - centre) / width) ** 2) + base + slope * x


def michaelis_menten(s, v_max, k_m):
    return v_max * s / (k_m + s)


def hill(dose, bottom, top, ec50, slope):
    return bottom + (top - bottom) / (1 + (ec50 / dose) ** slope)


def oscillation(t, amplitude, damping, frequency, phase):
    return amplitude * np.exp(-damping * t) * np.cos(frequency * t + phase)


def power_law(x, scale, exponent):
    return scale * x**exponent


def impedance(w, series, parallel, tau):
    return series + parallel / (1 + 1j * w * tau)


def spot(xy, height, x0, y0, width, base):
    return height * np.exp(-((xy[0] - x0) ** 2 + (xy[1] - y0) ** 2) / (2 * width**2)) + base


_LINE, _DOSES = np.linspace(-5, 5, 60), np.geomspace(0.01, 100, 30)
CASES = {
    "decay": Case(decay, np.linspace(0, 4, 24), (3, 1.3, 0.4), [(0, 10), (0, 5), (-1, 1)], 0.05),
    "two decays": Case(two_decays, np.linspace(0, 8, 80), (2, 0.4, 3, 3), [(0, 9), (0, 1), (0, 9), (1, 20)], 0.04),
    "Gaussian": Case(gaussian, _LINE, (2, 0.5, 0.8, 0.3), [(0, 9), (-4, 4), (0.1, 4), (-2, 2)], 0.1),
    "Lorentzian": Case(lorentzian, _LINE, (3, -1, 0.7, 1, 0.1), [(0, 9), (-4, 4), (0.1, 4), (-3, 3), (-1, 1)], 0.1),
    "Michaelis-Menten": Case(michaelis_menten, np.linspace(0.5, 12, 12), (5, 2), [(0, 50), (0, 50)], 0.15),
    "Hill": Case(hill, _DOSES, (5, 95, 1.2, 1.4), [(-20, 40), (50, 150), sf.Log(1e-3, 1e3), (0.1, 6)], 3),
    "oscillation": Case(oscillation, np.linspace(0, 6, 64), (2, 0.4, 5, 0.6), [(0, 5), (0, 2), (1, 9), (-2, 2)], 0.1),
    "weighted power law": Case(power_law, _DOSES, (2, 0.6), [(0, 9), (-2, 2)], 0.1 * _DOSES**0.5),
    "complex impedance": Case(impedance, 100 * _DOSES, (20, 200, 0.01), [(0, 99), (1, 999), sf.Log(1e-5, 1)], 3),
    "image of a spot": Case(
        spot,
        np.mgrid[:12, :14].astype(float),
        (5, 5.3, 7.6, 1.8, 1),
        [(0, 20), (0, 11), (0, 13), (0.5, 6), (-5, 5)],
        0.3,
    ),
}
