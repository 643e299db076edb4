"""The extra outputs that the engine offers to a method's local solvers."""

from __future__ import annotations

import contextlib

from ..._compiler import CompileError, Program
from ..._methods import resolve
from ..._problem.problem import Problem
from ..._problem.settings import Settings
from ..objective import translate_problem

_MOST_ROWS = 512
_LARGE_BATCH = 1024  # searches


def _may_descend(problem: Problem, settings: Settings) -> bool:
    """Whether local solvers may run on continuous variables. Other methods must not pay for what those need."""
    polishes = bool(settings.polish) or resolve(settings.method).polishes
    return polishes and problem.space.family == "box" and not problem.least_squares and not problem.space.discrete.all()


def _most_rows(problem: Problem, settings: Settings, compiled: bool) -> int:
    """Room for the constraint vector. The host pads it to this length, so no call is spent on learning the true one."""
    if not (problem.constraints and _may_descend(problem, settings)):
        return 0
    spare = 16 if problem.count * settings.runs >= _LARGE_BATCH else 64 if compiled else 128
    return min(spare + (2 if compiled else 4) * problem.space.dim, _MOST_ROWS)


def first_program(problem: Problem, settings: Settings) -> Program:
    """The translated objective, with the constraint vector if a scheme may request it. Raises `CompileError`."""
    double = settings.dtype.itemsize == 8
    if most := _most_rows(problem, settings, True):
        with contextlib.suppress(CompileError):  # the vector may be what makes the program too long
            return translate_problem(problem, double, most_rows=most)
    return translate_problem(problem, double)


def rows_of(program: Program, problem: Problem) -> int:
    """The length of the constraint vector that a `first_program` writes."""
    return program.outputs - 1 - bool(problem.constraints)


def offered_rows(problem: Problem, settings: Settings, program: Program | None) -> int:
    """For `Task.constraint_rows`."""
    return rows_of(program, problem) if program else _most_rows(problem, settings, False)
