"""Curve fitting: `inputs` checks a call, `losses` scores a model, `api` searches, and `statistics` gives the errors."""

from .api import fit
from .result import FitResult

__all__ = ["FitResult", "fit"]
