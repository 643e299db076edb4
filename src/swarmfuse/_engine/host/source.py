"""Where the host's loop gets its points, and leaves their results."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._problem.space import Bools, Floats, Indices, Space
from ..device.swarms import Swarms
from ..plan.prepare import Setup
from ..results.outcome import Outcome
from ..status import Status

UNASKED = -1
"""The id of a point that its source did not propose."""


@dataclass(slots=True)
class Points:
    """Rows of the user's variables, each with an id and the number of its search in the job."""

    ids: Indices
    searches: Indices
    x: Any

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, some: Any) -> Points:
        return Points(self.ids[some], self.searches[some], self.x[some])

    def __add__(self, other: Points) -> Points:
        return Points(
            np.append(self.ids, other.ids), np.append(self.searches, other.searches), np.vstack([self.x, other.x])
        )

    @staticmethod
    def unasked(space: Space, searches: Any = (), x: Any = ()) -> Points:
        """By default none."""
        x = np.reshape(x, (-1, space.dim)).astype(np.int64 if space.integer else np.float64)
        return Points(np.full(len(x), UNASKED), np.broadcast_to(searches, len(x)).astype(np.intp), x)


def space_of(setup: Setup, search: int) -> Space:
    return setup.problem.space.part(search // setup.settings.runs)


def coordinates(setup: Setup, search: int, x: NDArray[Any]) -> NDArray[Any]:
    """Points of one search, as its swarms store them."""
    space, encoding = space_of(setup, search), setup.scheme.encoding
    stored = space.encode(x.astype(np.float64), encoding)
    return np.clip(stored, *space.box(setup.settings.dtype)) if encoding == "box" else stored


def scores_of(setup: Setup, outputs: Floats) -> tuple[NDArray[Any], NDArray[Any]]:
    """The violation and the value of each row, as `scores.h` holds them."""
    dtype = setup.settings.dtype
    pairs = np.zeros((2, len(outputs)))
    pairs[1] = setup.problem.sign * outputs[:, 0]
    if setup.problem.constraints:
        pairs[0] = outputs[:, 1]
    with np.errstate(over="ignore"):
        scores = np.minimum(pairs, np.finfo(dtype).max).astype(dtype)
    scores[:, np.isnan(pairs).any(axis=0)] = np.inf
    if not setup.problem.constraints:
        scores[0] = 0
    return scores[0], scores[1]


class Source(ABC):
    """The methods of one chunk's searches. The heads of its swarms hold their counts, incumbents and statuses."""

    in_step = False
    """Whether it takes only the results of its present step, and only in order."""
    patience = 5000
    """How many of a search's points may be answered without an evaluation, before that counts as being stuck."""

    def __init__(self, swarms: Swarms, outcome: Outcome) -> None:
        self.swarms, self.setup, self.outcome = swarms, swarms.setup, outcome

    @property
    def running(self) -> Bools:
        """Which of the chunk's searches have not ended."""
        return np.asarray(self.swarms.running.any(axis=1))

    @abstractmethod
    def ask(self, count: int | None, room: Indices) -> Points:
        """At most `count` points, or with None those of a usual step. No search gets more than its `room`."""

    @abstractmethod
    def tell(self, points: Points, outputs: Floats, charged: Bools | None) -> None:
        """Take results. Those that are `charged` count towards the budget; None stands for all."""

    def flush(self) -> None:  # noqa: B027
        """Make the swarms' state whole, so that it can be saved."""

    def unranked(self) -> list[tuple[Points, Floats]]:
        """With several objectives: the results of an unfinished generation, which the method's front lacks."""
        return []

    def close(self) -> None:  # noqa: B027
        """No more results will come."""

    def push_heads(self) -> None:  # noqa: B027
        """Hand the host's changes to the heads over to the method."""

    def stop(self, searches: Bools, status: Status) -> None:
        """End some of the chunk's searches."""
        heads = self.swarms.heads
        heads["status"][searches], heads["run_ended"][searches] = status, 1
        self.push_heads()

    def record(self, search: int, swarm: int, x: NDArray[Any], outputs: Floats, charged: Bools) -> None:
        """What the driver does with a result: count it, and keep the incumbent and the history."""
        heads, setup = self.swarms.heads[search - self.swarms.first], self.setup
        head, before, best = heads[swarm], int(heads["evals"].sum()), None
        incumbent = head["incumbent_violation"] if setup.problem.constraints else 0, head["incumbent_value"]
        is_first = head["evals"] == 0 and head["incumbent_value"] == np.inf
        violations, values = scores_of(setup, outputs)
        for place, score in enumerate(zip(violations.tolist(), values.tolist(), strict=True)):
            if score < incumbent or (is_first and not place):
                incumbent, best = score, place
                if setup.settings.history:
                    evals = before + np.count_nonzero(charged[: place + 1])
                    self.outcome.history.append(np.array([[search, evals, *score[::-1]]], np.float64))
        head["evals"] += np.count_nonzero(charged)
        if best is not None:
            head["incumbent_violation"], head["incumbent_value"] = incumbent
            head["incumbent_x"], head["improved"] = coordinates(setup, search, x[best : best + 1])[0], 1
            if not head["polishing"]:
                head["improved_at"] = head["iteration"]
