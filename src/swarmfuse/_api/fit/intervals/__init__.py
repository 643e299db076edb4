"""Confidence intervals for a fit's parameters, and confidence bands for its model."""

from .api import interval
from .bands import predict
from .fitted import Fitted
from .joint import JointFit

__all__ = ["Fitted", "JointFit", "interval", "predict"]
