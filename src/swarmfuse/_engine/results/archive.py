"""The points that the host has evaluated."""

from __future__ import annotations

from collections import Counter, deque
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._problem.names import params_at
from ..._problem.space import Floats
from ..plan.prepare import Setup
from ..result import Record
from ..warnings import warn

_MOST_NUMBERS = 1 << 25
_SEARCH, _COUNTED, _X = 0, 1, 2  # the columns of a row; the outputs follow the point
_TALLIES = (
    "answered",  # points that were answered without an evaluation
    "uncounted",  # those of them that took their place in the budget all the same
    "lost",  # evaluations that never returned
    "out_of_step",  # 1 once the search has taken a point that its method's step did not ask for
)


def keys_of(searches: NDArray[Any], x: NDArray[Any]) -> list[bytes]:
    """What identifies each point of each search."""
    table = np.column_stack([searches, x]) + 0.0  # as floats, and with no negative zero
    keys: list[bytes] = np.ascontiguousarray(table).view(f"V{8 * table.shape[1]}").ravel().tolist()
    return keys


class Archive:
    """Rows of a search's number, whether the point counts in `nfev`, the point, and what its evaluation yielded."""

    def __init__(self, setup: Setup) -> None:
        problem = setup.problem
        self._outputs_at, self.width = _X + problem.space.dim, problem.row_size
        self.has_table = setup.settings.history and setup.is_pointwise
        self.recalls = setup.is_pointwise and bool(setup.scheme.sampler or problem.space.size < np.inf)
        """Whether a point that is asked for again is answered from here."""
        self._rows, self._count = np.empty((0, self._outputs_at + self.width)), 0
        self._places: dict[bytes, int] = {}
        self._indexed = 0
        self._distinct: Counter[int] = Counter()
        self.held = self._rows
        """Results that wait for earlier ones, before the method can take them."""
        self.unranked = self._rows
        """With several objectives: those, and the results of a generation that the method has not sorted yet."""
        self.replay: dict[bytes, deque[Floats]] = {}
        """Results from a checkpoint that its state does not include yet, by key."""
        self.replay_is_exact = True
        """Whether the resumed method will ask for all of those again."""
        self.tallies = {name: np.zeros(setup.searches, np.int64) for name in _TALLIES}

    @property
    def rows(self) -> Floats:
        return self._rows[: self._count]

    def as_rows(self, searches: NDArray[Any], x: NDArray[Any], outputs: Floats, counted: Any = True) -> Floats:
        rows = np.full((len(x), self._rows.shape[1]), np.nan)
        rows[:, _SEARCH], rows[:, _COUNTED], rows[:, _X : self._outputs_at] = searches, counted, x
        rows[:, self._outputs_at :][:, : outputs.shape[1]] = outputs  # a step may leave out the derivatives
        return rows

    def parts(self, rows: Floats) -> tuple[NDArray[np.intp], Floats, Floats, NDArray[np.bool_]]:
        """The inverse of `as_rows`."""
        at = self._outputs_at
        return rows[:, _SEARCH].astype(np.intp), rows[:, _X:at], rows[:, at:], rows[:, _COUNTED] > 0

    def add(self, rows: Floats) -> None:
        """Keep rows, up to a limit of 256 MB."""
        room = max(_MOST_NUMBERS // rows.shape[1] - self._count, 0)
        if self.has_table and 0 < room <= len(rows):
            warn(f"result.evaluations is full, and keeps only the first {self._count + room:,} points.", UserWarning)
        stop = self._count + min(len(rows), room)
        if stop > len(self._rows):
            self._rows = np.concatenate([self.rows, np.empty((stop, rows.shape[1]))])
        self._rows[self._count : stop] = rows[:room]
        self._count = stop

    def _index(self) -> dict[bytes, int]:
        if self._indexed < self._count:
            searches, x, _, _ = self.parts(self.rows[self._indexed :])
            for place, (key, search) in enumerate(zip(keys_of(searches, x), searches.tolist(), strict=True)):
                self._distinct[search] += key not in self._places
                self._places[key] = self._indexed + place
            self._indexed = self._count
        return self._places

    def find(self, keys: list[bytes]) -> NDArray[np.intp]:
        """The row of each key, or -1."""
        places = self._index()
        return np.array([places.get(key, -1) for key in keys], np.intp)

    def outputs_of(self, places: NDArray[np.intp]) -> Floats:
        return self._rows[places, self._outputs_at :]

    def distinct(self, search: int) -> int:
        """How many different points of a search there are."""
        self._index()
        return self._distinct[search]

    def replay_later(self, rows: Floats) -> None:
        searches, x, _, _ = self.parts(rows)
        for key, row in zip(keys_of(searches, x), rows, strict=True):
            self.replay.setdefault(key, deque()).append(row)

    def replayed(self, key: bytes) -> Floats | None:
        """Remove and return the next stored outputs of a point, if there are any."""
        if not (rows := self.replay.get(key)):
            return None
        if len(rows) == 1:
            del self.replay[key]
        return rows.popleft()[self._outputs_at :]

    def take_replay(self, searches: NDArray[np.intp]) -> Floats:
        """Remove what is left to replay for some searches."""
        chosen = set(searches.tolist())
        keys = [key for key, rows in self.replay.items() if rows[0][_SEARCH] in chosen]
        return np.vstack([self.held[:0], *(row for key in keys for row in self.replay.pop(key))])

    def release_held(self) -> None:
        """Their step will be asked for again."""
        self.replay_later(self.held)
        self.held = self.held[:0]

    def holds_only_earlier_results(self) -> bool:
        """Whether it has points, and none of them counts as an evaluation of its search."""
        counted = np.concatenate([self.rows, self.unabsorbed()])[:, _COUNTED]
        return len(counted) > 0 and not counted.any()

    def unabsorbed(self) -> Floats:
        """The results that no method's state includes."""
        return np.vstack([self.held, *(row for rows in self.replay.values() for row in rows)])

    def forget(self, searches: NDArray[np.bool_]) -> None:
        """Some searches start again. What they had evaluated is replayed."""
        rows, waiting = self.rows, self.unabsorbed()
        again = searches[rows[:, _SEARCH].astype(np.intp)]
        self.restore(rows[~again], np.concatenate([rows[again], waiting]))
        for name in ("answered", "uncounted"):
            self.tallies[name][searches] = 0

    def restore(self, rows: Floats, unabsorbed: Floats) -> None:
        self._rows, self._count, self.held = rows, len(rows), rows[:0]
        self._places, self._indexed, self._distinct, self.replay = {}, 0, Counter(), {}
        self.replay_later(unabsorbed)

    def exact_points(self, x: NDArray[Any], fun: Floats, dtype: np.dtype[Any]) -> None:
        """Undo the rounding that each search's best point had on its way into coordinates and back."""
        searches, points, outputs, _ = self.parts(np.concatenate([self.rows, self.held]))
        with np.errstate(over="ignore"):
            places = np.flatnonzero(outputs[:, 0].astype(dtype) == fun[searches])
        rounding = 1e3 * np.finfo(dtype).eps
        places = places[np.isclose(points[places], x[searches[places]], rounding, 0).all(axis=1)][::-1]
        x[searches[places]] = points[places]

    def remarks(self, setup: Setup, search: int) -> str:
        """What the result's message adds."""
        size, lost = setup.problem.space.size, int(self.tallies["lost"].sum())
        remarks = " Every point of the space was evaluated." * (size <= self._count and self.distinct(search) >= size)
        return remarks + f" {lost:,} of the evaluations never returned, and counted as failed." * bool(lost)

    def table(self, setup: Setup, is_final: bool) -> Record:
        """`result.evaluations`. A callback gets one at every iteration, so until the end it has read-only views."""
        problem, runs, rows = setup.problem, setup.settings.runs, self.rows
        if is_final or len(self.held) or self.replay:
            rows = np.concatenate([rows, self.unabsorbed()])
        else:
            rows.flags.writeable = False
        searches, x, outputs, _ = self.parts(rows)
        table = Record(x=x.astype(np.int64) if problem.space.integer else x, fun=outputs[:, 0])
        table["violation"] = outputs[:, 1] if problem.constraints else np.zeros(len(x))
        if problem.simulation:
            table["constraints"] = outputs[:, problem.outputs.size :]
        if problem.space.entries:
            table["params"] = params_at(problem.space.entries, table.x)
        table["run"] = searches % runs
        if problem.shape is not None:
            table["problem"] = searches // runs
        if is_final:  # without the rest of each row
            table.update({name: column.copy() for name, column in table.items() if name != "params"})
        return table
