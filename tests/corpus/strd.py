"""NIST's reference problems for nonlinear regression. They are kept beside the project, and may be absent."""

import re
import runpy
from pathlib import Path

import numpy as np

_ROOT = Path(__file__).parents[2]
FOLDER = next((path for path in [_ROOT / "shared/corpus"] if path.is_dir()), _ROOT.parent / "shared/corpus")
_reader = runpy.run_path(str(FOLDER / "nist.py")) if (FOLDER / "nist.py").exists() else {"MODELS": {}}
NAMES = list(_reader["MODELS"])


def load(name):
    """A problem with `model`, `x`, `y`, `bounds`, `starts`, `certified` and `certified_rss`."""
    return _reader["load"](name)


def is_certified(problem, rss):
    """Lanczos1's certified residual is only the rounding of its data."""
    return bool(rss < 1e-18 or abs(rss / problem.certified_rss - 1) < 1e-8)


def stderr_errors(problem, result):
    """The relative errors of a fit's standard errors. Terms of a sum may trade places, so they are matched by value."""
    text = (FOLDER / "nist" / f"{problem.name}.dat").read_text()
    certified = np.array(re.findall(r"^\s*b\d+\s*=.*\s(\S+)\s*$", text, re.MULTILINE), float)
    return result.stderr[np.argsort(abs(result.x))] / certified[np.argsort(abs(problem.certified))] - 1
