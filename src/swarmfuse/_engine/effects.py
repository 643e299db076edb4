"""What a compiled objective would have done in Python, apart from giving a value: counted its calls, and warned.

The kernel does neither, and the Python calls that check it do both at points that are no part of the search. So one
ledger for each call of the interface sets the counters from `nfev`, and keeps the checks from warning.
"""

from __future__ import annotations

import contextlib
import functools
import warnings
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, ParamSpec, TypeVar

import numpy as np

from .._compiler import Program, Variable

_P = ParamSpec("_P")
_R = TypeVar("_R")


@dataclass
class _Counter:
    variable: Variable
    start: int
    step: int
    """What one evaluation adds."""


@dataclass
class Ledger:
    counters: list[_Counter] = field(default_factory=list)
    categories: set[type[Warning]] = field(default_factory=set)
    """Of the warnings that the kernel reports itself."""
    probes: int = 0
    """Calls of the objective before it was compiled."""
    resumed: int = 0
    """The part of `nfev` that an earlier call spent."""

    def adopt(self, program: Program, objective: Callable[[], Any], whole: Callable[[], Any]) -> None:
        """Take over a program's effects. One call of the `objective`, and of the `whole` with its constraints, shows
        what they add to each counter."""
        self.categories |= {flag.category for flag in program.flags if flag.category and not flag.tolerated}
        known = {(id(counter.variable.holder), counter.variable.key) for counter in self.counters}
        if new := [each for each in program.counters if (id(each.holder), each.key) not in known]:
            starts = [each.get(0) for each in new]
            steps = _added(new, whole)
            own = _added(new, objective) if self.probes else steps
            for each, start, step, probed in zip(new, starts, steps, own, strict=True):
                self.counters.append(_Counter(each, start - self.probes * probed, step))

    def release(self) -> None:
        """The objective is to run in Python after all, and has its effects itself."""
        self.show(None)
        self.counters, self.categories = [], set()

    def show(self, result: Any) -> None:
        """Set the counters to what the evaluations behind a result have made them."""
        if self.counters:
            evaluations = max(int(np.sum(getattr(result, "nfev", 0))) - self.resumed, 0)
            for counter in self.counters:
                counter.variable.set(counter.start + counter.step * evaluations)

    def calling_back(self, callback: Callable[[Any], Any]) -> Callable[[Any], Any]:
        """The callback sees the right counts. What it does to them, as by calling the objective, stays."""

        def call(result: Any) -> Any:
            self.show(result)
            shown = [counter.variable.get(0) for counter in self.counters]
            try:
                return callback(result)
            finally:
                for counter, before in zip(self.counters, shown, strict=True):
                    counter.start += counter.variable.get(0) - before

        return call if self.counters else callback

    @contextlib.contextmanager
    def silent(self) -> Iterator[None]:
        with warnings.catch_warnings() if self.categories else contextlib.nullcontext():
            for category in self.categories:
                warnings.simplefilter("ignore", category)
            yield


def _added(variables: list[Variable], call: Callable[[], Any]) -> list[int]:
    before = [each.get(0) for each in variables]
    call()
    return [each.get(0) - then for each, then in zip(variables, before, strict=True)]


_OPEN: ContextVar[Ledger | None] = ContextVar("ledger", default=None)


def ledger() -> Ledger:
    """That of the innermost call of the interface."""
    return _OPEN.get() or Ledger()


def with_effects(function: Callable[_P, _R]) -> Callable[_P, _R]:
    """For a function of the interface, whose result has `nfev`."""

    @functools.wraps(function)
    def call(*args: _P.args, **options: _P.kwargs) -> _R:
        token = _OPEN.set(own := Ledger())
        try:
            result = function(*args, **options)
        except BaseException as error:
            own.show(getattr(error, "result", None))
            raise
        finally:
            _OPEN.reset(token)
        own.show(result)
        return result

    return call
