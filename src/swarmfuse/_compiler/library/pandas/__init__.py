"""pandas."""

from . import frames, series  # noqa: F401
