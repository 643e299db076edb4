"""Optimising over a fitted random forest, against SciPy's `differential_evolution` calling `predict`."""

import time

import common
from scipy import optimize
from sklearn.datasets import make_friedman1
from sklearn.ensemble import RandomForestRegressor

import swarmfuse as sf
from swarmfuse.scipy import differential_evolution

FEATURES = 8


def forest(options):
    X, y = make_friedman1(200 if options.quick else 2000, FEATURES, noise=0.5, random_state=0)
    model = RandomForestRegressor(100, random_state=0).fit(X, y)
    bounds, same = [(0, 1)] * FEATURES, {"seed": 0, "tol": 0, "polish": False, "maxiter": 1 if options.quick else 30}
    evaluated = []

    def one(x):
        return model.predict(x.reshape(1, -1))[0]

    def many(points):
        evaluated.append(points.shape[1])
        return model.predict(points.T)

    def row(title, seconds, result, count=None):
        count = count or result.nfev
        return title, count, result.fun, seconds, seconds / count * 1e6

    clock = time.process_time  # of all threads, so the figures are those of one core
    rows = [
        row("SciPy, point by point", *common.timed(lambda: optimize.differential_evolution(one, bounds, **same), clock))
    ]
    seconds, result = common.timed(
        lambda: optimize.differential_evolution(many, bounds, vectorized=True, updating="deferred", **same), clock
    )
    rows.append(row("SciPy, vectorized=True", seconds, result, sum(evaluated)))
    rows.append(
        row("swarmfuse.scipy", *common.timed_warm(lambda: differential_evolution(one, bounds, **same), 3, clock))
    )
    for device in options.devices:
        search = {"seed": 0, "device": device, "evaluate": "compiled"}
        timer = clock if device == "cpu" else time.perf_counter
        rows.append(
            row(f"minimize on {device}", *common.timed_warm(lambda s=search: sf.minimize(one, bounds, **s), 3, timer))
        )
    rows = [(*each, rows[0][-1] / each[-1]) for each in rows]
    header = ("Search", "Evaluations", "Best value", "Seconds", "µs for each", "Times SciPy's rate")
    common.print_table(f"100 trees with {sum(tree.tree_.node_count for tree in model):,} nodes:", header, rows)


if __name__ == "__main__":
    common.main(__doc__, {"forest": forest})
