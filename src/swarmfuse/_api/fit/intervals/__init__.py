"""Confidence intervals for a fit's parameters, and confidence bands for its model."""

from .api import interval
from .bands import predict
from .fitted import Fitted

__all__ = ["Fitted", "interval", "predict"]
