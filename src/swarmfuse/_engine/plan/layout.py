"""Where each field of a swarm lies in memory, for the host and for the kernel alike."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from ..._kernel import scheme
from ..._kernel.scheme import Field, Type
from .kernel_key import Blueprint, Decode

WARP = 32
_ALIGNMENT = 128
_LANE_TYPES = {"scalar": "real", "whole": "integer", "int": "slot", "u32": "word", "gene": "genes"}
_JOB_FIELDS: tuple[tuple[str, Type], ...] = (
    *((name, "i64") for name in ("max_iters", "max_evals", "reserve", "polish_evals", "stall", "pause")),
    *((name, "i64") for name in ("points_at", "values_at", "counts_at")),
    *((name, "scalar") for name in ("target", "sign", "cube_low", "cube_high")),
    *((name, "u32") for name in ("seed0", "seed1", "first_problem")),
    *((name, "int") for name in ("first_run", "runs", "steps", "start_count", "row_stride")),
    *((name, "int") for name in ("notes_kept", "stop_on_raise", "may_settle")),
)


@dataclass(frozen=True)
class Plan:
    """How a search maps to a device. It follows from the job's shape alone, because it can change the result's bits."""

    fused: bool
    threaded: bool
    width: int = 1
    """SIMD lanes per register."""
    team: int = 1
    """Threads per particle."""
    threads: int = 1
    """Threads in a group that runs a swarm."""
    tile: int = 1
    """Threads (on a CPU, lanes) in a group of the staged driver's particle kernels."""
    in_registers: bool = False
    in_local: bool = False
    crowd: int = 1
    """How many groups of the kernel that evaluates a multiprocessor should hold, which caps their registers."""


@dataclass(frozen=True)
class Slot:
    """A field's place in its buffer."""

    field: Field
    dtype: np.dtype[Any]
    offset: int
    size: int
    entries: int
    """Per thread, for an own field."""


def round_up(count: int, step: int) -> int:
    return -(-count // step) * step


class Layout:
    """A swarm has a head (uniform fields and the record) and a body (shared, then bulk, then own fields)."""

    def __init__(self, blueprint: Blueprint, plan: Plan) -> None:
        self.blueprint, self.plan = blueprint, plan
        size = 8 if blueprint.double else 4
        gene = "u4" if blueprint.packed else f"f{size}"
        names = {"scalar": f"f{size}", "whole": f"i{size}", "int": "i4", "u32": "u4", "i64": "i8", "gene": gene}
        self._dtypes: dict[str, np.dtype[Any]] = {kind: np.dtype(name) for kind, name in names.items()}
        self.block = WARP if plan.threaded else plan.width
        self.dims = -(-blueprint.coords // plan.team)
        grain = plan.tile if not plan.fused else plan.threads if plan.threaded else plan.width
        self.padded = round_up(blueprint.lanes * plan.team, grain) // plan.team
        self.decode = blueprint.decode
        if not self.decode and plan.in_registers and plan.team == 1 and blueprint.reads_all:
            self.decode = Decode.COPY
        fields = list(blueprint.fields)
        if self.decode:
            fields.append(scheme.own_vector("variables"))
        if plan.in_registers and plan.team > 1 and blueprint.reads_all:
            fields.append(scheme.rows("shown"))
        self.slots: dict[str, Slot] = {}
        self.shared_bytes = self._place(fields, "shared", 0)
        self.body_bytes = self._place(fields, "own", self._place(fields, "bulk", self.shared_bytes))
        self.run_bytes = self._place(fields, "run", 0)
        self.longest_array = max(slot.size // slot.dtype.itemsize for slot in self.slots.values())
        self.own_words = sum(s.entries * s.dtype.itemsize // 4 for s in self.slots.values() if s.field.place == "own")

        self.uniforms = self._widest_first([(f.name, f.type) for f in fields if f.place == "uniform"])
        record = [("nominee", self.dtype("int"), ()), ("record_x", self.dtype("gene"), (blueprint.coords,))]
        if "extras" in self.slots:
            record.append(("record_extras", self.dtype("scalar"), (self.slots["extras"].entries,)))
        self.head = np.dtype([(name, self.dtype(kind)) for name, kind in self.uniforms] + record, align=True)
        places: list[tuple[str, Type]] = [(f"{name}_at", "i64") for name, _ in blueprint.tables]
        strides: list[tuple[str, Type]] = [(f"{name}_stride", "int") for name, _ in blueprint.tables]
        self.job_fields = self._widest_first([*_JOB_FIELDS, *blueprint.options, *places, *strides])
        self.job = np.dtype([(name, self.dtype(kind)) for name, kind in self.job_fields], align=True)
        self.note = np.dtype([("evals", "i8"), ("value", self.dtype("scalar")), ("violation", self.dtype("scalar"))])

    def dtype(self, kind: Type) -> np.dtype[Any]:
        """NumPy's name for a type of the kernel language."""
        return self._dtypes[kind]

    def macros(self) -> str:
        """The lists from which `swarm.h` builds its structs."""
        lists = {
            "JOB": [f"{kind}, {name}" for name, kind in self.job_fields],
            "UNIFORM": [f"{kind}, {name}" for name, kind in self.uniforms],
            "CHANGING": [f"{kind}, {name}" for name, kind in self.uniforms if name not in self.blueprint.idle],
            "TABLE": [f"{kind}, {name}" for name, kind in self.blueprint.tables],
            **{place: [] for place in ("OWN", "SHARED", "BULK", "RUN")},
        }
        for name, slot in self.slots.items():
            if slot.field.place == "own":
                lists["OWN"].append(f"{_LANE_TYPES[slot.field.type]}, {name}, {slot.entries}, {slot.offset}")
            else:
                lists[slot.field.place.upper()].append(f"{slot.field.type}, {name}, {slot.offset}")
        return "".join(
            f"#define {place}_FIELDS(F) {' '.join(f'F({item})' for item in items)}\n" for place, items in lists.items()
        )

    def _widest_first(self, fields: list[tuple[str, Type]]) -> list[tuple[str, Type]]:
        return sorted(fields, key=lambda field: -self.dtype(field[1]).itemsize)

    def _place(self, fields: list[Field], place: str, offset: int) -> int:
        for field in fields:
            if field.place != place:
                continue
            entries = {"coordinate": self.dims, "score": 1 + self.blueprint.constrained}.get(field.unit, field.count)
            if place == "own":
                count = entries * self.padded * self.plan.team
            elif field.unit == "row":
                count = round_up((field.count or self.padded) * self.plan.team, self.block) * self.dims
            else:
                count = round_up(entries, self.block) if field.unit == "entry" else entries * self.padded
            index_lanes = place == "own" and field.type == "int" and not self.plan.threaded
            dtype = self.dtype("whole" if index_lanes else field.type)
            self.slots[field.name] = Slot(field, dtype, offset, count * dtype.itemsize, entries)
            offset = round_up(offset + count * dtype.itemsize, _ALIGNMENT if self.block > 1 else 8)
        return offset


lay_out = lru_cache(maxsize=512)(Layout)
