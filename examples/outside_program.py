"""Optimise a design with an outside program, which is driven through files by four workers.

`python outside_program.py search` is the search, and may be killed and started again at any moment. Without the
argument this script shows that: it starts the search, kills it after 40 simulations, and resumes it.
"""

import json
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import swarmfuse as sf

PROGRAM = [sys.executable, "-S", str(Path(__file__).resolve().with_name("truss_solver.py"))]
RUNS, CHECKPOINT = Path("truss_runs"), Path("truss.npz")
ALLOWED_STRESS = 400.0  # MPa


def simulate(**design):
    """One run of the program, in a folder of its own. Gives the mass, and two values that must be at most 0."""
    folder = Path(tempfile.mkdtemp(dir=RUNS))
    (folder / "input.json").write_text(json.dumps(design))
    try:
        subprocess.run(PROGRAM, cwd=folder, check=True, timeout=60)
    except subprocess.SubprocessError:
        return float("nan")  # only this point fails
    output = json.loads((folder / "output.json").read_text())
    return output["mass"], [output["stress"] / ALLOWED_STRESS - 1, output["stress"] / output["buckling_stress"] - 1]


def search():
    RUNS.mkdir(exist_ok=True)
    with ThreadPoolExecutor(4) as workers:  # threads suffice, since they only wait for the program
        result = sf.minimize(
            simulate,
            {"height": (200, 1500), "diameter": (20, 120), "wall": (2.5, 8)},
            constraints=sf.Returned(inequalities=2),
            evaluate="python",
            max_evals=120,
            workers=workers,
            asynchronous=True,
            checkpoint=CHECKPOINT,
            history=True,
        )
    print(result)
    print(f"{(result.evaluations.violation == 0).sum()} of the {result.nfev} designs were strong enough.")


def finished():
    return len(list(RUNS.glob("*/output.json")))


if sys.argv[1:] != ["search"] and not CHECKPOINT.exists():
    with subprocess.Popen([sys.executable, __file__, "search"]) as first:
        while first.poll() is None and finished() < 40:
            time.sleep(0.05)
        first.kill()
    print(f"Killed after {finished()} simulations. Only those that were under way are made again.")
search()
