"""Curve fitting: `inputs` checks a call, `losses` scores a model, `search` fits it, and `statistics` gives errors."""

from .api import fit
from .result import FitResult

__all__ = ["FitResult", "fit"]
