"""Map fluorescence lifetimes: one fit to the photon counts of every pixel in an image stack.

Run `python examples/parameter_map.py`. It writes parameter_map.png in the current folder.
"""

import time

import numpy as np

import swarmfuse as sf


def photons(t, brightness, lifetime, background):
    return brightness * np.exp(-t / lifetime) + background


# A simulated cell: its nucleus has a longer lifetime, and a few granules have a shorter one.
down, across = np.mgrid[-1:1:128j, -1:1:128j]
cell = np.hypot(across / 0.92, down / 0.78) < 1 + 0.06 * np.sin(5 * np.arctan2(down, across))
true_lifetime = np.where(np.hypot(across - 0.2, down + 0.1) < 0.3, 3.2, 2.0 + 0.3 * across)
for spot_across, spot_down in ((-0.5, 0.2), (-0.2, 0.45), (-0.4, -0.3), (0.4, 0.42)):
    true_lifetime[np.hypot(across - spot_across, down - spot_down) < 0.09] = 0.9
true_brightness = 300 * np.exp(-(across**2) - down**2)

t = np.linspace(0, 12, 40)  # ns
expected = photons(t[:, None, None], true_brightness, true_lifetime, 3 + 2 * down)
stack = np.random.default_rng(0).poisson(expected).astype(float)  # a frame per time
stack[:, ~cell] = np.nan  # nothing to fit outside the cell

started = time.perf_counter()
result = sf.fit(photons, t, np.moveaxis(stack, 0, -1), [(0, 2000), (0.1, 10), (0, 50)], loss="poisson", seed=0)
print(f"{result.success.sum():,} fits in {time.perf_counter() - started:.2f} s on {result.device}, with compilation")
covered = (abs(result.x[..., 1] - true_lifetime) < 2 * result.stderr[..., 1])[cell].mean()
print(f"{covered:.1%} of the true lifetimes are within two standard errors; 95.4% should be")

sf.plot.maps(result, ["brightness", "lifetime (ns)", "background"]).savefig("parameter_map.png", dpi=90)
