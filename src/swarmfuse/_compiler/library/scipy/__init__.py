"""SciPy, by subpackage. A function is named in full, so that SciPy is imported only by the user."""

from . import (  # noqa: F401
    fft,
    integrate,
    interpolants,
    interpolate,
    inverses,
    linalg,
    linear_maps,
    ndimage,
    ode,
    optimize,
    quadrature,
    roots,
    rotation,
    signal,
    spatial,
    special,
    stats,
)
