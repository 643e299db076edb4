"""Decide whether a program is compiled in units and linked, which shortens its builds, or as a whole."""

from __future__ import annotations

from dataclasses import replace

from ..._backends import DeviceProperties
from .kernel_key import KernelKey
from .layout import Plan, lay_out

_FRAME_BYTES = 6 << 10  # of local memory, for `frame.h`
_RESIDENT_THREADS = 512  # which leaves each 128 registers
_MOST_ROUNDS = 8  # in which the device takes up a job's swarms; a larger job repays the build of a whole kernel


def with_linking(plan: Plan, key: KernelKey, searches: int, properties: DeviceProperties, driver: str) -> Plan:
    """The `plan` as it is, or its linked form.

    A CPU calls the objective in either form. A GPU pays for calls in registers, so only a long method is linked there.
    """
    if not plan.threaded:
        return replace(plan, linked=True)
    per_unit = -(-searches * key.swarms // properties.units)
    resident = max(_RESIDENT_THREADS // (plan.threads if plan.fused else plan.tile), 1)
    if not (properties.links and key.pass_units and driver == "auto") or per_unit > _MOST_ROUNDS * resident:
        return plan
    plan = replace(plan, linked=True, in_registers=False)  # a register has no address to pass
    if not plan.fused:
        return plan
    fitting = properties.local_bytes // (lay_out(key, plan).shared_bytes + _FRAME_BYTES)
    return replace(plan, in_local=fitting > 0, min_groups=min(per_unit, resident, fitting or resident))
