"""Assemble a search's program from the prelude, the objective, the method and the driver, and build it."""

from __future__ import annotations

from functools import lru_cache
from pathlib import Path

from .._backends import Device, Module, sources
from .layout import Layout

KERNELS = Path(__file__).parent / "kernels"
_BOX_REGISTERS = 16


def program_text(layout: Layout, prelude: str) -> str:
    """The whole source, as the device's compiler gets it."""
    blueprint, plan = layout.blueprint, layout.plan
    box_words = 2 * layout.dims * (2 if blueprint.double else 1)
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
        "X_OFFSET": layout.slots["x"].offset,
        **({"EXTRAS_OFFSET": layout.slots["extras"].offset} if "extras" in layout.slots else {}),
        **dict(blueprint.constants),
    }
    driver = ["step.h", "fused.h" if plan.fused else "staged.h", *["meet.h"] * blueprint.meets]
    objective = [_read("point.h"), blueprint.objective, _read("evaluate.h")] if blueprint.objective else []
    parts = [
        sources.defines(constants) + f"#define METHOD(phase) {blueprint.prefix}_##phase\n" + layout.macros(),
        sources.prelude(prelude),
        _read("particles.h", "generators.h", "normals.h", "scores.h", "swarm.h"),
        *objective,
        sources.read(blueprint.sources),
        _read(*driver),
    ]
    return "\n".join(parts)


def _read(*names: str) -> str:
    return sources.read(KERNELS / name for name in names)


@lru_cache(maxsize=256)
def build(device: Device, layout: Layout) -> Module:
    """The kernels of a search."""
    return device.build(program_text(layout, device.prelude), layout.blueprint.fast_math)
