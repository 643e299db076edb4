"""Apply the check of derivatives to a build, or to the best point of a fit that runs in Python."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from ..._problem.outputs import OutputSpec
from ..._problem.problem import Problem
from ..._problem.space import Floats
from ..host import evaluators
from ..plan.layout import Layout
from ..plan.prepare import Setup, prepare
from ..results.report import user_values
from ..run.runner import Runner
from . import derivatives
from .samples import start_and_samples, trial_at

_SAMPLES = 4
_CHEAP = 3e6  # operations in an evaluation
_MOST_BYTES = 64 << 20
_findings: WeakKeyDictionary[Layout, dict[bytes, dict[str, Any]]] = WeakKeyDictionary()  # by the bounds


def missed_by_derivatives(setup: Setup, remote: bool) -> dict[str, Any]:
    """Once per build and box: the fields of the problem that say what the kernel's derivatives miss, if anything."""
    spec = setup.layout.key.outputs
    if not spec.gradient or setup.problem.differences:
        return {}
    known, first = _findings.setdefault(setup.layout, {}), setup.problem.first()
    low, high = first.space.bounds()
    # What is found for other bounds may differ, but smooth functions are by far the most common.
    free, box = (low < high).tobytes(), low.tobytes() + high.tobytes()
    if free not in known and box not in known:
        if remote:
            setup = prepare(setup.problem, replace(setup.settings, device="cpu"), True)
        count = _SAMPLES if spec.gauss_newton and setup.work.serial + setup.work.shared < _CHEAP else _SAMPLES // 2
        points = start_and_samples(first, count, setup.settings.dtype)
        check = derivatives.Check(first, points, partial(in_kernel, setup), *accuracy(setup))
        found: dict[str, Any] = {}
        if spec.gauss_newton:
            found = check.findings()
        elif check.is_wrong():
            found = {"wrong_gradient": True}
        if "differences" in found and setup.problem.space.low.ndim > 1:
            found["differences"] = tuple(derivatives.differences(setup.problem, *d[:2]) for d in found["differences"])
        known[box if found else free] = found
    return known.get(box, {})


def accuracy(setup: Setup) -> tuple[float, float]:
    """The kernel's relative rounding error, and the tolerance of its solvers, which is 0 if it has none."""
    assert setup.program
    epsilon = float(np.finfo(setup.settings.dtype).eps) * (16 if setup.settings.fast_math else 1)
    return max(epsilon, setup.program.epsilon), setup.program.solver_tolerance or 0.0


def in_kernel(setup: Setup, points: Floats) -> tuple[Floats, Floats]:
    """A `Probe` of the first problem."""
    return values_and_derivatives(setup.layout.key.outputs, kernel_rows(setup, points))


def kernel_rows(setup: Setup, points: Floats, owners: NDArray[np.intp] | None = None) -> Floats:
    """All the outputs at each point. `owners` is as for `trial_at`."""
    size, rows = max(_MOST_BYTES // setup.search_bytes, 1), []
    for some in (slice(start, start + size) for start in range(0, len(points), size)):
        trial = trial_at(setup, points[some], None if owners is None else owners[some])
        runner = Runner(replace(trial, settings=replace(trial.settings, chunk_size=size), checks_derivatives=True))
        runner.run()
        assert runner.swarms
        heads = runner.swarms.heads[:, 0]
        score = [user_values(heads[name]) for name in ("incumbent_value", "incumbent_violation")]
        rows.append(np.column_stack([*score[: setup.layout.key.outputs.score_size], heads["incumbent_outputs"]]))
    return np.concatenate(rows)


def values_and_derivatives(spec: OutputSpec, rows: Floats) -> tuple[Floats, Floats]:
    values, slopes = rows[:, spec.slices["value"]], rows[:, spec.slices["gradient"]] * (2 if spec.gauss_newton else 1)
    if spec.jacobian:
        values = np.hstack([values, rows[:, spec.slices["constraints"]]])
        slopes = np.hstack([slopes, rows[:, spec.slices["jacobian"]]])
    return values, slopes.reshape(len(rows), -1, spec.dim)


def jumps_near(problem: Problem) -> bool:
    """Whether one least-squares problem has jumps near its start that differences cannot follow, in Python."""
    assert problem.starts is not None
    assert problem.least_squares
    start, short = problem.starts[0], max(problem.noise**0.5, 1e-7)  # steps that adapt would span the jumps
    problem = replace(problem, least_squares=replace(problem.least_squares, diff_step=short))

    def probe(points: Floats) -> tuple[Floats, Floats]:
        blocks = evaluators.one_by_one(problem, points, np.zeros(len(points), np.intp))
        return values_and_derivatives(problem.outputs, np.concatenate(list(blocks)))

    check = derivatives.Check(problem, start, probe, float(np.finfo(float).eps), problem.noise)
    return bool(check.findings().get("jumps"))
