"""The extra outputs that the engine offers to a method's local solvers."""

from __future__ import annotations

import contextlib

from ..._compiler import CompileError, Program
from ..._methods import resolve
from ..._problem.problem import Problem
from ..._problem.settings import Settings
from ..derivatives import differentiated
from ..objective import translate_problem

_MOST_ROWS = 512
_LARGE_BATCH = 1024  # searches
_FEW_VARIABLES = 8
_MOST_VARIABLES = 100_000
_MOST_VARIABLES_ON_GPU = 2048  # every resident thread has room for two vectors
_CHEAP_OPERATIONS = 5000
_LARGEST_JACOBIAN = 1024  # entries, of which every particle has a copy
_DEAREST_DERIVATIVES = 16  # in evaluations


def _may_descend(problem: Problem, settings: Settings) -> bool:
    """Whether local solvers may run on continuous variables. Other methods must not pay for what those need."""
    polishes = bool(settings.polish) or resolve(settings.method).polishes
    return polishes and problem.space.family == "box" and not problem.least_squares and not problem.space.discrete.all()


def _most_rows(problem: Problem, settings: Settings, compiled: bool) -> int:
    return most_rows(problem, settings, compiled) if problem.constraints and _may_descend(problem, settings) else 0


def most_rows(problem: Problem, settings: Settings, compiled: bool) -> int:
    """Room for the constraint vector. The host pads it to this length, so no call is spent on learning the true one."""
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


def offers_derivatives(problem: Problem, settings: Settings, program: Program | None, threaded: bool) -> bool:
    """For `Task.derivatives`: whether exact ones exist, and would repay their part of the build.

    SIMD lanes take the differences of a few variables in one step, so a small, cheap objective does without.
    """
    space, most = problem.space, _MOST_VARIABLES_ON_GPU if threaded else _MOST_VARIABLES
    if not _may_descend(problem, settings) or space.discrete.any() or space.dim > most or problem.objectives:
        return False
    if not program:
        return problem.with_gradient is not None and not (problem.constraints or settings.asynchronous)
    if problem.wrong_gradient:
        return False
    cost, rows = program.serial_cost + program.shared_cost, rows_of(program, problem)
    repays = space.dim > _FEW_VARIABLES or (space.dim > 2 and cost > _CHEAP_OPERATIONS)
    repays |= rows > 0 and settings.dtype.itemsize == 4  # its differences are too rough to follow an equality
    if not repays or not resolve(settings.method).polishes or problem.count * settings.runs >= _LARGE_BATCH:
        return False
    if problem.constraints and not 0 < rows * space.dim <= _LARGEST_JACOBIAN:
        return False
    try:
        twin_cost = differentiated(problem, program, settings.dtype.itemsize == 8).twin_cost
    except CompileError:
        return False
    return twin_cost <= _DEAREST_DERIVATIVES * (cost + (1 + rows) * space.dim)
