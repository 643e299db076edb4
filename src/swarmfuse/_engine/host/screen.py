"""Check linear constraints before an evaluation is spent."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._problem.constraints import is_linear, linear_inequalities, screened_inequalities
from ..._problem.problem import Problem
from ..._problem.space import Floats

_PRIORITY = 2.0**50
"""Multiplies the violation of a point that was not evaluated, if it may break other constraints too. Otherwise a search
that has no feasible point yet would prefer such points to those whose violations it knows."""


class Screen:
    """A problem's linear constraints."""

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._matrix, self._limits = screened_inequalities(problem.constraints, problem.space.discrete)
        has_all_rows = len(self._limits) == len(linear_inequalities(problem.constraints, problem.space.dim)[1])
        self._weight = 1.0 if has_all_rows and all(map(is_linear, problem.constraints)) else _PRIORITY

    def __bool__(self) -> bool:
        return bool(len(self._limits))

    def violation(self, x: NDArray[Any]) -> Floats:
        """For each row. The order of the sum does not depend on how many there are."""
        total: Floats = np.maximum(np.einsum("pd,cd->pc", x, self._matrix) - self._limits, 0).sum(axis=1)
        return total

    def outputs(self, violation: Floats) -> Floats:
        """Rows for points that are not evaluated. Their value is the worst that is no failure."""
        problem = self._problem
        outputs, place = np.full((len(violation), problem.row_size), np.nan), problem.outputs.slices
        outputs[:, place["value"]] = problem.sign * np.inf
        outputs[:, place["objectives"]] = np.inf
        outputs[:, place["violation"]] = self._weight * violation[:, None]
        return outputs
