"""Step a search by hand and read its state, for comparison with a plain NumPy twin."""

from dataclasses import replace

import numpy as np

from swarmfuse._engine.device.swarms import Swarms
from swarmfuse._engine.solve import set_up
from swarmfuse._problem.problem import parse_problem
from swarmfuse._problem.settings import parse_settings


def start(fun, bounds, args=(), objectives=0, **options):
    """The swarms of a search that has taken no step. `step(swarms)` takes one."""
    settings = parse_settings({"seed": 0, "max_iters": 10**6, "polish": False, **options})
    setup = set_up(replace(parse_problem(fun, bounds, args, settings), objectives=objectives), settings)
    return Swarms(setup, 0, setup.searches)


def step(swarms, count=1):
    for _ in range(count):
        swarms.advance(1)
    swarms.fetch_heads()


def field(swarms, name, swarm=0):
    """Points as (particle, coordinate), other own fields as (thread, entry), the rest flat.

    For a run field, `swarm` counts runs.
    """
    layout = swarms.setup.layout
    if name in layout.head.names:
        return swarms.heads.reshape(-1)[swarm][name]
    slot, team, block = layout.slots[name], layout.plan.team, layout.block
    flat = np.empty(slot.size // slot.dtype.itemsize, slot.dtype)
    if slot.field.place == "run":
        swarms.run_memory.read(flat, swarm * layout.run_bytes + slot.offset)
    else:
        swarms.body_memory.read(flat, swarm * layout.body_bytes + slot.offset)
    lanes = layout.key.population
    if slot.field.unit in ("row", "coordinate"):
        by_thread = flat.reshape(-1, layout.dims, block).transpose(0, 2, 1).reshape(-1, team, layout.dims)
        points = by_thread.transpose(0, 2, 1).reshape(len(by_thread), -1)[:, : layout.key.coords]
        return points[: (slot.field.unit == "row" and slot.field.count) or lanes]
    if slot.field.place == "own":
        return flat.reshape(-1, slot.entries, block).transpose(0, 2, 1).reshape(-1, slot.entries)[: lanes * team]
    if slot.field.unit in ("score", "particle"):
        return flat.reshape(-1, layout.padded)[:, :lanes].squeeze()
    return flat[: slot.field.count]


class Stream:
    """The twin of xoshiro128++ or MWC64X, going on from a swarm's saved state: a draw per thread."""

    def __init__(self, swarms, name="stream", swarm=0):
        self.state = list(field(swarms, name, swarm).T.copy())

    def word(self):
        if len(self.state) == 2:
            x, c = self.state
            wide = x.astype(np.uint64) * np.uint64(4294883355) + c
            self.state = [wide.astype(np.uint32), (wide >> np.uint64(32)).astype(np.uint32)]
            return x ^ c
        a, b, c, d = self.state
        total = a + d
        result = (total << 7 | total >> 25) + a
        c, d = c ^ a, d ^ b
        self.state = [a ^ d, b ^ c, c ^ b << 9, d << 11 | d >> 21]
        return result

    def unit(self):
        """`random_unit` in float64, to 2^-31."""
        return self.word() / 2**32

    def unit_pair(self):
        word = self.word()
        return (word >> 16) / 2**16, (word & 0xFFFF) / 2**16

    def below(self, n):
        return (self.word().astype(np.int64) * n) >> 32
