"""What each search of a job has found so far, gathered from its swarms."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..device.swarms import Swarms
from ..plan import driver_state
from ..plan.prepare import Setup
from ..status import Status
from .archive import Archive

_BLOCK = 8192  # heads that stay in the cache while their fields are copied one by one
_MOST_THREADS = 5  # more would only queue for the GIL


class Outcome:
    """`columns` has a row per search. Scores are as the kernel holds them: lower is better, and NaN is infinity."""

    def __init__(self, setup: Setup) -> None:
        layout, count = setup.layout, setup.searches
        self._reports = {name: how for name, how in setup.scheme.reports.items() if name not in layout.slots}
        self._arrays = [name for name in setup.scheme.reports if name in layout.slots]
        self._reports |= dict.fromkeys(driver_state.flag_counts(layout.key.flags), "sum")
        self.columns: dict[str, NDArray[Any]] = {
            "incumbent_x": np.zeros((count, layout.key.coords), layout.dtype("gene")),
            "incumbent_value": np.full(count, np.inf, layout.dtype("scalar")),
            "incumbent_violation": np.full(count, np.inf, layout.dtype("scalar")),
            "status": np.zeros(count, np.int8),
            **{name: np.zeros(count, np.int64) for name in ("evals", "iteration", "improved_at")},
            **{name: np.zeros(count, layout.head[name]) for name in self._reports},
        }
        self._taken = tuple(self.columns)
        for name in self._arrays:
            self.columns[name] = np.zeros((count, layout.slots[name].field.count), layout.slots[name].dtype)
        self.statistics = self._statistics(setup, np.zeros(0, layout.head), 0)
        """The fields that a fit's statistics add, without rows."""
        self.columns |= {name: np.zeros((count, *v.shape[1:]), v.dtype) for name, v in self.statistics.items()}
        self.history: list[NDArray[np.float64]] = []
        """Blocks of improvements, a row each: search, evaluations, value, violation."""
        self.archive = None if setup.program else Archive(setup)

    def collect(self, swarms: Swarms) -> None:
        """Take the state of some searches, as of their last `fetch_heads`."""
        heads, rows = swarms.heads, slice(swarms.first, swarms.stop)
        if swarms.history_capacity:
            self.collect_history(swarms)
        if self._arrays:
            for name, values in swarms.read_arrays(self._arrays).items():
                self.columns[name][rows] = values
        if heads.shape[1] == 1:
            if len(heads) <= _BLOCK:
                self._collect_block(swarms, 0)
                return
            from ..._backends.cpu.device import on_cores  # a GPU ends small searches faster than one core can copy them

            on_cores(partial(self._collect_block, swarms), range(0, len(heads), _BLOCK), _MOST_THREADS)
            return
        order = np.lexsort(
            (heads["improved_at"], heads["evals"] == 0, heads["incumbent_value"], heads["incumbent_violation"])
        )
        leaders = heads[np.arange(len(heads)), order[:, 0]]
        combine = {"evals": "sum", "iteration": "max", **self._reports}
        for name, column in self.columns.items():
            how = combine.get(name, "best")
            column[rows] = leaders[name] if how == "best" else getattr(heads[name], how)(axis=1)
        self.columns["status"][rows][swarms.running.any(axis=1)] = Status.RUNNING

    def _collect_block(self, swarms: Swarms, first: int) -> None:
        block, start = swarms.heads[first : first + _BLOCK, 0], swarms.first + first
        found = {name: block[name] for name in self._taken} | self._statistics(swarms.setup, block, start)
        for name, values in found.items():
            self.columns[name][start : start + len(block)] = values

    @staticmethod
    def _statistics(setup: Setup, heads: NDArray[Any], first: int) -> dict[str, NDArray[Any]]:
        problem = setup.problem
        if not problem.least_squares:
            return {}
        space = problem.space.part(np.arange(first, first + len(heads)) // setup.settings.runs)
        return problem.least_squares.statistics(
            space, problem.outputs, heads["incumbent_x"], heads["incumbent_value"], heads["incumbent_outputs"]
        )

    def collect_history(self, swarms: Swarms) -> None:
        """Take the improvements that are new since the last call."""
        seen, fresh = swarms.history_read, swarms.heads["history_count"] - swarms.history_read
        if not fresh.any():
            return
        swarms.history_read = swarms.heads["history_count"].copy()
        search, swarm, later = np.nonzero(np.arange(swarms.history_capacity) < fresh[..., None])
        entries = swarms.read_history()[search, swarm, (seen[search, swarm] + later) % swarms.history_capacity]
        columns = (entries[name] for name in ("evals", "value", "violation"))
        self.history.append(np.column_stack([swarms.first + search, *columns]))

    def adopt(self, other: Outcome, span: range, origin: int) -> None:
        """Take the searches of `span` from the outcome of a shard, whose own count starts at search `origin`."""
        for name, column in other.columns.items():
            self.columns[name][span.start : span.stop] = column[span.start - origin : span.stop - origin]
        self.history += [block + np.array([origin, 0, 0, 0]) for block in other.history]

    def forget(self, searches: NDArray[np.bool_]) -> None:
        """Mark some searches as not yet started."""
        for name, column in self.columns.items():
            column[searches] = np.inf if name in ("incumbent_value", "incumbent_violation") else 0
        self.history = [block[~searches[block[:, 0].astype(np.intp)]] for block in self.history]
        if self.archive:
            self.archive.forget(searches)

    def end(self, status: Status, rows: slice = slice(None)) -> None:
        """Give a reason to the searches that are still running."""
        column = self.columns["status"][rows]
        column[column == Status.RUNNING] = status
