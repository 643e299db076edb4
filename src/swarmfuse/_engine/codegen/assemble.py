"""Assemble a search's program from the prelude, the objective, the method and the driver, and build it."""

from __future__ import annotations

import hashlib
import os
from functools import lru_cache
from pathlib import Path

from ..._backends import Device, Module, sources
from ..._kernel import INCLUDE
from ..plan.layout import Layout

_DRIVERS = Path(__file__).parent / "drivers"
_KERNEL_API = ("particles.h", "generators.h", "normals.h", "scores.h", "swarm.h")
_BOX_REGISTERS = 16
_SCORED = {"extras", "variables"}  # the last own fields, which evaluation fills
_LONGEST_COPY = 8000  # characters of an objective that is still quick to build twice


def program_text(layout: Layout, prelude: str) -> str:
    """The whole source, as the device's compiler gets it."""
    blueprint, plan = layout.blueprint, layout.plan
    box_words = 2 * layout.dims * (2 if blueprint.double else 1)
    scored = [slot.offset for name, slot in layout.slots.items() if name in _SCORED]
    constants = {
        "DOUBLE": blueprint.double,
        "FAST_MATH": blueprint.fast_math,
        **({} if plan.threaded else {"WIDTH": plan.width}),
        "TEAM": plan.team,
        "THREADS": plan.threads,
        "TILE": plan.tile,
        "CROWD": plan.crowd,
        "FUSED": plan.fused,
        "IN_REGISTERS": plan.in_registers,
        "IN_LOCAL": plan.in_local,
        "BOX_IN_REGISTERS": plan.fused and plan.in_registers and not blueprint.packed and box_words <= _BOX_REGISTERS,
        "LANES": blueprint.lanes,
        "PADDED": layout.padded,
        "SWARMS": blueprint.swarms,
        "MEETS": blueprint.meets,
        "COORDS": blueprint.coords,
        "PACKED": blueprint.packed,
        "DECODE": layout.decode,
        "READS_ALL": blueprint.reads_all,
        "CONSTRAINED": blueprint.constrained,
        "OUTPUTS": blueprint.outputs,
        "EXTERNAL": not blueprint.objective,
        "SHARED_BYTES": layout.shared_bytes,
        "BODY_BYTES": layout.body_bytes,
        "RUN_BYTES": layout.run_bytes,
        "SCORED_OFFSET": min(scored, default=layout.body_bytes),
        "X_OFFSET": layout.slots["x"].offset,
        **({"EXTRAS_OFFSET": layout.slots["extras"].offset} if "extras" in layout.slots else {}),
        **dict(blueprint.constants),
    }
    driver = ["step.h", "fused.h" if plan.fused else "staged.h", *["sync.h"] * blueprint.meets]
    parts = [
        sources.defines(constants) + f"#define METHOD(phase) {blueprint.prefix}_##phase\n" + layout.macros(),
        sources.prelude(prelude),
        sources.read(INCLUDE / name for name in _KERNEL_API),
        *(_objective_parts(layout) if blueprint.objective else ()),
        sources.read(blueprint.sources),
        _read(*driver),
    ]
    return "\n".join(parts)


def _objective_parts(layout: Layout) -> list[str]:
    """The objective amid its support. A short one with accurate float32 sines comes twice: see `fast_trig.h`."""
    blueprint, source = layout.blueprint, layout.blueprint.objective or ""
    own_sines = layout.plan.threaded and not (blueprint.double or blueprint.fast_math)
    hasty = own_sines and len(source) <= _LONGEST_COPY and ("sf_sin(" in source or "sf_cos(" in source)
    copy = [_read("fast_trig.h"), source, "#undef objective\n#undef sf_sin\n#undef sf_cos"] if hasty else []
    return [_read("point.h"), source, *copy, _read("evaluate.h")]


def _read(*names: str) -> str:
    return sources.read(_DRIVERS / name for name in names)


@lru_cache(maxsize=256)
def build(device: Device, layout: Layout) -> Module:
    """The kernels of a search. If `$SWARMFUSE_DUMP` names a folder, their source is saved there first."""
    source = program_text(layout, device.prelude)
    if folder := os.environ.get("SWARMFUSE_DUMP"):
        digest = hashlib.sha256(source.encode()).hexdigest()[:12]
        Path(folder).mkdir(parents=True, exist_ok=True)
        Path(folder, f"{layout.blueprint.prefix}-{digest}.c").write_text(source, encoding="utf-8")
    return device.build(source, layout.blueprint.fast_math)
