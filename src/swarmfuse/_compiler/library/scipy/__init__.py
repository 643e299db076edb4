"""SciPy, by subpackage. A function is named in full, so that SciPy is imported only by the user."""

from . import (  # noqa: F401
    distributions,
    fft,
    integrate,
    interpolants,
    interpolate,
    linalg,
    linear_maps,
    ndimage,
    ode,
    optimize,
    quadrature,
    roots,
    signal,
    spatial,
    special,
    stats,
)
