"""The statistics of a fit: their agreement with lmfit, how often intervals cover the truth, and their cost."""

import os
import sys
import time
import warnings
from functools import partial
from pathlib import Path

import common
import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.corpus.models import CASES, decay, differences, lmfit_profile

METHODS = ("profile", "bootstrap", "linear")


def lmfit(options):
    os.environ["SWARMFUSE_THREADS"] = "1"
    rows = []
    for name, case in CASES.items():
        y = case.data()
        ours, theirs = case.fit(y), case.by_lmfit(y)
        found = differences(ours, *theirs)
        first, second = (
            1000 * common.timed_warm(call, repeats, time.process_time)[0]
            for call, repeats in ((ours.interval, 9), (partial(lmfit_profile, *theirs), 1 if options.quick else 3))
        )
        rows.append((name, *found.values(), first, second, second / first))
    del os.environ["SWARMFUSE_THREADS"]
    title = "The largest relative difference from lmfit, and the CPU time of a 95% profile of all parameters."
    common.print_table(title, ("Model", *found, "Profile, ms", "lmfit, ms", "Ratio"), rows)


def simulated(count):
    """For some kinds of data: the true parameters, and a call that fits `count` curves."""
    for name in ("decay", "Michaelis-Menten", "Hill", "complex impedance"):
        yield name, CASES[name], partial(CASES[name].fit, CASES[name].data(count))
    rng, case = np.random.default_rng(0), CASES["decay"]
    counted = case._replace(truth=(60, 1.3, 4), bounds=[(0, 300), (0, 9), (0, 30)])
    counts = rng.poisson(decay(case.x, *counted.truth), (count, len(case.x)))
    yield "decay of counts", counted, partial(counted.fit, counts, loss="poisson")
    longer = case._replace(x=np.linspace(0, 4, 60))
    tailed = decay(longer.x, *case.truth) + 0.05 * rng.standard_t(3, (count, 60))
    yield "decay with heavy tails, soft_l1", longer, partial(longer.fit, tailed, loss="soft_l1", f_scale=0.07)


def coverage(options):
    count, samples = (500, 200) if options.quick else (2000, 400)
    rows = []
    for name, case, fit in simulated(count):
        result = fit(device=options.devices[0])
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # a few intervals reach a bound
            ends = [np.moveaxis(result.interval(method=method, samples=samples), -1, 0) for method in METHODS]
        ends.append(np.real(result.predict(case.x)[1:]))
        truths = [case.truth] * len(METHODS) + [case.model(case.x, *case.truth).real]
        shares = (100 * np.mean((low <= x) & (x <= high), axis=0) for (low, high), x in zip(ends, truths, strict=True))
        rows.append((name, *(f"{share.min():.1f} to {share.max():.1f}" for share in shares)))
    title = f"Per cent of {count:,} 95% intervals that hold the truth, for the worst parameters or points."
    common.print_table(title, ("Data", *METHODS, "band"), rows)


def cost(options):
    case, rows = CASES["decay"], []
    y = case.data(1000 if options.quick else 20_000)
    for device in options.devices:
        seconds, batch = common.timed_warm(partial(case.fit, y, device=device), 1)
        calls = (batch.interval, partial(case.fit(y[0], device=device).interval, method="bootstrap"))
        rows.append((device, seconds, *(common.timed_warm(call, 1)[0] for call in calls)))
    header = ("Device", f"{len(y):,} fits", "Their profiles", "A bootstrap of one curve")
    common.print_table("Seconds for the decay.", header, rows)


if __name__ == "__main__":
    common.main(__doc__, {"lmfit": lmfit, "coverage": coverage, "cost": cost})
