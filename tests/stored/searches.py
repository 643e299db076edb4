"""The calls behind the stored files. Editing one makes its files foreign, so only add to them.

`python -m tests.stored.searches` writes the files of the current format that are missing. `extended<N>.json`
holds the `extended_values` that the release of format N itself gave.
"""

import json
import shutil
import tempfile
from pathlib import Path

import numpy as np

import swarmfuse as sf
from swarmfuse._engine.npz import FORMAT

FOLDER = Path(__file__).parent
PRESETS = ("auto", "pso", "spso2006", "async-pso", "ga", "cuckoo", "de", "cmaes")
T = np.arange(8) / 4


def bowl(x, *rows):
    return np.sum((x - 0.25) ** 2) + sum(rows)


def floor(x):
    return 0.5 - x[0]


def decay(t, height, rate):
    return height * np.exp(-rate * t)


def search(name, **options):
    options = {"seed": 7, "device": "cpu", "history": True, **options}
    box = [(-1, 1)] * 2
    if name in PRESETS:
        return sf.minimize(bowl, box, method=name, **options)
    if name == "fit":
        return sf.fit(decay, T, np.exp(-np.outer([1, 2], T)) + np.sin(9 * T) / 50, [(0, 3)] * 2, **options)
    if name == "batch":
        return sf.minimize_batch(bowl, box, np.arange(3.0), method="pso", runs=2, chunk_size=2, **options)
    if name == "python":
        mixed = [(-1, 1), sf.Integer(0, 3)]
        return sf.minimize(bowl, mixed, method="pso", evaluate="python", constraints=floor, polish=True, **options)
    if name in ("bits", "order"):
        return sf.minimize(bowl, sf.Bits(40) if name == "bits" else sf.Permutation(5), method=sf.GA(8), **options)
    method = sf.MultiSwarm(8, swarms=2) if name == "multiswarm" else sf.Hybrid(8, swarms=2)
    return sf.minimize(bowl, box, method=method, **options)


NAMES = (*PRESETS, "multiswarm", "hybrid", "bits", "order", "python", "batch", "fit")
BUDGET = 101
EXTENDED_BUDGET = 10 * BUDGET


def extended_values(name, checkpoint):
    """What a copy of a checkpoint gives with a larger budget."""
    result = search(name, max_evals=EXTENDED_BUDGET, checkpoint=checkpoint)
    return {field: np.asarray(result[field]).tolist() for field in ("x", "fun", "nfev")}


if __name__ == "__main__":
    folder = FOLDER / f"format{FORMAT}"
    folder.mkdir(exist_ok=True)
    for name in NAMES:
        if not (checkpoint := folder / f"{name}.checkpoint.npz").exists():
            search(name, max_evals=BUDGET, checkpoint=checkpoint).save(folder / f"{name}.result.npz")
            for path in folder.glob(f"{name}.*"):  # the same arrays, in less room
                np.savez_compressed(path, **dict(np.load(path)))
    if not (values := FOLDER / f"extended{FORMAT}.json").exists():
        with tempfile.TemporaryDirectory() as scratch:
            copies = {name: shutil.copy(folder / f"{name}.checkpoint.npz", scratch) for name in NAMES}
            lines = [f'  "{name}": {json.dumps(extended_values(name, copy))}' for name, copy in copies.items()]
        values.write_text("{\n" + ",\n".join(lines) + "\n}\n")
