"""Evaluate a translated objective at given points, through the search kernel's own machinery."""

from dataclasses import replace
from pathlib import Path

import numpy as np

import swarmfuse as sf
from swarmfuse._backends import open_device
from swarmfuse._engine.device.swarms import Swarms
from swarmfuse._engine.plan.cost_model import Work, candidates
from swarmfuse._engine.plan.kernel_key import kernel_key
from swarmfuse._engine.plan.layout import lay_out
from swarmfuse._engine.plan.prepare import Setup
from swarmfuse._kernel import fields as state
from swarmfuse._kernel import scheme
from swarmfuse._problem.bounds import parse_bounds
from swarmfuse._problem.problem import Problem
from swarmfuse._problem.settings import Settings

SOURCE = Path(__file__).with_suffix(".h")
POPULATION = 32
STEPS = 32  # the same for any number of points, so that one build serves them all
ROOM = 256  # outputs, for the same reason


def prepare(program, signature, points, device="cpu", team=1, row=None, source=SOURCE):
    """The setup of a search that evaluates up to POPULATION * STEPS points.

    On the CPU the objective is a unit of its own, as in any search. The probe's unit is told of a single output, and
    gets their number as an option, so that it serves many objectives.
    """
    device, count = open_device(device), program.written
    linked = source == SOURCE and not device.properties.threaded
    room = max(count, ROOM) if linked else count
    if linked:
        program = replace(program, outputs=1, raises=False, flags=())
    space = parse_bounds(sf.Bits(signature.dim) if signature.packed else [(0, 1)] * signature.dim)
    table = np.resize(points, (POPULATION * STEPS, signature.dim)).astype(float)
    probe = scheme.Scheme(
        prefix="probe",
        sources=(source,),
        population=POPULATION,
        default_evals=1,
        fields=(state.array("answers", POPULATION * STEPS * room, place="bulk"),),
        constants={"PROBE_ROOM": room},
        options={"answer_count": count},
        pass_units=int(linked),  # the probe's unit is built sooner as a long method
        tables={"samples": space.encode(table, "bits").view(np.int32) if signature.packed else table},
        encoding="bits" if signature.packed else "box",
    )
    rows = () if row is None else (np.reshape(row, (1, -1)),)
    problem = Problem(None, (), space, rows=rows, shape=(1,))
    settings = Settings(
        max_iters=(len(points) - 1) // POPULATION, seed=0, dtype=np.dtype("f8" if signature.double else "f4")
    )
    key = kernel_key(problem, settings, probe, program, device.properties.threaded)
    work = Work(1, 1, 1, 64, 1, team)
    plan = replace([plan for plan in candidates(key, work, device.properties) if plan.fused][-1], linked=linked)
    return Setup(problem, settings, None, probe, program, device, lay_out(key, plan), work, stop_on_raise=False)


def evaluate(program, signature, points, device="cpu", team=1, row=None):
    """The outputs at each point, then 1 where a program that can raise did. `team` is ignored on the CPU."""
    rows = written(program, signature, points, device, team, row)
    if program.raises:
        rows[:, -1] %= 2
    return rows[:, : program.outputs + program.raises]


def flags_at(program, rows):
    """For each of the program's flags, at which of the `written` rows it is set."""
    return {flag: rows[:, -1].astype(int) >> k & 1 == 1 for k, flag in enumerate(program.flags, 1)}


def written(program, signature, points, device="cpu", team=1, row=None):
    """All that the program writes at each point."""
    blocks = []
    for first in range(0, len(points), POPULATION * STEPS):
        some = points[first : first + POPULATION * STEPS]
        setup = prepare(program, signature, some, device, team, row)
        swarms, slot = Swarms(setup, 0, 1), setup.layout.slots["answers"]
        swarms.advance(STEPS)
        answers = np.empty((STEPS, program.written, POPULATION), slot.dtype)
        swarms.body_memory.read(answers, slot.offset)
        blocks.append(answers.transpose(0, 2, 1).reshape(POPULATION * STEPS, -1)[: len(some)])
    return np.concatenate(blocks).astype(float)
