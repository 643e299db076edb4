"""The staged driver as a source: take a step's points out of its swarms, and put their values back."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._problem.space import Bools, Floats, Indices
from ..device.swarms import Swarms, blank_outputs
from ..results.outcome import Outcome
from ..status import Status
from .source import Points, Source, space_of

_RUNNING = Status.RUNNING.value
_SIT_OUT = -1  # the count of a swarm that has finished its step while others still wait for values


def _wanted(heads: Any, job: Any, synchronises: bool, lesser: Any) -> Any:
    """The particle before which a swarm's step ends, or 0 if it takes none: `may_step` and `affordable` of `step.h`."""
    pause = lesser(heads["pause_at"], job["pause"]) if synchronises else job["pause"]
    steps = (heads["status"] == _RUNNING) & ((heads["iteration"] < pause) | (heads["polishing"] > 0))
    return lesser(heads["wanted"], heads["budget"] - heads["evals"] + heads["done"]) * steps


class Staged(Source):
    """The points of one step, swarm after swarm. Their values may come back in several parts, in order.

    A point's id is its slot: the number of its swarm in the chunk times the population, plus that of its particle.
    """

    in_step = True

    def __init__(self, swarms: Swarms, outcome: Outcome) -> None:
        super().__init__(swarms, outcome)
        layout = swarms.setup.layout
        shape = (swarms.count, layout.key.population)
        self._points = np.empty((*shape, layout.key.coords), layout.dtype("gene"))
        self._values = blank_outputs(layout, swarms.count)
        self._particles = np.arange(layout.key.population)
        self._points_at, self._values_at, self._counts_at = (
            int(swarms.job[name][0]) for name in ("points_at", "values_at", "counts_at")
        )
        self._swarm = self._particle = np.zeros(0, np.intp)
        self._filled = np.zeros(swarms.count, np.int32)
        self._needs_flush = False
        self._told: list[tuple[Points, Floats]] = []  # of this step, if there are several objectives
        swarms.initialise()
        swarms.fetch_heads()
        if swarms.heads["done"].any():  # a resumed search, part of whose step has its values already
            swarms.exchange.read(self._values, self._values_at)

    def ask(self, count: int | None, room: Indices) -> Points:
        """The next step, whole. The driver itself keeps to the budget."""
        swarms = self.swarms
        heads, job = swarms.heads.reshape(-1), swarms.job
        self._filled = heads["done"].copy()
        if swarms.count == 1:  # arithmetic on arrays would take longer than a small step
            upto = _wanted(heads[0], job[0], self.setup.scheme.synchronises, min)
            self._particle = self._particles[self._filled[0] : max(upto, 0)]
            self._swarm = np.zeros(len(self._particle), np.intp)
        else:
            upto = _wanted(heads, job, self.setup.scheme.synchronises, np.minimum)
            wanted = (self._particles >= self._filled[:, None]) & (self._particles < upto[:, None])
            self._swarm, self._particle = np.nonzero(wanted)
        swarms.kernels["propose_points"]()
        self._needs_flush = True
        return self.remaining()

    def remaining(self) -> Points:
        """The points of this step that still need values."""
        setup = self.setup
        searches = self.swarms.first + self._swarm // setup.scheme.swarms
        on_device = setup.settings.evaluate == "device" and len(searches)
        x = self._device_points(searches) if on_device else self._host_points(searches)
        return Points(self._swarm * len(self._particles) + self._particle, searches, x)

    @staticmethod
    def _used_part(rows: NDArray[Any], particles: Indices) -> NDArray[Any]:
        """What must be copied for these particles. A lone swarm's descent may use one row of several hundred."""
        return rows[0, : particles[-1] + 1] if len(rows) == 1 and len(particles) else rows

    def _host_points(self, searches: Indices) -> NDArray[Any]:
        setup, space = self.setup, self.setup.problem.space
        self.swarms.exchange.read(self._used_part(self._points, self._particle), self._points_at)
        space = space if space.low.ndim == 1 else space.part(searches // setup.settings.runs)
        return space.decode(self._points[self._swarm, self._particle], setup.scheme.encoding)

    def _device_points(self, searches: Indices) -> Any:
        """An array on the search's GPU. Whole steps of plain variables never leave it."""
        setup = self.swarms.setup
        if not setup.device.name.startswith("cuda"):
            return self._host_points(searches)
        from ..._backends.cuda.dlpack import GpuArray, dense_strides, upload

        device: Any = setup.device
        space, shape = setup.problem.space, (len(self._swarm), setup.task.dim)
        plain = space.family == "box" and space.codes is None and (space.low < space.high).all()
        if not plain or len(self._swarm) != self._points.size // shape[1]:
            return upload(
                device, self._host_points(searches).astype(np.int64 if space.integer else setup.settings.dtype)
            )
        device.wait()
        buffer: Any = self.swarms.exchange
        return GpuArray(
            device, buffer.address + self._points_at, shape, dense_strides(shape), self._points.dtype, buffer
        )

    def flush(self) -> None:
        """Make the state whole if points were proposed and none has its value, as in a step that has no points."""
        if self._needs_flush:
            self._accept(self._values[0, :0])

    def push_heads(self) -> None:
        self.swarms.head_memory.write(self.swarms.heads.copy())

    def replace_points(self, slots: Indices, stored: NDArray[Any], adopts: bool = True) -> NDArray[Any]:
        """Put other points, in the swarms' coordinates, in the place of some of this step's, and return those."""
        setup, layout = self.setup, self.setup.layout
        bodies = np.empty((self.swarms.count, layout.body_bytes), np.uint8)
        self.swarms.body_memory.read(bodies)
        swarm, particle = np.divmod(slots, len(self._particles))
        j, member = np.divmod(np.arange(layout.key.coords), layout.plan.team)
        block, lane = np.divmod(particle[:, None] * layout.plan.team + member, layout.block)
        former = stored.copy()
        for index in np.unique(swarm).tolist():
            own, head = swarm == index, self.swarms.heads.reshape(-1)[index]
            state = {
                name: bodies[index, slot.offset : slot.offset + slot.size].view(slot.dtype)
                for name, slot in layout.slots.items()
                if slot.field.place != "run"
            }
            x, places = state["x"].reshape(-1, layout.dims, layout.block), (block[own], j, lane[own])
            former[own], x[places] = x[places], stored[own]
            if adopts and setup.scheme.adopt and head["steps"]:
                space = space_of(setup, self.swarms.first + index // setup.scheme.swarms)
                state |= {name: head[name] for name in head.dtype.names}
                setup.scheme.adopt(state, particle[own], stored[own], space)
        self.swarms.body_memory.write(bodies)
        return former

    def tell(self, points: Points, outputs: Floats, charged: Bools | None) -> None:
        """The next points in order. A swarm whose points all have their results finishes its step."""
        if self.setup.problem.objectives:
            self._told.append((points, outputs))
        if charged is None or charged.all():
            self._accept(outputs)
            return
        # The driver counts every point, so those that are free are taken off first. But it would take a count of 0
        # for the start, and drop its incumbent: `lent` keeps the count above that for the launch.
        heads = self.swarms.heads.reshape(-1)
        free = np.bincount(self._swarm[: len(outputs)][~charged], minlength=len(heads))
        free *= heads["status"] == _RUNNING  # the host may have ended a swarm in the middle of its step
        lent = np.maximum(1 - heads["evals"] + free, 0) * ((heads["incumbent_value"] < np.inf) & (free > 0))
        heads["evals"] += lent - free
        heads["budget"] += lent
        self.push_heads()
        self._accept(outputs)
        if lent.any():
            heads["evals"] -= lent
            heads["budget"] -= lent
            self.push_heads()

    def _accept(self, outputs: NDArray[Any]) -> None:
        swarms, count = self.swarms, len(outputs)
        swarm, particle = self._swarm[:count], self._particle[:count]
        self._swarm, self._particle = self._swarm[count:], self._particle[count:]
        outputs = outputs[:, : self._values.shape[2]]
        with np.errstate(over="ignore"):
            self._values[swarm, particle, : outputs.shape[1]] = outputs  # a step may leave out the derivatives
        self._filled[swarm] = particle + 1
        swarms.exchange.write(self._used_part(self._values, particle), self._values_at)
        swarms.exchange.write(self._filled, self._counts_at)
        swarms.kernels["accept_points"]()
        swarms.kernels["update_swarms"]()
        self._needs_flush = False
        if len(self._swarm):
            self._filled[np.bincount(self._swarm, minlength=swarms.count) == 0] = _SIT_OUT
        else:
            self._told.clear()
            swarms.launch_sync()
        swarms.fetch_heads()

    def unranked(self) -> list[tuple[Points, Floats]]:
        return self._told
