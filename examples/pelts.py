"""Fit Lotka and Volterra's equations to the Hudson's Bay Company's pelts of hare and lynx, with no first guess.

Run `python examples/pelts.py`. It writes pelts.png in the current folder.
"""

import numpy as np
from matplotlib import pyplot
from scipy.integrate import solve_ivp

import swarmfuse as sf

years = np.arange(21.0)  # from 1900
pelts = np.array([  # in thousands: hares, then lynxes
    [30, 47.2, 70.2, 77.4, 36.3, 20.6, 18.1, 21.4, 22, 25.4, 27.1,
     40.3, 57, 76.6, 52.3, 19.5, 11.2, 7.6, 14.6, 16.2, 24.7],
    [4, 6.1, 9.8, 35.2, 59.4, 41.7, 19, 13, 8.3, 9.1, 7.4,
     8, 12.3, 19.5, 45.7, 51.1, 29.7, 15.8, 9.7, 10.1, 8.6],
])  # fmt: skip


def populations(t, birth, predation, death, growth, first_hares, first_lynxes):
    def rates(t, y):
        hares, lynxes = y
        return [(birth - predation * lynxes) * hares, (growth * hares - death) * lynxes]

    return solve_ivp(rates, (0, t[-1]), [first_hares, first_lynxes], t_eval=t, rtol=1e-6, atol=1e-8).y


bounds = {
    "birth": (0.05, 3),
    "predation": (0.001, 0.2),
    "death": (0.05, 3),
    "growth": (0.001, 0.2),
    "first_hares": (5, 80),
    "first_lynxes": (1, 40),
}
result = sf.fit(populations, years, pelts, bounds, seed=0)
print(result.report())

figure, (left, right) = pyplot.subplots(1, 2, figsize=(10, 3.9), width_ratios=(3, 2), layout="constrained")
fine = np.linspace(0, 20, 400)
curves = populations(fine, *result.x)
for name, counted, fitted in zip(("hare", "lynx"), pelts, curves, strict=True):
    (line,) = left.plot(1900 + fine, fitted, label=name)
    left.plot(1900 + years, counted, "o", color=line.get_color())
left.set(xlabel="year", ylabel="pelts (thousands)", xticks=range(1900, 1921, 5))
left.legend()
right.plot(*pelts, "o:", color="grey", label="counted")
right.plot(*curves, color="black", label="fitted cycle")
right.set(xlabel="hare", ylabel="lynx")
right.legend()
figure.savefig("pelts.png", dpi=90)
