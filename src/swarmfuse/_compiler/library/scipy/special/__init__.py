"""`scipy.special`, from series, continued fractions and quadrature that need no tables."""

from . import functions  # noqa: F401 (they register themselves)
