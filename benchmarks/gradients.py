"""What a gradient costs inside a kernel, in evaluations of the objective alone."""

import dataclasses
import sys
import time
from pathlib import Path

import common
import numpy as np

from swarmfuse._compiler import Signature, translate
from swarmfuse._engine.device.swarms import Swarms
from swarmfuse._problem.outputs import OutputSpec

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests import probe
from tests.corpus import large

EVALUATIONS = 8 * probe.POPULATION  # in a step of gradients.h


def spot_loss(x, pixels, image):
    return np.sum((large.spot(pixels, *x) - image) ** 2)


def problems(quick):
    pixels = slice(None, None, 100 if quick else 1)
    return {
        "mixture": (large.mixture, (), large.MIXTURE_BOUNDS),
        "groups": (large.groups, (), large.GROUPS_BOUNDS),
        "rosenbrock": (large.rosenbrock, (), large.ROSENBROCK_BOUNDS),
        "cluster": (large.cluster, (), large.CLUSTER_BOUNDS),
        "spot": (spot_loss, (large.PIXELS[:, pixels], large.IMAGE[pixels]), large.IMAGE_BOUNDS),
    }


def measure(function, args, bounds, gradient, device, team):
    """Microseconds for one point, at best of three, and the lines of C."""
    dim = len(bounds)
    signature = Signature(dim, True, outputs=OutputSpec(dim, gradient=gradient))
    program = translate(function, args, signature)
    points = np.random.default_rng(0).uniform(*np.transpose(bounds), (probe.POPULATION, dim))
    setup = probe.prepare(program, signature, points, device, team, source=Path(__file__).with_suffix(".h"))
    swarms = Swarms(dataclasses.replace(setup, settings=dataclasses.replace(setup.settings, max_iters=10**6)), 0, 1)
    steps = max(1, int(3e8 / EVALUATIONS / (program.serial_cost + program.shared_cost)))

    def run():
        swarms.advance(steps)
        swarms.body_memory.read(np.empty(1), 0)  # waits for the device

    run()
    clock = time.process_time if device == "cpu" else time.perf_counter
    seconds = min(common.timed(run, clock)[0] for _ in range(3))
    return seconds / steps / EVALUATIONS * 1e6, program.source.count("\n")


def cost(options):
    for device in options.devices:
        for team in (1,) if device == "cpu" else (1, 8):
            rows = []
            for name, (function, args, bounds) in problems(options.quick).items():
                (alone, _), (both, lines) = (measure(function, args, bounds, g, device, team) for g in (False, True))
                rows.append((name, len(bounds), alone, both, both / alone, lines))
            header = ("Problem", "Variables", "Value (µs)", "With the gradient (µs)", "Ratio", "Lines of C")
            common.print_table(f"One evaluation in float64 on {device}, with teams of {team}:", header, rows)


if __name__ == "__main__":
    common.main(__doc__, {"cost": cost})
