"""Ask and tell: the same searches, with the user in charge of the loop."""

from __future__ import annotations

import copy
import time
from dataclasses import replace
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._engine.host.ask_tell import AskTell
from .._engine.host.evaluators import as_outputs
from .._engine.plan.prepare import prepare
from .._engine.result import Result
from .._engine.results.report import make_result
from .._engine.run.interrupts import uninterrupted
from .._engine.run.runner import Runner
from .._engine.solve import complete_settings
from .._engine.status import Status
from .._problem import checks
from .._problem.names import params_at
from .._problem.problem import check_calls, parse_problem
from .._problem.settings import Settings, parse_settings
from .options import Options
from .pareto.api import checked_count, for_several_objectives
from .pareto.front import front_of

_OF_THE_LOOP = ("workers", "callback", "callback_every", "chunk_size", "profile")


class Optimizer:
    """A minimiser for points that you evaluate yourself: call `ask` and `tell` in turn until `done` is true.

    `method` is "auto" by default. It takes the options of `minimize`, except `workers`, `callback`, `callback_every`,
    `chunk_size` and `profile`. With the same options it visits the same points as `minimize(..., evaluate="python")`.

    With `objectives` of 2 or more it is the ask-and-tell form of `pareto`, without the final search from each point.
    `tell` then takes a row of objectives for each point, and `result` is a `Front` of up to `points` points.
    """

    def __init__(  # type: ignore[misc]
        self, bounds: Any, method: Any = None, *, objectives: int = 1, points: int = 100, **options: Unpack[Options]
    ) -> None:
        if callable(bounds):
            raise TypeError("an Optimizer takes bounds, and no objective: evaluate the points from ask() yourself")
        settings = parse_settings({"method": method, "evaluate": "python", **options})
        refused = [name for name in _OF_THE_LOOP if getattr(settings, name) != getattr(Settings, name)]
        if settings.evaluate in ("compiled", "device"):
            refused.append(f"evaluate={settings.evaluate!r}")
        if refused:
            raise ValueError(f"an Optimizer has no use for {', '.join(refused)}: your own loop evaluates the points")
        problem = check_calls(parse_problem(None, bounds, (), settings))
        self._front_points = checks.whole("points", points)
        if checks.whole("objectives", objectives) > 1:
            if settings.polish:
                raise ValueError("an Optimizer cannot polish a front: leave out polish, or call pareto")
            settings = for_several_objectives(settings, self._front_points)
            problem = replace(problem, objectives=checked_count(objectives))
        settings, self._checkpoint = complete_settings(problem, settings)
        setup = prepare(problem, settings, False, self._checkpoint.choices(settings) if self._checkpoint else None)
        runner = Runner(setup)
        if self._checkpoint:
            self._checkpoint.attach(runner)
        self._late = self._asked = False
        self._begin(runner, settings.time_limit)

    def _begin(self, runner: Runner, seconds: float) -> None:
        self._runner, self._deadline = runner, time.monotonic() + seconds
        self._swarms = runner.load(range(runner.setup.searches))
        self._ask_tell = AskTell(self._swarms)
        self._points = self._next_points()

    def __getstate__(self) -> dict[str, Any]:
        """Plain data in place of the device's memory, which a copy must not share."""
        self._ask_tell.flush()
        runner, setup = self._runner, self._runner.setup
        return {
            "call": (setup.problem, replace(setup.settings, device=setup.device.name), False, setup.choices),
            "runner": (runner.so_far(), runner.states()),
            "seconds": self._deadline - time.monotonic(),
            "own": (self._checkpoint, self._late, self._asked, self._front_points),
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        runner = Runner(prepare(*state["call"]))
        runner.outcome, runner.swapped_out = copy.deepcopy(state["runner"])
        self._checkpoint, self._late, self._asked, self._front_points = state["own"]
        self._begin(runner, state["seconds"])

    def __repr__(self) -> str:
        result, setup = self.result, self._runner.setup
        best = f"points={len(result.x)}" if setup.problem.objectives else f"fun={result.fun:.6g}"
        return (
            f"<Optimizer: {type(setup.settings.method).__name__}, dim={setup.problem.space.dim},"
            f" nfev={result.nfev}, {best}, status={result.status!r}>"
        )

    @property
    def done(self) -> bool:
        """Whether a stop rule has ended the search. `ask` then gives no points."""
        return not len(self._points)

    @property
    def result(self) -> Result:
        """The result of the search so far."""
        outcome = self._runner.so_far()
        if self._late:
            outcome.end(Status.MAX_TIME)
        result, problem = make_result(self._runner.setup, outcome), self._runner.setup.problem
        return front_of(result, problem, self._front_points) if problem.objectives else result

    def ask(self) -> Any:
        """The next points: the rows of an array, or a list of dictionaries if `bounds` is a dictionary.

        Until `tell` is called they stay the same.
        """
        self._asked = True
        if entries := self._runner.setup.problem.space.entries:
            return [params_at(entries, x) for x in self._points]
        return self._points.copy()

    def tell(self, values: ArrayLike) -> None:
        """Give the values of all the points from `ask`, in their order, with NaN for a failure."""
        if not self._asked:
            raise RuntimeError("tell() takes the values of the points from ask(): call ask() first")
        problem = self._runner.setup.problem
        outputs = as_outputs(problem, values, None, self._points, self._ask_tell.owners(), "tell() got")
        if self.done:
            return
        with uninterrupted():
            self._ask_tell.tell(outputs)
            self._asked, self._late = False, time.monotonic() > self._deadline
            self._runner.outcome.collect(self._swarms)
            self._points = self._next_points()
            if self._checkpoint:
                self._checkpoint.save(self._runner)

    def _next_points(self) -> NDArray[Any]:
        """Pass over steps that have no points, and leave the state whole, so that it can be saved."""
        while not self._late and self._swarms.unfinished:
            wanted = self._ask_tell.propose()
            points = self._ask_tell.points()
            if self._checkpoint or not wanted:
                self._ask_tell.flush()
            if wanted:
                return points
        space = self._runner.setup.problem.space
        return np.empty((0, space.dim), np.int64 if space.integer else np.float64)
