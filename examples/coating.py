"""Design an anti-reflection coating: six layers on glass, no more than 240 nm thick in all.

Run `python examples/coating.py`. It writes coating.png in the current folder.
"""

import numpy as np
from matplotlib import pyplot

import swarmfuse as sf

GLASS = 1.52
INDICES = (2.35, 1.38) * 3  # titanium dioxide and magnesium fluoride in turn, from the glass outward
VISIBLE = np.linspace(420, 680, 27)  # nm


def reflectance(thicknesses, wavelengths):
    """In percent, at normal incidence. Each layer transforms the optical admittance of what lies under it."""
    admittance = GLASS + 0j
    for index, thickness in zip(INDICES, thicknesses, strict=True):
        phase = 2 * np.pi * index * thickness / wavelengths
        cos, sin = np.cos(phase), np.sin(phase)
        admittance = index * (admittance * cos + 1j * index * sin) / (index * cos + 1j * admittance * sin)
    return 100 * np.abs((1 - admittance) / (1 + admittance)) ** 2


def mean_reflectance(thicknesses):
    return np.mean(reflectance(thicknesses, VISIBLE))


def too_thick(thicknesses):
    return np.sum(thicknesses) - 240


result = sf.minimize(
    mean_reflectance, [(5, 200)] * 6, constraints=too_thick, runs=16, max_evals=20_000, history=True, seed=0
)
print(f"layers of {result.x.round(1)} nm reflect {result.fun:.3f}%; bare glass, {mean_reflectance(np.zeros(6)):.2f}%")

figure, (spectrum, search) = pyplot.subplots(1, 2, figsize=(10, 3.6), layout="constrained")
wavelengths = np.linspace(380, 760, 300)
spectrum.plot(wavelengths, reflectance(np.zeros(6), wavelengths), label="bare glass")
spectrum.plot(wavelengths, reflectance([0, 0, 0, 0, 0, 550 / 4 / 1.38], wavelengths), label="a quarter-wave layer")
spectrum.plot(wavelengths, reflectance(result.x, wavelengths), label="six layers")
spectrum.axvspan(VISIBLE[0], VISIBLE[-1], color="0.93", zorder=0)
spectrum.set(xlabel="wavelength (nm)", ylabel="reflectance (%)", ylim=(0, 5))
spectrum.legend(loc="center")
sf.plot.convergence(result, ax=search).set(ylabel="mean reflectance (%)", title="16 independent runs")
figure.savefig("coating.png", dpi=90)
