"""Time each kernel of a search, and list what it takes of the device."""

from __future__ import annotations

from collections import Counter
from functools import partial

from ..._backends import Launch
from ..device.swarms import Swarms
from ..result import Record

_LABELS = {
    "run_steps": "search",
    "init_swarms": "ready",
    "propose_points": "move",
    "accept_points": "keep",
    "update_swarms": "review",
    "sync_swarms": "meet",
}
"""The keys of `result.profile.kernels`, which programs rely on."""


class Profile:
    """Waits for every launch, so a profiled search is slower than the sum of its kernels."""

    def __init__(self) -> None:
        self._seconds: dict[str, float] = {}
        self._launches: Counter[str] = Counter()
        self._swarms: Swarms | None = None

    def instrument(self, swarms: Swarms) -> None:
        self._swarms = swarms
        swarms.kernels = {name: partial(self._time, swarms, name, launch) for name, launch in swarms.kernels.items()}

    def _time(self, swarms: Swarms, name: str, launch: Launch) -> None:
        self._seconds[name] = self._seconds.get(name, 0.0) + swarms.setup.device.time(launch)
        self._launches[name] += 1

    def summary(self) -> Record:
        """The plan, and under `kernels` each one's time, launches and whatever resources the driver reports."""
        if not self._swarms:
            return Record()
        setup, kernels = self._swarms.setup, Record()
        for name, seconds in self._seconds.items():
            groups, threads, local_bytes = self._swarms.shapes[name]
            kernel = kernels[_LABELS.get(name, name)] = Record(
                seconds=seconds, launches=self._launches[name], groups=groups
            )
            if setup.layout.plan.threaded:
                kernel.update(threads=threads, local_bytes=local_bytes)
            kernel.update(self._swarms.module.resources(name, threads, local_bytes))
        plan = setup.layout.plan
        state = "registers" if plan.in_registers else "memory"
        driver = "fused" if plan.fused else "staged"
        return Record(driver=driver, team=plan.team, width=plan.width, parts=plan.parts, state=state, kernels=kernels)
