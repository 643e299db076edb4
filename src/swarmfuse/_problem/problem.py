"""What is to be optimised: one problem, or a batch of them."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from types import FunctionType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import checks
from .bounds import parse_bounds
from .constraints import Constraint, as_list, parse_constraints
from .gradients import with_gradient
from .names import by_name, mismatch
from .open_bounds import around
from .outputs import OutputSpec
from .returned import Returned, Simulation
from .settings import Settings
from .space import Floats, Space
from .starts import parse_starts
from .variables import PerProblem


@dataclass(frozen=True)
class LeastSquares:
    """What a problem adds when its objective is a sum over data points."""

    terms: Callable[..., Any] | None
    """Called like the objective. It gives arrays over the data points: the model, the loss, half its first and second
    derivatives by the model, and `sums` more. None in a shard, which has them compiled."""
    sums: int
    statistics: Callable[..., dict[str, Any]]
    """Makes further fields of the result from some searches' (space, outputs' spec, points, values, extra outputs)."""
    diff_step: float | None = None
    """The relative step of finite differences, when the host evaluates `terms`. With None the steps adapt."""
    may_be_noisy: bool = True
    """If false, the host spends no calls on measuring the noise of a model that names none of SciPy's solvers."""


class Differences(NamedTuple):
    """A variable whose derivatives the kernel takes as central differences."""

    variable: int
    step: float
    """Relative to the variable's size, which is taken to lie between `least` and `most`."""
    least: float
    most: float
    low: float
    """No step goes beyond these bounds."""
    high: float


@dataclass(frozen=True, eq=False)
class Problem:
    """A checked objective with its space. It is called as `fun(x, *rows, *args)`."""

    fun: Callable[..., Any] | None
    """None when the user evaluates, by ask and tell."""
    args: tuple[Any, ...]
    space: Space
    constraints: tuple[Constraint, ...] = ()
    starts: Floats | None = None
    """Shape (1, points, dim), or (problems, points, dim)."""
    sign: float = 1.0
    """-1 to maximise."""
    rows: tuple[Any, ...] = ()
    """A batch's data: arrays whose first axis counts problems."""
    shape: tuple[int, ...] | None = None
    """The leading axes of a batch's results; None for one problem."""
    least_squares: LeastSquares | None = None
    identity: Mapping[str, Any] = field(default_factory=dict)
    """A fit's data and options, by the user's names for them. A checkpoint is refused if they differ."""
    skipped: NDArray[np.bool_] | None = None
    """Which problems of a batch are not to be evaluated at all."""
    constraint_rows: int = 0
    """The length of the constraint vector among the outputs, once a scheme has requested it."""
    differences: tuple[Differences, ...] = ()
    """Where the compiler's derivatives were found to miss how the objective changes."""
    noise: float = 0.0
    """The relative change of the variables that the objective's noise or its small jumps were found to amount to."""
    jumps: bool = False
    """Whether the objective was found to have jumps that are too large for differences."""
    wrong_gradient: bool = False
    """Whether the compiler's gradient or Jacobian was found to miss a change, so that no method is offered them."""
    objectives: int = 0
    """The length of the vector that `fun` returns, or 0 if it returns one number."""
    derivatives: bool = False
    """Whether the gradient and that vector's Jacobian follow, once a scheme has requested them."""
    with_gradient: Callable[..., Any] | None = None
    """Called like `fun`, it gives `(value, gradient)` from the user's `jac`."""
    in_pieces: Callable[..., Any] | None = None
    """Called like `fun`. It is faster and needs less memory, but gives the same only if the data's points are
    independent. So its value counts only where it equals the kernel's."""
    simulation: Simulation | None = None
    """With `Returned`: what gives the value of `fun` and those of the last constraints in one call."""

    @property
    def count(self) -> int:
        return math.prod(self.shape or ())

    @cached_property
    def outputs(self) -> OutputSpec:
        """What an evaluation yields."""
        dim, constrained = self.space.dim, bool(self.constraints)
        if self.least_squares:
            return OutputSpec(dim, constrained, gradient=True, gauss_newton=True, sums=self.least_squares.sums)
        rows, derivatives = self.constraint_rows, self.derivatives
        return OutputSpec(
            dim, constrained, self.objectives, rows, gradient=derivatives, jacobian=derivatives and rows > 0
        )

    @property
    def row_size(self) -> int:
        """The length of a row that the host evaluates: the outputs, and then the `c` of a simulation."""
        return self.outputs.size + (self.simulation.size if self.simulation else 0)

    def with_simulation(self, simulation: Simulation) -> Problem:
        """The problem whose objective is the simulation's value, with its constraints after those of this one."""
        constraints = self.constraints + simulation.constraints()
        return replace(self, fun=simulation.objective(), constraints=constraints, simulation=simulation)

    def rows_at(self, index: Any) -> tuple[Any, ...]:
        """Copies of the rows of one problem or several."""
        copy = None if isinstance(index, np.ndarray) else True  # an array of indices has made a copy already
        return tuple(np.array(row[index], self.row_type(row), copy=copy)[()] for row in self.rows)

    @staticmethod
    def row_type(row: Any) -> np.dtype[Any]:
        """The type in which the objective gets a row. Narrow integers are widened."""
        return np.dtype(np.int64 if row.dtype.kind in "iu" and row.dtype.itemsize < 8 else row.dtype)

    def part(self, first: int, stop: int) -> Problem:
        """Some consecutive problems of a batch."""
        if self.shape is None:
            return self
        some = slice(first, stop)
        starts = self.starts if self.starts is None or len(self.starts) == 1 else self.starts[some]
        rows = tuple(row[some] for row in self.rows)
        skipped = None if self.skipped is None or not self.skipped[some].any() else self.skipped[some]
        space = self.space.part(some)
        return replace(self, space=space, starts=starts, rows=rows, shape=(stop - first,), skipped=skipped)

    def selected(self, problems: NDArray[np.intp]) -> Problem:
        """A batch of these problems, numbered in C order. One may come several times, and a single one is 0."""
        starts = self.starts if self.starts is None or len(self.starts) == 1 else self.starts[problems]
        space, rows = self.space.part(problems), self.rows_at(problems)
        return replace(self, space=space, starts=starts, rows=rows, shape=(len(problems),), skipped=None)

    def first(self) -> Problem:
        """The first problem that is not skipped, on which checks are made."""
        place = 0 if self.skipped is None else int(self.skipped.argmin())
        part = self.part(place, place + 1)
        return part if part.skipped is None else replace(part, skipped=None)


