"""A stand-in for a simulation program. It reads `input.json` and writes `output.json`.

It analyses a truss of two steel tubes that meet at the top and carry a load there. Lengths are in mm.
"""

import json
import math
import random
import time
from pathlib import Path

HALF_SPAN, LOAD, MODULUS, DENSITY = 760.0, 150e3, 210e3, 7.85e-6  # mm, N, MPa, kg/mm^3

design = json.loads(Path("input.json").read_text())
height, diameter, wall = design["height"], design["diameter"], design["wall"]
length, area = math.hypot(HALF_SPAN, height), math.pi * diameter * wall
time.sleep(0.05 * random.lognormvariate(0, 0.75))  # some meshes take longer than others
results = {
    "mass": 2 * DENSITY * area * length,
    "stress": LOAD * length / (height * area),
    "buckling_stress": math.pi**2 * MODULUS * (diameter**2 + wall**2) / (8 * length**2),
}
Path("output.json").write_text(json.dumps(results))
