"""Ask and tell: take a step's points out of the staged driver, and put their values back."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..device.swarms import Swarms, blank_outputs

_SIT_OUT = -1  # the count of a swarm that has finished its step while others still wait for values


class AskTell:
    """The points of one step, swarm after swarm. Their values may come back in several parts, in order."""

    def __init__(self, swarms: Swarms) -> None:
        self.swarms = swarms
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
        swarms.initialise()
        swarms.fetch_heads()
        if swarms.heads["done"].any():  # a resumed search, part of whose step has its values already
            swarms.exchange.read(self._values, self._values_at)

    def propose(self) -> int:
        """Have the swarms choose their next points, and return how many need values."""
        swarms = self.swarms
        heads = swarms.heads.reshape(-1)
        limit = (
            np.minimum(heads["pause_at"], swarms.job["pause"])
            if swarms.setup.scheme.synchronises
            else swarms.job["pause"]
        )
        stepping = swarms.running.reshape(-1) & ((heads["iteration"] < limit) | (heads["polishing"] > 0))
        self._filled = heads["done"].copy()
        upto = np.minimum(heads["wanted"], heads["budget"] - heads["evals"] + self._filled) * stepping
        self._swarm, self._particle = np.nonzero(
            (self._particles >= self._filled[:, None]) & (self._particles < upto[:, None])
        )
        swarms.kernels["propose_points"]()
        self._needs_flush = True
        return len(self._swarm)

    @staticmethod
    def _used_part(rows: NDArray[Any], particles: NDArray[np.intp]) -> NDArray[Any]:
        """What must be copied for these particles. A lone swarm's descent may use one row of several hundred."""
        return rows[0, : particles[-1] + 1] if len(rows) == 1 and len(particles) else rows

    def owners(self) -> NDArray[np.intp]:
        """The problem of each point that still needs a value."""
        setup = self.swarms.setup
        return (self.swarms.first + self._swarm // setup.scheme.swarms) // setup.settings.runs

    def points(self) -> NDArray[Any]:
        """The points that still need values, as the objective takes them."""
        setup = self.swarms.setup
        self.swarms.exchange.read(self._used_part(self._points, self._particle), self._points_at)
        space = setup.problem.space if setup.problem.space.low.ndim == 1 else setup.problem.space.part(self.owners())
        return space.decode(self._points[self._swarm, self._particle], setup.scheme.encoding)

    def device_points(self) -> Any:
        """The same as an array on the search's GPU. Whole steps of plain variables never leave it."""
        setup = self.swarms.setup
        if not setup.device.name.startswith("cuda"):
            return self.points()
        from ..._backends.cuda.dlpack import GpuArray, dense_strides, upload

        device: Any = setup.device
        space, shape = setup.problem.space, (len(self._swarm), setup.task.dim)
        plain = space.family == "box" and space.codes is None and (space.low < space.high).all()
        if not plain or len(self._swarm) != self._points.size // shape[1]:
            return upload(device, self.points().astype(np.int64 if space.integer else setup.settings.dtype))
        device.wait()
        buffer: Any = self.swarms.exchange
        return GpuArray(
            device, buffer.address + self._points_at, shape, dense_strides(shape), self._points.dtype, buffer
        )

    def flush(self) -> None:
        """Make the state whole if points were proposed and none has its value, as in a step that has no points."""
        if self._needs_flush:
            self.tell(self._values[0, :0].astype(np.float64))

    def tell(self, outputs: NDArray[np.float64]) -> None:
        """Take rows of outputs for the next points in order. A swarm whose points all have theirs finishes its step."""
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
            swarms.launch_sync()
        swarms.fetch_heads()
