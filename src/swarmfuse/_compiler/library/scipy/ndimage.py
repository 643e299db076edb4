"""The linear filters of `scipy.ndimage`."""

from .linear_maps import handle_as_linear

for _name in (
    "gaussian_filter",
    "gaussian_filter1d",
    "uniform_filter",
    "uniform_filter1d",
    "convolve1d",
    "correlate1d",
):
    handle_as_linear(f"scipy.ndimage.{_name}")
