"""A second translation of the objective, which also yields derivatives, for the steps that want them."""

from __future__ import annotations

import re
import weakref
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._compiler import CompileError, Program
from .._problem.problem import Problem
from .objective import translate_problem

_FUNCTION = re.compile(r"^[A-Z]\w* [\w *]*?(\w+)\(", re.MULTILINE)
_JUMP = re.compile(r"\b(mask|pick|to_integer|to_slot|sf_(floor|ceil|trunc|rint|fmod|copysign|atan2))")


@dataclass(frozen=True)
class Differentiated(Program):
    """A program with a twin that writes all outputs. The tables hold the numbers of both."""

    twin_source: str = ""
    """`objective_twin`, and where its numbers begin in the tables."""
    twin_cost: float = 0.0


_made: dict[int, Differentiated | str] = {}  # by the id of a living program: the outcome, or why there is none


def differentiated(problem: Problem, program: Program, double: bool) -> Differentiated:
    """The `program` of this `problem` with its twin. Raises `CompileError`.

    The compiler gives the same object for as long as nothing that the objective reads has changed, so the twin needs no
    such check of its own.
    """
    if id(program) not in _made:
        rows = program.outputs - problem.outputs.score_size
        try:
            twin = translate_problem(
                replace(problem, constraint_rows=rows, derivatives=True), double, False, True, rows
            )
            _made[id(program)] = _joined(program, twin)
        except CompileError as error:
            _made[id(program)] = str(error)
        weakref.finalize(program, _made.pop, id(program), None)
    outcome = _made[id(program)]
    if isinstance(outcome, str):
        raise CompileError(outcome)
    return outcome


def is_continuous(program: Program) -> bool:
    """Whether it has none of the kernel's words by which a value can jump."""
    return not _JUMP.search(program.source)


def _joined(program: Program, twin: Program) -> Differentiated:
    if twin.flags != program.flags:
        raise CompileError("the derivatives can set other flags than the objective")
    data, data_at = _appended(program.data, twin.data)
    ints, ints_at = _appended(program.ints, twin.ints)
    renamed = re.sub(rf"\b({'|'.join(_FUNCTION.findall(twin.source))})\(", r"\1_twin(", twin.source)
    places = {"TWIN_DATA_AT": data_at, "TWIN_INTS_AT": ints_at}
    scratch = program.scratch + twin.scratch + 2 * twin.outputs  # with those outputs, and a direction made from them
    count = max(program.reductions.count, twin.reductions.count)
    results = max(program.reductions.results, twin.reductions.results)
    reductions = replace(program.reductions, count=count, results=results)
    reads_all = program.reads_all or twin.reads_all
    joined = replace(program, data=data, ints=ints, scratch=scratch, reads_all=reads_all, reductions=reductions)
    joined = replace(joined, worst_cost=max(program.worst_cost, twin.worst_cost))
    return Differentiated(
        **vars(joined),
        twin_source=renamed + "".join(f"#define {name} {value}\n" for name, value in places.items()),
        twin_cost=twin.serial_cost + twin.shared_cost,
    )


def _appended(first: NDArray[Any], second: NDArray[Any]) -> tuple[NDArray[Any], int]:
    """A table that holds both, and where the second begins. They are often the same."""
    if np.array_equal(first[: len(second)], second, equal_nan=True):
        return first, 0
    return np.concatenate([first, second]), len(first)
