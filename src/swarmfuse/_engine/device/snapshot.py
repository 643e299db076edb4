"""A chunk's whole state as named arrays, and the changes that let a finished one go on."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._kernel.scheme import Scheme
from ..plan.driver_state import flag_counts
from ..plan.prepare import Setup
from ..status import Status
from .swarms import Swarms, blank_outputs

State = dict[str, NDArray[Any]]
"""The first axis of every array has the same number of rows for each search."""


def _memories(setup: Setup, searches: int) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
    bodies = np.zeros((searches * setup.scheme.swarms, setup.layout.body_bytes), np.uint8)
    return bodies, np.zeros((searches, setup.layout.run_bytes), np.uint8)


def _views(
    setup: Setup, heads: NDArray[Any], bodies: NDArray[np.uint8], runs: NDArray[np.uint8]
) -> Iterator[tuple[str, NDArray[Any]]]:
    """Every field by name, so that a file does not depend on the order or the offsets of fields."""
    for name in heads.dtype.names or ():
        yield f"head.{name}", heads[name]
    for name, slot in setup.layout.slots.items():
        memory = runs if slot.field.place == "run" else bodies
        yield f"state.{name}", memory[:, slot.offset : slot.offset + slot.size].view(slot.dtype)


def blank_state(setup: Setup, searches: int) -> State:
    """The state of searches that have not begun."""
    heads = np.zeros((searches, setup.scheme.swarms), setup.layout.head)
    arrays = dict(_views(setup, heads, *_memories(setup, searches)))
    return arrays if setup.program else arrays | {"values": blank_outputs(setup.layout, heads.size)}


def snapshot(swarms: Swarms) -> State:
    """The state as of the last `fetch_heads`."""
    bodies, runs = _memories(swarms.setup, len(swarms.heads))
    swarms.body_memory.read(bodies)
    swarms.run_memory.read(runs)
    arrays = dict(_views(swarms.setup, swarms.heads, bodies, runs))
    arrays |= {name: view.copy() for name, view in arrays.items() if name.startswith("head.")}  # to outlive the swarms
    if not swarms.setup.program:
        arrays["values"] = blank_outputs(swarms.setup.layout, swarms.count)
        swarms.exchange.read(arrays["values"], int(swarms.job["values_at"][0]))
    return arrays


def restore(swarms: Swarms, arrays: State) -> None:
    """Put a snapshot into new swarms."""
    bodies, runs = _memories(swarms.setup, len(swarms.heads))
    for name, view in _views(swarms.setup, swarms.heads, bodies, runs):
        if name not in arrays and name.removeprefix("head.") in flag_counts(swarms.setup.layout.key.flags):
            continue  # the version that saved it counted fewer flags
        if name not in arrays or arrays[name].shape != view.shape:
            raise ValueError(
                f"the checkpoint has no {name!r} of shape {view.shape}:"
                " the method has changed since, and needs a new `StateVersion`"
            )
        view[...] = arrays[name]
    swarms.history_read = swarms.heads["history_count"].copy()
    swarms.head_memory.write(swarms.heads.copy())
    swarms.body_memory.write(bodies)
    swarms.run_memory.write(runs)
    if not swarms.setup.program:
        swarms.exchange.write(arrays["values"], int(swarms.job["values_at"][0]))


def joined(states: list[State]) -> State:
    """The states of several chunks as one."""
    if len(states) < 2:
        return states[0] if states else {}
    return {name: np.concatenate([state[name] for state in states]) for name in states[0]}


def divided(state: State, chunks: list[range]) -> dict[range, State]:
    """The inverse of `joined`."""
    ends = np.cumsum([len(chunk) for chunk in chunks])
    pieces = {name: np.split(array, ends[:-1] * (len(array) // ends[-1])) for name, array in state.items()}
    return {chunk: {name: pieces[name][place] for name in state} for place, chunk in enumerate(chunks)}


def swarm_shares(total: Any, scheme: Scheme) -> NDArray[np.int64]:
    """A run's evaluations, divided among its swarms as the kernel divides them."""
    swarm, count = np.arange(scheme.swarms), scheme.first_swarms
    parts: NDArray[np.int64] = (total // count + (swarm < total % count)) * (swarm < count)
    return parts


def reopen(state: State, setup: Setup) -> None:
    """Hand the swarms back to their method with new budgets. The kernel applies the new stop rules before any step."""
    heads = {name.removeprefix("head."): array for name, array in state.items() if name.startswith("head.")}
    shares = partial(swarm_shares, scheme=setup.scheme)
    for name in heads.keys() & setup.scheme.reports:  # a restarted search had them only to show
        heads[name][heads["begun"] == 0] = 0
    polished = heads["polishing"] > 0
    heads["wanted"][polished] = heads["method_wanted"][polished]
    heads["done"][polished] = heads["proposed"][polished] = heads["improved"][polished] = 0
    heads["status"][:] = Status.RUNNING
    heads["polishing"][:] = heads["has_converged"][:] = heads["run_ended"][:] = 0
    evals, latest = heads["evals"], heads["iteration"].max(axis=1, keepdims=True)
    heads["pause_at"][:] = np.minimum(heads["pause_at"], latest)  # so that a new `stall` counts
    total = np.int64(setup.max_evals - setup.reserve)
    rest = evals + shares(np.maximum(total - evals.sum(axis=1, keepdims=True), 0))
    heads["budget"][:] = np.where((evals <= shares(total)).all(axis=1, keepdims=True), shares(total), rest)
