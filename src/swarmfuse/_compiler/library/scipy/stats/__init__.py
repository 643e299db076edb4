"""`scipy.stats`."""

from . import distributions, summaries  # noqa: F401
