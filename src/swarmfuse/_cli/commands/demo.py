"""`swarmfuse demo`: design the lightest coil spring that carries a load."""

import time
from typing import Any

import numpy as np

from ... import _backends
from ..._api.minimize import minimize
from .. import flags
from ..output import print_table

_VARIABLES = {
    "wire diameter (in)": (0.05, 2.0),
    "coil diameter (in)": (0.25, 1.3),
    "active coils": (2.0, 15.0),
}
_REQUIREMENTS = ("deflection", "shear stress", "surge frequency", "outer diameter")


def weight(x: Any) -> Any:
    """Proportional to the volume of wire, with two inactive coils."""
    wire, coil, turns = x
    return (turns + 2) * coil * wire**2


def requirements(x: Any) -> Any:
    """The share by which each of `_REQUIREMENTS` is broken."""
    wire, coil, turns = x
    stress = (4 * coil**2 - wire * coil) / (12566 * (coil * wire**3 - wire**4)) + 1 / (5108 * wire**2)
    return np.array(
        [
            1 - coil**3 * turns / (71785 * wire**4),
            stress - 1,
            1 - 140.45 * wire / (coil**2 * turns),
            (wire + coil) / 1.5 - 1,
        ]
    )


def demo(device: flags.Device = "auto", seed: flags.Seed = 0) -> None:
    """Solve a real design problem, on a GPU if there is one."""
    chosen = _best_device() if device == "auto" else device
    print("The lightest coil spring that meets four requirements, from a plain NumPy function.\n", flush=True)
    seconds = []
    for _ in range(2):
        started = time.perf_counter()
        result = minimize(
            weight, list(_VARIABLES.values()), constraints=requirements, runs=16, device=chosen, seed=seed
        )
        seconds.append(time.perf_counter() - started)
    print_table(("design", "value"), [*zip(_VARIABLES, result.x, strict=True), ("weight", result.fun)])
    print()
    margins = [f"{abs(share):7.1%}" + " short" * bool(share > 1e-9) for share in requirements(result.x)]
    print_table(("requirement", "margin"), zip(_REQUIREMENTS, margins, strict=True))
    model = _backends.open_device(result.device).model
    print(f"\n{len(result.runs.fun)} searches and {result.nfev:,} evaluations on {result.device} ({model}):")
    print(f"{seconds[1]:.3f} s, after a first call of {seconds[0]:.2f} s that built or loaded the kernel.")


def _best_device() -> str:
    """The option's own "auto" would keep so small a job on the CPU."""
    for found in _backends.devices():
        if found.available and (opened := _backends.open_device(found.name)).is_gpu and opened.properties.double:
            return found.name
    return "cpu"
