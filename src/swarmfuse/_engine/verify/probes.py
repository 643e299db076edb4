"""Apply the check of derivatives to a build, or to a fit's best point."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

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
        check = _check(setup, start_and_samples(first, count, setup.settings.dtype))
        found: dict[str, Any] = {}
        if spec.gauss_newton:
            found = check.findings()
        elif check.is_wrong():
            found = {"wrong_gradient": True}
        if "differences" in found and setup.problem.space.low.ndim > 1:
            found["differences"] = tuple(derivatives.differences(setup.problem, *d[:2]) for d in found["differences"])
        known[box if found else free] = found
    return known.get(box, {})


def missed_at_start(setup: Setup) -> dict[str, Any]:
    """The fields of one least-squares problem that add differences for what is missed at its start."""
    problem = setup.problem
    assert problem.starts is not None
    found = _check(setup, problem.starts[0]).findings()
    known = {each.variable for each in problem.differences}
    added = tuple(each for each in found.get("differences", ()) if each.variable not in known)
    if not added or found["jumps"]:
        return {}
    return {"differences": problem.differences + added, "noise": max(problem.noise, found["noise"])}


def _check(setup: Setup, points: Floats) -> derivatives.Check:
    tolerance = setup.program.solver_tolerance if setup.program else None
    epsilon = float(np.finfo(setup.settings.dtype).eps) * (16 if setup.settings.fast_math else 1)
    epsilon = max(epsilon, setup.program.epsilon if setup.program else 0.0)
    return derivatives.Check(setup.problem.first(), points, partial(_in_kernel, setup), epsilon, tolerance or 0.0)


def _in_kernel(setup: Setup, points: Floats) -> tuple[Floats, Floats]:
    size, rows = max(_MOST_BYTES // setup.search_bytes, 1), []
    for start in range(0, len(points), size):
        trial = trial_at(setup, points[start : start + size])
        runner = Runner(replace(trial, settings=replace(trial.settings, chunk_size=size), checks_derivatives=True))
        runner.run()
        assert runner.swarms
        heads = runner.swarms.heads[:, 0]
        score = [user_values(heads[name]) for name in ("incumbent_value", "incumbent_violation")]
        rows.append(np.column_stack([*score[: setup.layout.key.outputs.score_size], heads["incumbent_outputs"]]))
    return _values_and_derivatives(setup.layout.key.outputs, np.concatenate(rows))


def _values_and_derivatives(spec: OutputSpec, rows: Floats) -> tuple[Floats, Floats]:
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
        return _values_and_derivatives(problem.outputs, np.concatenate(list(blocks)))

    check = derivatives.Check(problem, start, probe, float(np.finfo(float).eps), problem.noise)
    return bool(check.findings().get("jumps"))