def parse_problem(
    fun: Any,
    bounds: Any,
    args: Any,
    settings: Settings,
    rows: tuple[Any, ...] = (),
    shape: tuple[int, ...] | None = None,
    names: Sequence[str] | None = None,
) -> Problem:
    """Check everything that describes a problem.

    If `bounds` is a dictionary, the functions are called with its names as keywords. With `names`, even none, they get
    the flat array whatever the form of `bounds`, and the entries of a list take these names.
    """
    space = parse_bounds(bounds, shape, names or ())
    starts = parse_starts(settings.x0, space, shape)
    if starts is not None and space.is_open:
        space = around(space, starts, settings.dtype)
    space.check_precision(settings.dtype)
    listed = as_list(settings.constraints)
    returned = [entry for entry in listed if isinstance(entry, Returned)]
    constraints = parse_constraints([entry for entry in listed if not isinstance(entry, Returned)], space.dim)
    args = args if isinstance(args, tuple) else (args,)
    if any(isinstance(value, PerProblem) for value in args):
        raise TypeError("args are shared by all problems: pass what differs between them as minimize_batch's data")
    problem = Problem(fun, args, space, constraints, starts, 1.0, rows, shape)
    problem = _called_by_name(problem) if space.entries and names is None else problem
    problem = _with_jac(problem, settings, names is None) if settings.jac else problem
    if not returned:
        return problem
    if names is not None:
        raise ValueError("Returned is for an objective, not for a model: pass the constraints as functions")
    if len(returned) > 1 or settings.jac is True:
        raise ValueError("the objective returns one pair: give one Returned, with all the counts, and not jac=True")
    return check_calls(problem).with_simulation(Simulation(problem.fun, returned[0]))


def _with_jac(problem: Problem, settings: Settings, is_objective: bool) -> Problem:
    if problem.fun is None or not is_objective or settings.evaluate == "device":
        raise ValueError("jac is for minimize, maximize and minimize_batch, and not for evaluate='device'")
    check_calls(problem)
    jac = settings.jac
    if callable(jac) and problem.space.entries:
        jac = by_name(jac, problem.space.entries)
    elif callable(jac):
        checks.arity("jac", jac, 1 + len(_passed(problem)), "is called with the same arguments as the objective")
    fun, both = with_gradient(problem.fun, jac)
    return replace(problem, fun=fun, with_gradient=both)


def _passed(problem: Problem) -> list[str]:
    return [*(f"data[{k}]" for k in range(len(problem.rows))), *(f"args[{k}]" for k in range(len(problem.args)))]


def _called_by_name(problem: Problem) -> Problem:
    entries, passed = problem.space.entries, _passed(problem)

    def adapted(name: str, fun: Callable[..., Any]) -> Callable[..., Any]:
        if why := mismatch(fun, len(passed), entries):
            call = ", ".join([*passed, *(f"{entry.name}=..." for entry in entries)])
            hint = ". It can ignore names by taking **others" if "unexpected keyword" in why else ""
            raise TypeError(f"{name} {why}, but bounds is a dictionary, so it is called with ({call}){hint}")
        return by_name(fun, entries)

    def of_constraint(place: int, constraint: Constraint) -> Callable[..., Any]:
        fun = constraint.fun
        if constraint.args is None:
            return adapted(f"constraint {place}", fun)
        # SciPy's NonlinearConstraint is written for the flat array, unless its function shows otherwise.
        takes_names = not constraint.args and isinstance(fun, FunctionType) and not mismatch(fun, 0, entries)
        return by_name(fun, entries) if takes_names else fun

    objective = None if problem.fun is None else adapted("the objective", problem.fun)
    constraints = tuple(c._replace(fun=of_constraint(place, c)) for place, c in enumerate(problem.constraints))
    return replace(problem, fun=objective, constraints=constraints)


def check_calls(problem: Problem) -> Problem:
    """Refuse an objective or a constraint that does not take the arguments that it will get."""
    passed = ["x", *_passed(problem)]
    how = f"is called with ({', '.join(passed)}), where x is one array of all the variables"
    if any(isinstance(value, list) for value in problem.args):
        how += ". Several args make a tuple, not a list"
    elif len(problem.rows) == 1:
        how += ". Several arrays of data make a tuple, not a list"
    checks.arity("the objective", problem.fun, len(passed), how)
    for place, constraint in enumerate(problem.constraints):
        if constraint.args is None:
            checks.arity(f"constraint {place}", constraint.fun, len(passed), how)
        elif not constraint.args:
            checks.arity(f"constraint {place}", constraint.fun, 1, "is called with one array of all the variables")
    return problem


def check_objective(fun: object, name: str = "the objective") -> None:
    """Refuse what cannot be called."""
    if not callable(fun):
        raise TypeError(f"{name} must be a function, not {checks.quote(fun)}: pass it without calling it")
