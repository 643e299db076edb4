"""A chunk's whole state as named arrays, and the changes that let a finished one go on."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..plan.prepare import Setup
from .swarms import Status, Swarms

State = dict[str, NDArray[Any]]
"""The first axis of every array has the same number of rows for each search."""


def _memories(swarms: Swarms) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
    layout = swarms.setup.layout
    return np.zeros((swarms.count, layout.body_bytes), np.uint8), np.zeros(
        (len(swarms.heads), layout.run_bytes), np.uint8
    )


def _views(swarms: Swarms, bodies: NDArray[np.uint8], runs: NDArray[np.uint8]) -> Iterator[tuple[str, NDArray[Any]]]:
    """Every field by name, so that a file does not depend on the order or the offsets of fields."""
    for name in swarms.heads.dtype.names or ():
        yield f"head.{name}", swarms.heads[name]
    for name, slot in swarms.setup.layout.slots.items():
        memory = runs if slot.field.place == "run" else bodies
        yield f"state.{name}", memory[:, slot.offset : slot.offset + slot.size].view(slot.dtype)


def snapshot(swarms: Swarms) -> State:
    """The state as of the last `sync`."""
    bodies, runs = _memories(swarms)
    swarms.body_memory.read(bodies)
    swarms.run_memory.read(runs)
    arrays = dict(_views(swarms, bodies, runs))
    arrays |= {name: view.copy() for name, view in arrays.items() if name.startswith("head.")}  # to outlive the swarms
    if not swarms.setup.program:
        arrays["values"] = swarms.blank_values()
        swarms.exchange.read(arrays["values"], int(swarms.job["values_at"][0]))
    return arrays


def restore(swarms: Swarms, arrays: State) -> None:
    """Put a snapshot into new swarms."""
    bodies, runs = _memories(swarms)
    for name, view in _views(swarms, bodies, runs):
        if name not in arrays or arrays[name].shape != view.shape:
            raise ValueError(f"the checkpoint has no {name!r} of shape {view.shape}: the method has changed since")
        view[...] = arrays[name]
    swarms.notes_seen = swarms.heads["notes"].copy()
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


def reopen(state: State, setup: Setup) -> None:
    """Hand the swarms back to their method with new budgets. The kernel applies the new stop rules before any step."""
    heads = {name.removeprefix("head."): array for name, array in state.items() if name.startswith("head.")}
    count = setup.scheme.swarms

    def shares(total: Any) -> NDArray[np.int64]:
        parts: NDArray[np.int64] = total // count + (np.arange(count) < total % count)
        return parts

    polished = heads["polishing"] > 0
    heads["wanted"][polished] = heads["held"][polished]
    heads["done"][polished] = heads["proposed"][polished] = heads["improved"][polished] = 0
    heads["status"][:] = Status.RUNNING
    heads["polishing"][:] = heads["settled"][:] = heads["closed"][:] = 0
    evals, latest = heads["evals"], heads["iteration"].max(axis=1, keepdims=True)
    heads["until"][:] = np.minimum(heads["until"], latest)  # so that a new `stall` counts
    total = np.int64(setup.max_evals - setup.reserve)
    rest = evals + shares(np.maximum(total - evals.sum(axis=1, keepdims=True), 0))
    heads["budget"][:] = np.where((evals <= shares(total)).all(axis=1, keepdims=True), shares(total), rest)
