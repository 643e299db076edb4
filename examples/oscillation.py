"""Fit a damped oscillation of unknown frequency, with no first guess.

Run `python examples/oscillation.py`. It writes oscillation.png in the current folder.
"""

import numpy as np
from matplotlib import pyplot

import swarmfuse as sf


def ringing(t, amplitude, decay, frequency, phase, offset):
    return amplitude * np.exp(-decay * t) * np.cos(2 * np.pi * frequency * t + phase) + offset


bounds = {
    "amplitude": (0, 5),
    "decay": (0, 2),
    "frequency": (0.05, 7),  # anywhere below half the sampling rate
    "phase": (-np.pi, np.pi),
    "offset": (-2, 2),
}
truth = (2.0, 0.35, 1.3, 0.8, 0.3)
t = np.linspace(0, 8, 120)
signal = ringing(t, *truth) + np.random.default_rng(0).normal(0, 0.15, len(t))

result = sf.fit(ringing, t, signal, list(bounds.values()), seed=0)
for name, value, error, true in zip(bounds, result.x, result.stderr, truth, strict=True):
    print(f"{name:>9} = {value:6.3f} +/- {error:.3f}   (true: {true})")

# A local method finds the answer only from inside the narrow valley on the right.
amplitude, decay, _, _, offset = result.x
figure = pyplot.figure(figsize=(10, 3.9), layout="constrained")
left, right = figure.subfigures(1, 2)
sf.plot.fit(result, ringing, t, signal, figure=left)
left.axes[0].set(ylabel="signal")
left.axes[1].set(xlabel="time (s)")
valley = sf.plot.landscape(
    lambda x: np.sum((ringing(t, amplitude, decay, *x, offset) - signal) ** 2),
    [(0.05, 3), bounds["phase"]],
    result=sf.Result(x=result.x[2:4]),
    ax=right.add_subplot(),
)
valley.set(xlabel="frequency (Hz)", ylabel="phase", title="sum of squares")
figure.savefig("oscillation.png", dpi=90)
