"""The read-only inputs of a launch: its job description, its tables, and its rows of a batch."""

from __future__ import annotations

import operator
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from ..._backends import Buffer
from ..._problem.problem import Problem
from ..._problem.settings import UNLIMITED, seed_words
from ..._problem.space import Space
from ..plan.layout import round_up
from ..plan.prepare import Setup

_NOTHING = np.zeros(0)
_KEPT_BYTES = 1 << 17


class _Tables(NamedTuple):
    sources: tuple[object, ...]
    buffer: Buffer
    places: dict[str, Any]


_uploaded: WeakKeyDictionary[Space, _Tables] = WeakKeyDictionary()
"""The tables of the last call with each space, if they are small. No kernel writes to them."""


def describe_job(setup: Setup, first_search: int) -> dict[str, Any]:
    """The values of the `Job` struct that do not depend on where buffers lie."""
    settings, problem = setup.settings, setup.problem
    assert settings.seed is not None
    seed0, seed1 = seed_words(settings.seed)
    return {
        "max_iters": UNLIMITED if settings.max_iters is None else settings.max_iters,
        "max_evals": setup.max_evals,
        "reserve": setup.reserve,
        "polish_evals": setup.scheme.polish_evals,
        "stall": settings.stall or UNLIMITED,
        "pause": UNLIMITED,
        "evals_in_time": UNLIMITED,
        "target": _target(setup),
        "sign": problem.sign,
        "objective_noise": max(problem.noise, (setup.program and setup.program.solver_tolerance) or 0.0),
        "seed0": seed0,
        "seed1": seed1,
        "first_problem": (setup.first_problem + first_search // settings.runs) % 2**32,
        "first_run": first_search % settings.runs,
        "runs": settings.runs,
        "start_count": 0 if problem.starts is None else problem.starts.shape[1],
        "checks_derivatives": setup.checks_derivatives,
        "stop_on_raise": setup.stop_on_raise,
        "may_converge": not settings.budgeted,
        **setup.scheme.options,
    }


def _target(setup: Setup) -> float:
    """The greatest score that meets the target, in the search's precision. Nothing meets NaN."""
    if setup.settings.target is None:
        return -np.inf if setup.program and setup.program.raises else np.nan
    exact, kind = setup.problem.sign * setup.settings.target, setup.settings.dtype.type
    limit = float(np.finfo(kind).max) / 2
    rounded = kind(min(max(exact, -limit), limit))
    return float(rounded if float(rounded) <= exact else np.nextafter(rounded, kind(-np.inf)))


def upload_tables(setup: Setup, part: Problem, job: dict[str, Any]) -> Buffer:
    """Put all tables in one buffer, so that they cost one copy, and note their places in `job`."""
    sources = (setup.device, setup.layout, setup.scheme, setup.program, part.starts)
    last = _uploaded.get(part.space)
    if not (last and all(map(operator.is_, last.sources, sources))):
        places: dict[str, Any] = {}
        tables = _tables(setup, part, places)
        last = _Tables(sources, _upload_joined(setup, tables, places), places)
        if sum(table.nbytes for table in tables.values()) <= _KEPT_BYTES and part.starts is None:
            _uploaded[part.space] = last
    job |= last.places
    return last.buffer


def _tables(setup: Setup, part: Problem, job: dict[str, Any]) -> dict[str, NDArray[Any]]:
    layout, space, program = setup.layout, part.space, setup.program
    low, high = space.box(setup.settings.dtype)
    job["cube_low"], job["cube_high"] = low.flat[0], high.flat[0]
    starts = np.zeros((1, 1, layout.key.coords))
    if part.starts is not None:
        starts = space.encode(part.starts, setup.scheme.encoding)
        if setup.scheme.encoding == "box":
            starts = np.clip(starts, low[..., None, :], high[..., None, :])
    codes = space.code_table()
    per_problem = {"low": low.ndim > 1, "high": low.ndim > 1, "starts": len(starts) > 1, "codes": codes.ndim > 1}
    tables = {"low": low, "high": high, "starts": starts, "codes": codes, **setup.scheme.tables}
    tables |= {"data": program.data, "ints": program.ints} if program else {"data": _NOTHING, "ints": _NOTHING}

    with np.errstate(over="ignore"):
        typed = {name: np.ascontiguousarray(tables[name], layout.dtype(kind)) for name, kind in layout.key.tables}
    for name, table in typed.items():
        job[f"{name}_stride"] = table.strides[0] if per_problem.get(name) and len(table) > 1 else 0
    return typed


def _upload_joined(setup: Setup, tables: dict[str, NDArray[Any]], job: dict[str, Any]) -> Buffer:
    """The small tables go in one copy. Each large one follows them, unless a CPU can read it where it lies."""
    large = {name: table for name, table in tables.items() if table.nbytes > _KEPT_BYTES}
    in_place = {name for name in large if setup.device.reads_host_memory and not large[name].flags.writeable}
    pieces, offset = [], 0
    for name, table in ({name: table for name, table in tables.items() if name not in large} | large).items():
        job[f"{name}_at"], size = offset, round_up(table.nbytes + 1, 16)
        pieces += [] if name in large else [table.tobytes(), bytes(size - table.nbytes)]
        offset += 0 if name in in_place else size
    buffer = setup.device.allocate(offset)
    buffer.write(np.frombuffer(b"".join(pieces), np.uint8))
    for name, table in large.items():
        if name in in_place:
            job[f"{name}_at"] = buffer.offset_of(table)
        else:
            buffer.write(table, job[f"{name}_at"])
    return buffer


def upload_rows(setup: Setup, part: Problem, job: dict[str, Any]) -> Buffer:
    """Put each problem's rows end to end, in the search's precision."""
    if not (part.rows and setup.program):
        return setup.device.allocate(0)
    dtype = setup.settings.dtype
    if all(getattr(row, "device", None) is setup.device for row in part.rows):  # already on this GPU
        buffer, table = part.rows[0].device.gather(part.rows, dtype)
        job["row_stride"] = table.shape[1] if len(table) > 1 else 0
        return buffer  # type: ignore[no-any-return]
    flat, starts = [], setup.program.limb_starts
    for k, row in enumerate(part.rows):
        flat.append(values := np.asarray(row).reshape(len(row), -1))
        if k in setup.program.long_rows:
            flat += [values.astype(np.uint64) >> start & 2**starts.step - 1 for start in starts]
        elif (
            values.dtype.kind in "iu"
            and values.size
            and max(int(values.max()), -int(values.min())) > 2 ** (np.finfo(dtype).nmant + 1)
        ):
            raise ValueError(f"the batch's data holds integers too large for {dtype}: convert them to floats")
    with np.errstate(over="ignore"):
        rows = np.ascontiguousarray(flat[0], dtype) if len(flat) == 1 else np.concatenate(flat, axis=1, dtype=dtype)
    job["row_stride"] = rows.shape[1] if len(rows) > 1 else 0
    return _upload(setup, np.ascontiguousarray(rows))


def _upload(setup: Setup, array: NDArray[Any]) -> Buffer:
    buffer = setup.device.allocate(array.nbytes)
    buffer.write(array)
    return buffer
